//! nur for editors: the [Agent Client Protocol](https://agentclientprotocol.com) as a view over
//! [`Op`](nur_protocol::Op) and [`Event`](nur_protocol::Event), with no agent logic of its own.
//!
//! [`serve`] is given a way to open sessions. Each one gets a task that turns its events into
//! updates, and its questions into requests for permission, which every editor can show.
//!
//! An editor shows what happens during a turn. So what a session asks or says while it opens, such
//! as whether to trust the project, is held until the first prompt.

mod buffers;
mod input;
mod questions;
mod server;
mod thread;
mod updates;

use std::{path::PathBuf, sync::Arc};

use nur_model::Editor;
use nur_protocol::Connection;
pub use server::serve;

/// Where sessions come from.
pub trait Sessions: Send + Sync + 'static {
    fn open(&self, opening: Opening) -> Result<Connection, Refusal>;

    /// The stored sessions, the latest first.
    fn list(&self) -> Result<Vec<Stored>, Refusal>;

    /// What to add to this program's arguments to make it log in, in a terminal.
    fn login_arguments(&self) -> Vec<String>;
}

pub struct Opening {
    pub cwd: PathBuf,
    /// The session to load, or `None` for a new one.
    pub resume: Option<String>,
    /// The editor's MCP servers by name, each as `.mcp.json` would give it.
    pub mcp_servers: serde_json::Map<String, serde_json::Value>,
    /// Present if the editor lends its buffers.
    pub editor: Option<Arc<dyn Editor>>,
}

/// Why there is no session, in a line for the person.
#[derive(Clone, Debug, PartialEq)]
pub enum Refusal {
    NotLoggedIn(String),
    Failed(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Stored {
    pub id: String,
    pub cwd: PathBuf,
    pub title: String,
    /// RFC 3339.
    pub updated_at: String,
}

type Link = agent_client_protocol::v1::ConnectionTo<agent_client_protocol::Client>;
