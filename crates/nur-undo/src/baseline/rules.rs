//! Which paths are ignored. `.gitignore` files count with or without a repository.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::head::git_directories;

pub(super) const FILE_NAME: &str = ".gitignore";

#[derive(Debug)]
pub(super) struct Rules {
    root: PathBuf,
    directories: HashMap<PathBuf, (Vec<u8>, Gitignore)>,
}

impl Rules {
    pub(super) fn new(root: &Path) -> Self {
        Self { root: root.into(), directories: HashMap::new() }
    }

    /// Reads a directory's rules afresh, and says whether they have changed.
    pub(super) fn load(&mut self, directory: &Path) -> bool {
        let exclude = (directory == self.root).then(|| git_directories(directory).1.join("info/exclude"));
        let files: Vec<_> =
            exclude.into_iter().chain([directory.join(FILE_NAME)]).filter(|file| file.is_file()).collect();
        if files.is_empty() {
            return self.directories.remove(directory).is_some();
        }
        let source: Vec<u8> = files.iter().flat_map(|file| std::fs::read(file).unwrap_or_default()).collect();
        if self.directories.get(directory).is_some_and(|(known, _)| *known == source) {
            return false;
        }
        let mut builder = GitignoreBuilder::new(directory);
        for file in files {
            // A line that cannot be read ignores nothing, which only brings more within reach.
            builder.add(file);
        }
        self.directories
            .insert(directory.into(), (source, builder.build().unwrap_or_else(|_| Gitignore::empty())));
        true
    }

    pub(super) fn ignores(&self, path: &Path, is_directory: bool) -> bool {
        let nearest_first = path.ancestors().skip(1).filter_map(|directory| self.directories.get(directory));
        match nearest_first
            .map(|(_, rules)| rules.matched(path, is_directory))
            .find(|verdict| !verdict.is_none())
        {
            Some(verdict) => verdict.is_ignore(),
            // Cargo, among others, marks its output so.
            None => is_directory && path.join("CACHEDIR.TAG").exists(),
        }
    }
}
