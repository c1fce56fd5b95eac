//! The work that has been done in a copy, and the ways in which it can leave.

use std::{collections::BTreeSet, path::PathBuf};

use nur_changes::{Baseline, Changes, Edit, FileChange, Version, is_left_by_a_tool};

use super::PrivateCopy;
use crate::{
    branch::{self, Branch},
    error::Error,
    layers, packages,
    state::State,
    stranded::Stranded,
    work::Work,
};

impl PrivateCopy {
    /// What has been done in the copy.
    pub fn changes(&self) -> Result<Changes, Error> {
        Ok(self.baseline()?.changes(&self.paths.tree)?)
    }

    /// The ignored files and directories in which something has changed.
    pub fn changed_ignored(&self, changes: &Changes) -> Result<Vec<PathBuf>, Error> {
        Ok(self.work(&self.state.lock(), &self.baseline()?).changed_ignored(changes))
    }

    /// Whether anything ignored has changed that no build or install could make again.
    pub fn holds_ignored_work(&self, changes: &Changes) -> Result<bool, Error> {
        let is_derived =
            |directory: PathBuf| is_left_by_a_tool(&directory) || layers::holds_builds(&directory);
        // An overlay looks empty from outside, so the project's own directory is asked too.
        let is_work =
            |path: &PathBuf| !is_derived(self.tree().join(path)) && !is_derived(self.project().join(path));
        Ok(self.changed_ignored(changes)?.iter().any(is_work))
    }

    /// What would give the project's content back to the patched files of installed packages, and to
    /// the ignored files among `edited`. A landing leaves those behind. The copy must have been entered.
    pub fn ignored_edits(&self, changes: &Changes, edited: &[PathBuf]) -> Result<Vec<Edit>, Error> {
        let state = self.state.lock().clone();
        let baseline = self.baseline()?;
        let work = self.work(&state, &baseline);
        let mut written = BTreeSet::new();
        for directory in &changes.ignored_directories {
            if !layers::holds_builds(&self.root().join(directory)) {
                written.extend(work.files_written_in(directory).iter().map(|path| directory.join(path)));
            }
        }
        let mut paths = BTreeSet::from_iter(packages::patched(self.root(), &written));
        paths.extend(edited.iter().filter(|path| changes.is_ignored(path)).cloned());
        let mut edits = Vec::new();
        for path in paths {
            let version = Version::read(&self.original().reached_at, &path)?;
            if work.for_project(Version::read(self.root(), &path)?, Some(&path)) != version {
                edits.push(Edit { path, version });
            }
        }
        Ok(edits)
    }

    /// The contents of `changes`, as the project would hold them. With `paths`, only those at or below
    /// one of them, and then also the ignored files that are named.
    pub fn file_changes(&self, changes: &Changes, paths: &[PathBuf]) -> Result<Vec<FileChange>, Error> {
        self.work(&self.state.lock(), &self.baseline()?).file_changes(changes, paths)
    }

    /// The refs of commits that only the copy holds, and that its files do not show.
    pub fn stranded_refs(&self) -> Result<BTreeSet<String>, Error> {
        let stranded = Stranded::in_copy(&self.work(&self.state.lock(), &self.baseline()?));
        Ok(stranded.map(|stranded| stranded.refs()).unwrap_or_default())
    }

    /// Keeps `files` from taking back uncommitted work of the user's that was left in a stash or on a
    /// side branch of the copy. Says whether there was any.
    pub fn spare_work_set_aside(&self, files: &mut [FileChange]) -> Result<bool, Error> {
        let state = self.state.lock();
        let stranded = Stranded::in_copy(&self.work(&state, &self.baseline()?));
        Ok(stranded
            .zip(state.head.as_ref())
            .is_some_and(|(stranded, base)| stranded.rebase_set_aside(base, files)))
    }

    /// Makes a branch in the project's repository, with the commits made in the copy and one for the
    /// rest. It touches no file, index or other ref, and refuses a name that is taken.
    pub fn branch(&self, name: &str, message: &str) -> Result<Branch, Error> {
        let changes = self.changes()?;
        branch::make(&self.work(&self.state.lock(), &self.baseline()?), &changes, name, message)
    }

    fn work<'a>(&'a self, state: &'a State, baseline: &'a Baseline) -> Work<'a> {
        Work { paths: &self.paths, state, baseline, relocation: self.relocation() }
    }
}
