//! What hooks decided.

use serde_json::Value;

use crate::Trigger;

/// The exit code by which a hook that is no guard still objects.
const OBJECTION: i32 = 2;
const MAX_REASON_CHARS: usize = 8000;

/// How one action ended.
pub(crate) enum Ran {
    /// With what it printed, or the body of the response.
    Well(String),
    Badly {
        code: Option<i32>,
        how: String,
        output: String,
    },
}

impl Ran {
    pub(crate) fn failed(how: impl Into<String>) -> Self {
        Self::Badly { code: None, how: how.into(), output: String::new() }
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
    pub(crate) fn add(&mut self, hook: &str, trigger: Trigger, ran: Ran) {
        match ran {
            Ran::Well(output) => self.read(hook, &serde_json::from_str(&output).unwrap_or_default()),
            Ran::Badly { code, how, output } => {
                let output: String = output.trim().chars().take(MAX_REASON_CHARS).collect();
                let text =
                    format!("hook `{hook}` {how}{}{output}", if output.is_empty() { "" } else { ": " });
                if trigger.is_guard() || code == Some(OBJECTION) {
                    self.objection = Some(text);
                } else {
                    self.warnings.push(format!("The {trigger:?} {text}"));
                }
            }
        }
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
