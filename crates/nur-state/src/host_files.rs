//! Keeping the data home's status and log files in step with the session's events.

use std::sync::Arc;

use nur_home::{Home, StatusBoard};
use nur_hub::Hub;
use nur_protocol::{Event, Level, Outcome};

pub struct HostFiles {
    pub board: Arc<StatusBoard>,
    home: Home,
    hub: Hub,
}

impl HostFiles {
    pub fn new(home: &Home, hub: &Hub) -> Self {
        let files =
            Self { board: StatusBoard::new(home.clone()).into(), home: home.clone(), hub: hub.clone() };
        let home = home.clone();
        let board = files.board.clone();
        hub.listen(move |event| observe(&home, &board, event));
        files
    }

    pub fn flush(&self) {
        if let Err(error) = self.board.flush() {
            self.hub.warn_once(format!(
                "Could not write {}: {}",
                self.home.status_path().display(),
                error.kind()
            ));
        }
    }

    /// Adds to the prompts that the editor's history offers.
    pub fn remember_prompt(&self, text: &str) {
        if !text.is_empty()
            && let Err(error) = self.home.remember_prompt(text)
        {
            self.hub.warn_once(format!("Could not save the prompt history: {error}"));
        }
    }
}

fn observe(home: &Home, board: &StatusBoard, event: &Event) {
    // The log is a convenience, so the work goes on without it.
    let log = |kind: &str, text: &str| {
        tracing::debug!("{kind}: {text}");
        let _ = home.log(&format!("{kind}: {text}"));
    };
    match event {
        Event::ToolStarted { tool, .. } => board.update(|status| status.state = format!("tool:{tool}")),
        Event::Done(Outcome { error, .. }) => {
            board.update(|status| status.state = "idle".into());
            if let Some(error) = error {
                log("stopped", error);
            }
        }
        Event::Session(info) => log("session", &format!("{} in {}", info.session_id, info.cwd.display())),
        Event::Notice { level: Level::Warning | Level::Error, text } => log("warning", text),
        Event::Retry { reason, .. } => log("retry", reason),
        _ => {}
    }
}
