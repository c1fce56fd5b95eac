//! A shell that waits to be told its command, so that it can start before the command is known.
//!
//! A shell that a command has left as good as new waits for another.

use std::{
    ffi::OsStr,
    fs::File,
    os::unix::{ffi::OsStrExt, fs::FileExt, process::ExitStatusExt},
    path::{Path, PathBuf},
    process::ExitStatus,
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

/// Reads a directory, the kind of input, the kind of [`Aftermath`], the state and a command from
/// standard input, each ended by NUL. The report goes to descriptor 19; an empty one means that the
/// directory could not be entered. The script is all one line, so that the line numbers in error messages
/// are the command's own.
const PREPARE: &str = concat!(
    "IFS= builtin read -rd '' __directory && IFS= builtin read -rd '' __input && ",
    "IFS= builtin read -rd '' __report && IFS= builtin read -rd '' __state && ",
    "IFS= builtin read -rd '' __command || builtin exit $__status; __status=; SECONDS=0; ",
    r#"builtin cd -- "$__directory" || { builtin printf '\0\0\0\0\0\0' >&19; builtin exit 1; }; "#,
    "builtin unset OLDPWD; ",
    "[[ $__report == stay ]] || case $__input in none) exec </dev/null;; terminal) exec <&1;; esac; ",
    r#"[[ $__state ]] && { builtin shopt -s extglob; builtin eval "$__state" 2>/dev/null 19>&-; [[ $__state == *[@+]'('* ]] || builtin shopt -u extglob; }; "#,
);
/// Its report starts with the exit code. A program may have moved since its path was looked up.
const RUN_AND_STAY: &str = concat!(
    r#"builtin eval "$__command" </dev/null 19>&-; __status=$?; "#,
    r#"builtin printf '%s\0%s\0\0\0\0\0' $__status "${PWD-/}" >&19; builtin cd /; builtin hash -r; "#,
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

/// What a shell does once its command has ended.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Aftermath {
    ReportsDirectory,
    ReportsState,
    /// It reports the directory, and waits for another command.
    Stays,
}

pub(crate) struct Start<'a> {
    pub launch: Launch,
    pub directory: &'a Path,
    pub input: Input,
    /// Commands to run first, in silence.
    pub state: Vec<u8>,
    pub command: &'a str,
    pub aftermath: Aftermath,
    /// Whether it needs a shell in which no other command has run.
    pub needs_new_shell: bool,
}

pub(crate) struct Running {
    pub child: Child,
    pub output: Chunks,
    /// It has to be read, or a shell with much to report could not exit.
    pub report: Chunks,
    /// Keeps the supervisor alive after the launcher has moved on to another.
    pub launch: Launch,
    pub after: Option<AfterCommand>,
    /// The state that the shell has been given, while it may [stay](Aftermath::Stays).
    staying: Option<Vec<u8>>,
}

impl Running {
    /// The status of the command, if `report` is the whole report of a shell that stays.
    pub(crate) fn status_in(&self, report: &[u8]) -> Option<ExitStatus> {
        let code =
            self.staying.as_ref().and(report.strip_suffix(&[0; 5]))?.split(|byte| *byte == 0).next()?;
        Some(ExitStatus::from_raw(str::from_utf8(code).ok()?.parse::<i32>().ok()? << 8))
    }

    /// Has the shell exit with its command's status, as one that was never to stay does.
    pub(crate) fn dismiss(&mut self) {
        if self.staying.take().is_some() {
            self.child.stdin = None;
        }
    }

    pub(crate) fn is_staying(&self) -> bool {
        self.staying.is_some()
    }
}

/// The next shell, and what it was started with.
#[derive(Default)]
pub(crate) struct WarmShell(Mutex<Option<(Launch, Warm)>>);

enum Warm {
    New(JoinHandle<Result<Running, ToolError>>),
    Used(Box<Running>),
}

impl WarmShell {
    pub(crate) fn refill(&self, launch: Launch) {
        let start = async |launch| {
            let mut shell = start_shell(launch, false).await?;
            shell.child.set_idle(true).await;
            Ok(shell)
        };
        self.0.lock().get_or_insert_with(|| (launch.clone(), Warm::New(tokio::spawn(start(launch)))));
    }

    /// For an idle shell that is staying.
    pub(crate) fn keep(&self, shell: Running) {
        let shell = Running { after: None, ..shell };
        *self.0.lock() = Some((shell.launch.clone(), Warm::Used(Box::new(shell))));
    }

    /// Starts a command, in the warm shell if that suits and is alive.
    pub(crate) async fn run(&self, start: Start<'_>) -> Result<Running, ToolError> {
        let has_terminal = matches!(start.input, Input::Terminal(_));
        let warm = self.0.lock().take_if(|_| !has_terminal).filter(|(launch, _)| *launch == start.launch);
        // A longer state only adds to the one that it starts with.
        let suits = |had: &Vec<u8>| !start.needs_new_shell && start.state.starts_with(had);
        let shell = match warm {
            Some((_, Warm::New(starting))) => starting.await.ok().and_then(Result::ok),
            Some((_, Warm::Used(shell))) if shell.staying.as_ref().is_some_and(suits) => Some(*shell),
            _ => None,
        };
        if let Some(shell) = shell
            && let Some(mut running) = hand_over(shell, &start).await
        {
            running.child.set_idle(false).await;
            return Ok(running);
        }
        let running = hand_over(start_shell(start.launch.clone(), has_terminal).await?, &start).await;
        running.ok_or_else(exited_early)
    }
}

fn exited_early() -> ToolError {
    ToolError::Failed("bash exited before it read the command. Tell the user.".into())
}

/// A shell runs nothing until it has the whole request, so a failure is safe to retry.
async fn hand_over(mut shell: Running, start: &Start<'_>) -> Option<Running> {
    let input: &[u8] = match start.input {
        Input::None => b"none",
        Input::Pipe => b"pipe",
        Input::Terminal(size) => {
            shell.child.terminal.as_ref()?.resize(size).ok()?;
            b"terminal"
        }
    };
    let aftermath: &[u8] = match start.aftermath {
        Aftermath::ReportsDirectory => b"",
        Aftermath::ReportsState => b"state",
        Aftermath::Stays => b"stay",
    };
    let directory = start.directory.as_os_str().as_bytes();
    let state = if shell.staying.as_ref() == Some(&start.state) { &[] } else { &start.state[..] };
    let request = [directory, input, aftermath, state, start.command.as_bytes(), b""].join(&0);
    shell.child.stdin.as_mut()?.write_all(&request).await.ok()?;
    shell.staying = (start.aftermath == Aftermath::Stays).then(|| start.state.clone());
    shell.child.stdin.take_if(|_| start.input != Input::Pipe && shell.staying.is_none());
    Some(shell)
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

async fn start_shell(launch: Launch, has_terminal: bool) -> Result<Running, ToolError> {
    // A command may leave by `exit`, or by a failure under `set -e`.
    let on_exit = format!(
        "{{ builtin set +exu; builtin trap - DEBUG; builtin unset __state __command; [[ $__status ]] || {{ {REPORT}; }} >&19; }} 2>&-"
    )
    .replace('\'', r"'\''");
    // Both output streams go to one pipe, which frees the other for the report. The last command runs
    // outside the loop, which its `break` would otherwise end.
    let script = format!(
        "exec 19>&2 2>&1; __status=; while {PREPARE}[[ $__report == stay ]]; do {RUN_AND_STAY}done; \
         [[ $__report ]] && builtin trap '{on_exit}' EXIT; \
         {RUN}if [[ $__report ]]; then {REPORT}; else {DIRECTORY_REPORT}; fi >&19; builtin exit $__status"
    );
    let command = Command::new(find_bash(launch.environment.get("PATH")), "/", &launch.environment);
    let command = command.args(["--norc", "-c", &script, "bash"]).pipe_stdin();
    let child = launch.supervisor.spawn(if has_terminal { command.terminal() } else { command }).await;
    let mut child =
        child.map_err(|error| ToolError::Failed(format!("Nothing ran: {error}. Tell the user.")))?;
    let (output, report) = child.stdout.take().zip(child.stderr.take()).ok_or_else(exited_early)?;
    let [output, report] = [output, report].map(Chunks::new);
    Ok(Running { child, output, report, launch, after: None, staying: None })
}
