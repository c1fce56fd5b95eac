//! Whether a call that a model wrote as text may be one that it only read.
//!
//! Only letters are compared. So line numbers, escapes and spacing, which tools and models change,
//! hide nothing.

use std::sync::Arc;

use nur_model::{Content, Message};
use serde_json::Value;

use crate::formats::{TextCall, find_marker};

pub(crate) fn first_copied<'a>(calls: &'a [TextCall], messages: &[Arc<Message>]) -> Option<&'a TextCall> {
    let contents = messages.iter().flat_map(|message| match &**message {
        Message::User(user) => user.content.as_slice(),
        Message::Tool(result) => &result.content,
        Message::Assistant(_) => &[],
    });
    let traces: Vec<_> = calls.iter().map(Trace::of).collect();
    contents.filter_map(Content::as_text).filter(|text| may_hold_call(text)).find_map(|text| {
        let text = letters(text);
        calls.get(traces.iter().position(|trace| trace.is_in(&text))?)
    })
}

fn may_hold_call(text: &str) -> bool {
    let has_keys = text.contains("name") && ["arguments", "parameters"].iter().any(|key| text.contains(key));
    has_keys
        || find_marker(text).is_some()
        || ["tool_call", "function=", "invoke "].iter().any(|word| text.contains(word))
}

/// What a copy of a call has, in any format.
struct Trace {
    source: String,
    /// The name, and each line of each argument.
    pieces: Vec<String>,
}

impl Trace {
    fn of(call: &TextCall) -> Self {
        let mut pieces = vec![letters(&call.name)];
        gather(&serde_json::from_str(&call.arguments).unwrap_or(call.arguments.as_str().into()), &mut pieces);
        Self { source: letters(&call.source), pieces }
    }

    fn is_in(&self, text: &str) -> bool {
        text.contains(&self.source) || self.pieces.iter().all(|piece| text.contains(piece))
    }
}

fn gather(value: &Value, pieces: &mut Vec<String>) {
    match value {
        Value::String(text) => pieces.extend(text.split(['\n', '\r', '\t']).map(letters)),
        Value::Array(values) => values.iter().for_each(|value| gather(value, pieces)),
        Value::Object(fields) => {
            for (name, value) in fields {
                pieces.push(letters(name));
                gather(value, pieces);
            }
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}

fn letters(text: &str) -> String {
    text.chars().filter(|c| c.is_alphabetic()).collect()
}
