//! OAuth for one server. `rmcp` finds the authorization server and runs the browser's flow. Keeping
//! and renewing the token is done here, so that processes which share it renew it once.

mod browser;
mod discovery;
mod store;
mod token;

use std::{collections::BTreeSet, path::PathBuf, sync::Arc};

use parking_lot::Mutex;
use rmcp::transport::WWWAuthenticateParams;
pub use store::Logins;
use url::Url;

use self::store::{Client, Login};
use crate::Error;

/// All of it is optional: by default the client registers itself, and the person uses a browser.
#[derive(Clone, Default)]
pub struct OAuth {
    pub grant: Grant,
    /// Of a client that was registered by hand.
    pub client_id: Option<String>,
    pub client_secret: Option<String>,
    /// A PKCS #8 key in PEM, P-256 or RSA, which signs an assertion in place of a secret.
    pub private_key_file: Option<PathBuf>,
    /// A document that describes the client, and serves as its id where that is supported.
    pub client_metadata_url: Option<String>,
    /// Empty for those that the server asks for.
    pub scopes: Vec<String>,
    /// Where the browser comes back to. Zero for any free port.
    pub callback_port: u16,
}

#[derive(Clone, Default)]
pub enum Grant {
    #[default]
    Browser,
    /// The client acts for itself, with nobody there.
    ClientCredentials,
    /// A token from the organisation's identity provider is exchanged for one of the server's.
    IdentityProvider { token_url: String, client_id: String, id_token: String },
}

pub(crate) struct Account {
    url: Url,
    options: OAuth,
    logins: Logins,
    /// Follows no redirect.
    http: reqwest::Client,
    /// The server's last `WWW-Authenticate` header.
    challenge: Mutex<Option<String>>,
}

impl Account {
    pub(crate) fn new(url: Url, options: OAuth, logins: Logins, http: reqwest::Client) -> Self {
        Self { url, options, logins, http, challenge: Mutex::default() }
    }

    pub(crate) async fn token(self: &Arc<Self>) -> Result<Option<String>, Error> {
        match self.logins.load(&self.url)? {
            Some(login) if login.tokens.is_due() => {
                // It is due a little early, so it may still serve if no new one can be had.
                let renewed = self.renew(Some(&login.tokens.access_token)).await.ok().flatten();
                Ok(renewed.or(Some(login.tokens.access_token)))
            }
            login => Ok(login.map(|login| login.tokens.access_token)),
        }
    }

    /// Remembers why the server turned a request away. Scopes that it wants are saved, since the
    /// login that asks for them may run in another process.
    pub(crate) async fn note(&self, challenge: &str) -> Result<(), Error> {
        *self.challenge.lock() = Some(challenge.into());
        let parsed = WWWAuthenticateParams::parse(challenge, &self.url);
        if let Some(scopes) = parsed.scope.as_ref().filter(|_| parsed.is_insufficient_scope()) {
            let lock = self.logins.lock(&self.url).await?;
            if let Some(mut login) = self.logins.load(&self.url)? {
                login.scopes.extend(scopes.split_whitespace().map(String::from));
                lock.save(&login)?;
            }
        }
        Ok(())
    }

    /// A token to replace `old`, or `None` if that takes a person.
    pub(crate) async fn renew(self: &Arc<Self>, old: Option<&str>) -> Result<Option<String>, Error> {
        let account = self.clone();
        let old = old.map(String::from);
        // A task of its own: were the caller to give up half way, a spent refresh token would be left.
        tokio::spawn(async move { account.renew_once(old).await }).await.map_err(|error| failed(&error))?
    }

    async fn renew_once(&self, old: Option<String>) -> Result<Option<String>, Error> {
        let is_attended = matches!(self.options.grant, Grant::Browser);
        if is_attended && old.is_none() {
            return Ok(None);
        }
        let lock = self.logins.lock(&self.url).await?;
        let renewed = match self.logins.load(&self.url)? {
            Some(login) if Some(&login.tokens.access_token) != old.as_ref() => {
                return Ok(Some(login.tokens.access_token));
            }
            _ if !is_attended => Some(self.log_in_unattended().await?),
            Some(login) => self.refresh(login).await?,
            None => None,
        };
        if let Some(login) = &renewed {
            lock.save(login)?;
        }
        Ok(renewed.map(|login| login.tokens.access_token))
    }

    pub(crate) async fn log_in(&self, visit: impl FnOnce(&str)) -> Result<(), Error> {
        let login = match self.options.grant {
            Grant::Browser => self.log_in_with_browser(visit).await?,
            _ => self.log_in_unattended().await?,
        };
        Ok(self.logins.lock(&self.url).await?.save(&login)?)
    }

    /// Those configured, or else `offered`, and all that an earlier login had or was found to lack.
    fn scopes(&self, offered: Vec<String>) -> Result<BTreeSet<String>, Error> {
        let wanted = if self.options.scopes.is_empty() { offered } else { self.options.scopes.clone() };
        Ok(self.logins.load(&self.url)?.into_iter().flat_map(|login| login.scopes).chain(wanted).collect())
    }
}

impl From<nur_oauth::Error> for Error {
    fn from(error: nur_oauth::Error) -> Self {
        Self::Login(error.to_string())
    }
}

fn failed(error: &(dyn std::error::Error + 'static)) -> Error {
    let said = error.to_string();
    let cause = nur_http::root_cause(error);
    Error::Login(if said.contains(&cause) { said } else { format!("{said}: {cause}") })
}
