use std::{collections::BTreeSet, fmt, path::PathBuf};

use serde::{Deserialize, Serialize};

use crate::{Label, entry::Entry};

/// What an undo or a redo did.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Report {
    /// The prompts, oldest first.
    pub labels: Vec<Label>,
    /// Sorted by path. Directories are left out unless nothing in them is listed.
    pub changed: Vec<Changed>,
    pub conflicts: Vec<Conflict>,
    pub gaps: BTreeSet<Gap>,
    /// Git's HEAD is not where it was before the prompt. Commits are never undone.
    pub head_moved: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Changed {
    pub path: PathBuf,
    pub action: Action,
    /// It changed while a command ran, so the change may have been a person's.
    pub during_command: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Created,
    Modified,
    Deleted,
}

impl Action {
    pub(crate) fn between(before: Entry, after: Entry) -> Self {
        match (before, after) {
            (Entry::Absent, _) => Self::Created,
            (_, Entry::Absent) => Self::Deleted,
            _ => Self::Modified,
        }
    }
}

/// A path that was left as it is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Conflict {
    pub path: PathBuf,
    pub cause: String,
    /// A copy of the version that would have been restored.
    pub copy: Option<PathBuf>,
}

/// Something that a prompt did, or may have done, which cannot be taken back.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gap {
    File {
        path: PathBuf,
        reason: Reason,
    },
    /// What a command does in ignored directories or outside the project goes unseen.
    CommandsRan,
    /// A command ran with no baseline, or the recording process died during it, after its last glimpse.
    UnrecordedCommand,
}

/// Why a file is out of reach.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Reason {
    Ignored,
    Large,
    Unreadable,
    Special,
    StoreFull,
    /// It came from somewhere out of reach, so deleting it might delete the only copy.
    MovedIn,
}

impl fmt::Display for Reason {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Ignored => "ignored",
            Self::Large => "too large",
            Self::Unreadable => "unreadable",
            Self::Special => "not a regular file",
            Self::StoreFull => "no room in the undo store",
            Self::MovedIn => "moved here from out of reach",
        })
    }
}

/// Sorts, and drops each directory that a path below it speaks for.
pub(crate) fn listing(mut changed: Vec<Changed>) -> Vec<Changed> {
    changed.sort_by(|a, b| b.path.cmp(&a.path));
    changed.dedup_by(|outer, inner| outer.action != Action::Modified && inner.path.starts_with(&outer.path));
    changed.reverse();
    changed
}
