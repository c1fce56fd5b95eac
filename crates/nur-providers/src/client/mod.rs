mod attempt;
mod explain;
mod listing;
mod negotiation;
mod probe;

use std::sync::{
    Arc,
    atomic::{AtomicBool, AtomicU32, Ordering::Relaxed},
};

use nur_catalog::{Effort, ModelInfo, Quirk, Wire, is_loopback};
use nur_model::{Delta, Message, Model, ModelError, Purpose, Reply, Request, Stop, async_trait};
use parking_lot::Mutex;
use tokio::time::{sleep, sleep_until};

pub use self::listing::{ListedModel, LocalServer, discover, usual_addresses};
use self::negotiation::Negotiation;
use crate::{
    cache::CacheTracker,
    dialect::{Dialect, Downgrade},
    encode::Encoder,
    failure::{Failure, Kind},
    options::{CredentialsError, Options, OptionsError},
    receive::OnDelta,
    retry::{Backoff, Contact},
    transport::{Sockets, Transport},
};

const RESERVED_FIELDS: [&str; 5] = ["messages", "input", "tools", "stream", "previous_response_id"];

/// One model at one endpoint. Making it contacts nobody. Conversations may share it.
pub struct Client {
    options: Arc<Options>,
    info: Arc<ModelInfo>,
    transport: Transport,
    sockets: Option<Sockets>,
    encoder: Mutex<Encoder>,
    cache: Mutex<CacheTracker>,
    /// The server has answered, so its address is right.
    reached: AtomicBool,
    silences: AtomicU32,
    warned_of_truncation: AtomicBool,
}

impl Client {
    pub fn new(options: Options) -> Result<Self, OptionsError> {
        if let Some(field) = RESERVED_FIELDS.into_iter().find(|field| options.body.contains_key(*field)) {
            return Err(OptionsError::BodyField(field.into()));
        }
        let provider = options.provider;
        let mut info = ModelInfo::of(provider, &options.model, &options.base_url);
        info.price = options.price.clone().or(info.price);
        let is_documented = provider.has(Quirk::WebSocket) && provider.is_at(&options.base_url);
        let options = Arc::new(options);
        let info = Arc::new(info);
        let dialect = Dialect::new(options.clone(), info.clone());
        Ok(Self {
            transport: Transport::new(&options)?,
            sockets: (options.websocket.unwrap_or(is_documented) && dialect.streams()).then(Sockets::default),
            encoder: Mutex::new(Encoder::new(dialect)),
            cache: Mutex::default(),
            reached: AtomicBool::default(),
            silences: AtomicU32::default(),
            warned_of_truncation: AtomicBool::default(),
            options,
            info,
        })
    }

    pub fn options(&self) -> &Options {
        &self.options
    }

    /// The base URL without a password or query, fit to be shown.
    pub fn address(&self) -> String {
        self.transport.address()
    }

    /// What the table knows of the model, with the price from the options.
    pub fn info(&self) -> &ModelInfo {
        &self.info
    }

    /// Whether requests get a cost, from a price or from the provider's own bill.
    pub fn knows_cost(&self) -> bool {
        self.info.price.is_some() || self.options.provider.has(Quirk::Router)
    }

    /// The effort that requests carry, if any.
    pub fn effort(&self) -> Option<Effort> {
        self.dialect().effort()
    }

    /// Opens a connection, so that the next request does not wait for one. A failure is left for
    /// that request to find.
    pub async fn connect(&self) {
        let dialect = self.dialect();
        let Ok(key) = self.key(None).await else { return };
        if let Some(sockets) = self.sockets_for(&dialect)
            && sockets.prepare(&self.transport, &dialect, key.as_deref()).await
        {
            return;
        }
        if !self.options.provider.local {
            self.transport.open_connection().await;
        }
    }

    fn dialect(&self) -> Arc<Dialect> {
        self.encoder.lock().dialect().clone()
    }

    fn sockets_for(&self, dialect: &Dialect) -> Option<&Sockets> {
        self.sockets.as_ref().filter(|_| dialect.wire == Wire::Responses)
    }

    async fn key(&self, rejected: Option<&str>) -> Result<Option<String>, Failure> {
        let Some(credentials) = &self.options.credentials else { return Ok(self.options.key.clone()) };
        credentials.key(rejected).await.map(Some).map_err(|error| match error {
            CredentialsError::Unavailable(cause) => Failure::new(Kind::Server, cause),
            CredentialsError::Denied(cause) => Failure::new(Kind::NoKey, cause),
        })
    }

    async fn with_retries(&self, request: &Request<'_>, on_delta: OnDelta<'_>) -> Result<Reply, Failure> {
        let mut backoff = Backoff::new(self.options.retry_for);
        let mut negotiation = Negotiation::default();
        let mut sent_in = self.dialect();
        loop {
            // Another request may change the shared dialect while this one is under way.
            if negotiation.encoder().is_none() {
                sent_in = self.dialect();
            }
            let mut is_shown = false;
            let mut watch = |delta| {
                is_shown = matches!(delta, Delta::Text(_) | Delta::Reasoning(_))
                    || (is_shown && !matches!(delta, Delta::Retry(_)));
                on_delta(delta);
            };
            let failure = match self.authorized_attempt(request, negotiation.encoder(), &mut watch).await {
                Ok(reply) => return Ok(self.learn(negotiation, reply, on_delta)),
                Err(failure) => failure,
            };
            tracing::debug!(kind = ?failure.kind, cause = failure.message, "the attempt failed");
            if negotiation.downgrade(&sent_in, &failure, request) {
                if is_shown {
                    on_delta(attempt::restart(&failure));
                }
                continue;
            }
            self.silences.fetch_add(u32::from(failure.kind == Kind::Silence), Relaxed);
            let contact = self.contact(request);
            let Some(retry) = backoff.next(&failure, contact, explain::cause(&failure)) else {
                return Err(negotiation.into_cause(failure));
            };
            let delay = retry.delay;
            // A local server gets a second to finish starting, and the one line after it says all.
            if !(failure.kind == Kind::Unreachable
                && contact == Contact::None
                && is_loopback(&self.options.base_url))
            {
                on_delta(Delta::Retry(retry));
            }
            sleep(delay).await;
        }
    }

    fn contact(&self, request: &Request<'_>) -> Contact {
        let origin = self.dialect().origin();
        let is_ours = |message: &Arc<Message>| matches!(&**message, Message::Assistant(reply) if reply.origin == origin);
        if self.options.last_reply.get().is_some() {
            Contact::Replied
        } else if !self.reached.load(Relaxed) {
            Contact::None
        } else if request.messages.iter().any(is_ours) {
            Contact::RepliedBefore
        } else {
            Contact::Reached
        }
    }

    /// Keeps what got a request through, and tells the user what they would notice.
    fn learn(&self, negotiation: Negotiation, mut reply: Reply, on_delta: OnDelta<'_>) -> Reply {
        let mut dialect = Dialect::clone(&self.dialect());
        let mut is_changed = false;
        for (downgrade, failure) in negotiation.into_steps() {
            if let Downgrade::Omit(omission) = downgrade {
                reply.omitted.push(omission);
            } else {
                dialect.apply(downgrade);
                is_changed = true;
            }
            if let Some(what) = downgrade.notice() {
                let cause = explain::cause(&failure);
                on_delta(Delta::Warning(format!(
                    "Going on without {what}, which {} refused ({cause}).",
                    self.options.model
                )));
            }
        }
        is_changed |= reply.stop == Stop::Length && dialect.raise_limit(reply.usage.output_tokens);
        if is_changed {
            *self.encoder.lock() = Encoder::new(dialect);
        }
        reply
    }

    /// One attempt: if it fails, a miss is the worst that follows.
    async fn keep_warm(&self, request: &Request<'_>, on_delta: OnDelta<'_>) -> Result<Reply, Failure> {
        let mut only_charges = |delta| {
            if matches!(delta, Delta::Charge(_)) {
                on_delta(delta);
            }
        };
        let outcome = self.authorized_attempt(request, None, &mut only_charges).await;
        outcome.inspect_err(|_| self.cache.lock().stop_refreshing(request))
    }
}

#[async_trait]
impl Model for Client {
    async fn reply(
        &self,
        request: Request<'_>,
        on_delta: &mut (dyn FnMut(Delta) + Send),
    ) -> Result<Reply, ModelError> {
        let outcome = match request.purpose {
            Purpose::KeepWarm => self.keep_warm(&request, on_delta).await,
            _ => self.with_retries(&request, on_delta).await,
        };
        match outcome {
            Ok(reply) => Ok(reply),
            Err(failure) => Err(self.explain(&failure).await),
        }
    }

    async fn cache_expiring(&self, request: Request<'_>) {
        let due = self.cache.lock().refresh_due(&self.dialect(), &request);
        match due {
            Some(due) => sleep_until(due).await,
            None => std::future::pending().await,
        }
    }
}
