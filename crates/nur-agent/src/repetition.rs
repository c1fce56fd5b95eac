//! Noticing a model that goes round in circles.

use std::sync::Arc;

use nur_model::{Details, Message, ToolResult};
use nur_protocol::StopReason;
use serde_json::Value;

use crate::halt::Halt;

const WARN_AT: u32 = 3;
const STOP_AT: u32 = 5;

/// A call and what came of it.
pub(crate) struct Exchange {
    pub tool: String,
    pub arguments: Value,
    pub result: Arc<Message>,
}

impl Exchange {
    fn outcome(&self) -> Option<&ToolResult> {
        match &*self.result {
            Message::Tool(result) => Some(result),
            _ => None,
        }
    }

    fn repeats(&self, other: &Self) -> bool {
        self.tool == other.tool
            && self.arguments == other.arguments
            && self.outcome().map(|result| &result.content) == other.outcome().map(|result| &result.content)
    }

    fn is_waiting(&self) -> bool {
        self.outcome().is_some_and(|result| matches!(result.details, Some(Details::LiveJob { .. })))
    }
}

/// Counts whole steps, so that a batch of calls sent again and again is caught too, while a test
/// that is rerun beside a different edit each time is not.
#[derive(Default)]
pub(crate) struct Repetition {
    last: Vec<Exchange>,
    times: u32,
}

impl Repetition {
    /// Returns a warning for the model when one is due.
    pub(crate) fn observe(&mut self, step: Vec<Exchange>) -> Result<Option<String>, Halt> {
        let is_old = |new: &Exchange| !new.is_waiting() && self.last.iter().any(|old| new.repeats(old));
        self.times = if step.iter().all(is_old) { self.times + 1 } else { 1 };
        self.last = step;
        let tool = self.last.first().map_or("", |exchange| &exchange.tool);
        match self.times {
            STOP_AT.. => Err(Halt::new(
                StopReason::Repetition,
                format!(
                    "Stopped: the model repeated the same {tool} call {STOP_AT} times with the same result."
                ),
            )),
            WARN_AT => Ok(Some(format!(
                "Warning: you have repeated the same {tool} call {WARN_AT} times and got the same result. \
                 Try something different, or say what is in the way. At {STOP_AT} the task is stopped."
            ))),
            _ => Ok(None),
        }
    }
}
