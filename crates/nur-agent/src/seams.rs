use std::sync::Arc;

use nur_model::{CancellationToken, Message, ToolOutput, ToolSpec, async_trait};
use serde_json::Value;

use crate::halt::Halt;

/// All that the next request holds.
#[derive(Clone, Debug, Default)]
pub struct Conversation {
    pub system: Arc<str>,
    pub tools: Arc<[ToolSpec]>,
    pub messages: Vec<Arc<Message>>,
}

/// Where the conversation is kept.
#[async_trait]
pub trait History: Send + Sync {
    fn conversation(&self) -> Conversation;

    fn append(&self, message: Arc<Message>) -> Result<(), Halt>;

    /// Appends what has been waiting for a gap between steps, such as the person's steering, and
    /// says whether the model owes it an answer.
    async fn admit_waiting(&self) -> Result<bool, Halt> {
        Ok(false)
    }
}

/// A provider's refusal of a request that was too long.
#[derive(Clone, Debug, PartialEq)]
pub struct Overflow {
    pub message: String,
    /// The real size of the window, where the provider gave it.
    pub window: Option<u64>,
    /// How many overflows came straight before this one.
    pub earlier: u32,
}

/// Keeps a [`History`] within the model's window. Dropping the future cancels it.
#[async_trait]
pub trait Compactor: Send + Sync {
    /// Called before each request, so it must be cheap when there is room. After an `overflow` it
    /// must shorten the history or fail.
    async fn make_room(&self, overflow: Option<Overflow>) -> Result<(), Halt>;
}

/// A call whose arguments are a whole JSON object.
#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    pub id: String,
    pub name: String,
    pub arguments: Value,
}

impl Call {
    /// A call that no model made, with a fresh id that starts with `maker`.
    pub fn made_by(maker: &str, name: &str, arguments: Value) -> Self {
        Self { id: format!("{maker}_{:08x}", fastrand::u32(..)), name: name.into(), arguments }
    }
}

/// Runs calls, or refuses them, and tells the view of either.
#[async_trait]
pub trait Gate: Send + Sync {
    /// Whether the call may run beside other such calls.
    fn is_parallel(&self, call: &Call) -> bool;

    /// Whether anything that a call started is still running, so that polling it has a point.
    fn has_live_jobs(&self) -> bool {
        false
    }

    /// A refusal is a result like any other. To end the whole prompt, fire `cancel`.
    async fn run(&self, call: &Call, cancel: &CancellationToken) -> ToolOutput;
}

/// How an agent's work ended.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Ending {
    /// The last thing that the model said.
    pub answer: String,
    /// The answer as JSON, if a check has read it so.
    pub structured: Option<Value>,
    /// Why the loop stopped before the model had finished, if it did.
    pub halt: Option<Halt>,
}

/// Something that must hold when the model says that it is done. One lasts for one prompt.
#[async_trait]
pub trait FinishCheck: Send {
    /// What to send the model back with, if anything. An error ends the work.
    async fn complaint(&mut self, ending: &mut Ending) -> Result<Option<String>, Halt>;
}
