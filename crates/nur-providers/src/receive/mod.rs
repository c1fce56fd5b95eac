//! Reads one response to its end, or until it falls silent.

mod batches;
mod outline;

use std::{pin::pin, time::Duration};

use bytes::Bytes;
use futures_util::{Stream, StreamExt, stream};
use nur_catalog::Wire;
use nur_model::{Delta, Reply, Request};
use nur_text_calls::{Scanner, extract_calls, extract_reasoning};
use parking_lot::Mutex;
use reqwest::Response;
use serde_json::json;
use sse_stream::SseByteStream;
use tokio::time::{Instant, sleep, timeout};

use crate::{
    decode::{self, Decoder, Phase, Progress},
    failure::{Failure, Kind},
    options::Options,
};

/// Deltas that come faster than a screen can show them are joined.
const FRAME: Duration = Duration::from_millis(8);
/// How long to wait for the usage of a reply that is already whole.
const AFTER_FINISH: Duration = Duration::from_secs(3);
/// Keep-alives alone hold a request open for this many times the longest silence.
const KEEP_ALIVE_FACTOR: u32 = 5;
/// Several times the stream of the longest reply that any model gives.
const MAX_BYTES: usize = 256 << 20;
const MAX_ERROR_BYTES: usize = 1 << 20;

pub(crate) type OnDelta<'a> = &'a mut (dyn FnMut(Delta) + Send);

/// How long a server may be silent.
#[derive(Clone, Copy)]
pub(crate) struct Timeouts {
    /// While it reads the prompt, queues or reasons in private.
    pub(crate) thinking: Duration,
    /// In the middle of an answer.
    writing: Duration,
}

impl Timeouts {
    /// Each silence that was given up on doubles the next wait, so a very slow model gets there.
    pub(crate) fn new(options: &Options, silences: u32) -> Self {
        // A local server may read a prompt for minutes, and holds a tool call back until it is whole.
        let is_slow = options.provider.local || !options.stream;
        let limit =
            |seconds: u64| options.idle_timeout.unwrap_or(Duration::from_secs(seconds << silences.min(3)));
        Self {
            thinking: limit(if is_slow { 600 } else { 300 }),
            writing: limit(if is_slow { 300 } else { 60 }),
        }
    }
}

/// One reply on its way in.
pub(crate) struct Receiver<'a> {
    wire: Wire,
    decoder: Box<dyn Decoder>,
    pub(crate) progress: Progress,
    timeouts: Timeouts,
    scanner: Scanner,
    /// The text that has been passed on.
    shown: String,
    /// Any text or reasoning has been passed on.
    pub(crate) has_shown: bool,
    /// The server has begun a reply.
    pub(crate) is_accepted: bool,
    pub(crate) on_delta: OnDelta<'a>,
}

impl<'a> Receiver<'a> {
    pub(crate) fn new(wire: Wire, may_call: bool, timeouts: Timeouts, on_delta: OnDelta<'a>) -> Self {
        Self {
            wire,
            decoder: decode::decoder(wire),
            progress: Progress::default(),
            timeouts,
            scanner: Scanner::new(may_call),
            shown: String::new(),
            has_shown: false,
            is_accepted: false,
            on_delta,
        }
    }

    pub(crate) async fn response(
        &mut self,
        response: Response,
        asked_for_stream: bool,
    ) -> Result<(), Failure> {
        let response = successful(response).await?;
        let content_type = response.headers().get("content-type").and_then(|value| value.to_str().ok());
        let is = |word: &str| content_type.is_some_and(|kind| kind.to_lowercase().contains(word));
        if is("html") {
            return Err(Failure::new(Kind::WrongAddress, "it answered with a web page"));
        }
        self.is_accepted = true;
        // A server may stream or not, whatever it was asked.
        if !is("event-stream") && (!asked_for_stream || is("json")) {
            let document = text(response, self.timeouts.thinking, MAX_BYTES).await?;
            tracing::trace!(%document, "reply");
            return self.decoder.document(&document, &mut self.progress);
        }
        let mut bytes = Box::pin(batches::batches(response.bytes_stream()));
        self.sse(&mut bytes).await?;
        // The connection can be used again only once its body has been read to the end.
        tokio::spawn(timeout(AFTER_FINISH, bytes.any(|chunk| std::future::ready(chunk.is_err()))));
        Ok(())
    }

    async fn sse<E: std::error::Error + Send + Sync + 'static>(
        &mut self,
        bytes: impl Stream<Item = Result<Bytes, E>>,
    ) -> Result<(), Failure> {
        // Comments and halves of events are signs of life too, so this watches the bytes.
        let heard = Mutex::new(Instant::now());
        let mut size = 0;
        let watched = bytes.map(|chunk| {
            *heard.lock() = Instant::now();
            let chunk = chunk.map_err(std::io::Error::other)?;
            size += chunk.len();
            if size > MAX_BYTES { Err(std::io::ErrorKind::FileTooLarge.into()) } else { Ok(chunk) }
        });
        // Some servers leave out the blank line after their last event.
        let ended = watched.chain(stream::iter([Ok::<_, std::io::Error>(Bytes::from_static(b"\n\n"))]));
        let events = SseByteStream::new(ended).map(|event| match event {
            Ok(event) => Ok(event.data.unwrap_or_default()),
            Err(error) => Err(Failure::new(Kind::Dropped, nur_http::root_cause(&error))),
        });
        self.events(events, &heard).await
    }

    /// Reads the messages of a WebSocket.
    pub(crate) async fn messages(&mut self, messages: impl Stream<Item: AsRef<str>>) -> Result<(), Failure> {
        let heard = Mutex::new(Instant::now());
        let mut size = 0;
        let events = messages.map(|message| {
            *heard.lock() = Instant::now();
            size += message.as_ref().len();
            if size > MAX_BYTES { Err(too_large(MAX_BYTES)) } else { Ok(message) }
        });
        self.events(events, &heard).await
    }

    async fn events<T: AsRef<str>>(
        &mut self,
        events: impl Stream<Item = Result<T, Failure>>,
        heard: &Mutex<Instant>,
    ) -> Result<(), Failure> {
        let mut events = pin!(events);
        let mut frame = pin!(sleep(Duration::ZERO));
        let mut idle = pin!(sleep(self.timeouts.writing));
        let mut advanced = (0, Instant::now());
        while self.progress.phase != Phase::Closed {
            tokio::select! {
                biased;
                () = &mut frame, if !self.progress.deltas.is_empty() => {
                    self.show_deltas();
                    frame.as_mut().reset(Instant::now() + FRAME);
                }
                () = &mut idle => {
                    if self.progress.is_whole() {
                        break;
                    }
                    let heard = *heard.lock();
                    idle.as_mut().reset(Instant::now() + self.time_left(heard, &mut advanced)?);
                }
                event = events.next() => match event {
                    Some(Ok(data)) => {
                        let was_whole = self.progress.is_whole();
                        self.read(data.as_ref())?;
                        if self.progress.is_whole() && !was_whole {
                            idle.as_mut().reset(Instant::now() + AFTER_FINISH);
                        }
                    }
                    Some(Err(failure)) if !self.progress.is_whole() => return Err(failure),
                    _ => break,
                },
            }
        }
        Ok(())
    }

    /// Until the next look at the clock. `advanced` is the reply's size when it was last seen to
    /// have grown, and that time.
    fn time_left(&self, heard: Instant, advanced: &mut (usize, Instant)) -> Result<Duration, Failure> {
        let Timeouts { thinking, writing } = self.timeouts;
        let size = self.progress.output_bytes + self.progress.parts_begun;
        if size != advanced.0 {
            *advanced = (size, Instant::now());
        }
        if advanced.1.elapsed() >= thinking * KEEP_ALIVE_FACTOR {
            return Err(only_keep_alives(thinking));
        }
        let limit = if self.progress.phase == Phase::Writing { writing } else { thinking };
        let left = limit.checked_sub(heard.elapsed()).filter(|left| !left.is_zero());
        Ok(left.ok_or_else(|| Failure::silence(limit))?.min(writing))
    }

    fn read(&mut self, data: &str) -> Result<(), Failure> {
        tracing::trace!(data = %outline::outline(data), "event");
        self.is_accepted = true;
        match data.trim() {
            "[DONE]" => self.decoder.done(&mut self.progress),
            json if json.starts_with('{') => self.decoder.event(json, &mut self.progress)?,
            _ => {}
        }
        Ok(())
    }

    fn show_deltas(&mut self) {
        for delta in std::mem::take(&mut self.progress.deltas) {
            match delta {
                Delta::Text(text) => self.scanner.push(&text).into_iter().for_each(|delta| self.show(delta)),
                other => self.show(other),
            }
        }
    }

    fn show(&mut self, delta: Delta) {
        if let Delta::Text(text) = &delta {
            self.shown.push_str(text);
        }
        self.has_shown = true;
        (self.on_delta)(delta);
    }

    /// The reply, if it is whole. Its text has then been passed on in full.
    pub(crate) fn finish(&mut self, request: &Request<'_>) -> Result<Reply, Failure> {
        if !self.progress.is_whole() {
            return Err(Failure::cut_short());
        }
        self.show_deltas();
        let mut reply = self.decoder.take_reply();
        tracing::trace!(?reply, "reply");
        decode::drop_repeats(&mut reply);
        // On Chat Completions it goes back in its tags.
        extract_reasoning(&mut reply, (self.wire == Wire::Chat).then(|| json!({ "field": "think" })));
        let skipped = extract_calls(&mut reply, request.tools, request.messages).err();
        decode::fill_gaps(&mut reply);
        if let Some(held @ Delta::Reasoning(_)) = self.scanner.finish() {
            self.show(held);
        }
        if let Some(rest) = reply.text().strip_prefix(&self.shown).filter(|rest| !rest.is_empty()) {
            self.show(Delta::Text(rest.into()));
        }
        if let Some(skipped) = skipped {
            self.show(Delta::Warning(skipped.to_string()));
        }
        Ok(reply)
    }
}

/// The response if its status is good, else the failure that it tells of.
pub(crate) async fn successful(response: Response) -> Result<Response, Failure> {
    if response.status().is_success() {
        return Ok(response);
    }
    let status = response.status().as_u16();
    let headers = response.headers().clone();
    let body = text(response, AFTER_FINISH, MAX_ERROR_BYTES).await.unwrap_or_default();
    tracing::trace!(status, %body, "refusal");
    Err(Failure::http(status, &headers, &body))
}

pub(crate) async fn text(mut response: Response, idle: Duration, limit: usize) -> Result<String, Failure> {
    let mut body = Vec::new();
    let mut advanced = Instant::now();
    while let Some(chunk) = timeout(idle, response.chunk())
        .await
        .map_err(|_| Failure::silence(idle))?
        .map_err(|error| Failure::transport(&error))?
    {
        body.extend_from_slice(&chunk);
        if body.len() > limit {
            return Err(too_large(limit));
        }
        // Blank lines before a document are keep-alives.
        if !chunk.trim_ascii().is_empty() {
            advanced = Instant::now();
        } else if advanced.elapsed() >= idle * KEEP_ALIVE_FACTOR {
            return Err(only_keep_alives(idle));
        }
    }
    Ok(String::from_utf8_lossy(&body).into_owned())
}

fn only_keep_alives(idle: Duration) -> Failure {
    let seconds = (idle * KEEP_ALIVE_FACTOR).as_secs_f64();
    Failure::new(Kind::Silence, format!("nothing but keep-alives arrived for {seconds} s"))
}

fn too_large(limit: usize) -> Failure {
    Failure::new(Kind::Blocked, format!("its answer is larger than {} MB", limit >> 20))
}

#[cfg(test)]
mod tests;
