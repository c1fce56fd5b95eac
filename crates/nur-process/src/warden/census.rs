//! Notices a tree that has too many processes, at next to no cost while the machine has few.

use std::time::{Duration, Instant};

use rustix::process::getpid;

use super::tree;
use crate::limits::{MAX_PROCESSES, system_tasks};

/// A runaway mostly shows at once, so a child that has lived for a while is looked at less often.
const INTERVALS: [Duration; 2] = [Duration::from_millis(100), Duration::from_secs(1)];

pub(super) struct Census {
    started: Instant,
    taken: Instant,
    /// The machine's count of tasks from which the tree could be too large.
    threshold: u64,
    lowest: u64,
}

impl Census {
    pub(super) fn new() -> Self {
        Self {
            started: Instant::now(),
            taken: Instant::now(),
            threshold: MAX_PROCESSES as u64,
            lowest: u64::MAX,
        }
    }

    pub(super) fn interval(&self) -> Duration {
        (self.started.elapsed() / 20).clamp(INTERVALS[0], INTERVALS[1])
    }

    pub(super) fn is_too_many(&mut self) -> bool {
        if self.taken.elapsed() < INTERVALS[0] {
            return false;
        }
        self.taken = Instant::now();
        let Some(tasks) = system_tasks() else { return false };
        if tasks < self.lowest {
            self.threshold = self.threshold.saturating_sub(self.lowest - tasks).max(MAX_PROCESSES as u64);
            self.lowest = tasks;
        }
        if tasks <= self.threshold {
            return false;
        }
        let processes = tree::descendants(getpid()).len();
        self.threshold = tasks + MAX_PROCESSES.saturating_sub(processes) as u64;
        self.lowest = tasks;
        processes > MAX_PROCESSES
    }
}
