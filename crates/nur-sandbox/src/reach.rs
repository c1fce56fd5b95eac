//! What can be told of a policy without building any wall.

use std::path::PathBuf;

use crate::{
    git,
    layout::{Layout, Policy, is_within},
    options::Options,
    snapshot::Snapshot,
};

impl Policy {
    /// The protected files to which the git in a command would give content that is newer than the
    /// session, as far as that can be told beforehand. Unless the command runs with
    /// [`Lending::Approved`](crate::Lending::Approved), it will be taken back. This runs git.
    pub fn unapproved_checkout(&self, options: &Options, command: &str) -> Vec<PathBuf> {
        let changes = git::foresee(&options.history(&self.project), &Layout::lendable(self), command);
        changes.into_iter().filter(|change| !change.is_old).map(|change| change.file).collect()
    }

    /// Whether every path can be hidden, kept read-only or put back. `is_landlock` is asked only if
    /// the answer depends on it. This reads the disk.
    pub fn is_enforceable(&self, options: &Options, is_landlock: impl FnOnce() -> bool) -> bool {
        let (layout, _) = Layout::new(self, options, Vec::new());
        let can_put_back = |paths: &[PathBuf]| paths.iter().all(|path| Snapshot::of(path).is_some());
        let needs_mounts = || {
            layout.hidden.iter().any(|path| is_within(path, &layout.writable))
                || !can_put_back(&layout.protected)
        };
        can_put_back(&layout.unanchored) && !(needs_mounts() && is_landlock())
    }
}
