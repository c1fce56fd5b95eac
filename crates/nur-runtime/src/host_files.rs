//! Keeping the data home's status, spend and log files in step with the session.

use nur_home::{Home, StatusBoard};
use nur_protocol::{Event, Input, Level, Outcome};

use crate::{memory, session::Session};

pub(crate) struct HostFiles {
    home: Home,
    pub board: StatusBoard,
}

impl HostFiles {
    pub(crate) fn new(home: &Home) -> Self {
        Self { home: home.clone(), board: StatusBoard::new(home.clone()) }
    }

    pub(crate) fn observe(&self, event: &Event) {
        match event {
            Event::ToolStarted { tool, .. } => {
                self.board.update(|status| status.state = format!("tool:{tool}"))
            }
            Event::Done(Outcome { error, .. }) => {
                self.board.update(|status| status.state = "idle".into());
                error.iter().for_each(|error| self.log("stopped", error));
            }
            Event::Session(info) => {
                self.log("session", &format!("{} in {}", info.session_id, info.cwd.display()))
            }
            Event::Notice { level: Level::Warning | Level::Error, text } => self.log("warning", text),
            Event::Retry { reason, .. } => self.log("retry", reason),
            _ => {}
        }
    }

    /// The log is a convenience, so the work goes on without it.
    fn log(&self, kind: &str, text: &str) {
        let _ = self.home.log(&format!("{kind}: {text}"));
    }
}

impl Session {
    pub(crate) fn flush_host_files(&self) {
        if let Err(error) = self.host_files.board.flush() {
            self.warn_once(format!(
                "Could not write {}: {}",
                self.home.status_path().display(),
                error.kind()
            ));
        }
    }

    pub(crate) fn remember_typed(&self, input: &Input) {
        if !input.text.is_empty()
            && let Err(error) = self.home.remember_prompt(&self.mask(&input.text))
        {
            self.warn_once(format!("Could not save the prompt history: {error}"));
        }
    }

    /// What tells a child where it runs, under nur's names and the legacy ones.
    pub(crate) fn exported_variables(&self) -> Vec<(String, std::ffi::OsString)> {
        let variables = [
            ("STATUS_PATH", self.home.status_path().into()),
            ("USAGE_LOG_PATH", self.home.usage_log_path().into()),
            ("SESSION_ID", self.id().into()),
            ("PROVIDER", std::ffi::OsString::from(self.status().provider)),
        ];
        let named =
            |prefix| variables.iter().map(move |(name, value)| (format!("{prefix}_{name}"), value.clone()));
        ["NUR", "META"]
            .into_iter()
            .flat_map(named)
            .chain(memory::exported_variables(&self.config()))
            .collect()
    }
}
