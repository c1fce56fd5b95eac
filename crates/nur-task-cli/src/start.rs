//! `nur task`.

use std::ffi::OsString;

use clap::Args;
use nur_agent::Halt;
use nur_protocol::Input;
use nur_settings::Workspace;
use nur_task::{MAX_TRIES, Started};
use nur_until::TaskRequest;
use serde_json::json;

use crate::{flags::TaskFlags, report::Report};

#[derive(Debug, Args)]
pub struct Start {
    /// What to do; piped input is added to it
    pub prompt: Vec<String>,
    /// Make up to this many attempts, each in its own copy, until one is verified
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=i64::from(MAX_TRIES)))]
    tries: u32,
    /// Run the attempts at once; the first that is verified stops the rest
    #[arg(long)]
    parallel: bool,
}

impl Start {
    /// `passed_on` are more flags for the task's sessions.
    pub fn run(
        &self,
        workspace: &Workspace,
        flags: &TaskFlags,
        input: Input,
        passed_on: &[OsString],
    ) -> Result<Report, Halt> {
        let request =
            TaskRequest { input, goal: flags.goal()?, tries: self.tries, is_parallel: self.parallel };
        Ok(report(request.start(workspace.config.clone(), passed_on)?))
    }
}

pub(crate) fn report(Started { task, warnings }: Started) -> Report {
    Report {
        json: json!({ "id": task.id, "session_id": task.id }),
        text: task.id,
        notes: warnings,
        exit_code: 0,
    }
}
