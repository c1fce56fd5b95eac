//! Finding a server's authorization server.

use std::sync::Arc;

use nur_address::Scope;
use nur_oauth::fetch;
use rmcp::transport::{
    AuthError, AuthorizationManager, OAuthHttpClient, OAuthHttpClientError, OAuthHttpClientFuture,
    OAuthHttpRequest, auth::AuthorizationMetadata,
};
use url::Url;

use super::{Account, Client, failed};
use crate::Error;

impl Account {
    pub(super) async fn discover(&self) -> Result<(AuthorizationManager, AuthorizationMetadata), Error> {
        let http = Arc::new(Http(self.http.clone()));
        let manager = AuthorizationManager::new_with_oauth_http_client(self.url.clone(), http).await;
        let mut manager = manager.map_err(|error| failed(&error))?;
        let challenge = self.challenge.lock().clone();
        let metadata = match manager.resolve_metadata_from_challenge(challenge.as_deref()).await {
            Ok(found) => found.metadata,
            Err(AuthError::AuthorizationServerMismatch { expected_issuer, received_issuer })
                if self.is_own(&expected_issuer) && self.is_own(&received_issuer) =>
            {
                self.own_metadata().await.map_err(|error| failed(&*error))?
            }
            Err(error) => return Err(failed(&error)),
        };
        self.require_safe(&metadata.token_endpoint)?;
        manager.set_metadata(metadata.clone());
        Ok((manager, metadata))
    }

    fn is_own(&self, address: &str) -> bool {
        Url::parse(address).is_ok_and(|url| url.origin() == self.url.origin())
    }

    /// By the rules of March 2025, a server that issues its own tokens keeps the metadata at its
    /// root, whatever path the issuer has. `rmcp` takes that for a mismatch.
    async fn own_metadata(&self) -> Result<AuthorizationMetadata, OAuthHttpClientError> {
        let request = self.http.get(self.url.join("/.well-known/oauth-authorization-server")?).build()?;
        Ok(serde_json::from_slice(fetch(&self.http, request).await?.body())?)
    }

    /// Credentials cross no network in the clear, unless the user chose a server that does.
    pub(super) fn require_safe(&self, address: &str) -> Result<(), Error> {
        let is_near = |url: &Url| {
            (self.url.scheme() == "http" && url.host() == self.url.host())
                || url.host_str().map(Scope::of_host) == Some(Scope::Local)
        };
        match Url::parse(address) {
            Ok(url) if url.scheme() == "https" || url.scheme() == "http" && is_near(&url) => Ok(()),
            _ => Err(Error::Login(format!("{address} is not an HTTPS address"))),
        }
    }
}

impl Client {
    pub(super) fn new(id: String, secret: Option<String>, server: &AuthorizationMetadata) -> Self {
        let methods = server.additional_fields.get("token_endpoint_auth_methods_supported");
        let has = |method: &str| {
            methods.and_then(|all| all.as_array()).is_some_and(|all| all.contains(&method.into()))
        };
        let token_url = server.token_endpoint.clone();
        let issuer = server.issuer.clone().unwrap_or_else(|| token_url.clone());
        Self {
            id,
            secret,
            secret_in_body: has("client_secret_post") && !has("client_secret_basic"),
            issuer,
            token_url,
        }
    }
}

struct Http(reqwest::Client);

impl OAuthHttpClient for Http {
    fn execute(&self, request: OAuthHttpRequest) -> OAuthHttpClientFuture<'_> {
        Box::pin(async move { Ok(fetch(&self.0, request.request.try_into()?).await?) })
    }
}
