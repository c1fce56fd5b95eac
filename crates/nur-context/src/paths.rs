//! Paths as the person types and reads them.

use std::path::{Path, PathBuf};

use crate::places::Places;

impl Places {
    /// The project's root, or the working directory where there is no project.
    pub fn root(&self) -> &Path {
        self.project.as_deref().unwrap_or(&self.cwd)
    }

    /// A path that the person typed.
    pub fn resolve(&self, name: &str) -> PathBuf {
        nur_fs::absolute(name, &self.cwd, self.user_home.as_deref())
    }

    /// A path as short as the person would write it.
    pub fn abbreviate(&self, path: &Path) -> String {
        let in_home = || Some(Path::new("~").join(path.strip_prefix(self.user_home.as_ref()?).ok()?));
        let short = path.strip_prefix(&self.cwd).ok().map(PathBuf::from).or_else(in_home);
        short.as_deref().unwrap_or(path).display().to_string()
    }
}
