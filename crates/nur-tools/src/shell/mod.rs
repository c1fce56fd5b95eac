//! The tools that run commands.

mod bash;
mod job;
mod jobs;
mod process;
mod stream;

use std::{os::unix::process::ExitStatusExt, path::PathBuf, process::ExitStatus, sync::Arc};

use nur_model::{Details, ToolContext, ToolError, async_trait};
use nur_process::{Environment, Supervisor};
use parking_lot::Mutex;

pub use self::{bash::Bash, job::Job, jobs::JobSummary};
use self::{jobs::Jobs, process::WarmShell};
use crate::workspace::Workspace;

/// Where a command runs, and with what variables.
#[derive(Clone, Debug, PartialEq)]
pub struct Launch {
    pub supervisor: Supervisor,
    pub environment: Environment,
}

/// Called when a command has ended, with its output and whether it succeeded. It may return a note
/// for the model, such as what a sandbox blocked.
/// If the shell leaves something running, it is called again when that ends.
pub type AfterCommand = Box<dyn Fn(&str, bool) -> Option<String> + Send>;

/// Decides how each command is confined. While it answers with an equal [`Launch`], commands run
/// in shells that were started ahead of time.
#[async_trait]
pub trait Launcher: Send + Sync {
    async fn prepare(
        &self,
        command: &str,
        call: &ToolContext,
    ) -> Result<(Launch, Option<AfterCommand>), ToolError>;
}

/// Runs every command the same way.
#[async_trait]
impl Launcher for Launch {
    async fn prepare(&self, _: &str, _: &ToolContext) -> Result<(Launch, Option<AfterCommand>), ToolError> {
        Ok((self.clone(), None))
    }
}

/// One agent's current directory and background jobs, which [`Bash`] and [`Job`] share. The jobs
/// end when the last clone is dropped.
#[derive(Clone)]
pub struct Shell(Arc<State>);

struct State {
    launcher: Arc<dyn Launcher>,
    start: PathBuf,
    directory: Mutex<PathBuf>,
    spare: WarmShell,
    jobs: Jobs,
}

impl Shell {
    pub fn new(workspace: &Workspace, launcher: Arc<dyn Launcher>) -> Self {
        let start = workspace.directory.clone();
        let directory = Mutex::new(start.clone());
        Self(Arc::new(State {
            launcher,
            start,
            directory,
            spare: WarmShell::default(),
            jobs: Jobs::default(),
        }))
    }

    /// Where the next command starts.
    pub fn directory(&self) -> PathBuf {
        self.0.directory.lock().clone()
    }

    pub fn jobs(&self) -> Vec<JobSummary> {
        self.0.jobs.summaries()
    }

    /// Ends a job and all that it started. Returns whether there is such a job.
    pub async fn stop_job(&self, id: u32) -> bool {
        let Some(job) = self.0.jobs.get(id) else { return false };
        job.stop().await;
        true
    }
}

fn describe(status: ExitStatus) -> String {
    match status.code() {
        Some(code) => Details::exit_note(code),
        None => format!("killed by signal {}", status.signal().unwrap_or_default()),
    }
}

/// Adds a line of nur's own below a command's output.
fn add_note(text: &mut String, note: &str) {
    if !text.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
    *text += &format!("[{note}]");
}
