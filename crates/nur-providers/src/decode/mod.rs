//! From a server's events, or its one document, to a reply.
//!
//! The fields that come with every token are read into small structs, and the rare ones stay JSON
//! values, so that an odd type in one of them costs nothing.

mod chat;
mod messages;
mod responses;

use std::collections::HashSet;

use nur_model::{Delta, Part, Reply, Stop, Usage};
use serde::Deserialize;
use serde_json::Value;

use crate::{Wire, encode::fresh_id, failure::Failure};

pub(crate) trait Decoder: Send {
    /// Reads the data of one event.
    fn event(&mut self, data: &str, progress: &mut Progress) -> Result<(), Failure>;

    /// Reads `[DONE]`, which proves nothing on a wire that has a closing event of its own.
    fn done(&self, progress: &mut Progress) {
        if progress.is_whole() {
            progress.phase = Phase::Closed;
        }
    }

    /// Reads a reply that was not streamed.
    fn document(&mut self, document: &str, progress: &mut Progress) -> Result<(), Failure>;

    fn into_reply(self: Box<Self>) -> Reply;
}

pub(crate) fn decoder(wire: Wire) -> Box<dyn Decoder> {
    match wire {
        Wire::Responses => Box::<responses::Responses>::default(),
        Wire::Chat => Box::<chat::Chat>::default(),
        Wire::Messages => Box::<messages::Messages>::default(),
    }
}

/// What the model is doing, which says how long a silence may last.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Phase {
    #[default]
    Thinking,
    Writing,
    /// The reply is whole, and only its usage may follow.
    Finished,
    Closed,
}

/// What a decoder has to tell, since it was last asked.
#[derive(Default)]
pub(crate) struct Progress {
    pub(crate) phase: Phase,
    pub(crate) deltas: Vec<Delta>,
    pub(crate) any_text: bool,
}

impl Progress {
    fn text(&mut self, piece: &str) {
        if piece.is_empty() {
            return;
        }
        self.any_text = true;
        self.enter(Phase::Writing);
        match self.deltas.last_mut() {
            Some(Delta::Text(text)) => text.push_str(piece),
            _ => self.deltas.push(Delta::Text(piece.into())),
        }
    }

    /// Keeps the parts of a reply apart on the screen, as `Reply::text` does.
    fn new_paragraph(&mut self) {
        if self.any_text {
            self.text("\n\n");
        }
    }

    fn reasoning(&mut self, piece: &str) {
        if piece.is_empty() {
            return;
        }
        self.enter(Phase::Thinking);
        match self.deltas.last_mut() {
            Some(Delta::Reasoning(text)) => text.push_str(piece),
            _ => self.deltas.push(Delta::Reasoning(piece.into())),
        }
    }

    fn enter(&mut self, phase: Phase) {
        if !self.is_whole() {
            self.phase = phase;
        }
    }

    pub(crate) fn is_whole(&self) -> bool {
        matches!(self.phase, Phase::Finished | Phase::Closed)
    }
}

/// Gives every call an id of its own, and makes sure that a call which was cut off looks it.
pub(crate) fn settle(reply: &mut Reply) {
    let (cut_off, count) = (reply.stop != Stop::Complete, reply.parts.len());
    let mut ids = HashSet::new();
    for (index, part) in reply.parts.iter_mut().enumerate() {
        let Part::ToolCall(call) = part else { continue };
        if call.id.is_empty() || !ids.insert(call.id.clone()) {
            call.id = fresh_id();
        }
        if call.arguments.trim().is_empty() {
            call.arguments = if cut_off && index + 1 == count { "{" } else { "{}" }.into();
        }
    }
    reply.usage.total_tokens = reply.usage.input_tokens.saturating_add(reply.usage.output_tokens);
}

fn parse<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T, Failure> {
    serde_json::from_str(json)
        .map_err(|error| Failure::passing(format!("the reply could not be read ({error})")))
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Arguments are a string of JSON, but some servers send the object itself.
fn arguments(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

/// Appends to a string field, or starts it.
fn append(object: &mut Value, key: &str, piece: &str) {
    match object.as_object_mut().map(|fields| fields.entry(key).or_insert(Value::Null)) {
        Some(Value::String(text)) => text.push_str(piece),
        Some(other) => *other = piece.into(),
        None => {}
    }
}

/// Usage as OpenAI's two APIs give it, where `input` and `output` are their words for each side.
fn openai_usage(usage: &Value, input: &str, output: &str) -> Usage {
    let count = |value: &Value| value.as_u64().unwrap_or(0);
    let input_details = &usage[format!("{input}_tokens_details")];
    let input_tokens = count(&usage[format!("{input}_tokens")]);
    let cached =
        [&input_details["cached_tokens"], &usage["prompt_cache_hit_tokens"], &usage["cached_tokens"]];
    // Some hosts count reasoning in the total, but not in the output.
    let all_output = count(&usage["total_tokens"]).saturating_sub(input_tokens);
    Usage {
        input_tokens,
        output_tokens: count(&usage[format!("{output}_tokens")]).max(all_output),
        reasoning_tokens: count(&usage[format!("{output}_tokens_details")]["reasoning_tokens"]),
        cached_tokens: cached.into_iter().map(count).max().unwrap_or(0),
        cache_write_tokens: count(&input_details["cache_write_tokens"]),
        ..Usage::default()
    }
}
