use std::{sync::Arc, time::Duration};

use nur_model::{
    Arguments, Command, Effect, Intent, Names, OutputClass, Start, Tool, ToolContext, ToolError, ToolOutput,
    ToolSpec, async_trait,
};
use serde_json::{Value, json};
use tokio::{io::AsyncWriteExt, time::timeout};

use crate::{
    jobs::{JobHandle, Output, Progress},
    keys::{self, Stroke},
    request::{self, TIMEOUTS},
    shell::Shell,
};

const ID: Names = &["id", "job_id", "job", "bash_id", "shell_id", "task_id", "session_id"];
const ACTION: Names = &["action"];
const INPUT: Names = &["input", "text", "data", "stdin", "content", "chars", "keys"];
const DEFAULT_WAIT: Duration = Duration::from_secs(30 * 60);
/// How long a read waits when there is nothing new.
const DEFAULT_READ: Duration = Duration::from_secs(2);
/// How long a program that never goes quiet is listened to.
pub(crate) const DEFAULT_ANSWER: Duration = Duration::from_secs(10);
const WRITE_TIMEOUT: Duration = Duration::from_secs(10);
/// Programs tell Escape from the start of a sequence, and typing from a paste, by the pause.
const KEY_PAUSE: Duration = Duration::from_millis(30);
const MAX_PAUSES: usize = 100;

/// The `job` tool.
pub struct Job(Shell);

enum Action<'a> {
    Read,
    Wait,
    Write(&'a str),
    Stop,
}

impl<'a> Action<'a> {
    fn parse(arguments: Arguments<'a>) -> Result<Self, ToolError> {
        let has_input = arguments.optional(INPUT)?.is_some();
        match arguments
            .optional(ACTION)?
            .unwrap_or(if has_input { "write" } else { "read" })
            .trim()
            .to_lowercase()
            .as_str()
        {
            "read" | "output" | "status" | "poll" | "list" => Ok(Self::Read),
            "wait" => Ok(Self::Wait),
            "write" | "send" => Ok(Self::Write(arguments.text(INPUT)?)),
            "stop" | "kill" | "cancel" => Ok(Self::Stop),
            _ => Err(ToolError::wrong(ACTION, "read, wait, write or stop")),
        }
    }
}

impl Job {
    pub fn new(shell: &Shell) -> Self {
        Self(shell.clone())
    }

    fn find(&self, arguments: Arguments<'_>) -> Result<Arc<JobHandle>, ToolError> {
        let id = arguments.number(ID)?.and_then(|id| u32::try_from(id).ok());
        id.and_then(|id| self.0.0.jobs.get(id)).ok_or_else(|| {
            let jobs = self.0.jobs().into_iter();
            let jobs: String = jobs
                .map(|job| {
                    format!("\n{} ({}): {}", job.id, job.ending.as_deref().unwrap_or("running"), job.command)
                })
                .collect();
            ToolError::NotFound(if jobs.is_empty() {
                "There is no such job, and none is running. Start one with bash and background.".into()
            } else {
                format!("There is no such job. Give the id of one of these:{jobs}")
            })
        })
    }

    /// The job may be a shell, so its input is judged as a command would be.
    fn effect_of(&self, job: &JobHandle, input: &str) -> Option<Effect> {
        let line = if job.has_terminal() { keys::as_command(&keys::parse(input)) } else { input.into() };
        if job.has_terminal() && line.is_empty() {
            return None;
        }
        Some(Effect::Command(Command {
            line: if job.origin.has_state { self.0.with_definitions(&line) } else { line },
            cwd: job.origin.directory.clone(),
            unsandboxed: job.origin.clearance.unconfined,
            start: Start::InJob,
            changes_shell: false,
        }))
    }
}

#[async_trait]
impl Tool for Job {
    fn spec(&self) -> ToolSpec {
        ToolSpec::new(
            "job",
            "For a background or tty command: read new output, wait for its end (do not poll), write a line and get \
             the answer, or stop it. A tty also takes keys: <enter> <esc> <tab> <down> <ctrl-c>.",
            json!({"type": "object", "required": ["id", "action"], "properties": {
                "id": {"type": "integer"},
                "action": {"type": "string", "enum": ["read", "wait", "write", "stop"]},
                "input": {"type": "string"},
                "timeout_ms": {"type": "integer"},
            }}),
        )
    }

    fn intent(&self, arguments: &Value) -> Result<Intent, ToolError> {
        let action = Action::parse(Arguments(arguments))?;
        let job = self.find(Arguments(arguments))?;
        let id = job.id;
        let (subject, effect) = match action {
            Action::Read => (format!("read {id}"), None),
            Action::Wait => (format!("wait {id}"), None),
            Action::Stop => (format!("stop {id}"), None),
            Action::Write(input) => (format!("write {id} {input}"), self.effect_of(&job, input)),
        };
        Ok(Intent {
            subject,
            effects: effect.into_iter().collect(),
            class: OutputClass::Shell,
            parallel: false,
        })
    }

    async fn run(&self, arguments: Value, call: ToolContext) -> Result<ToolOutput, ToolError> {
        let arguments = Arguments(&arguments);
        let action = Action::parse(arguments)?;
        let job = self.find(arguments)?;
        let limit = request::timeout(arguments)?;
        let known: &[Names] = if matches!(action, Action::Write(_)) {
            &[ID, ACTION, TIMEOUTS, INPUT]
        } else {
            &[ID, ACTION, TIMEOUTS]
        };
        let has_news = |progress: &Progress| progress.end.is_some() || progress.has_news;
        let act = async {
            match action {
                Action::Read => _ = timeout(limit.unwrap_or(DEFAULT_READ), job.until(has_news)).await,
                Action::Wait => {
                    let wait = timeout(limit.unwrap_or(DEFAULT_WAIT), job.until_ended());
                    tokio::select! { _ = wait => {}, () = self.0.0.to_background.notified() => {} }
                }
                Action::Stop => job.stop().await,
                Action::Write(_) if !job.origin.clearance.read_only && call.clearance.read_only => {
                    let why = format!("Job {} can change files, so it takes no input in plan mode.", job.id);
                    return Err(ToolError::Failed(why));
                }
                Action::Write(input) => {
                    let launcher = &self.0.0.launcher;
                    if let Some(tag) = launcher.tag_for_input() {
                        job.retag(tag).await;
                        launcher.job_was_retagged().await;
                    }
                    write(&job, input).await?;
                    _ = timeout(limit.unwrap_or(DEFAULT_ANSWER), job.until_quiet()).await;
                }
            }
            Ok(())
        };
        call.cancel.run_until_cancelled(act).await.transpose()?;
        let output = job.report(&format!("Job {} is still running.", job.id));
        job.mark_read();
        Ok(arguments.note_unknown(known, output))
    }
}

/// A job that has ended takes nothing, and its report says so.
async fn write(job: &JobHandle, input: &str) -> Result<(), ToolError> {
    if job.progress.borrow().end.is_some() {
        return Ok(());
    }
    let not_reading = || {
        ToolError::Failed(format!(
            "Job {} is not reading input. To answer a program, start it with tty: true.",
            job.id
        ))
    };
    let application_cursor = match &job.progress.borrow().output {
        Output::Terminal(screen) => Some(screen.has_application_cursor()),
        Output::Pipe { .. } => None,
    };
    let pieces = match application_cursor {
        Some(mode) => keys::parse(input).iter().map(|stroke: &Stroke| stroke.bytes(mode)).collect(),
        // For a program that reads to the end.
        None if input.is_empty() => return job.input.lock().await.take().map(drop).ok_or_else(not_reading),
        None => vec![format!("{}\n", input.strip_suffix('\n').unwrap_or(input)).into_bytes()],
    };
    for (index, piece) in pieces.iter().enumerate() {
        if (1..MAX_PAUSES).contains(&index) {
            tokio::time::sleep(KEY_PAUSE).await;
        }
        let mut pipe = job.input.lock().await;
        let written = async { timeout(WRITE_TIMEOUT, pipe.as_mut()?.write_all(piece)).await.ok()?.ok() };
        // An earlier key may have ended the program.
        if written.await.is_none() {
            return if index == 0 { Err(not_reading()) } else { Ok(()) };
        }
    }
    Ok(())
}
