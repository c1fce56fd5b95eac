use std::{future::pending, time::Duration};

use nur_model::Host;
use nur_process::Pipe;
use tokio::{io::AsyncReadExt, time::Instant};

const INTERVAL: Duration = Duration::from_millis(40);
const MAX_BYTES: usize = 16 << 10;

/// Output on its way to the screen. It goes in batches, and a flood loses its older part, so a
/// view is never asked to draw more than it can.
#[derive(Default)]
pub(super) struct LiveOutput {
    unsent: Vec<u8>,
    due: Option<Instant>,
}

impl LiveOutput {
    pub(super) fn push(&mut self, bytes: &[u8]) {
        self.unsent.extend_from_slice(bytes);
        if let Some(excess) = self.unsent.len().checked_sub(MAX_BYTES) {
            let line = memchr::memchr(b'\n', &self.unsent[excess..]).unwrap_or(0);
            self.unsent.drain(..excess + line);
        }
        self.due.get_or_insert_with(|| Instant::now() + INTERVAL);
    }

    /// Sends the next batch when it is due. Cancel safe.
    pub(super) async fn send(&mut self, host: &dyn Host) {
        let Some(due) = self.due else { return pending().await };
        tokio::time::sleep_until(due).await;
        // The last bytes may be the start of a character.
        let unfinished = self.unsent.utf8_chunks().last().map_or(0, |chunk| chunk.invalid().len());
        let rest = self.unsent.split_off(self.unsent.len() - unfinished);
        host.progress(&String::from_utf8_lossy(&self.unsent));
        *self = Self { unsent: rest, due: None };
    }
}

/// A command's output, a chunk at a time.
pub(super) struct Chunks {
    pipe: Pipe,
    buffer: Vec<u8>,
    ended: bool,
}

impl Chunks {
    pub(super) fn new(pipe: Pipe) -> Self {
        Self { pipe, buffer: Vec::with_capacity(64 << 10), ended: false }
    }

    /// Never returns once the pipe has closed, since that is not the end of the command. Cancel safe.
    pub(super) async fn next(&mut self) -> &[u8] {
        self.buffer.clear();
        self.ended = self.ended || !matches!(self.pipe.read_buf(&mut self.buffer).await, Ok(1..));
        if self.ended { pending().await } else { &self.buffer }
    }

    /// What is waiting in the pipe now.
    pub(super) fn rest(&self) -> Vec<u8> {
        if self.ended { Vec::new() } else { nur_process::drain_ready(&self.pipe).unwrap_or_default() }
    }
}
