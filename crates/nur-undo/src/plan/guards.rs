//! Takes out of a draft what it would be harmful to do.

use std::{
    collections::{BTreeSet, HashSet},
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use nur_fs::OpenFiles;

use super::draft::{Draft, Slot};
use crate::{
    databases, disk,
    entry::{Digest, Entry, Source, Version},
    error::Reason,
    report::Cause,
    steps::{Library, Step},
};

/// The kernel stamps files by a clock that can be this far behind the one that stamps a log.
const CLOCK_TICK: Duration = Duration::from_millis(20);
/// A new file this many times smaller than one that was lost is not taken for a compressed copy of it.
const BEST_COMPRESSION: u64 = 20;
const NEW_DIRECTORY: Entry = Entry::Directory { mode: 0o755 };

/// `left` are the steps that are not taken back.
pub(super) fn apply(draft: &mut Draft, library: &Library, chosen: &[&Step], left: &[&Step]) {
    hold_work_trees(draft);
    hold_unrestorable(draft);
    hold_below_files(draft);
    let open = OpenFiles::of_all();
    hold_open_files(draft, &open);
    offer_earlier_databases(draft, library, chosen, &open);
    hold_databases(draft, &open, library.logs().map(|log| log.modified).max());
    hold_only_copies(draft, library, chosen, left);
    add_parents(draft);
}

fn changing(draft: &Draft, is_wanted: impl Fn(&Path, &Slot) -> bool) -> Vec<PathBuf> {
    let slots = draft.slots.iter().filter(|(path, slot)| slot.changes() && is_wanted(path, slot));
    slots.map(|(path, _)| path.clone()).collect()
}

/// The paths whose files go back to an earlier name.
fn origins(draft: &Draft) -> HashSet<PathBuf> {
    draft.slots.values().filter_map(|slot| slot.origin.clone()).collect()
}

/// A clone, a submodule or a linked work tree that the steps made keeps its files if its repository stays.
fn hold_work_trees(draft: &mut Draft) {
    let goes = |path: &Path| draft.slots.get(path).is_some_and(|slot| slot.target.entry == Entry::Absent);
    let kept_work_tree = |dot_git: &PathBuf| {
        let work_tree = dot_git.parent().filter(|_| dot_git.ends_with(".git") && goes(dot_git))?;
        let git = nur_git::Directories::of(work_tree)?.own;
        // A repository that was made among older files has no claim on them.
        let is_its_own = git != *dot_git || goes(work_tree);
        (is_its_own && draft.kept_repositories.contains(&git)).then(|| work_tree.to_owned())
    };
    let origins = origins(draft);
    for work_tree in draft.slots.keys().filter_map(kept_work_tree).collect::<Vec<_>>() {
        let is_removed = |path: &Path, slot: &Slot| {
            slot.target.entry == Entry::Absent && path.starts_with(&work_tree) && !origins.contains(path)
        };
        for path in changing(draft, is_removed) {
            draft.hold(&path, Cause::RepositoryInUse);
        }
        draft.conflicts.retain(|path, _| !path.starts_with(&work_tree));
        draft.conflicts.insert(work_tree, (Cause::RepositoryInUse, None));
    }
}

fn hold_unrestorable(draft: &mut Draft) {
    let missing = changing(draft, |_, slot| {
        slot.target.entry.digest().is_some() && matches!(slot.target.source, Source::Missing)
    });
    for path in missing {
        draft.hold(&path, Cause::Failed("its saved copy is missing".into()));
    }
    let mut file: Option<PathBuf> = None;
    for path in draft.slots.keys().cloned().collect::<Vec<_>>() {
        let slot = &draft.slots[&path];
        if file.as_ref().is_some_and(|file| path.starts_with(file)) {
            if slot.target.entry != Entry::Absent {
                draft.hold(&path, Cause::InFormerFile);
            }
        } else if slot.changes() && slot.target.entry.digest().is_some() {
            file = Some(path);
        }
    }
}

/// Nothing can come back where a file or a link stays in place of its directory.
fn hold_below_files(draft: &mut Draft) {
    for path in changing(draft, |_, slot| slot.target.entry != Entry::Absent) {
        let mut parents =
            path.ancestors().skip(1).map_while(|parent| Some(draft.slot(parent).ok()?.target.entry));
        if parents.find(|entry| *entry != Entry::Absent).is_some_and(|entry| !entry.is_directory()) {
            draft.hold(&path, Cause::BelowFile);
        }
    }
}

fn is_open(path: &Path, open: &OpenFiles) -> bool {
    !open.is_empty() && disk::metadata(path).is_ok_and(|file| file.is_some_and(|file| open.contains(&file)))
}

fn hold_open_files(draft: &mut Draft, open: &OpenFiles) {
    for path in
        changing(draft, |path, slot| matches!(slot.now.entry, Entry::File { .. }) && is_open(path, open))
    {
        // Such a log is gone once it is closed, so waiting for that would not help.
        let is_live_log = databases::files(&path).iter().any(|log| {
            databases::behind_log(log).is_some_and(|database| database != path) && is_open(log, open)
        });
        draft.hold(&path, if is_live_log { Cause::DatabaseInUse } else { Cause::OpenForWriting });
    }
}

/// What the steps put in a write-ahead log may reach the database later. Its earlier version is then
/// the only way back.
fn offer_earlier_databases(draft: &mut Draft, library: &Library, chosen: &[&Step], open: &OpenFiles) {
    for log in chosen.iter().filter_map(|step| step.edit()).map(|edit| &edit.path) {
        let Some(database) = databases::behind_log(log).filter(|path| !draft.slots.contains_key(*path))
        else {
            continue;
        };
        let mut context = library.logs().flat_map(|log| &log.context);
        let earlier = context.find(|(path, _)| path == database).map(|(_, entry)| *entry);
        let Some(earlier) = earlier.filter(|entry| entry.digest().is_some()) else { continue };
        let is_as_it_was = Version::at(database).is_ok_and(|now| now.entry == earlier);
        if !is_as_it_was || is_open(database, open) || draft.conflicts.contains_key(log) {
            draft
                .conflicts
                .insert(database.into(), (Cause::Database, Some(library.version(database, earlier))));
        }
    }
}

/// A journal that is newer than the logs holds someone else's changes to the database as it is now.
fn hold_databases(draft: &mut Draft, open: &OpenFiles, recorded: Option<SystemTime>) {
    // Looking for a journal beside every file would double the work, and a database is no text.
    let may_be_one = |path: &Path, slot: &Slot| {
        databases::is_journal(path)
            || slot.target.entry.digest().or(slot.now.entry.digest()).is_some()
                && (slot.now.lines.is_none() || slot.target.entry != Entry::Absent)
    };
    let groups: BTreeSet<_> = changing(draft, may_be_one).iter().map(|path| databases::files(path)).collect();
    for files in groups {
        let is_foreign = |(index, path): (usize, &PathBuf)| {
            let is_newer = |file: &std::fs::Metadata| {
                file.len() > 0 && file.modified().ok().map(|at| at + CLOCK_TICK) >= recorded
            };
            let is_journal = index > 0 && !path.as_os_str().as_bytes().ends_with(b"-shm");
            let found = || disk::metadata(path).ok().flatten();
            !draft.slots.contains_key(path)
                && found().is_some_and(|file| open.contains(&file) || is_journal && is_newer(&file))
        };
        let has_foreign_file = files.iter().enumerate().any(is_foreign);
        for path in &files {
            if has_foreign_file
                || files.iter().any(|other| other != path && draft.conflicts.contains_key(other))
            {
                draft.hold(path, Cause::Database);
            }
        }
    }
}

/// A file that the steps made stays if it may be all that is left of one that does not come back.
fn hold_only_copies(draft: &mut Draft, library: &Library, chosen: &[&Step], left: &[&Step]) {
    let failed = chosen.iter().filter(|step| step.paths().any(|path| draft.conflicts.contains_key(path)));
    let unrestored = failed.chain(left).filter_map(|step| step.edit());
    let gone: HashSet<Digest> = unrestored.filter_map(|edit| edit.before.digest()).collect();
    let is_absent = |path: &Path| disk::metadata(path).is_ok_and(|found| found.is_none());
    let lost = library.logs().flat_map(|log| &log.out_of_reach).filter_map(|(path, reason, len)| {
        match (reason, len) {
            (Reason::Special | Reason::MovedIn, _) => None,
            (_, Some(len)) if *len > 0 => Some(len / BEST_COMPRESSION),
            _ => is_absent(path).then_some(0),
        }
    });
    let is_missing = |(cause, _): &(Cause, Option<Version>)| matches!(cause, Cause::Failed(_));
    let least = lost.chain(draft.conflicts.values().any(is_missing).then_some(0)).min();
    let is_copy = |_: &Path, slot: &Slot| {
        let Entry::File { content, .. } = slot.now.entry else { return false };
        let len = slot.now.extent.len;
        slot.target.entry == Entry::Absent
            && len > 0
            && (gone.contains(&content) || least.is_some_and(|least| len >= least))
    };
    let origins = origins(draft);
    for path in changing(draft, is_copy) {
        if !origins.contains(&path) && !draft.git_directories.iter().any(|git| path.starts_with(git)) {
            draft.hold(&path, Cause::OnlyCopy);
        }
    }
}

/// A file that comes back needs its directories, even those that are gone or were to go.
pub(crate) fn add_parents(draft: &mut Draft) {
    for path in changing(draft, |_, slot| slot.target.entry != Entry::Absent) {
        for parent in path.ancestors().skip(1) {
            let Ok(slot) = draft.slot(parent) else { break };
            if slot.target.entry != Entry::Absent {
                break;
            }
            slot.target =
                if slot.now.entry.is_directory() { slot.now.clone() } else { Version::bare(NEW_DIRECTORY) };
        }
    }
}
