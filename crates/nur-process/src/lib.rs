//! One owner for every child process: no terminal, output drained and capped, and the whole tree
//! ended on time-out, on cancel and when the program dies, even by `SIGKILL`.
//!
//! ```no_run
//! use nur_process::{Command, Environment, Limits, Supervisor};
//!
//! # async fn example() -> Result<(), nur_process::Error> {
//! // The first line of `main`:
//! nur_process::become_warden_if_asked();
//!
//! let supervisor = Supervisor::default();
//! let environment = Environment::from_iter(std::env::vars_os()).non_interactive();
//! let command = Command::new("git", ".", &environment).args(["log", "-3"]);
//! let output = supervisor.run(command, b"", Limits::default()).await?;
//! println!("{}", output.stdout.text());
//! # Ok(()) }
//! ```
//!
//! # Why there are helper processes
//!
//! A killed program cannot clean up, and a process group does not hold a child that calls
//! `setsid`. So a [`Supervisor`] starts a *warden* on first use: this same executable, run again,
//! with a socket as its standard input. The warden forks a *keeper* for each child that runs at
//! one time. A keeper starts the child and, on Linux, adopts every orphan below it, so it knows
//! one child's tree from another's. When its socket closes, for whatever reason, it ends that tree.
//! A keeper whose tree has ended is used again, so a child costs one `posix_spawn` and no fork.
//!
//! macOS has no way to adopt orphans. There a process that has left both its parent and its
//! process group is out of reach.
//!
//! # Runaways
//!
//! On Linux, children are the first to be killed when memory runs out, and a tree of more than
//! [`MAX_PROCESSES`] is ended. Everywhere, they get less than the user's whole limit of processes.
//!
//! # Confinement
//!
//! The caller may supply the warden's command ([`Supervisor::new`]). Whatever confines the warden
//! confines all that it starts, so a sandbox is set up once and not for each child.

mod capture;
mod child;
mod command;
mod environment;
mod limits;
mod pty;
mod run;
mod standby;
mod supervisor;
mod tag;
mod warden;
mod wire;

use std::{io, path::PathBuf};

pub use capture::Capture;
pub use child::{Child, Pipe, drain_ready};
pub use command::Command;
pub use environment::{Environment, EnvironmentFilter};
pub use limits::MAX_PROCESSES;
pub use pty::{Terminal, TerminalSize};
pub use run::{Limits, Output};
pub use standby::{Standby, Step};
pub use supervisor::Supervisor;
pub use tag::{VARIABLE as TAG_VARIABLE, tag_of};
pub use warden::{WARDEN_ARGUMENT, become_warden_if_asked, own_executable, serve_as_warden, warden_command};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("could not start `{program}`: {cause}")]
    Start { program: String, cause: io::Error },
    #[error("the directory {} does not exist", .0.display())]
    NoDirectory(PathBuf),
    #[error("the process supervisor failed: {0}")]
    Warden(String),
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::Warden(error.to_string())
    }
}
