//! What was done in a copy, in the project's terms.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

use nur_changes::{Baseline, Change, Changes, Entry, FileChange, Version};

use crate::{
    error::Error,
    relocation::Relocation,
    state::{Moment, Paths, State},
};

/// Every run of Python writes these, and nobody would want them landed.
fn is_cache(directory: &Path) -> bool {
    ["__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache"]
        .iter()
        .any(|name| directory.ends_with(name))
}

pub(crate) struct Work<'a> {
    pub(crate) paths: &'a Paths,
    pub(crate) state: &'a State,
    pub(crate) baseline: &'a Baseline,
    pub(crate) relocation: Option<Relocation>,
}

impl Work<'_> {
    pub(crate) fn changed_ignored(&self, changes: &Changes) -> Vec<PathBuf> {
        let mut paths: BTreeSet<_> = changes.ignored.iter().map(|change| change.path.clone()).collect();
        let removed = self.baseline.ignored_directories().filter(|path| !self.paths.tree.join(path).exists());
        paths.extend(removed.map(Into::into));
        for directory in changes.ignored_directories.iter().filter(|directory| !is_cache(directory)) {
            let (real, since) = self.written_in(directory);
            let is_new =
                |metadata: &fs::Metadata| since.is_none_or(|since| Moment::changed(metadata) > since);
            let lost_or_gained = since.is_some() && real.metadata().is_ok_and(|metadata| is_new(&metadata));
            if lost_or_gained || Entry::all_below(&real, Path::new("")).any(|entry| is_new(&entry.metadata)) {
                paths.insert(directory.clone());
            }
        }
        paths.into_iter().collect()
    }

    pub(crate) fn file_changes(
        &self,
        changes: &Changes,
        paths: &[PathBuf],
    ) -> Result<Vec<FileChange>, Error> {
        let is_wanted =
            |change: &&Change| paths.is_empty() || paths.iter().any(|path| change.path.starts_with(path));
        let mut files = Vec::new();
        for Change { path, .. } in changes.sources.iter().filter(is_wanted) {
            let before = self.for_project(self.baseline.version(path)?, None);
            let after = self.for_project(Version::read(&self.paths.tree, path)?, None);
            files.push(FileChange { path: path.clone(), before, after });
        }
        for Change { path, .. } in changes.ignored.iter().filter(|change| paths.contains(&change.path)) {
            files.push(self.ignored_change(path, Version::read(&self.paths.tree, path)?)?);
        }
        for directory in &changes.ignored_directories {
            let named: Vec<_> = paths.iter().filter_map(|path| path.strip_prefix(directory).ok()).collect();
            if named.is_empty() {
                continue;
            }
            let (real, _) = self.written_in(directory);
            for path in self.files_written_in(directory) {
                if named.iter().any(|named| path.starts_with(named)) {
                    files.push(self.ignored_change(&directory.join(&path), Version::read(&real, &path)?)?);
                }
            }
        }
        Ok(files)
    }

    /// Relative to the ignored directory.
    pub(crate) fn files_written_in(&self, directory: &Path) -> Vec<PathBuf> {
        let (real, since) = self.written_in(directory);
        let is_written = |Entry { metadata, .. }: &Entry| {
            !metadata.is_dir() && since.is_none_or(|since| Moment::changed(metadata) > since)
        };
        Entry::all_below(&real, Path::new("")).filter(is_written).map(|entry| entry.path).collect()
    }

    /// Where an ignored directory's files are, and the time after which one counts as written. In an
    /// overlay's layer, all of them do.
    fn written_in(&self, directory: &Path) -> (PathBuf, Option<Moment>) {
        match self.state.large.iter().find(|large| large.path == directory) {
            Some(large) if large.layer.is_some() => (self.paths.written_to(large), None),
            Some(large) => (self.paths.written_to(large), self.state.filled),
            None => (self.paths.tree.join(directory), self.state.captured),
        }
    }

    /// The baseline has few ignored files. The project's own stands in, if it is untouched since.
    fn ignored_change(&self, path: &Path, after: Version) -> Result<FileChange, Error> {
        let project = &self.state.project;
        let is_untouched = |metadata: fs::Metadata| Moment::changed(&metadata) <= self.state.began;
        let before = if project.join(path).symlink_metadata().is_ok_and(is_untouched) {
            Version::read(project, path)?
        } else {
            self.for_project(self.baseline.version(path).unwrap_or(Version::Absent), Some(path))
        };
        Ok(FileChange { path: path.into(), before, after: self.for_project(after, Some(path)) })
    }

    /// Takes relocation back. The text of a file is relocated only if it is an ignored one.
    pub(crate) fn for_project(&self, version: Version, ignored: Option<&Path>) -> Version {
        let Some(back) = self.relocation.as_ref().map(Relocation::reversed) else { return version };
        match version {
            Version::Link(target) => Version::Link(back.path(&target).unwrap_or(target)),
            Version::File { mode, bytes } if ignored.is_some() => {
                Version::File { mode, bytes: back.text(&bytes).unwrap_or(bytes) }
            }
            version => version,
        }
    }
}
