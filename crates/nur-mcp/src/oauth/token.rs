//! Requests to a token endpoint.

use std::{collections::BTreeSet, path::Path};

use base64::{
    Engine,
    engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD},
};
use ring::{
    rand::{self, SystemRandom},
    signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair, RSA_PKCS1_SHA256, RsaKeyPair},
};
use serde_json::{Value, json};
use url::form_urlencoded::byte_serialize;

use super::{Account, Client, Grant, Login, discovery::fetch, failed, store::now};
use crate::Error;

/// A token is renewed this many seconds before it expires.
const MARGIN: u64 = 30;

type Form<'a> = Vec<(&'a str, &'a str)>;

impl Login {
    /// `answer` is a token endpoint's.
    pub(super) fn new(
        client: Client,
        resource: String,
        scopes: BTreeSet<String>,
        answer: &Value,
    ) -> Result<Self, Error> {
        let access_token = access_token(answer)?.into();
        let refresh_token = answer["refresh_token"].as_str().map(String::from);
        let renew_at =
            answer["expires_in"].as_u64().map(|life| now().saturating_add(life - MARGIN.min(life / 2)));
        Ok(Self { client, resource, scopes, access_token, refresh_token, renew_at })
    }
}

fn access_token(answer: &Value) -> Result<&str, Error> {
    let reason = ["error_description", "error"].into_iter().find_map(|key| answer[key].as_str());
    answer["access_token"]
        .as_str()
        .ok_or_else(|| Error::Login(reason.unwrap_or("no token was issued").into()))
}

impl Account {
    /// `None` if the login cannot be refreshed, now or later.
    pub(super) async fn refresh(&self, old: Login) -> Result<Option<Login>, Error> {
        let Some(token) = old.refresh_token else { return Ok(None) };
        let form =
            vec![("grant_type", "refresh_token"), ("refresh_token", &token), ("resource", &old.resource)];
        let answer = self.ask_as(&old.client, form).await?;
        if answer["error"] == "invalid_grant" || answer["error"] == "invalid_client" {
            return Ok(None);
        }
        let mut new = Login::new(old.client, old.resource, old.scopes, &answer)?;
        new.refresh_token.get_or_insert(token);
        Ok(Some(new))
    }

    pub(super) async fn log_in_unattended(&self) -> Result<Login, Error> {
        let id =
            self.options.client_id.clone().ok_or_else(|| Error::Login("it needs a `client_id`".into()))?;
        let (manager, server) = self.discover().await?;
        let mut scopes = self.scopes(manager.select_initial_scopes(&[]).await)?;
        scopes.remove("offline_access");
        let (client, scope) = (Client::new(id, None, &server), Vec::from_iter(scopes.clone()).join(" "));
        let mut form = vec![("resource", self.url.as_str())];
        form.extend((!scope.is_empty()).then_some(("scope", &*scope)));
        let exchanged;
        if let Grant::IdentityProvider { token_url, client_id, id_token } = &self.options.grant {
            self.require_safe(token_url)?;
            let exchange = [
                ("grant_type", "urn:ietf:params:oauth:grant-type:token-exchange"),
                ("requested_token_type", "urn:ietf:params:oauth:token-type:id-jag"),
                ("subject_token_type", "urn:ietf:params:oauth:token-type:id_token"),
                ("subject_token", id_token),
                ("client_id", client_id),
                ("audience", &client.issuer),
            ];
            exchanged = self.send(self.http.post(token_url).form(&[&form[..], &exchange].concat())).await?;
            form.push(("grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer"));
            form.push(("assertion", access_token(&exchanged)?));
        } else {
            form.push(("grant_type", "client_credentials"));
        }
        let answer = self.ask_as(&client, form).await?;
        Login::new(client, self.url.to_string(), scopes, &answer)
    }

    /// Posts a form with the client's proof of who it is.
    async fn ask_as(&self, client: &Client, form: Form<'_>) -> Result<Value, Error> {
        let key = self.options.private_key_file.as_deref();
        let assertion = key.map(|key| assertion(client, key)).transpose()?;
        let (mut request, mut form) = (self.http.post(&client.token_url), form);
        let configured = self
            .options
            .client_secret
            .as_ref()
            .filter(|_| self.options.client_id.as_ref() == Some(&client.id));
        match (&assertion, client.secret.as_ref().or(configured)) {
            (Some(assertion), _) => form.extend([
                ("client_assertion_type", "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"),
                ("client_assertion", assertion),
            ]),
            (None, Some(secret)) if client.secret_in_body => {
                form.extend([("client_id", &*client.id), ("client_secret", secret)]);
            }
            (None, Some(secret)) => {
                let encode = |text: &str| byte_serialize(text.as_bytes()).collect::<String>();
                request = request.basic_auth(encode(&client.id), Some(encode(secret)));
            }
            (None, None) => form.push(("client_id", &client.id)),
        }
        self.send(request.form(&form)).await
    }

    async fn send(&self, request: reqwest::RequestBuilder) -> Result<Value, Error> {
        let request = request.header("accept", "application/json").build().map_err(|error| failed(&error))?;
        let response = fetch(&self.http, request).await.map_err(|error| failed(&*error))?;
        serde_json::from_slice(response.body())
            .map_err(|_| Error::Login(format!("the token endpoint answered HTTP {}", response.status())))
    }
}

/// A signed statement of who the client is, as RFC 7523 has it.
fn assertion(client: &Client, key_file: &Path) -> Result<String, Error> {
    let unusable = |why: &dyn std::fmt::Display| Error::Login(format!("{}: {why}", key_file.display()));
    let pem = std::fs::read_to_string(key_file).map_err(|error| unusable(&error))?;
    sign(client, &pem).ok_or_else(|| unusable(&"it must hold a P-256 or RSA key, as PKCS #8 in PEM"))
}

fn sign(client: &Client, pem: &str) -> Option<String> {
    let body = pem.split("-----").nth(2)?;
    let (der, random) =
        (STANDARD.decode(body.split_whitespace().collect::<String>()).ok()?, SystemRandom::new());
    let id = URL_SAFE_NO_PAD.encode(rand::generate::<[u8; 16]>(&random).ok()?.expose());
    let claims = json!({"iss": client.id, "sub": client.id, "aud": client.issuer, "iat": now(), "exp": now() + 300, "jti": id});
    let message = |algorithm: &str| {
        [&json!({"alg": algorithm, "typ": "JWT"}), &claims]
            .map(|part| URL_SAFE_NO_PAD.encode(part.to_string()))
            .join(".")
    };
    let (message, signature) = match EcdsaKeyPair::from_pkcs8(&ECDSA_P256_SHA256_FIXED_SIGNING, &der, &random)
    {
        Ok(key) => {
            let message = message("ES256");
            let signature = key.sign(&random, message.as_bytes()).ok()?.as_ref().to_vec();
            (message, signature)
        }
        Err(_) => {
            let (key, message) = (RsaKeyPair::from_pkcs8(&der).ok()?, message("RS256"));
            let mut signature = vec![0; key.public().modulus_len()];
            key.sign(&RSA_PKCS1_SHA256, &random, message.as_bytes(), &mut signature).ok()?;
            (message, signature)
        }
    };
    Some(format!("{message}.{}", URL_SAFE_NO_PAD.encode(signature)))
}
