use std::{path::PathBuf, time::Duration};

use nur_model::{
    Arguments, Clearance, Command, Details, Effect, Intent, OutputClass, Start, Tool, ToolContext, ToolError,
    ToolOutput, ToolSpec, async_trait,
};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::time::timeout;

use crate::{
    console::Console,
    foreground::{Ending, Outcome, Watch},
    job::DEFAULT_ANSWER,
    jobs::{Origin, TERMINAL_SIZE},
    notes::add_note,
    process::{self, Aftermath, Input, Running},
    request::{KNOWN, Request},
    shell::Shell,
    state::{Report, State, leaves_shell_clean},
    stream::TimeLimit,
};

const DEFAULT_TIME_LIMIT: Duration = Duration::from_secs(600);
/// How long a new job is watched, in case it fails at once.
const FIRST_LOOK: Duration = Duration::from_millis(700);
const TERMINAL_TYPE: &str = "xterm-256color";

/// The `bash` tool.
pub struct Bash {
    shell: Shell,
    uses_state: bool,
    time_limit: Duration,
    console: Mutex<Option<Console>>,
}

/// A command that has started.
struct Started {
    running: Running,
    origin: Origin,
    /// The variables and functions that it was given, if it will report what it has made of them.
    given: Option<State>,
}

impl Bash {
    pub fn new(shell: &Shell) -> Self {
        Self {
            shell: shell.clone(),
            uses_state: true,
            time_limit: DEFAULT_TIME_LIMIT,
            console: Mutex::default(),
        }
    }

    /// For commands that the model must not be able to steer, such as checks. They neither get nor
    /// change its variables and functions.
    pub fn without_state(self) -> Self {
        Self { uses_state: false, ..self }
    }

    /// How long a command runs before it becomes a job, if its call sets no limit.
    pub fn with_time_limit(self, time_limit: Duration) -> Self {
        Self { time_limit, ..self }
    }

    /// Runs the next command on a person's terminal.
    pub fn on_console(self, console: Console) -> Self {
        Self { console: Mutex::new(Some(console)), ..self }
    }

    fn start_directory(&self, request: &Request<'_>) -> PathBuf {
        request
            .directory
            .map_or_else(|| self.shell.directory(), |given| self.shell.0.directory.start().join(given))
    }

    fn line(&self, request: &Request<'_>) -> String {
        if self.uses_state && !request.unsandboxed {
            self.shell.with_definitions(&request.command)
        } else {
            request.command.clone()
        }
    }

    async fn start(
        &self,
        request: &Request<'_>,
        input: Input,
        console: Option<&Console>,
        call: &ToolContext,
    ) -> Result<Started, ToolError> {
        let shell = &self.shell.0;
        if let Some(startup) = &shell.startup {
            let interrupted =
                || ToolError::Interrupted("The user interrupted this call before it ran.".into());
            call.cancel.run_until_cancelled(startup.wait()).await.ok_or_else(interrupted)?;
        }
        let setup = shell.startup.as_ref().map(|startup| startup.now()).unwrap_or_default();
        let clearance =
            Clearance { unconfined: request.unsandboxed || call.clearance.unconfined, ..call.clearance };
        let has_state = self.uses_state && !clearance.unconfined;
        let (mut launch, after) = shell.launcher.prepare(&self.line(request), call).await?;
        launch.environment = setup.apply(launch.environment);
        if matches!(input, Input::Terminal(_)) {
            launch.environment =
                launch.environment.with([("TERM", TERMINAL_TYPE)]).without("LINES").without("COLUMNS");
        }
        if let Some(console) = console {
            launch.environment = launch.environment.interactive(&console.variables);
        }
        *shell.inherited_path.lock() = launch.environment.get("PATH").map(Into::into);

        let own = if has_state { shell.state.lock().clone() } else { State::default() };
        let code = own
            .functions
            .values()
            .fold(request.command.clone(), |code, function| code + "\n" + &function.text);
        let mut given = setup.state_for(&code);
        given.variables.extend(own.variables);
        given.functions.extend(own.functions);
        let directory = self.start_directory(request);
        let reports_state = has_state && given.may_be_changed_by(&request.command, &launch.environment);
        let aftermath = if reports_state {
            Aftermath::ReportsState
        } else if has_state && input == Input::None && leaves_shell_clean(&request.command) {
            Aftermath::Stays
        } else {
            Aftermath::ReportsDirectory
        };
        let start = process::Start {
            launch,
            directory: &directory,
            input,
            state: given.script(),
            command: &request.command,
            aftermath,
            needs_new_shell: !has_state,
        };
        let mut running = shell.warm.run(start).await?;
        running.after = after;
        Ok(Started {
            running,
            origin: Origin { command: request.command.clone(), directory, clearance, has_state },
            given: reports_state.then_some(given),
        })
    }

    async fn run_as_job(&self, request: &Request<'_>, call: &ToolContext) -> Result<ToolOutput, ToolError> {
        let input = if request.tty { Input::Terminal(TERMINAL_SIZE) } else { Input::Pipe };
        let Started { running, origin, .. } = self.start(request, input, None, call).await?;
        // With a terminal, a limit is for the wait: the program will be there for as long as it is driven.
        let limit =
            request.timeout.filter(|_| !request.tty).map(|length| TimeLimit::start(length, &call.host));
        let job = self.shell.0.jobs.add(origin, running, limit);
        let id = job.id;
        if !request.tty {
            call.cancel.run_until_cancelled(timeout(FIRST_LOOK, job.until_ended())).await;
            return Ok(job.report(&format!("Started job {id}. Read, wait for or stop it with the job tool.")));
        }
        call.cancel
            .run_until_cancelled(timeout(request.timeout.unwrap_or(DEFAULT_ANSWER), job.until_quiet()))
            .await;
        let output =
            job.report(&format!("Started job {id} on a terminal. Type into it with the job tool's write."));
        job.mark_read();
        Ok(output)
    }

    async fn run_to_end(&self, request: &Request<'_>, call: &ToolContext) -> Result<ToolOutput, ToolError> {
        let shell = &self.shell.0;
        let console = self.console.lock().take();
        let input = console.as_ref().map_or(Input::None, |console| Input::Terminal(console.size));
        let Started { mut running, origin, given } =
            self.start(request, input, console.as_ref(), call).await?;
        let Outcome { ending, mut text, report } = match console {
            Some(console) => console.watch(&mut running, call).await,
            None => {
                let limit = TimeLimit::start(request.timeout.unwrap_or(self.time_limit), &call.host);
                let watch = Watch {
                    limit,
                    kills_at_limit: request.timeout.is_some(),
                    to_background: &shell.to_background,
                };
                let outcome = watch.run(&mut running, call).await;
                if !running.is_staying() {
                    shell.warm.refill(running.launch.clone());
                }
                outcome
            }
        };
        let status = if let Ending::Exited(status) = ending { Some(status) } else { None };
        let has_failed = !ending.goes_on() && !status.is_some_and(|status| status.success());
        let mut notes = vec![
            ending.note(text.is_empty()),
            running
                .child
                .ran_away()
                .then(|| format!("It was ended for starting over {} processes.", nur_process::MAX_PROCESSES)),
            running.after.as_ref().and_then(|after| after(&text, !has_failed)),
        ];
        let report = Report::parse(&report).filter(|_| status.is_some());
        let moved_to =
            report.as_ref().map(|report| report.directory.clone()).filter(|to| *to != origin.directory);
        if let Some((report, given)) = report.filter(|report| report.directory.is_absolute()).zip(given) {
            shell.state.lock().absorb(&running.launch.environment, &given, report, |name, value| {
                if !request.command.contains(value) {
                    shell.launcher.variable_was_loaded(name, value);
                }
            });
        }
        notes.push(match moved_to {
            _ if request.directory.is_some() => None,
            Some(to) => Some(shell.directory.move_to(to)),
            None => shell
                .directory
                .elsewhere()
                .filter(|_| has_failed)
                .map(|now| format!("The shell is in {}.", now.display())),
        });
        if has_failed && self.uses_state && !origin.has_state && !shell.state.lock().is_empty() {
            notes.push(Some(
                "Outside the sandbox, a command has none of the variables and functions that you set.".into(),
            ));
        }
        let mut details = Details::Command { exit_code: status.and_then(|status| status.code()) };
        if running.is_staying() {
            shell.warm.keep(running);
        } else if !running.child.tree_has_ended() {
            let id = shell.jobs.add(origin, running, None).id;
            notes.push(Some(format!("Still running in the background as job {id}.")));
            if ending.goes_on() {
                details = Details::LiveJob { id };
            }
        }
        for note in notes.iter().flatten() {
            add_note(&mut text, note);
        }
        Ok(ToolOutput { is_error: has_failed, ..ToolOutput::text(text) }.with_details(details))
    }
}

#[async_trait]
impl Tool for Bash {
    fn spec(&self) -> ToolSpec {
        ToolSpec::new(
            "bash",
            "Run a command. The directory, exports and functions carry over. After 10 min it becomes a job. Set \
             background for servers, tty for programs that prompt, and unsandboxed only after the sandbox blocked it.",
            json!({"type": "object", "required": ["command"], "properties": {
                "command": {"type": "string"},
                "timeout_ms": {"type": "integer"},
                "background": {"type": "boolean"},
                "tty": {"type": "boolean"},
                "unsandboxed": {"type": "boolean"},
            }}),
        )
    }

    fn intent(&self, arguments: &Value) -> Result<Intent, ToolError> {
        let request = Request::parse(Arguments(arguments))?;
        let command = Command {
            line: self.line(&request),
            cwd: self.start_directory(&request),
            unsandboxed: request.unsandboxed,
            start: if request.background || request.tty { Start::Background } else { Start::Foreground },
            changes_shell: request.may_change_shell(),
        };
        let effects = vec![Effect::Command(command)];
        Ok(Intent { subject: request.command, effects, class: OutputClass::Shell, parallel: false })
    }

    async fn run(&self, arguments: Value, call: ToolContext) -> Result<ToolOutput, ToolError> {
        let arguments = Arguments(&arguments);
        let request = Request::parse(arguments)?;
        let output = if request.background || request.tty {
            self.run_as_job(&request, &call).await?
        } else {
            self.run_to_end(&request, &call).await?
        };
        Ok(arguments.note_unknown(KNOWN, output))
    }
}
