//! Room on the disk: what a copy needs, what it takes, and giving it back.

use std::{
    fs::{self, Permissions},
    io,
    os::unix::fs::{MetadataExt, PermissionsExt},
    path::Path,
};

use nur_changes::{Entry, OnPath, SMALL_FILE_BYTES};

use crate::{error::Error, transfer::Transfer};

/// A copy leaves this much free, or a twentieth of a smaller disk.
const MAX_RESERVE_BYTES: u64 = 512 << 20;
const BLOCK_BYTES: u64 = 4096;

/// What a transfer into `directory` would take. A clone takes next to nothing.
pub(crate) fn bytes_needed(transfer: &Transfer, directory: &Path) -> u64 {
    let is_large = |entry: &&Entry| entry.metadata.is_file() && entry.metadata.len() > SMALL_FILE_BYTES;
    let sample = transfer.entries.iter().find(is_large);
    let clones = sample.is_some_and(|entry| can_clone(&transfer.from.join(&entry.path), directory));
    let bytes = |entry: &Entry| {
        let length = if clones && is_large(&entry) { BLOCK_BYTES } else { entry.metadata.len() };
        let saved = transfer.is_saved && !transfer.is_rewritable;
        length.next_multiple_of(BLOCK_BYTES) + if saved { length } else { 0 }
    };
    transfer.entries.iter().map(bytes).sum()
}

pub(crate) fn ensure_room(directory: &Path, needed: u64) -> Result<(), Error> {
    let disk = rustix::fs::statvfs(directory).on("measure", directory)?;
    let reserve = MAX_RESERVE_BYTES.min(disk.f_blocks * disk.f_frsize / 20);
    let available = (disk.f_bavail * disk.f_frsize).saturating_sub(reserve);
    // A file system that reports no size has no limit that can be known.
    if needed <= available || disk.f_blocks == 0 {
        return Ok(());
    }
    Err(Error::NoRoom { directory: directory.into(), needed, available })
}

/// Whether a copy of `file` in `directory` would share its blocks.
#[cfg(target_os = "linux")]
fn can_clone(file: &Path, directory: &Path) -> bool {
    let (Ok(source), Ok(clone)) = (fs::File::open(file), tempfile::tempfile_in(directory)) else {
        return false;
    };
    rustix::fs::ioctl_ficlone(clone, source).is_ok()
}

#[cfg(not(target_os = "linux"))]
fn can_clone(file: &Path, directory: &Path) -> bool {
    let device = |path: &Path| path.metadata().map(|metadata| metadata.dev()).ok();
    device(file) == device(directory)
}

pub(crate) fn bytes_used(directory: &Path) -> u64 {
    Entry::all_below(directory, Path::new("")).map(|entry| entry.metadata.blocks() * 512).sum()
}

/// Removes a directory with all that it holds, even what was left read-only. It follows no link.
pub fn remove_tree(root: &Path) -> io::Result<()> {
    match fs::remove_dir_all(root) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {}
        result => return result,
    }
    let mut pending = vec![root.to_owned()];
    while let Some(directory) = pending.pop() {
        fs::set_permissions(&directory, Permissions::from_mode(0o700))?;
        let entries = Entry::all_in(Path::new(""), &directory)?;
        pending.extend(entries.into_iter().filter(|entry| entry.metadata.is_dir()).map(|entry| entry.path));
    }
    fs::remove_dir_all(root)
}
