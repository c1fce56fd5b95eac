//! One hook, and how it is run.

use std::{
    fs::File,
    io::{BufRead, BufReader, Read},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    time::Duration,
};

use nur_process::{Command, Environment, Limits, Supervisor};
use serde_json::Value;

use crate::{Contract, Event, Trigger, http, outcome::Outcome};

/// Enough for a hook that rewrites the arguments of a large edit.
const MAX_OUTPUT_BYTES: usize = 4 << 20;

#[derive(Clone, Debug, PartialEq)]
pub struct Hook {
    /// What messages call it.
    pub name: String,
    pub trigger: Trigger,
    /// A regular expression for the whole of a tool's name, or else of [`Event::kind`], in any letter
    /// case. Events with neither ignore it.
    pub matcher: Option<String>,
    pub action: Action,
    pub timeout: Duration,
    pub contract: Contract,
    /// Where it runs, in place of [`Surroundings::directory`].
    pub directory: Option<PathBuf>,
    /// Whether nothing waits for it, so that it has no say.
    pub is_async: bool,
    /// Whether a `PostToolUse` hook leaves failed calls to `PostToolUseFailure`.
    pub skips_failures: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    Command(String),
    /// One that is not executable is run by the program in its `#!` line, or else by the shell.
    Script(PathBuf),
    /// A hook that must not run, and why. A guard that is withheld objects, whatever its contract.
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

impl Hook {
    /// A hook with nur's own contract that runs for every event of its kind, for 30 seconds at most.
    pub fn new(name: impl Into<String>, trigger: Trigger, action: Action) -> Self {
        Self {
            name: name.into(),
            trigger,
            matcher: None,
            action,
            timeout: Duration::from_secs(30),
            contract: Contract::Nur,
            directory: None,
            is_async: false,
            skips_failures: false,
        }
    }

    pub(crate) async fn run(&self, event: &Event, message: &Value, surroundings: &Surroundings) -> Outcome {
        let json = message.to_string().into_bytes();
        let Surroundings { supervisor, shell, directory, environment } = surroundings;
        let directory = self.directory.as_ref().unwrap_or(directory);
        let environment =
            environment.clone().with(event.variables()).with([("CLAUDE_PROJECT_DIR", directory)]);
        let shell = Command::new(shell, directory, &environment);
        let command = match &self.action {
            Action::Command(_) | Action::Script(_)
                if self.contract == Contract::Nur && event.hides_a_command() =>
            {
                return Outcome::failed("cannot be shown a command this long; put its text in a file");
            }
            Action::Command(line) => shell.args(["-c", line]),
            Action::Script(path) => match interpreter(path) {
                Some(words) => shell.args(["-c", "exec \"$@\"", "hook"]).args(words).arg(path),
                None => shell.arg(path),
            },
            Action::Withheld(why) => return Outcome::Unusable(format!("was not run, since {why}")),
            Action::Http { url, method, headers } => {
                return match http::Target::new(url, method, headers) {
                    Ok(target) => target.send(json, self.timeout).await,
                    Err(why) => Outcome::failed(format!("could not be sent, since {why}")),
                };
            }
        };
        let limits = Limits { timeout: self.timeout, output_bytes: MAX_OUTPUT_BYTES };
        match supervisor.run(command, &[&json[..], b"\n"].concat(), limits).await {
            Ok(output) if output.success() => Outcome::Success(output.stdout.text()),
            Ok(output) => Outcome::Failure {
                code: output.status.and_then(|status| status.code()),
                how: match output.status {
                    Some(status) => format!("failed ({status})"),
                    None => format!("timed out after {:?}", self.timeout),
                },
                stderr: output.stderr.text(),
                stdout: output.stdout.text(),
            },
            Err(error) => Outcome::failed(format!("could not start ({error})")),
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
