//! An attempt's changes as diffs, and taking back a file or a hunk of them in its copy.

use std::path::{Path, PathBuf};

use nur_changes::{Edit, FileChange, Version};
use nur_model::Hunk;
use nur_protocol::{ChangedFile, Event, Review, ReviewAction};
use nur_rewind::review::{changed_file, is_shown_as, lines_of};
use nur_undo::{Comparison, Side};

use crate::{error::Error, store::Store, task::Attempt};

/// The start of the id of a task's review.
const PREFIX: &str = "task:";

impl Attempt {
    /// Paths are those in the project.
    pub fn review(&self) -> Result<Review, Error> {
        let copy = self.copy()?;
        let files = copy.file_changes(&copy.changes()?, &[])?;
        Ok(Review {
            id: format!("{PREFIX}{}.{}", self.task.id, self.number),
            title: format!("Task {}", self.name()),
            files: files.iter().map(|file| self.shown(file)).collect(),
        })
    }

    fn shown(&self, file: &FileChange) -> ChangedFile {
        let side = |version: &Version| match version {
            Version::Absent => Side::Absent,
            version => Side::Content(version.bytes().into()),
        };
        let path = self.task.assignment.project.join(&file.path);
        changed_file(&Comparison { path, before: side(&file.before), now: side(&file.after) })
    }

    /// `path` is relative.
    fn change_of(&self, path: &Path) -> Result<FileChange, Error> {
        let copy = self.copy()?;
        Ok(FileChange {
            path: path.into(),
            before: copy.baseline()?.version(path)?,
            after: Version::read(copy.tree(), path)?,
        })
    }

    fn carry_out(&self, path: &Path, action: &ReviewAction) -> Result<(), Error> {
        if self.is_working() {
            return Err(Error::Working(self.name()));
        }
        let change = self.change_of(path)?;
        let edit = |version| [Edit { path: path.into(), version }];
        // The version before each revert is kept, so that none loses work.
        let reverted = self.directory().join("reverted");
        let version = match action {
            ReviewAction::Redo { .. } => Version::read(&reverted, path)?,
            ReviewAction::RevertFile { .. } => change.before.clone(),
            ReviewAction::RevertHunk { hunk, .. } => {
                let hunks = self.shown(&change).diff.hunks;
                let found = hunks.iter().find(|own| is_shown_as(own, hunk));
                without_hunk(
                    &change,
                    found.ok_or_else(|| Error::Failed("the file has changed since it was shown".into()))?,
                )
            }
        };
        if !matches!(action, ReviewAction::Redo { .. }) {
            nur_changes::apply(&reverted, &edit(change.after))?;
        }
        Ok(self.copy()?.apply(&edit(version))?)
    }
}

fn without_hunk(change: &FileChange, hunk: &Hunk) -> Version {
    let (Version::File { bytes: old, .. }, Version::File { mode, bytes }) = (&change.before, &change.after)
    else {
        return change.before.clone();
    };
    let ranges = lines_of(hunk);
    let old_lines =
        old.split_inclusive(|byte| *byte == b'\n').skip(ranges.before.start).take(ranges.before.len());
    let lines = || bytes.split_inclusive(|byte| *byte == b'\n');
    let spliced = lines().take(ranges.now.start).chain(old_lines).chain(lines().skip(ranges.now.end));
    Version::File { mode: *mode, bytes: spliced.flatten().copied().collect() }
}

impl Store {
    /// Does what the person chose in a review, and gives the answer. `None` if it is no task's review.
    pub fn act_in_review(&self, id: &str, action: &ReviewAction) -> Option<Event> {
        let name = id.strip_prefix(PREFIX)?;
        let path: PathBuf = action.path().into();
        let mut file = None;
        let done = self.find(name).and_then(|attempt| {
            let inside = path.strip_prefix(&attempt.task.assignment.project).ok();
            let inside = inside.filter(|inside| inside.iter().all(|step| step != ".."));
            let inside = inside.ok_or_else(|| Error::NotChanged(path.clone()))?;
            let done = attempt.carry_out(inside, action);
            file = Some(attempt.change_of(inside)?)
                .filter(|now| now.before != now.after)
                .map(|now| attempt.shown(&now));
            done
        });
        Some(Event::Reviewed {
            path,
            file,
            error: done.err().map(|error| format!("Nothing was done: {error}.")),
        })
    }
}
