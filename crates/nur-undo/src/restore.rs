//! Writes a plan's changes to disk. Every step can be repeated, so a kill anywhere is mended by
//! running it again.

use std::{
    collections::BTreeSet,
    ffi::OsStr,
    fs, io,
    os::unix::{self, ffi::OsStrExt, fs::MetadataExt},
    path::{Path, PathBuf},
};

use crate::{
    disk,
    entry::{Entry, Source, Version},
    error::{found, is_full},
    log::{Change, Event, Log},
    report::{Action, Cause, Changed, Conflict},
    steps::Library,
};

/// A fixed name, so that what a kill leaves is found again.
const TEMPORARY: &str = ".nur-undo.tmp";

/// Removes what a kill left half written beside any of these paths. The store must be locked.
pub(crate) fn sweep<'a>(paths: impl Iterator<Item = &'a Path>) {
    for directory in paths.filter_map(Path::parent).collect::<BTreeSet<_>>() {
        let temporary = directory.join(TEMPORARY);
        if disk::exact_metadata(&temporary).is_ok_and(|found| found.is_some()) {
            let _ = disk::at(&temporary, |path| fs::remove_file(path));
        }
    }
}

/// In the plan, a directory comes before what is in it, and no path changes twice. Returns the
/// changes that were made, and those that were not.
pub(crate) fn apply(plan: &Log, library: &Library) -> (Vec<Changed>, Vec<Conflict>) {
    let mut changes = Vec::new();
    let mut renames = Vec::new();
    for (_, event) in &plan.events {
        match event {
            Event::Change { change, .. } => changes.push((change, Ok(()))),
            Event::Rename(rename) => renames.push((Path::new(&rename.from), Path::new(&rename.to))),
            Event::Provisional(_) | Event::Touch(_) => {}
        }
    }
    let mut outcomes = Vec::new();
    let is_new_directory = |change: &Change| change.before == Entry::Absent && change.after.is_directory();
    if !renames.is_empty() {
        for (change, _) in changes.iter().filter(|(change, _)| is_new_directory(change)) {
            // One below a file that is yet to be cleared away is made later.
            let _ = place(change, library);
        }
    }
    let refilled: BTreeSet<_> = (changes.iter().filter(|(change, _)| change.after != Entry::Absent))
        .map(|(change, _)| Path::new(&change.path))
        .collect();
    for (from, to) in renames {
        let renamed = rename(from, to);
        if renamed.is_ok() && !refilled.contains(from) {
            outcomes.push((
                Changed { path: from.into(), action: Action::Deleted, during_command: false },
                Ok(()),
            ));
        }
        outcomes.push((Changed { path: to.into(), action: Action::Created, during_command: false }, renamed));
    }
    for (change, outcome) in changes.iter_mut().rev().filter(|(_, outcome)| outcome.is_ok()) {
        *outcome = clear(change);
    }
    for (change, outcome) in changes.iter_mut().filter(|(_, outcome)| outcome.is_ok()) {
        *outcome = place(change, library);
    }
    for (change, outcome) in changes.into_iter().rev() {
        let outcome = outcome.and(set_directory_mode(change));
        // It holds something that is not ours to delete.
        let is_in_use = outcome.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::DirectoryNotEmpty);
        if !(is_in_use && change.after == Entry::Absent) {
            let action = Action::between(change.before, change.after);
            outcomes.push((
                Changed { path: PathBuf::from(&change.path), action, during_command: change.during_command },
                outcome,
            ));
        }
    }
    let mut changed = Vec::new();
    let mut conflicts = Vec::new();
    for (change, outcome) in outcomes {
        match outcome {
            Ok(()) => changed.push(change),
            Err(error) => {
                let cause = if is_full(&error) { Cause::DiskFull } else { Cause::Failed(error.to_string()) };
                conflicts.push(Conflict { path: change.path, cause, copy: None });
            }
        }
    }
    (changed, conflicts)
}

fn entry(path: &Path) -> io::Result<Entry> {
    Version::at(path)
        .map(|version| version.entry)
        .map_err(|reason| io::Error::other(format!("it is now {reason}")))
}

fn rename(from: &Path, to: &Path) -> io::Result<()> {
    match (disk::exact_metadata(from)?, disk::exact_metadata(to)?) {
        (Some(_), None) => check_parent(to).and_then(|()| disk::rename(from, to)),
        // An earlier try got this far.
        (_, Some(_)) => Ok(()),
        (None, None) => Err(changed_meanwhile()),
    }
}

/// Removes what a rename cannot replace.
fn clear(change: &Change) -> io::Result<()> {
    if change.after != Entry::Absent && change.after.is_directory() == change.before.is_directory() {
        return Ok(());
    }
    let path = Path::new(&change.path);
    match entry(path)? {
        Entry::Absent => Ok(()),
        Entry::Directory { .. } if change.before.is_directory() => {
            disk::at(path, |path| fs::remove_dir(path))
        }
        now if now == change.before => disk::at(path, |path| fs::remove_file(path)),
        _ if change.after == Entry::Absent => Err(changed_meanwhile()),
        _ => Ok(()),
    }
}

fn place(change: &Change, library: &Library) -> io::Result<()> {
    let path = Path::new(&change.path);
    if change.after == Entry::Absent {
        return Ok(());
    }
    match (entry(path)?, change.after) {
        (now, after) if now == after || now.is_directory() && after.is_directory() => return Ok(()),
        (Entry::Absent, _) => check_parent(path)?,
        (now, _) if now != change.before => return Err(changed_meanwhile()),
        (now, after @ Entry::File { mode, .. }) if now.has_content_of(after) => {
            return disk::at(path, |path| disk::chmod(path, mode));
        }
        _ => {}
    }
    if change.after.is_directory() {
        return disk::at(path, |path| fs::create_dir(path).map(|()| give_away(path, path)));
    }
    let version = library.version(path, change.after);
    disk::at(path, |path| write(path, &version))
}

/// Now that nothing more is written in it.
fn set_directory_mode(change: &Change) -> io::Result<()> {
    let path = Path::new(&change.path);
    match change.after {
        Entry::Directory { mode } if entry(path)?.is_directory() => {
            disk::at(path, |path| disk::chmod(path, mode))
        }
        _ => Ok(()),
    }
}

fn changed_meanwhile() -> io::Error {
    io::Error::other("it changed during the undo")
}

/// Nothing is ever written through a link.
fn check_parent(path: &Path) -> io::Result<()> {
    let is_directory = |parent: &&Path| {
        disk::exact_metadata(parent).is_ok_and(|found| found.is_some_and(|found| found.is_dir()))
    };
    match path.parent().filter(|parent| !is_directory(parent)) {
        Some(parent) => Err(io::Error::other(format!("{} is no longer a directory", parent.display()))),
        None => Ok(()),
    }
}

fn write(path: &Path, version: &Version) -> io::Result<()> {
    let temporary = path.with_file_name(TEMPORARY);
    found(fs::remove_file(&temporary))?;
    let written = match version.entry {
        Entry::File { mode, .. } => write_file(&temporary, version).and_then(|()| {
            give_away(&temporary, path);
            disk::chmod(&temporary, mode)
        }),
        _ => unix::fs::symlink(OsStr::from_bytes(&version.bytes()?), &temporary)
            .map(|()| give_away(&temporary, path)),
    };
    written.and_then(|()| fs::rename(&temporary, path)).inspect_err(|_| drop(fs::remove_file(&temporary)))
}

fn write_file(path: &Path, version: &Version) -> io::Result<()> {
    match (version.write_to(path), &version.source) {
        // With no room for a copy, the saved file itself goes back.
        (Err(error), Source::Blob(blob))
            if is_full(&error) && blob.metadata()?.len() == version.extent.len =>
        {
            fs::hard_link(blob, path).map_err(|_| error)
        }
        (result, _) => result,
    }
}

/// Root gives what it restores to the owner of what that replaces, or else of its directory.
fn give_away(new: &Path, destination: &Path) {
    if rustix::process::geteuid().is_root() {
        let replaced = destination.symlink_metadata().ok().filter(|_| new != destination);
        if let Some(model) = replaced.or_else(|| destination.parent()?.metadata().ok()) {
            let _ = unix::fs::lchown(new, Some(model.uid()), Some(model.gid()));
        }
    }
}
