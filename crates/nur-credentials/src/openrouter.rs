use nur_model::async_trait;
use nur_oauth::{Callback, Error, Pkce, fetch_json, parameter, random_token};
use serde_json::json;
use url::Url;

use crate::sign_in::{Exchange, SignIn, SignedIn, http_client, page};

const SITE: &str = "https://openrouter.ai";

/// Starts OpenRouter's sign-in, which ends in a key. `site` is in place of OpenRouter's own.
pub async fn sign_in_to_openrouter(site: Option<&str>) -> Result<SignIn, Error> {
    let site = site.unwrap_or(SITE).trim_end_matches('/');
    // OpenRouter sends no `state` back, so the path does its work.
    let callback = Callback::listen(0, &format!("/callback/{}", random_token()?)).await?;
    let pkce = Pkce::new()?;
    let query = [
        ("callback_url", callback.redirect_uri()),
        ("code_challenge", &pkce.challenge),
        ("code_challenge_method", "S256"),
    ];
    let url = page(site, "/auth", &query)?;
    Ok(SignIn { url, callback, exchange: Box::new(KeyExchange { site: site.into(), pkce }) })
}

struct KeyExchange {
    site: String,
    pkce: Pkce,
}

#[async_trait]
impl Exchange for KeyExchange {
    async fn exchange(&self, callback: &Url) -> Result<SignedIn, Error> {
        let code = parameter(callback, "code");
        let body =
            json!({ "code": code, "code_verifier": self.pkce.verifier, "code_challenge_method": "S256" });
        let answer =
            fetch_json(http_client(&self.site)?.post(format!("{}/api/v1/auth/keys", self.site)).json(&body))
                .await?;
        match answer["key"].as_str().filter(|key| !key.is_empty()) {
            Some(key) => Ok(SignedIn::Key(key.into())),
            None => Err(Error::denied(answer["error"]["message"].as_str().unwrap_or("no key was issued"))),
        }
    }
}
