//! The Responses API's WebSocket mode. The server remembers a connection's last response, so the
//! next request holds only what came after it.

use std::{sync::OnceLock, time::Duration};

use futures_util::{SinkExt, Stream, StreamExt, stream};
use nur_model::{Message, Purpose, Reply, Request};
use parking_lot::Mutex;
use reqwest::{Response, StatusCode, Upgraded};
use serde_json::Value;
use tokio::{
    sync::mpsc,
    time::{Instant, MissedTickBehavior, interval_at, timeout},
};
use tokio_tungstenite::{
    WebSocketStream,
    tungstenite::{
        self, Message as Frame, Utf8Bytes,
        handshake::{client::generate_key, derive_accept_key},
        protocol::Role,
    },
};

use super::{
    PING_INTERVAL, Transport, configure,
    deflate::{self, Deflate, Relabelled},
};
use crate::{dialect::Dialect, encode::Body, prefix::Prefix};

const UPGRADE_TIMEOUT: Duration = Duration::from_secs(5);
/// OpenAI closes a connection after an hour, so a reply is not begun on one that is nearly that old.
const MAX_AGE: Duration = Duration::from_secs(50 * 60);
/// How long plain requests are used after a first failure. It doubles with each further one.
const FIRST_PAUSE: Duration = Duration::from_secs(60);
const MAX_IDLE: usize = 16;
const QUEUED_MESSAGES: usize = 256;

/// One connection. A task reads it, so that pings are answered while a command runs.
pub(crate) struct Socket {
    outgoing: mpsc::Sender<Utf8Bytes>,
    incoming: mpsc::Receiver<Utf8Bytes>,
    purpose: Purpose,
    opened: Instant,
    /// The response that the server remembers, and the messages that it answered.
    last: Option<(String, Prefix)>,
    /// It has waited in the pool, where the server may have closed it.
    pub(crate) was_idle: bool,
}

impl Socket {
    /// The id of the response that a request goes straight on from.
    fn continued_by(&self, request: &Request<'_>) -> Option<&str> {
        let (id, prefix) = self.last.as_ref()?;
        let (first, rest) = prefix.rest(request.messages)?.split_first()?;
        let is_ours = matches!(&**first, Message::Assistant(reply) if reply.response_id.as_ref() == Some(id));
        (is_ours && !rest.iter().any(|message| matches!(**message, Message::Assistant(_)))).then_some(id)
    }

    /// Sends as little as will do, and says whether that was less than the whole.
    pub(crate) async fn send(&mut self, request: &Request<'_>, body: &Body) -> bool {
        let continued = self.continued_by(request).zip(body.after_reply.as_ref()).zip(body.chunks.first());
        let frame = match continued {
            Some(((id, items), head)) => {
                let start = format!("{{\"previous_response_id\":{},", Value::from(id));
                [start.as_bytes(), &head["{".len()..], items].concat()
            }
            None => body.chunks.concat(),
        };
        let is_continued = continued.is_some();
        self.last = None;
        let frame = Utf8Bytes::try_from(frame).expect("JSON is UTF-8");
        tracing::trace!(%frame, "request");
        // If the task has ended, reading finds that out.
        self.outgoing.send(frame).await.ok();
        is_continued
    }

    pub(crate) fn messages(&mut self) -> impl Stream<Item = Utf8Bytes> {
        stream::poll_fn(|context| self.incoming.poll_recv(context))
    }

    pub(crate) fn remember(&mut self, request: &Request<'_>, reply: &Reply) {
        self.last = reply.response_id.clone().map(|id| (id, Prefix::of(request.messages)));
    }

    /// Throws away what came after the last reply.
    fn is_usable(&mut self) -> bool {
        while self.incoming.try_recv().is_ok() {}
        !self.incoming.is_closed() && self.opened.elapsed() < MAX_AGE
    }
}

/// A connection that the server has upgraded.
struct Connection {
    stream: WebSocketStream<Relabelled<Upgraded>>,
    deflate: Option<Deflate>,
}

impl Connection {
    async fn new(response: Response) -> reqwest::Result<Self> {
        let extensions = response.headers().get("sec-websocket-extensions");
        let deflate = extensions.and_then(|value| Deflate::agreed(value.to_str().ok()?));
        let upgraded = Relabelled::new(response.upgrade().await?);
        Ok(Self { stream: WebSocketStream::from_raw_socket(upgraded, Role::Client, None).await, deflate })
    }

    async fn send(&mut self, text: Utf8Bytes) -> Result<(), tungstenite::Error> {
        let frame = match &mut self.deflate {
            Some(deflate) => Frame::Frame(deflate.compress(&text).await?),
            None => Frame::Text(text),
        };
        self.stream.send(frame).await
    }

    /// Ends when the server or the [`Socket`] goes.
    async fn relay(mut self, mut outgoing: mpsc::Receiver<Utf8Bytes>, incoming: mpsc::Sender<Utf8Bytes>) {
        let mut pings = interval_at(Instant::now() + PING_INTERVAL, PING_INTERVAL);
        pings.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            let is_alive = tokio::select! {
                frame = self.stream.next() => match (frame, &mut self.deflate) {
                    (Some(Ok(Frame::Text(text))), _) => incoming.send(text).await.is_ok(),
                    (Some(Ok(Frame::Binary(payload))), Some(deflate)) => match deflate.inflate(&payload) {
                        Ok(text) => incoming.send(text).await.is_ok(),
                        Err(_) => false,
                    },
                    (Some(Ok(Frame::Binary(_) | Frame::Close(_)) | Err(_)) | None, _) => false,
                    (Some(Ok(_)), _) => true,
                },
                text = outgoing.recv() => match text {
                    Some(text) => self.send(text).await.is_ok(),
                    None => false,
                },
                _ = pings.tick() => self.stream.send(Frame::Ping(Default::default())).await.is_ok(),
            };
            if !is_alive {
                drop(incoming);
                timeout(UPGRADE_TIMEOUT, self.stream.close(None)).await.ok();
                return;
            }
        }
    }
}

/// A client's connections, one for each conversation.
#[derive(Default)]
pub(crate) struct Sockets {
    /// An upgrade needs HTTP/1.1, which the shared client does not insist on.
    http: OnceLock<Option<reqwest::Client>>,
    /// Held while the main conversation's is opened, so that a request waits for one that was begun early.
    opening: tokio::sync::Mutex<()>,
    pool: Mutex<Pool>,
}

#[derive(Default)]
struct Pool {
    idle: Vec<Socket>,
    failures_in_a_row: u32,
    paused_until: Option<Instant>,
}

impl Sockets {
    /// The conversation's connection or a new one, unless plain requests have to do.
    pub(crate) async fn take(
        &self,
        transport: &Transport,
        dialect: &Dialect,
        key: Option<&str>,
        request: &Request<'_>,
    ) -> Option<Socket> {
        let _opening = if request.purpose == Purpose::Turn { Some(self.opening.lock().await) } else { None };
        match self.take_idle(request) {
            Some(socket) => Some(socket),
            None => self.open(transport, dialect, key, request.purpose).await,
        }
    }

    /// Leaves a connection ready for the main conversation, and says whether there is one.
    pub(crate) async fn prepare(&self, transport: &Transport, dialect: &Dialect, key: Option<&str>) -> bool {
        let _opening = self.opening.lock().await;
        let request = Request { system: "", tools: &[], messages: &[], purpose: Purpose::Turn };
        let socket = match self.take_idle(&request) {
            Some(socket) => Some(socket),
            None => self.open(transport, dialect, key, Purpose::Turn).await,
        };
        socket.map(|socket| self.put_back(socket)).is_some()
    }

    fn take_idle(&self, request: &Request<'_>) -> Option<Socket> {
        let idle = &mut self.pool.lock().idle;
        idle.retain_mut(Socket::is_usable);
        let is_free = |socket: &Socket| {
            socket.purpose == request.purpose && (socket.last.is_none() || socket.purpose == Purpose::Turn)
        };
        let own = idle.iter().position(|socket| socket.continued_by(request).is_some());
        own.or_else(|| idle.iter().position(is_free)).map(|place| idle.remove(place))
    }

    pub(crate) fn put_back(&self, socket: Socket) {
        let idle = &mut self.pool.lock().idle;
        idle.drain(..idle.len().saturating_sub(MAX_IDLE - 1));
        idle.push(Socket { was_idle: true, ..socket });
    }

    pub(crate) fn note_success(&self) {
        self.pool.lock().failures_in_a_row = 0;
    }

    pub(crate) fn pause(&self, cause: &str) {
        let mut pool = self.pool.lock();
        let pause = FIRST_PAUSE * 2u32.pow(pool.failures_in_a_row.min(8));
        tracing::debug!(cause, ?pause, "sending whole requests in place of the WebSocket");
        pool.paused_until = Some(Instant::now() + pause);
        pool.failures_in_a_row += 1;
    }

    async fn open(
        &self,
        transport: &Transport,
        dialect: &Dialect,
        key: Option<&str>,
        purpose: Purpose,
    ) -> Option<Socket> {
        if self.pool.lock().paused_until.is_some_and(|until| Instant::now() < until) {
            return None;
        }
        let upgraded = timeout(UPGRADE_TIMEOUT, self.upgrade(transport, dialect, key, purpose)).await;
        let upgraded = upgraded.unwrap_or(Err(Some("the upgrade timed out".into())));
        let connection = upgraded.map_err(|cause| cause.map(|cause| self.pause(&cause))).ok()?;
        let (outgoing, to_send) = mpsc::channel(1);
        let (received, incoming) = mpsc::channel(QUEUED_MESSAGES);
        tokio::spawn(connection.relay(to_send, received));
        Some(Socket { outgoing, incoming, purpose, opened: Instant::now(), last: None, was_idle: false })
    }

    /// The error is the cause, unless a plain request would have met it too.
    async fn upgrade(
        &self,
        transport: &Transport,
        dialect: &Dialect,
        key: Option<&str>,
        purpose: Purpose,
    ) -> Result<Connection, Option<String>> {
        let cause = |error: reqwest::Error| Some(nur_http::root_cause(&error));
        let http =
            self.http.get_or_init(|| configure(nur_http::http1_builder(), &transport.base).build().ok());
        let nonce = generate_key();
        let request = (http.as_ref().ok_or(None)?)
            .get(transport.url(dialect, &dialect.path()))
            .headers(transport.headers(dialect, key))
            .header("x-nur-request", purpose.as_str())
            .header("connection", "Upgrade")
            .header("upgrade", "websocket")
            .header("sec-websocket-version", "13")
            .header("sec-websocket-extensions", deflate::EXTENSION)
            .header("sec-websocket-key", &nonce);
        let response = request.send().await.map_err(cause)?;
        let proof = response.headers().get("sec-websocket-accept");
        match response.status() {
            StatusCode::SWITCHING_PROTOCOLS
                if proof.is_some_and(|proof| *proof == derive_accept_key(nonce.as_bytes())) =>
            {
                Connection::new(response).await.map_err(cause)
            }
            StatusCode::UNAUTHORIZED if dialect.options.credentials.is_some() => Err(None),
            status => Err(Some(format!("the upgrade got HTTP {status}"))),
        }
    }
}
