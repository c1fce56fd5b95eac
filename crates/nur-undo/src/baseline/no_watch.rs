//! Other kernels report changes late, with no way to wait for them, so every look is a scan.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

#[derive(Debug)]
pub(super) struct Watcher;

impl Watcher {
    pub(super) fn new(_wanted: bool) -> Self {
        Self
    }

    pub(super) fn add(&mut self, _directory: &Path) {}

    pub(super) fn drain(&mut self) -> Option<BTreeSet<PathBuf>> {
        None
    }
}
