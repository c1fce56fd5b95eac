//! `nur acp`.

use std::process::ExitCode;

use anyhow::Result;
use nur_acp::{LoginCommand, OpenRequest, SessionError, Sessions, StoredSession};
use nur_hub::Role;
use nur_protocol::Connection;
use nur_runtime::{Launch, Options, Resume};
use nur_settings::Workspace;

use crate::{executor::block_on, flags::Flags};

pub(super) fn run(flags: &Flags) -> Result<ExitCode> {
    let is_for_task = flags.task.worktree || flags.task.until.is_some();
    anyhow::ensure!(
        !is_for_task,
        crate::exit::Misuse("in an editor, use /task and /until in place of these flags".into())
    );
    let sessions = Runtime(flags.clone());
    block_on(async { Ok(nur_acp::serve(sessions, tokio::io::stdin(), tokio::io::stdout()).await?) })?;
    Ok(ExitCode::SUCCESS)
}

struct Runtime(Flags);

impl Sessions for Runtime {
    fn open(&self, request: OpenRequest) -> Result<Connection, SessionError> {
        let OpenRequest { cwd, directories, resume, mcp_servers, editor } = request;
        let mut flags = Flags { cwd: Some(cwd), ..self.0.clone() };
        flags.add_dir.extend(directories);
        if !mcp_servers.is_empty() {
            let servers = nur_config::literal(&serde_json::Value::Object(mcp_servers).to_string());
            flags.set.push(format!("mcp_servers={servers}"));
        }
        let workspace = logged_in(&flags)?;
        if let Some(Err(missing @ nur_session::Error::NotFound(_))) =
            resume.as_ref().map(|id| workspace.sessions().head(id))
        {
            return Err(SessionError::NotFound(missing.to_string()));
        }
        let launch = Launch {
            resume: resume.map_or(Resume::No, Resume::Session),
            role: Role::Person,
            options: Options { editor, replays_all: true, ..Options::default() },
            ..Launch::new(workspace, nur_commands::COMMANDS)
        };
        Ok(nur_runtime::start(launch).map_err(failed)?.view)
    }

    fn list(&self) -> Result<Vec<StoredSession>, SessionError> {
        let heads = self.0.workspace().map_err(failed)?.sessions().list().map_err(failed)?;
        let stored = heads.into_iter().map(|head| StoredSession {
            updated_at: head.updated_at.to_string(),
            id: head.id,
            cwd: head.cwd,
            title: head.title,
        });
        Ok(stored.collect())
    }

    fn check_login(&self) -> Result<(), SessionError> {
        logged_in(&self.0).map(drop)
    }

    fn login_command(&self) -> LoginCommand {
        LoginCommand {
            program: std::env::current_exe().unwrap_or("nur".into()),
            arguments: vec!["--login".into()],
        }
    }
}

fn logged_in(flags: &Flags) -> Result<Workspace, SessionError> {
    let workspace = flags.workspace().map_err(failed)?;
    if workspace.needs_login() {
        return Err(SessionError::NotLoggedIn(
            "nur is not logged in. Run `nur --login` in a terminal.".into(),
        ));
    }
    Ok(workspace)
}

fn failed(error: impl ToString) -> SessionError {
    SessionError::Failed(error.to_string())
}
