//! Joins `nur-hooks` to a session. A [`HookRunner`] runs the hooks of the settings in force: as the
//! gate's observer around each call, as a check when the model finishes, and at the other moments
//! when the runtime tells it to.

#![forbid(unsafe_code)]

mod calls;
mod from_settings;
mod runner;
mod stop;
mod turn;

pub use runner::{Attention, HookRunner, Start};
pub use stop::StopHooks;
pub use turn::TurnState;
