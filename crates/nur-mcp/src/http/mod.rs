//! A server at a URL.

pub(crate) mod sse;

use std::{collections::HashMap, sync::Arc};

use http::{HeaderName, HeaderValue, header::AUTHORIZATION};
use reqwest::redirect::Policy;
use rmcp::{
    model::ClientJsonRpcMessage,
    transport::{
        StreamableHttpClientTransport,
        common::client_side_sse::BoxedSseResponse,
        streamable_http_client::{
            StreamableHttpClient, StreamableHttpClientTransportConfig, StreamableHttpError,
            StreamableHttpPostResponse,
        },
    },
};
use url::Url;

use crate::{Error, Logins, OAuth, oauth::Account};

const MAX_REDIRECTS: usize = 5;

type Headers = HashMap<HeaderName, HeaderValue>;
type HttpError = StreamableHttpError<reqwest::Error>;

/// A server's address, and the credentials that go to it alone.
#[derive(Clone)]
pub struct Remote {
    url: Url,
    headers: Headers,
    client: reqwest::Client,
    /// `None` where the headers hold the credential.
    account: Option<Arc<Account>>,
}

impl Remote {
    pub fn new<'a>(
        url: &str,
        headers: impl IntoIterator<Item = (&'a String, &'a String)>,
        oauth: OAuth,
        logins: Logins,
    ) -> Result<Self, Error> {
        let url =
            Url::parse(url).map_err(|error| Error::Invalid(format!("its URL is not valid: {error}")))?;
        let header = |(name, value): (&String, &String)| {
            let parsed = name.trim().parse().ok().zip(value.trim().parse().ok());
            parsed.ok_or_else(|| {
                Error::Invalid(format!("the header {name:?} has a character that HTTP forbids"))
            })
        };
        let headers: Headers = headers.into_iter().map(header).collect::<Result<_, _>>()?;
        let build = |builder: reqwest::ClientBuilder| builder.build().map_err(|error| explain(&error));
        let account = if headers.contains_key(&AUTHORIZATION) {
            None
        } else {
            Some(Arc::new(Account::new(url.clone(), oauth, logins, build(nur_http::builder())?)))
        };
        Ok(Self { url, headers, client: build(nur_http::builder().redirect(within_origin()))?, account })
    }

    pub(crate) fn streamable(&self) -> StreamableHttpClientTransport<Self> {
        let config = StreamableHttpClientTransportConfig::with_uri(self.url.as_str());
        StreamableHttpClientTransport::with_client(self.clone(), config.custom_headers(self.headers.clone()))
    }

    pub(crate) async fn log_in(&self, visit: impl FnOnce(&str)) -> Result<(), Error> {
        let has_header = || Error::Invalid("its `Authorization` header takes the place of a login".into());
        self.account.as_ref().ok_or_else(has_header)?.log_in(visit).await
    }

    /// Sends with the saved token. A request that is turned away for its token has had no effect,
    /// so it is sent once more with a new one.
    async fn authorized<T, F: Future<Output = Result<T, HttpError>>>(
        &self,
        send: impl Fn(Option<String>) -> F,
    ) -> Result<T, HttpError> {
        let failed = |error: Error| HttpError::Io(std::io::Error::other(error));
        let Some(account) = &self.account else {
            return send(None).await.map_err(|error| match challenge(&error) {
                Some(_) => failed(Error::Unavailable("it refused the `Authorization` header".into())),
                None => error,
            });
        };
        let token = account.token().await.map_err(failed)?;
        let mut sent = send(token.clone()).await;
        if let Err(HttpError::AuthRequired(refusal)) = &sent {
            account.note(&refusal.www_authenticate_header).await.map_err(failed)?;
            if let Some(token) = account.renew(token.as_deref()).await.map_err(failed)? {
                sent = send(Some(token)).await;
            }
        }
        match sent.as_ref().err().and_then(challenge).map(String::from) {
            Some(challenge) => Err(failed(account.note(&challenge).await.err().unwrap_or(Error::NeedsLogin))),
            None => sent,
        }
    }
}

fn challenge(error: &HttpError) -> Option<&str> {
    match error {
        HttpError::AuthRequired(refusal) => Some(&refusal.www_authenticate_header),
        HttpError::InsufficientScope(refusal) => Some(&refusal.www_authenticate_header),
        _ => None,
    }
}

/// Many servers redirect `/mcp` to `/mcp/`. Credentials must not follow any further than that.
fn within_origin() -> Policy {
    Policy::custom(|attempt| {
        let earlier = attempt.previous();
        let origin = attempt.url().origin();
        if earlier.len() <= MAX_REDIRECTS && earlier.iter().all(|url| url.origin() == origin) {
            attempt.follow()
        } else {
            attempt.stop()
        }
    })
}

/// What an error of any transport means. It never shows the URL, which may hold a key.
pub(crate) fn explain(error: &(dyn std::error::Error + 'static)) -> Error {
    match error.downcast_ref() {
        Some(HttpError::Io(error)) => match error.get_ref().and_then(|inner| inner.downcast_ref::<Error>()) {
            Some(own) => own.clone(),
            None => Error::Unavailable(error.to_string()),
        },
        Some(HttpError::Client(error)) => Error::Unavailable(match error.status() {
            Some(status) => format!("HTTP {status}"),
            None => nur_http::root_cause(error),
        }),
        Some(HttpError::UnexpectedServerResponse(text)) => {
            Error::Refused(text.split_whitespace().take(40).collect::<Vec<_>>().join(" "))
        }
        _ => Error::Unavailable(nur_http::root_cause(error)),
    }
}

impl StreamableHttpClient for Remote {
    type Error = reqwest::Error;

    async fn post_message(
        &self,
        uri: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        _: Option<String>,
        headers: Headers,
    ) -> Result<StreamableHttpPostResponse, HttpError> {
        self.authorized(|token| {
            self.client.post_message(uri.clone(), message.clone(), session.clone(), token, headers.clone())
        })
        .await
    }

    async fn delete_session(
        &self,
        uri: Arc<str>,
        session: Arc<str>,
        _: Option<String>,
        headers: Headers,
    ) -> Result<(), HttpError> {
        self.authorized(|token| {
            self.client.delete_session(uri.clone(), session.clone(), token, headers.clone())
        })
        .await
    }

    async fn get_stream(
        &self,
        uri: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        _: Option<String>,
        headers: Headers,
    ) -> Result<BoxedSseResponse, HttpError> {
        self.authorized(|token| {
            self.client.get_stream(uri.clone(), session.clone(), last_event.clone(), token, headers.clone())
        })
        .await
    }
}
