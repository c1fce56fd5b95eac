//! Taking secrets out of everything that leaves a session: results, events and journal records.
//!
//! Each `match` here names every kind, so a new one does not compile until it says what it holds.

use std::sync::Arc;

use nur_hub::Filter;
use nur_model::{Choice, Content, Details, FileDiff, Message, Part, Question, Todo, ToolOutput};
use nur_protocol::{ChangedFile, Denial, Event, Outcome, Receipt};
use nur_secrets::{MaskedStream, Masker};
use serde_json::Value;

/// Something with text in it.
pub trait Mask {
    /// Replaces each secret, and returns whether there was any.
    fn mask(&mut self, masker: &Masker) -> bool;
}

/// Masks every one of its arguments.
macro_rules! each {
    ($masker:ident: $($field:expr),+) => { false $(| $field.mask($masker))+ };
}

impl Mask for String {
    fn mask(&mut self, masker: &Masker) -> bool {
        masker.mask_in_place(self)
    }
}

impl<T: Mask> Mask for Option<T> {
    fn mask(&mut self, masker: &Masker) -> bool {
        self.as_mut().is_some_and(|inner| inner.mask(masker))
    }
}

impl<T: Mask> Mask for Vec<T> {
    fn mask(&mut self, masker: &Masker) -> bool {
        self.iter_mut().fold(false, |found, item| item.mask(masker) | found)
    }
}

impl Mask for Value {
    fn mask(&mut self, masker: &Masker) -> bool {
        match self {
            Self::String(text) => text.mask(masker),
            Self::Array(items) => items.mask(masker),
            Self::Object(fields) => {
                fields.values_mut().fold(false, |found, value| value.mask(masker) | found)
            }
            Self::Null | Self::Bool(_) | Self::Number(_) => false,
        }
    }
}

impl Mask for Content {
    fn mask(&mut self, masker: &Masker) -> bool {
        match self {
            Self::Text { text } => text.mask(masker),
            Self::Image(_) => false,
        }
    }
}

impl Mask for FileDiff {
    fn mask(&mut self, masker: &Masker) -> bool {
        self.hunks.iter_mut().fold(false, |found, hunk| each!(masker: hunk.before, hunk.after) | found)
    }
}

impl Mask for ChangedFile {
    fn mask(&mut self, masker: &Masker) -> bool {
        self.diff.mask(masker)
    }
}

impl Mask for Todo {
    fn mask(&mut self, masker: &Masker) -> bool {
        self.content.mask(masker)
    }
}

impl Mask for Details {
    fn mask(&mut self, masker: &Masker) -> bool {
        match self {
            Self::Diff { files } => files.mask(masker),
            Self::Todos { items } => items.mask(masker),
            Self::Summary { text } => text.mask(masker),
            Self::Command { .. } | Self::LiveJob { .. } | Self::Parked => false,
        }
    }
}

impl Mask for ToolOutput {
    fn mask(&mut self, masker: &Masker) -> bool {
        each!(masker: self.content, self.details)
    }
}

impl Mask for Part {
    fn mask(&mut self, masker: &Masker) -> bool {
        let (text, raw) = match self {
            Self::Text { text, raw } | Self::Reasoning { text, raw } => (text, raw),
            Self::ToolCall(call) => return each!(masker: call.arguments, call.raw),
        };
        let found = each!(masker: text, raw);
        if found {
            // A signature covers the words as they were.
            *raw = None;
        }
        found
    }
}

impl Mask for Message {
    fn mask(&mut self, masker: &Masker) -> bool {
        match self {
            Self::User(message) => message.content.mask(masker),
            Self::Assistant(reply) => reply.parts.mask(&masker.for_reply()),
            Self::Tool(result) => each!(masker: result.content, result.details),
        }
    }
}

/// A message with no secret stays the same `Arc`, by which a provider and the journal know it.
impl Mask for Arc<Message> {
    fn mask(&mut self, masker: &Masker) -> bool {
        if let Some(only) = Arc::get_mut(self) {
            return only.mask(masker);
        }
        let mut copy = Message::clone(self);
        let found = copy.mask(masker);
        if found {
            *self = copy.into();
        }
        found
    }
}

impl Mask for Choice {
    fn mask(&mut self, masker: &Masker) -> bool {
        each!(masker: self.label, self.detail)
    }
}

impl Mask for Question {
    fn mask(&mut self, masker: &Masker) -> bool {
        match self {
            Self::Approval { subject, reason, diffs, rules, .. } => {
                each!(masker: subject, reason, diffs, rules)
            }
            Self::Choose { title, body, choices, .. } | Self::Check { title, body, choices } => {
                each!(masker: title, body, choices)
            }
            Self::Input { title, body, initial, .. } => each!(masker: title, body, initial),
        }
    }
}

impl Mask for Outcome {
    fn mask(&mut self, masker: &Masker) -> bool {
        let reply = &masker.for_reply();
        let found = each!(reply: self.result, self.structured_output) | each!(masker: self.error, self.todos);
        let found =
            self.receipt.iter_mut().fold(found, |found, receipt| receipt.as_mut().mask(masker) | found);
        self.denied.iter_mut().fold(found, |found, denial| denial.mask(masker) | found)
    }
}

impl Mask for Denial {
    fn mask(&mut self, masker: &Masker) -> bool {
        each!(masker: self.subject, self.reason)
    }
}

impl Mask for Receipt {
    fn mask(&mut self, masker: &Masker) -> bool {
        let found = each!(masker: self.until, self.refused, self.hosts);
        self.checks.iter_mut().fold(found, |found, run| run.command.mask(masker) | found)
    }
}

impl Mask for Event {
    fn mask(&mut self, masker: &Masker) -> bool {
        match self {
            Self::Text { text } | Self::Reasoning { text } | Self::Copy { text } => {
                text.mask(&masker.for_reply())
            }
            Self::User { text }
            | Self::Activity { text }
            | Self::ToolOutput { text, .. }
            | Self::TerminalOutput { text }
            | Self::Notice { text, .. }
            | Self::Draft { text }
            | Self::Report { markdown: text }
            | Self::Retry { reason: text, .. }
            | Self::ToolStarted { subject: text, .. } => text.mask(masker),
            Self::ToolEnded { text, details, .. } => each!(masker: text, details),
            Self::Replay { events } => events.mask(masker),
            Self::PromptHistory { prompts } | Self::Queued { texts: prompts } => prompts.mask(masker),
            Self::Models { models } => models.mask(masker),
            Self::Review(review) => each!(masker: review.title, review.files),
            Self::Reviewed { file, error, .. } => each!(masker: file, error),
            Self::Done(outcome) => outcome.mask(masker),
            Self::Ask { question, .. } => question.mask(masker),
            Self::Show { details } => details.mask(masker),
            Self::Session(_)
            | Self::Status(_)
            | Self::Completions { .. }
            | Self::Ready
            | Self::Idle
            | Self::Detached
            | Self::Waiting { .. }
            | Self::Started
            | Self::ReplyEnded
            | Self::ToolCleared { .. }
            | Self::TerminalOpened
            | Self::Withdrawn { .. } => false,
        }
    }
}

/// Masks a session's events, as a [`Filter`] of its hub. A reply's pieces can cut a secret in two, so
/// an end that may begin one is held back until the next piece.
pub struct EventMasker<F> {
    masker: F,
    streaming: Option<Streaming>,
}

struct Streaming {
    is_reasoning: bool,
    stream: MaskedStream,
}

impl Streaming {
    fn deliver(&self, text: String, deliver: &mut dyn FnMut(Event)) {
        if !text.is_empty() {
            deliver(if self.is_reasoning { Event::Reasoning { text } } else { Event::Text { text } });
        }
    }
}

impl<F: Fn() -> Masker> EventMasker<F> {
    /// `masker` gives the secrets that are known now.
    pub fn new(masker: F) -> Self {
        Self { masker, streaming: None }
    }

    fn flush(&mut self, deliver: &mut dyn FnMut(Event)) {
        if let Some(mut streaming) = self.streaming.take() {
            let rest = streaming.stream.finish();
            streaming.deliver(rest, deliver);
        }
    }
}

impl<F: Fn() -> Masker + Send> Filter for EventMasker<F> {
    fn pass(&mut self, mut event: Event, deliver: &mut dyn FnMut(Event)) {
        match &event {
            Event::Text { text } | Event::Reasoning { text } => {
                let is_reasoning = matches!(event, Event::Reasoning { .. });
                if self.streaming.as_ref().is_some_and(|streaming| streaming.is_reasoning != is_reasoning) {
                    self.flush(deliver);
                }
                let start = || Streaming { is_reasoning, stream: (self.masker)().stream() };
                let streaming = self.streaming.get_or_insert_with(start);
                let ready = streaming.stream.push(text);
                return streaming.deliver(ready, deliver);
            }
            Event::ReplyEnded | Event::Retry { .. } | Event::Done(_) => self.flush(deliver),
            // These hold no free text, and the first frame need not wait for the secrets to be found.
            Event::Session(_) | Event::Status(_) => return deliver(event),
            _ => {}
        }
        event.mask(&(self.masker)());
        deliver(event);
    }
}
