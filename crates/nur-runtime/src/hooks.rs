//! The moments at which the user's hooks run.

use std::{cell::LazyCell, sync::Arc};

use nur_agent::Halt;
use nur_config::{Config, HookAction, HookEvent};
use nur_hooks::{Action, Event, Hook, Hooks, Surroundings, Trigger, Verdict};
use nur_model::Question;
use nur_protocol::StopReason;
use parking_lot::Mutex;

use crate::{
    session::Session,
    view::{code, table},
};

const MAX_STOP_OBJECTIONS: u32 = 3;
const STALE: &str = "a script of the project's has changed since the user trusted it (see `nur trust`)";

/// The hooks in force, compiled again only when the settings change them.
#[derive(Default)]
pub(crate) struct ActiveHooks(Mutex<(Vec<Hook>, Arc<Hooks>)>);

impl ActiveHooks {
    fn of(&self, config: &Config) -> Arc<Hooks> {
        // The agent can edit a script that the user consented to, and hooks run unconfined.
        let is_stale = LazyCell::new(|| !config.scripts_unchanged());
        let vetted = |hook: &nur_config::Hook| match hook.origin.in_project() && *is_stale {
            true => Hook { action: Action::Withheld(STALE.into()), ..convert(hook) },
            false => convert(hook),
        };
        let wanted: Vec<_> = config.settings.active_hooks().map(vetted).collect();
        let mut active = self.0.lock();
        if active.0 != wanted {
            *active = (wanted.clone(), Arc::new(Hooks::new(wanted)));
        }
        active.1.clone()
    }
}

/// Runs the hooks for `trigger`. `describe` fills in the event, and is called only if there are any.
/// Warnings are shown here; the rest of the verdict is the caller's to act on.
pub(crate) async fn fire(session: &Session, trigger: Trigger, describe: impl FnOnce(&mut Event)) -> Verdict {
    let config = session.config();
    if !config.settings.active_hooks().any(|hook| trigger_of(hook.event) == trigger) {
        return Verdict::default();
    }
    let hooks = session.hooks.of(&config);
    let mut event =
        Event { session_id: session.id(), cwd: session.places.cwd.clone(), ..Event::new(trigger) };
    describe(&mut event);
    session.flush_host_files();
    let environment = session.child_environment();
    let surroundings = Surroundings {
        supervisor: session.children.clone(),
        shell: session.shell(),
        directory: session.root().into(),
        environment,
    };
    let running = hooks.run(event, &surroundings);
    let verdict = match trigger {
        Trigger::SessionEnd => running.await,
        _ => session.cancel().run_until_cancelled(running).await.unwrap_or_else(|| Verdict {
            objection: Some("the user interrupted the hooks".into()),
            ..Verdict::default()
        }),
    };
    // Hooks run unconfined, so they can read and print what commands cannot.
    let verdict = verdict.map_texts(|text| session.mask(text));
    verdict.warnings.iter().for_each(|warning| session.warn(warning));
    verdict
}

/// For a moment that no hook can stop. Its context goes to the model with the next request.
pub(crate) async fn announce(session: &Session, trigger: Trigger, describe: impl FnOnce(&mut Event)) {
    let verdict = fire(session, trigger, describe).await;
    verdict.context.into_iter().for_each(|context| session.inbox.note(context));
    if let Some(objection) = verdict.objection.filter(|_| !session.cancel().is_cancelled()) {
        session.warn(format!("From the {trigger:?} {objection}"));
    }
}

pub(crate) async fn before_prompt(session: &Session, prompt: String) -> Result<(), Halt> {
    session.work.lock().prompt.clone_from(&prompt);
    let verdict = fire(session, Trigger::UserPromptSubmit, |event| event.prompt = Some(prompt)).await;
    match verdict.objection {
        Some(_) if session.cancel().is_cancelled() => return Err(Halt::interrupted()),
        Some(objection) => {
            return Err(Halt::new(StopReason::Blocked, format!("The prompt was blocked by {objection}")));
        }
        None => verdict.context.into_iter().for_each(|context| session.inbox.note(context)),
    }
    Ok(())
}

pub(crate) async fn on_error(session: &Session, message: &str) {
    announce(session, Trigger::Error, |event| event.message = Some(message.into())).await;
}

/// Runs beside the question, which must not wait for it.
pub(crate) fn notify(session: &Session, question: &Question) {
    let message = match question {
        Question::Approval { tool, subject, .. } => format!("nur needs approval for {tool}: {subject}"),
        Question::Choose { title, .. } | Question::Check { title, .. } | Question::Input { title, .. } => {
            title.clone()
        }
    };
    let session = session.shared();
    tokio::spawn(async move {
        announce(&session, Trigger::Notification, |event| event.message = Some(message)).await
    });
}

/// Counts, over one prompt or one subagent, how often hooks have sent the model back.
#[derive(Default)]
pub(crate) struct StopHooks {
    objections: u32,
}

impl StopHooks {
    /// What to send the model back with, if anything. `subagent` is its type, for a matcher.
    pub(crate) async fn complaint(
        &mut self,
        session: &Session,
        answer: &str,
        subagent: Option<&str>,
    ) -> Option<String> {
        let trigger = if subagent.is_some() { Trigger::SubagentStop } else { Trigger::Stop };
        let describe = |event: &mut Event| {
            event.prompt = Some(session.work.lock().prompt.clone());
            event.response = Some(answer.into());
            event.tool_name = subagent.map(String::from);
            event.stop_hook_active = Some(self.objections > 0);
        };
        let objection = fire(session, trigger, describe).await.objection?;
        if self.objections == MAX_STOP_OBJECTIONS {
            session.warn(format!(
                "Stopping after {MAX_STOP_OBJECTIONS} objections from the {trigger:?} {objection}"
            ));
            return None;
        }
        self.objections += 1;
        Some(format!("You are not finished, says the user's {objection}"))
    }
}

pub(crate) async fn list(session: &Arc<Session>, _: &str) -> Result<(), Halt> {
    let settings = session.settings();
    let row = |hook: &nur_config::Hook| {
        let state = if settings.hooks_enabled && hook.enabled { "on" } else { "off" };
        let matcher = hook.matcher.as_ref().map(code).unwrap_or_default();
        [hook.event.to_string(), matcher, code(label(hook)), state.into(), hook.origin.to_string()]
    };
    session.report(match settings.hooks.is_empty() {
        true => format!(
            "No hooks are set. Add them to {}.",
            code(session.abbreviate(&session.home.path().join("hooks.toml")))
        ),
        false => table(["Event", "Matcher", "Runs", "State", "From"], settings.hooks.iter().map(row)),
    });
    Ok(())
}

/// A URL's path or query may hold a key, so only its host is shown.
fn label(hook: &nur_config::Hook) -> String {
    hook.name.clone().unwrap_or_else(|| match &hook.action {
        HookAction::Command(command) => command.chars().take(60).collect(),
        HookAction::Script(path) => path.display().to_string(),
        HookAction::Http { url, method, .. } => {
            format!(
                "{method} {}",
                url.split(['/', '?']).nth(2).and_then(|host| host.rsplit('@').next()).unwrap_or_default()
            )
        }
    })
}

fn trigger_of(event: HookEvent) -> Trigger {
    match event {
        HookEvent::SessionStart => Trigger::SessionStart,
        HookEvent::UserPromptSubmit => Trigger::UserPromptSubmit,
        HookEvent::PreToolUse => Trigger::PreToolUse,
        HookEvent::PostToolUse => Trigger::PostToolUse,
        HookEvent::Stop => Trigger::Stop,
        HookEvent::SubagentStop => Trigger::SubagentStop,
        HookEvent::PreCompact => Trigger::PreCompact,
        HookEvent::Notification => Trigger::Notification,
        HookEvent::Error => Trigger::Error,
        HookEvent::SessionEnd => Trigger::SessionEnd,
    }
}

fn convert(hook: &nur_config::Hook) -> Hook {
    let action = match hook.action.clone() {
        HookAction::Command(command) => Action::Command(command),
        HookAction::Script(path) => Action::Script(path),
        HookAction::Http { url, method, headers } => {
            Action::Http { url, method, headers: headers.into_iter().collect() }
        }
    };
    Hook {
        name: label(hook),
        trigger: trigger_of(hook.event),
        matcher: hook.matcher.clone(),
        action,
        timeout: hook.timeout,
    }
}
