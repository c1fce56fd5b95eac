//! OpenAI Responses.

use nur_catalog::{Effort, Quirk};
use nur_model::{Image, ToolSpec};
use serde_json::{Value, json};

use super::{
    Form, data_url,
    repair::{Block, CallResult, Piece, Round},
    tool_list, without_nulls,
};
use crate::dialect::{Dialect, Feature};

/// Where the tools are, for a host that takes none outside a namespace.
const NAMESPACE: &str = "nur";
const MIN_OUTPUT_TOKENS: u64 = 16;

pub(super) fn fields(dialect: &Dialect, system: Option<&str>, tools: &[ToolSpec], form: Form) -> Value {
    let summary = dialect.takes(Feature::ReasoningSummary).then_some("auto");
    let reasoning = |effort: Effort| without_nulls(json!({ "effort": effort.as_str(), "summary": summary }));
    let may_reason = dialect.takes(Feature::Effort) && dialect.info.efforts.as_deref() != Some(&[]);
    let cache_options = (form.long_cache || form.keep_warm).then(|| {
        without_nulls(
            json!({ "ttl": form.long_cache.then_some("12h"), "prewarm": form.keep_warm.then_some(true) }),
        )
    });
    let mut tools = tool_list(dialect, tools, "parameters", |mut tool| {
        tool["type"] = "function".into();
        // Left out, the server makes the schema strict, and optional fields become required.
        tool["strict"] = false.into();
        tool
    });
    if dialect.has(Quirk::Subscription) {
        let description = "The tools on the user's machine.";
        tools = tools.map(|tools| {
            vec![
                json!({ "type": "namespace", "name": NAMESPACE, "description": description, "tools": tools }),
            ]
        });
    }
    json!({
        "type": form.socket.then_some("response.create"),
        "model": dialect.options.model,
        "stream": (!form.socket).then(|| dialect.streams()),
        "store": false,
        "max_output_tokens": dialect.output_limit.map(|limit| limit.max(MIN_OUTPUT_TOKENS)),
        "reasoning": dialect.effort().map(reasoning),
        "include": may_reason.then_some(["reasoning.encrypted_content"]),
        "temperature": dialect.temperature(),
        "prompt_cache_key": dialect.cache_key(),
        "prompt_cache_options": cache_options,
        "instructions": system,
        "tools": tools,
        "input": [],
    })
}

pub(super) fn answers(round: &Round<'_>) -> Vec<Value> {
    let said = round.said.iter().map(|blocks| {
        json!({ "type": "message", "role": "user", "content": blocks.iter().map(input).collect::<Vec<_>>() })
    });
    round.results.iter().map(output).chain(said).collect()
}

pub(super) fn reply(dialect: &Dialect, round: &Round<'_>) -> Vec<Value> {
    let is_lost =
        |piece: &Piece<'_>| matches!(piece, Piece::Reasoning { raw, .. } if !raw.is_some_and(can_replay));
    // An item's id ties it to the reasoning before it, so they stay or go together.
    let intact = !round.pieces.iter().any(is_lost);
    let original =
        |raw: Option<&Value>| raw.filter(|raw| intact && raw.is_object()).cloned().map(without_nulls);
    let last_call = round.pieces.iter().rposition(|piece| matches!(piece, Piece::Call(_)));
    let item = |(index, piece): (usize, &Piece<'_>)| match piece {
        Piece::Reasoning { raw, .. } => original(*raw),
        Piece::Text { text, raw } => {
            let mut item = original(*raw)
                .unwrap_or_else(|| json!({ "type": "message", "role": "assistant", "content": text }));
            if !dialect.takes(Feature::Phase) {
                item["phase"] = Value::Null;
            } else if item["phase"].is_null() && last_call.is_some_and(|call| index < call) {
                item["phase"] = "commentary".into();
            }
            Some(without_nulls(item))
        }
        Piece::Call(call) => {
            let mut item = original(call.raw).unwrap_or_else(|| json!({ "type": "function_call" }));
            item["call_id"] = call.id.as_str().into();
            item["name"] = call.name.as_ref().into();
            item["arguments"] = call.arguments.into();
            if dialect.has(Quirk::Subscription) {
                item["namespace"] = NAMESPACE.into();
            }
            Some(item)
        }
    };
    round.pieces.iter().enumerate().filter_map(item).collect()
}

/// Nothing is stored on the server, so an item must carry its reasoning, sealed or in the clear.
fn can_replay(item: &Value) -> bool {
    item["encrypted_content"].as_str().is_some_and(|sealed| !sealed.is_empty())
        || item["content"][0].is_object()
}

fn output(result: &CallResult<'_>) -> Value {
    let output: Value = match result.images.as_slice() {
        [] => result.text.as_str().into(),
        images => {
            [input(&Block::Text(&result.text))].into_iter().chain(images.iter().copied().map(image)).collect()
        }
    };
    json!({ "type": "function_call_output", "call_id": result.id, "output": output })
}

fn input(block: &Block<'_>) -> Value {
    match block {
        Block::Text(text) => json!({ "type": "input_text", "text": text }),
        Block::Image(each) => image(each),
    }
}

fn image(image: &Image) -> Value {
    json!({ "type": "input_image", "image_url": data_url(image), "detail": "auto" })
}
