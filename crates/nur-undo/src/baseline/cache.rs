//! The baseline on disk: a pack of contents that is only appended to, and an index of the tree
//! with each file's stamp and place in the pack.
//!
//! Processes share both without a lock. Appends are atomic, and a pack is only ever replaced by
//! unlinking it, which leaves it whole for those that have it open.

use std::{
    collections::{BTreeMap, HashMap},
    ffi::OsStr,
    fs::{self, File, Metadata},
    hash::{DefaultHasher, Hash, Hasher},
    io::{self, Seek, Write},
    os::unix::fs::{FileExt, MetadataExt},
    path::PathBuf,
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use serde::{Deserialize, Serialize};

use crate::{
    Error, Reason,
    entry::{Digest, Entry, Span, Version},
    error::{At, found},
    store::{Store, private},
};

/// The entries of each directory that is not ignored, by its absolute path.
pub(super) type Directories = HashMap<Box<OsStr>, BTreeMap<Box<OsStr>, Node>>;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Node {
    pub entry: Result<Entry, Reason>,
    pub span: Span,
    pub inode: u64,
    /// A hash of the metadata that any write changes.
    pub stamp: u64,
    /// Whether the stamp was old enough, when the file was read, to differ after the next write.
    pub settled: bool,
}

impl Node {
    pub(super) const ABSENT: Self = Self {
        entry: Ok(Entry::Absent),
        span: Span { offset: 0, len: 0 },
        inode: 0,
        stamp: 0,
        settled: false,
    };

    /// Must be made before the file is read.
    pub(super) fn stamped(metadata: &Metadata) -> Self {
        let mut hasher = DefaultHasher::new();
        let times = [metadata.mtime(), metadata.mtime_nsec(), metadata.ctime(), metadata.ctime_nsec()];
        (times, metadata.len(), metadata.ino(), metadata.mode()).hash(&mut hasher);
        let changed =
            UNIX_EPOCH + Duration::new(metadata.ctime().max(0) as u64, metadata.ctime_nsec() as u32);
        let settled = is_well_before(changed, SystemTime::now());
        Self { inode: metadata.ino(), stamp: hasher.finish(), settled, ..Self::ABSENT }
    }

    pub(super) fn is_directory(&self) -> bool {
        self.entry.is_ok_and(Entry::is_directory)
    }
}

/// File times lag the clock by up to a tick, or by two seconds where they have no fraction.
pub(super) fn is_well_before(file_time: SystemTime, moment: SystemTime) -> bool {
    let whole = file_time.duration_since(UNIX_EPOCH).is_ok_and(|time| time.subsec_nanos() == 0);
    file_time + Duration::from_millis(if whole { 2_000 } else { 25 }) < moment
}

#[derive(Debug)]
pub(super) struct Pack {
    file: File,
    path: PathBuf,
    /// The file's first bytes, which tie an index to it.
    id: Vec<u8>,
    pub len: u64,
}

impl Pack {
    pub(super) fn create(store: &Store) -> Result<Self, Error> {
        store.create()?;
        let (path, draft) = (store.directory.join("baseline.pack"), store.new_path("draft"));
        let file = private().create_new(true).open(&draft).at(&draft)?;
        fs::rename(&draft, &path).at(&path)?;
        let id = Digest::of(draft.as_os_str().as_encoded_bytes()).hex().into_bytes();
        let mut pack = Self { file, path, id: id.clone(), len: 0 };
        pack.append(&id)?;
        Ok(pack)
    }

    /// What an earlier run saved, unless it is missing or does not fit together.
    pub(super) fn load(store: &Store) -> Option<(Self, Directories)> {
        let path = store.directory.join("baseline.pack");
        let index = fs::read(path.with_extension("index")).ok()?;
        let (checksum, index) = postcard::take_from_bytes::<Digest>(&index).ok()?;
        (checksum == Digest::of(index)).then_some(())?;
        let (id, needed, directories): (Vec<u8>, u64, _) = postcard::from_bytes(index).ok()?;
        let file = private().open(&path).ok()?;
        let (mut start, len) = (vec![0; id.len()], file.metadata().ok()?.len());
        file.read_exact_at(&mut start, 0).ok()?;
        // The store evicts by age, and this is in use.
        let _ = file.set_modified(SystemTime::now());
        (start == id && len >= needed).then_some((Self { file, path, id, len }, directories))
    }

    pub(super) fn save(&self, directories: &Directories) -> Result<(), Error> {
        let path = self.path.with_extension("index");
        if self.file.metadata().at(&self.path)?.nlink() == 0 {
            return Ok(());
        }
        let encode = || {
            let index = postcard::to_stdvec(&(&self.id, self.len, directories))?;
            postcard::to_stdvec(&Digest::of(&index)).map(|checksum| [checksum, index].concat())
        };
        found(nur_fs::replace(&path, encode().map_err(io::Error::other).at(&path)?)).map(drop).at(&path)
    }

    pub(super) fn append(&mut self, bytes: &[u8]) -> Result<Span, Error> {
        if bytes.is_empty() {
            return Ok(Span::default());
        }
        // One write, so that another process's bytes cannot land in the middle.
        if self.file.write(bytes).at(&self.path)? < bytes.len() {
            return Err(io::ErrorKind::StorageFull.into()).at(&self.path);
        }
        self.len = self.file.stream_position().at(&self.path)?;
        Ok(Span { offset: self.len - bytes.len() as u64, len: bytes.len() as u64 })
    }

    pub(super) fn read(&self, node: &Node) -> Result<Version, Reason> {
        let entry = node.entry?;
        let bytes = entry.digest().map(|digest| node.span.read(&self.file, digest)).transpose();
        Ok(Version { entry, bytes: bytes.map_err(|_| Reason::Unreadable)?.unwrap_or_default() })
    }

    /// Moves what the tree still needs to a new pack.
    pub(super) fn compact(&mut self, store: &Store, directories: &mut Directories) -> Result<(), Error> {
        let old = std::mem::replace(self, Self::create(store)?);
        for node in directories.values_mut().flat_map(BTreeMap::values_mut).filter(|node| node.span.len > 0) {
            let mut bytes = vec![0; node.span.len as usize];
            old.file.read_exact_at(&mut bytes, node.span.offset).at(&old.path)?;
            node.span = self.append(&bytes)?;
        }
        self.save(directories)
    }
}
