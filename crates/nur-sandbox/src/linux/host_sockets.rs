//! The host's Unix sockets. Walls with no mediator hide each one, since a read-only mount does not
//! keep a program from connecting.

use std::{
    collections::BTreeSet,
    fs,
    os::unix::fs::{FileTypeExt, MetadataExt},
    path::{Path, PathBuf},
};

use crate::layout::is_within;

/// Where sockets turn up that were bound elsewhere, such as Docker's and those that start Windows programs.
const SEARCHED: [&str; 3] = ["/run", "/mnt/wsl", "/mnt/wslg"];
const MAX_DEPTH: usize = 4;

/// Each with its inode, since one that is made anew slips out from under its mount.
pub(super) fn list(open: &[PathBuf]) -> BTreeSet<(PathBuf, u64)> {
    let table = fs::read("/proc/net/unix").unwrap_or_default();
    let table = String::from_utf8_lossy(&table);
    let mut paths: Vec<PathBuf> =
        table.lines().filter_map(|row| Some(row[row.find(" /")? + 1..].into())).collect();
    for dir in SEARCHED {
        search(dir.as_ref(), MAX_DEPTH, &mut paths);
    }
    let describe = |path: PathBuf| {
        let socket = fs::metadata(&path).ok().filter(|file| file.file_type().is_socket())?;
        Some((path.canonicalize().ok()?, socket.ino()))
    };
    paths.into_iter().filter_map(describe).filter(|(path, _)| !is_within(path, open)).collect()
}

fn search(dir: &Path, depth: usize, found: &mut Vec<PathBuf>) {
    for entry in fs::read_dir(dir).into_iter().flatten().flatten() {
        match entry.file_type() {
            Ok(kind) if kind.is_dir() && depth > 1 => search(&entry.path(), depth - 1, found),
            Ok(kind) if kind.is_socket() => found.push(entry.path()),
            _ => {}
        }
    }
}
