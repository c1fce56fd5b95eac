//! Anthropic Messages.

use std::{borrow::Cow, collections::BTreeMap};

use nur_model::{Part, Reply, Stop, ToolCall, Usage};
use serde::Deserialize;
use serde_json::Value;

use super::{Decoder, Phase, Progress, append, list, parse, text};
use crate::failure::Failure;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Event<'a> {
    #[serde(rename = "type", borrow)]
    kind: Cow<'a, str>,
    index: Option<u64>,
    delta: Option<Change>,
    content_block: Option<Box<Value>>,
    message: Option<Box<Value>>,
    usage: Option<Box<Value>>,
    error: Option<Box<Value>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Change {
    text: Option<String>,
    thinking: Option<String>,
    signature: Option<String>,
    partial_json: Option<String>,
    stop_reason: Option<String>,
}

#[derive(Default)]
pub(super) struct Messages {
    reply: Reply,
    /// By index, since some servers keep several open at once.
    blocks: BTreeMap<u64, Value>,
    /// Input without the cache, read from it, written to it, and output.
    tokens: [u64; 4],
}

impl Decoder for Messages {
    fn event(&mut self, data: &str, progress: &mut Progress) -> Result<(), Failure> {
        let event: Event<'_> = parse(data)?;
        let (index, change) = (event.index.unwrap_or(0), event.delta.unwrap_or_default());
        match &*event.kind {
            "content_block_delta" => self.change(index, change, progress),
            "content_block_start" => self.start(index, *event.content_block.unwrap_or_default(), progress),
            "message_start" => self.head(&event.message.unwrap_or_default()),
            "message_delta" => {
                self.usage(&event.usage.unwrap_or_default());
                self.stop(change.stop_reason.as_deref(), progress)?;
            }
            "message_stop" => progress.phase = Phase::Closed,
            kind if kind == "error" || event.error.is_some() => {
                return Err(Failure::in_stream(&parse(data)?));
            }
            _ => {}
        }
        Ok(())
    }

    fn document(&mut self, document: &str, progress: &mut Progress) -> Result<(), Failure> {
        let message: Value = parse(document)?;
        if !message["error"].is_null() {
            return Err(Failure::in_stream(&message));
        }
        self.head(&message);
        self.stop(message["stop_reason"].as_str(), progress)?;
        for (index, block) in (0..).zip(list(&message["content"])) {
            self.start(index, block.clone(), progress);
        }
        Ok(())
    }

    fn into_reply(self: Box<Self>) -> Reply {
        let Self { mut reply, blocks, tokens: [fresh, cached_tokens, cache_write_tokens, output_tokens] } =
            *self;
        let input_tokens = fresh.saturating_add(cached_tokens).saturating_add(cache_write_tokens);
        reply.usage =
            Usage { input_tokens, output_tokens, cached_tokens, cache_write_tokens, ..Usage::default() };
        let last = blocks.keys().last().copied().filter(|_| reply.stop != Stop::Complete);
        reply.parts =
            blocks.into_iter().filter_map(|(index, block)| part(block, last == Some(index))).collect();
        reply
    }
}

impl Messages {
    fn head(&mut self, message: &Value) {
        self.reply.response_id = message["id"].as_str().map(String::from);
        self.usage(&message["usage"]);
    }

    /// Counts are running totals, so each replaces the last.
    fn usage(&mut self, usage: &Value) {
        let keys =
            ["input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens", "output_tokens"];
        for (count, key) in self.tokens.iter_mut().zip(keys) {
            *count = usage[key].as_u64().unwrap_or(*count);
        }
    }

    fn start(&mut self, index: u64, block: Value, progress: &mut Progress) {
        match text(&block["type"]) {
            "text" => progress.new_paragraph(),
            // The server holds back each argument until it is whole, which may take minutes.
            _ => progress.enter(Phase::Thinking),
        }
        progress.reasoning(text(&block["thinking"]));
        progress.text(text(&block["text"]));
        self.blocks.insert(index, block);
    }

    fn change(&mut self, index: u64, change: Change, progress: &mut Progress) {
        let Some(block) = self.blocks.get_mut(&index) else { return };
        progress.reasoning(change.thinking.as_deref().unwrap_or_default());
        progress.text(change.text.as_deref().unwrap_or_default());
        let Change { text, thinking, signature, partial_json, .. } = change;
        for (key, piece) in
            [("text", text), ("thinking", thinking), ("signature", signature), ("partial_json", partial_json)]
        {
            piece.into_iter().for_each(|piece| append(block, key, &piece));
        }
    }

    fn stop(&mut self, reason: Option<&str>, progress: &mut Progress) -> Result<(), Failure> {
        self.reply.stop = match reason {
            None => return Ok(()),
            Some("schema_enforcement_failed") => {
                return Err(Failure::passing("the model broke a tool's schema"));
            }
            Some("max_tokens" | "model_context_window_exceeded") => Stop::Length,
            Some("pause_turn") => Stop::Paused,
            Some("refusal") => Stop::Refusal,
            Some(_) => Stop::Complete,
        };
        progress.enter(Phase::Finished);
        Ok(())
    }
}

fn part(block: Value, cut_off: bool) -> Option<Part> {
    match text(&block["type"]) {
        "text" => Some(Part::Text { text: text(&block["text"]).into(), raw: None }),
        "thinking" | "redacted_thinking" => {
            Some(Part::Reasoning { text: text(&block["thinking"]).into(), raw: Some(block) })
        }
        "tool_use" => {
            let mut arguments = text(&block["partial_json"]).to_owned();
            if arguments.is_empty() && block["input"].is_object() {
                arguments = block["input"].to_string();
                // The server closes an object that it had to cut, so that it looks whole.
                arguments.truncate(arguments.len() - usize::from(cut_off));
            }
            let (id, name) = (text(&block["id"]).into(), text(&block["name"]).into());
            Some(Part::ToolCall(ToolCall { id, name, arguments, raw: None }))
        }
        _ => None,
    }
}
