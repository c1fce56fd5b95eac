//! Keeps a write to an installed package from reaching the user's store through a hard link.

use std::{
    fs::{self, File},
    io,
    os::unix::fs::MetadataExt,
    path::Path,
};

use nur_fs::Write;
use rustix::fs::{AtFlags, CWD, Mode, OFlags, ResolveFlags, openat, openat2, renameat, unlinkat};

/// The file that a write would change under other names too.
pub(super) fn written_by(write: &Write) -> Option<&Path> {
    let (Write::Open { path, creates: false, .. } | Write::Truncate(path) | Write::SetMode(path)) = write
    else {
        return None;
    };
    let is_shared = || fs::symlink_metadata(path).is_ok_and(|file| file.is_file() && file.nlink() > 1);
    (nur_fs::is_among_packages(path) && is_shared()).then_some(path)
}

/// Puts a copy in its place. The directory is held open, since a command may be moving it.
pub(super) fn unshare(path: &Path, caller: u32) -> io::Result<()> {
    let (parent, name) = path.parent().zip(path.file_name()).ok_or(io::ErrorKind::InvalidInput)?;
    let parent =
        openat2(CWD, parent, OFlags::PATH | OFlags::CLOEXEC, Mode::empty(), ResolveFlags::NO_SYMLINKS)?;
    let reading = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let mut shared = File::from(openat(&parent, name, reading, Mode::empty())?);
    let copy_name = format!(".nur-copy-{caller}");
    let creating = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
    let mut copy = File::from(openat(&parent, &copy_name, creating, Mode::RUSR | Mode::WUSR)?);
    let mut replace = || {
        io::copy(&mut shared, &mut copy)?;
        copy.set_permissions(shared.metadata()?.permissions())?;
        Ok(renameat(&parent, &copy_name, &parent, name)?)
    };
    replace().inspect_err(|_| _ = unlinkat(&parent, &copy_name, AtFlags::empty()))
}
