//! Commits that only the copy holds, and that are no part of its files: a branch that was left, or a stash.

use std::{collections::BTreeSet, path::PathBuf};

use nur_changes::{FileChange, Version};

use crate::{
    repository::{Git, GitDirectories},
    work::Work,
};

const STASH: &str = "refs/stash";

pub(crate) struct Stranded {
    /// The project's git, with the copy's objects too.
    git: Git,
    /// Each commit, with its ref.
    commits: Vec<(String, String)>,
}

impl Stranded {
    /// `None` with no repository.
    pub(crate) fn in_copy(work: &Work) -> Option<Self> {
        let tree = &work.paths.tree;
        let project = GitDirectories::of(&work.state.project.join(".git"), ToOwned::to_owned)?;
        let user = Git::new(&project.own, &work.state.project);
        let git = user.clone().borrowing(&tree.join(".git/objects"));
        let copy = Git::new(&tree.join(".git"), tree).borrowing(&project.common.join("objects"));
        let branches =
            copy.line(&["for-each-ref", "--format=%(objectname) %(refname)", "refs/heads"], b"").ok()?;
        let stashes = copy.line(&["rev-list", "--walk-reflogs", STASH], b"").unwrap_or_default();
        let all: Vec<_> = branches
            .lines()
            .filter_map(|line| line.split_once(' '))
            .chain(stashes.lines().map(|id| (id, STASH)))
            .collect();
        let ids: String = all.iter().flat_map(|(id, _)| [id, "\n"]).collect();
        let known = user.line(&["cat-file", "--batch-check"], ids.as_bytes()).ok()?;
        let is_checked_out = |id| copy.run(&["merge-base", "--is-ancestor", id, "HEAD"], b"").is_ok();
        let new = all
            .iter()
            .zip(known.lines())
            .filter(|((id, _), line)| line.ends_with(" missing") && !is_checked_out(id));
        Some(Self { git, commits: new.map(|((id, name), _)| ((*id).into(), (*name).into())).collect() })
    }

    pub(crate) fn refs(&self) -> BTreeSet<String> {
        self.commits.iter().map(|(_, name)| name.clone()).collect()
    }

    /// Work on a file that was stashed began from the commit `base`, not from the user's uncommitted
    /// version, which a landing would otherwise take back. Says whether any file was such a one.
    pub(crate) fn rebase_stashed(&self, base: &str, files: &mut [FileChange]) -> bool {
        let mut stashed = BTreeSet::<PathBuf>::new();
        for (id, _) in self.commits.iter().filter(|(_, name)| name == STASH) {
            stashed.extend(
                self.git.paths(&["diff-tree", "-r", "-z", "--name-only", base, id]).unwrap_or_default(),
            );
            let untracked = self.git.paths(&["ls-tree", "-r", "-z", "--name-only", &format!("{id}^3")]);
            stashed.extend(untracked.unwrap_or_default());
        }
        let mut is_any = false;
        for file in files.iter_mut().filter(|file| stashed.contains(&file.path)) {
            let ((Version::File { mode, .. }, _) | (_, Version::File { mode, .. })) =
                (&file.before, &file.after)
            else {
                continue;
            };
            let committed =
                self.git.run(&["cat-file", "--filters", &format!("{base}:{}", file.path.display())], b"");
            let committed = committed.map_or(Version::Absent, |bytes| Version::File { mode: *mode, bytes });
            is_any |= committed != file.before;
            file.before = committed;
        }
        is_any
    }
}
