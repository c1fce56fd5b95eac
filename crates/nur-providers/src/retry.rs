//! When to try again, and after how long.

use std::time::Duration;

use crate::failure::{Failure, Kind};

const FIRST_DELAY: Duration = Duration::from_millis(500);
const MAX_BACKOFF: Duration = Duration::from_secs(8);
/// A server that asks for more than this has a quota that will not come back soon.
const MAX_WAIT: Duration = Duration::from_secs(300);

/// A server that has never been reached is more likely absent than busy.
pub(crate) fn max_attempts(kind: Kind, never_reached: bool) -> u32 {
    match kind {
        Kind::Unreachable if never_reached => 3,
        Kind::Silence => 4,
        Kind::Passing | Kind::Unreachable => 7,
        _ => 1,
    }
}

/// The wait after a failed attempt, counted from 1, unless it is too long to be worth it.
pub(crate) fn delay(failure: &Failure, attempt: u32) -> Option<Duration> {
    // The jitter keeps parallel subagents from coming back together.
    let backoff =
        || (FIRST_DELAY * 2u32.pow(attempt - 1)).min(MAX_BACKOFF).mul_f64(1.0 - fastrand::f64() / 4.0);
    Some(failure.delay.unwrap_or_else(backoff)).filter(|delay| *delay <= MAX_WAIT)
}

/// How long a server may be silent.
#[derive(Clone, Copy)]
pub(crate) struct Patience {
    /// While it reads the prompt, queues or reasons in private.
    pub(crate) thinking: Duration,
    /// In the middle of an answer.
    pub(crate) writing: Duration,
}

impl Patience {
    /// Each silence that was given up on doubles the next wait, so a very slow model gets there.
    pub(crate) fn new(options: &crate::Options, silences: u32) -> Self {
        // A local server may read a prompt for minutes, and holds a tool call back until it is whole.
        let slow = options.provider.local || !options.stream;
        let (thinking, writing) = if slow { (600, 300) } else { (300, 60) };
        let limit =
            |seconds: u64| options.idle_timeout.unwrap_or(Duration::from_secs(seconds << silences.min(3)));
        Self { thinking: limit(thinking), writing: limit(writing) }
    }
}
