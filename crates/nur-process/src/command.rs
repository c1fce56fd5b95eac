use std::{ffi::OsString, path::PathBuf};

use crate::Environment;

/// A program to start. It inherits nothing: no variable, directory or descriptor.
#[derive(Clone, Debug, PartialEq)]
pub struct Command {
    pub(crate) program: OsString,
    pub(crate) args: Vec<OsString>,
    pub(crate) directory: PathBuf,
    pub(crate) environment: Environment,
    pub(crate) pipe_stdin: bool,
    pub(crate) merge_stderr: bool,
    pub(crate) terminal: bool,
}

impl Command {
    /// A bare program name is looked up in the `PATH` of `environment`.
    pub fn new(
        program: impl Into<OsString>,
        directory: impl Into<PathBuf>,
        environment: &Environment,
    ) -> Self {
        Self {
            program: program.into(),
            args: Vec::new(),
            directory: directory.into(),
            environment: environment.clone(),
            pipe_stdin: false,
            merge_stderr: false,
            terminal: false,
        }
    }

    pub fn arg(self, arg: impl Into<OsString>) -> Self {
        self.args([arg])
    }

    pub fn args(mut self, args: impl IntoIterator<Item: Into<OsString>>) -> Self {
        self.args.extend(args.into_iter().map(Into::into));
        self
    }

    /// Gives the child a pipe to read, in place of `/dev/null`.
    pub fn pipe_stdin(self) -> Self {
        Self { pipe_stdin: true, ..self }
    }

    /// Makes standard output a new terminal, which controls the child. It has no size until
    /// [`Terminal::resize`](crate::Terminal::resize). The other two streams stay as they are.
    pub fn terminal(self) -> Self {
        Self { terminal: true, merge_stderr: false, ..self }
    }

    /// Sends standard error to the pipe of standard output, so that their order is kept.
    pub fn merge_stderr(self) -> Self {
        Self { merge_stderr: true, ..self }
    }
}
