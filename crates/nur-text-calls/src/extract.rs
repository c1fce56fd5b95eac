use std::sync::Arc;

use nur_model::{Delta, Message, Part, Reply, Stop, ToolCall, ToolSpec};
use serde_json::Value;

use crate::{
    formats, provenance,
    scanner::{self, Quoting, Scanner},
};

/// A reply that has more markers than this is about them.
const MAX_MARKERS: usize = 64;

/// A call that is written as text, and was not made a real one.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum SkippedCall {
    /// The model may only be repeating it.
    #[error(
        "The reply ends with a call to `{tool}` that is written as text. It was not run, because a tool's result \
         or a message holds the same call."
    )]
    Copied { tool: String },
    #[error(
        "The reply holds a call to `{tool}` that is written as text. It was not run, because more text follows it."
    )]
    NotLast { tool: String },
}

/// Moves `<think>` blocks out of the answer. Reasoning that is not added to some just before it
/// gets `raw`.
pub fn extract_reasoning(reply: &mut Reply, raw: Option<Value>) {
    for part in std::mem::take(&mut reply.parts) {
        let split = if let Part::Text { text, .. } = &part { split_reasoning(text) } else { None };
        let Some((reasoning, answer)) = split else {
            reply.parts.push(part);
            continue;
        };
        if !reasoning.trim().is_empty() {
            match reply.parts.last_mut() {
                Some(Part::Reasoning { text, .. }) => text.push_str(&reasoning),
                _ => reply.parts.push(Part::Reasoning { text: reasoning.trim().into(), raw: raw.clone() }),
            }
        }
        if !answer.trim().is_empty() {
            reply.parts.push(Part::Text { text: answer, raw: None });
        }
    }
}

/// The reasoning and the answer, if the text has tags.
fn split_reasoning(text: &str) -> Option<(String, String)> {
    if !scanner::may_have_tags(text) {
        return None;
    }
    // Some templates open the block in the prompt, so that the reply only closes it.
    let (reasoning, rest) = scanner::split_at_lone_close(text).unwrap_or(("", text));
    let mut reasoning = reasoning.to_owned();
    let mut answer = String::new();
    let mut scanner = Scanner::new(true);
    let mut deltas = scanner.push(rest);
    deltas.extend(scanner.finish());
    for delta in deltas {
        match delta {
            Delta::Reasoning(piece) => reasoning.push_str(&piece),
            Delta::Text(piece) => answer.push_str(&piece),
            _ => {}
        }
    }
    (answer != text).then_some((reasoning, answer))
}

/// Turns the calls that end a reply's text into real ones, which have no ids yet. `messages` are
/// those that it answers. With an error, later calls may still have been made.
pub fn extract_calls(
    reply: &mut Reply,
    tools: &[ToolSpec],
    messages: &[Arc<Message>],
) -> Result<(), SkippedCall> {
    if tools.is_empty() || reply.stop != Stop::Complete || reply.calls().next().is_some() {
        return Ok(());
    }
    let text = reply.text();
    let mut earlier = Ok(());
    let on_earlier = |tool: &str| earlier = Err(SkippedCall::NotLast { tool: tool.into() });
    let Some((start, calls)) = final_calls(&text, tools, on_earlier) else { return earlier };
    if let Some(call) = provenance::first_copied(&calls, messages) {
        return Err(SkippedCall::Copied { tool: call.name.clone() });
    }
    reply.parts.retain(|part| !matches!(part, Part::Text { .. }));
    let before = text[..start].trim_end();
    reply.parts.extend((!before.is_empty()).then(|| Part::Text { text: before.into(), raw: None }));
    reply.parts.extend(calls.into_iter().map(|call| {
        Part::ToolCall(ToolCall { name: call.name, arguments: call.arguments, ..ToolCall::default() })
    }));
    earlier
}

/// The calls that end the text, and where they start. `on_earlier` hears of other calls that are not quoted.
fn final_calls(
    text: &str,
    tools: &[ToolSpec],
    mut on_earlier: impl FnMut(&str),
) -> Option<(usize, Vec<formats::TextCall>)> {
    if let Some(calls) = formats::bare_calls(text, tools) {
        return Some((0, calls));
    }
    let mut quoting = Quoting::default();
    let mut place = 0;
    for _ in 0..MAX_MARKERS {
        let start = place + formats::find_marker(&text[place..])?;
        quoting.read(&text[place..start]);
        let is_quoted = quoting.is_quoted() || scanner::is_inside_tags(&text[..start]);
        match formats::parse(&text[start..], tools) {
            formats::Parsed::Calls { calls, length } if start + length == text.len() => {
                return (!is_quoted).then_some((start, calls));
            }
            formats::Parsed::Calls { calls, length } => {
                if let Some(call) = calls.first().filter(|_| !is_quoted) {
                    on_earlier(&call.name);
                }
                place = start + length;
            }
            // What looks like a call inside a broken one is only a part of its arguments.
            formats::Parsed::Broken if !is_quoted => return None,
            formats::Parsed::Broken | formats::Parsed::Prose => place = start + 1,
        }
        quoting.read(&text[start..place]);
    }
    None
}
