//! One [`Client`] for OpenAI's Responses and Chat Completions APIs and Anthropic's Messages API.
//!
//! - **A provider is a row of data** ([`PROVIDERS`]), and so is a model ([`Facts`]). What no table
//!   can know is learned: when a server refuses an optional field, the client leaves it out.
//! - **Any history gives a valid request.** Calls get results, arguments become JSON, and
//!   reasoning goes back only to the model that made it. The history itself is never changed.
//! - **Each request extends the last, byte for byte**, which is what a provider's cache needs. It
//!   also means that only new messages are encoded: the rest are known by their `Arc`.
//! - **There is one layer of retries.** It is bounded, reports each wait, and ends when the future
//!   is dropped. Only silence times out, so a slow reply is never cut.
//!
//! ```no_run
//! use std::sync::Arc;
//!
//! use nur_model::{Message, Model, Purpose, Request, UserKind};
//! use nur_providers::{Client, Options, Provider};
//!
//! # async fn ask() -> Result<(), Box<dyn std::error::Error>> {
//! let client = Client::new(Options::new(Provider::find("ollama").unwrap(), "qwen3"))?;
//! let messages = [Arc::new(Message::user(UserKind::Prompt, "Say hello."))];
//! let request = Request { system: "", tools: &[], messages: &messages, purpose: Purpose::Turn };
//! println!("{}", client.reply(request, &mut |_| {}).await?.text());
//! # Ok(())
//! # }
//! ```

mod catalog;
mod client;
mod composer;
mod decode;
mod dialect;
mod effort;
mod encode;
mod endpoint;
mod explain;
mod facts;
mod failure;
mod finding;
mod listing;
mod options;
mod probe;
mod receive;
mod retry;
mod usage;

pub use catalog::{PROVIDERS, Provider, Wire};
pub use client::Client;
pub use effort::Effort;
pub use endpoint::is_loopback;
pub use facts::{Facts, Price, Rates};
pub use finding::{Finding, Health};
pub use listing::{ListedModel, LocalServer, discover, usual_addresses};
pub use options::{Options, OptionsError};
