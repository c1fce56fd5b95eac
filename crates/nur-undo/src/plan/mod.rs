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
use rustc_hash::FxHashSet;
pub(crate) use save::save;

use crate::{
    databases,
    entry::Entry,
    report::Cause,
    steps::{Edit, GitDirectories, Library, Step},
};

/// Which paths an undo takes back.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Selection {
    #[default]
    All,
    /// These and what is below them. No ref moves, and the rest can still be undone.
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
    /// Some files stay only because a program is using them.
    pub left_in_use: bool,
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
    let filter = Filter::new(selection);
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
    let mut has_remainder = left.iter().any(|step| !is_of_directory(step));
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
    let is_in_use =
        |path: &Path| matches!(draft.conflicts.get(path), Some((Cause::OpenForWriting | Cause::Database, _)));
    let left_in_use = !filter.is_partial() && reverted.iter().any(|path| is_in_use(path));
    if left_in_use {
        reverted = steps.iter().flat_map(Step::paths).filter(|path| !is_in_use(path)).collect();
    } else {
        reverted.retain(|path| {
            filter.is_partial() && filter.takes_path(path) && !draft.conflicts.contains_key(*path)
        });
    }
    let reverted = reverted.into_iter().map(Path::to_owned).collect();
    Outcome { draft, reverted, has_remainder: has_remainder && filter.is_partial(), left_in_use }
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
    fn new(selection: &'a Selection) -> Self {
        let paths = match selection {
            Selection::All => &[][..],
            Selection::Only(paths) | Selection::Except(paths) => paths,
        };
        Self {
            selection,
            paths: paths.iter().flat_map(|path| databases::files(path)).collect(),
            ancestors: paths.iter().flat_map(|path| path.ancestors().skip(1)).collect(),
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
