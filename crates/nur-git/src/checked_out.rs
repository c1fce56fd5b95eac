use std::path::{Path, PathBuf};

use crate::command::Git;

/// A file that a switch or a merge changed.
#[derive(Clone, Debug)]
pub struct CheckedOut {
    /// In the work tree.
    pub path: PathBuf,
    pub(crate) commits: [String; 2],
}

impl CheckedOut {
    /// What it was changed from and to, as the repository in `directory` holds them. `None` is no file.
    pub fn contents(&self, directory: &Path) -> [Option<Vec<u8>>; 2] {
        let git = Git { directory, objects: &directory.join("objects") };
        let contents = git.contents(&self.commits.each_ref().map(|commit| (commit.as_str(), &*self.path)));
        contents.ok().and_then(|contents| contents.try_into().ok()).unwrap_or_default()
    }
}
