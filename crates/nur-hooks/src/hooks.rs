//! Choosing the hooks for an event, and running them in turn.

use std::borrow::Cow;

use regex::Regex;
use serde_json::Value;

use crate::{Action, Contract, Event, Hook, Surroundings, Trigger, Verdict, outcome::Outcome};

/// A set of hooks, in the order that they run.
#[derive(Clone, Debug, Default)]
pub struct Hooks(Vec<Compiled>);

#[derive(Clone, Debug)]
struct Compiled {
    /// Among the hooks that the set was first made of.
    position: usize,
    hook: Hook,
    matcher: Option<Result<Regex, regex::Error>>,
}

impl Hooks {
    pub fn new(hooks: impl IntoIterator<Item = Hook>) -> Self {
        let whole = |matcher: &String| Regex::new(&format!("(?i)^(?:{matcher})$"));
        let compile = |(position, hook): (usize, Hook)| Compiled {
            position,
            matcher: hook.matcher.as_ref().map(whole),
            hook,
        };
        Self(hooks.into_iter().enumerate().map(compile).collect())
    }

    /// Those for which `choose`, given each one's position, returns an action, which they then take.
    pub fn select(&self, mut choose: impl FnMut(usize, &Hook) -> Option<Action>) -> Self {
        let chosen = self.0.iter().filter_map(|Compiled { position, hook, matcher }| {
            let action = choose(*position, hook)?;
            Some(Compiled {
                position: *position,
                hook: Hook { action, ..hook.clone() },
                matcher: matcher.clone(),
            })
        });
        Self(chosen.collect())
    }

    /// Runs the matching hooks in turn. Each sees the arguments as the one before left them, and a
    /// guard that objects is the last. Dropping the future ends the hook that is running.
    pub async fn run(&self, event: Event, surroundings: &Surroundings) -> Verdict {
        self.run_where(event, surroundings, |_, _| true).await
    }

    /// The same, but each hook is skipped unless `applies` holds when its turn comes. That is given
    /// the hook's position, and the arguments if an earlier hook has changed them.
    pub async fn run_where(
        &self,
        mut event: Event,
        surroundings: &Surroundings,
        applies: impl Fn(usize, Option<&Value>) -> bool,
    ) -> Verdict {
        let mut verdict = Verdict::default();
        for compiled in &self.0 {
            let Some(seen) = compiled.hook.sees(&event) else { continue };
            if !applies(compiled.position, verdict.input.as_ref()) {
                continue;
            }
            if let Some(input) = compiled.run(&seen, surroundings, &mut verdict).await {
                event.replace_input(input.clone());
                verdict.input = Some(input);
            }
            if verdict.objection.is_some() && event.trigger.is_guard() {
                break;
            }
        }
        verdict
    }
}

impl Hook {
    /// Whether it may run for an event of this kind.
    pub fn listens_for(&self, trigger: Trigger) -> bool {
        let takes_failures = self.trigger == Trigger::PostToolUse && !self.skips_failures;
        trigger == self.trigger || (trigger == Trigger::PostToolUseFailure && takes_failures)
    }

    fn sees<'a>(&self, event: &'a Event) -> Option<Cow<'a, Event>> {
        // A compaction starts no session, so only a hook that asks for it, or expects it, is run.
        let is_compaction =
            event.trigger == Trigger::SessionStart && event.kind.as_deref() == Some("compact");
        if !self.listens_for(event.trigger)
            || (is_compaction && self.contract == Contract::Nur && self.matcher.is_none())
        {
            None
        } else if event.trigger == self.trigger {
            Some(Cow::Borrowed(event))
        } else {
            Some(Cow::Owned(Event { trigger: self.trigger, ..event.clone() }))
        }
    }
}

impl Compiled {
    /// Returns the arguments that the hook wants in place of the call's.
    async fn run(&self, event: &Event, surroundings: &Surroundings, verdict: &mut Verdict) -> Option<Value> {
        let hook = &self.hook;
        let mut input = None;
        for message in hook.contract.messages(event) {
            let outcome = match &self.matcher {
                Some(Err(error)) => Outcome::Unusable(format!("has a bad matcher ({error})")),
                Some(Ok(matcher))
                    if !message.names.is_empty()
                        && !message.names.iter().any(|name| matcher.is_match(name)) =>
                {
                    continue;
                }
                _ if hook.is_async => {
                    let hook = hook.clone();
                    let event = event.clone();
                    let surroundings = surroundings.clone();
                    tokio::spawn(async move { hook.run(&event, &message.json, &surroundings).await });
                    continue;
                }
                _ => hook.run(event, &message.json, surroundings).await,
            };
            let updated = verdict.add(hook, outcome).filter(|updated| *updated != message.json["tool_input"]);
            tracing::debug!(
                hook = hook.name,
                objects = verdict.objection.is_some(),
                "ran a {:?} hook",
                hook.trigger
            );
            if let Some(updated) = updated.filter(|_| event.trigger == Trigger::PreToolUse) {
                input = hook.contract.arguments(event, updated);
                if input.is_none() {
                    let how = "changed the arguments in a way that this tool cannot take; use another tool";
                    verdict.add(hook, Outcome::Unusable(how.into()));
                }
            }
            if verdict.objection.is_some() && event.trigger.is_guard() {
                break;
            }
        }
        input
    }
}
