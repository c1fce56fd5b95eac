//! Joins verification and private copies to a session.
//!
//! A [`Verification`] holds the session's `--until` goal and its copy, if it has either. It is an
//! observer of calls, gives the agent's loop a check at the finish, and writes the receipt.
//!
//! # Decisions
//!
//! - **nur runs the check, and the model is not asked whether it passed.** The model's one way out is
//!   to say that it is blocked, which is never a success.
//! - **A pass is tied to a fingerprint of the sources**, and not to a count of calls, so an edit by a
//!   background job or a hook counts like any other.
//! - **In a copy, a pass must not rest on edits to ignored files**, which do not land. What a build or
//!   an installer wrote stays, since the user can make that again from the sources.
//! - **A session with no goal and no copy pays nothing.**

#![forbid(unsafe_code)]

mod direct_edits;
mod examiner;
mod observer;
mod request;
mod scratch;
mod state;
mod verification;
mod wording;

pub use examiner::Examiner;
pub use request::{TaskRequest, check_goal};
pub use scratch::run_with_earlier_answers;
pub use verification::{Brief, Verification};
