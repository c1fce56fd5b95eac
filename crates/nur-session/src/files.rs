//! The names and permissions of one session's files.

use std::{
    fs::{DirBuilder, File, OpenOptions},
    io,
    os::unix::fs::{DirBuilderExt, OpenOptionsExt},
    path::{Path, PathBuf},
};

pub(crate) const JOURNAL: &str = ".jsonl";
pub(crate) const HEAD: &str = ".json";
pub(crate) const PREVIOUS_HEAD: &str = ".json.bak";
pub(crate) const PRECOMPACT_HEAD: &str = ".precompact.bak";
pub(crate) const STATUS: &str = ".status.json";

#[derive(Clone, Debug)]
pub(crate) struct Files {
    directory: PathBuf,
    pub(crate) id: String,
}

impl Files {
    pub(crate) fn new(directory: &Path, id: impl Into<String>) -> Self {
        Self { directory: directory.into(), id: id.into() }
    }

    pub(crate) fn path(&self, suffix: &str) -> PathBuf {
        self.directory.join([&self.id, suffix].concat())
    }

    pub(crate) fn create_journal(&self) -> io::Result<File> {
        DirBuilder::new().recursive(true).mode(0o700).create(&self.directory)?;
        private().read(true).append(true).create_new(true).open(self.path(JOURNAL))
    }
}

/// A conversation holds source code and whatever commands printed, so only its owner reads it.
pub(crate) fn private() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.mode(0o600);
    options
}
