use std::{sync::Arc, time::Duration};

use nur_model::{
    Arguments, Command, Details, Effect, Intent, Names, OutputClass, Start, Tool, ToolContext, ToolError,
    ToolOutput, ToolSpec, async_trait,
};
use serde_json::{Value, json};
use tokio::{io::AsyncWriteExt, time::timeout};

use super::{
    Shell, add_note, bash,
    jobs::{End, JobHandle, Progress},
};

const ACTION: Names = &["action"];
const DEFAULT_WAIT: Duration = Duration::from_secs(30 * 60);
/// How long a read waits when there is nothing new.
const DEFAULT_READ: Duration = Duration::from_secs(2);
const WRITE_TIMEOUT: Duration = Duration::from_secs(10);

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
        match arguments.optional(ACTION)?.unwrap_or("read").trim().to_lowercase().as_str() {
            "read" | "output" | "status" | "poll" | "list" => Ok(Self::Read),
            "wait" => Ok(Self::Wait),
            "write" | "send" => {
                Ok(Self::Write(arguments.text(&["input", "text", "data", "stdin", "content"])?))
            }
            "stop" | "kill" | "cancel" => Ok(Self::Stop),
            _ => Err(ToolError::wrong(ACTION, "read, wait, write or stop")),
        }
    }
}

impl Job {
    pub fn new(shell: &Shell) -> Self {
        Self(shell.clone())
    }

    fn find(&self, arguments: Arguments<'_>) -> Result<(u32, Arc<JobHandle>), ToolError> {
        let id = arguments.number(&["id", "job_id", "job"])?.and_then(|id| u32::try_from(id).ok());
        id.and_then(|id| Some((id, self.0.0.jobs.get(id)?))).ok_or_else(|| {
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
}

#[async_trait]
impl Tool for Job {
    fn spec(&self) -> ToolSpec {
        ToolSpec::new(
            "job",
            "For a background command: read new output, wait for its end (do not poll), write a line of input, or \
             stop it.",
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
        let (id, job) = self.find(Arguments(arguments))?;
        let (subject, effects) = match action {
            Action::Read => (format!("read {id}"), Vec::new()),
            Action::Wait => (format!("wait {id}"), Vec::new()),
            Action::Stop => (format!("stop {id}"), Vec::new()),
            // The job may be a shell, so its input is judged as a command would be.
            Action::Write(input) => (
                format!("write {id} {input}"),
                vec![Effect::Command(Command {
                    line: input.into(),
                    cwd: job.directory.clone(),
                    unsandboxed: job.clearance.unconfined,
                    start: Start::InJob,
                    changes_directory: false,
                })],
            ),
        };
        Ok(Intent { subject, effects, class: OutputClass::Shell, parallel: false })
    }

    async fn run(&self, arguments: Value, call: ToolContext) -> Result<ToolOutput, ToolError> {
        let arguments = Arguments(&arguments);
        let action = Action::parse(arguments)?;
        let (id, job) = self.find(arguments)?;
        let limit = bash::timeout(arguments)?;
        let ended = |progress: &Progress| progress.end.is_some();
        let news = |progress: &Progress| ended(progress) || !progress.unread.is_empty();
        let act = async {
            match action {
                Action::Read => drop(timeout(limit.unwrap_or(DEFAULT_READ), job.until(news)).await),
                Action::Wait => drop(timeout(limit.unwrap_or(DEFAULT_WAIT), job.until(ended)).await),
                Action::Stop => job.stop().await,
                Action::Write(_) if !job.clearance.read_only && call.clearance.read_only => {
                    return Err(ToolError::Failed(format!(
                        "Job {id} can change files, so it takes no input in plan mode."
                    )));
                }
                Action::Write(input) => return write(id, &job, input).await,
            }
            Ok(report(id, &job))
        };
        call.cancel.run_until_cancelled(act).await.unwrap_or_else(|| Ok(report(id, &job)))
    }
}

/// Empty input closes the pipe, for a program that reads to the end.
async fn write(id: u32, job: &JobHandle, input: &str) -> Result<ToolOutput, ToolError> {
    let not_reading =
        || ToolError::Failed(format!("Job {id} is not reading input. Read its output to see why."));
    let mut pipe = job.input.lock().await;
    if input.is_empty() {
        pipe.take().ok_or_else(not_reading)?;
        return Ok(ToolOutput::text(format!("Closed the input of job {id}.")));
    }
    let line = format!("{}\n", input.strip_suffix('\n').unwrap_or(input));
    match timeout(WRITE_TIMEOUT, pipe.as_mut().ok_or_else(not_reading)?.write_all(line.as_bytes())).await {
        Ok(Ok(())) => {
            Ok(ToolOutput::text(format!("Sent. Read job {id} for its answer; empty input closes the pipe.")))
        }
        _ => Err(not_reading()),
    }
}

fn report(id: u32, job: &JobHandle) -> ToolOutput {
    let (mut text, end) = job.take();
    let Some(End { status, summary, note }) = end else {
        let silence = if text.is_empty() { ", with no new output" } else { "" };
        add_note(&mut text, &format!("Job {id} is still running{silence}."));
        return ToolOutput::text(text).with_details(Details::LiveJob { id });
    };
    add_note(&mut text, &format!("Job {id} has ended: {summary}."));
    if let Some(note) = note {
        add_note(&mut text, &note);
    }
    let output =
        ToolOutput { is_error: status.is_some_and(|status| !status.success()), ..ToolOutput::text(text) };
    output.with_details(match status {
        Some(status) => Details::Command { exit_code: status.code() },
        None => Details::Summary { text: summary },
    })
}
