//! Other systems report changes late, so an empty queue would prove nothing.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

/// On this system a watcher knows nothing, and its user scans instead.
#[derive(Debug, Default)]
pub struct Watcher;

impl Watcher {
    pub fn new() -> Self {
        Self
    }

    pub fn of_finished_writes() -> Self {
        Self
    }

    pub fn off() -> Self {
        Self
    }

    pub fn add(&mut self, _directory: &Path) {}

    pub fn forget(&mut self, _directory: &Path) {}

    pub fn signal(&self) -> Option<std::os::fd::OwnedFd> {
        None
    }

    pub fn drain_each(&mut self, _visit: impl FnMut(PathBuf, bool)) -> bool {
        false
    }

    pub fn drain(&mut self) -> Option<BTreeSet<PathBuf>> {
        None
    }
}
