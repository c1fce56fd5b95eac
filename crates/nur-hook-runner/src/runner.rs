use std::{path::PathBuf, sync::Arc};

use nur_agent::{Halt, Inbox};
use nur_home::StatusBoard;
use nur_hooks::{Event, Supervisor, Surroundings, Trigger, Verdict};
use nur_hub::Hub;
use nur_model::CancellationToken;
use nur_protocol::StopReason;
use nur_settings::LiveSettings;

use crate::from_settings::in_force;

/// Runs hooks for one agent, during one turn. Cheap to clone.
#[derive(Clone)]
pub struct HookRunner {
    pub settings: LiveSettings,
    pub hub: Hub,
    pub children: Supervisor,
    /// Brought up to date first, since a hook may read the status file.
    pub status: Arc<StatusBoard>,
    pub session_id: String,
    /// The agent's working directory, which a hook is told of.
    pub cwd: PathBuf,
    /// Takes the context that hooks give for the model.
    pub inbox: Arc<Inbox>,
    pub cancel: CancellationToken,
}

impl HookRunner {
    /// Runs the hooks for `trigger`. `describe` fills in the event, and is called only if there are any.
    /// Warnings are shown here; the rest of the verdict is the caller's to act on.
    pub(crate) async fn fire(&self, trigger: Trigger, describe: impl FnOnce(&mut Event)) -> Verdict {
        let resolved = self.settings.current();
        let Some(hooks) = in_force(&resolved, trigger) else { return Verdict::default() };
        let mut event =
            Event { session_id: self.session_id.clone(), cwd: self.cwd.clone(), ..Event::new(trigger) };
        describe(&mut event);
        // A status that cannot be written is reported when the session ends.
        let _ = self.status.flush();
        let surroundings = Surroundings {
            supervisor: self.children.clone(),
            shell: "bash".into(),
            directory: self.settings.places().root().into(),
            environment: self.settings.child_environment(&self.session_id),
        };
        let running = hooks.run(event, &surroundings);
        let verdict = match trigger {
            Trigger::SessionEnd => running.await,
            _ => self.cancel.run_until_cancelled(running).await.unwrap_or_else(|| Verdict {
                objection: Some("the user interrupted the hooks".into()),
                ..Verdict::default()
            }),
        };
        if verdict != Verdict::default() {
            // What it says is masked on its way out, and may come from a file that is new.
            resolved.refresh_secrets().await;
        }
        tracing::debug!(?trigger, ?verdict, "ran hooks");
        for warning in &verdict.warnings {
            self.hub.warn(warning);
        }
        verdict
    }

    pub(crate) fn pass_on(&self, context: Vec<String>) {
        for note in context {
            self.inbox.note(note);
        }
    }

    /// For a moment that no hook can stop. Its context goes to the model with the next request.
    async fn announce(&self, trigger: Trigger, describe: impl FnOnce(&mut Event)) {
        let verdict = self.fire(trigger, describe).await;
        self.pass_on(verdict.context);
        if let Some(objection) = verdict.objection.filter(|_| !self.cancel.is_cancelled()) {
            self.hub.warn(format!("From the {trigger:?} {objection}"));
        }
    }

    pub async fn session_start(&self) {
        self.announce(Trigger::SessionStart, |_| {}).await;
    }

    pub async fn session_end(&self) {
        self.announce(Trigger::SessionEnd, |_| {}).await;
    }

    /// Fails if a hook refuses the prompt.
    pub async fn before_prompt(&self, prompt: &str) -> Result<(), Halt> {
        let verdict = self.fire(Trigger::UserPromptSubmit, |event| event.prompt = Some(prompt.into())).await;
        match verdict.objection {
            Some(_) if self.cancel.is_cancelled() => Err(Halt::interrupted()),
            Some(objection) => {
                Err(Halt::new(StopReason::Blocked, format!("The prompt was blocked by {objection}")))
            }
            None => {
                self.pass_on(verdict.context);
                Ok(())
            }
        }
    }

    pub async fn before_compaction(&self, was_asked_for: bool) {
        let kind = if was_asked_for { "manual" } else { "auto" };
        self.announce(Trigger::PreCompact, |event| event.tool_name = Some(kind.into())).await;
    }

    pub async fn on_error(&self, message: &str) {
        self.announce(Trigger::Error, |event| event.message = Some(message.into())).await;
    }

    pub async fn notify(&self, message: &str) {
        self.announce(Trigger::Notification, |event| event.message = Some(message.into())).await;
    }
}
