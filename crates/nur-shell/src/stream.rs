//! Reading a running command.

use std::{future::pending, sync::Arc, time::Duration};

use nur_model::Host;
use nur_process::Pipe;
use tokio::{io::AsyncReadExt, time::Instant};

const INTERVAL: Duration = Duration::from_millis(40);
const MAX_BYTES: usize = 16 << 10;

/// Output on its way to the screen. It goes in batches, and a flood loses its older part, so a
/// view is never asked to draw more than it can.
#[derive(Default)]
pub(crate) struct LiveOutput {
    unsent: Vec<u8>,
    due: Option<Instant>,
}

impl LiveOutput {
    pub(crate) fn push(&mut self, bytes: &[u8]) {
        self.unsent.extend_from_slice(bytes);
        if let Some(excess) = self.unsent.len().checked_sub(MAX_BYTES) {
            let line = memchr::memchr(b'\n', &self.unsent[excess..]).unwrap_or(0);
            self.unsent.drain(..excess + line);
        }
        self.due.get_or_insert_with(|| Instant::now() + INTERVAL);
    }

    /// Sends the next batch when it is due. Cancel safe.
    pub(crate) async fn send(&mut self, host: &dyn Host) {
        let Some(due) = self.due else { return pending().await };
        tokio::time::sleep_until(due).await;
        // Half an escape code could not be told from text.
        let whole = nur_output::unfinished_escape(&self.unsent).unwrap_or(self.unsent.len());
        let escape = self.unsent.split_off(whole);
        host.progress(&nur_output::strip_escapes(&take_text(&mut self.unsent)));
        self.unsent.extend(escape);
        self.due = None;
    }
}

/// Leaves the last bytes, if they may be the start of a character.
pub(crate) fn take_text(bytes: &mut Vec<u8>) -> String {
    let unfinished = bytes.utf8_chunks().last().map_or(0, |chunk| chunk.invalid().len());
    let rest = bytes.split_off(bytes.len() - unfinished);
    String::from_utf8_lossy(&std::mem::replace(bytes, rest)).into_owned()
}

/// A command's output, a chunk at a time.
pub(crate) struct Chunks {
    pipe: Pipe,
    buffer: Vec<u8>,
    ended: bool,
}

impl Chunks {
    pub(crate) fn new(pipe: Pipe) -> Self {
        Self { pipe, buffer: Vec::new(), ended: false }
    }

    /// Never returns once the pipe has closed, since that is not the end of the command. Cancel safe.
    pub(crate) async fn next(&mut self) -> &[u8] {
        self.buffer.clear();
        self.buffer.reserve(64 << 10);
        self.ended = self.ended || !matches!(self.pipe.read_buf(&mut self.buffer).await, Ok(1..));
        if self.ended { pending().await } else { &self.buffer }
    }

    /// What is waiting in the pipe now.
    pub(crate) fn rest(&self) -> Vec<u8> {
        const MAX_REST_BYTES: usize = 1 << 20;
        let mut rest = Vec::new();
        // A terminal gives a few kilobytes at a time, and does not say how much it holds.
        let mut chunk = [0; 16 << 10];
        while !self.ended
            && rest.len() < MAX_REST_BYTES
            && let Ok(count @ 1..) = rustix::io::read(&self.pipe, &mut chunk)
        {
            rest.extend_from_slice(&chunk[..count]);
        }
        rest
    }
}

/// A limit on a command's time, which does not run while the call waits for the person.
pub(crate) struct TimeLimit {
    pub length: Duration,
    started: Instant,
    host: Arc<dyn Host>,
    waited_before: Duration,
}

impl TimeLimit {
    pub(crate) fn start(length: Duration, host: &Arc<dyn Host>) -> Self {
        Self { length, started: Instant::now(), host: host.clone(), waited_before: host.time_waited() }
    }

    pub(crate) async fn expired(&self) {
        // While a question is open the time that is left stays the same, however small it is.
        const RECHECK: Duration = Duration::from_millis(20);
        loop {
            let waited = self.host.time_waited().saturating_sub(self.waited_before);
            let left = self.length.saturating_sub(self.started.elapsed().saturating_sub(waited));
            if left.is_zero() {
                return;
            }
            tokio::time::sleep(left.max(RECHECK)).await;
        }
    }
}
