//! From a server's events, or its one document, to a reply.
//!
//! The fields that come with every token are read into small structs, and the rare ones stay JSON
//! values, so that an odd type in one of them costs nothing.

mod calls;
mod chat;
mod chat_calls;
mod chat_reasoning;
mod messages;
mod responses;
mod usage;

use nur_catalog::Wire;
use nur_model::{Delta, Reply};
use serde::Deserialize;
use serde_json::Value;

pub(crate) use self::{
    calls::{drop_repeats, fill_gaps},
    usage::Reported,
};
use crate::failure::Failure;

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

    /// The reply without its usage, which is in the progress.
    fn take_reply(&mut self) -> Reply;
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
    /// Reasoning in private, or writing a call that the server holds back.
    #[default]
    Thinking,
    Writing,
    /// The reply is whole, and only its usage may follow.
    Finished,
    Closed,
}

/// What a decoder has to tell before the reply is whole.
#[derive(Default)]
pub(crate) struct Progress {
    pub(crate) phase: Phase,
    /// Since they were last taken.
    pub(crate) deltas: Vec<Delta>,
    any_text: bool,
    /// Of text, reasoning and arguments.
    pub(crate) output_bytes: usize,
    /// Blocks and items that have begun, which may have nothing to show.
    pub(crate) parts_begun: usize,
    pub(crate) reported: Reported,
}

impl Progress {
    fn text(&mut self, piece: &str) {
        if piece.is_empty() {
            return;
        }
        self.any_text = true;
        self.output_bytes += piece.len();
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
        self.output_bytes += piece.len();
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

fn parse<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T, Failure> {
    serde_json::from_str(json)
        .map_err(|error| Failure::bad_reply(format!("the reply could not be read ({error})")))
}

fn unknown_ending(reason: &str) -> Failure {
    Failure::bad_reply(format!("the reply ended with `{reason}`"))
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
