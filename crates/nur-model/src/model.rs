use std::{sync::Arc, time::Duration};

use async_trait::async_trait;

use crate::{Charge, Message, Reply, ToolSpec};

/// Something that answers a conversation. Dropping the future cancels the request.
#[async_trait]
pub trait Model: Send + Sync {
    /// Retries happen inside, and are reported through `on_delta`.
    async fn reply(
        &self,
        request: Request<'_>,
        on_delta: &mut (dyn FnMut(Delta) + Send),
    ) -> Result<Reply, ModelError>;

    /// Returns when the provider is about to forget this request, if repeating it now with
    /// [`Purpose::KeepWarm`] costs less than sending it afresh later. Otherwise it never returns.
    async fn cache_expiring(&self, _request: Request<'_>) {
        std::future::pending().await
    }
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
    /// Repeats the last request, with no room to answer, so that the provider keeps it cached.
    KeepWarm,
}

impl Purpose {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Turn => "turn",
            Self::Subagent => "subagent",
            Self::Compaction => "compaction",
            Self::KeepWarm => "keep-warm",
        }
    }
}

/// Progress on a reply. Pieces that arrive together may be joined.
#[derive(Clone, Debug, PartialEq)]
pub enum Delta {
    Text(String),
    Reasoning(String),
    /// The attempt failed, so its text and reasoning are void.
    Retry(Retry),
    Warning(String),
    /// An attempt has ended, and will be billed. This comes for one that failed or was dropped too.
    Charge(Charge),
}

/// A wait before the next attempt.
#[derive(Clone, Debug, PartialEq)]
pub struct Retry {
    /// The one that failed, counted from 1.
    pub attempt: u32,
    /// An estimate, if the limit is one of time.
    pub max_attempts: u32,
    pub delay: Duration,
    /// How much longer an outage will be waited out, if the limit is one of time.
    pub remaining: Option<Duration>,
    pub reason: String,
}

/// Each holds one line that gives the cause and, where there is one, the fix.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum ModelError {
    /// The conversation does not fit; `window` is the real size, where the server gave it.
    #[error("{message}")]
    Overflow { message: String, window: Option<u64> },
    /// A ceiling on spend was reached, so no request was made.
    #[error("{0}")]
    Budget(String),
    /// The key is missing or was rejected, or the sign-in has ended.
    #[error("{0}")]
    Authentication(String),
    /// A rate limit outlasted the wait. `retry_after` is how much longer the server asked for.
    #[error("{message}")]
    RateLimit { message: String, retry_after: Option<Duration> },
    /// The credit or the plan's allowance is spent.
    #[error("{0}")]
    Quota(String),
    /// The server could not be reached, hung up or fell silent.
    #[error("{0}")]
    Network(String),
    /// The server kept failing, or kept giving replies that cannot be used.
    #[error("{0}")]
    Server(String),
    /// The server has no such model.
    #[error("{0}")]
    UnknownModel(String),
    /// Nothing at the address speaks this API.
    #[error("{0}")]
    WrongAddress(String),
    /// The server will not take this request, whatever is left out of it.
    #[error("{0}")]
    Refused(String),
    /// Anything else.
    #[error("{0}")]
    Failed(String),
}
