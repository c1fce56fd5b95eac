//! What hooks decided.

use serde_json::Value;

use crate::{Action, Contract, Hook, outcome::Outcome};

/// The exit code by which a hook that is no guard still objects.
const OBJECTION: i32 = 2;
const MAX_REASON_CHARS: usize = 8000;
const MAX_PLAIN_CONTEXT_CHARS: usize = 10_000;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Verdict {
    /// Why the prompt or call must not go ahead. After the fact, it is a complaint for the model.
    pub objection: Option<String>,
    /// Why all work on the prompt must end now, from `"continue": false`.
    pub stop: Option<String>,
    /// Why the person should be asked first.
    pub ask: Option<String>,
    /// Arguments to use in place of the model's.
    pub input: Option<Value>,
    /// For the model.
    pub context: Vec<String>,
    /// For the person.
    pub warnings: Vec<String>,
}

impl Verdict {
    /// Returns the arguments that the hook gave in place of the call's, in its own terms.
    pub(crate) fn add(&mut self, hook: &Hook, outcome: Outcome) -> Option<Value> {
        let is_guard = hook.trigger.is_guard();
        match outcome {
            Outcome::Success(output) => match answer(&output) {
                Some(json) => {
                    let is_printed = !matches!(hook.action, Action::Http { .. });
                    if json.is_null()
                        && is_printed
                        && hook.trigger.takes_plain_context()
                        && !output.trim().is_empty()
                    {
                        self.context.push(output.trim().chars().take(MAX_PLAIN_CONTEXT_CHARS).collect());
                    }
                    return self.read(hook, &json);
                }
                None => self.fail(hook, "gave a decision that is not valid JSON", &output, is_guard),
            },
            Outcome::Failure { code, how, stderr, stdout } if hook.contract == Contract::Nur => {
                self.fail(hook, &how, &(stderr + &stdout), is_guard || code == Some(OBJECTION));
            }
            Outcome::Failure { code, how, stderr, stdout } => {
                // Their hooks' answers count on any exit code, but none can lift the objection of code 2.
                let json = answer(&stdout).filter(|json| code.is_some() && json.is_object());
                if code == Some(OBJECTION) || json.is_none() {
                    let output = if stderr.trim().is_empty() { &stdout } else { &stderr };
                    self.fail(hook, &how, output, code == Some(OBJECTION));
                }
                return self.read(hook, &json?);
            }
            Outcome::Unusable(how) => self.fail(hook, &how, "", is_guard),
        }
        None
    }

    fn fail(&mut self, hook: &Hook, how: &str, output: &str, objects: bool) {
        let Hook { name, trigger, .. } = hook;
        let output: String = output.trim().chars().take(MAX_REASON_CHARS).collect();
        let text = format!("{how}{}{output}", if output.is_empty() { "" } else { ": " });
        if objects {
            self.object(format!("hook `{name}`, which {text}"));
        } else {
            self.warnings.push(format!("The {trigger:?} hook `{name}` {text}"));
        }
    }

    /// After the fact several hooks may complain, and the model should hear them all.
    fn object(&mut self, reason: String) {
        self.objection = Some(match self.objection.take() {
            Some(earlier) => format!("{earlier}\n{reason}"),
            None => reason,
        });
    }

    /// Passes every text through `change`, such as one that masks secrets.
    pub fn map_texts(mut self, change: impl Fn(&str) -> String) -> Self {
        let reasons = self.objection.iter_mut().chain(&mut self.stop).chain(&mut self.ask);
        for text in reasons.chain(&mut self.context).chain(&mut self.warnings) {
            *text = change(text);
        }
        self
    }

    /// Fields count at the top or inside `hookSpecificOutput`, where Claude Code's hooks put them.
    fn read(&mut self, hook: &Hook, json: &Value) -> Option<Value> {
        let field = |names: &[&str]| {
            [&json["hookSpecificOutput"], json]
                .into_iter()
                .find_map(|place| names.iter().find_map(|name| place.get(name)))
        };
        let text = |names: &[&str]| field(names).and_then(Value::as_str).map(String::from);
        let reason = |names: &[&str]| {
            format!("hook `{}`: {}", hook.name, text(names).as_deref().unwrap_or("no reason given"))
        };
        let why = ["permissionDecisionReason", "reason", "stopReason"];
        if json["continue"] == false {
            self.stop = Some(reason(&["stopReason", "reason"]));
        }
        match text(&["permissionDecision", "decision"]).unwrap_or_default().to_lowercase().as_str() {
            "deny" | "block" => self.object(reason(&why)),
            _ if json["continue"] == false && hook.trigger.is_guard() => self.object(reason(&why)),
            "ask" | "defer" => self.ask = Some(reason(&why)),
            _ => {}
        }
        // A `PermissionRequest` hook's decision is an object.
        if let Some(decision) = field(&["decision"]).filter(|decision| decision["behavior"] == "deny") {
            let message = decision["message"].as_str().unwrap_or("no reason given");
            self.object(format!("hook `{}`: {message}", hook.name));
        }
        self.context.extend(text(&["additionalContext", "additional_context"]));
        self.warnings.extend(text(&["systemMessage"]));
        field(&["updatedInput", "updated_input"]).filter(|input| !input.is_null()).cloned()
    }
}

/// The last JSON object that starts a line, since the programs that a hook runs may print too. It is
/// `Null` if there is no object, and `None` if one holds a decision and cannot be read.
fn answer(output: &str) -> Option<Value> {
    let mut rest = output.trim_start_matches('\u{feff}').trim_start();
    let mut answer = Value::Null;
    while !rest.is_empty() {
        let mut read = 0;
        if rest.starts_with('{') {
            let mut values = serde_json::Deserializer::from_str(rest).into_iter();
            match values.next()? {
                Ok(object) => {
                    answer = object;
                    read = values.byte_offset();
                }
                Err(error) => {
                    let broken: String = rest.split_inclusive('\n').take(error.line().max(1)).collect();
                    if broken.to_lowercase().contains("decision") {
                        return None;
                    }
                    read = broken.trim_end().len();
                }
            }
        }
        rest = rest[read..].split_once('\n').map_or("", |(_, next)| next.trim_start());
    }
    Some(answer)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Trigger;

    #[test]
    fn a_refusal_counts_however_it_is_printed() {
        for (output, objects) in [
            ("checking\n{\"decision\": \"deny\"}\ndone", true),
            ("{\"log\": 1}\n{\n  \"decision\": \"block\"\n}\n", true),
            ("\u{feff}{\"decision\": \"block\"}\r\n", true),
            (r#"{"decision": "deny", "reason": "no "quotes" here"}"#, true),
            (r#"{"permissionDecision": "deny""#, true),
            (r#"{"tool_input": {"decision": "deny"}}"#, false),
            ("{'tool': 'bash'}\nno decision", false),
            ("", false),
        ] {
            let mut verdict = Verdict::default();
            let guard = Hook::new("guard", Trigger::PreToolUse, Action::Command(String::new()));
            verdict.add(&guard, Outcome::Success(output.into()));
            assert_eq!(verdict.objection.is_some(), objects, "{output}");
        }
    }
}
