//! Which refs go back.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    path::PathBuf,
};

use crate::{
    checked_out::CheckedOut,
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
    /// It holds work of someone else's that the work tree no longer has.
    OnlyCopy,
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
            Self::OnlyCopy => "it may hold the only copy of changes that you had not committed",
        })
    }
}

pub(crate) struct Change<'a> {
    pub before: &'a Refs,
    pub after: &'a Refs,
    pub now: &'a Refs,
    pub pushes: &'a [String],
    pub written: Option<&'a BTreeSet<PathBuf>>,
    pub has_conflicts: bool,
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
        if self.revert_stash(&mut target) {
            held.insert(STASH.into(), Why::OnlyCopy);
        }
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
        if self.is_on_its_remote(name, tip) {
            return Some(Why::Pushed);
        } else if self.holds_others_work(name, tip) {
            return Some(Why::OnlyCopy);
        }
        let mut known = self.commits_of_remotes();
        known.sort_unstable();
        let mut tracked: Vec<_> = now.remotes().map(|(_, value)| value).collect();
        tracked.retain(|value| known.binary_search(value).is_err());
        let untracked =
            now.values.iter().filter(|(name, value)| is_among(self.pushes, name) && is_object_id(value));
        let untracked: Vec<_> = untracked.map(|(_, value)| value.as_str()).collect();
        // A branch that is only moved to an older commit makes no commit of its own.
        known.extend(before.objects());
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

    /// What the remotes had already, or were found to have by a fetch, is not this change's work.
    fn commits_of_remotes(&self) -> Vec<&str> {
        let Self { before, after, .. } = self;
        let fetched = after.remotes().filter(|(name, _)| !after.pushed.contains(*name));
        let fetched = fetched.filter(|(name, value)| before.get(name) != Some(value));
        before.remotes().chain(fetched).map(|(_, value)| value).collect()
    }

    /// Whether a branch has been pushed with commits that it gained, even if another branch had them first.
    fn is_on_its_remote(&self, name: &str, tip: &str) -> bool {
        let Self { before, now, .. } = self;
        let Some((branch, old)) = name.strip_prefix("refs/heads").zip(before.object(name)) else {
            return false;
        };
        let pushed = now.remotes().filter(|(remote, value)| {
            remote.ends_with(branch) && now.pushed.contains(*remote) && before.get(remote) != Some(value)
        });
        let pushed: Vec<_> = pushed.map(|(_, value)| value).collect();
        matches!(self.shares_commits(tip, &pushed, &[old]), Ok(true))
    }

    /// Whether a branch was left since, with commits of files that the change itself did not write.
    fn holds_others_work(&self, name: &str, tip: &str) -> bool {
        let Self { before, after, now, .. } = self;
        let is_on_it = |refs: &Refs| refs.heads().any(|head| refs.branch(head) == Some(name));
        let Some(written) = self.written.filter(|_| is_on_it(after) && !is_on_it(now)) else { return false };
        let known: Vec<_> = before.objects().chain(self.commits_of_remotes()).collect();
        !self
            .git
            .files_committed(tip, &known)
            .is_ok_and(|files| files.iter().all(|file| written.contains(file)))
    }

    /// The files that came into the main work tree with commits that the change did not make.
    pub(crate) fn checked_out(&self) -> Result<Vec<CheckedOut>, Error> {
        let Self { before, after, git, .. } = self;
        let Some((old, tip)) =
            before.object("HEAD").zip(after.object("HEAD")).filter(|(old, tip)| old != tip)
        else {
            return Ok(Vec::new());
        };
        let known: Vec<_> = before.objects().chain(self.commits_of_remotes()).collect();
        let bases = git.bases(tip, &known)?;
        let is_merge = bases.iter().any(|base| base == old);
        let mut files = Vec::new();
        for base in bases.iter().filter(|base| *base != old) {
            let from = if is_merge {
                git.run(&["merge-base", old, base], "")?.trim().to_owned()
            } else {
                old.into()
            };
            let commits = [from, base.clone()];
            let changed = git.differences(&[&commits[0], base], "")?;
            files.extend(changed.into_iter().map(|path| CheckedOut { path, commits: commits.clone() }));
        }
        Ok(files)
    }

    /// Whether any commit leads to both `tip` and one of `others`, and to none of `known`.
    fn shares_commits(&self, tip: &str, others: &[&str], known: &[&str]) -> Result<bool, Error> {
        Ok(!others.is_empty()
            && self.git.count_commits(tip, known)?
                != self.git.count_commits(tip, &[others, known].concat())?)
    }

    /// Entries that the change added go, those that it dropped come back, and later ones stay on top.
    /// Returns whether any that it added had to stay.
    fn revert_stash(&self, target: &mut Refs) -> bool {
        let Self { before, after, now, .. } = self;
        if before.stash == after.stash && before.get(STASH) == after.get(STASH) {
            return false;
        }
        let has = |refs: &Refs, commit: &str| refs.stash.iter().any(|entry| entry.commit == commit);
        let old = before.stash.iter().filter(|entry| has(now, &entry.commit) || !has(after, &entry.commit));
        let stays = |commit| !has(before, commit) && (self.has_conflicts || !has(after, commit));
        let later = now.stash.iter().filter(|entry| stays(&entry.commit));
        let keeps_own = later.clone().any(|entry| has(after, &entry.commit));
        target.stash = old.chain(later).cloned().collect();
        let top = target.stash.last().map(|entry| entry.commit.clone());
        target.set(STASH, top.as_deref());
        keeps_own
    }
}

fn clash(name: &str, other: &str) -> bool {
    let is_below =
        |inner: &str, outer: &str| inner.strip_prefix(outer).is_some_and(|rest| rest.starts_with('/'));
    is_below(name, other) || is_below(other, name)
}
