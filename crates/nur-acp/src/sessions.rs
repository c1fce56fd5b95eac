//! What the program that serves an editor supplies.

use std::{path::PathBuf, sync::Arc};

use agent_client_protocol::{Error, ErrorCode};
use nur_model::Editor;
use nur_protocol::Connection;

/// Where sessions come from.
pub trait Sessions: Send + Sync + 'static {
    /// A resumed session replays its whole conversation, what was compacted included.
    fn open(&self, request: OpenRequest) -> Result<Connection, SessionError>;

    /// The stored sessions, the latest first.
    fn list(&self) -> Result<Vec<StoredSession>, SessionError>;

    /// Fails with [`SessionError::NotLoggedIn`] until the person has logged in.
    fn check_login(&self) -> Result<(), SessionError>;

    fn login_command(&self) -> LoginCommand;
}

pub struct OpenRequest {
    pub cwd: PathBuf,
    /// The other roots of the editor's workspace.
    pub directories: Vec<PathBuf>,
    /// The session to load, or `None` for a new one.
    pub resume: Option<String>,
    /// The editor's MCP servers by name, each as `.mcp.json` would give it. Every value is literal.
    pub mcp_servers: serde_json::Map<String, serde_json::Value>,
    /// Present if the editor lends its buffers.
    pub editor: Option<Arc<dyn Editor>>,
}

/// What logs in, in a terminal, and exits with 0 if that worked.
#[derive(Clone, Debug, PartialEq)]
pub struct LoginCommand {
    pub program: PathBuf,
    /// Some editors add these to the program's usual arguments, and some use them alone.
    pub arguments: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct StoredSession {
    pub id: String,
    pub cwd: PathBuf,
    pub title: String,
    /// RFC 3339.
    pub updated_at: String,
}

/// Why there is no session, in a line for the person.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum SessionError {
    #[error("{0}")]
    NotLoggedIn(String),
    #[error("{0}")]
    NotFound(String),
    #[error("{0}")]
    Failed(String),
}

impl From<SessionError> for Error {
    fn from(error: SessionError) -> Self {
        let code = match error {
            SessionError::NotLoggedIn(_) => ErrorCode::AUTH_REQUIRED,
            SessionError::NotFound(_) => ErrorCode::RESOURCE_NOT_FOUND,
            SessionError::Failed(_) => ErrorCode::INTERNAL_ERROR,
        };
        Self::new(code, error.to_string())
    }
}
