//! Chat Completions, as its many servers really send it.

use nur_model::{Part, Reply, Stop, ToolCall};
use serde::Deserialize;
use serde_json::{Value, json, value::RawValue};

use super::{Decoder, Phase, Progress, append, arguments, list, openai_usage, parse, text};
use crate::failure::Failure;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Chunk<'a> {
    #[serde(borrow)]
    id: Option<&'a RawValue>,
    choices: Option<Vec<Choice>>,
    usage: Option<Box<Value>>,
    error: Option<Box<Value>>,
    x_groq: Option<Box<Value>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Choice {
    delta: Option<Box<Change>>,
    message: Option<Box<Change>>,
    finish_reason: Option<String>,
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
    tool_calls: Value,
}

#[derive(Default)]
pub(super) struct Chat {
    reply: Reply,
    text: String,
    reasoning: String,
    /// Where the reasoning came, unless in `reasoning_content`.
    reasoning_field: Option<&'static str>,
    details: Vec<Value>,
    /// Each call, with the index that the server gave it.
    calls: Vec<(Option<u64>, ToolCall)>,
}

impl Decoder for Chat {
    fn event(&mut self, data: &str, progress: &mut Progress) -> Result<(), Failure> {
        let chunk: Chunk<'_> = parse(data)?;
        let groq = chunk.x_groq.unwrap_or_default();
        if let Some(error) = chunk.error.as_deref().or(groq.get("error")).filter(|error| !error.is_null()) {
            return Err(Failure::in_stream(error));
        }
        if self.reply.response_id.is_none() {
            self.reply.response_id = chunk.id.and_then(|id| serde_json::from_str(id.get()).ok());
        }
        self.usage(chunk.usage.as_deref().or(groq.get("usage")));
        let Some(choice) = chunk.choices.into_iter().flatten().next() else { return Ok(()) };
        self.usage(choice.usage.as_deref());
        if let Some(change) = choice.delta.or(choice.message) {
            self.change(&change, progress);
        }
        match choice.finish_reason.as_deref() {
            None | Some("") => return Ok(()),
            Some("error" | "insufficient_system_resource" | "network_error") => {
                return Err(Failure::in_stream(&choice.error.unwrap_or_default()));
            }
            Some("length" | "model_length") => self.reply.stop = Stop::Length,
            Some("content_filter") => self.reply.stop = Stop::Refusal,
            Some(_) => {}
        }
        progress.enter(Phase::Finished);
        Ok(())
    }

    fn document(&mut self, document: &str, progress: &mut Progress) -> Result<(), Failure> {
        self.event(document, progress)?;
        self.done(progress);
        Ok(())
    }

    fn done(&self, progress: &mut Progress) {
        if progress.is_whole() || !self.text.is_empty() || !self.calls.is_empty() {
            progress.phase = Phase::Closed;
        }
    }

    fn into_reply(self: Box<Self>) -> Reply {
        let Self { mut reply, text, reasoning, reasoning_field, details, calls } = *self;
        if !details.is_empty() {
            reply.parts.push(Part::Reasoning {
                text: reasoning,
                raw: Some(json!({ "reasoning_details": details })),
            });
        } else if !reasoning.is_empty() {
            let raw = reasoning_field.map(|field| json!({ "field": field }));
            reply.parts.push(Part::Reasoning { text: reasoning, raw });
        }
        if !text.is_empty() {
            reply.parts.push(Part::Text { text, raw: None });
        }
        let is_real = |call: &ToolCall| !call.name.is_empty() || !call.arguments.is_empty();
        reply.parts.extend(calls.into_iter().map(|(_, call)| call).filter(is_real).map(Part::ToolCall));
        reply
    }
}

impl Chat {
    fn usage(&mut self, usage: Option<&Value>) {
        if let Some(usage) = usage.filter(|usage| usage["prompt_tokens"].is_u64()) {
            self.reply.usage = openai_usage(usage, "prompt", "completion");
        }
    }

    fn change(&mut self, change: &Change, progress: &mut Progress) {
        match text(&change.reasoning_content) {
            "" => self.think(text(&change.reasoning), Some("reasoning"), progress),
            piece => self.think(piece, None, progress),
        }
        list(&change.reasoning_details).iter().for_each(|detail| self.detail(detail));
        self.say(text(&change.content), progress);
        for chunk in list(&change.content) {
            for thought in list(&chunk["thinking"]) {
                self.think(text(&thought["text"]), Some("content"), progress);
            }
            self.say(text(&chunk["text"]), progress);
        }
        if !text(&change.refusal).is_empty() {
            self.reply.stop = Stop::Refusal;
            self.say(text(&change.refusal), progress);
        }
        for piece in list(&change.tool_calls) {
            self.call(piece);
            progress.enter(Phase::Writing);
        }
    }

    fn say(&mut self, piece: &str, progress: &mut Progress) {
        self.text.push_str(piece);
        progress.text(piece);
    }

    fn think(&mut self, piece: &str, field: Option<&'static str>, progress: &mut Progress) {
        if !piece.is_empty() {
            self.reasoning_field = field;
            self.reasoning.push_str(piece);
            progress.reasoning(piece);
        }
    }

    /// Pieces of one text or summary are joined. Encrypted entries stay apart, and in order.
    fn detail(&mut self, detail: &Value) {
        let key =
            text(&detail["type"]).strip_prefix("reasoning.").filter(|key| ["text", "summary"].contains(key));
        let continued =
            |last: &&mut Value| last["type"] == detail["type"] && last["index"] == detail["index"];
        let (Some(key), Some(last)) = (key, self.details.last_mut().filter(continued)) else {
            return self.details.push(detail.clone());
        };
        append(last, key, text(&detail[key]));
        for (name, value) in detail.as_object().into_iter().flatten() {
            if name != key && (last[name].is_null() || last[name] == "") {
                last[name] = value.clone();
            }
        }
    }

    fn call(&mut self, piece: &Value) {
        let (index, id) = (piece["index"].as_u64(), text(&piece["id"]));
        let (name, arguments) =
            (text(&piece["function"]["name"]), arguments(&piece["function"]["arguments"]));
        let place = self.continued_call(index, id, name, &arguments).unwrap_or_else(|| {
            self.calls.push((index, ToolCall::default()));
            self.calls.len() - 1
        });
        let call = &mut self.calls[place].1;
        for (field, value) in [(&mut call.id, id), (&mut call.name, name)] {
            if field.is_empty() {
                field.push_str(value);
            }
        }
        call.arguments.push_str(&arguments);
        if let Some(extra) = piece.get("extra_content").filter(|extra| !extra.is_null()) {
            call.raw = Some(json!({ "extra_content": extra }));
        }
    }

    /// Which call a piece belongs to, when its index and id may each be missing or used twice.
    fn continued_call(&self, index: Option<u64>, id: &str, name: &str, arguments: &str) -> Option<usize> {
        let place = self.calls.iter().rposition(|(known, call)| {
            (index.is_none() || known.is_none() || *known == index)
                && (id.is_empty() || call.id.is_empty() || call.id == id)
        });
        let Some(place) = place else {
            // Arguments with no name start nothing, whatever id or index they carry.
            let is_stray = name.is_empty() && !arguments.is_empty();
            let same_index = self.calls.iter().rposition(|(known, _)| *known == index);
            return same_index.filter(|_| is_stray);
        };
        let call = &self.calls[place].1;
        let is_whole =
            || call.arguments.trim_end().ends_with('}') && parse::<&RawValue>(&call.arguments).is_ok();
        let named_again = !name.is_empty() && !call.name.is_empty();
        let only_repeats = arguments.is_empty() && !id.is_empty();
        let starts_another = named_again && (name != call.name || (!only_repeats && is_whole()));
        (!starts_another).then_some(place)
    }
}
