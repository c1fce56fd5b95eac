use std::{sync::Arc, time::Duration};

use nur_catalog::{Effort, Price, Provider, Wire};
use nur_model::async_trait;
use parking_lot::Mutex;
use serde_json::{Map, Value};
use tokio::time::Instant;

const DEFAULT_RETRY_FOR: Duration = Duration::from_secs(3600);

/// What a [`Client`](crate::Client) talks to, and how. It has no `Debug`, since it holds a key.
#[derive(Clone)]
pub struct Options {
    pub provider: &'static Provider,
    /// The row's id, or the user's own name for the endpoint.
    pub provider_id: String,
    pub base_url: String,
    pub wire: Wire,
    /// Nobody chose the wire, so Chat Completions is tried if the server has no Responses API.
    pub wire_is_guess: bool,
    pub model: String,
    pub key: Option<String>,
    /// Sends `key` as a bearer token on every wire.
    pub key_is_bearer: bool,
    /// Gives the key in place of `key`.
    pub credentials: Option<Arc<dyn Credentials>>,
    /// Only what the user chose. Without it, a model that is known to take an effort gets `High`.
    pub effort: Option<Effort>,
    pub temperature: Option<f64>,
    /// Without it, each host gets a limit that suits it.
    pub max_output_tokens: Option<u64>,
    pub stream: bool,
    pub headers: Vec<(String, String)>,
    /// Fields for each request, merged over the client's own.
    pub body: Map<String, Value>,
    /// Without it, the Responses API's WebSocket mode is used where the vendor documents it.
    pub websocket: Option<bool>,
    /// Without it, bodies are compressed where the vendor documents it.
    pub gzip: Option<bool>,
    /// Keeps a conversation on one of the provider's caches.
    pub session_id: String,
    pub cache_lifetime: CacheLifetime,
    /// In place of the table's.
    pub price: Option<Price>,
    /// The longest silence. Without it, the limit depends on what the model is doing.
    pub idle_timeout: Option<Duration>,
    /// How long an outage is waited out.
    pub retry_for: Duration,
    pub last_reply: LastReply,
}

impl Options {
    pub fn new(provider: &'static Provider, model: impl Into<String>) -> Self {
        Self {
            provider,
            provider_id: provider.id.into(),
            base_url: provider.base_url.into(),
            wire: provider.wire,
            wire_is_guess: false,
            model: model.into(),
            key: None,
            key_is_bearer: false,
            credentials: None,
            effort: None,
            temperature: None,
            max_output_tokens: None,
            stream: true,
            headers: Vec::new(),
            body: Map::new(),
            websocket: None,
            gzip: None,
            session_id: String::new(),
            cache_lifetime: CacheLifetime::Auto,
            price: None,
            idle_timeout: None,
            retry_for: DEFAULT_RETRY_FOR,
            last_reply: LastReply::default(),
        }
    }
}

/// Which of a provider's two cache lifetimes requests ask for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CacheLifetime {
    /// The short one, kept warm through long waits, until the long one proves cheaper.
    Auto,
    /// The short one, left to expire.
    Short,
    Long,
}

/// When a server last gave a reply. The clients of one server may share it, so that each knows
/// that a failure is an outage and not a wrong address.
#[derive(Clone, Debug, Default)]
pub struct LastReply(Arc<Mutex<Option<Instant>>>);

impl LastReply {
    pub(crate) fn get(&self) -> Option<Instant> {
        *self.0.lock()
    }

    pub(crate) fn set_to_now(&self) {
        *self.0.lock() = Some(Instant::now());
    }
}

/// A key that can change, such as a token that expires.
#[async_trait]
pub trait Credentials: Send + Sync {
    /// The key for the next request. `rejected` is one that the server has just turned down.
    async fn key(&self, rejected: Option<&str>) -> Result<String, CredentialsError>;

    /// What to do when the server rejects a fresh key, as a sentence.
    fn fix(&self) -> String;
}

/// Each holds one line that gives the cause and the fix.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CredentialsError {
    /// The service that issues keys is out of reach for now.
    #[error("{0}")]
    Unavailable(String),
    /// There is no key until a person acts.
    #[error("{0}")]
    Denied(String),
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum OptionsError {
    #[error("the provider `{0}` has no address of its own; set `base_url`")]
    NoBaseUrl(String),
    #[error("`base_url` must be an http:// or https:// address, such as http://localhost:11434/v1")]
    BaseUrl,
    #[error("the API key holds a character that no key has; enter it again with `nur auth login`")]
    Key,
    #[error("the header `{0}` has an invalid name or value")]
    Header(String),
    #[error("`body` may not set `{0}`, which nur has to write itself")]
    BodyField(String),
    #[error("could not make an HTTP client: {0}")]
    Http(String),
}
