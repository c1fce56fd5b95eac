//! Commits that only the copy holds, and that are no part of its files: a branch that was left, or a stash.

use std::{collections::BTreeSet, path::PathBuf, slice};

use nur_changes::{FileChange, Version, merge};

use crate::{
    repository::{Git, GitDirectories},
    work::Work,
};

const STASH: &str = "refs/stash";

/// The commit of each branch and each stash, with its ref.
pub(crate) fn tips(git: &Git) -> Vec<(String, String)> {
    let branches = git
        .line(&["for-each-ref", "--format=%(objectname) %(refname)", "refs/heads"], b"")
        .unwrap_or_default();
    let stashes = git.line(&["rev-list", "--walk-reflogs", STASH], b"").unwrap_or_default();
    let all =
        branches.lines().filter_map(|line| line.split_once(' ')).chain(stashes.lines().map(|id| (id, STASH)));
    all.map(|(id, name)| (id.into(), name.into())).collect()
}

pub(crate) struct Stranded {
    project: PathBuf,
    user: Git,
    /// The project's git, with the copy's objects too.
    git: Git,
    commits: Vec<(String, String)>,
}

impl Stranded {
    /// `None` with no repository.
    pub(crate) fn in_copy(work: &Work) -> Option<Self> {
        let tree = &work.paths.tree;
        let project = work.state.project.clone();
        let directories = GitDirectories::of(&project.join(".git"), ToOwned::to_owned)?;
        let user = Git::new(&directories.own, &project);
        let copy = Git::new(&tree.join(".git"), tree).borrowing(&directories.common.join("objects"));
        let is_checked_out = |id: &str| copy.run(&["merge-base", "--is-ancestor", id, "HEAD"], b"").is_ok();
        let mut commits = tips(&copy);
        commits.retain(|(id, _)| !work.state.tips.contains(id) && !is_checked_out(id));
        Some(Self { project, git: user.clone().borrowing(&tree.join(".git/objects")), user, commits })
    }

    /// Those that the user has not fetched.
    pub(crate) fn refs(&self) -> BTreeSet<String> {
        let missing =
            self.commits.iter().filter(|(id, _)| self.user.run(&["cat-file", "-e", id], b"").is_err());
        missing.map(|(_, name)| name.clone()).collect()
    }

    /// Work on a file that was set aside began from the commit `base`, not from the user's uncommitted
    /// version, which a landing would otherwise take back. Says whether any file was such a one.
    pub(crate) fn rebase_set_aside(&self, base: &str, files: &mut [FileChange]) -> bool {
        let mut set_aside = BTreeSet::<PathBuf>::new();
        for (id, _) in &self.commits {
            set_aside.extend(
                self.git.paths(&["diff-tree", "-r", "-z", "--name-only", base, id]).unwrap_or_default(),
            );
            // A stash keeps untracked files in a third parent.
            let untracked = self.git.paths(&["ls-tree", "-r", "-z", "--name-only", &format!("{id}^3")]);
            set_aside.extend(untracked.unwrap_or_default());
        }
        let mut is_any = false;
        for file in files.iter_mut().filter(|file| set_aside.contains(&file.path)) {
            let ((Version::File { mode, .. }, _) | (_, Version::File { mode, .. })) =
                (&file.before, &file.after)
            else {
                continue;
            };
            let committed =
                self.git.run(&["cat-file", "--filters", &format!("{base}:{}", file.path.display())], b"");
            let before = committed.map_or(Version::Absent, |bytes| Version::File { mode: *mode, bytes });
            let rebased = FileChange { before, ..file.clone() };
            // One that clashes with the user's version was built on it after all.
            let merges =
                || merge(&self.project, slice::from_ref(&rebased)).is_ok_and(|it| it.conflicts.is_empty());
            if rebased.before != file.before && merges() {
                *file = rebased;
                is_any = true;
            }
        }
        is_any
    }
}
