//! Writes a log's changes to disk. Every step can be repeated, so a kill anywhere is mended by
//! running it again.

use std::{
    ffi::OsStr,
    fs::{self, Permissions},
    io::{self, Write},
    os::unix::{
        self,
        ffi::OsStrExt,
        fs::{MetadataExt, PermissionsExt},
    },
    path::{Path, PathBuf},
};

use crate::{
    Action, Changed, Conflict,
    entry::{Entry, Version, is_canonical},
    error::found,
    log::{Change, Log},
    report::listing,
    store::private,
};

/// A fixed name, so that what a kill leaves is found again.
const TEMPORARY: &str = ".nur-undo.tmp";
const OWNER_ALL: u32 = 0o700;

/// A directory must come before what is in it, and no path twice. Returns those made, and those that were not.
pub(crate) fn apply(log: &Log, max_bytes: u64) -> (Vec<Changed>, Vec<Conflict>) {
    let restorer = Restorer { log, max_bytes };
    let mut outcomes: Vec<_> = log.changes.iter().map(|change| (change, restorer.unlock(change))).collect();
    for (change, outcome) in outcomes.iter_mut().rev().filter(|(_, outcome)| outcome.is_ok()) {
        *outcome = restorer.clear(change);
    }
    for (change, outcome) in outcomes.iter_mut().filter(|(_, outcome)| outcome.is_ok()) {
        *outcome = restorer.place(change);
    }
    let (mut changed, mut conflicts) = (Vec::new(), Vec::new());
    for (change, outcome) in outcomes.into_iter().rev() {
        let path = PathBuf::from(&change.path);
        match outcome.and(restorer.settle(change)) {
            Ok(()) => {
                let action = Action::between(change.before, change.after);
                changed.push(Changed { path, action, during_command: change.during_command });
            }
            // It holds something that is not ours to delete.
            Err(error)
                if error.kind() == io::ErrorKind::DirectoryNotEmpty && change.after == Entry::Absent => {}
            Err(error) => conflicts.push(Conflict { path, cause: error.to_string(), copy: None }),
        }
    }
    (listing(changed), conflicts)
}

struct Restorer<'a> {
    log: &'a Log,
    max_bytes: u64,
}

impl Restorer<'_> {
    fn entry(&self, path: &Path) -> io::Result<Entry> {
        let version = Version::at(path, self.max_bytes);
        version.map(|version| version.entry).map_err(|reason| io::Error::other(format!("it is now {reason}")))
    }

    /// Makes a directory writable for what follows.
    fn unlock(&self, change: &Change) -> io::Result<()> {
        let path = Path::new(&change.path);
        if change.before.is_directory()
            && let Entry::Directory { mode } = self.entry(path)?
            && mode & OWNER_ALL != OWNER_ALL
        {
            fs::set_permissions(path, Permissions::from_mode(mode | OWNER_ALL))?;
        }
        Ok(())
    }

    /// Removes what a rename cannot replace.
    fn clear(&self, change: &Change) -> io::Result<()> {
        if change.after != Entry::Absent && change.after.is_directory() == change.before.is_directory() {
            return Ok(());
        }
        let path = Path::new(&change.path);
        match self.entry(path)? {
            Entry::Absent => Ok(()),
            Entry::Directory { .. } if change.before.is_directory() => fs::remove_dir(path),
            now if now == change.before => fs::remove_file(path),
            _ if change.after == Entry::Absent => Err(changed_meanwhile()),
            _ => Ok(()),
        }
    }

    fn place(&self, change: &Change) -> io::Result<()> {
        let path = Path::new(&change.path);
        if change.after == Entry::Absent {
            return Ok(());
        }
        match self.entry(path)? {
            now if now == change.after || now.is_directory() && change.after.is_directory() => return Ok(()),
            Entry::Absent => check_parent(path)?,
            now if now == change.before => {}
            _ => return Err(changed_meanwhile()),
        }
        if change.after.is_directory() {
            fs::create_dir(path)
        } else {
            write(path, &self.log.load(change.after)?)
        }
    }

    /// Gives a directory its mode, now that nothing more is written in it.
    fn settle(&self, change: &Change) -> io::Result<()> {
        let path = Path::new(&change.path);
        match (change.before, change.after) {
            (_, Entry::Directory { mode }) | (Entry::Directory { mode }, _)
                if self.entry(path)?.is_directory() =>
            {
                fs::set_permissions(path, Permissions::from_mode(mode))
            }
            _ => Ok(()),
        }
    }
}

fn changed_meanwhile() -> io::Error {
    io::Error::other("it changed during the undo")
}

/// Nothing is ever written through a link.
fn check_parent(path: &Path) -> io::Result<()> {
    match path.parent().filter(|parent| !(parent.is_dir() && is_canonical(parent))) {
        Some(parent) => Err(io::Error::other(format!("{} is no longer a directory", parent.display()))),
        None => Ok(()),
    }
}

fn write(path: &Path, version: &Version) -> io::Result<()> {
    let temporary = path.with_file_name(TEMPORARY);
    found(fs::remove_file(&temporary))?;
    let written = match version.entry {
        Entry::File { mode, .. } => write_file(&temporary, &version.bytes, mode, path),
        _ => unix::fs::symlink(OsStr::from_bytes(&version.bytes), &temporary),
    };
    written.and_then(|()| fs::rename(&temporary, path)).inspect_err(|_| drop(fs::remove_file(&temporary)))
}

fn write_file(path: &Path, bytes: &[u8], mode: u32, replaces: &Path) -> io::Result<()> {
    let mut file = private().create_new(true).open(path)?;
    file.write_all(bytes)?;
    if let Ok(old) = replaces.symlink_metadata() {
        // Only root may give a file away, and for anyone else it is their own already.
        let _ = unix::fs::fchown(&file, Some(old.uid()), Some(old.gid()));
    }
    file.set_permissions(Permissions::from_mode(mode))
}
