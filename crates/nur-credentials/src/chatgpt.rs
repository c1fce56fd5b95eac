//! Sign in with ChatGPT, by OpenAI's flow for open-source apps that run on the user's machine.

use std::{path::PathBuf, sync::Arc};

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use nur_model::async_trait;
use nur_oauth::{Callback, Error, Pkce, Store, Tokens, fetch, fetch_json, parameter, random_token};
use nur_providers::{Credentials, CredentialsError};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::Url;

use crate::sign_in::{Exchange, SignIn, SignedIn, http_client, page};

const ISSUER: &str = "https://auth.openai.com";
const API: &str = "https://api.openai.com/v1";
/// Asks OpenAI to register a client, whose own id comes back in the callback.
const NEW_CLIENT: &str = "dynamic_agent_client";
const PLAN_SCOPE: &str = "chatgpt.tokens.use.direct";
const OTHER_SCOPES: &str = "openid profile email offline_access resource.invoke";
const LOGIN: &str = "chatgpt";
const HOST: &str = "host";
const SIGN_IN_AGAIN: &str = "Run `nur auth login --provider chatgpt`, or use /login.";

/// The account that is saved in a directory. Any number of processes may use it at once.
#[derive(Clone)]
pub struct ChatGpt {
    store: Store,
    issuer: String,
    api: String,
    on_secret: Arc<dyn Fn(&str) + Send + Sync>,
}

#[derive(Serialize, Deserialize)]
struct Login {
    issuer: String,
    /// The one address that the tokens may go to.
    api: String,
    client_id: String,
    email: Option<String>,
    /// `None` once the server has ended the sign-in. The client is kept for the next.
    tokens: Option<Tokens>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SignedOut {
    WasNotSignedIn,
    Revoked,
    /// The tokens are gone from this machine, and the server did not confirm that they are void.
    Locally,
}

impl ChatGpt {
    /// `on_secret` is told each token, so that the caller can keep it out of its output.
    pub fn new(directory: impl Into<PathBuf>, on_secret: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Self {
            store: Store::new(directory),
            issuer: ISSUER.into(),
            api: API.into(),
            on_secret: Arc::new(on_secret),
        }
    }

    /// For a stand-in for OpenAI. A sign-in at one issuer and API is of no use at another.
    pub fn at(self, issuer: &str, api: &str) -> Self {
        Self { issuer: issuer.trim_end_matches('/').into(), api: api.trim_end_matches('/').into(), ..self }
    }

    /// Whether the tokens may be sent to this base URL.
    pub fn serves(&self, base_url: &str) -> bool {
        base_url.trim().trim_end_matches('/') == self.api
    }

    pub fn is_signed_in(&self) -> bool {
        self.login().is_ok_and(|login| login.is_some_and(|login| login.tokens.is_some()))
    }

    fn login(&self) -> Result<Option<Login>, Error> {
        let login = self.store.load::<Login>(LOGIN)?;
        for tokens in login.iter().flat_map(|login| &login.tokens) {
            [&tokens.access_token]
                .into_iter()
                .chain(&tokens.refresh_token)
                .for_each(|token| (self.on_secret)(token));
        }
        Ok(login.filter(|login| login.issuer == self.issuer && login.api == self.api))
    }

    pub async fn sign_in(&self) -> Result<SignIn, Error> {
        let state = random_token()?;
        let callback = Callback::listen(0, "/auth/callback").await?.expecting_state(&state);
        let pending = Pending {
            account: self.clone(),
            client_id: self.login()?.map(|login| login.client_id),
            redirect_uri: callback.redirect_uri().into(),
            nonce: random_token()?,
            pkce: Pkce::new()?,
        };
        let host_id = self.host_id().await?;
        let scope = format!("{OTHER_SCOPES} {PLAN_SCOPE}");
        let mut query = vec![
            ("response_type", "code"),
            ("client_id", pending.client_id.as_deref().unwrap_or(NEW_CLIENT)),
            ("ext_agent_host_id", &host_id),
            ("redirect_uri", &pending.redirect_uri),
            ("resource", &self.api),
            ("scope", &scope),
            ("state", &state),
            ("nonce", &pending.nonce),
            ("code_challenge", &pending.pkce.challenge),
            ("code_challenge_method", "S256"),
        ];
        query.extend(pending.client_id.is_none().then_some(("agent_name_hint", "nur")));
        let url = page(&self.issuer, "/api/accounts/authorize", &query)?;
        Ok(SignIn { url, callback, exchange: Box::new(pending) })
    }

    /// Names this installation, through every sign-in and sign-out.
    async fn host_id(&self) -> Result<String, Error> {
        let lock = self.store.lock(HOST).await?;
        if let Some(id) = lock.load()? {
            return Ok(id);
        }
        let id = uuid::Uuid::new_v4().urn().to_string();
        lock.save(&id)?;
        Ok(id)
    }

    pub async fn sign_out(&self) -> Result<SignedOut, Error> {
        if !self.store.path(LOGIN).exists() {
            return Ok(SignedOut::WasNotSignedIn);
        }
        let lock = self.store.lock(LOGIN).await?;
        let login = lock.load::<Login>()?;
        lock.remove()?;
        drop(lock);
        match login {
            Some(login) if login.tokens.is_some() && revoke(&login).await.is_none() => Ok(SignedOut::Locally),
            _ => Ok(SignedOut::Revoked),
        }
    }

    async fn ask_for_tokens(&self, client_id: &str, grant: &[(&str, &str)]) -> Result<Value, Error> {
        let form = [grant, &[("client_id", client_id), ("resource", &self.api)]].concat();
        fetch_json(
            http_client(&self.issuer)?.post(format!("{}/api/accounts/oauth/token", self.issuer)).form(&form),
        )
        .await
    }

    /// A token to replace `old`, or `None` if that takes a person.
    async fn renew(self, old: String) -> Result<Option<String>, Error> {
        let lock = self.store.lock(LOGIN).await?;
        let Some(mut login) = self.login()? else { return Ok(None) };
        let Some(tokens) = &login.tokens else { return Ok(None) };
        // Another process may have renewed it while this one waited for the lock.
        if tokens.access_token != old {
            return Ok(Some(tokens.access_token.clone()));
        }
        let Some(refresh_token) = &tokens.refresh_token else { return Ok(None) };
        tracing::debug!("renewing the ChatGPT sign-in");
        let grant = [("grant_type", "refresh_token"), ("refresh_token", refresh_token)];
        login.tokens = tokens.refreshed(&self.ask_for_tokens(&login.client_id, &grant).await?)?;
        lock.save(&login)?;
        Ok(self.login()?.and_then(|login| login.tokens).map(|tokens| tokens.access_token))
    }
}

async fn revoke(login: &Login) -> Option<()> {
    let token = login.tokens.as_ref()?.refresh_token.as_ref()?;
    let http = http_client(&login.issuer).ok()?;
    let metadata =
        fetch_json(http.get(format!("{}/.well-known/openid-configuration", login.issuer))).await.ok()?;
    let endpoint = metadata["revocation_endpoint"]
        .as_str()
        .filter(|url| url.starts_with(&format!("{}/", login.issuer)))?;
    let form =
        [("token", token.as_str()), ("token_type_hint", "refresh_token"), ("client_id", &login.client_id)];
    let response = fetch(&http, http.post(endpoint).form(&form).build().ok()?).await.ok()?;
    response.status().is_success().then_some(())
}

#[async_trait]
impl Credentials for ChatGpt {
    async fn key(&self, rejected: Option<&str>) -> Result<String, CredentialsError> {
        let denied = |cause: &str| CredentialsError::Denied(format!("{cause}. {SIGN_IN_AGAIN}"));
        let login = self.login().map_err(|error| denied(&error.to_string()))?;
        let tokens =
            login.and_then(|login| login.tokens).ok_or_else(|| denied("You are not signed in to ChatGPT"))?;
        let is_rejected = rejected == Some(&tokens.access_token);
        if !is_rejected && !tokens.is_due() {
            return Ok(tokens.access_token);
        }
        // A task of its own: were the caller to give up half way, a spent refresh token would be left.
        let renewal = tokio::spawn(self.clone().renew(tokens.access_token.clone())).await;
        match renewal.unwrap_or_else(|error| Err(Error::Network(error.to_string()))) {
            Ok(Some(token)) => Ok(token),
            Ok(None) => Err(denied("The ChatGPT sign-in has ended")),
            // It is due a little early, so it may still serve.
            Err(_) if !is_rejected => Ok(tokens.access_token),
            Err(Error::Denied(reason)) => {
                Err(denied(&format!("The ChatGPT sign-in could not be renewed ({reason})")))
            }
            Err(error) => {
                Err(CredentialsError::Unavailable(format!("could not renew the ChatGPT sign-in: {error}")))
            }
        }
    }

    fn fix(&self) -> String {
        SIGN_IN_AGAIN.into()
    }
}

struct Pending {
    account: ChatGpt,
    /// Of an earlier sign-in.
    client_id: Option<String>,
    redirect_uri: String,
    nonce: String,
    pkce: Pkce,
}

#[async_trait]
impl Exchange for Pending {
    async fn exchange(&self, callback: &Url) -> Result<SignedIn, Error> {
        let ChatGpt { store, issuer, api, .. } = &self.account;
        let client_id = self.client_id.clone().or_else(|| parameter(callback, "client_id"));
        let client_id = client_id.ok_or_else(|| Error::denied("OpenAI registered no client"))?;
        let code = parameter(callback, "code").unwrap_or_default();
        let grant = [
            ("grant_type", "authorization_code"),
            ("code", &code),
            ("code_verifier", &self.pkce.verifier),
            ("redirect_uri", &self.redirect_uri),
        ];
        let answer = self.account.ask_for_tokens(&client_id, &grant).await?;
        let tokens = Tokens::from_answer(&answer)?;
        let claims = claims(answer["id_token"].as_str().unwrap_or_default()).unwrap_or_default();
        if claims.get("nonce").is_some_and(|nonce| *nonce != self.nonce) {
            return Err(Error::denied("the answer belongs to another sign-in"));
        }
        if answer["scope"]
            .as_str()
            .is_some_and(|granted| !granted.split(' ').any(|scope| scope == PLAN_SCOPE))
        {
            return Err(Error::denied(
                "the use of your ChatGPT plan was not allowed, or your plan does not offer it",
            ));
        }
        let email = claims["email"].as_str().map(|email| email.replace(char::is_control, ""));
        let login = Login {
            issuer: issuer.clone(),
            api: api.clone(),
            client_id,
            email: email.clone(),
            tokens: Some(tokens),
        };
        store.lock(LOGIN).await?.save(&login)?;
        Ok(SignedIn::Account { email })
    }
}

/// The token came straight from its issuer over TLS, which OpenID Connect takes in place of its signature.
fn claims(id_token: &str) -> Option<Value> {
    serde_json::from_slice(&URL_SAFE_NO_PAD.decode(id_token.split('.').nth(1)?).ok()?).ok()
}
