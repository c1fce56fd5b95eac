//! Where one agent's commands run, and with what variables.

use std::{collections::HashMap, path::Path, sync::Arc};

use nur_agent::Inbox;
use nur_gate::{ClearedCall, Observer, PreparedCall, Review, Run};
use nur_hub::Hub;
use nur_model::{Effect, Start, ToolContext, ToolError, ToolOutput, async_trait};
use nur_process::Supervisor;
use nur_protocol::Mode;
use nur_sandbox::{Blocked, Lending};
use nur_tools::{AfterCommand, Launch, Launcher};
use parking_lot::Mutex;

use crate::pool::{Instance, Pool};

const ADVICE: &str =
    "If the command cannot do without that, run it again with unsandboxed: true, which asks the user.";
const PLAN_ADVICE: &str = "Nothing may be changed for now, so go on by reading.";

const MAY_BE_HARMLESS: &str = "The output does not mention this, so it may have been only a check for updates or the like, and not the cause of any failure.";
/// What programs say, in lower case, of a connection that they needed.
const NETWORK_WORDS: &[&str] =
    &["403", "connect", "download", "fetch", "network", "permitted", "proxy", "resolve", "tunnel"];

/// Starts an agent's commands in the sandbox, unless they were cleared to leave it.
///
/// As an [`Observer`], it has the person asked before git brings in a protected file that is newer
/// than the session, and stops the sandbox from putting back a change that was cleared.
#[derive(Clone)]
pub struct Confined {
    pub pool: Pool,
    /// Runs what is not confined.
    pub children: Supervisor,
    pub session_id: String,
    pub hub: Hub,
    pub inbox: Arc<Inbox>,
    /// What git is lent, by the id of a call that is about to run.
    pub lending: Arc<Mutex<HashMap<String, Lending>>>,
}

impl Confined {
    /// Outside the sandbox.
    pub fn plain_launch(&self) -> Launch {
        let environment = self.pool.settings().command_environment(&self.session_id);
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
        let is_sandboxed = !call.clearance.unconfined && self.pool.is_on();
        let unobserved = self.pool.prepare_undo(call, is_sandboxed).await;
        if !is_sandboxed {
            // The person may have let it leave after it failed inside, which no observer hears of.
            self.release(None);
            let after = move |_: &str, _| {
                let _in_use = &unobserved;
                None
            };
            return Ok((self.plain_launch(), Some(Box::new(after))));
        }
        let read_only = call.clearance.read_only;
        let lending = self.lending.lock().remove(&call.call_id).unwrap_or_default();
        let Instance { enclosure, supervisor, users } =
            self.pool.acquire(command, read_only, lending, &unobserved.read_only).await?;
        let watch = enclosure.watch(command).await;
        let after = move |output: &str, _| {
            let _in_use = (&users, &unobserved);
            let Blocked { by_walls, refused } = watch.check(output);
            // A refusal by the user or a rule is no reason to look for a way around it.
            let advice = (!by_walls.is_empty()).then_some(if read_only { PLAN_ADVICE } else { ADVICE });
            let notes: Vec<_> = by_walls
                .iter()
                .map(String::as_str)
                .chain(advice)
                .chain(refused.iter().map(String::as_str))
                .chain((!refused.is_empty() && !mentions_network(output)).then_some(MAY_BE_HARMLESS))
                .collect();
            (!notes.is_empty()).then(|| format!("sandbox: {}", notes.join(" ")))
        };
        let environment = self
            .plain_launch()
            .environment
            .with(enclosure.env().iter().cloned())
            .tagged(self.pool.undo().tag());
        Ok((Launch { supervisor, environment }, Some(Box::new(after))))
    }

    fn changes_programs(&self, assignment: &str) -> bool {
        nur_permissions::is_loader(assignment)
    }

    fn variable_was_loaded(&self, name: &str, value: &str) {
        self.pool.settings().current().secrets().add_variable(name, value);
    }

    fn tag_for_input(&self) -> Option<u32> {
        self.pool.undo().tag_of_prompt()
    }

    async fn job_was_retagged(&self) {
        self.pool.undo().adopt_open_files().await;
    }
}

#[async_trait]
impl Observer for Confined {
    async fn before(&self, prepared: &PreparedCall) -> Review {
        self.lending.lock().remove(&prepared.call.id);
        let may_write = self.pool.is_on() && self.pool.settings().mode() != Mode::Plan;
        let Some(command) = prepared.intent.command().filter(|command| {
            may_write
                && command.start == Start::Foreground
                && !command.unsandboxed
                && nur_sandbox::tends_repository(&command.line, &command.cwd)
        }) else {
            return Review::Pass;
        };
        let files = self.pool.unapproved_checkout(&command.line).await;
        let lending = if files.is_empty() { Lending::ToGit } else { Lending::Approved };
        // The call runs only if the person says yes.
        self.lending.lock().insert(prepared.call.id.clone(), lending);
        if files.is_empty() {
            return Review::Pass;
        }
        let places = self.pool.settings().places();
        let names: Vec<_> = files
            .iter()
            .map(|file| format!("`{}`", file.strip_prefix(places.root()).unwrap_or(file).display()))
            .collect();
        let reason = format!(
            "git would change {}, which holds settings or is protected, to content that is newer than this session",
            names.join(", ")
        );
        Review::Amend { arguments: None, ask: Some(reason) }
    }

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

fn mentions_network(output: &str) -> bool {
    let output = output.to_ascii_lowercase();
    NETWORK_WORDS.iter().any(|word| output.contains(word))
}
