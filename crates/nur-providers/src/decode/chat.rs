//! Chat Completions, as its many servers really send it.

use nur_model::{Part, Reply, Stop};
use serde::Deserialize;
use serde_json::{Value, json, value::RawValue};

use super::{
    Decoder, Phase, Progress, chat_calls::Calls, chat_reasoning::Reasoning, list, parse, text, unknown_ending,
};
use crate::failure::{Failure, Kind};

/// Any reason for finishing that is in none of these lists is a failure.
const COMPLETE: [&str; 12] = [
    "stop",
    "tool_calls",
    "function_call",
    "tool_call",
    "tool_use",
    "end_turn",
    "stop_sequence",
    "eos",
    "eos_token",
    "end",
    "complete",
    "completed",
];
const CUT_OFF: [&str; 4] = ["length", "model_length", "max_tokens", "max_output_tokens"];
/// These may be followed by a category.
const REFUSED: [&str; 9] = [
    "content_filter",
    "sensitive",
    "safety",
    "refusal",
    "recitation",
    "prohibited_content",
    "blocklist",
    "spii",
    "guardrail",
];
const SERVER_FAULT: [&str; 3] = ["error", "insufficient_system_resource", "network_error"];

#[derive(Default, Deserialize)]
#[serde(default)]
struct Chunk<'a> {
    #[serde(borrow)]
    id: Option<&'a RawValue>,
    choices: Option<Vec<Choice>>,
    usage: Option<Box<Value>>,
    error: Option<Box<Value>>,
    x_groq: Option<Box<Value>>,
    base_resp: Option<Box<Value>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Choice {
    delta: Option<Box<Change>>,
    message: Option<Box<Change>>,
    finish_reason: Option<String>,
    native_finish_reason: Option<Box<Value>>,
    usage: Option<Box<Value>>,
    error: Option<Box<Value>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Change {
    content: Value,
    refusal: Value,
    reasoning_content: Value,
    reasoning: Value,
    reasoning_details: Value,
    thinking_blocks: Value,
    extra_content: Value,
    tool_calls: Value,
}

#[derive(Default)]
pub(super) struct Chat {
    reply: Reply,
    text: String,
    /// Gemini's signature on a reply that has no call.
    text_raw: Option<Value>,
    reasoning: Reasoning,
    calls: Calls,
}

impl Decoder for Chat {
    fn event(&mut self, data: &str, progress: &mut Progress) -> Result<(), Failure> {
        let chunk: Chunk<'_> = parse(data)?;
        let groq = chunk.x_groq.as_deref().unwrap_or(&Value::Null);
        let choice = chunk.choices.into_iter().flatten().next().unwrap_or_default();
        for usage in
            [chunk.usage.as_deref(), groq.get("usage"), choice.usage.as_deref()].into_iter().flatten()
        {
            progress.reported.read_openai(usage, "prompt", "completion");
        }
        if let Some(error) = chunk.error.as_deref().or(groq.get("error")).filter(|error| !error.is_null()) {
            return Err(Failure::in_stream(error));
        }
        if let Some(failure) = chunk.base_resp.as_deref().and_then(Failure::in_base_response) {
            return Err(failure);
        }
        if self.reply.response_id.is_none() {
            self.reply.response_id = chunk.id.and_then(|id| serde_json::from_str(id.get()).ok());
        }
        if choice.message.is_some() && !self.calls.is_empty() {
            self.calls.expect_repeats();
        }
        if let Some(delta) = &choice.delta {
            self.change(delta, progress);
        }
        // Some gateways end a stream with the whole message again.
        match &choice.message {
            Some(message) if progress.output_bytes == 0 && self.calls.is_empty() => {
                self.change(message, progress)
            }
            Some(message) if choice.delta.is_none() && choice.finish_reason.is_none() => {
                self.change(message, progress)
            }
            Some(message) => self.add_calls(message, progress),
            None => {}
        }
        // Many servers hold a call back until it is whole, so any silence may be one being written.
        progress.enter(Phase::Thinking);
        self.finish(&choice, progress)
    }

    fn document(&mut self, document: &str, progress: &mut Progress) -> Result<(), Failure> {
        self.event(document, progress)?;
        if !self.text.is_empty() || !self.calls.is_empty() {
            progress.phase = Phase::Closed;
        }
        Ok(())
    }

    /// With no reason for finishing, this is also how a server ends when its window is full.
    fn done(&self, progress: &mut Progress) {
        let is_counted =
            self.calls.is_empty() && !self.text.is_empty() && progress.reported.usage.output_tokens > 0;
        if progress.is_whole() || self.calls.are_whole() || is_counted {
            progress.phase = Phase::Closed;
        }
    }

    fn take_reply(&mut self) -> Reply {
        let Self { mut reply, text, text_raw, reasoning, mut calls } = std::mem::take(self);
        reply.parts.extend(reasoning.into_part());
        if !text.is_empty() {
            reply.parts.push(Part::Text { text, raw: text_raw });
        }
        reply.parts.extend(calls.take(reply.stop != Stop::Complete).into_iter().map(Part::ToolCall));
        reply
    }
}

impl Chat {
    fn change(&mut self, change: &Change, progress: &mut Progress) {
        match text(&change.reasoning_content) {
            "" => self.reasoning.add_text(text(&change.reasoning), Some("reasoning"), progress),
            piece => self.reasoning.add_text(piece, None, progress),
        }
        for detail in list(&change.reasoning_details) {
            self.reasoning.add_detail(detail);
            progress.parts_begun += 1;
        }
        for block in list(&change.thinking_blocks) {
            self.reasoning.add_block(block);
        }
        self.say(text(&change.content), progress);
        for chunk in list(&change.content) {
            for thought in list(&chunk["thinking"]) {
                self.reasoning.add_text(text(&thought["text"]), Some("content"), progress);
            }
            self.say(text(&chunk["text"]), progress);
        }
        if !text(&change.refusal).is_empty() {
            self.reply.stop = Stop::Refusal;
            self.say(text(&change.refusal), progress);
        }
        if change.extra_content["google"]["thought_signature"].is_string() {
            self.text_raw = Some(json!({ "extra_content": change.extra_content }));
        }
        self.add_calls(change, progress);
    }

    fn add_calls(&mut self, change: &Change, progress: &mut Progress) {
        for piece in list(&change.tool_calls) {
            progress.output_bytes += self.calls.add(piece);
        }
    }

    fn say(&mut self, piece: &str, progress: &mut Progress) {
        self.text.push_str(piece);
        progress.text(piece);
    }

    fn finish(&mut self, choice: &Choice, progress: &mut Progress) -> Result<(), Failure> {
        let Some(given) =
            choice.finish_reason.as_deref().map(str::trim).filter(|given| !matches!(*given, "" | "null"))
        else {
            return Ok(());
        };
        let reason = given.to_lowercase();
        let native = choice.native_finish_reason.as_deref().map(text).unwrap_or_default();
        let is_malformed = native.to_lowercase().starts_with("malformed") && self.calls.is_empty();
        match reason.as_str() {
            _ if is_malformed && (self.text.trim().is_empty() || native.to_lowercase().contains("call")) => {
                return Err(unknown_ending(native));
            }
            reason if COMPLETE.contains(&reason) => {}
            reason if CUT_OFF.contains(&reason) => self.reply.stop = Stop::Length,
            reason if REFUSED.iter().any(|start| reason.starts_with(start)) => {
                self.reply.stop = Stop::Refusal
            }
            reason if SERVER_FAULT.contains(&reason) => {
                return Err(Failure::in_stream(choice.error.as_deref().unwrap_or(&Value::Null)));
            }
            reason if reason.contains("context_window") || reason.contains("context_length") => {
                return Err(Failure { kind: Kind::Overflow { window: None }, ..unknown_ending(given) });
            }
            _ => return Err(unknown_ending(given)),
        }
        self.calls.expect_repeats();
        progress.enter(Phase::Finished);
        Ok(())
    }
}
