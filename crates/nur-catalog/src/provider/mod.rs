//! The providers that nur knows by name.

mod address;
mod rows;

use self::address::Source;
pub use self::{
    address::{Address, is_loopback},
    rows::PROVIDERS,
};
use crate::wire::Wire;

#[derive(Debug, PartialEq, Eq)]
pub struct Provider {
    pub id: &'static str,
    pub name: &'static str,
    /// Empty where each customer has an address of their own.
    pub base_url: &'static str,
    pub wire: Wire,
    /// The variables that may hold its key, best first.
    pub key_variables: &'static [&'static str],
    /// The vendor's own program for getting a token.
    pub key_command: Option<&'static str>,
    /// Without one, the user picks from the server's list.
    pub default_model: Option<&'static str>,
    /// Runs on the user's own hardware, so it costs nothing and needs no key.
    pub local: bool,
    source: Source,
    quirks: &'static [Quirk],
}

/// A way in which a host departs from the wire's usual form.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Quirk {
    /// The key goes in `api-key`, and the API is below `/openai/v1`.
    Azure,
    /// The model is in the path and the API's version is in the body.
    Vertex,
    /// The key is a bearer token on the Messages wire too.
    AlwaysBearer,
    /// Takes `prompt_cache_key` on Chat Completions too.
    CacheKey,
    /// Wants one cache key for an application, not one for each session.
    SharedCacheKey,
    /// `x-session-affinity` keeps a session on the replica that has its cache.
    SessionAffinity,
    /// Every assistant message needs `reasoning_content`, even an empty one.
    AlwaysEchoReasoning,
    NeverEchoReasoning,
    /// The first call of a reply needs a thought signature, even if another model made it.
    SignedCalls,
    NineCharacterIds,
    NoStreamOptions,
    /// A model that is not in the table most likely refuses an effort.
    NoDefaultEffort,
    /// Chat Completions' output limit is `max_completion_tokens`.
    MaxCompletionTokens,
    /// OpenRouter's own fields for reasoning, routing and caching, and its bill in each reply.
    Router,
    /// Serves other makers' models under their own names.
    Gateway,
    /// Z.ai's fields, which stream a call's arguments and keep earlier reasoning.
    ToolStream,
    /// Keeps earlier reasoning only with `preserve_thinking`.
    PreserveThinking,
    /// Puts reasoning in the answer unless it is sent `reasoning_split`.
    ReasoningSplit,
    /// Refuses a call to an unknown tool itself, unless it is told not to.
    ValidatesCalls,
    /// Answers `insufficient_quota` when it only throttles.
    QuotaMeansThrottle,
    /// Paid for by a ChatGPT plan. It takes only streams, tools in a namespace, and no
    /// temperature, output limit or cache options.
    Subscription,
    /// Documents the Responses API's WebSocket mode.
    WebSocket,
    /// Documents request bodies in gzip.
    Gzip,
}

impl Provider {
    /// The row for an endpoint that the catalog does not have.
    pub const CUSTOM: &'static Self = &rows::CUSTOM;

    pub fn find(id: &str) -> Option<&'static Self> {
        PROVIDERS.iter().find(|row| row.id.eq_ignore_ascii_case(id.trim()))
    }

    /// The id, but the same for two rows that are one service with one key.
    pub fn vendor(&self) -> &'static str {
        match self.id {
            "nur" => "meta",
            "bedrock-openai" => "bedrock",
            id => id,
        }
    }

    pub fn has(&self, quirk: Quirk) -> bool {
        self.quirks.contains(&quirk)
    }

    /// Whether a key from this variable is a bearer token on every wire.
    pub fn is_bearer_variable(name: &str) -> bool {
        name == "ANTHROPIC_AUTH_TOKEN"
    }
}
