//! The stored form of a baseline: an index, a pack of the small files, and the large ones by number.

use std::{
    ffi::OsString,
    fs::{self, Metadata},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use crate::error::{Error, OnPath};

/// The first byte of the index.
const FORMAT: u8 = 1;

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Index {
    /// Sorted by path.
    pub(crate) files: Vec<Record>,
    pub(crate) ignored_directories: Vec<OsString>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Record {
    pub(crate) path: OsString,
    pub(crate) is_ignored: bool,
    /// `None` for a link.
    pub(crate) mode: Option<u32>,
    pub(crate) content: Content,
    /// Of each file that is known to hold this content.
    pub(crate) stamps: Vec<Stamp>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) enum Content {
    Packed { offset: u64, length: u64 },
    Apart { number: u64 },
    NotSaved,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Stamp {
    inode: u64,
    size: u64,
    modified: [i64; 2],
    changed: [i64; 2],
}

impl From<&Metadata> for Stamp {
    fn from(metadata: &Metadata) -> Self {
        Self {
            inode: metadata.ino(),
            size: metadata.len(),
            modified: [metadata.mtime(), metadata.mtime_nsec()],
            changed: [metadata.ctime(), metadata.ctime_nsec()],
        }
    }
}

pub(crate) fn pack_path(store: &Path) -> PathBuf {
    store.join("pack")
}

/// The rules from outside the tree, as they were.
pub(crate) fn rules_path(store: &Path) -> PathBuf {
    store.join("rules")
}

pub(crate) fn apart_path(store: &Path, number: u64) -> PathBuf {
    store.join(number.to_string())
}

impl Index {
    pub(crate) fn read(store: &Path) -> Result<Self, Error> {
        let path = store.join("index");
        match fs::read(&path).on("read", &path)?.split_first() {
            Some((&FORMAT, rest)) => postcard::from_bytes(rest).map_err(|_| Error::Damaged(path)),
            Some((&format, _)) if format > FORMAT => Err(Error::NewerFormat(path)),
            _ => Err(Error::Damaged(path)),
        }
    }

    pub(crate) fn write(&self, store: &Path) -> Result<(), Error> {
        let path = store.join("index");
        let bytes = postcard::to_extend(self, vec![FORMAT]).map_err(std::io::Error::other);
        bytes.and_then(|bytes| nur_fs::replace(&path, bytes)).on("write", &path)
    }

    pub(crate) fn find(&self, path: &Path) -> Option<&Record> {
        let position = self.files.binary_search_by(|record| record.path.as_os_str().cmp(path.as_os_str()));
        position.ok().map(|position| &self.files[position])
    }
}
