//! The lines of a journal, and the facts that they add up to.

use std::{collections::BTreeMap, sync::Arc};

use jiff::Timestamp;
use nur_model::{CacheMiss, Message, MissCause, ToolSpec, Usage};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Spend;

/// The version of the journal and of its head. A newer one is refused.
pub const VERSION: u32 = 1;

const TITLE_CHARS: usize = 80;

/// What every request of a session starts with.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Setup {
    pub system: Arc<str>,
    pub tools: Arc<[ToolSpec]>,
}

/// One run of a subagent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Subagent {
    /// The call that started it.
    pub call_id: String,
    pub kind: String,
}

/// Why the live context was replaced.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    Compaction,
    CompactionUndone,
    Rewind,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(crate) enum Record {
    /// The first line. It comes again when the session is forked or moves to another directory.
    Session {
        version: u32,
        at: Timestamp,
        cwd: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        forked_from: Option<String>,
    },
    Setup(Arc<Setup>),
    Message {
        at: Timestamp,
        message: Arc<Message>,
    },
    /// A message that is in no context until a checkpoint names it, such as a summary. No
    /// checkpoint names a subagent's, which is kept for exports.
    Staged {
        message: Arc<Message>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        subagent: Option<Subagent>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        at: Option<Timestamp>,
    },
    Request {
        purpose: String,
        model: String,
        usage: Usage,
        cost_usd: Option<f64>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        cache_miss: Option<CacheMiss>,
    },
    Value {
        name: String,
        value: Value,
    },
    Checkpoint(Box<Checkpoint>),
}

/// How a checkpoint's line starts. JSON escapes the quotes in any text that imitates it.
pub(crate) const CHECKPOINT_START: &[u8] = b"\n{\"type\":\"checkpoint\"";

/// All that is needed to resume without reading what came before.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Checkpoint {
    pub(crate) change: Change,
    /// The offset of each live message's line.
    pub(crate) messages: Vec<u64>,
    pub(crate) facts: Facts,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Facts {
    pub(crate) title: String,
    pub(crate) cwd: String,
    pub(crate) model: String,
    pub(crate) created_at: Timestamp,
    pub(crate) updated_at: Timestamp,
    pub(crate) forked_from: Option<String>,
    pub(crate) prompts: u64,
    /// By purpose.
    pub(crate) spend: BTreeMap<String, Spend>,
    /// The input that was paid for again, and what that added.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) cache_misses: BTreeMap<MissCause, Spend>,
    pub(crate) values: BTreeMap<String, Value>,
    /// The offset of the setup in force.
    pub(crate) setup: Option<u64>,
    /// The offset of the last compaction that has not been undone.
    pub(crate) compaction: Option<u64>,
    /// How many of the live messages were written in another context than the present one.
    pub(crate) carried_over: usize,
}

impl Facts {
    pub(crate) fn note_message(&mut self, at: Timestamp, message: &Message) {
        self.updated_at = at;
        match message {
            Message::Assistant(reply) if !reply.origin.model.is_empty() => {
                self.model.clone_from(&reply.origin.model);
            }
            _ if message.is_prompt() => {
                self.prompts += 1;
                if self.title.is_empty() {
                    self.title = title(&message.text());
                }
            }
            _ => {}
        }
    }

    pub(crate) fn total_spend(&self) -> Spend {
        self.spend.values().copied().sum()
    }
}

/// The first line with any text, fit to be printed.
pub(crate) fn title(text: &str) -> String {
    let line = text.lines().map(str::trim).find(|line| !line.is_empty()).unwrap_or_default();
    let mut chars = line.chars().map(|char| if char.is_control() { ' ' } else { char });
    let mut title: String = chars.by_ref().take(TITLE_CHARS).collect();
    if chars.next().is_some() {
        title.push('…');
    }
    title
}
