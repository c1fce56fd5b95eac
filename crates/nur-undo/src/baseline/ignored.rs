//! Which paths git would ignore. They are saved like any other, but last, so that they cannot crowd
//! out the source. `.gitignore` files count with or without a repository.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use ignore::gitignore::Gitignore;

#[derive(Debug, Default)]
pub(super) struct Ignored {
    rules: HashMap<PathBuf, Gitignore>,
}

impl Ignored {
    /// Reads a directory's rules afresh.
    pub(super) fn load(&mut self, directory: &Path) {
        let file = directory.join(".gitignore");
        if file.is_file() {
            self.rules.insert(directory.into(), Gitignore::new(file).0);
        }
    }

    /// By its own name, whatever holds of the directories above it.
    pub(super) fn contains(&self, path: &Path, is_directory: bool) -> bool {
        if self.rules.is_empty() {
            return false;
        }
        // Rules further up than this are too rare to be worth a look-up for each file.
        let nearest_first =
            path.ancestors().skip(1).take(16).filter_map(|directory| self.rules.get(directory));
        let mut verdicts = nearest_first.map(|rules| rules.matched(path, is_directory));
        verdicts.find(|verdict| !verdict.is_none()).is_some_and(|verdict| verdict.is_ignore())
    }
}
