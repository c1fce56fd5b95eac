//! What hooks decided.

use serde_json::Value;

use crate::Trigger;

/// The exit code by which a hook that is no guard still objects.
const OBJECTION: i32 = 2;
const MAX_REASON_CHARS: usize = 8000;

/// How one action ended.
pub(crate) enum Outcome {
    /// With what it printed, or the body of the response.
    Success(String),
    Failure {
        code: Option<i32>,
        how: String,
        output: String,
    },
}

impl Outcome {
    pub(crate) fn failed(how: impl Into<String>) -> Self {
        Self::Failure { code: None, how: how.into(), output: String::new() }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Verdict {
    /// Why the prompt or call must not go ahead. After the fact, it is a complaint for the model.
    pub objection: Option<String>,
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
    pub(crate) fn add(&mut self, hook: &str, trigger: Trigger, outcome: Outcome) {
        match outcome {
            Outcome::Success(output) => match answer(&output) {
                Some(json) => self.read(hook, &json),
                None => {
                    let how = "gave a decision that is not valid JSON".into();
                    self.add(hook, trigger, Outcome::Failure { code: None, how, output });
                }
            },
            Outcome::Failure { code, how, output } => {
                let output: String = output.trim().chars().take(MAX_REASON_CHARS).collect();
                let text = format!("{how}{}{output}", if output.is_empty() { "" } else { ": " });
                if trigger.is_guard() || code == Some(OBJECTION) {
                    self.objection = Some(format!("hook `{hook}`, which {text}"));
                } else {
                    self.warnings.push(format!("The {trigger:?} hook `{hook}` {text}"));
                }
            }
        }
    }

    /// Passes every text through `change`, such as one that masks secrets.
    pub fn map_texts(mut self, change: impl Fn(&str) -> String) -> Self {
        let reasons = self.objection.iter_mut().chain(&mut self.ask);
        for text in reasons.chain(&mut self.context).chain(&mut self.warnings) {
            *text = change(text);
        }
        self
    }

    /// Fields count at the top or inside `hookSpecificOutput`, where Claude Code's hooks put them.
    fn read(&mut self, hook: &str, json: &Value) {
        let field = |names: &[&str]| {
            [&json["hookSpecificOutput"], json]
                .into_iter()
                .find_map(|place| names.iter().find_map(|name| place.get(name)))
        };
        let text = |names: &[&str]| field(names).and_then(Value::as_str).map(String::from);
        let reason = || {
            let reason = text(&["permissionDecisionReason", "reason", "stopReason"]);
            Some(format!("hook `{hook}`: {}", reason.as_deref().unwrap_or("no reason given")))
        };
        match text(&["permissionDecision", "decision"]).unwrap_or_default().to_lowercase().as_str() {
            "deny" | "block" => self.objection = reason(),
            "ask" => self.ask = reason(),
            _ if json["continue"] == false => self.objection = reason(),
            _ => {}
        }
        if let Some(input) = field(&["updatedInput", "updated_input"]) {
            self.input = Some(input.clone());
        }
        self.context.extend(text(&["additionalContext", "additional_context"]));
        self.warnings.extend(text(&["systemMessage"]));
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
            verdict.add("guard", Trigger::PreToolUse, Outcome::Success(output.into()));
            assert_eq!(verdict.objection.is_some(), objects, "{output}");
        }
    }
}
