//! Tasks: work that is done in a private copy of a project, and landed in it afterwards.
//!
//! A [`Task`] has one or more [`Attempt`]s, each with its own copy and conversation. Any process can
//! read them from the [`Store`], and land one. The process that works in an attempt holds it as an
//! [`ActiveAttempt`].
//!
//! # Decisions
//!
//! - **No process supervises a task.** Each attempt is a process that holds locks, which say whether
//!   it is queued, working or gone however it ended. A queued attempt waits on those before it.
//! - **Every attempt's sources are captured at the start**, so all begin from the same project.
//! - **A landing deletes nothing.** It can be undone at any time, so the copy stays for a week.
//! - **Being verified is not stored as a fact.** What is stored is the fingerprint of the sources that
//!   passed, which is compared with the copy whenever it matters.

#![forbid(unsafe_code)]

mod active;
mod early;
mod error;
mod inside;
mod landing;
mod launch;
mod listing;
mod lock;
mod records;
mod review;
mod scratch_check;
mod store;
mod task;
mod undoable;

pub use active::ActiveAttempt;
pub use error::Error;
pub use inside::{Inside, user_ignore_rules};
pub use landing::{Landed, Landing, LandingOptions};
pub use launch::{MAX_TRIES, Started};
pub use records::{Assignment, Goal, Progress, Stage};
pub use scratch_check::{SCRATCH_ARGUMENT, ScratchCheck, forget_compiled};
pub use store::Store;
pub use task::{Attempt, Task};
