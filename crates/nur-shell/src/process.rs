//! A shell that waits to be told its command, so that it can start before the command is known.

use std::{
    ffi::OsStr,
    fs::File,
    os::unix::{ffi::OsStrExt, fs::FileExt},
    path::{Path, PathBuf},
};

use nur_model::ToolError;
use nur_process::{Child, Command, TerminalSize};
use parking_lot::Mutex;
use tokio::{io::AsyncWriteExt, task::JoinHandle};

use crate::{
    launch::{AfterCommand, Launch},
    state::{DIRECTORY_REPORT, REPORT},
    stream::Chunks,
};

/// Reads a directory, the kind of input, whether to report the state, the state and a command from
/// standard input, each ended by NUL. Both output streams go to one pipe, which frees the other for the
/// report; an empty one means that the directory could not be entered. It is all one line, so that the
/// line numbers in error messages are the command's own.
const PREPARE: &str = concat!(
    "exec 19>&2 2>&1; ",
    "IFS= read -rd '' __directory && read -rd '' __input && read -rd '' __report && ",
    "IFS= read -rd '' __state && IFS= read -rd '' __command || exit; ",
    r#"cd -- "$__directory" || { printf '\0\0\0\0\0\0' >&19; exit 1; }; unset OLDPWD; "#,
    "case $__input in none) exec </dev/null;; terminal) exec <&1;; esac; ",
    r#"[[ $__state ]] && { shopt -s extglob; eval "$__state" 2>/dev/null 19>&-; [[ $__state == *[@+]'('* ]] || builtin shopt -u extglob; }; "#,
);
const RUN: &str = concat!(
    r#"builtin eval "$__command" 19>&-; { __status=$?; builtin set +exu; } 2>&-; "#,
    "builtin trap - DEBUG; builtin unset __state __command; ",
);

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Input {
    None,
    Pipe,
    Terminal(TerminalSize),
}

pub(crate) struct Start<'a> {
    pub launch: Launch,
    pub directory: &'a Path,
    pub input: Input,
    /// Commands to run first, in silence.
    pub state: Vec<u8>,
    pub command: &'a str,
    /// Otherwise its report has the directory alone.
    pub reports_state: bool,
}

pub(crate) struct Running {
    pub child: Child,
    pub output: Chunks,
    /// It has to be read, or a shell with much to report could not exit.
    pub report: Chunks,
    /// Keeps the supervisor alive after the launcher has moved on to another.
    pub launch: Launch,
    pub after: Option<AfterCommand>,
}

/// The next shell, and what it was started with.
#[derive(Default)]
pub(crate) struct WarmShell(Mutex<Option<(Launch, Starting)>>);

type Starting = JoinHandle<Result<Child, ToolError>>;

impl WarmShell {
    pub(crate) fn refill(&self, launch: Launch) {
        let start = async |launch| {
            let mut child = start_shell(launch, false).await?;
            child.set_idle(true).await;
            Ok(child)
        };
        self.0.lock().get_or_insert_with(|| (launch.clone(), tokio::spawn(start(launch))));
    }

    /// Starts a command, in the warm shell if that suits and is alive.
    pub(crate) async fn run(&self, start: Start<'_>) -> Result<Running, ToolError> {
        let has_terminal = matches!(start.input, Input::Terminal(_));
        let warm = self.0.lock().take_if(|_| !has_terminal).filter(|(launch, _)| *launch == start.launch);
        if let Some((_, starting)) = warm
            && let Ok(Ok(child)) = starting.await
            && let Some(mut running) = hand_over(child, &start).await
        {
            running.child.set_idle(false).await;
            return Ok(running);
        }
        let running = hand_over(start_shell(start.launch.clone(), has_terminal).await?, &start).await;
        running
            .ok_or_else(|| ToolError::Failed("bash exited before it read the command. Tell the user.".into()))
    }
}

/// A shell runs nothing until it has the whole request, so a failure is safe to retry.
async fn hand_over(mut child: Child, start: &Start<'_>) -> Option<Running> {
    let input: &[u8] = match start.input {
        Input::None => b"none",
        Input::Pipe => b"pipe",
        Input::Terminal(size) => {
            child.terminal.as_ref()?.resize(size).ok()?;
            b"terminal"
        }
    };
    let directory = start.directory.as_os_str().as_bytes();
    let report: &[u8] = if start.reports_state { b"y" } else { b"" };
    let request = [directory, input, report, &start.state, start.command.as_bytes(), b""].join(&0);
    child.stdin.as_mut()?.write_all(&request).await.ok()?;
    child.stdin.take_if(|_| start.input != Input::Pipe);
    let output = Chunks::new(child.stdout.take()?);
    let report = Chunks::new(child.stderr.take()?);
    Some(Running { child, output, report, launch: start.launch.clone(), after: None })
}

/// With a whole path the child is started without a fork.
pub(crate) fn find_bash(path: Option<&OsStr>) -> PathBuf {
    which::which_in("bash", path, "/").unwrap_or_else(|_| "/bin/bash".into())
}

/// The version of the `bash` on `path`. It is read from the mark that bash carries for `what(1)`,
/// which is several times quicker than asking it.
pub fn bash_version(path: Option<&OsStr>) -> Option<String> {
    const MARK: &[u8] = b"@(#)Bash version ";
    const CHUNK_BYTES: usize = 64 << 10;
    const OVERLAP: usize = 64;
    let file = File::open(find_bash(path)).ok()?;
    let mut chunk = vec![0; CHUNK_BYTES + OVERLAP];
    // The mark is near the end.
    (0..file.metadata().ok()?.len().div_ceil(CHUNK_BYTES as u64)).rev().find_map(|index| {
        let length = file.read_at(&mut chunk, index * CHUNK_BYTES as u64).ok()?;
        let rest = &chunk[memchr::memmem::find(&chunk[..length], MARK)? + MARK.len()..length];
        Some(String::from_utf8_lossy(&rest[..memchr::memchr(b'(', rest)?]).into_owned())
    })
}

async fn start_shell(launch: Launch, has_terminal: bool) -> Result<Child, ToolError> {
    // A command may leave by `exit`, or by a failure under `set -e`.
    let on_exit = format!(
        "{{ builtin set +exu; builtin trap - DEBUG; builtin unset __state __command; [[ $__status ]] || {{ {REPORT}; }} >&19; }} 2>&-"
    )
    .replace('\'', r"'\''");
    let script = format!(
        "{PREPARE}[[ $__report ]] && builtin trap '{on_exit}' EXIT; \
         {RUN}if [[ $__report ]]; then {REPORT}; else {DIRECTORY_REPORT}; fi >&19; builtin exit $__status"
    );
    let command = Command::new(find_bash(launch.environment.get("PATH")), "/", &launch.environment);
    let command = command.args(["--norc", "-c", &script, "bash"]).pipe_stdin();
    let child = launch.supervisor.spawn(if has_terminal { command.terminal() } else { command }).await;
    child.map_err(|error| ToolError::Failed(format!("Nothing ran: {error}. Tell the user.")))
}
