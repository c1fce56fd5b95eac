//! A nur session: the components, wired together behind a [`Connection`](nur_protocol::Connection).
//!
//! `nur-state` has what a session holds, by how long it lasts. A [`Scope`] is one of each lifetime, and
//! this crate puts together what needs them all: a gate, a toolbox, a model, and the loop that serves views.
//!
//! A program that calls [`start`] must call [`become_helper_if_asked`] first thing in `main`.

#![forbid(unsafe_code)]

mod assembly;
mod attachments;
mod compaction;
mod history;
mod launch;
mod lifecycle;
mod limits;
mod lone_check;
mod main_agent;
mod meter;
mod prompt;
mod registries;
mod scope;
mod serve;
mod subagents;
mod submission;
mod unfinished;

pub use history::compact_now;
pub use launch::{Launch, Lobby, Session, become_helper_if_asked, start};
pub use lifecycle::show_conversation;
pub use lone_check::run_alone;
pub use main_agent::{call_for_person, fresh_setup};
pub use meter::{Metered, set_up_model};
pub use nur_state::resume::{Resume, open_or_offer_fork, session_halt};
pub use nur_state::services::Options;
pub use scope::{Command, Next, Scope, Timing};
