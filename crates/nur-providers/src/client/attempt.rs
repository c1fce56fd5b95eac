//! One attempt at a reply, over a WebSocket or as a plain request.

use std::{
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Duration,
};

use nur_model::{CacheMiss, Charge, Delta, Part, Purpose, Reply, Request, Retry, Usage};
use tokio::time::{Instant, timeout};

use super::{Client, explain};
use crate::{
    billing,
    cache::Answered,
    dialect::Dialect,
    encode::{Body, Encoder, Form, portable_name},
    failure::{Failure, Kind},
    receive::{OnDelta, Receiver, Timeouts},
    transport::{Socket, Sockets},
};

/// Voids what has been shown of a reply that is asked for again at once.
pub(super) fn restart(failure: &Failure) -> Delta {
    Delta::Retry(Retry {
        attempt: 1,
        max_attempts: 2,
        delay: Duration::ZERO,
        remaining: None,
        reason: explain::cause(failure),
    })
}

impl Client {
    /// Tries once more with a fresh key if the first is rejected. `trial` is a negotiation's encoder.
    pub(super) async fn authorized_attempt(
        &self,
        request: &Request<'_>,
        mut trial: Option<&mut Encoder>,
        on_delta: OnDelta<'_>,
    ) -> Result<Reply, Failure> {
        let mut rejected = None;
        loop {
            let key = self.key(rejected.as_deref()).await?;
            let mut failure =
                match self.attempt(request, trial.as_deref_mut(), key.as_deref(), on_delta).await {
                    Ok(reply) => return Ok(reply),
                    Err(failure) => failure,
                };
            if failure.kind != Kind::BadKey || self.options.credentials.is_none() || rejected.is_some() {
                self.refine(&mut failure, key.iter().chain(&rejected));
                return Err(failure);
            }
            tracing::debug!("the key was rejected, so a fresh one is asked for");
            rejected = key;
        }
    }

    async fn attempt(
        &self,
        request: &Request<'_>,
        trial: Option<&mut Encoder>,
        key: Option<&str>,
        on_delta: OnDelta<'_>,
    ) -> Result<Reply, Failure> {
        let dialect = trial.as_ref().map_or_else(|| self.dialect(), |encoder| encoder.dialect().clone());
        let form = Form {
            socket: false,
            long_cache: self.cache.lock().wants_long(&dialect, request),
            keep_warm: request.purpose == Purpose::KeepWarm,
        };
        let sender = Sender { client: self, dialect, request, key, form };
        // Only a conversation with tools has further steps.
        let has_steps =
            matches!(request.purpose, Purpose::Turn | Purpose::Subagent) && !request.tools.is_empty();
        let sockets = self.sockets_for(&sender.dialect).filter(|_| has_steps && trial.is_none());
        let mut socket_refusal = None;
        if let Some(sockets) = sockets {
            match sender.over_socket(sockets, on_delta).await {
                SocketOutcome::Settled(outcome) => return outcome,
                SocketOutcome::Refused(failure) => socket_refusal = Some((sockets, failure)),
                SocketOutcome::Unavailable => {}
            }
        }
        let body = match trial {
            Some(encoder) => encoder.body(request, form),
            None => self.encoder.lock().body(request, form),
        };
        let reply = sender.over_http(body, on_delta).await?;
        if let Some((sockets, failure)) = socket_refusal {
            sockets.pause(&failure.message);
        }
        Ok(reply)
    }
}

enum SocketOutcome {
    Settled(Result<Reply, Failure>),
    /// A plain request will tell whether it was the request or the socket.
    Refused(Failure),
    Unavailable,
}

struct Sender<'a> {
    client: &'a Client,
    dialect: Arc<Dialect>,
    request: &'a Request<'a>,
    key: Option<&'a str>,
    form: Form,
}

impl Sender<'_> {
    fn begin<'a>(&'a self, body: &Body, on_delta: OnDelta<'a>) -> Exchange<'a> {
        let receiver =
            Receiver::new(self.dialect.wire, !self.request.tools.is_empty(), self.timeouts(), on_delta);
        Exchange { sender: self, receiver, sent: Instant::now(), text_bytes: body.text_bytes, is_owed: true }
    }

    fn timeouts(&self) -> Timeouts {
        Timeouts::new(&self.client.options, self.client.silences.load(Relaxed))
    }

    async fn over_http(&self, body: Body, on_delta: OnDelta<'_>) -> Result<Reply, Failure> {
        let mut exchange = self.begin(&body, on_delta);
        let post =
            self.client.transport.post(&self.dialect, self.key, self.request.purpose, body.chunks).await;
        let limit = self.timeouts().thinking;
        let response = timeout(limit, post.send()).await.map_err(|_| Failure::silence(limit))?;
        let response = response.map_err(|error| Failure::transport(&error))?;
        self.client.reached.store(true, Relaxed);
        let received = exchange.receiver.response(response, self.dialect.streams()).await;
        exchange.end(received)
    }

    /// A connection that has gone, or has lost the last response, gets one successor.
    async fn over_socket(&self, sockets: &Sockets, on_delta: OnDelta<'_>) -> SocketOutcome {
        let Self { client, dialect, request, key, .. } = self;
        for is_last_try in [false, true] {
            let Some(mut socket) = sockets.take(&client.transport, dialect, *key, request).await else {
                break;
            };
            client.reached.store(true, Relaxed);
            let body = client.encoder.lock().body(request, Form { socket: true, ..self.form });
            let is_continued = socket.send(request, &body).await;
            let mut exchange = self.begin(&body, on_delta);
            let received = exchange.receiver.messages(socket.messages()).await;
            let outcome = exchange.end(received);
            let has_shown = exchange.receiver.has_shown;
            drop(exchange);
            let failure = match outcome {
                Ok(reply) => return self.keep(sockets, socket, reply),
                Err(failure) => failure,
            };
            tracing::debug!(kind = ?failure.kind, is_continued, "the WebSocket gave no reply");
            let is_refusal = matches!(
                failure.kind,
                Kind::Refused | Kind::BadReasoning | Kind::WrongAddress | Kind::UnknownModel
            );
            if failure.kind == Kind::Silence {
                sockets.pause(&failure.message);
            }
            if !is_refusal && !matches!(failure.kind, Kind::Dropped | Kind::LostResponse) {
                return SocketOutcome::Settled(Err(failure));
            }
            if has_shown {
                on_delta(restart(&failure));
            }
            match failure.kind {
                Kind::LostResponse if is_continued => sockets.put_back(socket),
                Kind::Dropped if socket.was_idle && !is_last_try => {}
                Kind::Dropped => sockets.pause(&failure.message),
                _ if is_continued => {}
                _ => return SocketOutcome::Refused(failure),
            }
        }
        SocketOutcome::Unavailable
    }

    fn keep(&self, sockets: &Sockets, mut socket: Socket, reply: Reply) -> SocketOutcome {
        sockets.note_success();
        // A subagent that calls no tool has finished.
        if self.request.purpose == Purpose::Turn || reply.calls().next().is_some() {
            socket.remember(self.request, &reply);
            sockets.put_back(socket);
        }
        SocketOutcome::Settled(Ok(reply))
    }
}

/// A request in flight. However it ends, even by being dropped, what it used is charged.
struct Exchange<'a> {
    sender: &'a Sender<'a>,
    receiver: Receiver<'a>,
    sent: Instant,
    text_bytes: usize,
    is_owed: bool,
}

impl Exchange<'_> {
    fn end(&mut self, received: Result<(), Failure>) -> Result<Reply, Failure> {
        let Sender { client, dialect, request, form, .. } = self.sender;
        let mut reply = received.and_then(|()| self.receiver.finish(request)).inspect_err(|failure| {
            let progress = &self.receiver.progress;
            let was_at_work = matches!(failure.kind, Kind::Dropped | Kind::Silence | Kind::BadReply);
            self.is_owed =
                progress.output_bytes > 0 || (was_at_work && progress.reported.usage.input_tokens > 0);
        })?;
        restore_names(&mut reply, request);
        reply.origin = dialect.origin();
        reply.usage = self.usage();
        let rates = billing::rates(client.info.price.as_ref(), &reply.usage);
        let answered =
            Answered { request, sent: self.sent, is_long: form.long_cache, usage: &reply.usage, rates };
        let is_counted = self.receiver.progress.reported.usage.input_tokens > 0;
        let miss = is_counted.then(|| client.cache.lock().record(dialect, &answered)).flatten();
        client.options.last_reply.set_to_now();
        self.charge(reply.response_id.clone(), miss);

        let truncation = billing::truncation_warning(self.text_bytes, &reply.usage);
        let truncation = truncation.filter(|_| !client.warned_of_truncation.swap(true, Relaxed));
        let uncached = client.cache.lock().take_warning(dialect);
        for warning in truncation.into_iter().chain(uncached) {
            (self.receiver.on_delta)(Delta::Warning(warning));
        }
        Ok(reply)
    }

    fn usage(&self) -> Usage {
        billing::usage(&self.receiver.progress, self.text_bytes, self.sender.request)
    }

    fn charge(&mut self, response_id: Option<String>, cache_miss: Option<CacheMiss>) {
        self.is_owed = false;
        let usage = self.usage();
        let reported = self.receiver.progress.reported;
        let asked_long = if self.sender.form.long_cache { usage.cache_write_tokens } else { 0 };
        let rates = billing::rates(self.sender.client.info.price.as_ref(), &usage);
        let priced = rates.map(|rates| rates.cost(&usage, reported.long_writes.unwrap_or(asked_long)));
        let charge = Charge { usage, cost_usd: reported.billed_usd.or(priced), response_id, cache_miss };
        (self.receiver.on_delta)(Delta::Charge(charge));
    }
}

impl Drop for Exchange<'_> {
    fn drop(&mut self) {
        if self.is_owed && self.receiver.is_accepted && !std::thread::panicking() {
            self.charge(None, None);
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
