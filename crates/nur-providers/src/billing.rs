//! What an attempt used and cost, from as much as the server has said.

use std::time::SystemTime;

use nur_catalog::{Price, Rates};
use nur_model::{Message, Reply, Request, Usage};

use crate::decode::Progress;

const BYTES_PER_TOKEN: u64 = 4;
/// A prompt smaller than this fits every window, whatever a server says of its size.
const MIN_TRUNCATED_TOKENS: u64 = 3000;

fn tokens(bytes: usize) -> u64 {
    (bytes as u64).div_ceil(BYTES_PER_TOKEN)
}

/// The last reply in a request whose usage is known.
pub(crate) fn last_counted_reply<'a>(request: &Request<'a>) -> Option<&'a Reply> {
    request.messages.iter().rev().find_map(|message| match &**message {
        Message::Assistant(reply) if reply.usage.input_tokens > 0 => Some(reply),
        _ => None,
    })
}

/// The server's counts, and estimates of what it has not counted, so that budgets still hold.
pub(crate) fn usage(progress: &Progress, sent_bytes: usize, request: &Request<'_>) -> Usage {
    let mut usage = progress.reported.usage;
    let is_counted = usage.input_tokens > 0 || usage.output_tokens > 0;
    if !is_counted {
        usage.input_tokens = tokens(sent_bytes);
        // A provider that has been caching the conversation most likely did so again.
        let earlier =
            last_counted_reply(request).map(|reply| reply.usage).filter(|usage| usage.cached_tokens > 0);
        usage.cached_tokens = earlier.map_or(0, |earlier| earlier.input_tokens.min(usage.input_tokens));
    }
    if !is_counted || !progress.is_whole() {
        usage.output_tokens = usage.output_tokens.max(tokens(progress.output_bytes));
    }
    usage.total_tokens = usage.input_tokens.saturating_add(usage.output_tokens);
    usage
}

pub(crate) fn rates(price: Option<&Price>, usage: &Usage) -> Option<Rates> {
    price.map(|price| price.rates_for(usage.input_tokens, SystemTime::now()))
}

/// What to tell the user if the server counted less than half of the prompt.
pub(crate) fn truncation_warning(sent_bytes: usize, usage: &Usage) -> Option<String> {
    let sent = tokens(sent_bytes);
    let counted = usage.input_tokens;
    (sent >= MIN_TRUNCATED_TOKENS && (1..sent / 2).contains(&counted)).then(|| {
        format!(
            "The server counted {counted} prompt tokens of about {sent} sent, so it may have truncated the \
             conversation. Raise its context window (for Ollama, OLLAMA_CONTEXT_LENGTH), or set \
             `context_window` to its real size."
        )
    })
}
