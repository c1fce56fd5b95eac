use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::Arc,
};

use crate::git::{History, Past};

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// A program that calls [`enter_if_asked`](crate::enter_if_asked), usually this one.
    pub launcher: PathBuf,
    pub home: PathBuf,
    /// The system's temporary directory.
    pub temp_dir: PathBuf,
    /// A lasting directory for this project alone, which will hold its build caches.
    pub state_dir: PathBuf,
    /// The user's environment, which says where their proxy, caches and credentials are.
    pub env: BTreeMap<String, String>,
    /// Which commits are old.
    pub past: Past,
}

impl Options {
    pub(crate) fn var(&self, name: &str) -> Option<&str> {
        self.env.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    /// The directory that a variable names, if it is an absolute path.
    pub(crate) fn dir(&self, name: &str) -> Option<PathBuf> {
        self.var(name).map(PathBuf::from).filter(|path| path.is_absolute())
    }

    pub(crate) fn dir_or_home(&self, name: &str, default: &str) -> PathBuf {
        self.dir(name).unwrap_or_else(|| self.home.join(default))
    }

    pub(crate) fn history(&self, project: &Path) -> Arc<History> {
        self.past.of(project, &self.env)
    }

    pub(crate) fn has_program(&self, name: &str) -> bool {
        self.var("PATH").is_some_and(|dirs| std::env::split_paths(dirs).any(|dir| dir.join(name).exists()))
    }
}
