//! Tells of each change to a file just before a command makes it.

use nur_fs::Write;

/// Holds up each [`Write`] in the project, and in what the policy makes writable, for as long as it
/// needs. `thread` is the caller's id outside the sandbox.
pub trait Observer: Send + Sync {
    /// Every other command waits during this, so it must be quick. True lets the call go ahead.
    fn try_admit(&self, thread: u32, write: &Write) -> bool;

    /// Follows when [`try_admit`](Self::try_admit) returns false, on a thread of its own, so it may
    /// copy a large file or wait for a person while `is_waiting` holds. An error fails the call, and
    /// is a sentence that says why.
    fn admit(&self, thread: u32, write: &Write, is_waiting: &dyn Fn() -> bool) -> Result<(), String>;
}
