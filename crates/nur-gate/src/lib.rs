//! The one gate that every call passes, whoever makes it: a model, a subagent, a check or the person.
//!
//! ```text
//! find the tool → intent → rules → observers: before → approval
//!   → observers: around( run → mask ) → limit → result
//! ```
//!
//! [`Gate`] is given its [`Tools`], its [`Rules`], its [`Observer`]s and how to treat [`Results`], and
//! implements [`nur_agent::Gate`]. `examples/guarded_tools.rs` puts one in front of two file tools.
//!
//! # Decisions
//!
//! - **The gate reads only a call's [`Intent`](nur_model::Intent).** It knows no tool by name and no
//!   argument, so a tool cannot be judged by one reading of its arguments and run by another.
//! - **Judging has no effects.** Nothing is started or saved for a call until it is allowed.
//! - **A call is judged again after its question,** since rules and the mode can change meanwhile.
//! - **A question can wait without its call.** When the person is away it is [parked](Parking): the call
//!   fails at once, and a yes lets the model make that exact call once.
//! - **All masking is in [`masking`].** A result is masked before an observer sees it, and the same
//!   code serves a session's events and its journal.

#![forbid(unsafe_code)]

mod approvals;
mod approver;
mod fingerprint;
mod gate;
mod host;
pub mod masking;
mod parking;
mod request;
mod seams;
mod secrets;

pub use approvals::{Approvals, Denials};
pub use approver::Approver;
pub use gate::Gate;
pub use parking::Parking;
pub use request::Caller;
pub use seams::{ClearedCall, Observer, PreparedCall, Results, Review, Rules, Run, Tools, Verbatim};
