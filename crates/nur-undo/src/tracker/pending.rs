//! A path between being touched and being settled.

use std::path::{Path, PathBuf};

use rustix::{io::Errno, process::Pid};

use crate::{
    disk::Stamp,
    reach::Place,
    recording::{Author, State},
};

/// How much of a file a write can destroy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Harm {
    Content,
    /// The name goes, and the file itself is not written to.
    Removal,
    Append,
    Mode,
}

/// How what was there before can be got back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Saved {
    Fully,
    /// By a hard link, so only if the file is not written to.
    ByLink,
    /// It is the start of the file.
    AsPrefix,
    ModeOnly,
}

impl Saved {
    pub(super) fn survives(self, harm: Harm) -> bool {
        match self {
            Self::Fully => true,
            Self::ByLink => harm == Harm::Removal,
            Self::AsPrefix => matches!(harm, Harm::Append | Harm::Mode),
            Self::ModeOnly => harm == Harm::Mode,
        }
    }
}

/// When a write is over.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Until {
    /// The file that it opens is closed.
    Closed,
    /// Its system call returns.
    Returned,
    /// The same, for a call that leaves nothing at the path.
    Gone,
    /// There is no telling, but for the end of a command with nothing holding the file open.
    Unknown,
    /// The file tool that makes it says so.
    Released,
}

/// The writes to a path that may not be over.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Activity {
    /// Opens that no close has answered. One that failed stays among them.
    pub opens: u32,
    pub file_tools: u32,
    pub is_unknown: bool,
    /// A process was found to have the file open, so until a close there is no need to look again.
    pub is_held: bool,
    /// Whether any of those opens can write elsewhere than at the end.
    pub overwrites: bool,
    /// Whether any write can put another file in this one's place.
    pub replaces: bool,
    pub last_call: Option<SystemCall>,
}

impl Activity {
    pub(super) fn harm(&self) -> Harm {
        if self.opens > 0 && !self.overwrites { Harm::Append } else { Harm::Content }
    }
}

/// A call is let go some time before the kernel carries it out.
#[derive(Clone, Copy, Debug)]
pub(super) struct SystemCall {
    pub thread: u32,
    pub serial: u64,
    /// The path's stamp before the call. `None` for an open, which need not change it.
    pub stamp: Option<Stamp>,
    /// It removes the path, so another file that is found there is someone else's.
    pub removes: bool,
}

impl SystemCall {
    pub(super) fn has_changed(&self, path: &Path) -> bool {
        self.stamp.is_some_and(|stamp| stamp != Stamp::at(path))
    }
}

#[derive(Debug)]
pub(super) struct Pending {
    pub author: Author,
    pub place: Place,
    pub before: State,
    pub stamp: Stamp,
    pub saved: Saved,
    pub activity: Activity,
    /// It was held for so long that a person may have changed it.
    pub may_be_others: bool,
    /// The log tells of one quick call, which no longer holds once another write has joined it.
    pub is_logged_as_brief: bool,
    /// Changes with every write, so that a result which was read meanwhile is not trusted.
    pub generation: u64,
    /// Paths that change with this one, of which the kernel will say nothing.
    pub followers: Vec<PathBuf>,
}

pub(super) fn is_alive(thread: u32) -> bool {
    Pid::from_raw(thread.cast_signed())
        .is_some_and(|id| rustix::process::test_kill_process(id) != Err(Errno::SRCH))
}
