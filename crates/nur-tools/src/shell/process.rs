//! A shell that waits to be told its command, so that it can start before the command is known.

use std::{
    ffi::OsStr,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use nur_model::ToolError;
use nur_process::{Child, Command, Pipe, drain_ready};
use parking_lot::Mutex;
use tokio::{io::AsyncWriteExt, task::JoinHandle};

use super::Launch;

/// Reads a directory, a flag and a command from standard input, each ended by NUL. Both output
/// streams go to one pipe, which frees the other to report the last directory between two NULs; an
/// empty one means that the first could not be entered. It is all one line, so that the line
/// numbers in error messages are the command's own.
const SCRIPT: &str = concat!(
    "exec 19>&2 2>&1; ",
    "IFS= read -rd '' __directory && read -rd '' __input && IFS= read -rd '' __command || exit; ",
    r#"cd -- "$__directory" || { printf '\0\0' >&19; exit 1; }; unset OLDPWD; "#,
    "[[ $__input ]] || exec </dev/null; ",
    r#"eval "$__command" 19>&-; { __status=$?; set +x; } 2>/dev/null; "#,
    r#"builtin printf '\0%s\0' "${PWD-/}" >&19; builtin exit $__status"#,
);

/// The next shell, and what it was started with.
#[derive(Default)]
pub(super) struct WarmShell(Mutex<Option<(Launch, Starting)>>);

type Starting = JoinHandle<Result<Child, ToolError>>;

impl WarmShell {
    pub(super) fn refill(&self, launch: Launch) {
        self.0.lock().get_or_insert_with(|| (launch.clone(), tokio::spawn(start_shell(launch))));
    }

    /// Starts a command, in the spare shell if that suits and is alive. Only a job keeps its input.
    pub(super) async fn run(
        &self,
        launch: &Launch,
        directory: &Path,
        command: &str,
        keep_input: bool,
    ) -> Result<(Child, Pipe), ToolError> {
        let flag: &[u8] = if keep_input { b"keep" } else { b"" };
        let request = [directory.as_os_str().as_bytes(), flag, command.as_bytes(), b""].join(&0);
        let spare = self.0.lock().take().filter(|(started_with, _)| started_with == launch);
        if let Some((_, starting)) = spare
            && let Ok(Ok(child)) = starting.await
            && let Some(running) = hand_over(child, &request).await
        {
            return Ok(running);
        }
        let running = hand_over(start_shell(launch.clone()).await?, &request).await;
        running
            .ok_or_else(|| ToolError::Failed("bash exited before it read the command. Tell the user.".into()))
    }
}

/// A shell runs nothing until it has the whole request, so a failure is safe to retry.
async fn hand_over(mut child: Child, request: &[u8]) -> Option<(Child, Pipe)> {
    child.stdin.as_mut()?.write_all(request).await.ok()?;
    let output = child.stdout.take()?;
    Some((child, output))
}

async fn start_shell(Launch { supervisor, environment }: Launch) -> Result<Child, ToolError> {
    // With a whole path the child is started without a fork.
    let bash = which::which_in("bash", environment.get("PATH"), "/").unwrap_or_else(|_| "/bin/bash".into());
    let command = Command::new(bash, "/", &environment).args(["--norc", "-c", SCRIPT, "bash"]).pipe_stdin();
    supervisor
        .spawn(command)
        .await
        .map_err(|error| ToolError::Failed(format!("Nothing ran: {error}. Tell the user.")))
}

/// What a shell that has exited said about its directory. It says nothing after `exit` or `exec`.
pub(super) fn last_directory(child: &Child) -> Option<PathBuf> {
    let report = drain_ready(child.stderr.as_ref()?).ok()?;
    let mut fields = report.strip_suffix(&[0])?.rsplit(|&byte| byte == 0);
    fields.next().map(|directory| OsStr::from_bytes(directory).into())
}
