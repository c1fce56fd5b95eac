//! Runs a user's hooks and reads their verdicts.
//!
//! A hook is a command, a script or an HTTP request. The [`Event`] reaches it as JSON and in
//! variables, and never as part of a command line, so no argument of a tool can become code.
//!
//! nur's own guards fail closed: before a prompt or a call, a hook that fails, times out or cannot
//! start objects. After the fact only exit code 2 does, and any other failure is a warning.
//!
//! A hook that was written for Claude Code or Codex keeps that [`Contract`]. It is told of each call
//! by their names for tools and arguments, and only exit code 2 or a decision objects.
//!
//! See `examples/guard_hook.rs`.

#![forbid(unsafe_code)]

mod contract;
mod event;
mod hook;
mod hooks;
mod http;
mod outcome;
mod verdict;

pub use contract::Contract;
pub use event::{Event, FileUse, Trigger};
pub use hook::{Action, Hook, Surroundings};
pub use hooks::Hooks;
pub use nur_process::{Environment, Supervisor};
pub use verdict::Verdict;
