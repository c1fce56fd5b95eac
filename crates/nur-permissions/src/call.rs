use std::path::PathBuf;

use crate::{Decision, Rule};

/// One use of a tool.
#[derive(Clone, Copy, Debug)]
pub struct Call<'a> {
    pub tool: &'a str,
    /// What a `tool:glob` rule is matched against when the call has no path, command or URL.
    pub subject: &'a str,
    /// Empty for a call that touches nothing but the agent's own state.
    pub actions: &'a [Action],
}

/// One thing that a call does to the world. Relative paths start at the project's root.
#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    Read(PathBuf),
    Write(PathBuf),
    Command {
        command: String,
        cwd: PathBuf,
        unsandboxed: bool,
    },
    /// `private` says that the host resolved to an address that is not public.
    Fetch {
        url: String,
        private: bool,
    },
    /// A connection that a running command opens.
    Connect {
        host: String,
        port: u16,
    },
    /// Acts through another program, such as an MCP server.
    External {
        action: String,
        read_only: bool,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Verdict {
    pub decision: Decision,
    /// Names each part that led to the decision, and the rule with its file where one applied.
    pub reason: String,
    /// The rule that decided, unless the mode or a built-in guard did.
    pub rule: Option<Rule>,
    /// Allow rules under which this very call would run. Empty when no rule can allow it.
    pub offers: Vec<String>,
    /// The command is to run outside the sandbox, once it is allowed or approved.
    pub unconfined: bool,
    /// A command in the line that needs credentials, and is kept in the sandbox by the others.
    pub kept_inside: Option<String>,
    /// The call was allowed on the understanding that every file is read-only to it.
    pub read_only: bool,
    /// False for a call that is known to change no file.
    pub may_write: bool,
    /// The first path that needs approval because it lies outside the project.
    pub outside: Option<PathBuf>,
    /// Secret files that the call names, whose values are worth masking.
    pub secret_files: Vec<PathBuf>,
}
