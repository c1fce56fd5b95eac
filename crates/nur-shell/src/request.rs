//! The arguments of a `bash` call.

use std::time::Duration;

use nur_model::{Arguments, Names, ToolError};
use serde_json::Value;

const COMMAND: Names = &["command", "cmd", "script"];
const BACKGROUND: Names = &["background", "run_in_background", "is_background"];
const TTY: Names = &["tty", "pty", "interactive"];
const UNSANDBOXED: Names = &["unsandboxed", "dangerouslyDisableSandbox", "with_escalated_permissions"];
const DIRECTORY: Names = &["workdir", "cwd", "directory", "dir_path", "working_directory"];
pub(crate) const TIMEOUTS: Names = &["timeout_ms", "timeout"];
pub(crate) const KNOWN: &[Names] = &[COMMAND, BACKGROUND, TTY, UNSANDBOXED, DIRECTORY, TIMEOUTS];

pub(crate) struct Request<'a> {
    pub command: String,
    pub timeout: Option<Duration>,
    pub background: bool,
    pub tty: bool,
    pub unsandboxed: bool,
    /// Other agents' shells take one. Ignoring it would run the command in the wrong place.
    pub directory: Option<&'a str>,
}

impl<'a> Request<'a> {
    pub(crate) fn parse(arguments: Arguments<'a>) -> Result<Self, ToolError> {
        // Some models were trained to send a program and its arguments as a list.
        let words = arguments.get(COMMAND).and_then(Value::as_array);
        let words = words.and_then(|words| words.iter().map(Value::as_str).collect::<Option<Vec<_>>>());
        let command = match words.as_deref() {
            Some([script] | ["bash" | "sh" | "/bin/bash" | "/bin/sh", "-c" | "-lc", script]) => {
                script.to_string()
            }
            Some(words @ [_, ..]) => {
                shlex::try_join(words.iter().copied()).map_err(|_| ToolError::wrong(COMMAND, "a string"))?
            }
            _ => arguments.required(COMMAND)?.into(),
        };
        if command.contains('\0') {
            return Err(ToolError::wrong(COMMAND, "free of NUL bytes (write \\0 for printf)"));
        }
        Ok(Self {
            command,
            timeout: timeout(arguments)?,
            background: arguments.flag(BACKGROUND)?,
            tty: arguments.flag(TTY)?,
            unsandboxed: arguments.flag(UNSANDBOXED)?,
            directory: arguments.optional(DIRECTORY)?,
        })
    }

    /// Whether the next command could depend on this one through the shell.
    pub(crate) fn may_change_shell(&self) -> bool {
        const CHANGERS: [&str; 9] =
            ["cd", "pushd", "popd", "export", "unset", "declare", "typeset", "set", "function"];
        let mut words = self.command.split(|c: char| !c.is_alphanumeric());
        let assigns =
            |word: &str| word.split_once('=').is_some_and(|(name, _)| crate::state::is_carried(name));
        words.any(|word| CHANGERS.contains(&word)) || self.command.split_whitespace().any(assigns)
    }
}

/// A bare `timeout` is seconds to some models and milliseconds to others; its size tells which.
pub(crate) fn timeout(arguments: Arguments<'_>) -> Result<Option<Duration>, ToolError> {
    let bare = arguments.positive(&["timeout"])?.map(|time| if time < 1000 { time * 1000 } else { time });
    Ok(arguments.positive(&["timeout_ms"])?.or(bare).map(|time| Duration::from_millis(time as u64)))
}
