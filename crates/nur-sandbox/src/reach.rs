//! Whether a policy can be enforced, found without building any wall.

use std::path::PathBuf;

use crate::{
    layout::{Layout, Policy, is_within},
    sandbox::Options,
    snapshot::Snapshot,
};

impl Policy {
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
