use std::{
    collections::{BTreeMap, BTreeSet},
    ffi::OsString,
    path::PathBuf,
    sync::Arc,
};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::sync::Notify;

use crate::{
    directory::WorkingDirectory,
    jobs::{JobSummary, Jobs},
    launch::Launcher,
    notes::abbreviate,
    process::WarmShell,
    startup::StartupFiles,
    state::{Function, State, Variable, is_carried},
};

/// One agent's directory, variables, functions and background jobs, which [`Bash`](crate::Bash) and
/// [`Job`](crate::Job) share. The jobs end when the last clone is dropped.
#[derive(Clone)]
pub struct Shell(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    pub launcher: Arc<dyn Launcher>,
    pub directory: WorkingDirectory,
    pub startup: Option<StartupFiles>,
    pub state: Mutex<State>,
    /// The `PATH` that the last command would have had, but for the model.
    pub inherited_path: Mutex<Option<OsString>>,
    pub warm: WarmShell,
    pub jobs: Jobs,
    pub to_background: Arc<Notify>,
}

/// What several shells can share.
#[derive(Clone, Default)]
pub struct ShellOptions {
    pub startup: Option<StartupFiles>,
    pub to_background: BackgroundSignal,
}

#[derive(Clone, Default)]
pub struct BackgroundSignal(Arc<Notify>);

impl BackgroundSignal {
    /// Turns each command that a call is waiting for into a job, and ends any wait for a job.
    pub fn send(&self) {
        self.0.notify_waiters();
    }
}

/// What a shell needs to go on in a later process. A value that is not UTF-8 is left out.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SavedShell {
    /// `None` is the starting directory.
    pub directory: Option<String>,
    /// `None` is a variable that was unset.
    pub variables: BTreeMap<String, Option<String>>,
    pub functions: BTreeMap<String, String>,
    /// The names among `variables` that are not exported.
    pub private_variables: BTreeSet<String>,
    pub exported_functions: BTreeSet<String>,
    pub inherited_path: Option<String>,
    pub last_job: u32,
}

impl Shell {
    pub fn new(directory: &impl AsRef<WorkingDirectory>, launcher: Arc<dyn Launcher>) -> Self {
        Self::with_options(directory, launcher, ShellOptions::default())
    }

    pub fn with_options(
        directory: &impl AsRef<WorkingDirectory>,
        launcher: Arc<dyn Launcher>,
        options: ShellOptions,
    ) -> Self {
        Self(Arc::new(Shared {
            launcher,
            directory: directory.as_ref().clone(),
            startup: options.startup,
            state: Mutex::default(),
            inherited_path: Mutex::default(),
            warm: WarmShell::default(),
            jobs: Jobs::default(),
            to_background: options.to_background.0,
        }))
    }

    /// Where the next command starts.
    pub fn directory(&self) -> PathBuf {
        self.0.directory.current()
    }

    pub fn jobs(&self) -> Vec<JobSummary> {
        self.0.jobs.summaries()
    }

    /// Returns once a job has started or ended since the last return. For one waiter.
    pub async fn jobs_changed(&self) {
        self.0.jobs.changed.notified().await;
    }

    /// Ends a job and all that it started. Returns whether there is such a job.
    pub async fn stop_job(&self, id: u32) -> bool {
        let Some(job) = self.0.jobs.get(id) else { return false };
        job.stop().await;
        true
    }

    /// Tells of each job that has ended without the model's hearing of it, once.
    pub fn take_news(&self) -> Vec<String> {
        self.0.jobs.take_news()
    }

    /// What a model that has lost its earlier messages must know of its shell, a sentence a line.
    pub fn recap(&self) -> Vec<String> {
        let directory = &self.0.directory;
        let start = directory.start().display();
        let mut lines = Vec::new();
        if let Some(now) = directory.elsewhere() {
            lines.push(format!("The shell is in {}. Other tools start at {start}.", now.display()));
        }
        let state = self.0.state.lock();
        let exported =
            state.variables.iter().filter(|(_, variable)| matches!(variable, Variable::Exported(_)));
        let names: Vec<_> = exported
            .map(|(name, _)| name)
            .chain(state.functions.keys())
            .take(30)
            .map(String::as_str)
            .collect();
        if !names.is_empty() {
            lines.push(format!("You have set these in the shell: {}.", names.join(", ")));
        }
        let running = self.jobs().into_iter().filter(|job| job.ending.is_none());
        lines.extend(running.map(|job| format!("Job {} is running: `{}`", job.id, abbreviate(&job.command))));
        lines
    }

    pub fn save(&self) -> SavedShell {
        let state = self.0.state.lock();
        let mut saved = SavedShell {
            directory: self.0.directory.elsewhere().and_then(|directory| Some(directory.to_str()?.into())),
            last_job: self.0.jobs.last_id(),
            ..SavedShell::default()
        };
        for (name, variable) in &state.variables {
            let value = match variable {
                Variable::Exported(value) | Variable::Private(value) => {
                    value.to_str().map(|value| Some(value.into()))
                }
                Variable::Unset => Some(None),
            };
            saved.variables.extend(value.map(|value| (name.clone(), value)));
            saved.private_variables.extend(matches!(variable, Variable::Private(_)).then(|| name.clone()));
        }
        for (name, Function { text, is_exported }) in &state.functions {
            saved.functions.insert(name.clone(), text.clone());
            saved.exported_functions.extend(is_exported.then(|| name.clone()));
        }
        if state.variables.contains_key("PATH") {
            saved.inherited_path =
                self.0.inherited_path.lock().clone().and_then(|path| path.into_string().ok());
        }
        saved
    }

    pub fn restore(&self, saved: SavedShell) {
        if let Some(directory) = saved.directory.map(PathBuf::from).filter(|directory| directory.is_dir()) {
            self.0.directory.move_to(directory);
        }
        let variable = |(name, value): (String, Option<String>)| match value {
            Some(value) if saved.private_variables.contains(&name) => (name, Variable::Private(value.into())),
            Some(value) => (name, Variable::Exported(value.into())),
            None => (name, Variable::Unset),
        };
        let function = |(name, text)| {
            let is_exported = saved.exported_functions.contains(&name);
            (name, Function { text, is_exported })
        };
        *self.0.state.lock() = State {
            variables: saved
                .variables
                .into_iter()
                .filter(|(name, _)| is_carried(name))
                .map(variable)
                .collect(),
            functions: saved.functions.into_iter().map(function).collect(),
        };
        *self.0.inherited_path.lock() = saved.inherited_path.map(Into::into);
        self.0.jobs.skip_to(saved.last_job);
    }

    /// A line, after whatever the model has defined that changes its meaning.
    pub(crate) fn with_definitions(&self, line: &str) -> String {
        let state = self.0.state.lock();
        if state.is_empty() {
            return line.into();
        }
        let inherited_path = self.0.inherited_path.lock();
        state.reached_by(line, inherited_path.as_deref(), |assignment| {
            self.0.launcher.changes_programs(assignment)
        }) + line
    }
}
