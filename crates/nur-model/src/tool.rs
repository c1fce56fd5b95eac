use std::{
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use async_trait::async_trait;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use crate::{Answer, Content, Details, FileDiff, Question};

/// Something that a model can call. A tool says what a call would do and does it; whether it may
/// is not its concern.
#[async_trait]
pub trait Tool: Send + Sync {
    fn spec(&self) -> ToolSpec;

    /// Checks the arguments and declares the call's effects, without having any.
    fn intent(&self, arguments: &Value) -> Result<Intent, ToolError>;

    /// The edits that the call would make, for an approval. An error means that it would fail.
    async fn preview(&self, _arguments: &Value) -> Result<Vec<FileDiff>, ToolError> {
        Ok(Vec::new())
    }

    /// Runs on a single-threaded executor, so long blocking work belongs on another thread.
    /// Returns promptly once `context.cancel` fires, and leaves nothing half done if dropped.
    async fn run(&self, arguments: Value, context: ToolContext) -> Result<ToolOutput, ToolError>;
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    /// A JSON Schema whose root is an object.
    pub parameters: Value,
}

impl ToolSpec {
    pub fn new(name: &str, description: &str, parameters: Value) -> Self {
        Self { name: name.into(), description: description.into(), parameters }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Intent {
    /// What a person would call the target: the command, the path as given, the query.
    pub subject: String,
    /// Empty for a call that touches nothing but the agent's own state.
    pub effects: Vec<Effect>,
    pub class: OutputClass,
    /// Whether the call may run beside other such calls.
    pub parallel: bool,
}

/// One thing that a call does to the world. Paths are absolute; links in them are not yet resolved.
#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    /// Reads a file, or anything below a directory.
    Read(PathBuf),
    /// Creates, changes or deletes a file.
    Write(PathBuf),
    Command {
        command: String,
        cwd: PathBuf,
        unsandboxed: bool,
    },
    /// Contacts a URL. `private` says that its host is, or resolved to, a non-public address.
    Fetch {
        url: String,
        private: bool,
    },
    /// Acts through another program, such as an MCP server or a browser.
    External {
        action: String,
        read_only: bool,
    },
}

/// The kind of a call, which picks the limit on its result and how a view draws it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OutputClass {
    Read,
    Edit,
    Shell,
    Web,
    Search,
    List,
    Subagent,
    Plan,
    #[default]
    Other,
}

#[derive(Clone)]
pub struct ToolContext {
    pub call_id: String,
    pub cancel: CancellationToken,
    pub host: Arc<dyn Host>,
    /// The most characters that the model will be shown, for a tool that pages its own output.
    pub max_chars: Option<usize>,
}

impl Default for ToolContext {
    fn default() -> Self {
        Self {
            call_id: String::new(),
            cancel: CancellationToken::new(),
            host: Arc::new(Unattended),
            max_chars: None,
        }
    }
}

/// What a running call can ask of the program around it.
#[async_trait]
pub trait Host: Send + Sync {
    /// Shows live output.
    fn progress(&self, _text: &str) {}

    /// Whether a search may show what is in a file that it came upon.
    fn may_search(&self, _path: &Path) -> bool {
        true
    }

    /// Whether this call's command was cleared to run outside the sandbox.
    fn unconfined(&self) -> bool {
        false
    }

    /// Whether this call's command must run with every file read-only.
    fn read_only(&self) -> bool {
        false
    }

    /// Clears an effect that the intent could not foresee, such as the target of a redirect.
    async fn permit(&self, _effect: Effect) -> Result<(), ToolError> {
        Ok(())
    }

    async fn ask(&self, _question: Question) -> Answer {
        Answer::Dismissed
    }
}

/// An editor whose buffers stand in for the files on disk.
#[async_trait]
pub trait Editor: Send + Sync {
    /// The text of a file, with unsaved changes. `None` leaves it to the disk.
    async fn read(&self, path: &Path) -> Option<String>;

    /// Replaces and saves the text of a file. `false` leaves it to the disk.
    async fn write(&self, path: &Path, text: &str) -> io::Result<bool>;
}

/// A host with no rules and nobody to ask.
#[derive(Clone, Copy, Debug)]
pub struct Unattended;

impl Host for Unattended {}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ToolOutput {
    pub content: Vec<Content>,
    pub is_error: bool,
    pub details: Option<Details>,
}

impl ToolOutput {
    pub fn text(text: impl Into<String>) -> Self {
        Self { content: vec![Content::text(text)], ..Self::default() }
    }

    pub fn error(text: impl Into<String>) -> Self {
        Self { is_error: true, ..Self::text(text) }
    }

    pub fn with_details(self, details: Details) -> Self {
        Self { details: Some(details), ..self }
    }
}

/// Written for the model: what went wrong, and what to do next.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct ToolError(pub String);

impl From<ToolError> for ToolOutput {
    fn from(error: ToolError) -> Self {
        Self::error(error.0)
    }
}

/// Reads a call's arguments into the tool's own type.
pub fn parse_arguments<T: DeserializeOwned>(arguments: &Value) -> Result<T, ToolError> {
    T::deserialize(arguments).map_err(|error| {
        ToolError(format!("Invalid arguments: {error}. Check the tool's parameters and call it again."))
    })
}
