//! What a session holds, split by how long it lasts.
//!
//! | Type | Lasts for | Holds |
//! |---|---|---|
//! | [`Services`] | The process | The hub, the supervisor, the sandboxes, MCP servers, clients, undo |
//! | [`Resolved`](nur_settings::Resolved) | One reading of the settings | The endpoint, rules, hooks and secrets |
//! | [`Conversation`] | Until `/new` or `/resume` | The journal, approvals, and the main agent's shell and reads |
//! | [`Turn`] | One submission | The cancel token, steering, and what it has spent and been refused |
//!
//! Each function here takes the parts that it needs. `nur-runtime` makes them and runs prompts on them.

#![forbid(unsafe_code)]

pub mod agent_state;
pub mod announce;
pub mod briefing;
pub mod conversation;
pub mod directories;
pub mod host_files;
pub mod jobs;
pub mod replay;
pub mod results;
pub mod resume;
pub mod services;
pub mod turn;
pub mod updates;
