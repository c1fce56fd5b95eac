//! A repository's refs, whichever way it stores them.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
};

/// The contents of a repository's ref files and reflogs, by their paths in the git directory.
pub type Files = BTreeMap<PathBuf, Vec<u8>>;

pub(crate) const STASH: &str = "refs/stash";
pub(crate) const REMOTES: &str = "refs/remotes/";
pub(crate) const SYMBOLIC: &str = "ref: ";
/// Git follows no more symbolic refs than this.
const MAX_DEPTH: usize = 5;

#[derive(Clone, Debug, Default)]
pub(crate) struct Refs {
    /// An object's id, or `ref: NAME`. A linked work tree's head is `worktrees/NAME/HEAD`.
    pub values: BTreeMap<String, String>,
    /// Oldest first.
    pub stash: Vec<StashEntry>,
    /// The remote-tracking refs whose reflog ends with a push.
    pub pushed: BTreeSet<String>,
    /// The remote-tracking refs that have a reflog.
    pub logged: BTreeSet<String>,
    /// The entries in the reflogs of the heads: a commit, and the message.
    pub moves: BTreeSet<(String, String)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct StashEntry {
    pub commit: String,
    /// The rest of its reflog line, or only the message where there are no lines.
    pub note: String,
}

impl Refs {
    pub(crate) fn get(&self, name: &str) -> Option<&str> {
        self.values.get(name).map(String::as_str)
    }

    /// The branch that a head is on.
    pub(crate) fn branch(&self, head: &str) -> Option<&str> {
        self.get(head)?.strip_prefix(SYMBOLIC)
    }

    pub(crate) fn is_checked_out(&self, branch: &str) -> bool {
        self.heads().any(|head| self.branch(head) == Some(branch))
    }

    pub(crate) fn object(&self, name: &str) -> Option<&str> {
        let chain = std::iter::successors(self.get(name), |value| self.get(value.strip_prefix(SYMBOLIC)?));
        chain.take(MAX_DEPTH).find(|value| is_object_id(value))
    }

    pub(crate) fn set(&mut self, name: &str, value: Option<&str>) {
        match value {
            Some(value) => self.values.insert(name.into(), value.into()),
            None => self.values.remove(name),
        };
    }

    pub(crate) fn objects(&self) -> impl Iterator<Item = &str> {
        self.values.values().map(String::as_str).filter(|value| is_object_id(value))
    }

    pub(crate) fn heads(&self) -> impl Iterator<Item = &str> {
        self.values.keys().map(String::as_str).filter(|name| is_head(name))
    }

    pub(crate) fn remotes(&self) -> impl Iterator<Item = (&str, &str)> {
        let all = self.values.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        all.filter(|(name, value)| name.starts_with(REMOTES) && is_object_id(value))
    }

    /// The names that have another value, or none, in `other`.
    pub(crate) fn differing<'a>(&'a self, other: &'a Self) -> BTreeSet<&'a str> {
        let names = self.values.keys().chain(other.values.keys()).map(String::as_str);
        names.filter(|name| self.get(name) != other.get(name)).collect()
    }
}

pub(crate) fn is_head(name: &str) -> bool {
    name == "HEAD" || name.starts_with("worktrees/") && name.ends_with("/HEAD") && !name.contains("/refs/")
}

pub(crate) fn is_object_id(text: &str) -> bool {
    matches!(text.len(), 40 | 64) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}
