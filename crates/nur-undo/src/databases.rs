//! The files that make up one database.

use std::{
    ffi::{OsStr, OsString},
    io::Read,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

/// What SQLite and DuckDB add to a database's name for its other files.
const JOURNALS: &[&str] = &["-wal", "-journal", "-shm", ".wal"];
/// These hold changes that are moved into the database at some later time, by whoever has it open.
const WRITE_AHEAD_LOGS: &[&str] = &["-wal", ".wal"];

fn without<'a>(suffixes: &[&str], path: &'a Path) -> Option<&'a Path> {
    let bytes = path.as_os_str().as_bytes();
    suffixes
        .iter()
        .find_map(|suffix| bytes.strip_suffix(suffix.as_bytes()))
        .map(|base| OsStr::from_bytes(base).as_ref())
}

pub(crate) fn is_journal(path: &Path) -> bool {
    without(JOURNALS, path).is_some()
}

/// SQLite writes to this file even to read, and keeps no data in it.
pub(crate) fn is_shared_memory(path: &Path) -> bool {
    let is_sqlite = |database: &Path| {
        let mut start = [0; 16];
        crate::disk::open(database).and_then(|mut file| file.read_exact(&mut start)).is_ok()
            && start == *b"SQLite format 3\0"
    };
    without(&["-shm"], path).is_some_and(is_sqlite)
}

/// The database whose write-ahead log this would be.
pub(crate) fn behind_log(path: &Path) -> Option<&Path> {
    without(WRITE_AHEAD_LOGS, path)
}

/// The database that a path would belong to, and what the path adds to that name.
pub(crate) fn split(path: &Path) -> (&Path, &'static str) {
    JOURNALS.iter().find_map(|suffix| Some((without(&[suffix], path)?, *suffix))).unwrap_or((path, ""))
}

/// A path with all that would belong to it, were it a database or a database's journal.
pub(crate) fn files(path: &Path) -> Vec<PathBuf> {
    let (base, _) = split(path);
    let with = |suffix: &&str| OsString::from_iter([base.as_os_str(), suffix.as_ref()]).into();
    [""].iter().chain(JOURNALS).map(with).collect()
}
