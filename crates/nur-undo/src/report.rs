use std::{
    collections::BTreeSet,
    fmt,
    path::{Path, PathBuf},
};

use crate::{databases, entry::Entry, error::Reason, log::Label};

/// What an undo or a redo did.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Report {
    /// The prompts, oldest first.
    pub labels: Vec<Label>,
    /// Sorted by path. Directories are left out unless nothing in them is listed, and a git
    /// directory stands for what is in it.
    pub changed: Vec<Changed>,
    pub conflicts: Vec<Conflict>,
    /// Git's refs and indexes, both those that went back and those that stayed.
    pub refs: Vec<Ref>,
    pub gaps: BTreeSet<Gap>,
    /// Only some paths were asked for.
    pub is_partial: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Changed {
    pub path: PathBuf,
    pub action: Action,
    /// It changed while an unobserved command ran, so the change may have been a person's.
    pub during_command: bool,
}

impl Changed {
    /// Whether an undo of that path alone takes this back.
    pub fn belongs_to(&self, path: &Path) -> bool {
        self.path.starts_with(path) || databases::split(&self.path).0 == databases::split(path).0
    }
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
    pub cause: Cause,
    /// A copy of the version that would have been restored.
    pub copy: Option<PathBuf>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cause {
    Edited,
    Deleted,
    Unreadable(Reason),
    OpenForWriting,
    /// A program has its write-ahead log open.
    DatabaseInUse,
    /// Another file of the same database stays.
    Database,
    OnlyCopy,
    /// It was renamed, and the other name is not as the prompt left it.
    Renamed,
    InFormerFile,
    BelowFile,
    /// It is a repository that the prompt made, and that has been used since.
    RepositoryInUse,
    /// It came with a checkout or a merge that stays.
    CheckedOut,
    DiskFull,
    Failed(String),
}

impl Cause {
    /// Whether the path can go back once a person, or a program, has let go of it.
    pub(crate) fn may_pass(&self) -> bool {
        matches!(
            self,
            Self::Edited
                | Self::Deleted
                | Self::OpenForWriting
                | Self::DatabaseInUse
                | Self::Database
                | Self::Renamed
                | Self::BelowFile
        )
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Edited => "it has been edited since, in a way that cannot be merged",
            Self::Deleted => "it has been deleted since",
            Self::Unreadable(reason) => return write!(formatter, "it is now {reason}"),
            Self::OpenForWriting => "a program has it open for writing",
            Self::DatabaseInUse => "a program has the database open",
            Self::Database => "a database and its journal go back together or not at all",
            Self::OnlyCopy => "it may be the only copy of a file that does not come back",
            Self::Renamed => "it was renamed, and the other name has changed since",
            Self::InFormerFile => "it is in a directory that was a file before",
            Self::BelowFile => "a file or a link has taken the place of its directory",
            Self::RepositoryInUse => "this new repository or work tree has been pushed or changed since",
            Self::CheckedOut => "it came with a commit that stays checked out",
            Self::DiskFull => "the disk is full",
            Self::Failed(message) => message,
        })
    }
}

/// A branch, a tag, `HEAD`, the stash or the index.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ref {
    /// The git directory.
    pub repository: PathBuf,
    /// Such as `refs/heads/main`, or `index`.
    pub name: String,
    /// Why it stays, if it does.
    pub stays: Option<String>,
    /// It goes back by going away.
    pub is_removed: bool,
}

impl Ref {
    pub(crate) fn new(repository: &Path, name: impl Into<String>, stays: Option<String>) -> Self {
        Self { repository: repository.into(), name: name.into(), stays, is_removed: false }
    }
}

/// Something that a prompt did, or may have done, which cannot be taken back.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gap {
    File {
        path: PathBuf,
        reason: Reason,
    },
    /// It changed a cache, or a build or dependency directory.
    Rebuildable,
    /// What an unobserved command does outside the project goes unseen.
    CommandsRan,
    /// An unobserved command ran with no baseline, or the recording process died during it.
    UnrecordedCommand,
    /// The disk was too full to keep what the undo removed, so a redo cannot bring it all back.
    NoRedo,
}

/// Sorts, and drops each directory that a path below it speaks for.
pub(crate) fn listing(mut changed: Vec<Changed>) -> Vec<Changed> {
    changed.sort_by(|a, b| b.path.cmp(&a.path));
    changed.dedup_by(|outer, inner| outer.action != Action::Modified && inner.path.starts_with(&outer.path));
    changed.reverse();
    changed
}
