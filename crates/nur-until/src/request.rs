//! Asking for a task, from the command line or from a session.

use std::ffi::OsString;

use nur_agent::Halt;
use nur_config::Config;
use nur_protocol::Input;
use nur_task::{Assignment, Goal, MAX_TRIES, Started, Store};

#[derive(Clone, Debug)]
pub struct TaskRequest {
    pub input: Input,
    pub goal: Option<Goal>,
    pub tries: u32,
    pub is_parallel: bool,
}

impl TaskRequest {
    /// Starts it in `auto`, unless the overrides name a mode. This blocks until its sources are captured.
    pub fn start(self, mut config: Config, flags: &[OsString]) -> Result<Started, Halt> {
        self.goal.as_ref().map_or(Ok(()), check_goal)?;
        if self.input.text.trim().is_empty() && self.input.attached.is_empty() {
            return Err(Halt::invalid(
                "there is no prompt; give one, as in `nur task \"fix the failing test\"`",
            ));
        } else if !(1..=MAX_TRIES).contains(&self.tries) {
            return Err(Halt::invalid(format!("--tries takes a number from 1 to {MAX_TRIES}")));
        } else if self.tries > 1 && self.goal.is_none() {
            return Err(Halt::invalid("--tries needs --until, which says whether a try has failed"));
        } else if self.is_parallel && self.tries == 1 {
            return Err(Halt::invalid("--parallel needs --tries with a number above 1"));
        } else if config.overrides.copy.is_some() {
            return Err(nur_task::Error::InsideCopy.into());
        }
        if !config.overrides.sets("mode") {
            config.overrides.set("nur task", "mode", "auto");
        }
        let assignment = Assignment::new(&config, self.input, self.goal)?;
        let assignment = Assignment { is_unattended: true, is_parallel: self.is_parallel, ..assignment };
        let store = Store::new(&config.data_home);
        let started = store.start(&config, assignment, self.tries, flags)?;
        store.sweep();
        Ok(started)
    }
}

/// Refuses a goal that has no command, or a glob that is not well formed.
pub fn check_goal(goal: &Goal) -> Result<(), Halt> {
    if goal.command.trim().is_empty() {
        return Err(Halt::invalid("--until needs a command, as in --until \"cargo test\""));
    }
    let options = nur_verify::Options {
        protect: goal.protect.clone(),
        unprotect: goal.unprotect.clone(),
        ..Default::default()
    };
    options.check().map_err(|error| Halt::invalid(error.to_string()))
}
