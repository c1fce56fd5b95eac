//! An undo or a redo, as a person asks for it.

use std::path::{Path, PathBuf};

use nur_undo::{Changed, Error, History, Prompt, Report, Selection};

use crate::wording::{self, Direction, Style};

/// What to take back.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Request {
    /// With none, all of the last prompt. Otherwise only these, of the last prompt that changed any.
    pub paths: Vec<PathBuf>,
    /// What jobs changed after their prompts, in place of a prompt.
    pub jobs: bool,
}

/// What a [`Request`] comes to.
#[derive(Clone, Debug)]
pub struct Target {
    /// Oldest first.
    pub prompts: Vec<Prompt>,
    pub selection: Selection,
    /// The paths that were asked for, and that these prompts did not change.
    pub unchanged: Vec<PathBuf>,
}

#[derive(Debug)]
pub struct Reverted {
    pub report: String,
    /// Something that was asked for was not done.
    pub is_incomplete: bool,
}

impl Request {
    /// Paths start at `cwd`.
    pub fn new(paths: impl IntoIterator<Item: AsRef<Path>>, jobs: bool, cwd: &Path) -> Self {
        Self { paths: paths.into_iter().map(|path| nur_undo::recorded_path(&cwd.join(path))).collect(), jobs }
    }

    /// `prompts` are those to choose among, oldest first. The target has none if none will do.
    pub fn target(&self, history: &History, prompts: Vec<Prompt>) -> Result<Target, Error> {
        let mut candidates = if self.jobs { history.later_changes()? } else { prompts };
        if self.paths.is_empty() {
            return Ok(Target {
                prompts: Vec::from_iter(candidates.pop()),
                selection: Selection::All,
                unchanged: Vec::new(),
            });
        }
        candidates.extend(history.retryable()?);
        candidates.sort_by(|one, other| one.id().cmp(other.id()));
        let selection = Selection::Only(self.paths.clone());
        while let Some(prompt) = candidates.pop() {
            let prompts = vec![prompt];
            let changed = history.changed(&prompts)?;
            let is_unchanged = |path: &&PathBuf| !changed.iter().any(|changed| changed.belongs_to(path));
            let unchanged: Vec<_> = self.paths.iter().filter(is_unchanged).cloned().collect();
            if unchanged.len() < self.paths.len() {
                return Ok(Target { prompts, selection, unchanged });
            }
        }
        Ok(Target { prompts: Vec::new(), selection, unchanged: self.paths.clone() })
    }
}

impl Target {
    pub fn undo(&self, history: &History, style: Style) -> Result<Reverted, Error> {
        let report =
            (!self.prompts.is_empty()).then(|| history.undo(&self.prompts, &self.selection)).transpose()?;
        let mut reverted = Reverted::of(report, Direction::Undo, style);
        let mut later = history.later_changes()?;
        later.retain(|later| {
            self.selection == Selection::All
                && self.prompts.first().is_none_or(|first| later.id() > first.id())
        });
        let kept: Vec<Changed> = history.changed(&later)?;
        reverted.report.extend(wording::leftovers(&self.unchanged, &kept, reverted.is_incomplete, style));
        reverted.is_incomplete |= !self.unchanged.is_empty();
        Ok(reverted)
    }
}

impl Reverted {
    /// `None` where there was nothing to do.
    pub fn of(report: Option<Report>, direction: Direction, style: Style) -> Self {
        let is_incomplete = report.as_ref().is_some_and(|Report { changed, conflicts, refs, .. }| {
            let has_only_refs_that_stay =
                changed.is_empty() && !refs.is_empty() && refs.iter().all(|found| found.stays.is_some());
            !conflicts.is_empty() || has_only_refs_that_stay
        });
        Self { report: wording::describe(report, direction, style), is_incomplete }
    }
}

pub fn redo(history: &History, style: Style) -> Result<Reverted, Error> {
    Ok(Reverted::of(history.redo()?, Direction::Redo, style))
}
