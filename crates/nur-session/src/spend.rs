use std::{iter::Sum, ops::AddAssign};

use nur_model::{CacheMiss, Usage};
use serde::{Deserialize, Serialize};

/// What some requests used and cost.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Spend {
    pub requests: u64,
    pub usage: Usage,
    /// The cost of those whose price was known.
    pub priced_usd: f64,
    pub unpriced_requests: u64,
}

impl Spend {
    pub fn of_request(usage: Usage, cost_usd: Option<f64>) -> Self {
        let unpriced_requests = cost_usd.is_none().into();
        Self { requests: 1, usage, priced_usd: cost_usd.unwrap_or(0.0), unpriced_requests }
    }

    pub(crate) fn of_miss(miss: CacheMiss) -> Self {
        Self::of_request(Usage { input_tokens: miss.tokens, ..Usage::default() }, miss.cost_usd)
    }

    /// `None` when any price was unknown.
    pub fn cost_usd(&self) -> Option<f64> {
        (self.unpriced_requests == 0).then_some(self.priced_usd)
    }
}

impl AddAssign for Spend {
    fn add_assign(&mut self, other: Self) {
        self.requests += other.requests;
        self.usage += other.usage;
        self.priced_usd += other.priced_usd;
        self.unpriced_requests += other.unpriced_requests;
    }
}

impl Sum for Spend {
    fn sum<I: Iterator<Item = Self>>(spends: I) -> Self {
        let mut total = Self::default();
        for spend in spends {
            total += spend;
        }
        total
    }
}
