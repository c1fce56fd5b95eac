use std::{
    fmt, io,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{}: {cause}", path.display())]
    Io { path: PathBuf, cause: io::Error },
    #[error("{} has format {found}, which this version cannot read; update to use it", path.display())]
    Version { path: PathBuf, found: String },
    #[error("{} has more than {limit} files, so what commands change there cannot be undone", root.display())]
    TooManyFiles { root: PathBuf, limit: usize },
    /// The change must wait for the recorder's `allow_loss`, or not be made.
    #[error("{} cannot be saved for undo ({reason})", path.display())]
    Unsaved { path: PathBuf, reason: Reason },
    #[error("that prompt is still at work; stop it or let it finish, then try again")]
    Busy,
    #[error("another process has just undone that prompt")]
    AlreadyUndone,
    #[error("{} has changed since that diff was made", path.display())]
    StaleDiff { path: PathBuf },
}

impl Error {
    /// Why a file was not saved, if this is what stopped it.
    pub fn reason(&self) -> Reason {
        match self {
            Self::Unsaved { reason, .. } => *reason,
            Self::Io { cause, .. } if is_full(cause) => Reason::DiskFull,
            _ => Reason::StoreFailed,
        }
    }
}

/// Why a file is out of reach. Logs hold these by position, so a new one goes last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Reason {
    /// Only in the records of 0.1.0, as is [`Large`](Self::Large).
    Ignored,
    Large,
    Unreadable,
    Special,
    StoreFull,
    /// It came from somewhere out of reach, so deleting it might delete the only copy.
    MovedIn,
    DiskFull,
    StoreFailed,
    Rebuildable,
    TooManyFiles,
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
            Self::DiskFull => "no room on the disk",
            Self::StoreFailed => "the undo store cannot be written",
            Self::Rebuildable => "can be rebuilt",
            Self::TooManyFiles => "too many files",
        })
    }
}

pub trait At<T> {
    /// Names the file that an operation failed on.
    fn at(self, path: &Path) -> Result<T, Error>;
}

impl<T> At<T> for io::Result<T> {
    fn at(self, path: &Path) -> Result<T, Error> {
        self.map_err(|cause| Error::Io { path: path.into(), cause })
    }
}

/// Turns "there is no such file" into `None`.
pub fn found<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Ok(value) => Ok(Some(value)),
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
            Ok(None)
        }
        Err(error) => Err(error),
    }
}

pub fn is_full(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded)
}
