//! Walking the files that a search covers.

use std::path::Path;

use ignore::{DirEntry, WalkBuilder, WalkState};
use nur_model::{CancellationToken, ToolError};
use nur_walk::Walk;

use crate::workspace::Workspace;

impl Workspace {
    pub(super) fn walker(&self, root: &Path) -> WalkBuilder {
        Walk::seen_from(root, self.directory(), self.home.as_deref()).builder(|_| true)
    }

    /// Visits everything but directories, on several threads, each with a visitor of its own.
    pub(super) fn for_each_file<V: FnMut(&DirEntry) + Send>(
        &self,
        root: &Path,
        cancel: &CancellationToken,
        mut new_visitor: impl FnMut() -> V,
    ) -> Result<(), ToolError> {
        self.walker(root).build_parallel().run(|| {
            let mut visit = new_visitor();
            Box::new(move |entry| match entry {
                Ok(entry) if entry.file_type().is_some_and(|kind| !kind.is_dir()) => {
                    visit(&entry);
                    WalkState::Continue
                }
                _ if cancel.is_cancelled() => WalkState::Quit,
                _ => WalkState::Continue,
            })
        });
        if cancel.is_cancelled() { Err(interrupted()) } else { Ok(()) }
    }
}

pub(super) fn interrupted() -> ToolError {
    ToolError::Interrupted("The search was interrupted.".into())
}
