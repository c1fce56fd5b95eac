//! The layout of the store, and its bound.
//!
//! ```text
//! version
//! PROJECT/baseline.pack, baseline.index   a cache of the tree
//! PROJECT/ID.prompt                       what a prompt changed
//! PROJECT/ID.pending, then ID.undo        what an undo is changing, then what it changed
//! PROJECT/ID.redo                         what the redo of that undo replaced
//! PROJECT/ID.copy                         a version that a conflict kept from being restored
//! PROJECT/SESSION.reverted                paths that a session has yet to hear of
//! ```

use std::{
    fs::{self, DirBuilder, File},
    io,
    os::unix::{
        ffi::OsStrExt,
        fs::{DirBuilderExt, OpenOptionsExt},
    },
    path::{Path, PathBuf},
    time::{SystemTime, UNIX_EPOCH},
};

use crate::{
    Error, Options,
    entry::Digest,
    error::{At, found},
};

const VERSION: &str = "1";
/// Keeps listing the store quick when its files are tiny.
const MAX_FILES: usize = 10_000;

/// One project's part of the store.
#[derive(Clone, Debug)]
pub(crate) struct Store {
    base: PathBuf,
    pub directory: PathBuf,
    max_bytes: u64,
}

impl Store {
    pub(crate) fn new(options: &Options) -> Self {
        let directory = options.store.join(Digest::of(options.root.as_os_str().as_bytes()).hex());
        Self { base: options.store.clone(), directory, max_bytes: options.max_store_bytes }
    }

    /// Whether the store exists. One in another format is an error.
    fn exists(&self) -> Result<bool, Error> {
        let path = self.base.join("version");
        match found(fs::read_to_string(&path)).at(&path)?.as_deref().map(str::trim) {
            None | Some("") => Ok(false),
            Some(VERSION) => Ok(true),
            Some(other) => Err(Error::Version { path: self.base.clone(), found: other.into() }),
        }
    }

    pub(crate) fn create(&self) -> Result<(), Error> {
        let exists = self.exists()?;
        DirBuilder::new().recursive(true).mode(0o700).create(&self.directory).at(&self.directory)?;
        let path = self.base.join("version");
        if exists { Ok(()) } else { nur_fs::replace(&path, VERSION).at(&path) }
    }

    /// A name that sorts after every earlier one.
    pub(crate) fn new_path(&self, extension: &str) -> PathBuf {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos();
        self.directory.join(format!("{now:020}-{}.{extension}", std::process::id()))
    }

    /// Oldest first.
    pub(crate) fn list(&self, extension: &str) -> Result<Vec<PathBuf>, Error> {
        if !self.exists()? {
            return Ok(Vec::new());
        }
        let mut paths = children(&self.directory).at(&self.directory)?;
        paths.retain(|path| path.extension().is_some_and(|found| found == extension));
        paths.sort();
        Ok(paths)
    }

    /// Waits until no other process is undoing or redoing in this project.
    pub(crate) fn lock(&self) -> Result<Locked, Error> {
        let directory = File::open(&self.directory).at(&self.directory)?;
        directory.lock().at(&self.directory)?;
        Ok(Locked(directory))
    }

    /// Deletes files of any project, oldest first, until the store is within its bound.
    pub(crate) fn trim(&self) -> Result<(), Error> {
        if !self.exists()? {
            return Ok(());
        }
        let projects = children(&self.base).at(&self.base)?;
        let mut files: Vec<_> = (projects.iter().flat_map(|project| children(project).unwrap_or_default()))
            .filter_map(|path| {
                let metadata = path.symlink_metadata().ok()?;
                Some((metadata.modified().ok()?, path, metadata.len()))
            })
            .collect();
        files.sort();
        let mut count = files.len();
        let mut bytes: u64 = files.iter().map(|(.., len)| len).sum();
        for (_, path, len) in files {
            if bytes <= self.max_bytes && count <= MAX_FILES {
                break;
            }
            if path.extension().is_some_and(|extension| extension == "pending") || is_in_use(&path) {
                continue;
            }
            found(fs::remove_file(&path)).at(&path)?;
            (bytes, count) = (bytes - len, count - 1);
            // Fails unless that was the project's last file.
            let _ = path.parent().map(fs::remove_dir);
        }
        Ok(())
    }
}

/// A file that is locked until dropped.
#[derive(Debug)]
pub(crate) struct Locked(pub File);

impl Drop for Locked {
    fn drop(&mut self) {
        // Closing would not do: a forked child may hold the descriptor too.
        let _ = self.0.unlock();
    }
}

/// Whether a process has the file locked.
pub(crate) fn is_in_use(path: &Path) -> bool {
    File::open(path)
        .is_ok_and(|file| matches!(Locked(file).0.try_lock_shared(), Err(fs::TryLockError::WouldBlock)))
}

/// Options for a file that is only appended to, and that only its owner may read.
pub(crate) fn private() -> fs::OpenOptions {
    let mut options = File::options();
    options.read(true).append(true).mode(0o600);
    options
}

fn children(directory: &Path) -> io::Result<Vec<PathBuf>> {
    found(fs::read_dir(directory))?.into_iter().flatten().map(|entry| Ok(entry?.path())).collect()
}
