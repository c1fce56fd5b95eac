//! An address, and the headers that go to it and nowhere else.

use std::time::Duration;

use nur_address::Scope;
use reqwest::{
    Method, RequestBuilder,
    header::{HeaderMap, HeaderName, HeaderValue},
};
use url::Url;

use crate::{Options, OptionsError, Wire, catalog::Quirk};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);

/// Whether a URL names this machine.
pub fn is_loopback(url: &str) -> bool {
    Url::parse(url.trim()).is_ok_and(|url| url.host_str().map(Scope::of_host) == Some(Scope::Local))
}

pub(crate) struct Endpoint {
    http: reqwest::Client,
    base: Url,
    headers: HeaderMap,
}

impl Endpoint {
    pub(crate) fn new(options: &Options) -> Result<Self, OptionsError> {
        let (base, headers) = (base_url(options)?, headers(options)?);
        let mut builder = nur_http::builder().connect_timeout(CONNECT_TIMEOUT).retry(reqwest::retry::never());
        if is_loopback(base.as_str()) {
            // A proxy would reach its own machine, not this one.
            builder = builder.no_proxy();
        }
        let http = builder.build().map_err(|error| OptionsError::Http(nur_http::root_cause(&error)))?;
        Ok(Self { http, base, headers })
    }

    /// `path` is below the base URL, or beside its `/v1` if it starts with a slash.
    pub(crate) fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let base = self.base.path().trim_end_matches('/');
        let mut url = self.base.clone();
        match path.starts_with('/') {
            true => url.set_path(&format!("{}{path}", base.trim_end_matches("/v1"))),
            false => url.set_path(&format!("{base}/{path}")),
        }
        self.http.request(method, url).headers(self.headers.clone())
    }

    /// The base URL without a password or query, for messages.
    pub(crate) fn address(&self) -> String {
        self.base.origin().ascii_serialization() + self.base.path().trim_end_matches('/')
    }
}

fn base_url(options: &Options) -> Result<Url, OptionsError> {
    let given = options.base_url.trim();
    if given.is_empty() {
        return Err(OptionsError::NoBaseUrl(options.provider_id.clone()));
    }
    let parsed = Url::parse(given).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let mut url = parsed.ok_or(OptionsError::BaseUrl)?;
    // People paste the whole address of the API, or only the host.
    let path = url.path().trim_end_matches('/');
    let path = path.strip_suffix(&format!("/{}", options.wire.path())).unwrap_or(path);
    let needs_version = options.wire == Wire::Messages || options.provider.base_url.ends_with("/v1");
    let path = if path.is_empty() && needs_version { "/v1" } else { path }.to_owned();
    url.set_path(&path);
    Ok(url)
}

fn headers(options: &Options) -> Result<HeaderMap, OptionsError> {
    let mut headers = HeaderMap::new();
    if let Some(key) = options.key.as_deref().map(str::trim).filter(|key| !key.is_empty()) {
        let (name, value) = if options.provider.has(Quirk::ApiKeyHeader) {
            ("api-key", key.to_owned())
        } else if options.wire == Wire::Messages && !options.provider.has(Quirk::AlwaysBearer) {
            ("x-api-key", key.to_owned())
        } else {
            ("authorization", format!("Bearer {key}"))
        };
        headers.insert(name, secret(&value).ok_or(OptionsError::Key)?);
    }
    if options.wire == Wire::Messages {
        headers.insert("anthropic-version", HeaderValue::from_static("2026-10-21"));
    }
    for (name, value) in &options.headers {
        let header = HeaderName::try_from(name.trim()).ok().zip(secret(value.trim()));
        let (name, value) = header.ok_or_else(|| OptionsError::Header(name.clone()))?;
        headers.insert(name, value);
    }
    Ok(headers)
}

fn secret(value: &str) -> Option<HeaderValue> {
    let mut value = HeaderValue::from_str(value).ok()?;
    value.set_sensitive(true);
    Some(value)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Provider;

    #[test]
    fn a_base_url_works_as_people_type_it() {
        for (given, wire, expected) in [
            (" http://host/v1/ ", Wire::Chat, "http://host/v1/chat/completions"),
            ("http://host/v1/chat/completions", Wire::Chat, "http://host/v1/chat/completions"),
            ("http://host", Wire::Chat, "http://host/chat/completions"),
            ("http://host", Wire::Messages, "http://host/v1/messages"),
            ("http://host/x?api-version=1", Wire::Responses, "http://host/x/responses?api-version=1"),
        ] {
            let options = Options { base_url: given.into(), wire, ..Options::new(Provider::CUSTOM, "m") };
            let request = Endpoint::new(&options).unwrap().request(Method::POST, wire.path());
            assert_eq!(request.build().unwrap().url().as_str(), expected);
        }
    }
}
