//! Anthropic Messages.

use nur_model::ToolSpec;
use serde_json::{Value, json};

use super::{
    repair::{Block, Outcome, Piece, Round},
    tool_list, without_nulls,
};
use crate::{
    Effort,
    dialect::{Dialect, Extra},
};

const MIN_BUDGET: u64 = 1024;
const SHORT_OUTPUT: u64 = 8192;

pub(super) fn fields(dialect: &Dialect, system: Option<&str>, tools: &[ToolSpec]) -> Value {
    let cache = dialect.takes(Extra::CacheHints).then(|| json!({ "type": "ephemeral" }));
    let max_tokens = max_tokens(dialect);
    let (thinking, output_config) = thinking(dialect, max_tokens);
    json!({
        "model": dialect.options.model,
        "stream": dialect.options.stream,
        "max_tokens": max_tokens,
        "thinking": thinking,
        "output_config": output_config,
        // Here the server moves the marker to the newest message, so no earlier byte has to change.
        "cache_control": cache,
        "tools": tool_list(tools, "input_schema", |tool| tool),
        "system": system.map(|text| [without_nulls(json!({ "type": "text", "text": text, "cache_control": cache }))]),
        "messages": [],
    })
}

/// Enough for deep thought and a large file, yet not so much that it crowds out the prompt.
fn max_tokens(dialect: &Dialect) -> u64 {
    if !dialect.takes(Extra::LongOutput) {
        return SHORT_OUTPUT;
    }
    let unknown = if dialect.is_claude() { 32_000 } else { 16_384 };
    let room = dialect.facts.window.map_or(u64::MAX, |window| window / 6);
    dialect.facts.max_output.unwrap_or(unknown).min(room).min(64_000)
}

/// The fields `thinking` and `output_config`.
fn thinking(dialect: &Dialect, max_tokens: u64) -> (Option<Value>, Option<Value>) {
    let Some(effort) = dialect.effort().filter(|effort| *effort != Effort::None) else { return (None, None) };
    if dialect.facts.thinking_budget {
        let budget = (MIN_BUDGET << (effort as u8 - 1)).min(max_tokens * 3 / 4);
        return ((budget >= MIN_BUDGET).then(|| json!({ "type": "enabled", "budget_tokens": budget })), None);
    }
    let display = dialect.takes(Extra::ReasoningSummary).then_some("summarized");
    let thinking = without_nulls(json!({ "type": "adaptive", "display": display }));
    (Some(thinking), Some(json!({ "effort": effort.max(Effort::Low).as_str() })))
}

/// Neighbouring messages in the user's role stay apart, since joining them would change one that
/// was already sent. The server joins them.
pub(super) fn entries(round: &Round<'_>) -> Vec<Value> {
    let reply = ("assistant", round.pieces.iter().filter_map(piece).collect());
    let results = ("user", round.results.iter().map(result).collect());
    let said = round.said.iter().map(|blocks| ("user", blocks.iter().map(block).collect::<Vec<_>>()));
    let messages = [reply, results].into_iter().chain(said).filter(|(_, content)| !content.is_empty());
    messages.map(|(role, content)| json!({ "role": role, "content": content })).collect()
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

fn result(result: &Outcome<'_>) -> Value {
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
