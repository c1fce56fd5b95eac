//! A nur session: the components, wired together behind a [`Connection`](nur_protocol::Connection).
//!
//! What a session holds is split by how long it lasts:
//!
//! | Type | Lasts for | Holds |
//! |---|---|---|
//! | [`Services`] | The process | The hub, the supervisor, the sandboxes, MCP servers, clients, undo |
//! | [`Resolved`](nur_settings::Resolved) | One reading of the settings | The endpoint, rules, hooks and secrets |
//! | [`Conversation`] | Until `/new` or `/resume` | The journal, approvals, and the main agent's shell and reads |
//! | [`Turn`] | One submission | The cancel token, steering, and what it has spent and been refused |
//!
//! A [`Scope`] is one of each, and puts together what needs all three: a gate, a toolbox, a model.
//!
//! A program that calls [`start`] must call [`become_helper_if_asked`] first thing in `main`.

#![forbid(unsafe_code)]

mod assembly;
mod attachments;
mod compaction;
mod history;
mod launch;
mod lifecycle;
mod lone_check;
mod main_agent;
mod meter;
mod prompt;
mod scope;
mod serve;
mod subagents;
mod submission;

pub use history::compact_now;
pub use launch::{Launch, Lobby, Session, become_helper_if_asked, start};
pub use lifecycle::show_conversation;
pub use lone_check::run_alone;
pub use main_agent::{call_for_person, fresh_setup};
pub use meter::{Metered, set_up_model};
pub use nur_state::resume::{Resume, open_or_offer_fork, session_halt};
pub use scope::{Command, Next, Scope, Timing};
pub use subagents::subagent_definitions;
