//! From the settings' hooks to those that `nur-hooks` runs.

use std::collections::HashMap;

use nur_config::{HookAction, HookContract, HookEvent};
use nur_gate::PreparedCall;
use nur_hooks::{Action, Contract, Event, Hook, Hooks, Surroundings, Trigger, Verdict};
use nur_permissions::Decision;
use nur_settings::{Resolved, policy_rule};

const STALE: &str = "its script has changed since the user trusted it (see `nur trust`)";

/// The hooks that listen for one event.
pub(crate) struct InForce<'a> {
    resolved: &'a Resolved,
    call: Option<&'a PreparedCall>,
    hooks: Hooks,
    /// Each listener's settings, by its position.
    listeners: HashMap<usize, Listener<'a>>,
}

struct Listener<'a> {
    written: &'a nur_config::Hook,
    /// Whether the call meets its conditions, as the model made it.
    applies: bool,
}

/// `None` if no hook listens for `trigger` with conditions that `call` meets.
pub(crate) fn in_force<'a>(
    resolved: &'a Resolved,
    trigger: Trigger,
    call: Option<&'a PreparedCall>,
) -> Option<InForce<'a>> {
    let written: Vec<_> = resolved.settings().active_hooks().collect();
    let all = resolved.derived(|_| Hooks::new(written.iter().copied().map(convert)));
    let mut listeners = HashMap::new();
    let hooks = all.select(|position, hook| {
        let written = Some(written[position]).filter(|_| hook.listens_for(trigger))?;
        listeners.insert(position, Listener { written, applies: meets_conditions(resolved, written, call) });
        // The agent can edit a script that the user consented to, and hooks run unconfined.
        let is_unchanged = resolved.config.hook_is_unchanged(written);
        Some(if is_unchanged { hook.action.clone() } else { Action::Withheld(STALE.into()) })
    });
    listeners.values().any(|listener| listener.applies).then_some(InForce {
        resolved,
        call,
        hooks,
        listeners,
    })
}

impl InForce<'_> {
    /// Each hook's conditions are judged on the arguments as the hooks before it left them.
    pub(crate) async fn run(&self, event: Event, surroundings: &Surroundings) -> Verdict {
        let running = self.hooks.run_where(event, surroundings, |position, rewritten| {
            let Listener { written, applies } = self.listeners[&position];
            match self.call.zip(rewritten).map(|(call, arguments)| call.with_arguments(arguments.clone())) {
                None => applies,
                Some(Ok(call)) => meets_conditions(self.resolved, written, Some(&call)),
                Some(Err(_)) => true,
            }
        });
        running.await
    }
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
