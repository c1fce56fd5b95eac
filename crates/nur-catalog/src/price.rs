use std::{ops::Range, time::SystemTime};

use nur_model::Usage;

const MINUTES_IN_A_DAY: u64 = 24 * 60;
/// The first day of 1970 was a Thursday.
const DAYS_FROM_MONDAY_TO_EPOCH: u64 = 3;

/// Dollars per million tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Rates {
    pub input: f64,
    pub cached_input: f64,
    pub cache_write: f64,
    /// For the longer of the provider's two cache lifetimes.
    pub long_cache_write: f64,
    pub output: f64,
}

impl Rates {
    /// Without a rate for the longer lifetime, a provider that charges for writes is taken to
    /// charge twice the input's, as Anthropic does.
    pub fn new(input: f64, cached_input: f64, cache_write: f64, output: f64) -> Self {
        let long_cache_write = if cache_write > input { cache_write.max(2.0 * input) } else { cache_write };
        Self { input, cached_input, cache_write, long_cache_write, output }
    }

    /// The cost in dollars. `long_writes` is the part of the cache writes that has the longer lifetime.
    pub fn cost(&self, usage: &Usage, long_writes: u64) -> f64 {
        let fresh =
            usage.input_tokens.saturating_sub(usage.cached_tokens).saturating_sub(usage.cache_write_tokens);
        let long_writes = long_writes.min(usage.cache_write_tokens);
        (fresh as f64 * self.input
            + usage.cached_tokens as f64 * self.cached_input
            + (usage.cache_write_tokens - long_writes) as f64 * self.cache_write
            + long_writes as f64 * self.long_cache_write
            + usage.output_tokens as f64 * self.output)
            / 1e6
    }
}

/// The default is free.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Price {
    pub rates: Rates,
    /// The rates for a whole request whose prompt has more tokens than each count, in rising order.
    pub tiers: Vec<(u64, Rates)>,
    pub off_peak: Option<OffPeak>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct OffPeak {
    pub rates: Rates,
    /// In minutes since the start of Monday, UTC.
    pub periods: Vec<Range<u64>>,
}

impl From<Rates> for Price {
    fn from(rates: Rates) -> Self {
        Self { rates, ..Self::default() }
    }
}

impl Price {
    /// The rates for a request with this much input, made at this time.
    pub fn rates_for(&self, input_tokens: u64, time: SystemTime) -> Rates {
        let minutes = time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs() / 60;
        let minute = (minutes + DAYS_FROM_MONDAY_TO_EPOCH * MINUTES_IN_A_DAY) % (7 * MINUTES_IN_A_DAY);
        if let Some(off_peak) = &self.off_peak
            && off_peak.periods.iter().any(|period| period.contains(&minute))
        {
            return off_peak.rates;
        }
        let tier = self.tiers.iter().rfind(|(above, _)| input_tokens > *above);
        tier.map_or(self.rates, |(_, rates)| *rates)
    }
}
