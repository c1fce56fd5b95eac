//! Limits on what a server may send unasked. Each is far above what a busy server needs.

use std::sync::Arc;

use nur_model::CancellationToken;
use parking_lot::Mutex;
use tokio::time::Instant;

use crate::Error;

/// Each costs a task until it is answered, which a server that does not read can put off for ever.
const MAX_UNANSWERED_REQUESTS: usize = 256;

/// An allowance that can be spent in a burst, and grows back at a steady rate.
struct Allowance {
    what: &'static str,
    burst: f64,
    per_second: f64,
    spent: f64,
}

impl Allowance {
    fn new(what: &'static str, burst: f64, per_second: f64) -> Self {
        Self { what, burst, per_second, spent: 0.0 }
    }

    fn spend(&mut self, amount: usize) -> Result<(), &'static str> {
        self.spent += amount as f64;
        if self.spent > self.burst { Err(self.what) } else { Ok(()) }
    }
}

struct Counts {
    requests: Allowance,
    messages: Allowance,
    lines: Allowance,
    bytes: Allowance,
    unanswered: usize,
    /// What there was too much of.
    excess: Option<&'static str>,
    /// Since when there has been nothing to read. `None` while there is a backlog.
    quiet_since: Option<Instant>,
}

impl Counts {
    /// Only quiet time counts. Otherwise a machine that reads more slowly than an allowance grows
    /// would never notice a flood.
    fn grow_back(&mut self) {
        let Some(since) = &mut self.quiet_since else { return };
        let seconds = std::mem::replace(since, Instant::now()).elapsed().as_secs_f64();
        for allowance in [&mut self.requests, &mut self.messages, &mut self.lines, &mut self.bytes] {
            allowance.spent = (allowance.spent - seconds * allowance.per_second).max(0.0);
        }
    }
}

/// Counts what one connection receives. Clones share the counts.
#[derive(Clone)]
pub(crate) struct FloodGuard {
    counts: Arc<Mutex<Counts>>,
    tripped: CancellationToken,
}

impl FloodGuard {
    pub(crate) fn new() -> Self {
        let counts = Counts {
            requests: Allowance::new("requests", 1_000.0, 50.0),
            messages: Allowance::new("messages", 20_000.0, 500.0),
            lines: Allowance::new("lines", 200_000.0, 5_000.0),
            bytes: Allowance::new("bytes", 256e6, 4e6),
            unanswered: 0,
            excess: None,
            quiet_since: Some(Instant::now()),
        };
        Self { counts: Arc::new(Mutex::new(counts)), tripped: CancellationToken::new() }
    }

    /// Says that all that the server has sent has been read.
    pub(crate) fn caught_up(&self) {
        self.counts.lock().quiet_since.get_or_insert_with(Instant::now);
    }

    pub(crate) fn count_message(&self) {
        self.count(|counts| {
            counts.quiet_since = None;
            counts.messages.spend(1)
        });
    }

    pub(crate) fn count_request(&self) {
        self.count(|counts| {
            counts.unanswered += 1;
            if counts.unanswered > MAX_UNANSWERED_REQUESTS {
                Err("requests")
            } else {
                counts.requests.spend(1)
            }
        });
    }

    pub(crate) fn count_answer(&self) {
        let mut counts = self.counts.lock();
        counts.unanswered = counts.unanswered.saturating_sub(1);
    }

    /// For a child's standard output, in which what is no message costs time too.
    pub(crate) fn count_output(&self, bytes: &[u8]) {
        let lines = bytes.iter().filter(|byte| **byte == b'\n').count();
        self.count(|counts| {
            counts.quiet_since = None;
            counts.lines.spend(lines).and(counts.bytes.spend(bytes.len()))
        });
    }

    pub(crate) fn count_bytes(&self, count: usize) {
        self.count(|counts| counts.bytes.spend(count));
    }

    fn count(&self, spend: impl FnOnce(&mut Counts) -> Result<(), &'static str>) {
        let mut counts = self.counts.lock();
        counts.grow_back();
        if let Err(what) = spend(&mut counts) {
            tracing::debug!("cutting off a server that sent too many {what}");
            counts.excess.get_or_insert(what);
            self.tripped.cancel();
        }
    }

    /// Fires once the server has passed a limit.
    pub(crate) fn tripped(&self) -> &CancellationToken {
        &self.tripped
    }

    pub(crate) fn error(&self) -> Option<Error> {
        let what = self.counts.lock().excess?;
        Some(Error::Unavailable(format!("it sent a flood of {what}, and was cut off")))
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_backlog_is_a_flood_however_slowly_it_is_read_and_a_steady_trickle_is_not() {
        for is_backlog in [true, false] {
            let guard = FloodGuard::new();
            for _ in 0..30_000 {
                if !is_backlog {
                    guard.caught_up();
                }
                tokio::time::advance(Duration::from_millis(10)).await;
                guard.count_message();
            }
            assert_eq!(guard.error().is_some(), is_backlog);
        }
    }
}
