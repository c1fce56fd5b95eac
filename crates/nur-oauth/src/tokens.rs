use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::error::Error;

const TIMEOUT: Duration = Duration::from_secs(30);
const MAX_BODY: usize = 1 << 20;
/// A token is renewed this many seconds before it expires.
const MARGIN: u64 = 60;

/// What a token endpoint issued. It has no `Debug`, since all of it is secret.
#[derive(Clone, Serialize, Deserialize)]
pub struct Tokens {
    pub access_token: String,
    pub refresh_token: Option<String>,
    /// In seconds since 1970.
    pub renew_at: Option<u64>,
}

impl Tokens {
    pub fn from_answer(answer: &Value) -> Result<Self, Error> {
        let reason = ["/error_description", "/error/message", "/error"]
            .iter()
            .find_map(|at| answer.pointer(at)?.as_str());
        let access_token = answer["access_token"]
            .as_str()
            .ok_or_else(|| Error::denied(reason.unwrap_or("no token was issued")))?;
        Ok(Self {
            access_token: access_token.into(),
            refresh_token: answer["refresh_token"].as_str().map(String::from),
            renew_at: answer["expires_in"]
                .as_u64()
                .map(|life| unix_time().saturating_add(life - MARGIN.min(life / 2))),
        })
    }

    /// The tokens after an answer to a refresh, or `None` if no refresh will ever work again.
    pub fn refreshed(&self, answer: &Value) -> Result<Option<Self>, Error> {
        let code = answer["error"].as_str().or(answer["error"]["code"].as_str()).unwrap_or_default();
        if ["invalid_grant", "invalid_client", "token_expired"].contains(&code)
            || code.contains("refresh_token")
        {
            return Ok(None);
        }
        let new = Self::from_answer(answer)?;
        Ok(Some(Self { refresh_token: new.refresh_token.or_else(|| self.refresh_token.clone()), ..new }))
    }

    pub fn is_due(&self) -> bool {
        self.renew_at.is_some_and(|time| time <= unix_time())
    }
}

/// In seconds since 1970.
pub fn unix_time() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs()
}

/// Sends a request, with limits on its time and on the size of the answer.
pub async fn fetch(
    client: &reqwest::Client,
    mut request: reqwest::Request,
) -> Result<http::Response<Vec<u8>>, Error> {
    *request.timeout_mut() = Some(TIMEOUT);
    let mut response = client.execute(request).await.map_err(network)?;
    let mut whole = http::Response::new(Vec::new());
    *whole.status_mut() = response.status();
    *whole.headers_mut() = response.headers().clone();
    while let Some(chunk) = response.chunk().await.map_err(network)? {
        whole.body_mut().extend(chunk);
        if whole.body().len() > MAX_BODY {
            return Err(Error::Network("the answer is over 1 MB".into()));
        }
    }
    Ok(whole)
}

/// A token endpoint's answer, which may be a refusal.
pub async fn fetch_json(request: reqwest::RequestBuilder) -> Result<Value, Error> {
    let (client, request) = request.header("accept", "application/json").build_split();
    let response = fetch(&client, request.map_err(network)?).await?;
    let status = response.status();
    let is_answer = !status.is_server_error() && status != http::StatusCode::TOO_MANY_REQUESTS;
    let answer = serde_json::from_slice(response.body()).ok().filter(|_| is_answer);
    answer.ok_or_else(|| Error::Network(format!("the token endpoint answered HTTP {status}")))
}

fn network(error: reqwest::Error) -> Error {
    Error::Network(nur_http::root_cause(&error.without_url()))
}
