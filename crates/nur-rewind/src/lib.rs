//! Joins `nur-undo` to a session.
//!
//! [`Undo`] is told of each prompt. It is the gate's observer of each call, and the sandbox's of each
//! write. [`Request`] is an undo as a person asks for it, [`review`] is what they are shown of the
//! changes, and [`wording`] is what they and the model are told.

#![forbid(unsafe_code)]

mod calls;
mod history;
mod hooks;
mod recording;
mod request;
pub mod review;
mod unsaved;
pub mod wording;
mod worker;
mod writes;

pub use calls::Unobserved;
pub use history::{history, mark_of, note_for_model, with_history};
pub use hooks::{AroundStopHooks, BeforeHooks};
pub use recording::Undo;
pub use request::{Request, Reverted, Target, redo};
pub use wording::Direction;
