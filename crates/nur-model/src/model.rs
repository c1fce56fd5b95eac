use std::{sync::Arc, time::Duration};

use async_trait::async_trait;

use crate::{Message, Reply, ToolSpec};

/// Something that answers a conversation. Dropping the future cancels the request.
#[async_trait]
pub trait Model: Send + Sync {
    /// Retries happen inside, and are reported through `on_delta`.
    async fn reply(
        &self,
        request: Request<'_>,
        on_delta: &mut (dyn FnMut(Delta) + Send),
    ) -> Result<Reply, ModelError>;
}

#[derive(Clone, Copy, Debug)]
pub struct Request<'a> {
    pub system: &'a str,
    pub tools: &'a [ToolSpec],
    /// As journalled. The model repairs what its API would refuse, such as a call with no result.
    pub messages: &'a [Arc<Message>],
    pub purpose: Purpose,
}

/// What a request is for, so that a gateway can attribute its cost.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Turn,
    Subagent,
    Compaction,
}

impl Purpose {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Turn => "turn",
            Self::Subagent => "subagent",
            Self::Compaction => "compaction",
        }
    }
}

/// Progress on a reply. Pieces that arrive together may be joined.
#[derive(Clone, Debug, PartialEq)]
pub enum Delta {
    Text(String),
    Reasoning(String),
    /// The attempt failed, so its deltas are void. The next starts after `delay`.
    Retry {
        attempt: u32,
        max_attempts: u32,
        delay: Duration,
        reason: String,
    },
    Warning(String),
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum ModelError {
    /// The conversation does not fit; `window` is the real size, where the server gave it.
    #[error("{message}")]
    Overflow { message: String, window: Option<u64> },
    /// A ceiling on spend was reached, so no request was made.
    #[error("{0}")]
    Budget(String),
    /// One line that gives the cause and, where there is one, the fix.
    #[error("{0}")]
    Failed(String),
}
