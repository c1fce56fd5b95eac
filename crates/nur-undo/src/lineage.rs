//! Follows files through the renames that were saved by name alone, to find what each once held.

use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

use crate::{
    entry::{Entry, Source, Version},
    steps::{Library, Step},
};

#[derive(Default)]
pub(crate) struct Lineage {
    files: Vec<File>,
    /// The file that each path held before the steps, if any.
    first: FxHashMap<PathBuf, Option<usize>>,
    /// The file that it holds after them.
    last: FxHashMap<PathBuf, usize>,
}

struct File {
    last_name: PathBuf,
    /// Its name and content just before it was first edited.
    unedited: Option<(PathBuf, Entry)>,
}

impl Lineage {
    pub(crate) fn of(steps: &[Step]) -> Self {
        let mut lineage = Self::default();
        for step in steps {
            match step {
                Step::Edit(edit) => {
                    let file = lineage.take(&edit.path, edit.before != Entry::Absent);
                    lineage.files[file].unedited.get_or_insert_with(|| (edit.path.clone(), edit.before));
                    if edit.after != Entry::Absent {
                        lineage.put(file, &edit.path);
                    }
                }
                Step::Move { from, to } => {
                    let file = lineage.take(from, true);
                    lineage.put(file, to);
                }
            }
        }
        lineage
    }

    fn take(&mut self, path: &Path, exists: bool) -> usize {
        self.last.remove(path).unwrap_or_else(|| {
            let file = self.files.len();
            self.files.push(File { last_name: path.into(), unedited: None });
            self.first.entry(path.into()).or_insert(exists.then_some(file));
            file
        })
    }

    fn put(&mut self, file: usize, path: &Path) {
        self.files[file].last_name = path.into();
        self.first.entry(path.into()).or_insert(None);
        self.last.insert(path.into(), file);
    }

    /// What to compare the file at a path with: the one that was there, or else itself as it was under
    /// its old name. `None` if it was only renamed, or that content is not to be had.
    pub(crate) fn earlier(&self, library: &Library, path: &Path) -> Option<Version> {
        let present = *self.last.get(path)?;
        let file = self.first.get(path)?.unwrap_or(present);
        let version = match &self.files[file] {
            File { unedited: Some((name, entry)), .. } => library.version(name, *entry),
            File { last_name, .. } if file != present => Version::at(last_name).ok()?,
            File { .. } => return None,
        };
        (version.entry.digest().is_none() || !matches!(version.source, Source::Missing)).then_some(version)
    }
}
