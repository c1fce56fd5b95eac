use std::{path::Path, process::ExitStatus, time::Duration};

use nur_model::{
    Arguments, Clearance, Command, Details, Effect, Intent, Names, OutputClass, Start, Tool, ToolContext,
    ToolError, ToolOutput, ToolSpec, async_trait,
};
use nur_process::{Capture, Child};
use serde_json::{Value, json};

use super::{
    Shell, add_note, describe,
    jobs::Running,
    process::last_directory,
    stream::{Chunks, LiveOutput},
};

const COMMAND: Names = &["command", "cmd", "script"];
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);
const MAX_OUTPUT_BYTES: usize = 16 << 20;
/// How long stragglers, such as a process substitution, have to end before they count as a job.
const EXIT_GRACE: Duration = Duration::from_millis(50);

/// The `bash` tool.
pub struct Bash(Shell);

struct Request<'a> {
    command: String,
    timeout: Option<Duration>,
    background: bool,
    unsandboxed: bool,
    /// Other agents' shells take one. Ignoring it would run the command in the wrong place.
    directory: Option<&'a str>,
}

impl<'a> Request<'a> {
    fn parse(arguments: Arguments<'a>) -> Result<Self, ToolError> {
        // Some models were trained to send a program and its arguments as a list.
        let words = arguments.get(COMMAND).and_then(Value::as_array);
        let words = words.and_then(|words| words.iter().map(Value::as_str).collect::<Option<Vec<_>>>());
        let command = match words.as_deref() {
            Some([script] | ["bash" | "sh", "-c" | "-lc", script]) => script.to_string(),
            Some(words @ [_, ..]) => {
                shlex::try_join(words.iter().copied()).map_err(|_| ToolError::wrong(COMMAND, "a string"))?
            }
            _ => arguments.required(COMMAND)?.into(),
        };
        if command.contains('\0') {
            return Err(ToolError::wrong(COMMAND, "free of NUL bytes (write \\0 for printf)"));
        }
        Ok(Self {
            command,
            timeout: timeout(arguments)?,
            background: arguments.flag(&["background", "run_in_background"])?,
            unsandboxed: arguments.flag(&["unsandboxed"])?,
            directory: arguments.optional(&["workdir", "cwd"])?,
        })
    }
}

/// A bare `timeout` is seconds to some models and milliseconds to others; its size tells which.
pub(super) fn timeout(arguments: Arguments<'_>) -> Result<Option<Duration>, ToolError> {
    let bare = arguments.positive(&["timeout"])?.map(|time| if time < 1000 { time * 1000 } else { time });
    Ok(arguments.positive(&["timeout_ms"])?.or(bare).map(|time| Duration::from_millis(time as u64)))
}

enum Ending {
    Exited(ExitStatus),
    TimedOut(Duration),
    Interrupted,
}

impl Bash {
    pub fn new(shell: &Shell) -> Self {
        Self(shell.clone())
    }

    fn start_directory(&self, request: &Request<'_>) -> std::path::PathBuf {
        request.directory.map_or_else(|| self.0.directory(), |given| self.0.0.start.join(given))
    }

    /// Follows the shell to where it ended, and says so if that is news.
    fn follow(&self, child: &Child, from: &Path) -> Option<String> {
        let state = &self.0.0;
        let to = last_directory(child).filter(|to| to != from)?;
        let start = state.start.display();
        if !to.is_absolute() {
            *state.directory.lock() = state.start.clone();
            return Some(format!("The shell's directory is gone. It is back in {start}."));
        }
        let note = if to == state.start {
            format!("The shell is now in {start}.")
        } else {
            format!("The shell is now in {}. Other tools still start at {start}.", to.display())
        };
        *state.directory.lock() = to;
        Some(note)
    }
}

#[async_trait]
impl Tool for Bash {
    fn spec(&self) -> ToolSpec {
        ToolSpec::new(
            "bash",
            "Run a command, with no terminal or input. The directory carries over to the next; variables do not. \
             Times out after 10 min. Set background for servers and watchers, and unsandboxed only after the sandbox \
             blocked it.",
            json!({"type": "object", "required": ["command"], "properties": {
                "command": {"type": "string"},
                "timeout_ms": {"type": "integer"},
                "background": {"type": "boolean"},
                "unsandboxed": {"type": "boolean"},
            }}),
        )
    }

    fn intent(&self, arguments: &Value) -> Result<Intent, ToolError> {
        let request = Request::parse(Arguments(arguments))?;
        let cwd = self.start_directory(&request);
        let mut words = request.command.split(|c: char| !c.is_alphanumeric());
        let command = Command {
            line: request.command.clone(),
            cwd,
            unsandboxed: request.unsandboxed,
            start: if request.background { Start::Background } else { Start::Foreground },
            changes_directory: words.any(|word| matches!(word, "cd" | "pushd" | "popd")),
        };
        let effects = vec![Effect::Command(command)];
        Ok(Intent { subject: request.command, effects, class: OutputClass::Shell, parallel: false })
    }

    async fn run(&self, arguments: Value, call: ToolContext) -> Result<ToolOutput, ToolError> {
        let state = &self.0.0;
        let request = Request::parse(Arguments(&arguments))?;
        let directory = self.start_directory(&request);
        let (launch, after) = state.launcher.prepare(&request.command, &call).await?;
        let (child, pipe) =
            state.spare.run(&launch, &directory, &request.command, request.background).await?;
        let mut running = Running { child, output: Chunks::new(pipe), launch: launch.clone(), after };
        let clearance =
            Clearance { unconfined: request.unsandboxed || call.clearance.unconfined, ..call.clearance };
        let keep = |running, limit| state.jobs.add(&request.command, &directory, clearance, running, limit);
        if request.background {
            let id = keep(running, request.timeout);
            let text =
                format!("Started job {id}. Use the job tool to read its output, wait for it or stop it.");
            return Ok(ToolOutput::text(text).with_details(Details::LiveJob { id }));
        }

        running.child.stdin = None;
        let (ending, mut text) = watch(&mut running, request.timeout.unwrap_or(DEFAULT_TIMEOUT), &call).await;
        state.spare.refill(launch);
        let status = if let Ending::Exited(status) = ending { Some(status) } else { None };
        let success = status.is_some_and(|status| status.success());
        let notes = [
            ending.note(text.is_empty()),
            running.after.as_ref().and_then(|after| after(&text, success)),
            request.directory.is_none().then(|| self.follow(&running.child, &directory)).flatten(),
            (!running.child.tree_has_ended())
                .then(|| format!("Still running in the background as job {}.", keep(running, None))),
        ];
        for note in notes.iter().flatten() {
            add_note(&mut text, note);
        }
        let details = Details::Command { exit_code: status.and_then(|status| status.code()) };
        Ok(ToolOutput { is_error: !success, ..ToolOutput::text(text) }.with_details(details))
    }
}

/// Collects output until the shell ends, or is ended.
async fn watch(
    Running { child, output, .. }: &mut Running,
    limit: Duration,
    call: &ToolContext,
) -> (Ending, String) {
    let mut capture = Capture::new(MAX_OUTPUT_BYTES);
    let mut live = LiveOutput::default();
    let mut deadline = std::pin::pin!(tokio::time::sleep(limit));
    let ending = loop {
        tokio::select! {
            status = child.wait() => break Ending::Exited(status),
            () = &mut deadline => break Ending::TimedOut(limit),
            () = call.cancel.cancelled() => break Ending::Interrupted,
            () = live.send(&*call.host) => {}
            bytes = output.next() => {
                capture.push(bytes);
                live.push(bytes);
            }
        }
    };
    if !matches!(ending, Ending::Exited(_)) {
        child.kill().await;
    } else if !child.tree_has_ended() {
        let _ = tokio::time::timeout(EXIT_GRACE, child.wait_for_tree()).await;
    }
    capture.push(&output.rest());
    (ending, capture.text())
}

impl Ending {
    fn note(&self, silent: bool) -> Option<String> {
        match self {
            Self::Exited(status) if status.success() => silent.then(|| "exit code 0, no output".into()),
            Self::Exited(status) => Some(describe(*status)),
            Self::TimedOut(limit) => Some(format!(
                "The command timed out after {limit:?} and was killed, with all that it started. If it needs longer, \
                 raise timeout_ms or set background."
            )),
            Self::Interrupted => Some("The user interrupted the command, and it was killed.".into()),
        }
    }
}
