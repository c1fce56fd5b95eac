//! A landing as a step in undo's history.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use nur_changes::{Edit, Entry, Version};
use nur_undo::{History, Label, Options, Wanted};

use crate::{error::Error, task::Task};

fn history(data_home: &Path, task: &Task) -> History {
    History::new(Options::new(&task.assignment.project, data_home.join("undo")))
}

/// `step` names it for [`is_undone`].
pub(crate) fn write(data_home: &Path, task: &Task, step: &str, edits: &[Edit]) -> Result<(), Error> {
    let project = &task.assignment.project;
    let files = edits.iter().map(|edit| {
        let wanted = match edit.version.clone() {
            Version::Absent => Wanted::Absent,
            Version::File { mode, bytes } => Wanted::File { mode, bytes },
            Version::Link(target) => Wanted::Link(target),
        };
        (project.join(&edit.path), wanted)
    });
    let directories = emptied(project, edits).into_iter().map(|path| (project.join(path), Wanted::Absent));
    let label = Label {
        key: step.into(),
        title: format!("land {}: {}", task.short_id(), task.title()),
        ..Label::default()
    };
    match history(data_home, task).write(label, directories.chain(files))?.conflicts.first() {
        Some(conflict) => Err(Error::Failed(format!(
            "{} could not be landed, because {}",
            conflict.path.display(),
            conflict.cause
        ))),
        None => Ok(()),
    }
}

/// The directories in which the edits leave no file.
fn emptied(project: &Path, edits: &[Edit]) -> BTreeSet<PathBuf> {
    let (removals, writes): (Vec<_>, Vec<_>) = edits.iter().partition(|edit| edit.version == Version::Absent);
    let removed: BTreeSet<&Path> = removals.iter().map(|edit| edit.path.as_path()).collect();
    let needed: BTreeSet<&Path> = writes.iter().flat_map(|edit| edit.path.ancestors().skip(1)).collect();
    let parents: BTreeSet<&Path> = removed.iter().flat_map(|path| path.ancestors().skip(1)).collect();
    let goes = |entry: Entry| removed.contains(&*entry.path) || parents.contains(&*entry.path);
    let is_emptied = |directory: &&Path| {
        !directory.as_os_str().is_empty() && Entry::all_below(project, directory).all(goes)
    };
    parents.difference(&needed).copied().filter(is_emptied).map(Into::into).collect()
}

pub(crate) fn is_undone(data_home: &Path, task: &Task, step: &str) -> bool {
    history(data_home, task).prompts().unwrap_or_default().iter().all(|prompt| prompt.label.key != step)
}
