//! An address, and the headers that go to it and nowhere else.

mod deflate;
mod websocket;

use std::{convert::Infallible, io::Write, time::Duration};

use bytes::Bytes;
use flate2::{Compression, write::GzEncoder};
use futures_util::stream;
use nur_catalog::{Quirk, Wire, is_loopback};
use nur_model::Purpose;
use reqwest::{
    ClientBuilder, Method, RequestBuilder,
    header::{
        AUTHORIZATION, CONTENT_ENCODING, CONTENT_LENGTH, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue,
    },
};
use url::Url;

pub(crate) use self::websocket::{Socket, Sockets};
use crate::{
    dialect::{Dialect, Feature},
    options::{Options, OptionsError},
};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
/// A connection is kept through commands that take up to this long.
const IDLE_LIFETIME: Duration = Duration::from_secs(3600);
/// More often than load balancers close a quiet connection.
const PING_INTERVAL: Duration = Duration::from_secs(30);
/// A smaller body fits in the first packets.
const MIN_GZIP_BYTES: usize = 16 << 10;

pub(crate) struct Transport {
    http: reqwest::Client,
    /// As it was given.
    base: Url,
    /// With the path that the wire's vendor leaves to its SDK.
    versioned: Url,
    headers: HeaderMap,
}

impl Transport {
    pub(crate) fn new(options: &Options) -> Result<Self, OptionsError> {
        let (base, versioned) = base_urls(options)?;
        if options.key.as_ref().is_some_and(|key| secret(key.trim()).is_none()) {
            return Err(OptionsError::Key);
        }
        let builder =
            nur_http::builder().http2_keep_alive_interval(PING_INTERVAL).http2_keep_alive_while_idle(true);
        let http = configure(builder, &base)
            .build()
            .map_err(|error| OptionsError::Http(nur_http::root_cause(&error)))?;
        Ok(Self { http, base, versioned, headers: own_headers(options)? })
    }

    /// `path` is below the base URL, or beside its `/v1` if it starts with a slash.
    fn url(&self, dialect: &Dialect, path: &str) -> Url {
        let mut url =
            if dialect.takes(Feature::AddedVersionPath) { &self.versioned } else { &self.base }.clone();
        let base = url.path().trim_end_matches('/');
        let path = if path.starts_with('/') {
            format!("{}{path}", base.trim_end_matches("/v1"))
        } else {
            format!("{base}/{path}")
        };
        url.set_path(&path);
        url
    }

    fn headers(&self, dialect: &Dialect, key: Option<&str>) -> HeaderMap {
        let mut headers = HeaderMap::from_iter(key.and_then(|key| key_header(dialect, key)));
        if dialect.wire == Wire::Messages {
            headers.insert("anthropic-version", HeaderValue::from_static(dialect.anthropic_version()));
        }
        if let Some(id) =
            dialect.cache_key().filter(|_| dialect.has(Quirk::SessionAffinity)).and_then(|id| id.parse().ok())
        {
            headers.insert("x-session-affinity", id);
        }
        headers.extend(self.headers.clone());
        headers
    }

    pub(crate) fn get(&self, dialect: &Dialect, path: &str, key: Option<&str>) -> RequestBuilder {
        self.http.get(self.url(dialect, path)).headers(self.headers(dialect, key))
    }

    pub(crate) async fn post(
        &self,
        dialect: &Dialect,
        key: Option<&str>,
        purpose: Purpose,
        mut chunks: Vec<Bytes>,
    ) -> RequestBuilder {
        let url = self.url(dialect, &dialect.path());
        tracing::trace!(path = url.path(), body = %String::from_utf8_lossy(&chunks.concat()), "request");
        let size = |chunks: &[Bytes]| chunks.iter().map(Bytes::len).sum::<usize>();
        let mut request = self.http.post(url).header(CONTENT_TYPE, "application/json");
        if dialect.takes(Feature::Gzip)
            && size(&chunks) >= MIN_GZIP_BYTES
            && let Some(compressed) = gzip(chunks.clone()).await
        {
            chunks = vec![compressed];
            request = request.header(CONTENT_ENCODING, "gzip");
        }
        request
            .headers(self.headers(dialect, key))
            .header("x-nur-request", purpose.as_str())
            .header(CONTENT_LENGTH, size(&chunks))
            .body(reqwest::Body::wrap_stream(stream::iter(chunks.into_iter().map(Ok::<_, Infallible>))))
    }

    /// Leaves a connection in the pool. The request carries no key, and its answer does not matter.
    pub(crate) async fn open_connection(&self) {
        let request = self.http.request(Method::HEAD, self.versioned.clone()).timeout(CONNECT_TIMEOUT);
        if let Err(error) = request.send().await {
            tracing::debug!(cause = nur_http::root_cause(&error), "could not connect ahead of the request");
        }
    }

    /// The base URL without a password or query, for messages.
    pub(crate) fn address(&self) -> String {
        self.versioned.origin().ascii_serialization() + self.versioned.path().trim_end_matches('/')
    }
}

fn configure(builder: ClientBuilder, base: &Url) -> ClientBuilder {
    let builder = builder
        .connect_timeout(CONNECT_TIMEOUT)
        .pool_idle_timeout(IDLE_LIFETIME)
        .retry(reqwest::retry::never());
    // A proxy would reach its own machine, not this one.
    if is_loopback(base.as_str()) { builder.no_proxy() } else { builder }
}

async fn gzip(chunks: Vec<Bytes>) -> Option<Bytes> {
    let compress = move || {
        let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
        chunks.iter().try_for_each(|chunk| encoder.write_all(chunk))?;
        encoder.finish()
    };
    Some(tokio::task::spawn_blocking(compress).await.ok()?.ok()?.into())
}

/// The base URL as it was given, and with the path that the vendor's SDK would add.
fn base_urls(options: &Options) -> Result<(Url, Url), OptionsError> {
    let given = options.base_url.trim();
    if given.is_empty() {
        return Err(OptionsError::NoBaseUrl(options.provider_id.clone()));
    }
    let parsed = Url::parse(given).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let mut url = parsed.ok_or(OptionsError::BaseUrl)?;
    // People paste the whole address of the API, or only the host.
    let whole = url.path().trim_end_matches('/').to_owned();
    let stripped = whole.strip_suffix(&format!("/{}", options.wire.path()));
    let path = stripped.unwrap_or(&whole);
    let is_version = |segment: &str| {
        segment.strip_prefix('v').is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
    };
    let provider = options.provider;
    let added = match path {
        _ if stripped.is_some() && !path.is_empty() && !provider.has(Quirk::Azure) => "",
        "" if provider.has(Quirk::Azure) => "/openai/v1",
        "/openai" if provider.has(Quirk::Azure) || provider.vendor() == "bedrock" => "/v1",
        _ if provider.has(Quirk::Vertex) || path.rsplit('/').next().is_some_and(is_version) => "",
        _ if options.wire == Wire::Messages => "/v1",
        "" if provider.base_url.ends_with("/v1") => "/v1",
        _ => "",
    };
    let mut versioned = url.clone();
    versioned.set_path(&format!("{path}{added}"));
    url.set_path(path);
    Ok((url, versioned))
}

fn key_header(dialect: &Dialect, key: &str) -> Option<(HeaderName, HeaderValue)> {
    let key = Some(key.trim()).filter(|key| !key.is_empty())?;
    // A command gives Azure either a key from a vault, or an Entra token, which is a JWT.
    let is_token = dialect.options.credentials.is_some() && key.starts_with("eyJ");
    let is_bearer = is_token || dialect.options.key_is_bearer || dialect.has(Quirk::AlwaysBearer);
    match dialect.wire {
        _ if dialect.has(Quirk::Azure) && !is_bearer => {
            Some((HeaderName::from_static("api-key"), secret(key)?))
        }
        Wire::Messages if !is_bearer => Some((HeaderName::from_static("x-api-key"), secret(key)?)),
        _ => Some((AUTHORIZATION, secret(&format!("Bearer {key}"))?)),
    }
}

fn own_headers(options: &Options) -> Result<HeaderMap, OptionsError> {
    let header = |(name, value): &(String, String)| {
        HeaderName::try_from(name.trim())
            .ok()
            .zip(secret(value.trim()))
            .ok_or_else(|| OptionsError::Header(name.clone()))
    };
    options.headers.iter().map(header).collect()
}

fn secret(value: &str) -> Option<HeaderValue> {
    let mut value = HeaderValue::from_str(value).ok()?;
    value.set_sensitive(true);
    Some(value)
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use nur_catalog::Provider;

    use super::*;

    #[test]
    fn a_base_url_works_as_people_type_it() {
        for (id, given, wire, expected) in [
            ("", " http://host/v1/ ", Wire::Chat, "http://host/v1/chat/completions"),
            ("", "http://host/v1/chat/completions", Wire::Chat, "http://host/v1/chat/completions"),
            ("", "http://host", Wire::Chat, "http://host/chat/completions"),
            ("", "http://host", Wire::Messages, "http://host/v1/messages"),
            ("", "http://host/anthropic", Wire::Messages, "http://host/anthropic/v1/messages"),
            (
                "",
                "http://host/v1/gateway/anthropic",
                Wire::Messages,
                "http://host/v1/gateway/anthropic/v1/messages",
            ),
            ("", "http://host/llm/messages", Wire::Messages, "http://host/llm/messages"),
            ("", "http://host/x?api-version=1", Wire::Responses, "http://host/x/responses?api-version=1"),
            ("openrouter", "http://host/api", Wire::Messages, "http://host/api/v1/messages"),
            ("azure", "http://host/", Wire::Responses, "http://host/openai/v1/responses"),
            ("azure", "http://host/openai", Wire::Responses, "http://host/openai/v1/responses"),
            ("azure", "http://host/openai/v1/", Wire::Responses, "http://host/openai/v1/responses"),
            (
                "vertex",
                "http://host/v1/p",
                Wire::Messages,
                "http://host/v1/p/publishers/anthropic/models/m:streamRawPredict",
            ),
        ] {
            let provider = Provider::find(id).unwrap_or(Provider::CUSTOM);
            let options = Arc::new(Options { base_url: given.into(), wire, ..Options::new(provider, "m") });
            let dialect = Dialect::new(options.clone(), Arc::default());
            assert_eq!(Transport::new(&options).unwrap().url(&dialect, &dialect.path()).as_str(), expected);
        }
    }
}
