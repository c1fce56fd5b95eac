//! The `bash` and `job` tools: a shell whose state lasts, commands that run on in the background,
//! and programs that need a terminal.
//!
//! ```no_run
//! use std::sync::Arc;
//!
//! use nur_model::{Tool, ToolContext};
//! use nur_process::{EnvironmentFilter, Supervisor};
//! use nur_shell::{Bash, Launch, Shell, WorkingDirectory};
//! use serde_json::json;
//!
//! # async fn example() -> Result<(), nur_model::ToolError> {
//! let (environment, _) = EnvironmentFilter::default().apply(std::env::vars_os());
//! let launch = Launch { supervisor: Supervisor::default(), environment };
//! let bash = Bash::new(&Shell::new(&WorkingDirectory::new("/tmp"), Arc::new(launch)));
//! bash.run(json!({"command": "export NAME=world"}), ToolContext::default()).await?;
//! bash.run(json!({"command": "echo hello $NAME"}), ToolContext::default()).await?;
//! # Ok(()) }
//! ```
//!
//! # Decisions
//!
//! - **Each command gets a shell as good as new,** which is ready while the model thinks. The directory,
//!   exported variables and functions are carried to it as data. Options, traps and descriptors are not,
//!   so one command cannot leave the next unable to run. On Linux, a shell is used again after a line
//!   whose words show that it cannot have changed it.
//! - **What is carried is declared.** A call's intent holds the definition of each name in it that
//!   the model has redefined, so whoever judges the call judges what will really run.
//! - **A command that leaves the sandbox gets nothing that the model made.**
//! - **A terminal is emulated,** and the model reads its screen, not its escape codes.

#![forbid(unsafe_code)]

mod bash;
mod console;
mod directory;
mod foreground;
mod job;
mod jobs;
mod keys;
mod launch;
mod notes;
mod process;
mod request;
mod screen;
mod shell;
mod startup;
mod state;
mod stream;

pub use bash::Bash;
pub use console::{Console, ConsoleInput};
pub use directory::WorkingDirectory;
pub use job::Job;
pub use jobs::JobSummary;
pub use launch::{AfterCommand, Launch, Launcher};
pub use process::bash_version;
pub use shell::{BackgroundSignal, SavedShell, Shell, ShellOptions};
pub use startup::{StartupFiles, StartupOptions, StartupVariables};
