//! What other people have done in a repository between the steps or since, which refs alone do not show.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::{Path, PathBuf},
};

use nur_git::Part;

use super::draft::Draft;
use crate::{
    disk,
    entry::{Entry, Version},
    steps::Edit,
};

/// A repository, with the steps' edits to its git directory.
pub(super) struct Since<'a> {
    pub git: &'a Path,
    pub edits: &'a [&'a Edit],
}

impl Since<'_> {
    /// The branches with someone else's move between two of the edits.
    pub(super) fn built_upon(&self) -> BTreeSet<String> {
        let heads = self.git.join("refs/heads");
        let mut left = BTreeMap::new();
        let moves =
            self.edits.iter().filter(|edit| edit.path.starts_with(&heads) && edit.after.digest().is_some());
        let resumed =
            moves.filter(|edit| left.insert(&edit.path, edit.after).is_some_and(|last| last != edit.before));
        resumed.filter_map(|edit| Some(edit.path.strip_prefix(self.git).ok()?.to_str()?.into())).collect()
    }

    /// The branches that others are rebasing, and the heads of new work trees that they have worked in.
    pub(super) fn refs_in_use(&self, draft: &Draft) -> BTreeSet<String> {
        let linked = disk::list(&self.git.join("worktrees")).unwrap_or_default();
        let linked: Vec<_> = linked.iter().map(|name| Path::new("worktrees").join(name)).collect();
        let rebases = linked.iter().map(PathBuf::as_path).chain([Path::new("")]).flat_map(|worktree| {
            ["rebase-merge", "rebase-apply"].map(|state| worktree.join(state).join("head-name"))
        });
        let rebased = rebases.filter(|name| !self.is_as_left(name)).filter_map(|name| self.line(&name));
        let is_worked_in = |worktree: &&PathBuf| {
            let is_new = self.last(&worktree.join("gitdir")).is_some_and(|edit| edit.before == Entry::Absent);
            let dot_git = self.line(&worktree.join("gitdir")).map(|path| self.git.join(worktree).join(path));
            let tree = dot_git.and_then(|dot_git| dot_git.parent()?.canonicalize().ok());
            let has_edits =
                tree.is_some_and(|tree| draft.conflicts.keys().any(|path| path.starts_with(&tree)));
            is_new && (has_edits || !self.is_as_left(&worktree.join("index")))
        };
        let heads =
            linked.iter().filter(is_worked_in).map(|worktree| worktree.join("HEAD").display().to_string());
        rebased.chain(heads).collect()
    }

    pub(super) fn has_ended_merge(&self) -> bool {
        let mark = Path::new("MERGE_HEAD");
        self.last(mark).is_some_and(|edit| edit.after != Entry::Absent) && !self.is_as_left(mark)
    }

    /// Whether the steps deleted objects, which come back only with the undo.
    pub(super) fn lacks_objects(&self) -> bool {
        let is_object =
            |path: &Path| path.strip_prefix(self.git).is_ok_and(|name| Part::of(name) == Part::Object);
        self.edits.iter().any(|edit| edit.before.digest().is_some() && is_object(&edit.path))
    }

    fn last(&self, name: &Path) -> Option<&Edit> {
        let path = self.git.join(name);
        self.edits.iter().copied().rfind(|edit| edit.path == path)
    }

    /// A file that the steps did not touch is as they left it only if there is none.
    fn is_as_left(&self, name: &Path) -> bool {
        let left = self.last(name).map_or(Entry::Absent, |edit| edit.after);
        Version::at(&self.git.join(name)).is_ok_and(|now| now.entry == left)
    }

    fn line(&self, name: &Path) -> Option<String> {
        Some(fs::read_to_string(self.git.join(name)).ok()?.trim_end().into())
    }
}
