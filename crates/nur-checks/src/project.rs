//! `auto_lint` and `auto_test`: the project's own checks.

use std::path::Path;

use nur_agent::{Ending, FinishCheck, Gate, Halt};
use nur_config::Check;
use nur_hub::Hub;
use nur_model::{CancellationToken, async_trait};
use nur_protocol::StopReason;
use nur_rewind::Undo;
use nur_settings::LiveSettings;

use crate::{
    activity::{Activity, Mark},
    command,
    detect::{self, Kind},
};

const MAX_COMPLAINTS: u32 = 3;

/// The checks of one prompt. They run only if it has changed a file.
pub struct ProjectChecks<'a> {
    pub settings: &'a LiveSettings,
    pub hub: &'a Hub,
    pub undo: &'a Undo,
    /// Each check is a command like any other.
    pub gate: &'a dyn Gate,
    pub cancel: &'a CancellationToken,
    pub activity: &'a Activity,
    pub rounds: Rounds,
}

/// What the checks of a prompt have come to so far.
#[derive(Debug, Default)]
pub struct Rounds {
    /// How often the model has been sent back.
    complaints: u32,
    /// When they last ended, and the commands that failed then.
    last: Option<(Mark, Vec<String>)>,
}

#[async_trait]
impl FinishCheck for ProjectChecks<'_> {
    async fn complaint(&mut self, _: &mut Ending) -> Result<Option<String>, Halt> {
        let resolved = self.settings.current();
        let checks =
            [(Kind::Lint, &resolved.settings().auto_lint), (Kind::Test, &resolved.settings().auto_test)];
        if checks.iter().all(|(_, check)| **check == Check::Off) || self.undo.changed_files().await.is_empty()
        {
            return Ok(None);
        }
        if let Some((_, failed)) = self.rounds.last.as_ref().filter(|(mark, _)| *mark == self.activity.mark())
        {
            let message = format!(
                "Checks are still failing, and nothing has changed since they ran: {}",
                failed.join(", ")
            );
            return if failed.is_empty() {
                Ok(None)
            } else {
                Err(Halt::new(StopReason::ChecksFailed, message))
            };
        }
        let mut failed = Vec::new();
        let mut outputs = String::new();
        for (command, directory) in checks.into_iter().filter_map(|(kind, check)| self.resolve(kind, check)) {
            if let Some(output) = self.failure(&command, directory).await? {
                outputs += &format!("\n\n$ {command}\n{output}");
                failed.push(command);
            }
        }
        self.rounds.last = Some((self.activity.mark(), failed.clone()));
        if failed.is_empty() {
            return Ok(None);
        }
        if self.rounds.complaints == MAX_COMPLAINTS {
            let message = format!(
                "Checks are still failing after {MAX_COMPLAINTS} tries to fix them: {}",
                failed.join(", ")
            );
            return Err(Halt::new(StopReason::ChecksFailed, message));
        }
        self.rounds.complaints += 1;
        Ok(Some(format!(
            "The project's checks failed (try {} of {MAX_COMPLAINTS}). Fix the cause, and do not weaken or skip a check. \
            If the failure is not from your changes, say so. They run again if you change anything.{outputs}",
            self.rounds.complaints
        )))
    }
}

impl ProjectChecks<'_> {
    /// The command, and where it runs.
    fn resolve(&self, kind: Kind, check: &Check) -> Option<(String, &Path)> {
        let cwd = &self.settings.places().cwd;
        let root = self.settings.places().root();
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
                    self.hub.warn_once(format!(
                        "auto_{name} found no {name} command in this project. Set it to the command to run."
                    ));
                }
                found
            }
        }
    }

    /// A check that the gate refuses has not failed, and the model could do nothing about it.
    async fn failure(&self, command: &str, directory: &Path) -> Result<Option<String>, Halt> {
        let result = command::run(self.gate, command, directory, self.cancel).await?;
        if !result.ran {
            self.hub.warn(format!("The changes are unchecked, since this did not run: {command}"));
        }
        Ok((result.ran && !result.passed()).then_some(result.output))
    }
}
