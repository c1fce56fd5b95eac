//! `nur ps`, `attach`, `answer`, `wait` and `stop`.

use std::{
    env,
    os::unix::process::CommandExt,
    process::{Command, ExitCode, Stdio},
};

use anyhow::{Result, bail, ensure};
use nur_endpoint::Destination;
use nur_live::{Entry, Error, Record, State, wording};
use nur_settings::Workspace;
use nur_task_cli::Named;
use serde_json::Value;

use crate::{
    executor::block_on,
    exit::{self, Misuse, QUOTE_IT},
    flags::{Flags, Output},
    headless::print_outcome,
    hosting::registry,
    output::{note, print},
    session,
};

const AFTER_CRASH: &str = "nur was restarted after a crash. Go on with the task.";

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Live {
    /// List this project's running sessions, and those whose end you have not seen
    Ps {
        /// Those of every project
        #[arg(short, long)]
        all: bool,
    },
    /// Open the UI on a running session, or take up one that has ended or crashed
    Attach { id: Option<String> },
    /// Answer a session's oldest open question
    Answer {
        /// The session's id, and then yes, no, always or your own words
        #[arg(required = true, value_name = "ID ANSWER")]
        words: Vec<String>,
    },
    /// Wait until a session ends or needs you, and print its answer
    Wait { id: Option<String> },
    /// End a session and its jobs
    Stop { id: Option<String> },
}

impl Live {
    pub(super) fn run(self, flags: &Flags) -> Result<ExitCode> {
        let workspace = flags.workspace()?;
        let task = |id: Option<&String>| Named::find(&workspace, id.map(String::as_str));
        let find = |id: Option<&String>| match task(id)? {
            Some(task) => Ok(task.entry()?),
            None => {
                registry(&workspace).find(id.map(String::as_str), workspace.config.project()).map_err(explain)
            }
        };
        match self {
            Self::Ps { all } => list(&workspace, all, flags.output)?,
            Self::Attach { id } => return attach(find(id.as_ref())?, &workspace, flags),
            Self::Answer { words } => {
                let (id, answer) = words.split_at(usize::from(words.len() > 1));
                let entry = find(id.first())?;
                let is_only_an_id =
                    id.is_empty() && answer[0].len() > 3 && entry.record.id.starts_with(&answer[0]);
                ensure!(
                    !is_only_an_id,
                    Misuse("give the answer after the id: yes, no, always or your own words".into())
                );
                let question = block_on(async { entry.answer(&answer.join(" ")).await.map_err(explain) })?;
                print(&wording::answered(&question, &answer.join(" ")))?;
            }
            Self::Wait { id } => {
                let entry = match task(id.as_ref())? {
                    Some(task) => block_on(async { Ok(task.wait().await?) })?,
                    None => block_on(async { Ok(find(id.as_ref())?.wait().await) })?,
                };
                return report(entry, flags.output);
            }
            Self::Stop { id } => {
                let stop_all = |task: Named| block_on(async { Ok(task.stop().await?) });
                match task(id.as_ref())?.map(stop_all).transpose()?.flatten() {
                    Some(stopped) => print(&stopped)?,
                    None => stop(find(id.as_ref())?)?,
                }
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn explain(error: Error) -> anyhow::Error {
    match &error {
        Error::Io(_) => error.into(),
        Error::NotFound(word) if !word.chars().all(|c| c.is_ascii_hexdigit() || c == '-') => {
            Misuse(format!("{error}\n{QUOTE_IT}")).into()
        }
        _ => Misuse(error.to_string()).into(),
    }
}

fn list(workspace: &Workspace, all: bool, output: Output) -> Result<()> {
    let entries = nur_task_cli::listing(workspace, all);
    if output != Output::Text {
        return print(&entries.iter().map(wording::json).collect::<Value>().to_string());
    }
    if entries.is_empty() {
        note(if all { "No session is running." } else { "No session is running in this project." });
        return Ok(());
    }
    let home = workspace.places().user_home;
    let project =
        |record: &Record| match home.as_ref().and_then(|home| record.project.strip_prefix(home).ok()) {
            Some(inside) => format!("~/{}", inside.display()),
            None => record.project.display().to_string(),
        };
    print(&wording::table(&entries, all.then_some(&project)))
}

fn attach(mut entry: Entry, workspace: &Workspace, flags: &Flags) -> Result<ExitCode> {
    session::check_terminal("there is no terminal to attach to; `nur wait` and `nur answer` need none")?;
    let Record { id, cwd, state, .. } = entry.record.clone();
    if state == State::Crashed {
        restart(&entry.record)?;
        entry = registry(workspace).find(Some(&id), workspace.config.project())?;
    }
    let options = session::ui_options(&workspace.config);
    let exit = block_on(async {
        match entry.attach().await {
            Ok(view) => Ok(Some(nur_tui::run(view, options).await?)),
            Err(Error::Ended(_)) => Ok(None),
            Err(error) => Err(explain(error)),
        }
    })?;
    if let Some(exit) = exit {
        return Ok(session::ui_exit_code(exit).into());
    }
    // It may have ended only now, and holds its journal until it has gone.
    block_on(async { Ok(entry.after_exit().await) })?;
    let mut nur = Command::new(env::current_exe()?);
    Err(nur
        .args(["--resume", &id])
        .args(flags.lasting(&workspace.config.overrides))
        .arg("--cwd")
        .arg(cwd)
        .exec()
        .into())
}

/// Goes on with a crashed session in the background, under the settings that it had.
fn restart(record: &Record) -> Result<()> {
    let mut nur = Command::new(env::current_exe()?);
    let flags = Flags::parse(nur.args(&record.flags).arg("--cwd").arg(&record.cwd).get_args())?;
    nur.args(["--resume", &record.id, "--detach", "--print", AFTER_CRASH]);
    let now = Destination::of(&flags.workspace()?.config)?.masked_url();
    if let Some(then) = record.endpoint.as_ref().filter(|then| **then != now) {
        let id = record.short_id();
        bail!(
            "session {id} was using {then}, but this terminal's settings lead to {now}; attach with the variables that it had, or run `nur -r {id}` to go on there"
        );
    }
    let status = nur.stdin(Stdio::null()).stdout(Stdio::null()).status()?;
    ensure!(status.success(), "session {} could not be started again", record.short_id());
    Ok(())
}

fn report(entry: Entry, output: Output) -> Result<ExitCode> {
    let record = &entry.record;
    let outcome = wording::outcome(record);
    for warning in &record.warnings {
        note(&format!("warning: {warning}"));
    }
    // A crashed one stays listed, since its work is unfinished.
    if record.state != State::Crashed {
        entry.mark_seen();
    }
    let code = exit::code(outcome.reason_for_exit());
    let receipt = outcome.receipt.clone().filter(|_| output == Output::Text);
    print_outcome(outcome, output)?;
    receipt.map_or(Ok(()), |receipt| print(&format!("\n{receipt}")))?;
    Ok(code)
}

fn stop(entry: Entry) -> Result<()> {
    let id = entry.record.short_id().to_owned();
    if !entry.is_live {
        entry.mark_seen();
        return print(&format!("Session {id} had ended already."));
    }
    let stopped = block_on(async { Ok(entry.stop().await) })?;
    ensure!(!stopped.is_live, "session {id} could not be stopped; its process is {}", stopped.record.pid);
    print(&format!("Stopped {id}."))
}
