use std::{
    convert::Infallible,
    sync::{
        Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, AtomicU32, Ordering::Relaxed},
    },
};

use bytes::Bytes;
use futures_util::stream;
use nur_model::{Delta, Model, ModelError, Part, Purpose, Reply, Request, async_trait};
use reqwest::{
    Method, RequestBuilder,
    header::{CONTENT_LENGTH, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue},
};
use tokio::time::{sleep, timeout};

use crate::{
    Effort, Facts, Options, OptionsError,
    composer::Composer,
    dialect::Extra,
    encode::{Body, portable_name},
    endpoint::Endpoint,
    failure::{Failure, Kind},
    is_loopback,
    receive::{self, OnDelta},
    retry::{self, Patience},
    usage,
};

/// One model at one endpoint. Making it contacts nobody. Conversations may share it.
pub struct Client {
    pub(crate) options: Options,
    pub(crate) endpoint: Endpoint,
    facts: Facts,
    composer: Mutex<Composer>,
    /// The server has answered, so its address is right.
    reached: AtomicBool,
    silences: AtomicU32,
    warned_of_truncation: AtomicBool,
}

impl Client {
    pub fn new(options: Options) -> Result<Self, OptionsError> {
        let composer = Composer::new(options.clone());
        Ok(Self {
            endpoint: Endpoint::new(&options)?,
            options,
            facts: composer.dialect().facts.clone(),
            composer: Mutex::new(composer),
            reached: AtomicBool::default(),
            silences: AtomicU32::default(),
            warned_of_truncation: AtomicBool::default(),
        })
    }

    pub fn options(&self) -> &Options {
        &self.options
    }

    /// The base URL without a password or query, fit to be shown.
    pub fn address(&self) -> String {
        self.endpoint.address()
    }

    pub fn facts(&self) -> &Facts {
        &self.facts
    }

    /// The effort that requests carry, if any.
    pub fn effort(&self) -> Option<Effort> {
        self.composer().dialect().effort()
    }

    fn composer(&self) -> MutexGuard<'_, Composer> {
        self.composer.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn with_retries(&self, request: &Request<'_>, on_delta: OnDelta<'_>) -> Result<Reply, Failure> {
        let mut attempt = 1;
        loop {
            let failure = match self.negotiate(request, on_delta).await {
                Ok(reply) => return Ok(reply),
                Err(failure) => failure,
            };
            self.silences.fetch_add(u32::from(failure.kind == Kind::Silence), Relaxed);
            let never_reached = failure.kind == Kind::Unreachable && !self.reached.load(Relaxed);
            let max_attempts = retry::max_attempts(failure.kind, never_reached);
            let Some(delay) = retry::delay(&failure, attempt).filter(|_| attempt < max_attempts) else {
                return Err(failure);
            };
            // A local server gets a second to finish starting, and the one line after it says all.
            if !(never_reached && is_loopback(&self.options.base_url)) {
                on_delta(Delta::Retry { attempt, max_attempts, delay, reason: self.cause(&failure) });
            }
            sleep(delay).await;
            attempt += 1;
        }
    }

    /// Sends the request again without each thing that the server refuses. If that does not
    /// help, the refusal was of something else, and nothing is learned.
    async fn negotiate(&self, request: &Request<'_>, on_delta: OnDelta<'_>) -> Result<Reply, Failure> {
        let mut original = None;
        loop {
            let revision = self.composer().revision;
            let failure = match self.attempt(request, on_delta).await {
                Err(failure) if failure.is_refusal() => failure,
                outcome => return outcome,
            };
            let mut composer = self.composer();
            if composer.revision != revision && original.is_none() {
                continue;
            }
            let before = composer.dialect().clone();
            let Some(extra) = composer.give_way(&failure, request) else {
                original.into_iter().for_each(|original| composer.switch_to(original));
                return Err(failure);
            };
            drop(composer);
            original.get_or_insert(before);
            if let Some(what) = extra.notice() {
                let (model, cause) = (&self.options.model, self.cause(&failure));
                on_delta(Delta::Warning(format!(
                    "Going on without {what}, which {model} refused ({cause})."
                )));
            }
        }
    }

    async fn attempt(&self, request: &Request<'_>, on_delta: OnDelta<'_>) -> Result<Reply, Failure> {
        let Body { chunks, text_bytes } = self.composer().body(request);
        let patience = Patience::new(&self.options, self.silences.load(Relaxed));
        let response = timeout(patience.thinking, self.post(chunks, request.purpose).send())
            .await
            .map_err(|_| receive::silence(patience.thinking))?
            .map_err(|error| Failure::transport(&error))?;
        self.reached.store(true, Relaxed);
        let mut reply = receive::reply(response, &self.options, patience, on_delta).await?;
        restore_names(&mut reply, request);
        reply.origin = self.composer().dialect().origin.clone();
        if reply.usage.total_tokens == 0 {
            reply.usage = usage::estimate(text_bytes, &reply);
        }
        if let Some(warning) = usage::truncation_warning(text_bytes, &reply.usage)
            && !self.warned_of_truncation.swap(true, Relaxed)
        {
            on_delta(Delta::Warning(warning));
        }
        Ok(reply)
    }

    fn post(&self, chunks: Vec<Bytes>, purpose: Purpose) -> RequestBuilder {
        let mut headers = HeaderMap::from_iter([
            (CONTENT_TYPE, HeaderValue::from_static("application/json")),
            (CONTENT_LENGTH, chunks.iter().map(Bytes::len).sum::<usize>().into()),
            (HeaderName::from_static("x-nur-request"), HeaderValue::from_static(purpose.as_str())),
        ]);
        if !self.composer().dialect().takes(Extra::NewVersion) {
            headers.insert("anthropic-version", HeaderValue::from_static("2023-06-01"));
        }
        let body = reqwest::Body::wrap_stream(stream::iter(chunks.into_iter().map(Ok::<_, Infallible>)));
        self.endpoint.request(Method::POST, self.options.wire.path()).headers(headers).body(body)
    }
}

#[async_trait]
impl Model for Client {
    async fn reply(
        &self,
        request: Request<'_>,
        on_delta: &mut (dyn FnMut(Delta) + Send),
    ) -> Result<Reply, ModelError> {
        match self.with_retries(&request, on_delta).await {
            Ok(reply) => Ok(reply),
            Err(failure) => Err(self.explain(&failure).await),
        }
    }
}

/// Undoes the renaming of tools whose own names a vendor would refuse.
fn restore_names(reply: &mut Reply, request: &Request<'_>) {
    for part in &mut reply.parts {
        if let Part::ToolCall(call) = part
            && let Some(tool) = request.tools.iter().find(|tool| portable_name(&tool.name) == call.name)
        {
            call.name.clone_from(&tool.name);
        }
    }
}
