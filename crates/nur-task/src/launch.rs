//! Starting and stopping the processes that work on a task.

use std::{
    ffi::OsString,
    io::Write,
    path::Path,
    process::{Command, Stdio},
    time::Duration,
};

use nur_changes::OnPath;
use nur_config::Config;
use nur_live::{Entry, Registry};
use tokio::time::{sleep, timeout};

use crate::{
    error::Error,
    records::Assignment,
    store::Store,
    task::{Attempt, Task},
};

/// With these, the program must work in the background on the attempt whose name follows. It is given
/// its overrides on standard input, as JSON, and exits once the sources are captured.
const ARGUMENTS: [&str; 3] = ["run", "--detach", "--attempt"];
pub const MAX_TRIES: u32 = 16;
/// Longer than a session gets to stop before it is killed.
const STOP_TIMEOUT: Duration = Duration::from_secs(30);
const RECHECK: Duration = Duration::from_millis(10);
/// Of the earlier attempt's diff, which a redo is shown.
const MAX_DIFF_BYTES: usize = 60_000;

/// A task whose sources have been captured.
#[derive(Debug)]
pub struct Started {
    pub task: Task,
    /// What its session said as it opened.
    pub warnings: String,
}

impl Store {
    /// `flags` are passed on to each attempt's process. This blocks.
    pub fn start(
        &self,
        config: &Config,
        assignment: Assignment,
        tries: u32,
        flags: &[OsString],
    ) -> Result<Started, Error> {
        let task = self.create(assignment)?;
        let launched = task.add_attempt(None).and_then(|first| first.launch(config, flags));
        let mut warnings = launched.inspect_err(|_| drop(task.remove()))?;
        for number in (2..=tries).take_while(|_| !task.is_called_off()) {
            let attempt = task.add_attempt(None)?;
            if let Err(error) = attempt.launch(config, flags) {
                attempt.remove()?;
                warnings += &format!("warning: there will be no try {number}: {error}\n");
                break;
            }
        }
        Ok(Started { task, warnings })
    }

    fn registry(&self) -> Registry {
        Registry::in_data_home(&self.data_home)
    }
}

impl Attempt {
    /// Starts another attempt on the project as it now is, which is shown what this one did. This blocks.
    pub fn redo(&self, config: &Config) -> Result<Started, Error> {
        let store = Store::new(&config.data_home);
        self.ensure_at_rest(&store)?;
        let mut diff = nur_rewind::review::text(&self.review()?.files, &self.task.assignment.project, false);
        if diff.len() > MAX_DIFF_BYTES {
            diff.truncate(diff.floor_char_boundary(MAX_DIFF_BYTES));
            diff += "\n(The rest is cut.)";
        }
        let note = format!(
            "This task was done once before, on an older version of the project, and that work could not be merged. \
             None of it is here. Do it again on the project as it is now, and keep what has changed since. \
             The earlier work was:\n\n{diff}"
        );
        let attempt = self.task.add_attempt(Some(note))?;
        let warnings = attempt.launch(config, &[]).inspect_err(|_| drop(attempt.remove()))?;
        Ok(Started { task: self.task.clone(), warnings })
    }

    /// The process that worked on it last, if the registry still knows of it.
    pub fn entry(&self, store: &Store) -> Option<Entry> {
        store.registry().find(Some(self.session_id()), &self.task.assignment.project).ok()
    }

    fn launch(&self, config: &Config, flags: &[OsString]) -> Result<String, Error> {
        let program = nur_process::own_executable().on("find", Path::new("nur"))?;
        let mut command = Command::new(&program);
        command.args(ARGUMENTS).arg(format!("{}.{}", self.task.id, self.number)).args(flags);
        command.env_clear().envs(config.env.iter()).env("NUR_HOME", &config.data_home);
        command.current_dir(&config.cwd).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped());
        let mut child = command.spawn().on("run", &program)?;
        let mut overrides = config.overrides.clone();
        overrides.cwd = Some(config.cwd.clone());
        let overrides = serde_json::to_vec(&overrides).on("run", &program)?;
        // If it has failed already, what it said is the better error.
        let _ = child.stdin.take().map(|mut input| input.write_all(&overrides));
        let output = child.wait_with_output().on("run", &program)?;
        let said = String::from_utf8_lossy(&output.stderr).into_owned();
        let complaint = || {
            said.rsplit_once("error: ")
                .map_or("its process ended at once", |(_, message)| message)
                .trim()
                .into()
        };
        match output.status.code() {
            Some(0) => Ok(said),
            Some(2) => Err(Error::Refused(complaint())),
            _ => Err(Error::Failed(complaint())),
        }
    }
}

impl Task {
    /// Ends the process of each attempt, but for the one with the number `spared`, and keeps those that
    /// are queued from starting.
    pub async fn stop(&self, store: &Store, spared: Option<u32>) -> Result<(), Error> {
        self.call_off()?;
        let stopping = async {
            loop {
                let mut attempts = self.attempts()?;
                attempts.retain(|attempt| Some(attempt.number) != spared && attempt.is_in_use());
                if attempts.is_empty() {
                    return Ok(());
                }
                let mut entries: Vec<_> =
                    attempts.iter().filter_map(|attempt| attempt.entry(store)).collect();
                entries.retain(|entry| entry.is_live);
                futures_util::future::join_all(entries.into_iter().map(Entry::stop)).await;
                // One that is starting or leaving has no entry.
                sleep(RECHECK).await;
            }
        };
        timeout(STOP_TIMEOUT, stopping).await.unwrap_or_else(|_| Err(Error::Working(self.short_id().into())))
    }

    /// Stops it, and deletes it with all its copies. Its conversations stay.
    pub async fn stop_and_remove(&self, store: &Store) -> Result<(), Error> {
        if self.assignment.project.exists() {
            store.refuse_copy(&self.assignment.project)?;
        }
        self.stop(store, None).await?;
        for entry in self.attempts()?.iter().filter_map(|attempt| attempt.entry(store)) {
            entry.mark_seen();
        }
        self.remove()
    }
}
