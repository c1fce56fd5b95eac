//! What a server says that a request used, wherever it puts it.

use nur_model::Usage;
use serde_json::Value;

/// xAI's unit of cost.
const TICKS_IN_A_DOLLAR: f64 = 1e10;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Reported {
    pub(crate) usage: Usage,
    /// The part of the cache writes that has the longer lifetime.
    pub(crate) long_writes: Option<u64>,
    pub(crate) billed_usd: Option<f64>,
    /// Messages counts the input that was neither read from the cache nor written to it.
    fresh_tokens: u64,
}

impl Reported {
    /// Reads OpenAI's two APIs, where `input` and `output` are their words for each side.
    pub(super) fn read_openai(&mut self, usage: &Value, input: &str, output: &str) {
        let most = |counts: &[&Value]| counts.iter().filter_map(|count| count.as_u64()).max().unwrap_or(0);
        let Some(input_tokens) = usage[format!("{input}_tokens")].as_u64() else { return };
        let details = &usage[format!("{input}_tokens_details")];
        // Some hosts count reasoning in the total, but not in the output.
        let all_output = most(&[&usage["total_tokens"]]).saturating_sub(input_tokens);
        self.usage = Usage {
            input_tokens,
            output_tokens: most(&[&usage[format!("{output}_tokens")]]).max(all_output),
            reasoning_tokens: most(&[&usage[format!("{output}_tokens_details")]["reasoning_tokens"]]),
            cached_tokens: most(&[
                &details["cached_tokens"],
                &usage["prompt_cache_hit_tokens"],
                &usage["cached_tokens"],
                &usage["cache_read_input_tokens"],
            ]),
            cache_write_tokens: most(&[
                &details["cache_write_tokens"],
                &details["cache_creation_tokens"],
                &usage["cache_creation_input_tokens"],
            ]),
            ..Usage::default()
        };
        let long_writes = details["cache_write_tokens_details"]["ttl_12h_tokens"].as_u64();
        self.long_writes =
            long_writes.or(details["cache_creation_token_details"]["ephemeral_1h_input_tokens"].as_u64());
        self.billed_usd = billed(usage).or(self.billed_usd);
    }

    /// Counts are running totals, so each replaces the last.
    pub(super) fn read_messages(&mut self, usage: &Value) {
        let counts = &mut self.usage;
        for (count, value) in [
            (&mut self.fresh_tokens, &usage["input_tokens"]),
            (&mut counts.cached_tokens, &usage["cache_read_input_tokens"]),
            (&mut counts.cache_write_tokens, &usage["cache_creation_input_tokens"]),
            (&mut counts.output_tokens, &usage["output_tokens"]),
            (&mut counts.reasoning_tokens, &usage["output_tokens_details"]["thinking_tokens"]),
        ] {
            *count = value.as_u64().unwrap_or(*count);
        }
        counts.input_tokens =
            self.fresh_tokens.saturating_add(counts.cached_tokens).saturating_add(counts.cache_write_tokens);
        self.long_writes = usage["cache_creation"]["ephemeral_1h_input_tokens"].as_u64().or(self.long_writes);
        self.billed_usd = billed(usage).or(self.billed_usd);
    }
}

fn billed(usage: &Value) -> Option<f64> {
    let dollars = |value: &Value| value.as_f64().filter(|dollars| *dollars >= 0.0);
    let ticks = dollars(&usage["cost_in_usd_ticks"]).map(|ticks| ticks / TICKS_IN_A_DOLLAR);
    let cost = dollars(&usage["cost"]).or(dollars(&usage["cost"]["total_cost"])).or(ticks)?;
    // With the user's own key at the host behind it, a router bills only its fee.
    if usage["is_byok"] == true {
        return Some(cost + dollars(&usage["cost_details"]["upstream_inference_cost"])?);
    }
    Some(cost)
}
