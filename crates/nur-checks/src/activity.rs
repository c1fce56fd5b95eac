//! Whether anything has happened that could change the result of a check.

use std::{path::PathBuf, sync::Arc};

use nur_gate::{ClearedCall, Observer, Run};
use nur_hub::Hub;
use nur_model::{Effect, ToolOutput, async_trait};
use parking_lot::Mutex;

/// An observer of every call. Cheap to clone.
#[derive(Clone)]
pub struct Activity {
    hub: Hub,
    seen: Arc<Mutex<Seen>>,
}

#[derive(Default)]
struct Seen {
    commands: u64,
    writes: u64,
    /// Since the last mark.
    written: Vec<PathBuf>,
}

/// A moment in a session. Two are equal if nothing happened between them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mark {
    commands: u64,
    answers: u64,
    writes: u64,
}

impl Mark {
    /// Whether nothing happened between the two but for what file tools wrote.
    pub fn differs_only_in_writes(self, other: Self) -> bool {
        self.commands == other.commands && self.answers == other.answers
    }
}

impl Activity {
    pub fn new(hub: Hub) -> Self {
        Self { hub, seen: Arc::default() }
    }

    pub fn mark(&self) -> Mark {
        let seen = self.seen.lock();
        Mark { commands: seen.commands, answers: self.hub.answers_given(), writes: seen.writes }
    }

    /// What file tools have written since this was last called.
    pub fn take_written(&self) -> Vec<PathBuf> {
        std::mem::take(&mut self.seen.lock().written)
    }
}

#[async_trait]
impl Observer for Activity {
    async fn around(&self, call: ClearedCall<'_>, run: Run<'_>) -> ToolOutput {
        let output = run.await;
        let mut seen = self.seen.lock();
        for effect in &call.prepared.intent.effects {
            match effect {
                Effect::Command(_) | Effect::External { read_only: false, .. } => seen.commands += 1,
                Effect::Write(path) if !output.is_error => {
                    seen.writes += 1;
                    if seen.written.last() != Some(path) {
                        seen.written.push(path.clone());
                    }
                }
                _ => {}
            }
        }
        output
    }
}
