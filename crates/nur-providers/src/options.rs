use std::time::Duration;

use crate::{Effort, Provider, Wire};

/// What a [`Client`](crate::Client) talks to, and how. It has no `Debug`, since it holds a key.
#[derive(Clone)]
pub struct Options {
    pub provider: &'static Provider,
    /// The row's id, or the user's own name for the endpoint.
    pub provider_id: String,
    pub base_url: String,
    pub wire: Wire,
    pub model: String,
    pub key: Option<String>,
    /// Only what the user chose. Without it, a model that is known to reason gets `High`.
    pub effort: Option<Effort>,
    pub temperature: Option<f64>,
    pub stream: bool,
    pub headers: Vec<(String, String)>,
    /// Keeps a conversation on one of the provider's caches.
    pub session_id: String,
    /// The longest silence. Without it, the limit depends on what the model is doing.
    pub idle_timeout: Option<Duration>,
}

impl Options {
    pub fn new(provider: &'static Provider, model: impl Into<String>) -> Self {
        Self {
            provider,
            provider_id: provider.id.into(),
            base_url: provider.base_url.into(),
            wire: provider.wire,
            model: model.into(),
            key: None,
            effort: None,
            temperature: None,
            stream: true,
            headers: Vec::new(),
            session_id: String::new(),
            idle_timeout: None,
        }
    }
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum OptionsError {
    #[error("the provider `{0}` has no address of its own; set `base_url`")]
    NoBaseUrl(String),
    #[error("`base_url` must be an http:// or https:// address, such as http://localhost:11434/v1")]
    BaseUrl,
    #[error("the API key holds a character that no key has; enter it again with `nur auth login`")]
    Key,
    #[error("the header `{0}` has an invalid name or value")]
    Header(String),
    #[error("could not make an HTTP client: {0}")]
    Http(String),
}
