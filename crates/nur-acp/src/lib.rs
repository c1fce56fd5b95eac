//! nur for editors: the [Agent Client Protocol](https://agentclientprotocol.com) as a view over
//! [`Op`](nur_protocol::Op) and [`Event`](nur_protocol::Event), with no agent logic of its own.
//!
//! [`serve`] is given a way to open sessions. Each one gets a task that turns its events into
//! updates, and its questions into requests for permission, which every editor can show.
//! `examples/echo_agent.rs` serves a toy session.
//!
//! An editor shows what happens during a turn. So what a session asks or says while it opens, such
//! as whether to trust the project, is held until the first prompt.

#![forbid(unsafe_code)]

mod auth;
mod buffers;
mod client;
mod input;
mod pickers;
mod questions;
mod server;
mod sessions;
mod task;
mod updates;

pub use server::serve;
pub use sessions::{LoginCommand, OpenRequest, SessionError, Sessions, StoredSession};
