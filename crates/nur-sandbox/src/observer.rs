//! Tells of each change to a file just before a command makes it.

use std::path::PathBuf;

/// What a system call is about to do, unless it fails. Paths are absolute, with links resolved as
/// the call will resolve them, and lie in the project or in what the policy makes writable.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Write {
    /// Opens a file for writing, and may create it. No further call is seen until it is truncated.
    Open {
        path: PathBuf,
        append: bool,
    },
    Truncate(PathBuf),
    /// Makes a directory, a link or an empty file where there is nothing.
    Create(PathBuf),
    Remove(PathBuf),
    SetMode(PathBuf),
    Rename {
        from: PathBuf,
        to: PathBuf,
    },
    /// Each takes the other's place.
    Exchange(PathBuf, PathBuf),
    /// Gives a file a second name.
    Link {
        from: PathBuf,
        to: PathBuf,
    },
    /// Gives a file or a directory a name that is not observed, such as one in `$TMPDIR`.
    Export(PathBuf),
    /// The reverse: `from` is not observed, and may not be visible outside the sandbox.
    Import {
        from: PathBuf,
        to: PathBuf,
    },
    /// The caller cannot be inspected, so this may be any of the above.
    Unknown,
}

/// Holds up each [`Write`] for as long as it needs. `thread` is the caller's id outside the sandbox.
pub trait Observer: Send + Sync {
    /// Every other command waits during this, so it must be quick. True lets the call go ahead.
    fn try_admit(&self, thread: u32, write: &Write) -> bool;

    /// Follows when [`try_admit`](Self::try_admit) returns false, on a thread of its own, so it may
    /// copy a large file or wait for a person while `is_waiting` holds. An error fails the call, and
    /// is a sentence that says why.
    fn admit(&self, thread: u32, write: &Write, is_waiting: &dyn Fn() -> bool) -> Result<(), String>;
}
