//! The options that every command takes.

use std::{ffi::OsStr, path::PathBuf};

use clap::{Args, FromArgMatches, ValueEnum};
use nur_config::Overrides;
use nur_settings::{DebugLog, Workspace};

use crate::exit::Misuse;

#[derive(Clone, Debug, Args)]
#[command(next_help_heading = "Options for any command")]
pub(crate) struct Flags {
    /// The model's id, or an alias
    #[arg(short, long, global = true)]
    pub model: Option<String>,
    /// The provider's id
    #[arg(long, global = true)]
    pub provider: Option<String>,
    /// How deeply to reason: none, minimal, low, medium, high, xhigh or max
    #[arg(long, global = true)]
    pub effort: Option<String>,
    /// What runs without asking: plan, never, manual, accept-edits, auto-edit, auto, on-failure or yolo
    #[arg(long, global = true)]
    pub mode: Option<String>,
    /// The same as --mode auto
    #[arg(short, long, global = true, conflicts_with = "mode")]
    pub yes: bool,
    /// The most requests to the model for one prompt; 0 is no limit
    #[arg(long, global = true, value_name = "N", allow_negative_numbers = true)]
    pub max_turns: Option<String>,
    /// The directory to work in
    #[arg(long, global = true, value_name = "DIR")]
    pub cwd: Option<PathBuf>,
    /// Another directory to read, edit and run commands in, with undo
    #[arg(long, global = true, value_name = "DIR")]
    pub add_dir: Vec<PathBuf>,
    /// Go on with the last session in this directory
    #[arg(short = 'c', long = "continue", global = true, conflicts_with = "resume")]
    pub continue_last: bool,
    /// Go on with a session; a unique prefix of its id will do
    #[arg(short, long, global = true, value_name = "ID")]
    pub resume: Option<String>,
    /// Whether commands run in the sandbox
    #[arg(long, global = true, value_parser = ["on", "off"], ignore_case = true)]
    pub sandbox: Option<String>,
    /// Consent to this project's settings, for this run only
    #[arg(long, global = true)]
    pub trust: bool,
    /// Change any setting, for this run only
    #[arg(long, global = true, value_name = "KEY=VALUE")]
    pub set: Vec<String>,
    /// Attach an image to the prompt
    #[arg(long, global = true, value_name = "FILE")]
    pub image: Vec<PathBuf>,
    /// With -p: go on in the background, and print only the session's id
    #[arg(long, global = true)]
    pub detach: bool,
    /// With -p: leave background jobs running afterwards, until `nur stop`
    #[arg(long, global = true)]
    pub keep_jobs: bool,
    /// The form of standard output
    #[arg(long, global = true, value_enum, default_value_t, ignore_case = true)]
    pub output: Output,
    /// Hold the answer to a JSON Schema
    #[arg(long, global = true, value_name = "FILE")]
    pub output_schema: Option<PathBuf>,
    #[command(flatten)]
    pub task: nur_task_cli::TaskFlags,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub(crate) enum Output {
    #[default]
    Text,
    Json,
    Ndjson,
}

impl Flags {
    pub(crate) fn parse<'a>(words: impl IntoIterator<Item = &'a OsStr>) -> Result<Self, clap::Error> {
        let command = Self::augment_args(clap::Command::new("nur").no_binary_name(true));
        Self::from_arg_matches(&command.try_get_matches_from(words)?)
    }

    pub(crate) fn overrides(&self) -> Result<Overrides, Misuse> {
        let mut overrides = Overrides::default();
        overrides.cwd.clone_from(&self.cwd);
        overrides.trust = self.trust;
        for assignment in &self.set {
            let malformed = || Misuse(format!("--set takes KEY=VALUE, and `{assignment}` has no `=`"));
            let (key, value) = assignment.split_once('=').ok_or_else(malformed)?;
            overrides.set("--set", key, value);
        }
        let sandbox = self.sandbox.as_ref().map(|state| state.eq_ignore_ascii_case("on").to_string());
        for (flag, key, value) in [
            ("--model", "model", &self.model),
            ("--provider", "provider", &self.provider),
            ("--effort", "reasoning_effort", &self.effort),
            ("--mode", "mode", &self.mode),
            ("-y", "mode", &self.yes.then(|| "auto".into())),
            ("--max-turns", "max_turns", &self.max_turns),
            ("--sandbox", "sandbox.enabled", &sandbox),
        ] {
            if let Some(value) = value {
                overrides.set(flag, key, value);
            }
        }
        for directory in &self.add_dir {
            let path = nur_fs::absolute(directory, &current_directory()?, std::env::home_dir().as_deref());
            nur_settings::add_directory(&mut overrides, "--add-dir", &path)
                .map_err(|error| Misuse(format!("--add-dir: {error}")))?;
        }
        Ok(overrides)
    }

    /// Those that a session needs again to go on as it was. None holds a key.
    pub(crate) fn lasting(&self, overrides: &Overrides) -> Vec<String> {
        let switches = [(overrides.trust, "--trust"), (self.keep_jobs, "--keep-jobs")];
        let schema = self.output_schema.as_ref().and_then(|file| std::path::absolute(file).ok());
        (overrides.public_assignments().iter().map(|assignment| format!("--set={assignment}")))
            .chain(switches.iter().filter(|(is_on, _)| *is_on).map(|(_, flag)| flag.to_string()))
            .chain(schema.map(|file| format!("--output-schema={}", file.display())))
            .collect()
    }

    /// The data home and the settings, with these flags on top.
    pub(crate) fn workspace(&self) -> anyhow::Result<Workspace> {
        let workspace =
            Workspace::open(&current_directory()?, &std::env::vars_os().collect(), &self.overrides()?)?;
        Ok(Workspace { debug_log: DebugLog::start(&workspace.config)?, ..workspace })
    }

    /// The same, for a command that must work while a settings file is broken.
    pub(crate) fn workspace_despite_mistakes(&self) -> anyhow::Result<Workspace> {
        let env = std::env::vars_os().collect();
        let workspace = Workspace::open_what_works(&current_directory()?, &env, &self.overrides()?)?;
        for mistake in &workspace.config.broken {
            crate::output::note(&format!("warning: going on without this file: {mistake}"));
        }
        Ok(Workspace { debug_log: DebugLog::start(&workspace.config)?, ..workspace })
    }
}

pub(crate) fn current_directory() -> Result<PathBuf, Misuse> {
    std::env::current_dir().map_err(|error| Misuse(format!("the working directory cannot be used: {error}")))
}
