//! What one prompt may spend before it asks.

use nur_config::{Config, DEFAULT_PROMPT_COST_USD, Origin};
use nur_model::markdown::thousands;
use nur_session::Spend;

use crate::{
    amounts::dollars,
    ceilings::{COST_KEY, Ceilings, TOKENS_KEY},
};

const KEY: &str = "max_prompt_cost_usd";
/// For a model whose price is unknown.
const TOKENS_PER_USD: f64 = 2e6;

/// The dollars that a prompt may spend at a time, if there is such a limit.
pub fn prompt_limit(config: &Config, ceilings: Ceilings) -> Option<f64> {
    // A project's own values only ever tighten, so they never lift this.
    let is_users = |key| *config.origin(key) != Origin::Default && !config.origin(key).in_project();
    let is_users_budget = |key, is_set: bool| is_set && !config.origin(key).in_project();
    let is_bounded = is_users("max_turns")
        || is_users_budget(COST_KEY, ceilings.cost_usd.is_some())
        || is_users_budget(TOKENS_KEY, ceilings.tokens.is_some());
    let limit = config.settings.max_prompt_cost_usd.or((!is_bounded).then_some(DEFAULT_PROMPT_COST_USD));
    limit.filter(|usd| *usd > 0.0)
}

/// Follows one prompt's spend.
#[derive(Clone, Debug, Default)]
pub struct Allowance {
    /// In dollars, as of the last look.
    spent: f64,
    /// The part of that which this conversation spent.
    own: f64,
    /// What the latest step cost.
    last: f64,
    /// What had been spent when the person last said to go on.
    start: f64,
    is_lifted: bool,
}

impl Allowance {
    /// To be asked before each request. It takes the next to cost what the last did, and returns what
    /// has been spent, in words, if that would pass `limit`. `elsewhere` is what a task's other tries spent.
    pub fn would_pass(&mut self, limit: f64, own: &Spend, elsewhere: &Spend) -> Option<String> {
        if counted_usd(own) > self.own {
            self.last = counted_usd(own) - std::mem::replace(&mut self.own, counted_usd(own));
        }
        let mut spend = *own;
        spend += *elsewhere;
        let tokens = spend.usage.total_tokens;
        let now = counted_usd(&spend);
        self.spent = now;
        // One request may always follow a yes, even if it costs more than the limit by itself.
        if self.is_lifted || now == self.start || now - self.start + self.last <= limit {
            return None;
        }
        Some(match spend.cost_usd() {
            Some(usd) => format!("has cost {}, and its limit is {} ({KEY})", dollars(usd), dollars(limit)),
            None if now == spend.priced_usd => {
                format!("has cost at least {}, and its limit is {} ({KEY})", dollars(now), dollars(limit))
            }
            None => format!(
                "has used {} tokens, and its limit is {} ({KEY})",
                thousands(tokens),
                thousands((limit * TOKENS_PER_USD) as u64)
            ),
        })
    }

    /// For a request that is not worth a question, and whose small cost says nothing of the next step's.
    pub fn has_room(&self, limit: f64, own: &Spend, elsewhere: &Spend) -> bool {
        self.clone().would_pass(limit, own, elsewhere).is_none()
    }

    /// Allows as much again, from here.
    pub fn renew(&mut self) {
        self.start = self.spent;
    }

    pub fn lift(&mut self) {
        self.is_lifted = true;
    }
}

fn counted_usd(spend: &Spend) -> f64 {
    spend.cost_usd().unwrap_or_else(|| spend.priced_usd.max(spend.usage.total_tokens as f64 / TOKENS_PER_USD))
}

#[cfg(test)]
mod tests {
    use nur_model::Usage;

    use super::*;

    /// How many requests of this size are made before the first question.
    fn requests(total_tokens: u64, cost_usd: Option<f64>) -> usize {
        let mut allowance = Allowance::default();
        let mut spend = Spend::default();
        let may_go_on = |_: &u8| {
            let stops = allowance.would_pass(25.0, &spend, &Spend::default()).is_some();
            spend += Spend::of_request(Usage { total_tokens, ..Usage::default() }, cost_usd);
            !stops
        };
        [0; 1000].into_iter().take_while(may_go_on).count()
    }

    #[test]
    fn it_asks_before_the_limit_is_passed_and_counts_tokens_where_there_is_no_price() {
        assert_eq!(requests(1, Some(10.0)), 2);
        assert_eq!(requests(1, Some(0.25)), 100);
        assert_eq!(requests(10_000_000, None), 5);
        assert_eq!(requests(10_000_000, Some(0.0)), 1000);
    }

    #[test]
    fn what_other_tries_spent_counts_and_is_no_step() {
        let passes = |usd| {
            let elsewhere = Spend::of_request(Usage::default(), Some(usd));
            Allowance::default().would_pass(25.0, &Spend::default(), &elsewhere).is_some()
        };
        assert!(!passes(15.0) && passes(26.0));
    }

    #[test]
    fn small_requests_between_two_steps_stay_below_the_limit() {
        let allowance = Allowance::default();
        let mut spend = Spend::of_request(Usage::default(), Some(10.0));
        while allowance.has_room(25.0, &spend, &Spend::default()) {
            spend += Spend::of_request(Usage::default(), Some(1.0));
        }
        assert!((11.0..=25.0).contains(&spend.priced_usd));
    }
}
