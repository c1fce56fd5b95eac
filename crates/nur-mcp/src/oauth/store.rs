//! Saved logins: a private file for each server's URL.

use std::{collections::BTreeSet, path::PathBuf};

use nur_oauth::{Lock, Store, Tokens};
use ring::digest::{SHA256, digest};
use serde::{Deserialize, Serialize};
use url::Url;

use crate::Error;

#[derive(Serialize, Deserialize)]
pub(super) struct Login {
    pub client: Client,
    /// The server, as tokens for it name it.
    pub resource: String,
    pub scopes: BTreeSet<String>,
    #[serde(flatten)]
    pub tokens: Tokens,
}

/// How to speak to the token endpoint.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Client {
    pub id: String,
    /// One that registration issued. A configured secret is not copied here.
    pub secret: Option<String>,
    pub secret_in_body: bool,
    pub issuer: String,
    pub token_url: String,
}

/// The directory of saved logins. It is made when first needed.
#[derive(Clone, Debug)]
pub struct Logins(Store);

impl Logins {
    pub fn new(directory: impl Into<PathBuf>) -> Self {
        Self(Store::new(directory))
    }

    /// Removes the login for a server, and says whether there was one.
    pub async fn forget(&self, url: &str) -> Result<bool, Error> {
        let Ok(url) = Url::parse(url) else { return Ok(false) };
        Ok(self.lock(&url).await?.remove()?)
    }

    pub(super) fn load(&self, url: &Url) -> Result<Option<Login>, Error> {
        Ok(self.0.load(&name(url))?)
    }

    pub(super) async fn lock(&self, url: &Url) -> Result<Lock, Error> {
        Ok(self.0.lock(&name(url)).await?)
    }
}

fn name(url: &Url) -> String {
    digest(&SHA256, url.as_str().as_bytes()).as_ref()[..16].iter().map(|byte| format!("{byte:02x}")).collect()
}
