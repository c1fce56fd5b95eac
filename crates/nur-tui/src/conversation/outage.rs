//! A wait for the provider, which is one live line however many attempts it takes.

use std::time::{Duration, Instant};

use nur_text::{Line, Style, count, seconds};

/// A shorter wait leaves nothing in the scrollback.
const NOTABLE: Duration = Duration::from_secs(10);

pub(super) struct Outage {
    since: Instant,
    retries: usize,
    reason: String,
    failed_at: Instant,
    delay: Duration,
    /// How long after the last failure nur gives up.
    remaining: Option<Duration>,
}

impl Outage {
    pub(super) fn after(
        earlier: Option<Self>,
        reason: &str,
        delay: Duration,
        remaining: Option<Duration>,
    ) -> Self {
        let now = Instant::now();
        Self {
            since: earlier.as_ref().map_or(now, |outage| outage.since),
            retries: earlier.map_or(0, |outage| outage.retries) + 1,
            reason: reason.trim_end_matches('.').replace('\n', " "),
            failed_at: now,
            delay,
            remaining,
        }
    }

    /// The reason comes last, where a narrow window cuts it short.
    pub(super) fn line(&self) -> Line {
        let when = match self.delay.saturating_sub(self.failed_at.elapsed()).as_secs_f64().ceil() as u64 {
            0 => "now".into(),
            left => format!("in {}", seconds(left)),
        };
        let span = match self.remaining {
            Some(remaining) => {
                format!("{} left", seconds(remaining.saturating_sub(self.failed_at.elapsed()).as_secs()))
            }
            None => format!("{} so far", seconds(self.since.elapsed().as_secs())),
        };
        Line::new(&format!("Retrying {when}"), Style::YELLOW)
            .with(&format!(" · attempt {} · {span} · ", self.retries + 1), Style::DIM)
            .with(&self.reason, Style::PLAIN)
    }

    pub(super) fn summary(&self) -> Option<String> {
        let waited = Some(self.since.elapsed()).filter(|&waited| waited >= NOTABLE)?;
        let attempts = count(self.retries, "failed attempt");
        Some(format!(
            "Waited {} for the provider, through {attempts}: {}.",
            seconds(waited.as_secs()),
            self.reason
        ))
    }
}
