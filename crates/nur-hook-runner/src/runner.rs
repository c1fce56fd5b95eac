use std::{path::PathBuf, sync::Arc};

use nur_agent::{Halt, Inbox};
use nur_home::StatusBoard;
use nur_hooks::{Event, Supervisor, Surroundings, Trigger, Verdict};
use nur_hub::Hub;
use nur_model::CancellationToken;
use nur_protocol::StopReason;
use nur_settings::LiveSettings;

use crate::{
    from_settings::{InForce, in_force},
    turn::TurnState,
};

/// How a conversation comes to begin, or to begin again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Start {
    Startup,
    Resume,
    Clear,
    Compact,
}

/// Why the person is wanted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Attention {
    Approval,
    /// Any other question.
    Question,
    /// A prompt has finished or stopped.
    Idle,
}

/// Runs hooks for one agent, during one turn. Cheap to clone.
#[derive(Clone)]
pub struct HookRunner {
    pub settings: LiveSettings,
    pub hub: Hub,
    pub children: Supervisor,
    /// Brought up to date first, since a hook may read the status file.
    pub status: Arc<StatusBoard>,
    pub session_id: String,
    /// The session's journal.
    pub transcript: PathBuf,
    /// The agent's working directory, which a hook is told of.
    pub cwd: PathBuf,
    /// Takes the context that hooks give for the model.
    pub inbox: Arc<Inbox>,
    pub turn: Arc<TurnState>,
    pub cancel: CancellationToken,
}

impl HookRunner {
    /// Runs the hooks for `trigger`. `describe` fills in the event, and is called only if there are any.
    pub(crate) async fn fire(&self, trigger: Trigger, describe: impl FnOnce(&mut Event)) -> Verdict {
        let resolved = self.settings.current();
        let Some(hooks) = in_force(&resolved, trigger, None) else {
            return Verdict::default();
        };
        let mut event = self.event(trigger);
        describe(&mut event);
        self.run(&hooks, event).await
    }

    pub(crate) fn event(&self, trigger: Trigger) -> Event {
        Event {
            session_id: self.session_id.clone(),
            cwd: self.cwd.clone(),
            transcript_path: Some(self.transcript.clone()),
            mode: self.settings.mode().to_string(),
            ..Event::new(trigger)
        }
    }

    /// Warnings are shown here; the rest of the verdict is the caller's to act on.
    pub(crate) async fn run(&self, hooks: &InForce<'_>, event: Event) -> Verdict {
        let trigger = event.trigger;
        // A status that cannot be written is reported when the session ends.
        let _ = self.status.flush();
        let surroundings = Surroundings {
            supervisor: self.children.clone(),
            shell: "bash".into(),
            directory: self.settings.places().root().into(),
            environment: self.settings.command_environment(&self.session_id),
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
            self.settings.current().refresh_secrets().await;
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

    pub async fn session_start(&self, start: Start) {
        self.announce(Trigger::SessionStart, |event| event.kind = Some(format!("{start:?}").to_lowercase()))
            .await;
    }

    /// `is_replaced` if another conversation takes this one's place.
    pub async fn session_end(&self, is_replaced: bool) {
        let kind = if is_replaced { "clear" } else { "other" };
        self.announce(Trigger::SessionEnd, |event| event.kind = Some(kind.into())).await;
    }

    pub async fn subagent_start(&self, name: &str) {
        self.announce(Trigger::SubagentStart, |event| event.kind = Some(name.into())).await;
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
                self.turn.set_request(prompt);
                Ok(())
            }
        }
    }

    pub async fn before_compaction(&self, was_asked_for: bool) {
        let kind = if was_asked_for { "manual" } else { "auto" };
        let describe = |event: &mut Event| {
            event.kind = Some(kind.into());
            event.tool_name = Some(kind.into());
        };
        self.announce(Trigger::PreCompact, describe).await;
    }

    pub async fn on_error(&self, message: &str) {
        self.announce(Trigger::Error, |event| event.message = Some(message.into())).await;
    }

    pub async fn notify(&self, attention: Attention, message: &str) {
        // The names are Claude Code's.
        let kind = match attention {
            Attention::Approval => "permission_prompt",
            Attention::Question => "elicitation_dialog",
            Attention::Idle => "idle_prompt",
        };
        let describe = |event: &mut Event| {
            event.kind = Some(kind.into());
            event.message = Some(message.into());
        };
        self.announce(Trigger::Notification, describe).await;
    }
}
