//! Joins `nur-undo` to a session. [`Undo`] is told of each prompt, and is the gate's observer of each
//! call. [`wording`] is what the person and the model are told when files go back.

#![forbid(unsafe_code)]

mod history;
mod recording;
pub mod wording;
mod worker;

pub use history::{Reverted, mark_of, note_for_model, revert, with_history};
pub use recording::Undo;
pub use wording::Direction;
