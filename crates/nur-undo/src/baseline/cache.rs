//! The baseline on disk: a pack of small contents that is only appended to, a file for each large
//! one, and an index of the tree with each file's stamp and where its content is.
//!
//! Processes share them all. Appends are atomic, and a pack is only ever replaced by unlinking it,
//! which leaves it whole for those that have it open.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    ffi::OsStr,
    fs::{self, File, Metadata},
    hash::{DefaultHasher, Hash, Hasher},
    io::{self, Seek, Write},
    os::unix::fs::{FileExt, MetadataExt},
    path::{Path, PathBuf},
    sync::Arc,
    time::SystemTime,
};

use serde::{Deserialize, Serialize};

use crate::{
    disk::{self, is_well_before},
    entry::{Digest, Entry, Extent, Source, Version},
    error::{At, Error, Reason, found},
    store::{BASELINE, CLONE, Locked, Store, children, make_directory, private},
};

/// Starts the index, so that one of another format is not mistaken for it.
const FORMAT: &[u8] = b"baseline 2\n";

/// The entries of each directory that is scanned, by its absolute path.
pub(super) type Directories = HashMap<Box<OsStr>, BTreeMap<Box<OsStr>, Node>>;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Node {
    pub entry: Result<Entry, Reason>,
    pub extent: Extent,
    pub content: Content,
    pub inode: u64,
    pub has_other_names: bool,
    /// A hash of the metadata that any write changes.
    pub stamp: u64,
    /// Whether the stamp was old enough, when the file was read, to differ after the next write.
    pub settled: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Content {
    /// The entry has none.
    Nothing,
    Unsaved(Reason),
    /// From this offset in the pack.
    Packed(u64),
    /// In a file with this number. One that is `shared` takes no room while the original lasts.
    Blob {
        number: u64,
        shared: bool,
    },
}

impl Node {
    pub(super) const ABSENT: Self = Self {
        entry: Ok(Entry::Absent),
        extent: Extent { len: 0, modified: (0, 0) },
        content: Content::Nothing,
        inode: 0,
        has_other_names: false,
        stamp: 0,
        settled: false,
    };

    /// Must be made before the file is read.
    pub(super) fn stamped(metadata: &Metadata) -> Self {
        let mut hasher = DefaultHasher::new();
        let times = [metadata.mtime(), metadata.mtime_nsec(), metadata.ctime(), metadata.ctime_nsec()];
        (times, metadata.len(), metadata.ino(), metadata.mode()).hash(&mut hasher);
        let settled = is_well_before(disk::changed_at(metadata), SystemTime::now());
        Self {
            inode: metadata.ino(),
            has_other_names: metadata.is_file() && metadata.nlink() > 1,
            stamp: hasher.finish(),
            settled,
            extent: Extent::of(metadata),
            ..Self::ABSENT
        }
    }

    pub(super) fn is_directory(&self) -> bool {
        self.entry.is_ok_and(Entry::is_directory)
    }

    /// Why a change to it could not be undone.
    pub(super) fn unsaved(&self) -> Option<Reason> {
        match (self.entry, self.content) {
            (Err(Reason::Special | Reason::Rebuildable), _) => None,
            (Err(reason), _) | (_, Content::Unsaved(reason)) => Some(reason),
            _ => None,
        }
    }

    /// How much of the baseline's bound it takes.
    pub(super) fn bytes(&self) -> u64 {
        match self.content {
            Content::Packed(_) | Content::Blob { shared: false, .. } => self.extent.len,
            _ => 0,
        }
    }
}

#[derive(Debug)]
pub(super) struct Pack {
    file: Arc<File>,
    /// Keeps the baseline from being evicted, and its blobs from being deleted by another process.
    _lock: Locked,
    pub path: PathBuf,
    blobs: PathBuf,
    /// The file's first bytes, which tie an index to it.
    id: Vec<u8>,
    pub len: u64,
    /// The inode of the index, as this process last read or wrote it.
    pub index_inode: u64,
}

impl Pack {
    pub(super) fn create(store: &Store) -> Result<Self, Error> {
        store.create()?;
        let path = store.directory.join(BASELINE).with_extension("pack");
        let draft = store.new_path("draft");
        let file = private().create_new(true).open(&draft).at(&draft)?;
        let id = Digest::of(draft.as_os_str().as_encoded_bytes()).hex().into_bytes();
        let mut pack = Self::new(store, file, &path, id.clone(), 0).at(&draft)?;
        fs::rename(&draft, &path).at(&path)?;
        pack.append(&id).at(&path)?;
        Ok(pack)
    }

    fn new(store: &Store, file: File, path: &Path, id: Vec<u8>, index_inode: u64) -> io::Result<Self> {
        file.lock_shared()?;
        Ok(Self {
            _lock: Locked(file.try_clone()?),
            len: file.metadata()?.len(),
            file: Arc::new(file),
            path: path.into(),
            blobs: store.directory.join(BASELINE).with_extension("blobs"),
            id,
            index_inode,
        })
    }

    /// What was saved in a directory, unless it is missing or does not fit together.
    pub(super) fn load(store: &Store, directory: &Path) -> Option<(Self, Directories)> {
        let path = directory.join(BASELINE).with_extension("pack");
        let index_inode = path.with_extension("index").metadata().ok()?.ino();
        let index = fs::read(path.with_extension("index")).ok()?;
        let (checksum, index) = postcard::take_from_bytes::<Digest>(index.strip_prefix(FORMAT)?).ok()?;
        (checksum == Digest::of(index)).then_some(())?;
        let (id, needed, mut directories): (Vec<u8>, u64, Directories) = postcard::from_bytes(index).ok()?;
        let file = private().open(&path).ok()?;
        let mut start = vec![0; id.len()];
        file.read_exact_at(&mut start, 0).ok()?;
        // The store evicts by age, and this is in use.
        let _ = file.set_modified(SystemTime::now());
        let pack = Self::new(store, file, &path, id, index_inode).ok()?;
        for node in directories.values_mut().flat_map(BTreeMap::values_mut) {
            if node.unsaved().is_some() || pack.blob_path(node.content).is_some_and(|blob| !blob.exists()) {
                *node = Node {
                    entry: Err(Reason::StoreFull),
                    content: Content::Nothing,
                    settled: false,
                    ..*node
                };
            }
        }
        (start == pack.id && pack.len >= needed).then_some((pack, directories))
    }

    /// Whether its name is still this pack's.
    pub(super) fn is_current(&self) -> bool {
        let inode = |metadata: io::Result<Metadata>| metadata.ok().map(|metadata| metadata.ino());
        inode(self.file.metadata()) == inode(self.path.metadata())
    }

    pub(super) fn save(&mut self, store: &Store, directories: &Directories) -> Result<(), Error> {
        let path = self.path.with_extension("index");
        let encode = || {
            let index = postcard::to_stdvec(&(&self.id, self.len, directories))?;
            postcard::to_stdvec(&Digest::of(&index)).map(|checksum| [FORMAT, &checksum, &index].concat())
        };
        let bytes = encode().map_err(io::Error::other).at(&path)?;
        if self.is_current() && store.has_disk_for(bytes.len() as u64) {
            found(nur_fs::replace(&path, bytes)).at(&path)?;
            self.index_inode = path.metadata().map_or(0, |metadata| metadata.ino());
        }
        Ok(())
    }

    pub(super) fn append(&mut self, bytes: &[u8]) -> io::Result<Content> {
        // One write, so that another process's bytes cannot land in the middle.
        if !bytes.is_empty() && self.file.write(bytes)? < bytes.len() {
            return Err(io::ErrorKind::StorageFull.into());
        }
        self.len = self.file.stream_position()?.max(bytes.len() as u64);
        Ok(Content::Packed(self.len - bytes.len() as u64))
    }

    /// A content to be, and the path to write it to.
    pub(super) fn new_blob(&self, node: &Node, shared: bool) -> io::Result<(Content, PathBuf)> {
        make_directory(&self.blobs)?;
        let mut hasher = DefaultHasher::new();
        (node.stamp, std::process::id(), SystemTime::now()).hash(&mut hasher);
        let content = Content::Blob { number: hasher.finish(), shared };
        Ok((content, self.blob_path(content).unwrap_or_default()))
    }

    fn blob_path(&self, content: Content) -> Option<PathBuf> {
        let Content::Blob { number, shared } = content else { return None };
        Some(self.blobs.join(format!("{number:x}")).with_extension(if shared { CLONE } else { "" }))
    }

    /// Its source is missing if the content was not saved.
    pub(super) fn version(&self, node: &Node) -> Result<Version, Reason> {
        let source = match node.content {
            Content::Packed(offset) => Source::Packed(self.file.clone(), offset),
            content => self.blob_path(content).map_or(Source::Missing, Source::Blob),
        };
        Ok(Version { source, extent: node.extent, ..Version::bare(node.entry?) })
    }

    /// Deletes the blobs that the tree no longer needs, unless another process may.
    pub(super) fn sweep(&self, directories: &Directories) {
        if self.is_current() && self.file.try_lock().is_ok() {
            let nodes = directories.values().flat_map(BTreeMap::values);
            let needed: HashSet<_> = nodes.filter_map(|node| self.blob_path(node.content)).collect();
            for blob in
                children(&self.blobs).unwrap_or_default().iter().filter(|blob| !needed.contains(*blob))
            {
                let _ = fs::remove_file(blob);
            }
        }
        // Trying for the other lock gives this one up, even when it fails.
        let _ = self.file.lock_shared();
    }

    /// Moves what the tree still needs to a new pack.
    pub(super) fn compact(&mut self, store: &Store, directories: &mut Directories) -> Result<(), Error> {
        let old = std::mem::replace(self, Self::create(store)?);
        for node in directories.values_mut().flat_map(BTreeMap::values_mut) {
            if let Content::Packed(offset) = node.content {
                let mut bytes = vec![0; node.extent.len as usize];
                old.file.read_exact_at(&mut bytes, offset).at(&old.path)?;
                node.content = self.append(&bytes).at(&old.path)?;
            }
        }
        self.save(store, directories)
    }
}
