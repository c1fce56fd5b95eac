//! What is stored about a copy, and where its parts lie.

use std::{
    collections::BTreeSet,
    fs, io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use nur_changes::{Error, OnPath};
use serde::{Deserialize, Serialize};

const FORMAT: u32 = 1;
const FILE_NAME: &str = "copy.json";

/// Where a process that works in a copy sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Placement {
    /// At the project's own path, in a mount namespace.
    Mounted,
    /// At a path of its own.
    Relocated,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct State {
    version: u32,
    pub(crate) project: PathBuf,
    pub(crate) placement: Placement,
    pub(crate) began: Moment,
    /// When the sources had been copied.
    pub(crate) captured: Option<Moment>,
    /// When the large directories had been copied or mounted.
    pub(crate) filled: Option<Moment>,
    pub(crate) large: Vec<LargeDirectory>,
    /// The commit that the project had checked out.
    pub(crate) head: Option<String>,
    /// The commits of its branches and stashes.
    pub(crate) tips: BTreeSet<String>,
}

/// An ignored directory, or a repository's objects, that is left for last.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct LargeDirectory {
    /// Relative to the copy.
    pub(crate) path: PathBuf,
    /// Absolute. The objects of a linked worktree lie outside the project.
    pub(crate) source: PathBuf,
    /// The number of the layer that holds what was written to it, while it is an overlay.
    pub(crate) layer: Option<usize>,
    /// Whether it is mounted as it is, read-only, in the place of an overlay.
    #[serde(default)]
    pub(crate) is_borrowed: bool,
}

/// A change time, which is read from a file so that it is on the clock that stamps files.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Moment {
    seconds: i64,
    nanoseconds: i64,
}

impl Moment {
    pub(crate) fn now(directory: &Path) -> Result<Self, Error> {
        let metadata = tempfile::tempfile_in(directory).and_then(|file| file.metadata());
        Ok(Self::changed(&metadata.on("write in", directory)?))
    }

    pub(crate) fn changed(metadata: &fs::Metadata) -> Self {
        Self { seconds: metadata.ctime(), nanoseconds: metadata.ctime_nsec() }
    }
}

impl State {
    pub(crate) fn new(project: PathBuf, placement: Placement, began: Moment) -> Self {
        let large = Vec::new();
        Self {
            version: FORMAT,
            project,
            placement,
            began,
            captured: None,
            filled: None,
            large,
            head: None,
            tips: BTreeSet::new(),
        }
    }

    pub(crate) fn read(directory: &Path) -> Result<Self, Error> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        let path = directory.join(FILE_NAME);
        let bytes = fs::read(&path).on("read", &path)?;
        if serde_json::from_slice(&bytes).is_ok_and(|file: Versioned| file.version > FORMAT) {
            return Err(Error::NewerFormat(path));
        }
        serde_json::from_slice(&bytes).map_err(|_| Error::Damaged(path))
    }

    pub(crate) fn write(&self, directory: &Path) -> Result<(), Error> {
        let path = directory.join(FILE_NAME);
        let json = serde_json::to_vec(self).map_err(io::Error::from);
        json.and_then(|json| nur_fs::replace(&path, json)).on("write", &path)
    }
}

/// The paths inside a copy's directory.
#[derive(Clone, Debug)]
pub(crate) struct Paths {
    pub(crate) directory: PathBuf,
    /// Has the project's own name, which some tools take for the package's.
    pub(crate) tree: PathBuf,
}

impl Paths {
    pub(crate) fn new(directory: PathBuf, project: &Path) -> Self {
        let tree = directory.join("copy").join(project.file_name().unwrap_or("project".as_ref()));
        Self { directory, tree }
    }

    pub(crate) fn baseline(&self) -> PathBuf {
        self.directory.join("baseline")
    }

    pub(crate) fn layer(&self, number: usize) -> PathBuf {
        self.directory.join("layers").join(number.to_string())
    }

    /// Where the files that were written to a large directory really are.
    pub(crate) fn written_to(&self, large: &LargeDirectory) -> PathBuf {
        large.layer.map_or_else(|| self.tree.join(&large.path), |number| self.layer(number).join("upper"))
    }
}
