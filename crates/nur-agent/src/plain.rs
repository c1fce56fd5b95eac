//! The simplest history, compactor and gate.

use std::sync::Arc;

use nur_model::{
    CancellationToken, Message, Tool, ToolContext, ToolError, ToolOutput, ToolSpec, async_trait,
};
use parking_lot::Mutex;

use crate::{
    halt::Halt,
    seams::{Call, Compactor, Conversation, Gate, History, Overflow},
};

/// A history that lives in memory.
#[derive(Debug)]
pub struct Transcript(Mutex<Conversation>);

impl Transcript {
    pub fn new(system: &str, tools: Vec<ToolSpec>) -> Self {
        Self(Mutex::new(Conversation { system: system.into(), tools: tools.into(), messages: Vec::new() }))
    }

    /// Puts a compacted conversation in place of the present one.
    pub fn replace(&self, messages: Vec<Arc<Message>>) {
        self.0.lock().messages = messages;
    }
}

impl History for Transcript {
    fn conversation(&self) -> Conversation {
        self.0.lock().clone()
    }

    fn append(&self, message: Arc<Message>) -> Result<(), Halt> {
        self.0.lock().messages.push(message);
        Ok(())
    }
}

/// Stops when the conversation outgrows the window.
#[derive(Clone, Copy, Debug)]
pub struct NoCompaction;

#[async_trait]
impl Compactor for NoCompaction {
    async fn make_room(&self, overflow: Option<Overflow>) -> Result<(), Halt> {
        overflow.map_or(Ok(()), |overflow| Err(Halt::error(overflow.message)))
    }
}

/// A gate with no rules: it runs any of its tools, unasked.
pub struct Toolbox(Vec<(ToolSpec, Arc<dyn Tool>)>);

impl Toolbox {
    pub fn new(tools: impl IntoIterator<Item = Arc<dyn Tool>>) -> Self {
        Self(tools.into_iter().map(|tool| (tool.spec(), tool)).collect())
    }

    pub fn specs(&self) -> Vec<ToolSpec> {
        self.0.iter().map(|(spec, _)| spec.clone()).collect()
    }

    pub fn find(&self, name: &str) -> Result<&Arc<dyn Tool>, ToolError> {
        let found = self.0.iter().find(|(spec, _)| spec.name == name).map(|(_, tool)| tool);
        found.ok_or_else(|| {
            ToolError::NotFound(format!("There is no tool called `{name}`. Use a listed one."))
        })
    }
}

#[async_trait]
impl Gate for Toolbox {
    fn is_parallel(&self, call: &Call) -> bool {
        self.find(&call.name)
            .and_then(|tool| tool.intent(&call.arguments))
            .is_ok_and(|intent| intent.parallel)
    }

    async fn run(&self, call: &Call, cancel: &CancellationToken) -> ToolOutput {
        let context =
            ToolContext { call_id: call.id.clone(), cancel: cancel.clone(), ..ToolContext::default() };
        let output = async { self.find(&call.name)?.run(call.arguments.clone(), context).await };
        output.await.unwrap_or_else(ToolOutput::from)
    }
}
