//! Which refs go back.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    checked_out::CheckedOut,
    command::Git,
    error::Error,
    refs::{REMOTES, Refs, STASH, is_head, is_object_id},
    shell::is_among,
    states::{IsOwnEdit, States},
    why::Why,
};

pub(crate) struct Change<'a> {
    pub before: &'a Refs,
    pub after: &'a Refs,
    pub now: &'a Refs,
    pub states: &'a States,
    pub is_own_edit: Option<IsOwnEdit<'a>>,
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
        let dropped =
            before.stash.iter().filter(|entry| !now.stash.contains(entry)).map(|entry| &*entry.commit);
        let wanted = names.iter().filter_map(|name| before.get(name)).filter(|value| is_object_id(value));
        let gone = self.git.missing(wanted.chain(dropped).filter(|_| !self.states.lacks_objects));
        let (heads, others): (Vec<_>, Vec<_>) = names.into_iter().partition(|name| is_head(name));
        for &name in others.iter().chain(&heads) {
            let is_gone = before.get(name).is_some_and(|value| gone.contains(value));
            if name.starts_with(REMOTES) {
                // Git deletes a ref's log with it, so this one was lost some other way.
                if now.get(name).is_none()
                    && after.get(name).is_none()
                    && now.logged.contains(name)
                    && !is_gone
                {
                    target.set(name, before.get(name));
                }
                continue;
            }
            match self.reason_to_stay(name, &held).or(is_gone.then_some(Why::CommitGone)) {
                Some(why) => drop(held.insert(name.to_owned(), why)),
                None => target.set(name, before.get(name)),
            }
            if self.states.built_upon.contains(name) {
                held.entry(name.to_owned()).or_insert(Why::BuiltUpon);
            }
        }
        for name in others {
            let why = match (now.get(name), target.get(name)) {
                (Some(_), None) if target.is_checked_out(name) && !before.is_checked_out(name) => {
                    Why::CheckedOut
                }
                (None, Some(_)) if target.values.keys().any(|other| clash(name, other)) => Why::NameTaken,
                _ => continue,
            };
            target.set(name, now.get(name));
            held.insert(name.to_owned(), why);
        }
        held.extend(self.revert_stash(&mut target, &gone).map(|why| (STASH.into(), why)));
        (target, held)
    }

    fn reason_to_stay(&self, name: &str, held: &BTreeMap<String, Why>) -> Option<Why> {
        let Self { after, now, .. } = self;
        if now.get(name) != after.get(name) {
            return Some(Why::MovedSince);
        } else if self.states.in_use.contains(name) {
            return Some(Why::InUse);
        } else if self.is_newly_checked_out(name) {
            return Some(Why::CheckedOut);
        } else if self.has_lost_earlier_branch(name) {
            return Some(Why::EarlierBranchChanged);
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
        } else if self.holds_deleted_branch(name, tip) {
            return Some(Why::HoldsDeletedBranch);
        }
        let mut of_remotes = self.commits_of_remotes();
        of_remotes.sort_unstable();
        let mut tracked: Vec<_> = now.remotes().map(|(_, value)| value).collect();
        tracked.retain(|value| of_remotes.binary_search(value).is_err());
        let untracked = now
            .values
            .iter()
            .filter(|(name, value)| is_among(&self.states.pushes, name) && is_object_id(value));
        let untracked: Vec<_> = untracked.map(|(_, value)| value.as_str()).collect();
        // A branch that is only moved to an older commit makes no commit of its own.
        let known = self.commits_of_others();
        let is_pushed_tag = name.starts_with("refs/tags/") && is_among(&self.states.pushes, name);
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

    /// Whether someone else has put a work tree on a branch, whose files would not go back with it.
    fn is_newly_checked_out(&self, branch: &str) -> bool {
        let Self { before, after, now, .. } = self;
        let is_on_it = |refs: &Refs, head| refs.branch(head) == Some(branch);
        now.heads().any(|head| is_on_it(now, head) && !is_on_it(after, head) && !is_on_it(before, head))
    }

    /// Whether the files that go back would not be those of the branch that a head goes back to.
    fn has_lost_earlier_branch(&self, head: &str) -> bool {
        let Self { before, after, now, .. } = self;
        let has_moved =
            |branch| now.get(branch) != after.get(branch) && now.get(branch) != before.get(branch);
        before.branch(head).is_some_and(|branch| has_moved(branch) || self.is_newly_checked_out(branch))
    }

    /// What the remotes had already, or were found to have by a fetch, is not this change's work.
    fn commits_of_remotes(&self) -> Vec<&str> {
        let Self { before, after, .. } = self;
        let fetched = after.remotes().filter(|(name, _)| !after.pushed.contains(*name));
        let fetched = fetched.filter(|(name, value)| before.get(name) != Some(value));
        before.remotes().chain(fetched).map(|(_, value)| value).collect()
    }

    /// The tips of all that the change did not make.
    fn commits_of_others(&self) -> Vec<&str> {
        self.before.objects().chain(self.commits_of_remotes()).collect()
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

    /// Whether a branch was left since, with commits of edits that the change itself did not make.
    fn holds_others_work(&self, name: &str, tip: &str) -> bool {
        let Self { before, after, now, git, .. } = self;
        let head = after.heads().find(|head| after.branch(head) == Some(name) && !now.is_checked_out(name));
        let Some((head, is_own_edit)) = head.zip(self.is_own_edit) else { return false };
        let are_all_own = || {
            let start = before.object(head).or(before.object("HEAD")).unwrap_or("none");
            let files = git.files_committed(tip, &self.commits_of_others())?;
            let originals = git.contents(&files.iter().map(|file| (start, &**file)).collect::<Vec<_>>())?;
            Ok::<_, Error>(
                files.iter().zip(originals).all(|(file, original)| is_own_edit(file, original.as_deref())),
            )
        };
        !are_all_own().unwrap_or(false)
    }

    fn holds_deleted_branch(&self, name: &str, tip: &str) -> bool {
        let Self { before, after, now, .. } = self;
        let is_deleted = |other: &&String| after.get(other).is_some() && now.get(other).is_none();
        let branches = before.values.keys().filter(|other| other.starts_with("refs/heads/"));
        let deleted: Vec<_> = branches.filter(is_deleted).filter_map(|other| before.object(other)).collect();
        let others = now.values.iter().filter(|(other, value)| *other != name && is_object_id(value));
        let kept: Vec<_> = others.map(|(_, value)| value.as_str()).chain(before.object(name)).collect();
        matches!(self.shares_commits(tip, &deleted, &kept), Ok(true))
    }

    /// The commit that the change brought the main work tree to, if the head stays there or beyond.
    fn lasting_tip(&self, target: &Refs) -> Option<String> {
        let Self { after, git, .. } = self;
        let (left, stays) = after.object("HEAD").zip(target.object("HEAD"))?;
        let merge = self.states.has_ended_merge.then(|| git.merge_into(left, stays)).flatten();
        merge.or_else(|| {
            let is_lasting = target.get("HEAD") == after.get("HEAD") || git.is_ancestor(left, stays);
            is_lasting.then(|| left.into())
        })
    }

    /// The files that came into the main work tree with commits that stay, and that the change did not make.
    pub(crate) fn checked_out(&self, target: &Refs) -> Result<Vec<CheckedOut>, Error> {
        let Self { before, git, .. } = self;
        let old = before.object("HEAD").filter(|old| target.object("HEAD") != Some(old));
        let tip = old.and_then(|_| self.lasting_tip(target));
        let Some((old, tip)) = old.zip(tip.as_deref()).filter(|(old, tip)| old != tip) else {
            return Ok(Vec::new());
        };
        let bases = git.bases(tip, &self.commits_of_others())?;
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
    /// Says why, if that cannot all be done.
    fn revert_stash(&self, target: &mut Refs, gone: &BTreeSet<String>) -> Option<Why> {
        let Self { before, after, now, .. } = self;
        if before.stash == after.stash && before.get(STASH) == after.get(STASH) {
            return None;
        }
        let has = |refs: &Refs, commit: &str| refs.stash.iter().any(|entry| entry.commit == commit);
        let old = before.stash.iter().filter(|entry| has(now, &entry.commit) || !has(after, &entry.commit));
        let (lost, old): (Vec<_>, Vec<_>) = old.partition(|entry| gone.contains(&entry.commit));
        let stays = |commit| !has(before, commit) && (self.states.has_conflicts || !has(after, commit));
        let later = now.stash.iter().filter(|entry| stays(&entry.commit));
        let keeps_own = later.clone().any(|entry| has(after, &entry.commit));
        target.stash = old.into_iter().chain(later).cloned().collect();
        let top = target.stash.last().map(|entry| entry.commit.clone());
        target.set(STASH, top.as_deref());
        keeps_own.then_some(Why::OnlyCopy).or((!lost.is_empty()).then_some(Why::CommitGone))
    }
}

fn clash(name: &str, other: &str) -> bool {
    let is_below =
        |inner: &str, outer: &str| inner.strip_prefix(outer).is_some_and(|rest| rest.starts_with('/'));
    is_below(name, other) || is_below(other, name)
}
