//! OpenAI Responses. Deltas are only for show: the reply is made of the finished items.

use std::{borrow::Cow, collections::HashSet};

use nur_model::{Part, Reply, Stop, ToolCall};
use serde::Deserialize;
use serde_json::Value;

use super::{Decoder, Phase, Progress, append, arguments, list, parse, text, unknown_ending};
use crate::failure::Failure;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Event<'a> {
    #[serde(rename = "type", borrow)]
    kind: Cow<'a, str>,
    delta: Value,
    summary_index: Option<u64>,
    item: Option<Box<Value>>,
    response: Option<Box<Value>>,
    error: Option<Box<Value>>,
}

#[derive(Default)]
pub(super) struct Responses {
    reply: Reply,
    items: Vec<Value>,
    /// These two stand in for items that a server never finishes.
    streamed_text: String,
    open_calls: Vec<Value>,
}

impl Decoder for Responses {
    fn event(&mut self, data: &str, progress: &mut Progress) -> Result<(), Failure> {
        let event: Event<'_> = parse(data)?;
        let delta = text(&event.delta);
        match event.kind.strip_prefix("response.").unwrap_or(&event.kind) {
            "output_text.delta" | "refusal.delta" => {
                self.streamed_text.push_str(delta);
                progress.text(delta);
            }
            "reasoning_summary_text.delta" | "reasoning_text.delta" => progress.reasoning(delta),
            "reasoning_summary_part.added" if event.summary_index > Some(0) => progress.reasoning("\n\n"),
            "function_call_arguments.delta" => {
                if let Some(call) = self.open_calls.last_mut() {
                    append(call, "arguments", delta);
                }
                progress.output_bytes += delta.len();
                progress.enter(Phase::Writing);
            }
            "output_item.added" => {
                progress.parts_begun += 1;
                progress.enter(Phase::Thinking);
                match event.item {
                    Some(item) if item["type"] == "function_call" => self.open_calls.push(*item),
                    Some(item) if item["type"] == "message" => progress.new_paragraph(),
                    _ => {}
                }
            }
            "output_item.done" => {
                progress.enter(Phase::Thinking);
                self.items.extend(event.item.map(|item| *item));
            }
            "failed" => {
                let response = event.response.unwrap_or_default();
                progress.reported.read_openai(&response["usage"], "input", "output");
                return Err(Failure::in_stream(&response["error"]));
            }
            kind @ ("completed" | "incomplete" | "done") => {
                if kind == "incomplete" {
                    self.reply.stop = Stop::Length;
                }
                self.finish(&event.response.unwrap_or_default(), progress)?;
            }
            kind if kind == "error" || event.error.is_some() => {
                return Err(Failure::in_stream(&parse(data)?));
            }
            _ => {}
        }
        Ok(())
    }

    fn document(&mut self, document: &str, progress: &mut Progress) -> Result<(), Failure> {
        let response: Value = parse(document)?;
        if response["output"].is_null() && response["error"].is_null() {
            return Ok(());
        }
        self.finish(&response, progress)
    }

    fn take_reply(&mut self) -> Reply {
        let Self { mut reply, mut items, streamed_text, mut open_calls } = std::mem::take(self);
        let count = |kind: &str| items.iter().filter(|item| item["type"] == kind).count();
        if count("message") == 0 && !streamed_text.is_empty() {
            reply.parts.push(Part::Text { text: streamed_text, raw: None });
        }
        open_calls.dedup_by(|later, call| {
            later["call_id"].is_string()
                && later["call_id"] == call["call_id"]
                && text(&later["arguments"]).is_empty()
        });
        items.extend(open_calls.into_iter().skip(count("function_call")));
        // Gateways repeat items.
        let mut seen = HashSet::new();
        items.retain(|item| item["id"].is_null() || seen.insert(item.to_string()));
        if items.iter().flat_map(|item| list(&item["content"])).any(|part| part["type"] == "refusal") {
            reply.stop = Stop::Refusal;
        }
        reply.parts.extend(items.into_iter().filter_map(part));
        reply
    }
}

impl Responses {
    fn finish(&mut self, response: &Value, progress: &mut Progress) -> Result<(), Failure> {
        progress.reported.read_openai(&response["usage"], "input", "output");
        if !response["error"].is_null() || response["status"] == "failed" {
            return Err(Failure::in_stream(&response["error"]));
        }
        match (text(&response["status"]), text(&response["incomplete_details"]["reason"])) {
            (_, "content_filter") => self.reply.stop = Stop::Refusal,
            ("incomplete", "" | "max_output_tokens" | "max_tokens" | "length") => {
                self.reply.stop = Stop::Length
            }
            ("completed" | "", _) => {}
            ("incomplete", other) | (other, _) => return Err(unknown_ending(other)),
        }
        let output = list(&response["output"]);
        if output.len() > self.items.len() {
            self.items = output.to_vec();
        }
        // Azure may send the sealed reasoning only now.
        for item in self.items.iter_mut().filter(|item| item["type"] == "reasoning") {
            let sealed =
                output.iter().find(|last| last["id"] == item["id"]).map(|last| &last["encrypted_content"]);
            if let Some(sealed) = sealed.filter(|_| text(&item["encrypted_content"]).is_empty()) {
                item["encrypted_content"] = sealed.clone();
            }
        }
        self.reply.response_id = response["id"].as_str().map(String::from);
        progress.phase = Phase::Closed;
        Ok(())
    }
}

fn part(item: Value) -> Option<Part> {
    let texts = |parts: &Value| -> Vec<String> {
        list(parts).iter().map(|part| text(part.get("text").unwrap_or(&part["refusal"])).into()).collect()
    };
    match text(&item["type"]) {
        "message" => Some(Part::Text { text: texts(&item["content"]).concat(), raw: Some(item) }),
        "reasoning" => {
            let shown = if list(&item["summary"]).is_empty() { "content" } else { "summary" };
            Some(Part::Reasoning { text: texts(&item[shown]).join("\n\n"), raw: Some(item) })
        }
        "function_call" => {
            let id = text(&item["call_id"]).into();
            let name = text(&item["name"]).into();
            let arguments = arguments(&item["arguments"]);
            let mut raw = item;
            // They may be a whole file, and the call already holds them.
            raw["arguments"] = "".into();
            Some(Part::ToolCall(ToolCall { id, name, arguments, raw: Some(raw) }))
        }
        _ => None,
    }
}
