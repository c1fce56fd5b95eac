//! The hooks that may send a model back when it has finished.

use nur_agent::{Ending, FinishCheck, Halt};
use nur_hooks::{Event, Trigger};
use nur_model::async_trait;

use crate::runner::HookRunner;

const MAX_OBJECTIONS: u32 = 3;

/// The `Stop` hooks of one prompt, or the `SubagentStop` hooks of one subagent.
pub struct StopHooks {
    runner: HookRunner,
    subagent: Option<String>,
    objections: u32,
}

impl StopHooks {
    /// `subagent` is its type, for a matcher.
    pub fn new(runner: HookRunner, subagent: Option<String>) -> Self {
        Self { runner, subagent, objections: 0 }
    }
}

#[async_trait]
impl FinishCheck for StopHooks {
    async fn complaint(&mut self, ending: &mut Ending) -> Result<Option<String>, Halt> {
        let trigger = if self.subagent.is_some() { Trigger::SubagentStop } else { Trigger::Stop };
        let describe = |event: &mut Event| {
            event.prompt = Some(self.runner.turn.request());
            event.response = Some(ending.answer.clone());
            event.tool_name.clone_from(&self.subagent);
            event.kind.clone_from(&self.subagent);
            event.stop_hook_active = Some(self.objections > 0);
        };
        let verdict = self.runner.fire(trigger, describe).await;
        if let Some(reason) = verdict.stop {
            self.runner.hub.inform(format!("Stopped by {reason}"));
            return Ok(None);
        }
        let Some(objection) = verdict.objection else { return Ok(None) };
        if self.objections == MAX_OBJECTIONS {
            let warning =
                format!("Stopping after {MAX_OBJECTIONS} objections from the {trigger:?} {objection}");
            self.runner.hub.warn(warning);
            return Ok(None);
        }
        self.objections += 1;
        Ok(Some(format!("You are not finished, says the user's {objection}")))
    }
}
