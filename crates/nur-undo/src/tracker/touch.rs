//! Saves what is at a path before it is written to.

use std::{fs::Metadata, os::unix::fs::MetadataExt, path::Path};

use nur_git::Part;

use super::{
    State, Tracker,
    pending::{Activity, Harm, Pending, Saved, SystemCall, Until, is_alive},
    settle::When,
};
use crate::{
    disk::{self, Stamp},
    entry::{Entry, MAX_TEXT_BYTES, SMALL_BYTES, Version},
    error::{Error, Reason},
    log::{self, Method, Record},
    reach::Place,
    recording::{self, Author},
};

/// After a kill, how long a path may still have been written to.
const GRACE_MILLIS: u32 = 5_000;
/// The same, for a single call that leaves no file open.
const BRIEF_GRACE_MILLIS: u32 = 100;
/// A file that changes each time that it is saved is being written to by something that never stops.
const MAX_SAVES: u32 = 4;

/// One write, which may touch many paths.
#[derive(Clone, Copy, Debug)]
pub(super) struct Request {
    pub author: Author,
    /// Zero where no system call is waiting.
    pub thread: u32,
    pub serial: u64,
    pub may_block: bool,
}

#[derive(Debug)]
pub(super) enum Stop {
    WouldBlock,
    Failed(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl Request {
    pub(super) fn block(&self) -> Result<(), Stop> {
        if self.may_block { Ok(()) } else { Err(Stop::WouldBlock) }
    }
}

/// What a write does to one path.
#[derive(Clone, Copy, Debug)]
pub(super) struct Touch<'a> {
    pub path: &'a Path,
    pub place: &'a Place,
    pub harm: Harm,
    pub until: Until,
}

enum Saving {
    Done,
    /// The file changed while it was being saved.
    Outdated,
}

impl Tracker {
    /// `metadata` is the path's, just taken.
    pub(super) fn touch(
        &self,
        request: Request,
        touch: Touch,
        metadata: Option<&Metadata>,
    ) -> Result<(), Stop> {
        let Touch { path, place, .. } = touch;
        let mut state = self.state.lock();
        if *place == Place::Rebuildable {
            state.recording(request.author).leave_out();
        }
        // More objects never do harm, so they are never taken back.
        let is_new_object =
            metadata.is_none() && place.part() == Some(Part::Object) && !path.ends_with("objects");
        if !place.is_recorded() || is_new_object || state.recording(request.author).is_out_of_reach(path) {
            return Ok(());
        }
        if place.part() == Some(Part::Index) {
            state.reach.remember_index(path);
        }
        let mut carried = Activity::default();
        if let Some(pending) = state.pending.get(path) {
            // A file that is being written is often given its mode or length, which is no new change.
            let is_same_writer = pending.activity.opens > 0
                && touch.until == Until::Returned
                && pending.activity.last_call.is_some_and(|call| call.thread == request.thread);
            if !is_same_writer {
                state.drain_events();
                drop(state);
                self.settle(path, When::IfOver { may_block: request.may_block });
                state = self.state.lock();
            }
            if state.join(request, touch, Stamp::of(metadata)) {
                return Ok(());
            }
            if state.is_pending(path) {
                request.block()?;
                drop(state);
                carried = self.settle(path, When::Now).unwrap_or_default();
                state = self.state.lock();
            }
        }
        drop(state);
        self.begin(request, touch, metadata, carried)
    }

    /// Makes a path pending, with writes that are under way already.
    pub(super) fn begin(
        &self,
        request: Request,
        touch: Touch,
        metadata: Option<&Metadata>,
        carried: Activity,
    ) -> Result<(), Stop> {
        let Touch { path, place, .. } = touch;
        let mut metadata = metadata.cloned();
        let len_of =
            |found: &Option<Metadata>| found.as_ref().filter(|file| file.is_file()).map_or(0, Metadata::len);
        if len_of(&metadata) > SMALL_BYTES {
            request.block()?;
        }
        let mut saves = 0;
        let begun = loop {
            saves += 1;
            // Where saving takes time, a person may save the file meanwhile, and theirs is then the version to keep.
            let stamp = Stamp::of(metadata.as_ref());
            let is_outdated = || request.may_block && saves < MAX_SAVES && Stamp::at(path) != stamp;
            let save =
                |metadata, version| self.save(request, touch, metadata, &version, carried, &is_outdated);
            let outcome = match Version::read(path, metadata.as_ref()) {
                Ok(version) => save(metadata.as_ref(), version),
                // A pipe or a socket holds no data.
                Err(Reason::Special) => save(metadata.as_ref(), Version::ABSENT),
                // Someone else has removed it meanwhile.
                Err(_) if disk::metadata(path).is_ok_and(|now| now.is_none()) => save(None, Version::ABSENT),
                Err(reason) => Err(Error::Unsaved { path: path.into(), reason }),
            };
            match outcome {
                Ok(Saving::Done) => break Ok(()),
                Err(error) if !is_outdated() => break Err(error),
                Ok(Saving::Outdated) | Err(_) => metadata = disk::exact_metadata(path).ok().flatten(),
            }
        };
        let Err(error) = begun else { return Ok(()) };
        let reason = error.reason();
        let state = &mut *self.state.lock();
        if metadata.as_ref().is_none_or(Metadata::is_dir) || touch.harm == Harm::Mode {
            // No data is at stake.
            state.report(Err(error));
        } else if state.allows_loss || request.thread == 0 && touch.until != Until::Released {
            state.recording(request.author).lose(path, place, len_of(&metadata), reason);
        } else {
            tracing::debug!(path = %path.display(), %error, "a write waits, since it could not be undone");
            return Err(Error::Unsaved { path: path.into(), reason }.into());
        }
        Ok(())
    }

    fn save(
        &self,
        request: Request,
        touch: Touch,
        metadata: Option<&Metadata>,
        version: &Version,
        carried: Activity,
        is_outdated: &dyn Fn() -> bool,
    ) -> Result<Saving, Error> {
        let Touch { path, place, harm, until } = touch;
        let is_immutable = place.part() == Some(Part::Object) && harm == Harm::Removal;
        let is_last_name = harm == Harm::Removal && metadata.is_some_and(|metadata| metadata.nlink() == 1);
        let method = if is_last_name || is_immutable { Method::Link } else { Method::Copy };
        let mut state = self.state.lock();
        let saved = loop {
            // Another write to the path has begun meanwhile, and what it saved is older.
            if state.join(request, touch, Stamp::of(metadata)) {
                return Ok(Saving::Done);
            }
            let recording = state.recording(request.author);
            if !recording.needs(path, version.entry) {
                break Saved::Fully;
            } else if harm == Harm::Mode {
                break Saved::ModeOnly;
            } else if harm == Harm::Append && version.extent.len > MAX_TEXT_BYTES {
                break Saved::AsPrefix;
            }
            let log = recording.log()?;
            if version.extent.len <= SMALL_BYTES {
                log.save(path, version, method)?;
                continue;
            }
            let blobs = log.blobs.clone();
            drop(state);
            let blob = blobs.save(path, version, method)?;
            if is_outdated() {
                // It may hold parts of both versions.
                blobs.discard(&blob);
                return Ok(Saving::Outdated);
            }
            state = self.state.lock();
            let log = state.recording(request.author).log()?;
            // The prompt may have ended meanwhile.
            if log.blobs.directory == blobs.directory {
                log.add_blob(path, version.entry, blob);
            }
        };
        if matches!(harm, Harm::Content | Harm::Removal) && is_outdated() {
            return Ok(Saving::Outdated);
        }
        let log = state.recording(request.author).log()?;
        let is_linked = is_last_name && !is_immutable && log.blob(path, version.entry).is_some();
        let is_brief =
            matches!(until, Until::Returned | Until::Gone) && carried.opens == 0 && saved != Saved::AsPrefix;
        let record = Record::Touch(log::Touch {
            path: path.into(),
            before: version.entry,
            prefix: (saved == Saved::AsPrefix).then_some(version.extent),
            removes: until == Until::Gone,
            grace_millis: if is_brief { BRIEF_GRACE_MILLIS } else { GRACE_MILLIS },
        });
        match log.commit(&record) {
            // Its record can wait for room, as nothing is lost if it never gets any.
            Err(_) if version.entry == Entry::Absent => log.write(&record),
            result => result?,
        }
        let pending = Pending {
            author: request.author,
            place: place.clone(),
            before: recording::State::of(version),
            stamp: Stamp::of(metadata),
            saved: if is_linked { Saved::ByLink } else { saved },
            activity: carried,
            may_be_others: false,
            is_logged_as_brief: is_brief,
            generation: 0,
            followers: Vec::new(),
        };
        if until == Until::Closed
            && (metadata.is_some() || state.recording(request.author).first(path).is_some())
        {
            // A close from before would be taken for the end of this write.
            state.drain_events();
        }
        state.pending.insert(path.into(), pending);
        state.join(request, touch, Stamp::of(metadata));
        if until != Until::Released {
            self.watch_parent(&mut state, path);
        }
        Ok(Saving::Done)
    }
}

impl State {
    /// Adds a write to a path that is pending, if what was saved of it will do.
    fn join(&mut self, request: Request, touch: Touch, stamp: Stamp) -> bool {
        let Some(pending) = self.pending.get_mut(touch.path) else { return false };
        if pending.author != request.author || !pending.saved.survives(touch.harm) {
            return false;
        }
        let is_relogged = pending.is_logged_as_brief && pending.generation > 0 && touch.until != Until::Gone;
        pending.is_logged_as_brief &= !is_relogged;
        let before = pending.before.entry;
        self.serial += 1;
        pending.generation = self.serial;
        let activity = &mut pending.activity;
        activity.overwrites |= touch.harm == Harm::Content;
        activity.replaces |= touch.until != Until::Closed;
        match touch.until {
            Until::Closed => activity.opens += 1,
            Until::Returned | Until::Gone => {}
            Until::Unknown => activity.is_unknown = true,
            Until::Released => activity.file_tools += 1,
        }
        if request.thread != 0 {
            // Only the last call is followed, so of two at once neither can be.
            activity.is_unknown |= activity.last_call.is_some_and(|call| {
                call.thread != request.thread
                    && call.stamp == Some(stamp)
                    && self.last_serial.get(&call.thread) == Some(&call.serial)
                    && is_alive(call.thread)
            });
            let stamp = (touch.until != Until::Closed).then_some(stamp);
            activity.last_call = Some(SystemCall {
                thread: request.thread,
                serial: request.serial,
                stamp,
                removes: touch.until == Until::Gone,
            });
        }
        if is_relogged {
            // After a kill, what this write leaves would otherwise be taken for someone else's.
            let path = touch.path.into();
            let lasting =
                log::Touch { path, before, prefix: None, removes: false, grace_millis: GRACE_MILLIS };
            self.recording(request.author).note(&Record::Touch(lasting));
            self.flush();
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::{options::Options, store::Store};

    #[test]
    fn a_file_that_is_saved_again_while_it_is_copied_is_copied_again() {
        let directory = tempfile::tempdir().unwrap();
        let root = directory.path().canonicalize().unwrap();
        let options = Options::new(&root, root.join("store"));
        let tracker = Tracker::new(&options, &Store::new(&options));
        for len in [10, 2 * SMALL_BYTES as usize] {
            let path = root.join(len.to_string());
            fs::write(&path, "a".repeat(len)).unwrap();
            let outdated = path.metadata().unwrap();
            fs::write(&path, "b".repeat(len + 1)).unwrap();

            let request = Request { author: Author::Job, thread: 1, serial: 1, may_block: true };
            let touch =
                Touch { path: &path, place: &Place::Tree, harm: Harm::Content, until: Until::Released };
            tracker.begin(request, touch, Some(&outdated), Activity::default()).unwrap();

            let entry = Version::at(&path).unwrap().entry;
            let state = &mut *tracker.state.lock();
            assert!(state.pending[&path].before.entry == entry && !state.jobs.needs(&path, entry));
        }
    }
}
