//! Where git's HEAD points, read without git.

use std::{
    fs,
    path::{Path, PathBuf},
};

/// The directory of this work tree's own state, and the one that all its work trees share.
pub(crate) fn git_directories(root: &Path) -> (PathBuf, PathBuf) {
    let dot_git = root.join(".git");
    let own =
        line(&dot_git).and_then(|line| Some(root.join(line.strip_prefix("gitdir: ")?))).unwrap_or(dot_git);
    let common = line(&own.join("commondir")).map_or_else(|| own.clone(), |common| own.join(common));
    (own, common)
}

/// Text that changes with every commit, reset or switch. Empty without a repository.
pub(crate) fn position(root: &Path) -> String {
    let (own, common) = git_directories(root);
    let head = line(&own.join("HEAD")).unwrap_or_default();
    let Some(branch) = head.strip_prefix("ref: ") else { return head };
    let commit = line(&common.join(branch))
        .or_else(|| packed(&common, branch))
        .or_else(|| line(&own.join("reftable/tables.list")));
    format!("{branch} {}", commit.unwrap_or_default())
}

fn packed(common: &Path, branch: &str) -> Option<String> {
    let refs = line(&common.join("packed-refs"))?;
    let (commit, _) =
        refs.lines().filter_map(|line| line.split_once(' ')).find(|(_, name)| *name == branch)?;
    Some(commit.into())
}

fn line(path: &Path) -> Option<String> {
    // Opening a pipe would block.
    path.is_file().then(|| fs::read_to_string(path).ok())?.map(|text| text.trim().into())
}
