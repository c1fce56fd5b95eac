//! Anthropic Messages.

use std::{borrow::Cow, collections::BTreeMap};

use nur_model::{Delta, Part, Reply, Stop, ToolCall};
use serde::Deserialize;
use serde_json::Value;

use super::{Decoder, Phase, Progress, append, list, parse, text, unknown_ending};
use crate::failure::{Failure, one_line};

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
    base_resp: Option<Box<Value>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Change {
    text: Option<String>,
    thinking: Option<String>,
    signature: Option<String>,
    partial_json: Option<String>,
    stop_reason: Option<String>,
    stop_details: Value,
}

#[derive(Default)]
pub(super) struct Messages {
    reply: Reply,
    /// By index, since some servers keep several open at once.
    blocks: BTreeMap<u64, Value>,
    /// Those whose index a later block took.
    displaced: Vec<Value>,
}

impl Decoder for Messages {
    fn event(&mut self, data: &str, progress: &mut Progress) -> Result<(), Failure> {
        let event: Event<'_> = parse(data)?;
        if let Some(failure) = event.base_resp.as_deref().and_then(Failure::in_base_response) {
            return Err(failure);
        }
        let index = event.index.unwrap_or(0);
        let change = event.delta.unwrap_or_default();
        match &*event.kind {
            "content_block_delta" => self.change(index, change, progress),
            "content_block_start" => self.start(index, *event.content_block.unwrap_or_default(), progress),
            "content_block_stop" => progress.enter(Phase::Thinking),
            "message_start" => self.head(&event.message.unwrap_or_default(), progress),
            "message_delta" => {
                progress.reported.read_messages(&event.usage.unwrap_or_default());
                self.stop(change.stop_reason.as_deref(), &change.stop_details, progress)?;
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
        if let Some(failure) = Failure::in_base_response(&message["base_resp"]) {
            return Err(failure);
        }
        self.head(&message, progress);
        self.stop(message["stop_reason"].as_str(), &message["stop_details"], progress)?;
        for (index, block) in (0..).zip(list(&message["content"])) {
            self.start(index, block.clone(), progress);
        }
        Ok(())
    }

    fn take_reply(&mut self) -> Reply {
        let Self { mut reply, blocks, displaced } = std::mem::take(self);
        let last = blocks.keys().last().copied().filter(|_| reply.stop != Stop::Complete);
        reply.parts = displaced.into_iter().filter_map(|block| part(block, false)).collect();
        reply.parts.extend(blocks.into_iter().filter_map(|(index, block)| part(block, last == Some(index))));
        reply
    }
}

impl Messages {
    fn head(&mut self, message: &Value, progress: &mut Progress) {
        self.reply.response_id = message["id"].as_str().map(String::from);
        progress.reported.read_messages(&message["usage"]);
    }

    fn start(&mut self, index: u64, block: Value, progress: &mut Progress) {
        match text(&block["type"]) {
            "text" => progress.new_paragraph(),
            // The server holds back each argument until it is whole, which may take minutes.
            _ => progress.enter(Phase::Thinking),
        }
        progress.reasoning(text(&block["thinking"]));
        progress.text(text(&block["text"]));
        progress.parts_begun += 1;
        // Some gateways give every block one index, and others start a block a second time.
        if let Some(earlier) = self
            .blocks
            .remove(&index)
            .filter(|earlier| earlier["type"] == "tool_use" || block["type"] == "tool_use")
        {
            self.displaced.push(earlier);
        }
        self.blocks.insert(index, block);
    }

    fn change(&mut self, index: u64, change: Change, progress: &mut Progress) {
        let Some(block) = self.blocks.get_mut(&index) else { return };
        progress.reasoning(change.thinking.as_deref().unwrap_or_default());
        progress.text(change.text.as_deref().unwrap_or_default());
        progress.output_bytes += change.partial_json.as_ref().map_or(0, String::len);
        let Change { text, thinking, signature, partial_json, .. } = change;
        for (key, piece) in
            [("text", text), ("thinking", thinking), ("signature", signature), ("partial_json", partial_json)]
        {
            if let Some(piece) = piece {
                append(block, key, &piece);
            }
        }
    }

    fn stop(
        &mut self,
        reason: Option<&str>,
        details: &Value,
        progress: &mut Progress,
    ) -> Result<(), Failure> {
        self.reply.stop = match reason {
            None | Some("") => return Ok(()),
            Some("schema_enforcement_failed") => {
                return Err(Failure::bad_reply("the model broke a tool's schema"));
            }
            Some("max_tokens" | "length" | "model_context_window_exceeded") => Stop::Length,
            Some("pause_turn") => Stop::Paused,
            Some("refusal") => Stop::Refusal,
            Some("end_turn" | "tool_use" | "stop_sequence" | "stop" | "tool_calls") => Stop::Complete,
            Some(other) => return Err(unknown_ending(other)),
        };
        let why = [text(&details["category"]), text(&details["explanation"])];
        let why: Vec<_> = why.into_iter().filter(|said| !said.is_empty()).collect();
        if self.reply.stop == Stop::Refusal && !why.is_empty() {
            let warning = format!("The provider's reason for the refusal: {}", one_line(&why.join(": ")));
            progress.deltas.push(Delta::Warning(warning));
        }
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
            let name = text(&block["name"]).into();
            Some(Part::ToolCall(ToolCall { id: text(&block["id"]).into(), name, arguments, raw: None }))
        }
        _ => None,
    }
}
