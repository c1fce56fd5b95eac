//! The tree as it is, and as it is to be.

use std::{
    collections::{BTreeMap, BTreeSet},
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use crate::{
    entry::{Entry, MAX_TEXT_BYTES, Source, Version},
    error::Reason,
    merge::merge,
    report::{Cause, Ref},
    steps::{Edit, Library, Step},
};

#[derive(Debug)]
pub(crate) struct Slot {
    pub now: Version,
    pub target: Version,
    /// The other path whose present file or directory the target is made from.
    pub origin: Option<PathBuf>,
    /// What is there is just what the steps left, so it holds nobody else's work.
    pub is_pristine: bool,
    pub during_command: bool,
}

impl Slot {
    pub(crate) fn changes(&self) -> bool {
        self.now.entry != self.target.entry
    }
}

#[derive(Debug, Default)]
pub(crate) struct Draft {
    pub slots: BTreeMap<PathBuf, Slot>,
    /// Each with the version that would have been restored, where that is known.
    pub conflicts: BTreeMap<PathBuf, (Cause, Option<Version>)>,
    pub refs: Vec<Ref>,
    pub git_directories: BTreeSet<Arc<Path>>,
    /// The git directories of the new repositories and linked work trees that stay.
    pub kept_repositories: BTreeSet<PathBuf>,
}

impl Draft {
    pub(crate) fn slot(&mut self, path: &Path) -> Result<&mut Slot, Reason> {
        if !self.slots.contains_key(path) {
            let now = Version::at(path)?.unloaded(path);
            let slot =
                Slot { target: now.clone(), now, origin: None, is_pristine: true, during_command: false };
            self.slots.insert(path.into(), slot);
        }
        self.slots.get_mut(path).ok_or(Reason::Unreadable)
    }

    /// Leaves a path as it is, whatever has been worked out for it.
    pub(crate) fn hold(&mut self, path: &Path, cause: Cause) {
        let Some(slot) = self.slots.get_mut(path).filter(|slot| slot.changes()) else { return };
        let wanted = std::mem::replace(&mut slot.target, slot.now.clone());
        let origin = slot.origin.take();
        self.conflicts.entry(path.into()).or_insert((cause, origin.is_none().then_some(wanted)));
        if let Some(origin) = origin {
            self.hold(&origin, Cause::Renamed);
        }
    }

    /// Puts a checkout that stays back into the target, so that only the rest is taken back.
    pub(crate) fn keep_checkout(&mut self, path: &Path, contents: impl FnOnce() -> [Option<Vec<u8>>; 2]) {
        let Some(slot) = self.slots.get_mut(path).filter(|slot| slot.changes()) else { return };
        let [from, to] = contents();
        let mode = [slot.now.entry, slot.target.entry].into_iter().find_map(|entry| match entry {
            Entry::File { mode, .. } => Some(mode),
            _ => None,
        });
        let target = slot.target.entry.digest().and_then(|_| Some(slot.target.bytes().ok()?.into_owned()));
        let merged = match (&from, &target, &to) {
            _ if from == target => Some(to),
            (Some(from), Some(target), Some(to)) => merge(from, target, to).map(Some),
            _ => None,
        };
        match mode.filter(|_| slot.origin.is_none()).zip(merged) {
            Some((mode, bytes)) => {
                slot.target = bytes.map_or(Version::ABSENT, |bytes| Version::file(mode, bytes))
            }
            None => self.hold(path, Cause::CheckedOut),
        }
    }

    pub(crate) fn revert(&mut self, step: &Step, library: &Library) {
        match step {
            Step::Edit(edit) => self.revert_edit(edit, library),
            Step::Move { from, to } => self.revert_move(from, to),
        }
    }

    /// A path with a conflict keeps what later steps have given back, which was someone else's work.
    pub(crate) fn revert_edit(&mut self, edit: &Edit, library: &Library) {
        let before = || Some(library.version(&edit.path, edit.before));
        if let Some((_, copy)) = self.conflicts.get_mut(&edit.path) {
            *copy = before().filter(|older| !matches!(older.source, Source::Missing)).or(copy.take());
            return;
        }
        let reverted = self.slot(&edit.path).map_err(Cause::Unreadable).and_then(|slot| {
            slot.is_pristine &= slot.target.entry == edit.after;
            slot.during_command |= edit.during_command;
            if let Some(target) = reverted(&slot.target, edit, library)? {
                if !matches!(target.source, Source::Live(_)) {
                    slot.origin = None;
                }
                slot.target = target;
            }
            Ok(())
        });
        match reverted {
            // A pipe or a socket that took a path which was free holds no data, and is left without a word.
            Err(Cause::Unreadable(Reason::Special)) if edit.before == Entry::Absent => {}
            Err(cause) => drop(self.conflicts.insert(edit.path.clone(), (cause, before()))),
            Ok(()) => {}
        }
    }

    /// The file goes back as it is by now, with any edits that were made to it.
    fn revert_move(&mut self, from: &Path, to: &Path) {
        let [source, moved] = [from, to].map(|path| self.slot(path).map(|slot| slot.target.entry).ok());
        let is_blocked = self.conflicts.contains_key(from) || self.conflicts.contains_key(to);
        match (source, moved) {
            (Some(Entry::Absent), Some(Entry::Absent)) => {
                drop(self.conflicts.insert(from.into(), (Cause::Deleted, None)))
            }
            (_, Some(Entry::Absent)) => {}
            (Some(Entry::Absent), Some(_)) if !is_blocked => {
                let Some(slot) = self.slots.get_mut(to) else { return };
                let target = std::mem::replace(&mut slot.target, Version::ABSENT);
                let is_its_own = matches!(target.source, Source::Live(_)) || target.entry.is_directory();
                let origin = slot.origin.take().or(is_its_own.then(|| to.to_owned()));
                if let Some(slot) = self.slots.get_mut(from) {
                    slot.target = target;
                    slot.origin = origin.filter(|origin| origin != from);
                }
            }
            _ => {
                for path in [from, to] {
                    self.conflicts.entry(path.into()).or_insert((Cause::Renamed, None));
                }
            }
        }
    }
}

/// What is left of `current` once the edit is taken out of it. `None` if that is all of it.
fn reverted(current: &Version, edit: &Edit, library: &Library) -> Result<Option<Version>, Cause> {
    let Edit { path, before, after, .. } = edit;
    let old = || library.version(path, *before);
    Ok(Some(match (*before, *after, current.entry) {
        (before, _, now) if now == before => return Ok(None),
        (_, after, now) if now == after => match edit.prefix {
            Some(extent) if extent.len <= current.extent.len => {
                Version { entry: *before, extent, ..current.clone() }
            }
            _ if before.has_content_of(now) => Version { entry: *before, ..current.clone() },
            _ => old(),
        },
        (
            Entry::File { mode: old_mode, .. },
            Entry::File { mode: left_mode, .. },
            Entry::File { mode, content },
        ) => {
            let mode = if mode == left_mode { old_mode } else { mode };
            if before.has_content_of(*after) || before.has_content_of(current.entry) {
                Version { entry: Entry::File { mode, content }, ..current.clone() }
            } else if let Some(content) = before.digest().filter(|_| after.has_content_of(current.entry)) {
                Version { entry: Entry::File { mode, content }, ..old() }
            } else {
                let merged = merge_versions([&library.version(path, *after), current, &old()]);
                Version::file(mode, merged.ok().flatten().ok_or(Cause::Edited)?)
            }
        }
        (Entry::Directory { .. }, _, Entry::Directory { .. }) => return Ok(None),
        (_, Entry::Directory { .. }, Entry::Directory { .. }) => old(),
        (_, _, Entry::Absent) => return Err(Cause::Deleted),
        _ => return Err(Cause::Edited),
    }))
}

fn merge_versions([base, ours, theirs]: [&Version; 3]) -> io::Result<Option<Vec<u8>>> {
    if [base, ours, theirs].iter().any(|version| version.extent.len > MAX_TEXT_BYTES) {
        return Ok(None);
    }
    Ok(merge(&base.bytes()?, &ours.bytes()?, &theirs.bytes()?))
}
