//! The agent's loop: ask the model, run its calls, and go round until it has no more.
//!
//! The loop holds no policy. Where messages are kept ([`History`]), what happens when they no
//! longer fit ([`Compactor`]) and whether a call may run ([`Gate`]) are given to it, so a main
//! conversation, a subagent and another program's agent all run this same code. [`Transcript`],
//! [`NoCompaction`] and [`Toolbox`] are the plainest of each.
//!
//! A message is appended before it has any effect, and every call is given a result, so the
//! history is one that a provider accepts wherever the loop stops.
//!
//! `examples/minimal_agent.rs` builds a working coding agent from this crate and its siblings.

#![forbid(unsafe_code)]

mod agent;
mod calls;
mod halt;
mod inbox;
mod plain;
mod repetition;
mod seams;

pub use agent::Agent;
pub use halt::{Fault, Halt};
pub use inbox::Inbox;
pub use plain::{NoCompaction, Toolbox, Transcript};
pub use seams::{Call, Compactor, Conversation, Ending, FinishCheck, Gate, History, Overflow};
