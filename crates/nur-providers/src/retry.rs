//! When to try again, and after how long.

use std::time::Duration;

use nur_model::Retry;
use tokio::time::Instant;

use crate::failure::{Failure, Kind};

const FIRST_DELAY: Duration = Duration::from_millis(500);
/// Most outages are short, so the server is asked more often at first.
const EARLY: Duration = Duration::from_secs(60);
const MAX_EARLY_DELAY: Duration = Duration::from_secs(8);
const MAX_DELAY: Duration = Duration::from_secs(30);
/// After this many attempts, a server that keeps naming a short wait is not believed.
const TRUSTED_ATTEMPTS: u32 = 6;
/// The longest wait that a server may name.
const MAX_RESET: Duration = Duration::from_secs(6 * 3600);
/// The same, where the number of attempts is limited.
const MAX_COUNTED_WAIT: Duration = Duration::from_secs(300);
/// How long a busy service is waited for when it has given no reply yet.
const FIRST_OVERLOAD: Duration = Duration::from_secs(180);

/// The best that is known of a server, which tells an outage from a wrong address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Contact {
    None,
    /// Something answered, if only with an error.
    Reached,
    /// It has been reached, and the conversation holds a reply from an earlier run.
    RepliedBefore,
    Replied,
}

enum Limit {
    Attempts(u32),
    Time(Duration),
}

/// The failures of one request.
pub(crate) struct Backoff {
    retry_for: Duration,
    /// When the outage began.
    since: Option<Instant>,
    attempts: u32,
    bad_replies: u32,
    waited_for_reset: bool,
}

impl Backoff {
    pub(crate) fn new(retry_for: Duration) -> Self {
        Self { retry_for, since: None, attempts: 0, bad_replies: 0, waited_for_reset: false }
    }

    /// The wait after a failed attempt, unless it is time to give up.
    pub(crate) fn next(&mut self, failure: &Failure, contact: Contact, reason: String) -> Option<Retry> {
        let elapsed = self.since.get_or_insert_with(Instant::now).elapsed();
        let is_bad_reply = failure.kind == Kind::BadReply;
        let count = if is_bad_reply { &mut self.bad_replies } else { &mut self.attempts };
        *count += 1;
        let attempt = *count;
        let backoff = backoff(attempt, elapsed);
        let named =
            failure.delay.map(|delay| if attempt > TRUSTED_ATTEMPTS { delay.max(backoff) } else { delay });
        match self.limit(failure.kind, contact) {
            Limit::Attempts(max_attempts) => {
                let delay = named.unwrap_or(backoff);
                let goes_on = attempt < max_attempts && delay <= MAX_COUNTED_WAIT && elapsed < self.retry_for;
                goes_on.then_some(Retry { attempt, max_attempts, delay, remaining: None, reason })
            }
            Limit::Time(limit) => {
                let left = limit.checked_sub(elapsed).filter(|left| !left.is_zero())?;
                let delay = named.unwrap_or(backoff.min(left));
                if delay > left && elapsed.saturating_add(delay) > MAX_RESET {
                    return None;
                }
                // One long wait for a reset does not use up the time for the failures after it.
                if delay > left.max(EARLY) && !std::mem::replace(&mut self.waited_for_reset, true) {
                    self.since = None;
                }
                let more = left.saturating_sub(delay).as_secs() / MAX_DELAY.as_secs();
                let max_attempts =
                    attempt.saturating_add(1).saturating_add(more.try_into().unwrap_or(u32::MAX));
                Some(Retry { attempt, max_attempts, delay, remaining: Some(left.max(delay)), reason })
            }
        }
    }

    fn limit(&self, kind: Kind, contact: Contact) -> Limit {
        let outage = Limit::Time(self.retry_for);
        match kind {
            Kind::RateLimit => outage,
            Kind::Overloaded | Kind::Server | Kind::Dropped if contact >= Contact::RepliedBefore => outage,
            Kind::Unreachable | Kind::Silence if contact == Contact::Replied => outage,
            Kind::Overloaded => Limit::Time(self.retry_for.min(FIRST_OVERLOAD)),
            Kind::Unreachable if contact == Contact::None => Limit::Attempts(3),
            Kind::Server | Kind::Dropped | Kind::Unreachable => Limit::Attempts(6),
            Kind::Silence | Kind::BadReply => Limit::Attempts(4),
            _ => Limit::Attempts(1),
        }
    }
}

fn backoff(attempt: u32, elapsed: Duration) -> Duration {
    let most = if elapsed < EARLY { MAX_EARLY_DELAY } else { MAX_DELAY };
    let doubled = FIRST_DELAY.saturating_mul(2u32.saturating_pow(attempt - 1));
    // The jitter keeps parallel subagents from coming back together.
    doubled.min(most).mul_f64(1.0 - fastrand::f64() / 4.0)
}
