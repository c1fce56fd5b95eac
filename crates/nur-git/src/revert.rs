use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use crate::{
    checked_out::CheckedOut,
    command::Git,
    decide::Change,
    error::Error,
    layout::Part,
    loose,
    refs::{Files, REMOTES, Refs, STASH, is_head},
    reftable::{self, Scratch},
    shell::explains,
    states::{IsOwnEdit, States},
    why::Why,
};

#[derive(Clone, Debug, Default)]
pub struct Reverted {
    /// What should take the place of [`States::now`].
    pub files: Files,
    /// The refs that go back.
    pub moved: Vec<String>,
    /// Those among them that go away.
    pub removed: BTreeSet<String>,
    pub held: Vec<(String, Why)>,
    /// If `HEAD` stays and the work tree is considered, the files that came with commits which the
    /// change did not make. To take them back would undo somebody else's work.
    pub checked_out: Vec<CheckedOut>,
    /// The change left the refs unreadable, so their files are simply put back.
    pub is_repair: bool,
    /// The work trees whose head will be on another commit than before the change, so that their
    /// old index would not fit. Each is named as by [`Part::split_worktree`].
    pub advanced: BTreeSet<PathBuf>,
}

/// A ref goes back if it is still where the change left it, and no commit that the change gave it has
/// been pushed. Remote-tracking refs never move. `message` is for the reflog.
///
/// With `is_own_edit`, the work tree is considered too: a branch stays if it is no longer checked out
/// and the change committed anyone else's work to it.
pub fn revert(
    directory: &Path,
    states: &States,
    is_own_edit: Option<IsOwnEdit>,
    message: &str,
) -> Result<Reverted, Error> {
    let objects = directory.join("objects");
    let has_tables =
        [&states.before, &states.now].iter().any(|files| files.contains_key(Path::new(reftable::LIST)));
    let read = if has_tables { read_tables(states, &objects)? } else { read_loose(states) };
    let Some([mut before, after, mut now]) = read else { return Ok(repair(states)) };
    if states.commands.as_ref().is_some_and(|commands| has_foreign_commit(&before, &after, commands)) {
        return Err(Error::ForeignCommit);
    }
    // The switch to such a branch came before the part of the change that is taken back.
    for head in
        after.heads().filter(|head| after.branch(head).is_some_and(|on| states.built_upon.contains(on)))
    {
        before.set(head, after.get(head));
    }
    let git = Git { directory, objects: &objects };
    let change = Change { before: &before, after: &after, now: &now, states, is_own_edit, git };
    let (target, held) = change.revert();
    let checked_out = is_own_edit.and_then(|_| change.checked_out(&target).ok()).unwrap_or_default();
    let names = now.differing(&target).into_iter().filter(|name| !name.starts_with(REMOTES));
    let moved: BTreeSet<_> =
        names.chain((now.stash != target.stash).then_some(STASH)).map(String::from).collect();
    let mut files = states.now.clone();
    if !has_tables {
        loose::restore_logs(&mut files, &states.before, &states.after, &target);
        loose::write(&mut files, &now, &target, message);
    } else if !moved.is_empty() {
        // A work tree that comes or goes takes its own tables with it.
        let heads = now
            .differing(&target)
            .into_iter()
            .filter(|name| is_head(name) && now.get(name).xor(target.get(name)).is_some());
        for head in heads.map(String::from).collect::<Vec<_>>() {
            let worktree = Part::split_worktree(Path::new(&head)).0;
            files.retain(|path, _| !path.starts_with(&worktree));
            files.extend(states.before.clone().into_iter().filter(|(path, _)| path.starts_with(&worktree)));
            now.set(&head, target.get(&head));
        }
        files = Scratch::new(&files, &objects)?.write(&now, &target, message)?;
    }
    let advanced = target
        .heads()
        .filter(|head| before.get(head).is_none() || target.object(head) != before.object(head));
    Ok(Reverted {
        files,
        removed: moved.iter().filter(|name| target.get(name).is_none()).cloned().collect(),
        checked_out,
        moved: moved.into_iter().collect(),
        held: held.into_iter().collect(),
        is_repair: false,
        advanced: advanced.map(|head| Part::split_worktree(Path::new(head)).0).collect(),
    })
}

fn has_foreign_commit(before: &Refs, after: &Refs, commands: &[String]) -> bool {
    let has_stashed =
        after.stash.iter().any(|entry| before.stash.iter().all(|old| old.commit != entry.commit));
    let messages = after.moves.difference(&before.moves).map(|(_, message)| message.as_str());
    messages.chain(has_stashed.then_some("stash")).any(|message| !explains(commands, message))
}

/// The refs before, after and now. `None` if they need repair.
fn read_loose(States { before, after, now, .. }: &States) -> Option<[Refs; 3]> {
    // Git never deletes this file.
    let packed = Path::new(loose::PACKED);
    if before.contains_key(packed) && !after.contains_key(packed) {
        return None;
    }
    Some([loose::read(before)?, loose::read(after)?, loose::read(now)?])
}

fn read_tables(states: &States, objects: &Path) -> Result<Option<[Refs; 3]>, Error> {
    if !are_tables_whole(&states.now) {
        return Ok(None);
    }
    let read = |files: &Files, since: Option<&Refs>| {
        let all: Files = [&states.now, &states.tables]
            .into_iter()
            .flatten()
            .filter(|(_, bytes)| bytes.starts_with(b"REFT"))
            .chain(files)
            .map(|(path, bytes)| (path.clone(), bytes.clone()))
            .collect();
        Scratch::new(&all, objects)?.read(since)
    };
    let before = read(&states.before, None)?;
    let after = read(&states.after, Some(&before))?;
    let now = read(&states.now, Some(&before))?;
    Ok(Some([before, after, now]))
}

fn are_tables_whole(files: &Files) -> bool {
    let Some(list) = files.get(Path::new(reftable::LIST)).filter(|list| !list.is_empty()) else {
        return false;
    };
    let is_table =
        |name| files.get(&Path::new("reftable").join(name)).is_some_and(|table| table.starts_with(b"REFT"));
    files.get(Path::new("HEAD")).is_some_and(|head| head.starts_with(b"ref: refs/"))
        && String::from_utf8_lossy(list).lines().all(is_table)
}

/// Puts back each file that is still as the change left it.
fn repair(States { before, after, now, .. }: &States) -> Reverted {
    let mut files = now.clone();
    for path in before.keys().chain(after.keys()).filter(|path| now.get(*path) == after.get(*path)) {
        match before.get(path) {
            Some(bytes) => files.insert(path.clone(), bytes.clone()),
            None => files.remove(path),
        };
    }
    Reverted { files, is_repair: true, ..Reverted::default() }
}
