//! Counting what a hook, such as a formatter, does to a prompt's files as part of the prompt.

use std::sync::Arc;

use nur_agent::{Ending, FinishCheck, Halt};
use nur_config::HookEvent;
use nur_gate::{ClearedCall, Observer, Run};
use nur_model::{CancellationToken, ToolOutput, async_trait};
use nur_undo::CallKind;

use crate::recording::{Recording, Undo};

/// The observer to put inside the hooks.
pub struct BeforeHooks(pub Undo);

/// Runs the hooks that come when a model has finished.
pub struct AroundStopHooks<Hooks> {
    pub undo: Undo,
    pub hooks: Hooks,
    pub cancel: CancellationToken,
}

impl Undo {
    /// `None` unless a hook waits for one of the events, and a prompt is being recorded.
    async fn before_hooks(
        &self,
        events: [HookEvent; 2],
        cancel: &CancellationToken,
    ) -> Option<Arc<Recording>> {
        self.tag_of_prompt()?;
        self.0.settings.current().settings().active_hooks().find(|hook| events.contains(&hook.event))?;
        Some(self.begin(CallKind::Rewrites, cancel).await.0)
    }
}

#[async_trait]
impl Observer for BeforeHooks {
    async fn around(&self, call: ClearedCall<'_>, run: Run<'_>) -> ToolOutput {
        let output = run.await;
        let events = [HookEvent::PostToolUse, HookEvent::PostToolUseFailure];
        if call.verdict.may_write
            && let Some(recording) = self.0.before_hooks(events, call.cancel).await
            && let Some(listed) = self.0.0.calls.lock().get_mut(&call.prepared.call.id)
        {
            listed.recordings.push(recording);
        }
        output
    }
}

#[async_trait]
impl<Hooks: FinishCheck> FinishCheck for AroundStopHooks<Hooks> {
    async fn complaint(&mut self, ending: &mut Ending) -> Result<Option<String>, Halt> {
        let _recording =
            self.undo.before_hooks([HookEvent::Stop, HookEvent::SubagentStop], &self.cancel).await;
        self.hooks.complaint(ending).await
    }
}
