//! What is at a path, reduced to what undo restores.

use std::{
    borrow::Cow,
    fs::{self, File, Metadata},
    io::{self, Read, Write},
    os::unix::{
        ffi::OsStringExt,
        fs::{FileExt, MetadataExt, OpenOptionsExt},
    },
    path::{Path, PathBuf},
    sync::Arc,
};

use rustix::fs::{Timespec, Timestamps};
use serde::{Deserialize, Serialize};

use crate::{disk, error::Reason};

/// Up to this, a content is kept inside a log or a pack. A larger one gets a file of its own.
pub const SMALL_BYTES: u64 = 256 << 10;
/// A larger file is neither merged nor compared by lines.
pub const MAX_TEXT_BYTES: u64 = 16 << 20;
/// A larger file is known by its length, its time and three samples, so that it need not be read.
pub const MAX_HASHED_BYTES: u64 = 64 << 20;
const SAMPLE_BYTES: u64 = 64 << 10;

/// The first half of a content's BLAKE3 hash.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Digest([u8; 16]);

impl Digest {
    pub fn of(bytes: &[u8]) -> Self {
        Self::from_hash(blake3::hash(bytes))
    }

    fn from_hash(hash: blake3::Hash) -> Self {
        Self(std::array::from_fn(|index| hash.as_bytes()[index]))
    }

    /// Git's index is known by what is staged, since `git status` rewrites the rest.
    fn of_index(bytes: &[u8]) -> Option<Self> {
        let mut staged = b"staged".to_vec();
        nur_git::Index::parse(bytes)?.for_each(|path, [mode, object]| {
            for part in [mode, object, path, b"\0"] {
                staged.extend_from_slice(part);
            }
        });
        Some(Self::of(&staged))
    }

    fn matches(self, bytes: &[u8]) -> bool {
        Self::of(bytes) == self || Self::of_index(bytes) == Some(self)
    }

    pub fn hex(self) -> String {
        format!("{:032x}", u128::from_be_bytes(self.0))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Entry {
    Absent,
    Directory { mode: u32 },
    File { mode: u32, content: Digest },
    Link { target: Digest },
}

impl Entry {
    /// Stands for a file that was never read, and equals no real one.
    pub fn unread(path: &Path) -> Self {
        Self::File { mode: u32::MAX, content: Digest::of(path.as_os_str().as_encoded_bytes()) }
    }

    pub fn is_unread(self) -> bool {
        matches!(self, Self::File { mode: u32::MAX, .. })
    }

    pub fn digest(self) -> Option<Digest> {
        match self {
            Self::File { content, .. } => Some(content),
            Self::Link { target } => Some(target),
            Self::Absent | Self::Directory { .. } => None,
        }
    }

    pub fn is_directory(self) -> bool {
        matches!(self, Self::Directory { .. })
    }

    /// Whether both are files with the same content, whatever their modes.
    pub fn has_content_of(self, other: Self) -> bool {
        matches!((self, other), (Self::File { content: a, .. }, Self::File { content: b, .. }) if a == b)
    }
}

/// A content's length and time, which together cut it from the start of a file and give it back its digest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Extent {
    pub len: u64,
    /// Seconds and nanoseconds.
    pub modified: (i64, i64),
}

impl Extent {
    pub fn of(metadata: &Metadata) -> Self {
        Self { len: metadata.len(), modified: (metadata.mtime(), metadata.mtime_nsec()) }
    }
}

/// An entry, and where to get the bytes that its digest stands for.
#[derive(Clone, Debug)]
pub struct Version {
    pub entry: Entry,
    pub extent: Extent,
    /// `None` unless it is text that has just been read.
    pub lines: Option<u64>,
    pub source: Source,
}

#[derive(Clone, Debug)]
pub enum Source {
    Missing,
    Bytes(Vec<u8>),
    /// From this offset in a log or a pack.
    Packed(Arc<File>, u64),
    /// The start of a file in the store.
    Blob(PathBuf),
    /// The start of a file that others can change.
    Live(PathBuf),
}

impl Version {
    pub const ABSENT: Self = Self::bare(Entry::Absent);

    pub const fn bare(entry: Entry) -> Self {
        Self { entry, extent: Extent { len: 0, modified: (0, 0) }, lines: None, source: Source::Missing }
    }

    pub fn file(mode: u32, bytes: Vec<u8>) -> Self {
        Self::in_memory(Entry::File { mode, content: Digest::of(&bytes) }, bytes)
    }

    pub fn link(target: Vec<u8>) -> Self {
        Self::in_memory(Entry::Link { target: Digest::of(&target) }, target)
    }

    fn in_memory(entry: Entry, bytes: Vec<u8>) -> Self {
        let extent = Extent { len: bytes.len() as u64, ..Extent::default() };
        Self { entry, extent, lines: count_lines(&bytes), source: Source::Bytes(bytes) }
    }

    /// What is at exactly this path.
    pub fn at(path: &Path) -> Result<Self, Reason> {
        Self::read(path, disk::exact_metadata(path).map_err(|_| Reason::Unreadable)?.as_ref())
    }

    pub fn read(path: &Path, metadata: Option<&Metadata>) -> Result<Self, Reason> {
        let Some(metadata) = metadata else { return Ok(Self::ABSENT) };
        if metadata.is_dir() {
            Ok(Self::bare(Entry::Directory { mode: metadata.mode() & 0o7777 }))
        } else if metadata.is_symlink() {
            let target = disk::at(path, |path| fs::read_link(path)).map_err(|_| Reason::Unreadable)?;
            Ok(Self::link(target.into_os_string().into_vec()))
        } else if metadata.is_file() {
            Self::read_file(path, metadata).map_err(|_| Reason::Unreadable)
        } else {
            Err(Reason::Special)
        }
    }

    fn read_file(path: &Path, metadata: &Metadata) -> io::Result<Self> {
        let file = disk::open(path)?;
        let mode = metadata.mode() & 0o7777;
        let extent = Extent::of(metadata);
        let source = || Source::Live(path.into());
        let is_index = path.ends_with("index");
        if extent.len <= if is_index { MAX_HASHED_BYTES } else { MAX_TEXT_BYTES } {
            let mut bytes = Vec::with_capacity(extent.len as usize);
            file.take(extent.len).read_to_end(&mut bytes)?;
            let content =
                is_index.then(|| Digest::of_index(&bytes)).flatten().unwrap_or_else(|| Digest::of(&bytes));
            let version = Self::in_memory(Entry::File { mode, content }, bytes);
            let is_small = version.extent.len <= SMALL_BYTES;
            return Ok(if is_small { version } else { Self { source: source(), ..version } });
        }
        let mut hasher = blake3::Hasher::new();
        if extent.len <= MAX_HASHED_BYTES {
            hasher.update_reader(file.take(extent.len))?;
        } else {
            write!(hasher, "{} {}.{}", extent.len, extent.modified.0, extent.modified.1)?;
            let mut sample = vec![0; SAMPLE_BYTES as usize];
            for offset in [0, extent.len / 2, extent.len - SAMPLE_BYTES] {
                file.read_exact_at(&mut sample, offset)?;
                hasher.update(&sample);
            }
        }
        let entry = Entry::File { mode, content: Digest::from_hash(hasher.finalize()) };
        Ok(Self { entry, extent, lines: None, source: source() })
    }

    /// The same, with nothing held in memory that can be read again from `path`.
    pub fn unloaded(self, path: &Path) -> Self {
        match self.entry {
            Entry::File { .. } => Self { source: Source::Live(path.into()), ..self },
            _ => self,
        }
    }

    /// Fails rather than give other bytes than the digest stands for.
    pub fn bytes(&self) -> io::Result<Cow<'_, [u8]>> {
        let Some(digest) = self.entry.digest() else { return Ok(Cow::Borrowed(&[])) };
        let read = |file: &File, offset: u64| {
            let mut bytes = vec![0; self.extent.len as usize];
            file.read_exact_at(&mut bytes, offset).map(|()| bytes)
        };
        let bytes = match &self.source {
            Source::Missing => return Err(io::Error::other("its saved copy is missing")),
            Source::Bytes(bytes) => return Ok(Cow::Borrowed(bytes)),
            _ if self.extent.len > MAX_HASHED_BYTES => return Err(io::ErrorKind::FileTooLarge.into()),
            Source::Packed(file, offset) => read(file, *offset)?,
            Source::Blob(path) | Source::Live(path) => read(&disk::open(path)?, 0)?,
        };
        if !digest.matches(&bytes) {
            return Err(io::Error::new(io::ErrorKind::InvalidData, "its saved copy is damaged"));
        }
        Ok(Cow::Owned(bytes))
    }

    /// Writes the content to a new file that only its owner may read. After an error there is none.
    pub fn write_to(&self, destination: &Path) -> io::Result<()> {
        let create = || File::options().write(true).create_new(true).mode(0o600).open(destination);
        let write = || match &self.source {
            Source::Blob(path) | Source::Live(path) if self.extent.len > SMALL_BYTES => {
                let source = disk::open(path)?;
                if !self.clone_from_file(&source, destination) {
                    disk::copy(&source, self.extent.len, &create()?)?;
                }
                self.restore_time(destination)
            }
            _ => create()?.write_all(&self.bytes()?),
        };
        write().inspect_err(|_| drop(fs::remove_file(destination)))
    }

    /// Whether a clone could be made, which takes no time and no room.
    pub fn clone_from_file(&self, source: &File, destination: &Path) -> bool {
        source.metadata().is_ok_and(|metadata| metadata.len() == self.extent.len)
            && disk::clone(source, destination).is_ok()
    }

    /// Most files get the present time, so that build tools notice them. A huge one is known by its own.
    fn restore_time(&self, path: &Path) -> io::Result<()> {
        let (seconds, nanoseconds) = self.extent.modified;
        let now = Timespec { tv_sec: 0, tv_nsec: rustix::fs::UTIME_NOW };
        let own = Timespec { tv_sec: seconds, tv_nsec: nanoseconds };
        let last_modification = if self.extent.len > MAX_HASHED_BYTES { own } else { now };
        let times = Timestamps { last_access: now, last_modification };
        Ok(rustix::fs::utimensat(rustix::fs::CWD, path, &times, rustix::fs::AtFlags::empty())?)
    }
}

/// `None` for binary content, which is told as git tells it.
pub fn count_lines(bytes: &[u8]) -> Option<u64> {
    let is_text = memchr::memchr(0, &bytes[..bytes.len().min(8192)]).is_none();
    let unended = bytes.last().is_some_and(|byte| *byte != b'\n');
    is_text.then(|| memchr::memchr_iter(b'\n', bytes).count() as u64 + u64::from(unended))
}
