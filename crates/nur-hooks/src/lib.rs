//! Runs a user's hooks and reads their verdicts.
//!
//! A hook is a command, a script or an HTTP request. The [`Event`] reaches it as JSON and in
//! variables, and never as part of a command line, so no argument of a tool can become code.
//!
//! Guards fail closed: before a prompt or a call, a hook that fails, times out or cannot start
//! objects. After the fact only exit code 2 does, and any other failure is a warning.
//!
//! See `examples/guard_hook.rs`.

#![forbid(unsafe_code)]

mod event;
mod hook;
mod hooks;
mod http;
mod verdict;

pub use event::{Event, Trigger};
pub use hook::{Action, Hook, Surroundings};
pub use hooks::Hooks;
pub use nur_process::{Environment, Supervisor};
pub use verdict::Verdict;
