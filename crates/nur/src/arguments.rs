//! The command line.

use std::{ffi::OsString, path::PathBuf};

use clap::{Args, Parser, ValueEnum};
use nur_config::Overrides;
use nur_runtime::Workspace;

use crate::{exit::Misuse, subcommands::Subcommand};

const EXIT_CODES: &str = "Exit codes: 0 done, 1 provider or system failure, 2 bad usage or settings, \
    3 stopped by a limit, 4 checks still failing, 130 interrupted";

/// A terminal coding agent that you can leave alone
#[derive(Debug, Parser)]
#[command(name = "nur", version, after_help = EXIT_CODES)]
pub(crate) struct Arguments {
    /// The task to start with
    pub prompt: Vec<String>,
    /// Do the task without the UI and print the answer; piped input is added to it
    #[arg(short, long, value_name = "PROMPT", num_args = 0..=1, default_missing_value = "")]
    pub print: Option<String>,
    #[command(flatten)]
    pub flags: Flags,
    #[command(subcommand)]
    pub subcommand: Option<Subcommand>,
}

#[derive(Clone, Debug, Args)]
#[command(next_help_heading = "Options for any command")]
pub(crate) struct Flags {
    /// The model's id, or an alias
    #[arg(short, long, global = true)]
    pub model: Option<String>,
    /// The provider's id
    #[arg(long, global = true)]
    pub provider: Option<String>,
    /// How deeply to reason: minimal, low, medium, high or xhigh
    #[arg(long, global = true)]
    pub effort: Option<String>,
    /// What runs without asking: plan, never, manual, auto-edit, auto, on-failure or yolo
    #[arg(long, global = true)]
    pub mode: Option<String>,
    /// The same as --mode auto
    #[arg(short, long, global = true, conflicts_with = "mode")]
    pub yes: bool,
    /// The most requests to the model for one prompt
    #[arg(long, global = true, value_name = "N", allow_negative_numbers = true)]
    pub max_turns: Option<String>,
    /// The directory to work in
    #[arg(long, global = true, value_name = "DIR")]
    pub cwd: Option<PathBuf>,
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
    /// The form of standard output
    #[arg(long, global = true, value_enum, default_value_t, ignore_case = true)]
    pub output: Output,
    /// Hold the answer to a JSON Schema
    #[arg(long, global = true, value_name = "FILE")]
    pub output_schema: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub(crate) enum Output {
    #[default]
    Text,
    Json,
    Ndjson,
}

impl Arguments {
    /// A prompt after `-p` may start with a dash, as a Markdown list does. No flag has a space in its name.
    pub(crate) fn from_process() -> Self {
        let mut words: Vec<OsString> = Vec::new();
        for word in std::env::args_os() {
            let name = word.to_str().and_then(|word| word.split('=').next());
            let is_prose =
                name.is_some_and(|name| name.starts_with('-') && name.contains(char::is_whitespace));
            match words.last_mut() {
                Some(flag) if is_prose && (flag == "-p" || flag == "--print") => {
                    flag.extend(["=".into(), word])
                }
                _ => words.push(word),
            }
        }
        Self::parse_from(words)
    }
}

impl Flags {
    pub(crate) fn overrides(&self) -> Result<Overrides, Misuse> {
        let mut overrides = Overrides::default();
        (overrides.cwd, overrides.trust) = (self.cwd.clone(), self.trust);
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
            value.iter().for_each(|value| overrides.set(flag, key, value));
        }
        Ok(overrides)
    }

    /// The data home and the settings, with these flags on top.
    pub(crate) fn workspace(&self) -> anyhow::Result<Workspace> {
        Ok(Workspace::open(&current_directory()?, &std::env::vars_os().collect(), &self.overrides()?)?)
    }
}

pub(crate) fn current_directory() -> Result<PathBuf, Misuse> {
    std::env::current_dir().map_err(|error| Misuse(format!("the working directory cannot be used: {error}")))
}
