//! Choosing the hooks for an event, and running them in turn.

use regex::Regex;

use crate::{Event, Hook, Surroundings, Verdict, verdict::Outcome};

/// A set of hooks, in the order that they run.
#[derive(Clone, Debug, Default)]
pub struct Hooks(Vec<Compiled>);

#[derive(Clone, Debug)]
struct Compiled {
    hook: Hook,
    matcher: Option<Result<Regex, regex::Error>>,
}

impl Hooks {
    pub fn new(hooks: impl IntoIterator<Item = Hook>) -> Self {
        let whole = |matcher: &String| Regex::new(&format!("(?i)^(?:{matcher})$"));
        let compile = |hook: Hook| Compiled { matcher: hook.matcher.as_ref().map(whole), hook };
        Self(hooks.into_iter().map(compile).collect())
    }

    /// Runs the matching hooks in turn. Each sees the arguments as the one before left them, and a
    /// guard that objects is the last. Dropping the future ends the hook that is running.
    pub async fn run(&self, mut event: Event, surroundings: &Surroundings) -> Verdict {
        let mut verdict = Verdict::default();
        for Compiled { hook, matcher } in self.0.iter().filter(|each| each.hook.trigger == event.trigger) {
            let outcome = match (matcher, &event.tool_name) {
                (Some(Err(error)), _) => Outcome::failed(format!("has a bad matcher ({error})")),
                (Some(Ok(matcher)), Some(tool))
                    if !event.tool_aliases.iter().chain([tool]).any(|name| matcher.is_match(name)) =>
                {
                    continue;
                }
                _ => hook.run(&event, surroundings).await,
            };
            verdict.add(&hook.name, event.trigger, outcome);
            if verdict.objection.is_some() && event.trigger.is_guard() {
                break;
            }
            if event.tool_input.is_some() && verdict.input.is_some() {
                event.tool_input.clone_from(&verdict.input);
            }
        }
        verdict
    }
}
