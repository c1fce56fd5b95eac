use std::{
    convert::Infallible,
    sync::{Mutex, MutexGuard, PoisonError},
};

use futures_util::stream;
use nur_model::{Delta, Model, ModelError, Part, Reply, Request, async_trait};
use reqwest::{
    Method,
    header::{CONTENT_LENGTH, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue},
};
use tokio::time::{sleep, timeout};

use crate::{
    Effort, Facts, Options, OptionsError, Wire,
    dialect::{Dialect, Extra},
    encode::{Body, Transcripts, portable_name},
    endpoint::Endpoint,
    failure::{Failure, Kind},
    receive::{self, OnDelta},
    retry::{self, Patience},
};

const BYTES_PER_TOKEN: u64 = 4;
/// A prompt smaller than this fits every window, whatever a server says of its size.
const MIN_TRUNCATED_TOKENS: u64 = 3000;

/// One model at one endpoint. Making it contacts nobody. Conversations may share it.
pub struct Client {
    pub(crate) options: Options,
    pub(crate) endpoint: Endpoint,
    facts: Facts,
    state: Mutex<State>,
}

/// What the client has encoded, and what it has learned of the server.
struct State {
    dialect: Dialect,
    transcripts: Transcripts,
    reached: bool,
    silences: u32,
    warned_of_truncation: bool,
}

impl Client {
    pub fn new(options: Options) -> Result<Self, OptionsError> {
        let (endpoint, dialect) = (Endpoint::new(&options)?, Dialect::new(options.clone()));
        let facts = dialect.facts.clone();
        let transcripts = Transcripts::default();
        let state = State { dialect, transcripts, reached: false, silences: 0, warned_of_truncation: false };
        Ok(Self { options, endpoint, facts, state: Mutex::new(state) })
    }

    pub fn options(&self) -> &Options {
        &self.options
    }

    pub fn facts(&self) -> &Facts {
        &self.facts
    }

    /// The effort that requests carry, if any.
    pub fn effort(&self) -> Option<Effort> {
        self.state().dialect.effort()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn attempt(&self, request: &Request<'_>, on_delta: OnDelta<'_>) -> Result<Reply, Failure> {
        let (Body { chunks, text_bytes }, headers, patience) = {
            let mut state = self.state();
            let body = state.body(request);
            let headers = state.headers(request, &body);
            (body, headers, Patience::new(&self.options, state.silences))
        };
        let body = reqwest::Body::wrap_stream(stream::iter(chunks.into_iter().map(Ok::<_, Infallible>)));
        let sent =
            self.endpoint.request(Method::POST, self.options.wire.path()).headers(headers).body(body).send();
        let response =
            timeout(patience.thinking, sent).await.map_err(|_| receive::silence(patience.thinking))?;
        let response = response.map_err(|error| Failure::transport(&error))?;
        self.state().reached = true;
        let mut reply = receive::reply(response, &self.options, patience, on_delta).await?;
        restore_names(&mut reply, request);
        let mut state = self.state();
        reply.origin = state.dialect.origin.clone();
        let warning = state.check_usage(&mut reply, text_bytes as u64 / BYTES_PER_TOKEN);
        drop(state);
        warning.map(Delta::Warning).into_iter().for_each(on_delta);
        Ok(reply)
    }

    /// Leaves out of later requests what the server has refused. False if nothing would change.
    fn give_way(&self, failure: &Failure, request: &Request<'_>, on_delta: OnDelta<'_>) -> bool {
        let mut state = self.state();
        match failure.kind {
            Kind::BadReasoning => {
                let sent = state.bytes(request);
                state.transcripts.distrust(request.messages);
                state.bytes(request) != sent
            }
            Kind::Refused if failure.status.is_some() => {
                let Some(extra) = state.drop_extra(&failure.message.to_lowercase(), request) else {
                    return false;
                };
                drop(state);
                if let Some(what) = extra.notice() {
                    let (model, reason) = (&self.options.model, self.cause(failure));
                    on_delta(Delta::Warning(format!(
                        "Going on without {what}, which {model} refused: {reason}"
                    )));
                }
                true
            }
            _ => false,
        }
    }
}

#[async_trait]
impl Model for Client {
    async fn reply(
        &self,
        request: Request<'_>,
        on_delta: &mut (dyn FnMut(Delta) + Send),
    ) -> Result<Reply, ModelError> {
        let mut attempt = 1;
        loop {
            let failure = match self.attempt(&request, on_delta).await {
                Ok(reply) => return Ok(reply),
                Err(failure) => failure,
            };
            if self.give_way(&failure, &request, on_delta) {
                continue;
            }
            self.state().silences += u32::from(failure.kind == Kind::Silence);
            let max_attempts = retry::max_attempts(failure.kind, self.state().reached);
            let Some(delay) = retry::delay(&failure, attempt).filter(|_| attempt < max_attempts) else {
                return Err(self.explain(&failure).await);
            };
            on_delta(Delta::Retry { attempt, max_attempts, delay, reason: self.cause(&failure) });
            sleep(delay).await;
            attempt += 1;
        }
    }
}

impl State {
    fn body(&mut self, request: &Request<'_>) -> Body {
        self.transcripts.body(&self.dialect, request)
    }

    fn bytes(&mut self, request: &Request<'_>) -> Vec<u8> {
        self.body(request).chunks.concat()
    }

    fn headers(&self, request: &Request<'_>, body: &Body) -> HeaderMap {
        let mut headers = HeaderMap::from_iter([
            (CONTENT_TYPE, HeaderValue::from_static("application/json")),
            (CONTENT_LENGTH, body.chunks.iter().map(|chunk| chunk.len()).sum::<usize>().into()),
            (HeaderName::from_static("x-nur-request"), HeaderValue::from_static(request.purpose.as_str())),
        ]);
        if !self.dialect.takes(Extra::NewVersion) {
            headers.insert("anthropic-version", HeaderValue::from_static("2023-06-01"));
        }
        headers
    }

    /// Drops the first extra that the error names and that the request really holds.
    fn drop_extra(&mut self, error: &str, request: &Request<'_>) -> Option<Extra> {
        let named: Vec<_> = self.dialect.named_in(error).collect();
        let sent = if named.is_empty() { return None } else { self.bytes(request) };
        named.into_iter().find(|&extra| {
            self.dialect.refused.push(extra);
            self.transcripts.clear();
            let is_header = extra == Extra::NewVersion && self.dialect.options.wire == Wire::Messages;
            let changed = is_header || self.bytes(request) != sent;
            if !changed {
                self.dialect.refused.pop();
                self.transcripts.clear();
            }
            changed
        })
    }

    /// Estimates usage that the server left out, so that budgets still hold. Warns once if the
    /// server counted far less than it was sent.
    fn check_usage(&mut self, reply: &mut Reply, sent_tokens: u64) -> Option<String> {
        if reply.usage.total_tokens == 0 {
            let size = |part: &Part| match part {
                Part::Text { text, .. } | Part::Reasoning { text, .. } => text.len() as u64,
                Part::ToolCall(call) => call.arguments.len() as u64,
            };
            reply.usage.input_tokens = sent_tokens;
            reply.usage.output_tokens = reply.parts.iter().map(size).sum::<u64>().div_ceil(BYTES_PER_TOKEN);
            reply.usage.total_tokens = sent_tokens + reply.usage.output_tokens;
        }
        let counted = reply.usage.input_tokens;
        let truncated = sent_tokens >= MIN_TRUNCATED_TOKENS && (1..sent_tokens / 2).contains(&counted);
        (truncated && !std::mem::replace(&mut self.warned_of_truncation, true)).then(|| {
            format!(
                "The server counted {counted} prompt tokens of about {sent_tokens} sent, so it may have truncated \
                 the conversation. Raise its context window (for Ollama, OLLAMA_CONTEXT_LENGTH), or set \
                 `context_window` to its real size."
            )
        })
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
