//! Hears from the kernel when a write is over, on a thread that lasts while paths are pending.

use std::{
    io::{self, PipeReader, PipeWriter, Read, Write},
    os::fd::OwnedFd,
    path::{Path, PathBuf},
    sync::Weak,
    thread,
    time::{Duration, Instant, SystemTime},
};

use nur_fs::Watcher;
use rustc_hash::FxHashSet;
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::{State, Tracker};
use crate::recording::Author;

/// How often a prompt's log is marked as alive, while any of its writes is under way.
const HEARTBEAT: Timespec = Timespec { tv_sec: 1, tv_nsec: 0 };
/// Lets events gather, so that a stream of writes does not wake the thread for each.
const PAUSE: Duration = Duration::from_millis(2);
/// More writes than this in that time are a bulk job, which is not held up to settle those before.
const BULK: (u32, Duration) = (64, Duration::from_millis(50));

#[derive(Debug)]
pub(super) struct Events {
    watcher: Watcher,
    watched: FxHashSet<PathBuf>,
    /// Closing it ends the thread.
    alarm: Option<PipeWriter>,
    /// How many writes there have been since when.
    recent: (u32, Instant),
    /// Whether the period before that one had very many.
    was_bulk: bool,
    /// Whether the thread wakes for each heartbeat. Otherwise it sleeps until it is told something.
    is_beating: bool,
}

impl Events {
    /// Without inotify, paths are settled at the end of each command instead.
    fn start(tracker: Weak<Tracker>, watch: bool) -> Self {
        let watcher = if watch { Watcher::of_finished_writes() } else { Watcher::off() };
        let alarm = watcher.signal().and_then(|signal| {
            let (reader, writer) = io::pipe().ok()?;
            thread::Builder::new()
                .name("undo-settle".into())
                .spawn(move || run(&tracker, &signal, reader))
                .ok()?;
            Some(writer)
        });
        Self {
            watcher,
            watched: FxHashSet::default(),
            alarm,
            recent: (0, Instant::now()),
            was_bulk: false,
            is_beating: true,
        }
    }

    pub(super) fn wake(&self) {
        if let Some(mut alarm) = self.alarm.as_ref() {
            let _ = alarm.write(&[0]);
        }
    }

    /// Counts a write, and says whether it is one of very many.
    pub(super) fn is_bulk(&mut self) -> bool {
        let elapsed = self.recent.1.elapsed();
        if elapsed > BULK.1 {
            self.was_bulk = self.recent.0 > BULK.0 && elapsed < 2 * BULK.1;
            self.recent = (0, Instant::now());
        }
        self.recent.0 += 1;
        self.was_bulk || self.recent.0 > BULK.0
    }

    /// For a directory that is about to be removed.
    pub(super) fn unwatch(&mut self, directory: &Path) {
        self.watched.remove(directory);
    }

    /// For a directory that is about to be renamed, and would then be told of under its old name.
    pub(super) fn unwatch_all(&mut self, directory: &Path) {
        self.watched.retain(|watched| !watched.starts_with(directory));
        self.watcher.forget(directory);
    }
}

impl Tracker {
    pub(super) fn watch_parent(&self, state: &mut State, path: &Path) {
        let events = state.events.get_or_insert_with(|| Events::start(self.this.clone(), self.options.watch));
        if !std::mem::replace(&mut events.is_beating, true) {
            events.wake();
        }
        if let Some(parent) = path.parent().filter(|parent| !events.watched.contains(*parent)) {
            events.watcher.add(parent);
            events.watched.insert(parent.into());
        }
    }
}

impl State {
    /// An event that is missed only leaves its path pending for longer.
    pub(super) fn drain_events(&mut self) {
        let Some(events) = &mut self.events else { return };
        events.watcher.drain_each(|path, is_close| {
            let Some(pending) = self.pending.get_mut(&path) else { return };
            if is_close {
                pending.activity.opens = pending.activity.opens.saturating_sub(1);
                pending.activity.is_held = false;
            }
            if pending.activity.opens == 0 && self.due.back() != Some(&path) {
                self.due.push_back(path);
            }
        });
    }
}

fn run(tracker: &Weak<Tracker>, signal: &OwnedFd, mut alarm: PipeReader) {
    let mut is_beating = true;
    loop {
        let mut waiting = [PollFd::new(signal, PollFlags::IN), PollFd::new(&alarm, PollFlags::IN)];
        let _ = poll(&mut waiting, is_beating.then_some(&HEARTBEAT));
        let [has_events, has_alarm] = waiting.map(|descriptor| !descriptor.revents().is_empty());
        if has_alarm && alarm.read(&mut [0; 64]).is_ok_and(|len| len == 0) {
            return;
        }
        thread::sleep(PAUSE);
        let Some(tracker) = tracker.upgrade() else { return };
        tracker.settle_due(true);
        let state = &mut *tracker.state.lock();
        // A watcher that has given up no longer empties the queue.
        if has_events && state.events.as_ref().is_none_or(|events| events.watcher.signal().is_none()) {
            return;
        }
        is_beating = state.pending.values().any(|pending| pending.author == Author::Prompt);
        if let Some(events) = &mut state.events {
            events.is_beating = is_beating;
        }
        if let Some(log) = state.prompt.as_ref().and_then(|prompt| prompt.log.as_ref()) {
            log.set_modified(SystemTime::now());
        }
    }
}
