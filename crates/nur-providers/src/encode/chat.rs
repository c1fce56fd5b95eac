//! Chat Completions, and the many servers that follow it.

use nur_catalog::{Effort, Quirk};
use nur_model::ToolSpec;
use serde_json::{Value, json};

use super::{
    Form, data_url,
    repair::{Block, Piece, RepairedCall, Round},
    tool_list, without_nulls,
};
use crate::dialect::{Caching, Dialect, Feature};

/// OpenRouter silently cuts the middle out of prompts for models with a window up to this size.
const COMPRESSED_WINDOW: u64 = 8192;

pub(super) fn fields(dialect: &Dialect, system: Option<&str>, tools: &[ToolSpec], form: Form) -> Value {
    let is_router = dialect.has(Quirk::Router);
    let stream = dialect.streams();
    let effort = dialect.effort().map(Effort::as_str);
    let may_compress = dialect.takes_fields_of(Quirk::Router)
        && dialect.info.window.is_none_or(|window| window <= COMPRESSED_WINDOW);
    let flag = |quirk, applies: bool| (dialect.takes_fields_of(quirk) && applies).then_some(true);
    let thinking = if dialect.options.effort == Some(Effort::None) { "disabled" } else { "enabled" };
    let system = system.map(|text| {
        let mut content = content(dialect, &[Block::Text(text)]);
        if let Some(block) = content.get_mut(0) {
            block["cache_control"] = form.cache_marker();
        }
        json!({ "role": "system", "content": content })
    });
    json!({
        "model": dialect.options.model,
        "stream": stream,
        "stream_options": (stream && dialect.takes(Feature::StreamOptions)).then(|| json!({ "include_usage": true })),
        dialect.limit_field(): dialect.output_limit,
        "temperature": dialect.temperature(),
        "reasoning_effort": effort.filter(|_| !is_router),
        "reasoning": effort.filter(|_| is_router).map(|effort| json!({ "effort": effort })),
        "prompt_cache_key": dialect.cache_key().filter(|_| dialect.has(Quirk::CacheKey)),
        "session_id": dialect.cache_key().filter(|_| is_router),
        "cache_control": (dialect.caching() == Caching::Automatic).then(|| form.cache_marker()),
        "plugins": may_compress.then(|| json!([{ "id": "context-compression", "enabled": false }])),
        "thinking": flag(Quirk::ToolStream, true).map(|_| json!({ "type": thinking, "clear_thinking": false })),
        "tool_stream": flag(Quirk::ToolStream, stream && !tools.is_empty()),
        "preserve_thinking": flag(Quirk::PreserveThinking, true),
        "reasoning_split": flag(Quirk::ReasoningSplit, true),
        "disable_tool_validation": flag(Quirk::ValidatesCalls, !tools.is_empty()),
        "tools": tool_list(dialect, tools, "parameters", |tool| json!({ "type": "function", "function": tool })),
        "messages": Vec::from_iter(system),
    })
}

pub(super) fn answers(dialect: &Dialect, round: &Round<'_>) -> Vec<Value> {
    let user = |blocks: &[Block<'_>]| json!({ "role": "user", "content": content(dialect, blocks) });
    let mut entries = Vec::new();
    // A result can hold only text, so its images follow in the user's role.
    let mut images = Vec::new();
    for result in &round.results {
        let content = content(dialect, &[Block::Text(&result.text)]);
        entries.push(json!({ "role": "tool", "tool_call_id": result.id, "content": content }));
        images.extend(result.images.iter().copied().map(Block::Image));
    }
    if !images.is_empty() {
        images.insert(0, Block::Text("The images from the tool results above:"));
        entries.push(user(&images));
    }
    entries.extend(round.said.iter().map(|blocks| user(blocks)));
    entries
}

/// A string where that will do, since some servers take nothing else. Only a block can hold a
/// cache marker, and a message keeps its shape when the marker has moved on.
fn content(dialect: &Dialect, blocks: &[Block<'_>]) -> Value {
    let text = |block: &Block<'_>| if let Block::Text(text) = block { Some(text.to_string()) } else { None };
    let part = |block: &Block<'_>| match block {
        Block::Text(text) => text_part(text),
        Block::Image(image) => json!({ "type": "image_url", "image_url": { "url": data_url(image) } }),
    };
    match blocks.iter().map(text).collect::<Option<Vec<_>>>() {
        Some(texts) if dialect.caching() != Caching::Markers => texts.join("\n\n").into(),
        _ => blocks.iter().map(part).collect(),
    }
}

fn text_part(text: &str) -> Value {
    json!({ "type": "text", "text": text })
}

pub(super) fn reply(dialect: &Dialect, round: &Round<'_>) -> Option<Value> {
    if round.pieces.is_empty() {
        return None;
    }
    let mut texts = Vec::new();
    let mut signature = None;
    for piece in &round.pieces {
        if let Piece::Text { text, raw } = piece {
            texts.push(*text);
            signature = signature.or(raw.and_then(|raw| raw.get("extra_content")));
        }
    }
    let mut message =
        json!({ "role": "assistant", "content": (!texts.is_empty()).then(|| texts.join("\n\n")) });
    if let Some(signature) = signature {
        message["extra_content"] = signature.clone();
    }
    if !dialect.takes(Feature::EmptyReasoning) {
        message["reasoning_content"] = " ".into();
    } else if !dialect.takes(Feature::BareReplies) {
        message["reasoning_content"] = "".into();
    }
    for piece in round.pieces.iter().filter(|_| dialect.takes(Feature::ReasoningEcho)) {
        if let Piece::Reasoning { text: reasoning, raw } = piece {
            echo(&mut message, reasoning, raw.unwrap_or(&Value::Null));
        }
    }
    let is_signed = !dialect.takes(Feature::UnsignedCalls);
    let calls: Vec<_> =
        round.calls().enumerate().map(|(index, each)| call(each, is_signed && index == 0)).collect();
    if !calls.is_empty() {
        message["tool_calls"] = calls.into();
    }
    Some(message)
}

/// Puts reasoning back where it came from, which `raw` records unless it was `reasoning_content`.
fn echo(message: &mut Value, reasoning: &str, raw: &Value) {
    if let Some(blocks) = raw.get("thinking_blocks") {
        message["thinking_blocks"] = blocks.clone();
    }
    match (raw["field"].as_str(), &raw["reasoning_details"]) {
        (_, details @ Value::Array(_)) => message["reasoning_details"] = details.clone(),
        (Some("content"), _) => {
            let thinking = json!({ "type": "thinking", "thinking": [text_part(reasoning)] });
            message["content"] =
                [thinking].into_iter().chain(message["content"].as_str().map(text_part)).collect();
        }
        (Some("think"), _) => {
            let answer = message["content"].as_str().unwrap_or_default();
            message["content"] = format!("<think>\n{reasoning}\n</think>\n\n{answer}").into();
        }
        (Some("reasoning"), _) => message["reasoning"] = reasoning.into(),
        _ => message["reasoning_content"] = reasoning.into(),
    }
}

fn call(call: &RepairedCall<'_>, needs_signature: bool) -> Value {
    let function = json!({ "name": call.name, "arguments": call.arguments });
    let unsigned = || json!({ "google": { "thought_signature": "skip_thought_signature_validator" } });
    let signature =
        call.raw.and_then(|raw| raw.get("extra_content")).cloned().or_else(|| needs_signature.then(unsigned));
    without_nulls(
        json!({ "id": call.id, "type": "function", "function": function, "extra_content": signature }),
    )
}
