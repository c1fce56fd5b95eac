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
    at: Instant,
}

impl Allowance {
    fn new(what: &'static str, burst: f64, per_second: f64) -> Self {
        Self { what, burst, per_second, spent: 0.0, at: Instant::now() }
    }

    fn spend(&mut self, amount: usize) -> Result<(), &'static str> {
        let now = Instant::now();
        self.spent = (self.spent - (now - self.at).as_secs_f64() * self.per_second).max(0.0) + amount as f64;
        self.at = now;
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
        };
        Self { counts: Arc::new(Mutex::new(counts)), tripped: CancellationToken::new() }
    }

    pub(crate) fn count_message(&self) {
        self.count(|counts| counts.messages.spend(1));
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
        self.count(|counts| counts.lines.spend(lines).and(counts.bytes.spend(bytes.len())));
    }

    pub(crate) fn count_bytes(&self, count: usize) {
        self.count(|counts| counts.bytes.spend(count));
    }

    fn count(&self, spend: impl FnOnce(&mut Counts) -> Result<(), &'static str>) {
        let mut counts = self.counts.lock();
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
