//! The small file that lets a session be listed without reading its journal.

use std::{
    fs::{self, File},
    io::{self, Read, Write},
    path::PathBuf,
};

use jiff::Timestamp;
use nur_fs::Replacement;
use nur_model::Usage;
use serde::{Deserialize, Serialize};

use crate::{
    VERSION,
    files::{self, Files, HEAD, PREVIOUS_HEAD},
    replay::State,
};

/// A session at a glance.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Head {
    /// 0 for a NurCLI session.
    pub version: u32,
    pub id: String,
    /// The first line of the first prompt.
    pub title: String,
    pub cwd: PathBuf,
    pub model: String,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
    pub forked_from: Option<String>,
    pub prompts: u64,
    pub usage: Usage,
    /// `None` when a price was unknown.
    pub cost_usd: Option<f64>,
    /// The offset in the journal where the live context starts.
    pub context_start: u64,
    /// The process that has the session open, or had when it died. The journal may be ahead.
    pub pid: Option<u32>,
}

impl Head {
    pub(crate) fn of(id: &str, state: &State) -> Self {
        let facts = &state.facts;
        let spend = state.facts.total_spend();
        Self {
            version: VERSION,
            id: id.into(),
            title: facts.title.clone(),
            cwd: facts.cwd.as_str().into(),
            model: facts.model.clone(),
            created_at: facts.created_at,
            updated_at: facts.updated_at,
            forked_from: facts.forked_from.clone(),
            prompts: facts.prompts,
            usage: spend.usage,
            cost_usd: spend.cost_usd(),
            context_start: state.context_start,
            pid: None,
        }
    }

    /// Whether this is one of NurCLI's session files, which nur never changes.
    pub fn is_nurcli(&self) -> bool {
        self.version == 0
    }

    pub(crate) fn stored(files: &Files) -> Option<Self> {
        // One read holds any head, where `fs::read` would make three calls.
        let mut json = [0; 8192];
        let length = File::open(files.path(HEAD)).ok()?.read(&mut json).ok()?;
        let head: Self = serde_json::from_slice(&json[..length]).ok()?;
        Some(Self { id: files.id.clone(), ..head })
    }

    /// Replaces the stored head atomically, and keeps the one before.
    pub(crate) fn store(&self, files: &Files) -> io::Result<()> {
        let replace = |suffix, content| Replacement::of(&files.path(suffix)).expendable().write(content);
        if let Ok(previous) = fs::read(files.path(HEAD)) {
            replace(PREVIOUS_HEAD, previous)?;
        }
        replace(HEAD, serde_json::to_vec(self)?)
    }

    pub(crate) fn write(&self, files: &Files, suffix: &str) -> io::Result<()> {
        let mut file = files::private().write(true).create(true).truncate(true).open(files.path(suffix))?;
        file.write_all(&serde_json::to_vec(self)?)
    }
}
