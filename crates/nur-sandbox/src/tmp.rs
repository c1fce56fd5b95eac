//! The directory that takes the place of `/tmp`, with namespaces.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use parking_lot::Mutex;

use crate::{Error, scratch::make_dir};

const TMP: &str = "/tmp";

pub(crate) struct PrivateTmp {
    root: PathBuf,
    /// The host's entries that have been shown in it. Each leaves an empty mount point there.
    shown: Mutex<BTreeSet<PathBuf>>,
}

impl PrivateTmp {
    pub(crate) fn new(scratch: &Path) -> Result<Self, Error> {
        Ok(Self { root: make_dir(&scratch.join("root-tmp"))?, shown: Mutex::default() })
    }

    pub(crate) fn root(&self) -> &Path {
        &self.root
    }

    /// Where a path below `/tmp` is kept, unless commands see the host's file there.
    pub(crate) fn locate(&self, path: &Path) -> Option<PathBuf> {
        let below = path.strip_prefix(TMP).ok().filter(|below| below.iter().all(|name| name != ".."))?;
        let entry = Path::new(TMP).join(below.iter().next()?);
        (self.is_own(&entry) || entry.symlink_metadata().is_err()).then(|| self.root.join(below))
    }

    /// Whether a command, or a tool, has made this entry of `/tmp`. It then hides the host's.
    pub(crate) fn is_own(&self, entry: &Path) -> bool {
        let own = entry.strip_prefix(TMP).map(|name| self.root.join(name));
        own.is_ok_and(|own| own.symlink_metadata().is_ok()) && !self.shown.lock().contains(entry)
    }

    #[cfg(target_os = "linux")]
    pub(crate) fn note_shown(&self, entries: &BTreeSet<PathBuf>) {
        self.shown.lock().extend(entries.iter().cloned());
    }
}
