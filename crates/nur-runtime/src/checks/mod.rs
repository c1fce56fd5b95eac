//! `auto_lint` and `auto_test`: the project's checks, run when the model says that it is done.

mod detect;

use std::{path::Path, sync::Arc};

use nur_agent::{Call, Gate as _, Halt};
use nur_config::Check;
use nur_model::{Content, Details};
use nur_protocol::StopReason;
use serde_json::json;

use crate::{
    gate::{Caller, Gate},
    session::Session,
};

const MAX_COMPLAINTS: u32 = 3;
const TIMEOUT_MS: u64 = 600_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Lint,
    Test,
}

impl Kind {
    fn name(self) -> &'static str {
        match self {
            Self::Lint => "lint",
            Self::Test => "test",
        }
    }
}

/// The checks of one prompt.
#[derive(Debug, Default)]
pub(crate) struct Checks {
    complaints: u32,
}

impl Checks {
    /// What to send the model back with, if a check fails.
    pub(crate) async fn complaint(&mut self, session: &Arc<Session>) -> Result<Option<String>, Halt> {
        let settings = session.settings();
        let checks = [(Kind::Lint, &settings.auto_lint), (Kind::Test, &settings.auto_test)];
        if checks.iter().all(|(_, check)| **check == Check::Off) || session.changed_files().await.is_empty() {
            return Ok(None);
        }
        let (mut failed, mut outputs) = (Vec::new(), String::new());
        for (command, directory) in
            checks.into_iter().filter_map(|(kind, check)| resolve(session, kind, check))
        {
            if let Some(output) = failure(session, &command, directory).await? {
                outputs += &format!("\n\n$ {command}\n{output}");
                failed.push(command);
            }
        }
        if failed.is_empty() {
            return Ok(None);
        }
        if self.complaints == MAX_COMPLAINTS {
            let message = format!(
                "Checks are still failing after {MAX_COMPLAINTS} tries to fix them: {}",
                failed.join(", ")
            );
            return Err(Halt::new(StopReason::ChecksFailed, message));
        }
        self.complaints += 1;
        Ok(Some(format!(
            "The project's checks failed (try {} of {MAX_COMPLAINTS}). Fix the cause, and do not weaken or skip a check. \
            If the failure is not from your changes, say so. They run again when you finish.{outputs}",
            self.complaints
        )))
    }
}

/// The command, and where it runs.
fn resolve<'a>(session: &'a Session, kind: Kind, check: &Check) -> Option<(String, &'a Path)> {
    let (cwd, root) = (&session.places.cwd, session.root());
    match check {
        Check::Off => None,
        Check::Command(command) => Some((command.clone(), root)),
        Check::Detect => {
            let directories: Vec<_> =
                cwd.ancestors().take_while(|directory| directory.starts_with(root)).collect();
            let found = directories
                .into_iter()
                .rev()
                .find_map(|directory| Some((detect::command(directory, kind)?, directory)));
            if found.is_none() {
                let name = kind.name();
                session.warn_once(format!(
                    "auto_{name} found no {name} command in this project. Set it to the command to run."
                ));
            }
            found
        }
    }
}

/// A check that the gate refuses has not failed, and the model could do nothing about it.
async fn failure(session: &Arc<Session>, command: &str, directory: &Path) -> Result<Option<String>, Halt> {
    let arguments =
        json!({ "command": command, "cwd": directory.to_string_lossy(), "timeout_ms": TIMEOUT_MS });
    let call = Call { id: format!("check_{:08x}", fastrand::u32(..)), name: "bash".into(), arguments };
    let output = Gate::new(session, Caller::main(session)).run(&call, &session.cancel()).await;
    match output.details {
        _ if session.cancel().is_cancelled() => Err(Halt::interrupted()),
        Some(Details::Command { exit_code: Some(0) }) => Ok(None),
        Some(Details::Command { .. }) => Ok(Some(Content::join_text(&output.content))),
        _ => {
            session.warn(format!("The changes are unchecked, since this did not run: {command}"));
            Ok(None)
        }
    }
}
