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
    pub tools: ToolFilter,
    pub startup_timeout: Duration,
    pub tool_timeout: Duration,
}

pub enum Transport {
    Stdio { supervisor: Supervisor, command: Command },
    Http(Remote),
}
/// Which of a server's tools are offered, by the server's own names for them. The default is all.
#[derive(Clone, Debug, Default)]
pub struct ToolFilter {
    pub only: Option<Vec<String>>,
    pub except: Vec<String>,
}

impl ToolFilter {
    pub(crate) fn admits(&self, tool: &str) -> bool {
        let is_in = |names: &Vec<String>| names.iter().any(|name| name == tool);
        self.only.as_ref().is_none_or(is_in) && !is_in(&self.except)
    }
}
