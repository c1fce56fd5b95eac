//! Records what a write has made of a path.

use std::{
    cell::LazyCell,
    path::{Path, PathBuf},
};

use nur_fs::OpenFiles;

use super::{
    State, Tracker,
    pending::{Activity, Saved, SystemCall, Until, is_alive},
    touch::{Request, Touch},
};
use crate::{
    disk::{self, Stamp},
    entry::{Entry, SMALL_BYTES, Version},
    error::Reason,
    reach::Place,
    recording::{Author, Recording, Step, Summary},
};

/// A file that is rewritten over and over is settled early only until so much of it has been read.
const EARLY_BYTES: u64 = 512 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum When {
    /// If every write to it is known to be over.
    IfOver {
        may_block: bool,
    },
    /// Unless there has been a write since this generation.
    Unchanged(u64),
    Now,
}

impl Tracker {
    /// Settles the paths whose writes the kernel has seen end.
    pub(super) fn settle_due(&self, may_block: bool) {
        let mut slow = Vec::new();
        self.state.lock().drain_events();
        loop {
            let Some(path) = self.state.lock().due.pop_front() else { break };
            if self.settle(&path, When::IfOver { may_block }).is_none() && !may_block {
                slow.push(path);
            }
        }
        let state = &mut *self.state.lock();
        slow.retain(|path| state.pending.get(path).is_some_and(|pending| pending.activity.opens == 0));
        if let Some(events) = state.events.as_ref().filter(|_| !slow.is_empty()) {
            state.due.extend(slow);
            events.wake();
        }
        state.flush();
    }

    /// Returns the writes that were under way, if the path is pending no more.
    pub(super) fn settle(&self, path: &Path, when: When) -> Option<Activity> {
        let (generation, unproven) = self.state.lock().readiness(path, when)?;
        if unproven.is_some_and(|call| !call.has_changed(path)) {
            return None;
        }
        let metadata = disk::exact_metadata(path);
        let is_large =
            metadata.as_ref().is_ok_and(|found| found.as_ref().is_some_and(|file| file.len() > SMALL_BYTES));
        if is_large && when == (When::IfOver { may_block: false }) {
            return None;
        }
        let stamp = metadata.as_ref().ok().map(|metadata| Stamp::of(metadata.as_ref()));
        let read = metadata
            .map_err(|_| Reason::Unreadable)
            .and_then(|metadata| Version::read(path, metadata.as_ref()));
        let state = &mut *self.state.lock();
        if when != When::Now && state.pending.get(path)?.generation != generation {
            return None;
        }
        let pending = state.pending.remove(path)?;
        state.due.extend(pending.followers);
        let mut after = match read {
            Ok(version) => version,
            Err(Reason::Special) => Version::ABSENT,
            Err(_) => Version::bare(Entry::unread(path)),
        };
        let is_replaced = |call: SystemCall| call.removes && call.stamp != stamp;
        if !pending.activity.is_unknown && pending.activity.last_call.is_some_and(is_replaced) {
            after = Version::ABSENT;
        }
        if let (Entry::File { content, .. }, Entry::File { mode, .. }) = (pending.before.entry, after.entry) {
            if pending.saved == Saved::ModeOnly && !pending.before.entry.has_content_of(after.entry) {
                // Any other change is someone else's.
                after =
                    Version { lines: pending.before.lines, ..Version::bare(Entry::File { mode, content }) };
            } else if !pending.activity.replaces && stamp.is_some_and(|now| !now.is_same_file(pending.stamp))
            {
                // Someone else has saved over it, so what the writer left is not known.
                after = Version::bare(Entry::unread(path));
            }
        }
        let is_new_directory = pending.before.entry == Entry::Absent && after.entry.is_directory();
        if is_new_directory && state.reach.place(path, true) == Place::Rebuildable {
            after = Version::ABSENT;
        }
        let recording = state.recording(pending.author);
        if let Some(log) = recording.log.as_mut().filter(|_| pending.saved == Saved::ByLink) {
            log.drop_if_linked(path, pending.before.entry);
        }
        let recorded = recording.record(Step {
            path,
            place: pending.place,
            before: pending.before,
            after: &after,
            stamp,
            is_append: pending.saved == Saved::AsPrefix,
            during_command: pending.may_be_others && pending.before.entry != after.entry,
        });
        state.report(recorded);
        Some(pending.activity)
    }

    /// Settles all that no living process is still at. For the end of a call.
    pub(crate) fn settle_finished(&self) {
        self.settle_due(true);
        self.confirm_renames(None);
        let paths: Vec<PathBuf> = self.state.lock().pending.keys().cloned().collect();
        let open = LazyCell::new(OpenFiles::of_descendants);
        // The calls are judged before any process is looked at: one that returns later may open a file unseen.
        let returned: Vec<_> = paths.iter().filter_map(|path| Some((path, self.returned(path)?))).collect();
        for (path, (generation, activity)) in returned {
            let may_be_open = activity.opens > 0 || activity.is_unknown;
            if may_be_open
                && disk::metadata(path).is_ok_and(|file| file.is_some_and(|file| open.contains(&file)))
            {
                if let Some(pending) = self.state.lock().pending.get_mut(path) {
                    pending.activity.is_held = pending.activity.opens > 0;
                }
            } else {
                self.settle(path, When::Unchanged(generation));
            }
        }
        self.state.lock().flush();
    }

    /// The path's generation and activity, if no system call or file tool is at it.
    fn returned(&self, path: &Path) -> Option<(u64, Activity)> {
        let state = self.state.lock();
        let pending = state.pending.get(path)?;
        let activity = pending.activity;
        let has_returned = |call: SystemCall| {
            let is_open_and_closed = call.stamp.is_none() && activity.opens == 0;
            is_open_and_closed || state.has_moved_on(call) || !is_alive(call.thread) || call.has_changed(path)
        };
        let is_free =
            activity.file_tools == 0 && !activity.is_held && activity.last_call.is_none_or(has_returned);
        is_free.then_some((pending.generation, activity))
    }

    /// Ends a file tool's hold on these paths.
    pub(crate) fn release(&self, paths: &[PathBuf], may_be_others: bool) {
        for path in paths {
            let mut state = self.state.lock();
            let Some(pending) = state.pending.get_mut(path) else { continue };
            pending.activity.file_tools = pending.activity.file_tools.saturating_sub(1);
            pending.may_be_others |= may_be_others;
            let (generation, Activity { opens, file_tools, is_unknown, last_call, .. }) =
                (pending.generation, pending.activity);
            drop(state);
            if opens == 0 && file_tools == 0 && !is_unknown && last_call.is_none() {
                self.settle(path, When::Unchanged(generation));
            }
        }
        self.state.lock().flush();
    }

    /// Whether the jobs have changed anything since their recording began.
    pub(crate) fn have_jobs_written(&self) -> bool {
        let state = self.state.lock();
        state.jobs.serial > 0 || state.pending.iter().any(|(path, pending)| pending.stamp != Stamp::at(path))
    }

    /// Ends an author's recording. What is still being written goes on in the jobs' recording.
    pub(crate) fn finish(&self, author: Author) -> Summary {
        self.settle_finished();
        let mut unfinished = Vec::new();
        let mut recording = loop {
            let mut state = self.state.lock();
            let own = state.pending.iter().filter(|(_, pending)| pending.author == author);
            let paths: Vec<_> = own.map(|(path, pending)| (path.clone(), pending.place.clone())).collect();
            // A job that keeps writing must not keep the recording open.
            if paths.is_empty() || !unfinished.is_empty() {
                break self.take_recording(&mut state, author);
            }
            drop(state);
            for (path, place) in paths {
                unfinished.extend(self.settle(&path, When::Now).map(|activity| (path, place, activity)));
            }
        };
        let summary = recording.as_mut().map(Recording::finish).unwrap_or_default();
        for (path, place, activity) in unfinished {
            self.go_on_as(Author::Job, &path, &place, activity);
        }
        summary
    }

    /// Moves the writes that some of the jobs' threads have under way to the prompt's recording.
    pub(crate) fn adopt(&self, is_adopted: impl Fn(u32) -> bool) {
        let state = self.state.lock();
        let adopted = state.pending.iter().filter(|(_, pending)| {
            pending.author == Author::Job
                && pending.activity.last_call.is_some_and(|call| is_adopted(call.thread))
        });
        let paths: Vec<_> = adopted.map(|(path, pending)| (path.clone(), pending.place.clone())).collect();
        drop(state);
        for (path, place) in paths {
            if let Some(activity) = self.settle(&path, When::Now) {
                self.go_on_as(Author::Prompt, &path, &place, activity);
            }
        }
    }

    /// Makes a path pending again, for the writes that were under way when it was settled.
    fn go_on_as(&self, author: Author, path: &Path, place: &Place, activity: Activity) {
        let request = Request { author, thread: 0, serial: 0, may_block: true };
        let touch = Touch { path, place, harm: activity.harm(), until: Until::Returned };
        if !self.state.lock().is_pending(path) {
            let metadata = disk::exact_metadata(path).ok().flatten();
            let _ = self.begin(request, touch, metadata.as_ref(), Activity { file_tools: 0, ..activity });
        }
    }

    fn take_recording(&self, state: &mut State, author: Author) -> Option<Recording> {
        // What was touched in the last instant is in the log as unsettled, and is undone as that.
        let late = state.pending.extract_if(|_, pending| pending.author == author).count();
        let mut recording = match author {
            Author::Prompt => state.prompt.take()?,
            Author::Job => {
                let next = Recording::new(&self.store, author, state.jobs.label.clone());
                std::mem::replace(&mut state.jobs, next)
            }
        };
        recording.unfinished += late;
        Some(recording)
    }
}

impl State {
    /// The path's generation if it may be settled, and a call that must first be seen to have changed it.
    fn readiness(&mut self, path: &Path, when: When) -> Option<(u64, Option<SystemCall>)> {
        let pending = self.pending.get(path)?;
        let generation = pending.generation;
        let activity = pending.activity;
        match when {
            When::Now => Some((generation, None)),
            When::Unchanged(since) => (since == generation).then_some((generation, None)),
            When::IfOver { .. } => {
                let is_costly = self.recording(pending.author).cost(path) > EARLY_BYTES;
                if activity.opens > 0 || activity.file_tools > 0 || activity.is_unknown || is_costly {
                    return None;
                }
                Some((
                    generation,
                    activity.last_call.filter(|call| call.stamp.is_some() && !self.has_moved_on(*call)),
                ))
            }
        }
    }

    fn has_moved_on(&self, call: SystemCall) -> bool {
        self.last_serial.get(&call.thread).is_some_and(|last| *last > call.serial)
    }

    pub(super) fn flush(&mut self) {
        let flushed = self.prompt.as_mut().map_or(Ok(()), Recording::flush).and(self.jobs.flush());
        self.report(flushed);
    }
}
