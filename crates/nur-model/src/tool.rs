use std::{io, path::Path, sync::Arc, time::Duration};

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use crate::{
    details::{Details, FileDiff},
    error::ToolError,
    intent::{Effect, Intent},
    message::{Content, ToolResult},
    question::{Answer, Question},
};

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

/// How the gate cleared a call's command to run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Clearance {
    /// Outside the sandbox.
    pub unconfined: bool,
    /// With every file read-only.
    pub read_only: bool,
}

#[derive(Clone)]
pub struct ToolContext {
    pub call_id: String,
    pub cancel: CancellationToken,
    pub host: Arc<dyn Host>,
    pub clearance: Clearance,
    /// The most characters that the model will be shown, for a tool that pages its own output.
    pub max_chars: Option<usize>,
}

/// For a call under no rules: its host is [`Unattended`].
impl Default for ToolContext {
    fn default() -> Self {
        Self {
            call_id: String::new(),
            cancel: CancellationToken::new(),
            host: Arc::new(Unattended),
            clearance: Clearance::default(),
            max_chars: None,
        }
    }
}

/// What a running call can ask of the program around it. Nothing that allows has a default.
#[async_trait]
pub trait Host: Send + Sync {
    /// Whether a search may show what is in a file that it came upon.
    fn may_search(&self, path: &Path) -> bool;

    /// Clears an effect that the intent could not foresee, such as the target of a redirect.
    async fn permit(&self, effect: Effect) -> Result<(), ToolError>;

    /// Shows live output.
    fn progress(&self, _text: &str) {}

    /// How long the call has waited for the person so far. A time limit does not count it.
    fn time_waited(&self) -> Duration {
        Duration::ZERO
    }

    async fn ask(&self, _question: Question) -> Answer {
        Answer::Dismissed
    }

    /// For a question that the model can work on without. `None` says that the person is away, and that
    /// the model will be told their answer when it comes.
    async fn ask_or_park(&self, question: Question) -> Option<Answer> {
        Some(self.ask(question).await)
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

#[async_trait]
impl Host for Unattended {
    fn may_search(&self, _: &Path) -> bool {
        true
    }

    async fn permit(&self, _: Effect) -> Result<(), ToolError> {
        Ok(())
    }
}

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

impl From<ToolError> for ToolOutput {
    fn from(error: ToolError) -> Self {
        let details = matches!(error, ToolError::Waiting(_)).then_some(Details::Parked);
        Self { details, ..Self::error(error.to_string()) }
    }
}

impl ToolResult {
    pub fn new(call_id: impl Into<String>, output: ToolOutput) -> Self {
        let ToolOutput { content, is_error, details } = output;
        Self { call_id: call_id.into(), content, is_error, details }
    }
}
