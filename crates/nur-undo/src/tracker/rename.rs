//! Renames, which change every path below two names at once.

use std::{
    fs::Metadata,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use nur_git::Part;

use super::{
    Tracker,
    pending::{Harm, Until, is_alive},
    settle::When,
    touch::{Request, Stop, Touch},
};
use crate::{
    disk::{self, below, is_well_before},
    entry::{Entry, SMALL_BYTES, Version},
    error::{Error, Reason},
    log::{Method, Record, Rename},
    reach::{Place, looks_rebuildable},
    recording::Author,
};

/// What saving a file costs beyond its length.
const OVERHEAD_BYTES: u64 = 1024;

/// A rename that is recorded by names alone, and may yet fail.
#[derive(Debug)]
pub(super) struct Unconfirmed {
    author: Author,
    thread: u32,
    inode: u64,
    rename: Rename,
}

/// Something that a rename carries.
struct Item {
    /// Below the renamed path. Empty for that path itself.
    name: PathBuf,
    metadata: Metadata,
    place: Place,
}

impl Tracker {
    pub(super) fn rename(&self, request: Request, from: &Path, to: &Path) -> Result<(), Stop> {
        if !self.place(from, false).is_recorded() && !self.place(to, false).is_recorded() {
            return self.write(request, to, Harm::Removal, Until::Returned);
        }
        let Ok(Some(metadata)) = disk::metadata(from) else { return Ok(()) };
        let is_directory = metadata.is_dir();
        let is_refused = |found: Metadata| {
            found.is_dir() != is_directory
                || is_directory && disk::list(to).is_ok_and(|names| !names.is_empty())
        };
        if disk::metadata(to).is_ok_and(|found| found.is_some_and(is_refused)) {
            return Ok(());
        }
        match self.place(from, is_directory) {
            Place::Rebuildable => return self.rename_rebuildable(request, from, to, &metadata),
            Place::Excluded => return self.import(request, from, to),
            Place::Tree | Place::Git(..) => {}
        }
        if !self.place(to, is_directory).is_recorded() {
            return self.export(request, from, Until::Returned);
        }
        let items = self.list(request, from)?;
        self.forget_links(to);
        let bytes: u64 = items.iter().map(|item| item.metadata.len() + OVERHEAD_BYTES).sum();
        let is_large = bytes > self.options.max_copied_rename_bytes;
        if is_large {
            request.block()?;
            self.settle_due(true);
        }
        let (by_name, by_content): (Vec<_>, Vec<_>) =
            items.into_iter().partition(|item| self.goes_by_name(request, item, from, to, is_large));
        for item in &by_content {
            self.leave(request, from, item, Until::Gone)?;
        }
        self.arrive(request, to, &by_content)?;
        self.carry_over(from, to, &by_content);
        if by_name.is_empty() {
            Ok(())
        } else {
            self.record_names(request, from, to, &by_name, metadata.ino())
        }
    }

    fn rename_rebuildable(
        &self,
        request: Request,
        from: &Path,
        to: &Path,
        metadata: &Metadata,
    ) -> Result<(), Stop> {
        let is_free = disk::metadata(to).is_ok_and(|found| found.is_none());
        let mut state = self.state.lock();
        let recording = state.recording(request.author);
        if is_free && metadata.is_dir() && looks_rebuildable(from) {
            recording.leave_out();
            state.reach.leave_out(to);
        } else if is_free && metadata.created().is_ok_and(|born| is_well_before(born, recording.started)) {
            recording.moved_in(to);
            if metadata.is_dir() {
                state.reach.leave_out(to);
            }
        } else {
            drop(state);
            return self.import(request, from, to);
        }
        Ok(())
    }

    /// Saves all at and below a path, whose files live on where they are not recorded.
    pub(super) fn export(&self, request: Request, path: &Path, until: Until) -> Result<(), Stop> {
        self.list(request, path)?.iter().try_for_each(|item| self.leave(request, path, item, until))
    }

    /// Touches what `from` will become.
    pub(super) fn import(&self, request: Request, from: &Path, to: &Path) -> Result<(), Stop> {
        self.forget_links(to);
        match disk::metadata(from) {
            Ok(Some(metadata)) if metadata.is_dir() && self.place(to, false).is_recorded() => {
                request.block()?;
                let mut items = Vec::new();
                disk::walk(from, |path, metadata| {
                    let name = path.strip_prefix(from).unwrap_or(path).to_owned();
                    let is_left_out = metadata.is_dir() && looks_rebuildable(path);
                    let place = if is_left_out { Place::Rebuildable } else { Place::Tree };
                    items.push(Item { name, metadata: metadata.clone(), place });
                    !is_left_out
                });
                self.arrive(request, to, &items)
            }
            _ => self.write(request, to, Harm::Removal, Until::Returned),
        }
    }

    fn list(&self, request: Request, top: &Path) -> Result<Vec<Item>, Stop> {
        if disk::metadata(top).is_ok_and(|found| found.is_some_and(|found| found.is_dir())) {
            request.block()?;
            if let Some(events) = &mut self.state.lock().events {
                events.unwatch_all(top);
            }
        }
        let mut items = Vec::new();
        disk::walk(top, |path, metadata| {
            let place = self.place(path, metadata.is_dir());
            let goes_in = place.is_recorded();
            items.push(Item {
                name: path.strip_prefix(top).unwrap_or(path).into(),
                metadata: metadata.clone(),
                place,
            });
            goes_in
        });
        Ok(items)
    }

    /// Git's files never do, since whether they go back is decided for a whole repository at once.
    fn goes_by_name(&self, request: Request, item: &Item, from: &Path, to: &Path, is_large: bool) -> bool {
        let (from, to) = (below(from, &item.name), below(to, &item.name));
        if item.place == Place::Rebuildable {
            self.state.lock().reach.leave_out(&to);
            return true;
        }
        if !is_large
            || item.place != Place::Tree
            || !item.metadata.is_file()
            || self.place(&to, false) != Place::Tree
        {
            return false;
        }
        for path in [&from, &to] {
            self.settle(path, When::IfOver { may_block: true });
        }
        let state = &mut *self.state.lock();
        // This is how `sed -i` and editors save, and it is an edit of the file that is replaced.
        let is_a_save = item.name.as_os_str().is_empty() && state.recording(request.author).has_made(&from);
        !is_a_save && !state.is_pending(&from) && !state.is_pending(&to)
    }

    fn leave(&self, request: Request, top: &Path, item: &Item, until: Until) -> Result<(), Stop> {
        // Git never rewrites an object, so a link to one is as good as a copy.
        let harm = if item.place.part() == Some(Part::Object) { Harm::Removal } else { Harm::Content };
        let touch = Touch { path: &below(top, &item.name), place: &item.place, harm, until };
        self.touch(request, touch, Some(&item.metadata))
    }

    fn arrive(&self, request: Request, top: &Path, items: &[Item]) -> Result<(), Stop> {
        for item in items {
            let path = below(top, &item.name);
            if item.place == Place::Rebuildable {
                self.state.lock().reach.leave_out(&path);
            } else if item.name.as_os_str().is_empty() {
                self.write(request, top, Harm::Removal, Until::Returned)?;
            } else {
                let place = self.place(&path, item.metadata.is_dir());
                let touch = Touch { path: &path, place: &place, harm: Harm::Content, until: Until::Returned };
                // Something is there only in an exchange, or if the call is going to fail.
                self.touch(request, touch, disk::exact_metadata(&path).ok().flatten().as_ref())?;
            }
        }
        // Watches were asked for on directories that are not there yet.
        if let Some(events) = self.state.lock().events.as_mut().filter(|_| items.len() > 1) {
            events.unwatch_all(top);
        }
        Ok(())
    }

    /// A file that is open goes on being written under its new name.
    fn carry_over(&self, from: &Path, to: &Path, items: &[Item]) {
        let state = &mut *self.state.lock();
        let mut followers = Vec::new();
        for item in items {
            let (from, to) = (below(from, &item.name), below(to, &item.name));
            let opens = state.pending.get_mut(&from).map_or(0, |pending| {
                pending.activity.is_held = false;
                std::mem::take(&mut pending.activity.opens)
            });
            if let Some(pending) = state.pending.get_mut(&to) {
                pending.activity.opens += opens;
                pending.activity.overwrites |= opens > 0;
            }
            followers.extend([from, to]);
        }
        if items.len() > 1 {
            if let Some(pending) = state.pending.get_mut(to) {
                pending.followers = followers;
            }
            if let Some(events) = &mut state.events {
                events.unwatch_all(from);
            }
        }
    }

    fn record_names(
        &self,
        request: Request,
        from: &Path,
        to: &Path,
        items: &[Item],
        inode: u64,
    ) -> Result<(), Stop> {
        let is_one_file = items[0].name.as_os_str().is_empty();
        let replaced = match Version::at(to) {
            Ok(version) if is_one_file && version.entry.digest().is_some() => version,
            Err(Reason::Unreadable) if is_one_file => {
                return self
                    .export(request, from, Until::Returned)
                    .and_then(|()| self.import(request, from, to));
            }
            _ => Version::ABSENT,
        };
        let names = items.iter().map(|item| item.name.clone().into()).collect();
        let mut rename = Rename { from: from.into(), to: to.into(), names, replaced: replaced.entry };
        if let Err(error) = self.save_replaced(request, to, &replaced) {
            let state = &mut *self.state.lock();
            if !state.allows_loss {
                return Err(Error::Unsaved { path: to.into(), reason: error.reason() }.into());
            }
            state.recording(request.author).lose(to, &Place::Tree, replaced.extent.len, error.reason());
            rename.replaced = Entry::Absent;
        }
        let state = &mut *self.state.lock();
        let log = state.recording(request.author).log();
        if let Err(error) = log.and_then(|log| log.commit(&Record::Rename(rename.clone()))) {
            let unsaved = Error::Unsaved { path: from.into(), reason: error.reason() };
            return if state.allows_loss { Ok(()) } else { Err(unsaved.into()) };
        }
        state.destinations.push(to.into());
        state.renames.push(Unconfirmed { author: request.author, thread: request.thread, inode, rename });
        Ok(())
    }

    fn save_replaced(&self, request: Request, path: &Path, version: &Version) -> Result<(), Error> {
        let mut state = self.state.lock();
        let log = state.recording(request.author).log()?;
        if log.has(path, version.entry) || version.extent.len <= SMALL_BYTES {
            return log.save(path, version, Method::Copy);
        }
        let blobs = log.blobs.clone();
        drop(state);
        let is_last_name =
            disk::metadata(path).is_ok_and(|found| found.is_some_and(|found| found.nlink() == 1));
        let blob = blobs.save(path, version, if is_last_name { Method::Link } else { Method::Copy })?;
        self.state.lock().recording(request.author).log()?.add_blob(path, version.entry, blob);
        Ok(())
    }

    /// Finds out what became of renames. `moved_on` is a thread that has made another call since.
    pub(super) fn confirm_renames(&self, moved_on: Option<u32>) {
        let state = &mut *self.state.lock();
        for unconfirmed in std::mem::take(&mut state.renames) {
            let Unconfirmed { author, thread, inode, rename } = &unconfirmed;
            let (from, to) = (Path::new(&rename.from), Path::new(&rename.to));
            let has_returned = moved_on == Some(*thread) || !is_alive(*thread);
            let is_at = |path| {
                disk::metadata(path).is_ok_and(|found| found.is_some_and(|found| found.ino() == *inode))
            };
            let recording = state.recording(*author);
            if !is_at(from) {
                for name in rename.names.iter().map(Path::new) {
                    recording.renamed(&below(from, name), &below(to, name), rename.replaced);
                }
            } else if has_returned {
                if let Some(log) = &mut recording.log {
                    log.drop_if_linked(to, rename.replaced);
                }
                recording.note(&Record::RenameFailed(rename.from.clone()));
            } else {
                state.renames.push(unconfirmed);
            }
        }
    }
}
