//! Where one agent's commands run, and with what variables.

use std::{path::Path, sync::Arc};

use nur_agent::Inbox;
use nur_gate::{ClearedCall, Observer, Run};
use nur_hub::Hub;
use nur_model::{Effect, ToolContext, ToolError, ToolOutput, async_trait};
use nur_process::Supervisor;
use nur_sandbox::Blocked;
use nur_tools::{AfterCommand, Launch, Launcher};

use crate::pool::{Instance, Pool};

const ADVICE: &str =
    "If the command cannot do without that, run it again with unsandboxed: true, which asks the user.";
const PLAN_ADVICE: &str = "Nothing may be changed for now, so go on by reading.";

/// Starts an agent's commands in the sandbox, unless they were cleared to leave it.
///
/// As an [`Observer`], it stops the sandbox from putting back a change that was cleared.
#[derive(Clone)]
pub struct Confined {
    pub pool: Pool,
    /// Runs what is not confined.
    pub children: Supervisor,
    pub session_id: String,
    pub hub: Hub,
    pub inbox: Arc<Inbox>,
}

impl Confined {
    /// Outside the sandbox.
    pub fn plain_launch(&self) -> Launch {
        let environment = self.pool.settings().child_environment(&self.session_id);
        Launch { supervisor: self.children.clone(), environment }
    }

    /// As [`Pool::release`], and tells the agent and the person what was put back.
    pub fn release(&self, path: Option<&Path>) {
        for note in self.pool.release(path) {
            self.inbox.note(format!("sandbox: {note}"));
            self.hub.warn(note);
        }
    }
}

#[async_trait]
impl Launcher for Confined {
    async fn prepare(
        &self,
        command: &str,
        call: &ToolContext,
    ) -> Result<(Launch, Option<AfterCommand>), ToolError> {
        if call.clearance.unconfined || !self.pool.is_on() {
            // The person may have let it leave after it failed inside, which no observer hears of.
            self.release(None);
            return Ok((self.plain_launch(), None));
        }
        let read_only = call.clearance.read_only;
        let Instance { enclosure, supervisor, users } = self.pool.acquire(command, read_only).await?;
        let watch = enclosure.watch(command).await;
        let after = move |output: &str, _| {
            let _in_use = &users;
            let Blocked { by_walls, refused } = watch.check(output);
            // A refusal by the user or a rule is no reason to look for a way around it.
            let advice = (!by_walls.is_empty()).then_some(if read_only { PLAN_ADVICE } else { ADVICE });
            let notes: Vec<_> = by_walls
                .iter()
                .map(String::as_str)
                .chain(advice)
                .chain(refused.iter().map(String::as_str))
                .collect();
            (!notes.is_empty()).then(|| format!("sandbox: {}", notes.join(" ")))
        };
        let environment = self.plain_launch().environment.with(enclosure.env().iter().cloned());
        Ok((Launch { supervisor, environment }, Some(Box::new(after))))
    }
}

#[async_trait]
impl Observer for Confined {
    async fn around(&self, call: ClearedCall<'_>, run: Run<'_>) -> ToolOutput {
        for effect in &call.prepared.intent.effects {
            match effect {
                Effect::Write(path) => self.release(Some(path)),
                Effect::Command(_) if call.verdict.unconfined => self.release(None),
                _ => {}
            }
        }
        run.await
    }
}
