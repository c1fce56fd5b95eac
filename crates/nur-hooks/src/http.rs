//! Hooks that are HTTP requests.

use std::time::Duration;

use reqwest::{
    Method, Url,
    header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue},
};

use crate::outcome::Outcome;

const MAX_RESPONSE_BYTES: usize = 4 << 20;

#[derive(Clone, Debug)]
pub(crate) struct Target {
    url: Url,
    method: Method,
    headers: HeaderMap,
}

impl Target {
    pub(crate) fn new(url: &str, method: &str, headers: &[(String, String)]) -> Result<Self, String> {
        let mut map = HeaderMap::from_iter([(CONTENT_TYPE, HeaderValue::from_static("application/json"))]);
        for (name, value) in headers {
            let name =
                HeaderName::try_from(name.trim()).map_err(|_| format!("`{name}` is not a header's name"))?;
            let value =
                HeaderValue::try_from(value).map_err(|_| format!("the header `{name}` is not one line"))?;
            map.insert(name, value);
        }
        Ok(Self {
            url: url.parse().map_err(|error| format!("its URL is not valid: {error}"))?,
            method: method.to_uppercase().parse().map_err(|_| format!("`{method}` is not a method"))?,
            headers: map,
        })
    }

    pub(crate) async fn send(&self, body: Vec<u8>, timeout: Duration) -> Outcome {
        self.exchange(body, timeout).await.unwrap_or_else(|error| {
            if error.is_timeout() {
                Outcome::failed(format!("timed out after {timeout:?}"))
            } else {
                Outcome::failed(format!("could not be reached ({})", nur_http::root_cause(&error)))
            }
        })
    }

    async fn exchange(&self, body: Vec<u8>, timeout: Duration) -> reqwest::Result<Outcome> {
        let client = nur_http::builder().timeout(timeout).build()?;
        let request = client.request(self.method.clone(), self.url.clone()).headers(self.headers.clone());
        let mut response = request.body(body).send().await?;
        let mut bytes = Vec::new();
        while let Some(chunk) = response.chunk().await? {
            bytes.extend_from_slice(&chunk);
            if bytes.len() > MAX_RESPONSE_BYTES {
                return Ok(Outcome::failed(format!("answered with over {} MB", MAX_RESPONSE_BYTES >> 20)));
            }
        }
        let status = response.status();
        let output = String::from_utf8_lossy(&bytes).into_owned();
        Ok(if status.is_success() {
            Outcome::Success(output)
        } else {
            Outcome::Failure {
                code: None,
                how: format!("answered {status}"),
                stderr: output,
                stdout: String::new(),
            }
        })
    }
}
