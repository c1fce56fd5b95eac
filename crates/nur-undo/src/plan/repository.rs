//! Git's data is not taken back file by file: objects are only ever put back, and refs go by their values.

use std::{
    cell::LazyCell,
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
    sync::Arc,
};

use nur_git::{Files, Index, IsOwnEdit, Part, Reverted, States};

use super::{Direction, draft::Draft, since::Since};
use crate::{
    disk,
    entry::{Digest, Entry, Version},
    report::{Cause, Ref},
    steps::{Edit, Library, Step},
};

const NEW_FILE_MODE: u32 = 0o644;
const SHARED_FILES: [&str; 3] = ["packed-refs", "refs/stash", "logs/refs/stash"];

/// Goes through repositories in the order of their paths, so that each comes before its submodules'.
pub(super) struct Reverter<'a> {
    library: &'a Library,
    repositories: &'a BTreeMap<Arc<Path>, Vec<&'a Edit>>,
    /// The steps outside git's directories that are taken back.
    chosen: &'a [&'a Step],
    root: &'a Path,
    direction: Direction,
    /// Something will not be restored, so what the steps stashed has to stay.
    pub keeps_stash: bool,
    /// The last one that the steps made, which goes or stays with all that is in it.
    made: Option<Arc<Path>>,
}

impl<'a> Reverter<'a> {
    pub(super) fn new(
        library: &'a Library,
        repositories: &'a BTreeMap<Arc<Path>, Vec<&'a Edit>>,
        chosen: &'a [&'a Step],
        root: &'a Path,
        direction: Direction,
    ) -> Self {
        Self { library, repositories, chosen, root, direction, keeps_stash: false, made: None }
    }

    /// `own` is the first edit of the git directory itself. With `only_repairs`, no ref moves. Returns
    /// false if that leaves the repository for later.
    pub(super) fn revert(
        &mut self,
        draft: &mut Draft,
        git: &Arc<Path>,
        own: Option<&Edit>,
        only_repairs: bool,
    ) -> bool {
        if self.made.as_ref().is_some_and(|made| git.starts_with(made)) {
            return !only_repairs;
        }
        // It came and went, and the making of its objects is not on record as their removal is.
        if own.is_none() && disk::metadata(git).is_ok_and(|found| found.is_none()) {
            return true;
        }
        draft.git_directories.insert(git.clone());
        let edits = &self.repositories[git];
        let is_new = |name: &str| {
            edits
                .iter()
                .find(|edit| edit.path == git.join(name))
                .is_some_and(|edit| edit.before == Entry::Absent)
        };
        if own.is_some_and(|edit| !edit.before.is_directory())
            || ["HEAD", "config", "refs"].into_iter().all(is_new)
        {
            self.made = Some(git.clone());
            if !only_repairs {
                self.remove(draft, git);
            }
            return !only_repairs;
        }
        let is_of_refs = |edit: &&Edit| matches!(part(git, edit), Part::Ref | Part::Reflog | Part::Index);
        let (states, reverted) =
            match edits.iter().any(is_of_refs).then(|| self.revert_refs(draft, git, edits)) {
                Some(Ok(found)) => found,
                Some(Err(cause)) => {
                    draft.refs.push(Ref::new(git, "every ref", Some(cause)));
                    (States::default(), Reverted { advanced: [PathBuf::new()].into(), ..Reverted::default() })
                }
                None => Default::default(),
            };
        if only_repairs && !reverted.is_repair && reverted.files != states.now {
            return false;
        }
        let held_heads = reverted.held.iter().filter_map(|(name, _)| name.strip_suffix("/HEAD"));
        draft.kept_repositories.extend(
            held_heads.filter(|worktree| is_new(&format!("{worktree}/gitdir"))).map(|it| git.join(it)),
        );
        self.revert_files(draft, git, edits, &reverted);
        set_refs(draft, git, &states.now, &reverted.files);
        let work_tree = self.work_tree(git);
        for file in reverted.checked_out.iter().filter(|_| !only_repairs) {
            draft.keep_checkout(&work_tree.join(&file.path), || file.contents(git));
        }
        let moved =
            |name: &String| Ref { is_removed: reverted.removed.contains(name), ..Ref::new(git, name, None) };
        draft.refs.extend(reverted.moved.iter().map(moved));
        draft.refs.extend(reverted.held.iter().map(|(name, why)| Ref::new(git, name, Some(why.to_string()))));
        true
    }

    /// A linked work tree's repository lies elsewhere.
    fn work_tree<'p>(&'p self, git: &'p Path) -> &'p Path {
        git.parent().filter(|parent| git.ends_with(".git") && parent.starts_with(self.root)).unwrap_or_else(
            || {
                let is_own = |directories: nur_git::Directories| directories.own == git;
                self.root
                    .ancestors()
                    .find(|tree| nur_git::Directories::of(tree).is_some_and(is_own))
                    .unwrap_or(self.root)
            },
        )
    }

    /// Removes a repository that the steps made, unless it holds what they did not put there.
    fn remove(&self, draft: &mut Draft, git: &Path) {
        let inside = self.repositories.iter().filter(|(inner, _)| inner.starts_with(git));
        let left: BTreeMap<&Path, Entry> =
            inside.flat_map(|(_, edits)| edits).map(|edit| (&*edit.path, edit.after)).collect();
        let mut paths = Vec::new();
        let mut is_used = false;
        disk::walk(git, |path, metadata| {
            let own =
                self.repositories.keys().rfind(|inner| path.starts_with(inner)).map_or(git, |inner| inner);
            let name = path.strip_prefix(own).unwrap_or(path);
            if !metadata.is_dir()
                && !matches!(Part::of(name), Part::Object | Part::Temporary | Part::Lock | Part::Operation)
            {
                let now = Version::read(path, Some(metadata));
                let is_pushed =
                    |now: &Version| now.bytes().is_ok_and(|log| log.ends_with(b"\tupdate by push\n"));
                is_used |= !now.is_ok_and(|now| {
                    left.get(path) == Some(&now.entry) && !(name.starts_with("logs") && is_pushed(&now))
                });
            }
            paths.extend((path != git).then(|| path.to_owned()));
            true
        });
        if is_used {
            draft.conflicts.insert(git.into(), (Cause::RepositoryInUse, None));
            draft.kept_repositories.insert(git.into());
            return;
        }
        for path in paths {
            if let Ok(slot) = draft.slot(&path) {
                slot.target = Version::ABSENT;
            }
        }
    }

    fn revert_refs(&self, draft: &Draft, git: &Path, edits: &[&Edit]) -> Result<(States, Reverted), String> {
        let lost = self.library.logs().flat_map(|log| &log.out_of_reach);
        if lost.into_iter().any(|(path, ..)| path.starts_with(git.join("objects"))) {
            return Err("some of the repository's objects could not be saved".into());
        }
        let mut states = States::default();
        let mut names: BTreeSet<PathBuf> = nur_git::ref_files(git).into_iter().collect();
        names.extend(nur_git::reflog_files(git));
        for name in names {
            states.now.insert(name.clone(), read(&git.join(name))?);
        }
        // The refs that the steps did not touch are as they were then, or for want of that as they are now.
        let saved = self
            .library
            .logs()
            .map(|log| log.context.iter().filter(|(path, _)| is_ref_of(git, path)).collect::<Vec<_>>());
        states.before = states.now.clone();
        if let Some(context) = saved.into_iter().find(|context| !context.is_empty()) {
            states.before.retain(|name, _| Part::of(name) == Part::Reflog);
            for (path, entry) in context {
                self.put(&mut states.before, git, path, *entry)?;
            }
        }
        let edited: BTreeSet<_> = edits.iter().map(|edit| &*edit.path).collect();
        // A file whose changes came to nothing has no edit, and may have been saved halfway through them.
        let is_unedited =
            |path: &Path| is_ref_of(git, path) && !is_table(git, path) && !edited.contains(path);
        for (path, entry) in self.library.first_entries(is_unedited) {
            self.put(&mut states.before, git, path, entry)?;
        }
        states.after = states.before.clone();
        // Of several edits to a file the last counts, since what came before it was someone else's.
        for edit in edits.iter().filter(|edit| matches!(part(git, edit), Part::Ref | Part::Reflog)) {
            self.put(&mut states.before, git, &edit.path, edit.before)?;
            self.put(&mut states.after, git, &edit.path, edit.after)?;
        }
        let commands = || self.library.logs().flat_map(|log| log.git_commands.clone()).collect();
        // A redo takes back nur's own moves, which no command accounts for.
        let may_be_mixed = self.direction == Direction::Undo && edits.iter().any(|edit| edit.during_command);
        states.commands = may_be_mixed.then(commands);
        states.pushes = self.library.pushes.clone();
        let since = Since { git, edits };
        states.lacks_objects = since.lacks_objects();
        states.in_use = since.refs_in_use(draft);
        if self.direction == Direction::Undo {
            states.has_conflicts = self.keeps_stash;
            states.built_upon = since.built_upon();
            states.has_ended_merge = since.has_ended_merge();
        }
        // A table never changes, so each state may have all that were ever seen.
        let seen = edits.iter().flat_map(|edit| [(&edit.path, edit.before), (&edit.path, edit.after)]);
        let seen =
            seen.chain(self.library.logs().flat_map(|log| &log.context).map(|(path, entry)| (path, *entry)));
        for (path, entry) in seen.filter(|(path, entry)| is_table(git, path) && entry.digest().is_some()) {
            let name = path.strip_prefix(git).unwrap_or(path);
            if let Ok(table) = self.library.version(path, entry).bytes() {
                states.tables.entry(name.into()).or_insert_with(|| table.into());
            }
        }
        let message = if self.direction == Direction::Undo { "nur undo" } else { "nur redo" };
        let sole_edits = LazyCell::new(|| self.sole_edits(self.work_tree(git)));
        let is_own_edit: IsOwnEdit = &|path, original| {
            sole_edits.get(path).copied().flatten().is_some_and(|before| is_checkout_of(before, original))
        };
        let is_own_edit = (self.direction == Direction::Undo).then_some(is_own_edit);
        let mut reverted =
            nur_git::revert(git, &states, is_own_edit, message).map_err(|error| error.to_string())?;
        if !reverted.is_repair {
            self.revert_earlier_edits(git, edits, &states, &mut reverted, message)?;
        }
        Ok((states, reverted))
    }

    /// What each edited file of a work tree was before, unless someone else's edit lies between two.
    fn sole_edits(&self, work_tree: &Path) -> BTreeMap<&'a Path, Option<Entry>> {
        let mut befores = BTreeMap::new();
        for edit in self.chosen.iter().filter_map(|step| step.edit()) {
            if let Ok(name) = edit.path.strip_prefix(work_tree) {
                befores.entry(name).and_modify(|before| *before = None).or_insert(Some(edit.before));
            }
        }
        befores
    }

    /// Some files hold many refs, so someone else's change to one of those does not end the others' story.
    fn revert_earlier_edits(
        &self,
        git: &Path,
        edits: &[&Edit],
        latest: &States,
        reverted: &mut Reverted,
        message: &str,
    ) -> Result<(), String> {
        let of_file = |name| edits.iter().rev().filter(move |edit| edit.path == git.join(name)).skip(1);
        let mut earlier = SHARED_FILES.map(of_file);
        loop {
            let round: Vec<_> = earlier.iter_mut().filter_map(Iterator::next).collect();
            if round.is_empty() {
                return Ok(());
            }
            let mut states =
                States { after: latest.before.clone(), now: reverted.files.clone(), ..latest.clone() };
            for edit in round {
                self.put(&mut states.before, git, &edit.path, edit.before)?;
                self.put(&mut states.after, git, &edit.path, edit.after)?;
            }
            let more = nur_git::revert(git, &states, None, message).map_err(|error| error.to_string())?;
            reverted.files = more.files;
            reverted.removed.extend(more.removed);
            reverted.moved.extend(more.moved);
            reverted.moved.sort();
            reverted.moved.dedup();
            reverted.held.extend(more.held);
        }
    }

    fn put(&self, files: &mut Files, git: &Path, path: &Path, entry: Entry) -> Result<(), String> {
        let name = path.strip_prefix(git).unwrap_or(path);
        files.remove(name);
        if let Entry::File { .. } = entry {
            let now = || Version::at(path).ok().filter(|now| now.entry == entry)?.bytes().ok().map(Vec::from);
            let bytes = self.library.version(path, entry).bytes().map(Vec::from).ok().or_else(now);
            // A result that was never recorded equals no value, so its ref stays.
            let unknown = entry.is_unread().then(|| b"ref: refs/unknown\n".to_vec());
            files.insert(
                name.into(),
                bytes
                    .or(unknown)
                    .ok_or_else(|| format!("the saved copy of {} is missing", name.display()))?,
            );
        }
        Ok(())
    }

    /// All but the files of refs and reflogs.
    fn revert_files(&self, draft: &mut Draft, git: &Path, edits: &[&Edit], reverted: &Reverted) {
        let worktree_of =
            |edit: &Edit| Part::split_worktree(edit.path.strip_prefix(git).unwrap_or(&edit.path)).0;
        let mut held = reverted.advanced.clone();
        let indexes = || edits.iter().filter(|edit| part(git, edit) == Part::Index);
        let mut seen = BTreeSet::new();
        for edit in indexes().rev().filter(|edit| seen.insert(&edit.path)) {
            let Ok(slot) = draft.slot(&edit.path) else { continue };
            let earlier = self.earlier(edit, &slot.now);
            let stays = match slot.now.entry {
                now if now == edit.before => continue,
                now if now != edit.after => Some("it has changed since"),
                // A stale index is better than none.
                Entry::File { .. } if held.contains(&worktree_of(edit)) => {
                    Some("the commit that it goes with stays")
                }
                Entry::File { .. }
                    if !(Since { git, edits }).lacks_objects()
                        && has_lost_objects(&earlier, &slot.now, git) =>
                {
                    Some("git has since pruned a file that was staged in it")
                }
                _ => None,
            };
            let name = worktree_of(edit).join("index");
            let told = |stays: Option<&str>| Ref::new(git, name.to_string_lossy(), stays.map(String::from));
            if stays.is_some() {
                held.insert(worktree_of(edit));
            } else {
                slot.target = earlier;
            }
            draft.refs.push(told(stays));
            if stays.is_none() && indexes().filter(|other| other.path == edit.path).count() > 1 {
                draft.refs.push(told(Some("it goes back only as far as your own last change to it")));
            }
        }
        for edit in edits.iter().rev() {
            let is_directory = edit.before.digest().or(edit.after.digest()).is_none();
            let worktree = worktree_of(edit);
            let is_kept_worktree = !worktree.as_os_str().is_empty() && reverted.advanced.contains(&worktree);
            let goes_back = match part(git, edit) {
                Part::Object if edit.path.ends_with("shallow") => edit.after == Entry::Absent,
                Part::Object => edit.before != Entry::Absent,
                _ if is_directory => true,
                Part::Lock => edit.before == Entry::Absent,
                Part::Temporary | Part::Ref | Part::Reflog | Part::Index => false,
                Part::Operation => !held.contains(&worktree),
                Part::Other if edit.after == Entry::Absent => true,
                // It may say what a branch that stays is tracking.
                Part::Other if edit.path == git.join("config") => reverted.held.is_empty(),
                Part::Other => !is_kept_worktree,
            };
            if goes_back && part(git, edit) == Part::Other && !is_directory {
                draft.revert_edit(edit, self.library);
                let config = Ref::new(git, "config", None);
                if edit.path == git.join("config")
                    && !draft.conflicts.contains_key(&edit.path)
                    && !draft.refs.contains(&config)
                {
                    draft.refs.push(config);
                }
            } else if goes_back
                && let Ok(slot) = draft.slot(&edit.path)
                && slot.target.entry == edit.after
            {
                slot.target = self.earlier(edit, &slot.target);
            }
        }
    }

    /// `left` is what the edit left. A change of mode alone saves no content.
    fn earlier(&self, edit: &Edit, left: &Version) -> Version {
        if edit.before.has_content_of(edit.after) {
            Version { entry: edit.before, ..left.clone() }
        } else {
            self.library.version(&edit.path, edit.before)
        }
    }
}

/// Whether a file is what git makes of a blob, with either kind of line ending. `None` is no file.
fn is_checkout_of(entry: Entry, blob: Option<&[u8]>) -> bool {
    let with_crlf =
        |blob: &[u8]| Digest::of(&blob.split(|byte| *byte == b'\n').collect::<Vec<_>>().join(&b"\r\n"[..]));
    entry.digest() == blob.map(Digest::of) || entry.digest() == blob.map(with_crlf)
}

fn has_lost_objects(index: &Version, now: &Version, git: &Path) -> bool {
    let [index, now] = [index, now].map(|version| version.bytes().unwrap_or_default());
    Index::parse(&index).is_some_and(|index| index.has_lost_objects(Index::parse(&now), git))
}

fn set_refs(draft: &mut Draft, git: &Path, now: &Files, target: &Files) {
    for name in now.keys().chain(target.keys()).filter(|name| now.get(*name) != target.get(*name)) {
        let Ok(slot) = draft.slot(&git.join(name)) else { continue };
        let mode = if let Entry::File { mode, .. } = slot.now.entry { mode } else { NEW_FILE_MODE };
        match target.get(name) {
            Some(bytes) => slot.target = Version::file(mode, bytes.clone()),
            None if slot.target.entry.is_directory() => {}
            None => slot.target = Version::ABSENT,
        }
    }
}

fn part(git: &Path, edit: &Edit) -> Part {
    Part::of(edit.path.strip_prefix(git).unwrap_or(&edit.path))
}

fn is_table(git: &Path, path: &Path) -> bool {
    is_ref_of(git, path)
        && path.parent().is_some_and(|parent| parent.ends_with("reftable"))
        && !path.ends_with("tables.list")
}

fn is_ref_of(git: &Path, path: &Path) -> bool {
    path.strip_prefix(git).is_ok_and(|name| Part::of(name) == Part::Ref)
}

fn read(path: &Path) -> Result<Vec<u8>, String> {
    let version = Version::at(path).map_err(|reason| format!("{} is {reason}", path.display()))?;
    version.bytes().map(Vec::from).map_err(|error| format!("{}: {error}", path.display()))
}
