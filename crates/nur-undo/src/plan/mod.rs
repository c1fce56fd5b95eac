//! Works out what every path should become for some logs to be taken back.
//!
//! The steps are undone newest first on a [`Draft`], which reads the disk and changes nothing. Then
//! whatever must not change is taken out again, and what is left is saved as a log of its own.

mod draft;
mod guards;
mod repository;
mod save;
mod since;

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::Arc,
};

pub(crate) use draft::Draft;
pub(crate) use guards::add_parents;
use rustc_hash::{FxHashMap, FxHashSet};
pub(crate) use save::save;

use crate::{
    databases, disk,
    entry::{Entry, Version},
    steps::{Edit, GitDirectories, Library, Step},
};

/// Which paths an undo takes back.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Selection {
    #[default]
    All,
    /// These and what is below them, with the other names of a file whose rename was saved by name
    /// alone. No ref moves, and the rest can still be undone.
    Only(Vec<PathBuf>),
    /// All but these, which stay for good.
    Except(Vec<PathBuf>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Direction {
    Undo,
    Redo,
}

/// A draft, and what it leaves of the steps.
pub(crate) struct Outcome {
    pub draft: Draft,
    /// The paths that are dealt with, unless all are.
    pub reverted: Vec<PathBuf>,
    /// Whether a later undo of the same logs would have anything to do.
    pub has_remainder: bool,
    /// Some files stay for a cause that may pass.
    pub can_be_retried: bool,
}

pub(crate) fn work_out(
    library: &Library,
    selection: &Selection,
    root: &Path,
    direction: Direction,
) -> Outcome {
    let outcome = attempt(library, selection, root, direction, false);
    let Draft { refs, conflicts, .. } = &outcome.draft;
    // Whether all that was stashed comes back is known only at the end.
    let is_whole = conflicts.is_empty()
        && !refs.iter().any(|found| found.name.ends_with("index") && found.stays.is_some());
    if is_whole || refs.iter().all(|found| found.name != "refs/stash") {
        return outcome;
    }
    attempt(library, selection, root, direction, true)
}

fn attempt(
    library: &Library,
    selection: &Selection,
    root: &Path,
    direction: Direction,
    keeps_stash: bool,
) -> Outcome {
    let steps = library.steps();
    let filter = Filter::new(selection, &steps);
    let mut directories = GitDirectories::new(steps.iter().flat_map(Step::paths), root);
    let mut repositories = BTreeMap::<Arc<Path>, Vec<&Edit>>::new();
    let mut chosen = Vec::new();
    let mut left = Vec::new();
    for step in &steps {
        match step.edit().and_then(|edit| Some((edit, directories.of(&edit.path)?))) {
            Some((edit, git)) => repositories.entry(git).or_default().push(edit),
            None if filter.takes(step) => chosen.push(step),
            None => left.push(step),
        }
    }
    let mut draft = Draft::default();
    for step in chosen.iter().rev() {
        draft.revert(step, library);
    }
    let mut has_remainder = left.iter().any(|step| is_outstanding(step));
    let mut reverted: Vec<&Path> = chosen.iter().flat_map(|step| step.paths()).collect();
    let mut reverter = repository::Reverter::new(library, &repositories, &chosen, root, direction);
    reverter.keeps_stash = keeps_stash;
    for (git, edits) in &repositories {
        let own = steps.iter().filter_map(Step::edit).find(|edit| edit.path.as_os_str() == git.as_os_str());
        let is_taken = filter.takes_path(git) && reverter.revert(&mut draft, git, own, filter.is_partial());
        has_remainder |= !is_taken;
        reverted.extend(edits.iter().filter(|_| is_taken).map(|edit| &*edit.path));
    }
    guards::apply(&mut draft, library, &chosen, &left);
    has_remainder |= !draft.conflicts.is_empty();
    let passing = draft.conflicts.iter().filter(|(_, (cause, _))| cause.may_pass());
    let passing: FxHashSet<_> = passing.flat_map(|(path, _)| databases::files(path)).collect();
    let may_pass = |path: &Path| passing.contains(path);
    let can_be_retried = !filter.is_partial() && reverted.iter().any(|path| may_pass(path));
    if can_be_retried {
        reverted = steps.iter().flat_map(Step::paths).filter(|path| !may_pass(path)).collect();
    } else {
        // A new directory cannot go before the file that stays in it.
        let held: FxHashSet<_> = draft.conflicts.keys().flat_map(|path| path.ancestors()).collect();
        reverted.retain(|path| filter.is_partial() && filter.takes_path(path) && !held.contains(path));
    }
    let reverted = reverted.into_iter().map(Path::to_owned).collect();
    Outcome { draft, reverted, has_remainder: has_remainder && filter.is_partial(), can_be_retried }
}

/// False for a directory that has gone back with its files, or that is new and stays for what is in it.
fn is_outstanding(step: &Step) -> bool {
    let Some(Edit { path, before, .. }) = step.edit().filter(|_| is_of_directory(step)) else { return true };
    let is_needed = || *before == Entry::Absent && disk::list(path).is_ok_and(|names| !names.is_empty());
    Version::at(path).is_ok_and(|now| now.entry != *before) && !is_needed()
}

fn is_of_directory(step: &Step) -> bool {
    step.edit().is_some_and(|edit| edit.before.digest().or(edit.after.digest()).is_none())
}

struct Filter<'a> {
    selection: &'a Selection,
    /// With the other files of each database among them.
    paths: FxHashSet<PathBuf>,
    ancestors: FxHashSet<&'a Path>,
}

impl<'a> Filter<'a> {
    fn new(selection: &'a Selection, steps: &'a [Step]) -> Self {
        let paths = match selection {
            Selection::All => &[][..],
            Selection::Only(paths) | Selection::Except(paths) => paths,
        };
        let mut filter = Self { selection, paths: FxHashSet::default(), ancestors: FxHashSet::default() };
        paths.iter().for_each(|path| filter.add(path));
        if filter.is_partial() {
            filter.add_other_names(steps);
        }
        filter
    }

    fn add(&mut self, path: &'a Path) {
        self.paths.extend(databases::files(path));
        self.ancestors.extend(path.ancestors().skip(1));
    }

    /// A moved file is its own only copy, so what was done under one of its names goes back with the rest.
    fn add_other_names(&mut self, steps: &'a [Step]) {
        let mut others = FxHashMap::<&Path, Vec<&Path>>::default();
        for step in steps {
            if let Step::Move { from, to } = step {
                others.entry(from).or_default().push(to);
                others.entry(to).or_default().push(from);
            }
        }
        let mut reached: Vec<_> = others.keys().copied().filter(|path| self.takes_path(path)).collect();
        while let Some(path) = reached.pop() {
            for other in others.remove(path).unwrap_or_default() {
                self.add(other);
                reached.push(other);
            }
        }
    }

    fn is_partial(&self) -> bool {
        matches!(self.selection, Selection::Only(_))
    }

    fn takes_path(&self, path: &Path) -> bool {
        match self.selection {
            Selection::All => true,
            Selection::Only(_) => path.ancestors().any(|ancestor| self.paths.contains(ancestor)),
            Selection::Except(_) => !self.paths.contains(path) && !self.ancestors.contains(path),
        }
    }

    fn takes(&self, step: &Step) -> bool {
        if !self.is_partial() {
            return step.paths().all(|path| self.takes_path(path));
        }
        // A directory comes back with a file in it, and goes with the last.
        let is_its_directory = step.edit().is_some_and(|edit| {
            self.ancestors.contains(&*edit.path)
                && is_of_directory(step)
                && [edit.before, edit.after].contains(&Entry::Absent)
        });
        is_its_directory || step.paths().any(|path| self.takes_path(path))
    }
}
