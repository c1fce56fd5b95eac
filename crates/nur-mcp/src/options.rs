//! How to reach a server.

use std::{path::PathBuf, time::Duration};

use nur_process::{Command, Supervisor};

use crate::Remote;

pub struct Options {
    /// Becomes part of the name of each tool.
    pub name: String,
    pub transport: Transport,
    /// The directories that the server is told to work in.
    pub roots: Vec<PathBuf>,
    pub startup_timeout: Duration,
    pub tool_timeout: Duration,
}

pub enum Transport {
    Stdio { supervisor: Supervisor, command: Command },
    Http(Remote),
}
