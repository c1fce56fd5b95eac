//! Chat Completions, and the many servers that follow it.

use nur_model::ToolSpec;
use serde_json::{Value, json};

use super::{
    data_url,
    repair::{Block, Call, Piece, Round},
    tool_list,
};
use crate::{
    Effort,
    catalog::Quirk,
    dialect::{Dialect, Extra},
};

/// OpenRouter silently cuts the middle out of prompts for models with a window up to this size.
const COMPRESSED_WINDOW: u64 = 8192;

pub(super) fn fields(dialect: &Dialect, system: Option<&str>, tools: &[ToolSpec]) -> Value {
    let (router, stream) = (dialect.has(Quirk::Router), dialect.options.stream);
    let effort = dialect.effort().map(Effort::as_str);
    let marks_cache = router && dialect.is_claude() && dialect.takes(Extra::CacheHints);
    let may_compress = router && dialect.facts.window.is_none_or(|window| window <= COMPRESSED_WINDOW);
    json!({
        "model": dialect.options.model,
        "stream": stream,
        "stream_options": (stream && dialect.takes(Extra::StreamOptions)).then(|| json!({ "include_usage": true })),
        "temperature": dialect.temperature(),
        "reasoning_effort": effort.filter(|_| !router),
        "reasoning": effort.filter(|_| router).map(|effort| json!({ "effort": effort })),
        "prompt_cache_key": dialect.cache_key().filter(|_| dialect.has(Quirk::CacheKey)),
        "session_id": dialect.cache_key().filter(|_| router),
        "cache_control": marks_cache.then(|| json!({ "type": "ephemeral" })),
        "plugins": may_compress.then(|| json!([{ "id": "context-compression", "enabled": false }])),
        "tools": tool_list(tools, "parameters", |tool| json!({ "type": "function", "function": tool })),
        "messages": Vec::from_iter(system.map(|system| json!({ "role": "system", "content": system }))),
    })
}

pub(super) fn entries(dialect: &Dialect, round: &Round<'_>) -> Vec<Value> {
    let mut entries = Vec::from_iter((!round.pieces.is_empty()).then(|| assistant(dialect, round)));
    // A result can hold only text, so its images follow in the user's role.
    let mut images = Vec::new();
    for result in &round.results {
        entries.push(json!({ "role": "tool", "tool_call_id": result.id, "content": result.text }));
        images.extend(result.images.iter().copied().map(Block::Image));
    }
    if !images.is_empty() {
        images.insert(0, Block::Text("The images from the tool results above:"));
        entries.push(user(&images));
    }
    entries.extend(round.said.iter().map(|blocks| user(blocks)));
    entries
}

fn user(blocks: &[Block<'_>]) -> Value {
    let text = |block: &Block<'_>| if let Block::Text(text) = block { Some(text.to_string()) } else { None };
    let part = |block: &Block<'_>| match block {
        Block::Text(text) => json!({ "type": "text", "text": text }),
        Block::Image(image) => json!({ "type": "image_url", "image_url": { "url": data_url(image) } }),
    };
    // Some servers take only a string.
    let content: Value = match blocks.iter().map(text).collect::<Option<Vec<_>>>() {
        Some(texts) => texts.join("\n\n").into(),
        None => blocks.iter().map(part).collect(),
    };
    json!({ "role": "user", "content": content })
}

fn assistant(dialect: &Dialect, round: &Round<'_>) -> Value {
    let text =
        |piece: &Piece<'_>| if let Piece::Text { text, .. } = piece { Some(text.to_string()) } else { None };
    let text = round.pieces.iter().filter_map(text).collect::<Vec<_>>().join("\n\n");
    let mut message = json!({ "role": "assistant", "content": (!text.is_empty()).then_some(&text) });
    if !dialect.takes(Extra::BareReplies) {
        message["reasoning_content"] = "".into();
    }
    for piece in round.pieces.iter().filter(|_| dialect.takes(Extra::ReasoningEcho)) {
        if let Piece::Reasoning { text: reasoning, raw } = piece {
            echo(&mut message, reasoning, raw.unwrap_or(&Value::Null));
        }
    }
    let signed = !dialect.takes(Extra::UnsignedCalls);
    let calls: Vec<_> =
        round.calls().enumerate().map(|(index, each)| call(each, signed && index == 0)).collect();
    if !calls.is_empty() {
        message["tool_calls"] = calls.into();
    }
    message
}

/// Puts reasoning back where it came from, which `raw` records unless it was `reasoning_content`.
fn echo(message: &mut Value, reasoning: &str, raw: &Value) {
    match (raw["field"].as_str(), &raw["reasoning_details"]) {
        (_, details @ Value::Array(_)) => message["reasoning_details"] = details.clone(),
        (Some("content"), _) => {
            let text = |text: &str| json!({ "type": "text", "text": text });
            let thinking = json!({ "type": "thinking", "thinking": [text(reasoning)] });
            message["content"] =
                [thinking].into_iter().chain(message["content"].as_str().map(text)).collect();
        }
        (Some("reasoning"), _) => message["reasoning"] = reasoning.into(),
        _ => message["reasoning_content"] = reasoning.into(),
    }
}

fn call(call: &Call<'_>, needs_signature: bool) -> Value {
    let function = json!({ "name": call.name, "arguments": call.arguments });
    let mut entry = json!({ "id": call.id, "type": "function", "function": function });
    if let Some(extra) = call.raw.and_then(|raw| raw.get("extra_content")) {
        entry["extra_content"] = extra.clone();
    } else if needs_signature {
        entry["extra_content"] =
            json!({ "google": { "thought_signature": "skip_thought_signature_validator" } });
    }
    entry
}
