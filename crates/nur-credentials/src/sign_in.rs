use nur_model::async_trait;
use nur_oauth::{Callback, Error};
use url::Url;

/// A sign-in that is waiting for the person.
pub struct SignIn {
    pub(crate) url: Url,
    pub(crate) callback: Callback,
    pub(crate) exchange: Box<dyn Exchange>,
}

/// How a provider turns the address that the browser came back to into credentials.
#[async_trait]
pub(crate) trait Exchange: Send + Sync {
    async fn exchange(&self, callback: &Url) -> Result<SignedIn, Error>;
}

/// It has no `Debug`, since it may hold a key.
pub enum SignedIn {
    /// The tokens are saved.
    Account { email: Option<String> },
    /// A lasting key, for the caller to save.
    Key(String),
}

impl SignIn {
    /// The page for the person to open.
    pub fn url(&self) -> &str {
        self.url.as_str()
    }

    /// Waits for a browser on this machine to come back.
    pub async fn browser(&self) -> Result<Url, Error> {
        self.callback.wait().await
    }

    /// Takes the address that a browser on another machine ended at.
    pub fn pasted(&self, text: &str) -> Result<Url, Error> {
        self.callback.pasted(text)
    }

    pub async fn finish(&self, callback: &Url) -> Result<SignedIn, Error> {
        self.exchange.exchange(callback).await
    }
}

pub(crate) fn http_client(site: &str) -> Result<reqwest::Client, Error> {
    let is_local = nur_providers::is_loopback(site);
    if !is_local && !site.starts_with("https://") {
        return Err(Error::Network(format!("{site} is not an HTTPS address")));
    }
    let builder = if is_local { nur_http::builder().no_proxy() } else { nur_http::builder() };
    builder.build().map_err(|error| Error::Network(nur_http::root_cause(&error)))
}

pub(crate) fn page(site: &str, path: &str, query: &[(&str, &str)]) -> Result<Url, Error> {
    http_client(site)?;
    Url::parse_with_params(&format!("{site}{path}"), query)
        .map_err(|error| Error::Network(format!("{site}: {error}")))
}
