//! Anthropic Messages.

use nur_catalog::{Effort, Quirk};
use nur_model::ToolSpec;
use serde_json::{Value, json};

use super::{
    Form,
    repair::{Block, CallResult, Piece, Round},
    tool_list, without_nulls,
};
use crate::dialect::{Caching, Dialect, Feature};

const MIN_BUDGET: u64 = 1024;

pub(super) fn fields(dialect: &Dialect, system: Option<&str>, tools: &[ToolSpec], form: Form) -> Value {
    let marker = (dialect.caching() != Caching::Unasked).then(|| form.cache_marker());
    let is_vertex = dialect.has(Quirk::Vertex);
    let (thinking, output_config) = thinking(dialect, dialect.output_limit.unwrap_or_default());
    json!({
        "model": (!is_vertex).then_some(&dialect.options.model),
        "anthropic_version": is_vertex.then(|| dialect.anthropic_version()),
        "stream": dialect.streams(),
        "max_tokens": dialect.output_limit,
        "thinking": thinking,
        "output_config": output_config,
        "cache_control": marker.as_ref().filter(|_| dialect.caching() == Caching::Automatic),
        "tools": tool_list(dialect, tools, "input_schema", |tool| tool),
        "system": system.map(|text| [without_nulls(json!({ "type": "text", "text": text, "cache_control": marker }))]),
        "messages": [],
    })
}

/// The fields `thinking` and `output_config`.
fn thinking(dialect: &Dialect, max_tokens: u64) -> (Option<Value>, Option<Value>) {
    let Some(effort) = dialect.effort().filter(|effort| *effort != Effort::None) else { return (None, None) };
    if dialect.info.thinking_budget {
        let budget = (MIN_BUDGET << (effort as u8 - 1)).min(max_tokens * 3 / 4);
        return ((budget >= MIN_BUDGET).then(|| json!({ "type": "enabled", "budget_tokens": budget })), None);
    }
    let display = dialect.takes(Feature::ReasoningSummary).then_some("summarized");
    let thinking = without_nulls(json!({ "type": "adaptive", "display": display }));
    (Some(thinking), Some(json!({ "effort": effort.max(Effort::Low).as_str() })))
}

pub(super) fn reply(round: &Round<'_>) -> Option<Value> {
    message("assistant", round.pieces.iter().filter_map(piece).collect())
}

/// Neighbouring messages in the user's role stay apart, since joining them would change one that
/// was already sent. The server joins them.
pub(super) fn answers(round: &Round<'_>) -> Vec<Value> {
    let results = round.results.iter().map(result).collect();
    let said = round.said.iter().map(|blocks| blocks.iter().map(block).collect());
    [results].into_iter().chain(said).filter_map(|content| message("user", content)).collect()
}

fn message(role: &str, content: Vec<Value>) -> Option<Value> {
    (!content.is_empty()).then(|| json!({ "role": role, "content": content }))
}

fn piece(piece: &Piece<'_>) -> Option<Value> {
    match piece {
        Piece::Text { text, .. } => Some(block(&Block::Text(text))),
        Piece::Reasoning { raw, .. } => raw.cloned(),
        Piece::Call(call) => {
            let input: Value = serde_json::from_str(call.arguments).expect("repaired arguments are JSON");
            Some(json!({ "type": "tool_use", "id": call.id, "name": call.name, "input": input }))
        }
    }
}

fn result(result: &CallResult<'_>) -> Value {
    // The server refuses an image in an error.
    let content: Value = if result.images.is_empty() || result.is_error {
        result.text.as_str().into()
    } else {
        let images = result.images.iter().copied().map(Block::Image);
        [Block::Text(&result.text)].into_iter().chain(images).map(|each| block(&each)).collect()
    };
    let is_error = result.is_error.then_some(true);
    without_nulls(
        json!({ "type": "tool_result", "tool_use_id": result.id, "content": content, "is_error": is_error }),
    )
}

fn block(block: &Block<'_>) -> Value {
    match block {
        Block::Text(text) => json!({ "type": "text", "text": text }),
        Block::Image(image) => {
            json!({ "type": "image", "source": { "type": "base64", "media_type": image.media_type, "data": image.data } })
        }
    }
}
