//! Reasoning and calls that a model wrote into its text, as it does when the server has no parser
//! for its format.
//!
//! While a reply streams, a [`Scanner`] says what can be shown. When it is whole,
//! [`extract_reasoning`] and [`extract_calls`] rewrite it. Text is easier to forge than a real call,
//! so a call counts only if it ends the reply, is not quoted, and is in nothing that the model read.
//!
//! ```
//! use nur_model::{Part, Reply, ToolSpec};
//!
//! let text = r#"<think>Easy.</think><tool_call>{"name": "ls", "arguments": {}}</tool_call>"#;
//! let mut reply = Reply { parts: vec![Part::Text { text: text.into(), raw: None }], ..Reply::default() };
//! let tools = [ToolSpec::new("ls", "Lists files.", serde_json::json!({}))];
//!
//! nur_text_calls::extract_reasoning(&mut reply, None);
//! nur_text_calls::extract_calls(&mut reply, &tools, &[]).unwrap();
//!
//! assert_eq!((reply.text().as_str(), reply.calls().count()), ("", 1));
//! ```

#![forbid(unsafe_code)]

mod extract;
mod formats;
mod gemma;
mod provenance;
mod pythonic;
mod scanner;

pub use extract::{SkippedCall, extract_calls, extract_reasoning};
pub use scanner::Scanner;
