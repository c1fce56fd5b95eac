//! From the settings' hooks to those that `nur-hooks` runs.

use std::sync::Arc;

use nur_config::{HookAction, HookEvent};
use nur_hooks::{Action, Hook, Hooks, Trigger};
use nur_settings::{Resolved, url_host};

const STALE: &str = "a script of the project's has changed since the user trusted it (see `nur trust`)";

/// The hooks in force, or `None` if none is for `trigger`.
pub(crate) fn in_force(resolved: &Resolved, trigger: Trigger) -> Option<Arc<Hooks>> {
    let active = || resolved.settings().active_hooks();
    if !active().any(|hook| trigger_of(hook.event) == trigger) {
        return None;
    }
    // The agent can edit a script that the user consented to, and hooks run unconfined.
    if active().any(|hook| hook.origin.in_project()) && !resolved.config.scripts_unchanged() {
        let vetted = |hook: &nur_config::Hook| {
            let converted = convert(hook);
            if hook.origin.in_project() {
                Hook { action: Action::Withheld(STALE.into()), ..converted }
            } else {
                converted
            }
        };
        return Some(Arc::new(Hooks::new(active().map(vetted))));
    }
    Some(resolved.derived(|_| Hooks::new(active().map(convert))))
}

/// What messages call a hook.
pub fn label(hook: &nur_config::Hook) -> String {
    hook.name.clone().unwrap_or_else(|| match &hook.action {
        HookAction::Command(command) => command.chars().take(60).collect(),
        HookAction::Script(path) => path.display().to_string(),
        HookAction::Http { url, method, .. } => format!("{method} {}", url_host(url)),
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
