//! Runs a user's hooks and reads their verdicts.
//!
//! A hook is a command, a script or an HTTP request. The [`Event`] reaches it as JSON and in
//! variables, and never as part of a command line, so no argument of a tool can become code.
//!
//! Guards fail closed: before a prompt or a call, a hook that fails, times out or cannot start
//! objects. After the fact only exit code 2 does, and any other failure is a warning.
//!
//! See `examples/guard_hook.rs`.

mod event;
mod http;
mod verdict;

use std::{
    fs::File,
    io::{BufRead, BufReader, Read},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    time::Duration,
};

pub use event::{Event, Trigger};
use nur_process::{Command, Limits};
pub use nur_process::{Environment, Supervisor};
use regex::Regex;
use verdict::Ran;
pub use verdict::Verdict;

/// Enough for a hook that rewrites the arguments of a large edit.
const MAX_OUTPUT_BYTES: usize = 4 << 20;

#[derive(Clone, Debug, PartialEq)]
pub struct Hook {
    /// What messages call it.
    pub name: String,
    pub trigger: Trigger,
    /// A regular expression for the whole of a tool's name, in any letter case. Events
    /// without a tool ignore it.
    pub matcher: Option<String>,
    pub action: Action,
    pub timeout: Duration,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    Command(String),
    /// One that is not executable is run by the program in its `#!` line, or else by the shell.
    Script(PathBuf),
    /// A hook that must not run, and why. It counts as one that could not start.
    Withheld(String),
    /// Follows no redirect.
    Http {
        url: String,
        method: String,
        headers: Vec<(String, String)>,
    },
}

/// Where commands and scripts run.
#[derive(Clone, Debug)]
pub struct Surroundings {
    pub supervisor: Supervisor,
    pub shell: PathBuf,
    pub directory: PathBuf,
    pub environment: Environment,
}

/// A set of hooks, in the order that they run.
#[derive(Clone, Debug, Default)]
pub struct Hooks(Vec<(Hook, Option<Result<Regex, regex::Error>>)>);

impl Hooks {
    pub fn new(hooks: impl IntoIterator<Item = Hook>) -> Self {
        let whole = |matcher: &String| Regex::new(&format!("(?i)^(?:{matcher})$"));
        Self(
            hooks
                .into_iter()
                .map(|hook| (hook.matcher.as_ref().map(whole), hook))
                .map(|(matcher, hook)| (hook, matcher))
                .collect(),
        )
    }

    /// Runs the matching hooks in turn. Each sees the arguments as the one before left them, and a
    /// guard that objects is the last. Dropping the future ends the hook that is running.
    pub async fn run(&self, mut event: Event, surroundings: &Surroundings) -> Verdict {
        let mut verdict = Verdict::default();
        for (hook, matcher) in self.0.iter().filter(|(hook, _)| hook.trigger == event.trigger) {
            let ran = match (matcher, &event.tool_name) {
                (Some(Err(error)), _) => Ran::failed(format!("has a bad matcher ({error})")),
                (Some(Ok(matcher)), Some(tool))
                    if !event.tool_aliases.iter().chain([tool]).any(|name| matcher.is_match(name)) =>
                {
                    continue;
                }
                _ => hook.run(&event, surroundings).await,
            };
            verdict.add(&hook.name, event.trigger, ran);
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

impl Hook {
    async fn run(&self, event: &Event, surroundings: &Surroundings) -> Ran {
        let json = match serde_json::to_vec(event) {
            Ok(json) => json,
            Err(error) => return Ran::failed(format!("could not be told of the event ({error})")),
        };
        let Surroundings { supervisor, shell, directory, environment } = surroundings;
        let shell = Command::new(shell, directory, &environment.clone().with(event.variables()));
        let command = match &self.action {
            Action::Command(_) | Action::Script(_) if event.hides_a_command() => {
                return Ran::failed("cannot be shown a command this long; put its text in a file");
            }
            Action::Command(line) => shell.args(["-c", line]),
            Action::Script(path) => match interpreter(path) {
                Some(words) => shell.args(["-c", "exec \"$@\"", "hook"]).args(words).arg(path),
                None => shell.arg(path),
            },
            Action::Withheld(why) => return Ran::failed(format!("was not run, since {why}")),
            Action::Http { url, method, headers } => {
                return match http::Target::new(url, method, headers) {
                    Ok(target) => target.send(json, self.timeout).await,
                    Err(why) => Ran::failed(format!("could not be sent, since {why}")),
                };
            }
        };
        let limits = Limits { timeout: self.timeout, output_bytes: MAX_OUTPUT_BYTES };
        match supervisor.run(command, &[&json[..], b"\n"].concat(), limits).await {
            Ok(output) if output.success() => Ran::Well(output.stdout.text()),
            Ok(output) => Ran::Badly {
                code: output.status.and_then(|status| status.code()),
                how: match output.status {
                    Some(status) => format!("failed ({status})"),
                    None => format!("timed out after {:?}", self.timeout),
                },
                output: output.stderr.text() + &output.stdout.text(),
            },
            Err(error) => Ran::failed(format!("could not start ({error})")),
        }
    }
}

/// The words that go before a script's path to run it: none for an executable, else those of its
/// `#!` line. `None` leaves it to the shell.
fn interpreter(script: &Path) -> Option<Vec<String>> {
    let metadata = script.metadata().ok().filter(|file| file.is_file())?;
    if metadata.permissions().mode() & 0o111 != 0 {
        return Some(Vec::new());
    }
    let line = BufReader::new(File::open(script).ok()?.take(256)).lines().next()?.ok()?;
    Some(line.strip_prefix("#!")?.split_whitespace().map(String::from).collect())
}
