//! What a call will do, as its tool declares it. The gate and its observers read nothing else.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Intent {
    /// What a person would call the target: the command, the path as given, the query.
    pub subject: String,
    /// Empty for a call that touches nothing but the agent's own state.
    pub effects: Vec<Effect>,
    pub class: OutputClass,
    /// Whether the call may run beside other such calls.
    pub parallel: bool,
}

impl Intent {
    /// The command that the call starts, or types into a job.
    pub fn command(&self) -> Option<&Command> {
        self.effects.iter().find_map(|effect| match effect {
            Effect::Command(command) => Some(command),
            _ => None,
        })
    }

    pub fn starts_command(&self) -> bool {
        self.command().is_some_and(|command| command.start != Start::InJob)
    }
}

/// One thing that a call does to the world. Paths are absolute; links in them are not yet resolved.
#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    /// Reads a file, or anything below a directory.
    Read(PathBuf),
    /// Creates, changes or deletes a file.
    Write(PathBuf),
    Command(Command),
    /// Contacts a URL. `private` says that its host is, or resolved to, a non-public address.
    Fetch {
        url: String,
        private: bool,
    },
    /// Acts through another program, such as an MCP server or a browser.
    External {
        action: String,
        read_only: bool,
    },
}

/// A line for a shell.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Command {
    /// What will run: the line itself, after the model's own definitions of any names in it.
    pub line: String,
    pub cwd: PathBuf,
    /// It asks to run outside the sandbox, or goes to a job that does.
    pub unsandboxed: bool,
    pub start: Start,
    /// It may change the directory or the variables that the next command starts with.
    pub changes_shell: bool,
}

/// How a command comes to run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Start {
    /// The call waits for its end.
    #[default]
    Foreground,
    /// It goes on as a job after the call has returned.
    Background,
    /// It is typed into a job, which keeps the sandbox that it started with.
    InJob,
}

/// The kind of a call, which picks the limit on its result and how a view draws it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OutputClass {
    Read,
    Edit,
    Shell,
    Web,
    Search,
    List,
    Subagent,
    /// A plan or a skill, which is never cut short.
    #[serde(rename = "plan")]
    Instructions,
    #[default]
    Other,
}
