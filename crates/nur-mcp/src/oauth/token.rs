//! Requests to a token endpoint.

use std::path::Path;

use base64::{
    Engine,
    engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD},
};
use nur_oauth::{Tokens, fetch_json, random_token, unix_time};
use ring::{
    rand::SystemRandom,
    signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair, RSA_PKCS1_SHA256, RsaKeyPair},
};
use serde_json::{Value, json};
use url::form_urlencoded::byte_serialize;

use super::{Account, Client, Grant, Login};
use crate::Error;

type Form<'a> = Vec<(&'a str, &'a str)>;

impl Account {
    /// `None` if the login cannot be refreshed, now or later.
    pub(super) async fn refresh(&self, old: Login) -> Result<Option<Login>, Error> {
        let Some(token) = &old.tokens.refresh_token else { return Ok(None) };
        let form =
            vec![("grant_type", "refresh_token"), ("refresh_token", token), ("resource", &old.resource)];
        let answer = self.ask_as(&old.client, form).await?;
        Ok(old.tokens.refreshed(&answer)?.map(|tokens| Login { tokens, ..old }))
    }

    pub(super) async fn log_in_unattended(&self) -> Result<Login, Error> {
        let id =
            self.options.client_id.clone().ok_or_else(|| Error::Login("it needs a `client_id`".into()))?;
        let (manager, server) = self.discover().await?;
        let mut scopes = self.scopes(manager.select_initial_scopes(&[]).await)?;
        scopes.remove("offline_access");
        let client = Client::new(id, None, &server);
        let scope = Vec::from_iter(scopes.clone()).join(" ");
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
            let answer = fetch_json(self.http.post(token_url).form(&[&form[..], &exchange].concat())).await?;
            exchanged = Tokens::from_answer(&answer)?;
            form.push(("grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer"));
            form.push(("assertion", &exchanged.access_token));
        } else {
            form.push(("grant_type", "client_credentials"));
        }
        let tokens = Tokens::from_answer(&self.ask_as(&client, form).await?)?;
        Ok(Login { client, resource: self.url.to_string(), scopes, tokens })
    }

    /// Posts a form with the client's proof of who it is.
    async fn ask_as(&self, client: &Client, form: Form<'_>) -> Result<Value, Error> {
        let key = self.options.private_key_file.as_deref();
        let assertion = key.map(|key| assertion(client, key)).transpose()?;
        let mut request = self.http.post(&client.token_url);
        let mut form = form;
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
        Ok(fetch_json(request.form(&form)).await?)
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
    let der = STANDARD.decode(body.split_whitespace().collect::<String>()).ok()?;
    let random = SystemRandom::new();
    let id = random_token().ok()?;
    let now = unix_time();
    let claims = json!({"iss": client.id, "sub": client.id, "aud": client.issuer, "iat": now, "exp": now + 300, "jti": id});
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
            let key = RsaKeyPair::from_pkcs8(&der).ok()?;
            let message = message("RS256");
            let mut signature = vec![0; key.public().modulus_len()];
            key.sign(&RSA_PKCS1_SHA256, &random, message.as_bytes(), &mut signature).ok()?;
            (message, signature)
        }
    };
    Some(format!("{message}.{}", URL_SAFE_NO_PAD.encode(signature)))
}
