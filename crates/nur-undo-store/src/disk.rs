//! File operations that work at any depth, and on what a command has made unreadable.

use std::{
    ffi::OsString,
    fs::{self, File, Metadata, Permissions},
    io::{self, Read, Seek},
    os::unix::fs::{MetadataExt, PermissionsExt},
    path::{Path, PathBuf},
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use rustix::fs::{Mode, OFlags, SeekFrom};

use crate::error::found;

const OWNER_READ: u32 = 0o400;
const OWNER_ALL: u32 = 0o700;

/// Runs an operation on a path, with the owner let into its directories if they refuse.
pub fn at<T>(path: &Path, operation: impl Fn(&Path) -> io::Result<T>) -> io::Result<T> {
    unlocking(path, 0, operation)
}

/// `own_bits` are those that the path itself needs.
fn unlocking<T>(path: &Path, own_bits: u32, operation: impl Fn(&Path) -> io::Result<T>) -> io::Result<T> {
    match platform::shortened(path, &operation) {
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
            let mut unlocked = Unlocked(Vec::new());
            let ancestors: Vec<_> = path.ancestors().enumerate().collect();
            for (height, ancestor) in ancestors.into_iter().rev() {
                unlocked.add(ancestor, *[own_bits, OWNER_ALL].get(height).unwrap_or(&0o100));
            }
            if unlocked.0.is_empty() { Err(error) } else { platform::shortened(path, &operation) }
        }
        result => result,
    }
}

/// Paths whose modes are put back on drop.
struct Unlocked(Vec<(PathBuf, u32)>);

impl Unlocked {
    fn add(&mut self, path: &Path, bits: u32) {
        if let Ok(metadata) = platform::shortened(path, &|path| path.symlink_metadata())
            && !metadata.is_symlink()
            && metadata.mode() & bits != bits
            && platform::shortened(path, &|path| chmod(path, metadata.mode() | bits)).is_ok()
        {
            self.0.push((path.into(), metadata.mode()));
        }
    }
}

impl Drop for Unlocked {
    fn drop(&mut self) {
        for (path, mode) in self.0.iter().rev() {
            let _ = platform::shortened(path, &|path| chmod(path, *mode));
        }
    }
}

pub fn chmod(path: &Path, mode: u32) -> io::Result<()> {
    fs::set_permissions(path, Permissions::from_mode(mode & 0o7777))
}

/// Does not follow a link in the last place. `None` if nothing is there.
pub fn metadata(path: &Path) -> io::Result<Option<Metadata>> {
    found(at(path, |path| path.symlink_metadata()))
}

/// What is at exactly this path. A file that is only reached through a link is elsewhere.
pub fn exact_metadata(path: &Path) -> io::Result<Option<Metadata>> {
    let is_real = |path: &Path| unlocking(path, 0, |_| platform::is_real(path)).unwrap_or(false);
    match metadata(path) {
        Ok(Some(metadata)) => {
            let real_part = if metadata.is_symlink() { path.parent().unwrap_or(path) } else { path };
            Ok(is_real(real_part).then_some(metadata))
        }
        Err(_) if !path.parent().is_some_and(is_real) => Ok(None),
        other => other,
    }
}

/// The flags keep a file that has just become a link or a pipe from misleading or blocking us.
pub fn open(path: &Path) -> io::Result<File> {
    let flags = OFlags::RDONLY | OFlags::CLOEXEC | OFlags::NOFOLLOW | OFlags::NONBLOCK;
    unlocking(path, OWNER_READ, |path| Ok(File::from(rustix::fs::open(path, flags, Mode::empty())?)))
}

pub fn list(directory: &Path) -> io::Result<Vec<OsString>> {
    let names = |path: &Path| fs::read_dir(path)?.map(|entry| Ok(entry?.file_name())).collect();
    Ok(found(unlocking(directory, OWNER_ALL, names))?.unwrap_or_default())
}

/// Visits a path and all below it, each directory before what is in it. `visit` says whether to go in.
pub fn walk(top: &Path, mut visit: impl FnMut(&Path, &Metadata) -> bool) {
    let mut pending = vec![top.to_owned()];
    while let Some(path) = pending.pop() {
        if let Ok(Some(metadata)) = metadata(&path)
            && visit(&path, &metadata)
            && metadata.is_dir()
        {
            pending.extend(list(&path).unwrap_or_default().into_iter().map(|name| path.join(name)));
        }
    }
}

/// An empty name stands for `top` itself.
pub fn below(top: &Path, name: &Path) -> PathBuf {
    if name.as_os_str().is_empty() { top.into() } else { top.join(name) }
}

/// When the file, or anything about it, last changed.
pub fn changed_at(metadata: &Metadata) -> SystemTime {
    UNIX_EPOCH + Duration::new(metadata.ctime().max(0) as u64, metadata.ctime_nsec() as u32)
}

/// File times lag the clock by up to a tick, or by two seconds where they have no fraction.
pub fn is_well_before(file_time: SystemTime, moment: SystemTime) -> bool {
    let whole = file_time.duration_since(UNIX_EPOCH).is_ok_and(|time| time.subsec_nanos() == 0);
    file_time + Duration::from_millis(if whole { 2_000 } else { 25 }) < moment
}

pub fn rename(from: &Path, to: &Path) -> io::Result<()> {
    at(from, |from| at(to, |to| fs::rename(from, to)))
}

/// Makes a file that shares the blocks of another, where the file system can.
pub fn clone(source: &File, destination: &Path) -> io::Result<()> {
    platform::clone(source, destination)
}

/// Copies the first `len` bytes, and leaves holes as holes.
pub fn copy(mut source: &File, len: u64, mut destination: &File) -> io::Result<()> {
    if source.metadata()?.len() < len {
        return Err(io::Error::new(io::ErrorKind::UnexpectedEof, "it has become shorter"));
    }
    let mut position = 0;
    while position < len {
        let start = match rustix::fs::seek(source, SeekFrom::Data(position)) {
            Err(rustix::io::Errno::NXIO) => break,
            start => start.unwrap_or(position).min(len),
        };
        position = rustix::fs::seek(source, SeekFrom::Hole(start))
            .unwrap_or(len)
            .clamp(start + 1, len.max(start + 1));
        source.seek(io::SeekFrom::Start(start))?;
        destination.seek(io::SeekFrom::Start(start))?;
        io::copy(&mut source.take(position - start), &mut destination)?;
    }
    destination.set_len(len)
}

/// What any change to a path alters, as far as the clock can tell. A new link alters none of it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stamp {
    inode: u64,
    mode: u32,
    len: u64,
    modified: (i64, i64),
}

impl Stamp {
    pub fn of(metadata: Option<&Metadata>) -> Self {
        let Some(metadata) = metadata else { return Self::default() };
        let identity = Self { inode: metadata.ino(), mode: metadata.mode(), ..Self::default() };
        if metadata.is_dir() {
            return identity;
        }
        Self { len: metadata.len(), modified: (metadata.mtime(), metadata.mtime_nsec()), ..identity }
    }

    pub fn is_same_file(self, other: Self) -> bool {
        self.inode == other.inode
    }

    pub fn at(path: &Path) -> Self {
        Self::of(metadata(path).ok().flatten().as_ref())
    }
}

#[cfg(target_os = "linux")]
mod platform {
    use std::{
        ffi::OsStr,
        fs::{self, File},
        io,
        os::{
            fd::{AsFd, AsRawFd, OwnedFd},
            unix::{ffi::OsStrExt, fs::OpenOptionsExt},
        },
        path::Path,
    };

    use rustix::{
        fs::{CWD, Mode, OFlags, ResolveFlags},
        io::Errno,
    };

    /// Well below `PATH_MAX`, which leaves room for a name beside the last.
    const PIECE: usize = 3000;

    /// The kernel takes no path over 4 KiB, so a longer one goes through a directory's descriptor.
    pub(super) fn shortened<T>(path: &Path, operation: &dyn Fn(&Path) -> io::Result<T>) -> io::Result<T> {
        match split(path, ResolveFlags::empty())? {
            (None, _) => operation(path),
            (Some(start), rest) => {
                operation(&Path::new(&format!("/proc/self/fd/{}", start.as_raw_fd())).join(rest))
            }
        }
    }

    /// Whether the path exists and holds no link.
    pub(super) fn is_real(path: &Path) -> io::Result<bool> {
        let rules = ResolveFlags::NO_SYMLINKS;
        match split(path, rules).and_then(|(start, rest)| handle(start.as_ref(), rest, rules)) {
            Ok(_) => Ok(true),
            // The call is newer than Linux 5.5, and than some containers' filters.
            Err(Errno::NOSYS | Errno::PERM) => Ok(path.canonicalize()? == path),
            Err(error) => Err(error.into()),
        }
    }

    fn split(path: &Path, rules: ResolveFlags) -> Result<(Option<OwnedFd>, &Path), Errno> {
        let mut start = None;
        let mut rest = path.as_os_str().as_bytes();
        while rest.len() > PIECE {
            let end = rest[..PIECE].iter().rposition(|byte| *byte == b'/').ok_or(Errno::NAMETOOLONG)?;
            start = Some(handle(start.as_ref(), OsStr::from_bytes(&rest[..end]).as_ref(), rules)?);
            rest = &rest[end + 1..];
        }
        Ok((start, OsStr::from_bytes(rest).as_ref()))
    }

    fn handle(start: Option<&OwnedFd>, path: &Path, rules: ResolveFlags) -> Result<OwnedFd, Errno> {
        let flags = OFlags::PATH | OFlags::CLOEXEC;
        rustix::fs::openat2(start.map_or(CWD, AsFd::as_fd), path, flags, Mode::empty(), rules)
    }

    pub(super) fn clone(source: &File, destination: &Path) -> io::Result<()> {
        let file = File::options().write(true).create_new(true).mode(0o600).open(destination)?;
        Ok(rustix::fs::ioctl_ficlone(file, source).inspect_err(|_| drop(fs::remove_file(destination)))?)
    }
}

#[cfg(not(target_os = "linux"))]
mod platform {
    use std::{fs::File, io, path::Path};

    pub(super) fn shortened<T>(path: &Path, operation: &dyn Fn(&Path) -> io::Result<T>) -> io::Result<T> {
        operation(path)
    }

    /// Whether the path exists, holds no link, and is spelled in its own letter case.
    pub(super) fn is_real(path: &Path) -> io::Result<bool> {
        Ok(path.canonicalize()? == path)
    }

    pub(super) fn clone(source: &File, destination: &Path) -> io::Result<()> {
        Ok(rustix::fs::fclonefileat(source, rustix::fs::CWD, destination, rustix::fs::CloneFlags::empty())?)
    }
}
