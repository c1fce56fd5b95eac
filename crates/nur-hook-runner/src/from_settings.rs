//! From the settings' hooks to those that `nur-hooks` runs.

use nur_config::{HookAction, HookContract, HookEvent};
use nur_gate::PreparedCall;
use nur_hooks::{Action, Contract, Hook, Hooks, Trigger};
use nur_permissions::Decision;
use nur_settings::{Resolved, policy_rule};

const STALE: &str = "its script has changed since the user trusted it (see `nur trust`)";

/// The hooks that listen for `trigger` and whose conditions `call` meets, or `None` if there are none.
pub(crate) fn in_force(resolved: &Resolved, trigger: Trigger, call: Option<&PreparedCall>) -> Option<Hooks> {
    let written: Vec<_> = resolved.settings().active_hooks().collect();
    let all = resolved.derived(|_| Hooks::new(written.iter().copied().map(convert)));
    let mut is_any_chosen = false;
    let chosen = all.select(|position, hook| {
        let written = written[position];
        if !hook.listens_for(trigger) || !meets_conditions(resolved, written, call) {
            return None;
        }
        is_any_chosen = true;
        // The agent can edit a script that the user consented to, and hooks run unconfined.
        let is_unchanged = resolved.config.hook_is_unchanged(written);
        Some(if is_unchanged { hook.action.clone() } else { Action::Withheld(STALE.into()) })
    });
    is_any_chosen.then_some(chosen)
}

fn meets_conditions(resolved: &Resolved, hook: &nur_config::Hook, call: Option<&PreparedCall>) -> bool {
    let mut rules = hook.conditions.iter().filter_map(|rule| policy_rule(Decision::Deny, rule));
    hook.conditions.is_empty()
        || call
            .is_some_and(|call| call.put_to(|call| rules.any(|rule| resolved.policy().catches(rule, call))))
}

fn trigger_of(event: HookEvent) -> Trigger {
    match event {
        HookEvent::SessionStart => Trigger::SessionStart,
        HookEvent::UserPromptSubmit => Trigger::UserPromptSubmit,
        HookEvent::PreToolUse => Trigger::PreToolUse,
        HookEvent::PermissionRequest => Trigger::PermissionRequest,
        HookEvent::PostToolUse => Trigger::PostToolUse,
        HookEvent::PostToolUseFailure => Trigger::PostToolUseFailure,
        HookEvent::Stop => Trigger::Stop,
        HookEvent::SubagentStart => Trigger::SubagentStart,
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
        name: hook.label(),
        trigger: trigger_of(hook.event),
        matcher: hook.matcher.clone(),
        action,
        timeout: hook.timeout,
        contract: match hook.contract {
            HookContract::Nur => Contract::Nur,
            HookContract::Claude => Contract::Claude,
            HookContract::Codex => Contract::Codex,
        },
        directory: hook.directory.clone(),
        is_async: hook.is_async,
        skips_failures: hook.skips_failures,
    }
}
