//! A server's count of tokens, held against the size of what was sent.

use nur_model::{Part, Reply, Usage};

const BYTES_PER_TOKEN: u64 = 4;
/// A prompt smaller than this fits every window, whatever a server says of its size.
const MIN_TRUNCATED_TOKENS: u64 = 3000;

fn tokens(bytes: usize) -> u64 {
    (bytes as u64).div_ceil(BYTES_PER_TOKEN)
}

/// For a server that reports no usage, so that budgets still hold.
pub(crate) fn estimate(sent_bytes: usize, reply: &Reply) -> Usage {
    let size = |part: &Part| match part {
        Part::Text { text, .. } | Part::Reasoning { text, .. } => text.len(),
        Part::ToolCall(call) => call.arguments.len(),
    };
    let (input_tokens, output_tokens) = (tokens(sent_bytes), tokens(reply.parts.iter().map(size).sum()));
    Usage { input_tokens, output_tokens, total_tokens: input_tokens + output_tokens, ..Usage::default() }
}

/// What to tell the user if the server counted less than half of the prompt.
pub(crate) fn truncation_warning(sent_bytes: usize, usage: &Usage) -> Option<String> {
    let (sent, counted) = (tokens(sent_bytes), usage.input_tokens);
    (sent >= MIN_TRUNCATED_TOKENS && (1..sent / 2).contains(&counted)).then(|| {
        format!(
            "The server counted {counted} prompt tokens of about {sent} sent, so it may have truncated the \
             conversation. Raise its context window (for Ollama, OLLAMA_CONTEXT_LENGTH), or set \
             `context_window` to its real size."
        )
    })
}
