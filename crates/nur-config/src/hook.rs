//! One form for a hook, whichever product's spelling it was written in.

use std::{collections::BTreeMap, path::PathBuf, time::Duration};

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::{
    HookContract, HookEvent, Origin, Rule,
    redact::{host_of, mask_words},
    schema::{Field, FromItem, Item, Record, Shape},
};

#[derive(Clone, Debug, PartialEq)]
pub struct Hook {
    pub name: Option<String>,
    pub event: HookEvent,
    /// A valid regular expression, to match against the whole of a tool's name.
    pub matcher: Option<String>,
    /// If there are any, it runs only for a call that one of these covers.
    pub conditions: Vec<Rule>,
    pub action: HookAction,
    pub contract: HookContract,
    /// Where it runs, if that is not the project's root.
    pub directory: Option<PathBuf>,
    /// Whether nothing waits for it, so that it has no say.
    pub is_async: bool,
    /// Whether a `PostToolUse` hook leaves failed calls to `PostToolUseFailure`.
    pub skips_failures: bool,
    pub timeout: Duration,
    pub enabled: bool,
    pub origin: Origin,
}

#[derive(Clone, Debug, PartialEq)]
pub enum HookAction {
    /// A line for the shell.
    Command(String),
    /// An absolute path.
    Script(PathBuf),
    /// The method is `POST`, `PUT` or `PATCH`.
    Http { url: String, method: String, headers: BTreeMap<String, String> },
}

const MAX_LABEL_CHARS: usize = 80;
const DAY: f64 = 86_400.0;

/// Headers that belong to the connection, not to the sender.
const REFUSED_HEADERS: &[&str] = &[
    "host",
    "content-length",
    "connection",
    "keep-alive",
    "proxy-authenticate",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
];

impl Hook {
    /// What messages call it. A URL's path or query may hold a key, so only its host is shown.
    pub fn label(&self) -> String {
        self.name.clone().unwrap_or_else(|| match &self.action {
            HookAction::Command(command) => mask_words(command).chars().take(MAX_LABEL_CHARS).collect(),
            HookAction::Script(path) => path.display().to_string(),
            HookAction::Http { url, method, .. } => format!("{method} {}", host_of(url)),
        })
    }

    pub(crate) const SHAPE: Shape = Shape::Record(&Record {
        fields: &[
            Field::new("name", Shape::Text, "What messages call the hook."),
            Field::new("event", Shape::Choice(HookEvent::NAMES), "When it runs.").or(&["trigger"]),
            Field::new("matcher", Shape::Prose, "A regular expression for the whole tool name."),
            Field::new("if", Shape::List(&Shape::Rule), "Rules. It runs only for a call that one covers."),
            Field::new(
                "contract",
                Shape::Choice(HookContract::NAMES),
                "The product that it was written for.",
            ),
            Field::new("async", Shape::Bool, "Runs it in the background, and ignores its answer."),
            Field::new("command", Shape::Text, "A shell command to run."),
            Field::new("script", Shape::Script, "A script to run."),
            Field::new("url", Shape::Url, "An address to send the event to."),
            Field::new("method", Shape::Choice(&[&["POST"], &["PUT"], &["PATCH"]]), "Unset, it is `POST`."),
            Field::new("headers", Shape::Map(&Shape::Template), "Headers for the request."),
            Field::new("timeout_sec", Shape::Number(0.001, DAY), "Unset, 30, or 5 in `hooks.toml`."),
            Field::new("timeout_ms", Shape::Number(1.0, DAY * 1000.0), "The same, in milliseconds."),
            Field::new("enabled", Shape::Bool, "Unset, it is `true`."),
        ],
        guard: true,
        verify,
    });
}

fn verify(hook: &mut Map<String, Value>) -> Result<(), String> {
    if !hook.contains_key("event") {
        return Err(format!(
            "needs an `event` (or `trigger`): {}",
            Shape::Choice(HookEvent::NAMES).allowed()
        ));
    }
    let actions: Vec<_> =
        ["command", "script", "url"].into_iter().filter(|key| hook.contains_key(*key)).collect();
    match actions[..] {
        [] => return Err("needs one of `command`, `script` and `url`".into()),
        [first, second, ..] => return Err(format!("takes either `{first}` or `{second}`, not both")),
        [_] => {}
    }
    match hook.get("matcher").and_then(Value::as_str) {
        Some("" | "*") => drop(hook.shift_remove("matcher")),
        Some(matcher) => verify_matcher(matcher)?,
        None => {}
    }
    let mut headers = hook.get("headers").and_then(Value::as_object).into_iter().flat_map(Map::keys);
    match headers.find(|name| REFUSED_HEADERS.contains(&name.trim().to_lowercase().as_str())) {
        Some(name) => Err(format!("may not set the header `{name}`, which belongs to the connection")),
        None => Ok(()),
    }
}

fn verify_matcher(matcher: &str) -> Result<(), String> {
    let cause = match regex_syntax::parse(matcher) {
        Ok(_) => return Ok(()),
        Err(regex_syntax::Error::Parse(error)) => error.kind().to_string(),
        Err(error) => error.to_string(),
    };
    Err(format!("the `matcher` `{matcher}` is not a regular expression: {cause}"))
}

#[derive(Deserialize)]
struct Written {
    name: Option<String>,
    event: HookEvent,
    matcher: Option<String>,
    #[serde(default, rename = "if")]
    conditions: Vec<Value>,
    contract: Option<HookContract>,
    directory: Option<PathBuf>,
    #[serde(default, rename = "async")]
    is_async: bool,
    #[serde(default)]
    skips_failures: bool,
    command: Option<String>,
    script: Option<PathBuf>,
    #[serde(default)]
    url: String,
    method: Option<String>,
    #[serde(default)]
    headers: BTreeMap<String, String>,
    timeout_sec: Option<f64>,
    timeout_ms: Option<f64>,
    enabled: Option<bool>,
}

impl FromItem for Hook {
    fn from_item(item: Item<'_>) -> serde_json::Result<Self> {
        let hook = Written::deserialize(item.value)?;
        let action = match (hook.command, hook.script) {
            (Some(command), _) => HookAction::Command(command),
            (_, Some(script)) => HookAction::Script(script),
            _ => HookAction::Http {
                url: hook.url,
                method: hook.method.unwrap_or_else(|| "POST".into()),
                headers: hook.headers,
            },
        };
        let seconds = hook.timeout_sec.or(hook.timeout_ms.map(|ms| ms / 1000.0)).unwrap_or(30.0);
        let condition = |value| Rule::from_item(Item { name: "", value, origin: item.origin });
        let contract = hook.contract.unwrap_or(HookContract::Nur);
        Ok(Self {
            name: hook.name,
            conditions: hook.conditions.into_iter().map(condition).collect::<Result<_, _>>()?,
            contract,
            directory: hook.directory,
            is_async: hook.is_async,
            skips_failures: hook.skips_failures || contract == HookContract::Claude,
            event: hook.event,
            matcher: hook.matcher,
            action,
            timeout: Duration::from_secs_f64(seconds),
            enabled: hook.enabled.unwrap_or(true),
            origin: item.origin.clone(),
        })
    }
}
