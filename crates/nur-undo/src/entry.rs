//! What is at a path, reduced to what undo restores.

use std::{
    fs::{self, File, Metadata},
    io::{self, Read},
    os::unix::{
        ffi::OsStringExt,
        fs::{FileExt, MetadataExt},
    },
    path::Path,
};

use rustix::fs::{Mode, OFlags};
use serde::{Deserialize, Serialize};

use crate::{Reason, error::found};

/// The first half of a content's BLAKE3 hash.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Digest([u8; 16]);

impl Digest {
    pub(crate) fn of(bytes: &[u8]) -> Self {
        let hash = blake3::hash(bytes);
        Self(std::array::from_fn(|index| hash.as_bytes()[index]))
    }

    pub(crate) fn hex(self) -> String {
        format!("{:032x}", u128::from_be_bytes(self.0))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Entry {
    Absent,
    Directory { mode: u32 },
    File { mode: u32, content: Digest },
    Link { target: Digest },
}

impl Entry {
    pub(crate) fn digest(self) -> Option<Digest> {
        match self {
            Self::File { content, .. } => Some(content),
            Self::Link { target } => Some(target),
            Self::Absent | Self::Directory { .. } => None,
        }
    }

    pub(crate) fn is_directory(self) -> bool {
        matches!(self, Self::Directory { .. })
    }
}

/// An entry with the bytes that its digest stands for.
#[derive(Clone, Debug)]
pub(crate) struct Version {
    pub entry: Entry,
    pub bytes: Vec<u8>,
}

impl Version {
    pub(crate) fn bare(entry: Entry) -> Self {
        Self { entry, bytes: Vec::new() }
    }

    pub(crate) fn file(mode: u32, bytes: Vec<u8>) -> Self {
        Self { entry: Entry::File { mode, content: Digest::of(&bytes) }, bytes }
    }

    /// What is at exactly this path. A file that is only reached through a link is elsewhere.
    pub(crate) fn at(path: &Path, max_bytes: u64) -> Result<Self, Reason> {
        match found(path.symlink_metadata()) {
            Ok(Some(metadata)) if is_spelled_as(path, &metadata) => Self::read(path, &metadata, max_bytes),
            Err(_) if !path.ancestors().any(Path::is_symlink) => Err(Reason::Unreadable),
            _ => Ok(Self::bare(Entry::Absent)),
        }
    }

    pub(crate) fn read(path: &Path, metadata: &Metadata, max_bytes: u64) -> Result<Self, Reason> {
        let mode = metadata.mode() & 0o7777;
        if metadata.is_dir() {
            Ok(Self::bare(Entry::Directory { mode }))
        } else if metadata.is_symlink() {
            let bytes = fs::read_link(path).map_err(|_| Reason::Unreadable)?.into_os_string().into_vec();
            Ok(Self { entry: Entry::Link { target: Digest::of(&bytes) }, bytes })
        } else if !metadata.is_file() {
            Err(Reason::Special)
        } else if metadata.len() > max_bytes {
            Err(Reason::Large)
        } else {
            let bytes = read_up_to(path, metadata.len(), max_bytes + 1).map_err(|_| Reason::Unreadable)?;
            if bytes.len() as u64 > max_bytes { Err(Reason::Large) } else { Ok(Self::file(mode, bytes)) }
        }
    }
}

/// False through a link, and under another letter case where the file system allows one.
fn is_spelled_as(path: &Path, metadata: &Metadata) -> bool {
    is_canonical(if metadata.is_symlink() { path.parent().unwrap_or(path) } else { path })
}

pub(crate) fn is_canonical(path: &Path) -> bool {
    path.canonicalize().is_ok_and(|real| real == path)
}

/// The flags keep a file that has just become a link or a pipe from misleading or blocking us.
fn read_up_to(path: &Path, expected: u64, limit: u64) -> io::Result<Vec<u8>> {
    let flags = OFlags::RDONLY | OFlags::CLOEXEC | OFlags::NOFOLLOW | OFlags::NONBLOCK;
    let file = File::from(rustix::fs::open(path, flags, Mode::empty())?);
    let mut bytes = Vec::with_capacity(expected as usize + 1);
    file.take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Where a content lies in a pack or a log.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Span {
    pub offset: u64,
    pub len: u64,
}

impl Span {
    pub(crate) fn read(self, file: &File, digest: Digest) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; self.len as usize];
        file.read_exact_at(&mut bytes, self.offset)?;
        if Digest::of(&bytes) != digest {
            return Err(io::Error::new(io::ErrorKind::InvalidData, "its saved copy is damaged"));
        }
        Ok(bytes)
    }
}
