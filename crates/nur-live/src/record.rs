use std::{fmt, path::PathBuf};

use jiff::Timestamp;
use nur_protocol::{Outcome, StopReason};
use serde::{Deserialize, Serialize};

/// The version of a [`Record`] on disk.
pub(crate) const VERSION: u32 = 1;

/// How a session stands.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    pub version: u32,
    /// The version of the events and operations that its socket speaks.
    pub protocol: u32,
    pub id: String,
    pub pid: u32,
    pub project: PathBuf,
    pub cwd: PathBuf,
    pub state: State,
    /// The start of its latest prompt.
    pub title: String,
    pub doing: String,
    /// The oldest one that is open, even if the work goes on meanwhile.
    pub question: Option<String>,
    /// When its latest prompt began, and when that ended.
    pub started_at: Timestamp,
    pub ended_at: Option<Timestamp>,
    /// Of the whole session. `None` when a price is unknown.
    pub cost_usd: Option<f64>,
    /// What its private copies take, if it stands for a task.
    #[serde(skip)]
    pub disk_bytes: Option<u64>,
    /// It runs with no terminal of its own.
    pub is_detached: bool,
    /// Somebody has been shown how it ended.
    pub is_seen: bool,
    /// The flags with which it goes on after a crash. None holds a key.
    pub flags: Vec<String>,
    /// Where its requests go. After a crash it goes on by itself only with the same server.
    pub endpoint: Option<String>,
    /// What a headless run would have printed on standard error, the latest few.
    pub warnings: Vec<String>,
    /// How its latest submission ended, or what it had said when it came to need somebody.
    pub outcome: Option<Outcome>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    #[default]
    Working,
    NeedsYou,
    Done,
    /// Done, and its `--until` has passed.
    Verified,
    Stopped,
    /// Its process died during the work.
    Crashed,
    /// A state that only a later version knows counts as this too.
    #[serde(other)]
    Failed,
}

impl State {
    pub fn after(outcome: &Outcome) -> Self {
        match outcome.reason_for_exit() {
            StopReason::Done if outcome.verified == Some(true) => Self::Verified,
            StopReason::Done => Self::Done,
            StopReason::Interrupted => Self::Stopped,
            _ => Self::Failed,
        }
    }

    pub fn has_ended(self) -> bool {
        !matches!(self, Self::Working | Self::NeedsYou)
    }
}

impl fmt::Display for State {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

impl Record {
    /// Enough of the id to type.
    pub fn short_id(&self) -> &str {
        nur_protocol::short_id(&self.id)
    }
}
