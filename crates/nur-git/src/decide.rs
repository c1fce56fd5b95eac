//! Which refs go back.

use std::{collections::BTreeMap, fmt};

use crate::{
    command::Git,
    error::Error,
    refs::{REMOTES, Refs, STASH, is_head, is_object_id},
    shell::is_among,
};

/// Why a ref stays where it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Why {
    MovedSince,
    Pushed,
    /// A command may have pushed it and left no trace, or git could not say.
    MaybePushed,
    /// It is a branch that would be deleted from under a work tree.
    CheckedOut,
    /// It is a head, and the branch that it is on stays.
    BranchStays,
    /// Its name and another's cannot both exist, as with `a` and `a/b`.
    NameTaken,
}

impl fmt::Display for Why {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::MovedSince => "it has moved since",
            Self::Pushed => "a commit that it gained has been pushed",
            Self::MaybePushed => "its commit may have been pushed",
            Self::CheckedOut => "it is checked out",
            Self::BranchStays => "the branch that it is on stays",
            Self::NameTaken => "another ref's name is in its way",
        })
    }
}

pub(crate) struct Change<'a> {
    pub before: &'a Refs,
    pub after: &'a Refs,
    pub now: &'a Refs,
    pub pushes: &'a [String],
    pub git: Git<'a>,
}

impl Change<'_> {
    /// The refs as they should be, and those that stay.
    pub(crate) fn revert(&self) -> (Refs, BTreeMap<String, Why>) {
        let Self { before, after, now, .. } = self;
        let mut target = (*now).clone();
        let mut held = BTreeMap::new();
        let mut names = before.differing(after);
        names.retain(|name| *name != STASH && now.get(name) != before.get(name));
        let (heads, others): (Vec<_>, Vec<_>) = names.into_iter().partition(|name| is_head(name));
        for &name in others.iter().chain(&heads) {
            if name.starts_with(REMOTES) {
                // Git deletes a ref's log with it, so this one was lost some other way.
                if now.get(name).is_none() && after.get(name).is_none() && now.logged.contains(name) {
                    target.set(name, before.get(name));
                }
                continue;
            }
            match self.reason_to_stay(name, &held) {
                Some(why) => drop(held.insert(name.to_owned(), why)),
                None => target.set(name, before.get(name)),
            }
        }
        for name in others {
            let is_on_it = |refs: &Refs| refs.heads().any(|head| refs.branch(head) == Some(name));
            let why = match (now.get(name), target.get(name)) {
                (Some(_), None) if is_on_it(&target) && !is_on_it(before) => Why::CheckedOut,
                (None, Some(_)) if target.values.keys().any(|other| clash(name, other)) => Why::NameTaken,
                _ => continue,
            };
            target.set(name, now.get(name));
            held.insert(name.to_owned(), why);
        }
        self.revert_stash(&mut target);
        (target, held)
    }

    fn reason_to_stay(&self, name: &str, held: &BTreeMap<String, Why>) -> Option<Why> {
        let Self { before, after, now, .. } = self;
        if now.get(name) != after.get(name) {
            return Some(Why::MovedSince);
        }
        if let Some(branch) = now.branch(name) {
            let stays = held.contains_key(branch) || now.get(branch) != after.get(branch);
            return stays.then_some(Why::BranchStays);
        }
        let tip = after.get(name).filter(|value| is_object_id(value))?;
        // What the remotes had already, or were found to have by a fetch, is not this change's work.
        let fetched = after.remotes().filter(|(name, _)| !after.pushed.contains(*name));
        let fetched = fetched.filter(|(name, value)| before.get(name) != Some(value));
        let mut known: Vec<_> = before.remotes().chain(fetched).map(|(_, value)| value).collect();
        known.sort_unstable();
        let mut tracked: Vec<_> = now.remotes().map(|(_, value)| value).collect();
        tracked.retain(|value| known.binary_search(value).is_err());
        let untracked =
            now.values.iter().filter(|(name, value)| is_among(self.pushes, name) && is_object_id(value));
        let untracked: Vec<_> = untracked.map(|(_, value)| value.as_str()).collect();
        // A branch that is only moved to an older commit makes no commit of its own.
        known.extend(before.values.values().map(String::as_str).filter(|value| is_object_id(value)));
        let is_pushed_tag = name.starts_with("refs/tags/") && is_among(self.pushes, name);
        match self.shares_commits(tip, &tracked, &known) {
            Ok(true) => Some(Why::Pushed),
            Ok(false)
                if !is_pushed_tag && matches!(self.shares_commits(tip, &untracked, &known), Ok(false)) =>
            {
                None
            }
            _ => Some(Why::MaybePushed),
        }
    }

    /// Whether any commit leads to both `tip` and one of `others`, and to none of `known`.
    fn shares_commits(&self, tip: &str, others: &[&str], known: &[&str]) -> Result<bool, Error> {
        Ok(!others.is_empty()
            && self.git.count_commits(tip, known)?
                != self.git.count_commits(tip, &[others, known].concat())?)
    }

    /// Entries that the change added go, those that it dropped come back, and later ones stay on top.
    fn revert_stash(&self, target: &mut Refs) {
        let Self { before, after, now, .. } = self;
        if before.stash == after.stash && before.get(STASH) == after.get(STASH) {
            return;
        }
        let has = |refs: &Refs, commit: &str| refs.stash.iter().any(|entry| entry.commit == commit);
        let old = before.stash.iter().filter(|entry| has(now, &entry.commit) || !has(after, &entry.commit));
        let later =
            now.stash.iter().filter(|entry| !has(before, &entry.commit) && !has(after, &entry.commit));
        target.stash = old.chain(later).cloned().collect();
        let top = target.stash.last().map(|entry| entry.commit.clone());
        target.set(STASH, top.as_deref());
    }
}

fn clash(name: &str, other: &str) -> bool {
    let is_below =
        |inner: &str, outer: &str| inner.strip_prefix(outer).is_some_and(|rest| rest.starts_with('/'));
    is_below(name, other) || is_below(other, name)
}
