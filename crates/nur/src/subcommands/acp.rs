//! `nur acp`.

use std::process::ExitCode;

use anyhow::Result;
use nur_acp::{Opening, Refusal, Sessions, Stored};
use nur_hub::Role;
use nur_protocol::Connection;
use nur_runtime::{Launch, Resume};

use crate::{executor::block_on, flags::Flags, session};

#[derive(Debug, clap::Args)]
pub(crate) struct Acp {
    /// Log in, in the terminal UI; an editor adds this itself
    #[arg(long)]
    login: bool,
}

impl Acp {
    pub(super) fn run(self, flags: &Flags) -> Result<ExitCode> {
        if self.login {
            return session::interactive(flags, &[]);
        }
        let sessions = Runtime(flags.clone());
        block_on(async { Ok(nur_acp::serve(sessions, tokio::io::stdin(), tokio::io::stdout()).await?) })?;
        Ok(ExitCode::SUCCESS)
    }
}

struct Runtime(Flags);

impl Sessions for Runtime {
    fn open(&self, Opening { cwd, resume, mcp_servers, editor }: Opening) -> Result<Connection, Refusal> {
        let mut flags = Flags { cwd: Some(cwd), ..self.0.clone() };
        if !mcp_servers.is_empty() {
            flags.set.push(format!("mcp_servers={}", serde_json::Value::Object(mcp_servers)));
        }
        let workspace = flags.workspace().map_err(failed)?;
        if workspace.needs_login() {
            return Err(Refusal::NotLoggedIn(
                "nur is not logged in. Run `nur` in a terminal once, and it will ask.".into(),
            ));
        }
        let resume = resume.map_or(Resume::No, Resume::Session);
        let launch =
            Launch { resume, role: Role::Person, editor, ..Launch::new(workspace, nur_commands::COMMANDS) };
        Ok(nur_runtime::start(launch).map_err(failed)?.view)
    }

    fn list(&self) -> Result<Vec<Stored>, Refusal> {
        let heads = self.0.workspace().map_err(failed)?.sessions().list().map_err(failed)?;
        let stored = heads.into_iter().map(|head| Stored {
            updated_at: head.updated_at.to_string(),
            id: head.id,
            cwd: head.cwd,
            title: head.title,
        });
        Ok(stored.collect())
    }

    fn login_arguments(&self) -> Vec<String> {
        vec!["--login".into()]
    }
}

fn failed(error: impl ToString) -> Refusal {
    Refusal::Failed(error.to_string())
}
