//! Everything that `nur` does besides holding a conversation.

mod acp;
mod auth;
mod config;
mod doctor;
mod index;
mod install;
mod live;
mod mcp;
mod permissions;
mod sessions;
mod task;
mod trust;
mod undo;
mod usage;

use std::{
    io::{self, Write},
    path::PathBuf,
    process::ExitCode,
};

use anyhow::Result;

use crate::{flags::Flags, session, update};

#[derive(Debug, clap::Subcommand)]
#[command(defer = true)]
pub(crate) enum Subcommand {
    /// Do a task without the UI, as -p does
    Run {
        /// The task; piped input is added to it
        prompt: Vec<String>,
    },
    #[command(flatten)]
    Live(live::Live),
    /// List, show, search, export, fork or delete sessions
    Sessions(sessions::Sessions),
    /// Do a task in the background, in a private copy of the project, and print its id
    Task(nur_task_cli::Start),
    /// Merge a task's work into the project, as one step that undo takes back
    Land(nur_task_cli::Land),
    /// Delete a task with its copy, and any work that was not landed
    Drop(nur_task_cli::Drop),
    #[command(name = "check-in-copy", hide = true)]
    CheckInCopy { scratch: PathBuf },
    /// Show what the last prompt in this project changed
    Diff(undo::Diff),
    /// Take back the changes of the last prompt in this project
    Undo(undo::Undo),
    /// Bring back what the last undo replaced
    Redo,
    /// Save, list or remove API keys
    Auth(auth::Auth),
    /// Show, change or check the settings
    Config(config::Config),
    /// Consent to this project's settings, and to yours of other products
    Trust(trust::Trust),
    /// Try the rules on a call, without making it
    #[command(subcommand)]
    Permissions(permissions::Permissions),
    /// Add, list, remove or log in to MCP servers
    Mcp(mcp::Mcp),
    /// Serve an editor over the Agent Client Protocol
    Acp,
    /// Build the code index, or show, search or delete it
    Index(index::Index),
    /// Add a pack of skills, or check and repair those installed
    Install(install::Install),
    /// Show spend by day, model and project
    Usage(usage::Usage),
    /// Check the set-up, and name each fix
    Doctor(doctor::Doctor),
    /// Replace nur with its newest release
    Update,
    /// Write the manual's pages, for a package
    #[command(hide = true)]
    ManPages { directory: PathBuf },
    /// Print the completion script for a shell
    Completions {
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
}

impl Subcommand {
    /// `grammar` gives the whole command line's, for the manual and for completion.
    pub(crate) fn run(self, flags: &Flags, grammar: fn() -> clap::Command) -> Result<ExitCode> {
        match self {
            Self::Run { prompt } => return session::headless(flags, &prompt),
            Self::Live(live) => return live.run(flags),
            Self::Sessions(sessions) => sessions.run(&flags.workspace_despite_mistakes()?, flags.output)?,
            Self::Permissions(permissions) => permissions.run(&flags.workspace()?, flags.output)?,
            Self::Task(start) => return task::start(&start, flags),
            Self::Land(land) => return task::land(&land, flags),
            Self::Drop(drop) => return task::drop(&drop, flags),
            Self::CheckInCopy { scratch } => {
                nur_task_cli::check_in_copy(&scratch, &std::env::vars_os().collect())?
            }
            Self::Diff(diff) => diff.run(&flags.workspace_despite_mistakes()?)?,
            Self::Undo(undo) => return undo.run(&flags.workspace_despite_mistakes()?),
            Self::Redo => return undo::redo(&flags.workspace_despite_mistakes()?),
            Self::Auth(auth) => auth.run(flags)?,
            Self::Config(config) => config.run(flags)?,
            Self::Trust(trust) => trust.run(flags)?,
            Self::Mcp(mcp) => mcp.run(flags)?,
            Self::Acp => return acp::run(flags),
            Self::Index(index) => index.run(&flags.workspace()?, flags.output)?,
            Self::Install(install) => install.run(&flags.workspace()?)?,
            Self::Usage(usage) => usage.run(&flags.workspace()?.home, flags.output)?,
            Self::Doctor(doctor) => return doctor.run(&flags.workspace_despite_mistakes()?, flags.output),
            Self::Update => update::run(&flags.workspace()?)?,
            Self::ManPages { directory } => {
                std::fs::create_dir_all(&directory)?;
                clap_mangen::generate_to(grammar(), directory)?;
            }
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut grammar(), "nur", &mut script);
                io::stdout().write_all(&script)?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}
