use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

/// Token counts, with one meaning whichever provider reported them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    /// The whole prompt, cached or not.
    pub input_tokens: u64,
    /// The whole reply, reasoning included.
    pub output_tokens: u64,
    pub total_tokens: u64,
    pub reasoning_tokens: u64,
    /// The part of the input that was read from the provider's cache.
    pub cached_tokens: u64,
    /// The part of the input that was written to the provider's cache.
    pub cache_write_tokens: u64,
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.input_tokens = self.input_tokens.saturating_add(other.input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(other.output_tokens);
        self.total_tokens = self.total_tokens.saturating_add(other.total_tokens);
        self.reasoning_tokens = self.reasoning_tokens.saturating_add(other.reasoning_tokens);
        self.cached_tokens = self.cached_tokens.saturating_add(other.cached_tokens);
        self.cache_write_tokens = self.cache_write_tokens.saturating_add(other.cache_write_tokens);
    }
}

/// What one attempt at a reply is billed for.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Charge {
    pub usage: Usage,
    /// What the provider reported, or else what the model's price gives.
    pub cost_usd: Option<f64>,
    pub response_id: Option<String>,
    pub cache_miss: Option<CacheMiss>,
}

/// Input that had been sent before, and was paid for in full again.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct CacheMiss {
    pub cause: MissCause,
    pub tokens: u64,
    /// How much less a hit would have cost.
    pub cost_usd: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MissCause {
    /// The last request was longer ago than the provider keeps one.
    Expiry,
    Compaction,
    ModelChange,
    /// A setting that is part of the cached prefix changed, such as the effort.
    SettingsChange,
    /// The request repeated the last one in time, and the provider missed all the same.
    #[serde(other)]
    Provider,
}
