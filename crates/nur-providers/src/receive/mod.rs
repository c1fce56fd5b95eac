//! Reads one response to its end, or until it falls silent.

use std::{
    ops::Range,
    pin::pin,
    sync::{Mutex, PoisonError},
    time::Duration,
};

use bytes::Bytes;
use futures_util::{Stream, StreamExt, stream};
use nur_model::{Delta, Reply};
use reqwest::Response;
use sse_stream::SseByteStream;
use tokio::time::{Instant, sleep, timeout};

use crate::{
    Options,
    decode::{self, Decoder, Phase, Progress},
    failure::{Failure, Kind},
    retry::Patience,
};

/// Deltas that come faster than a screen can show them are joined.
const FRAME: Duration = Duration::from_millis(8);
/// Events in a frame at which waking for each costs more than reading it. With fewer a pause would
/// only add delay, and with more they are arriving in batches already.
const BRISK: Range<usize> = 16..2000;
/// How long to wait for the usage of a reply that is already whole.
const AFTER_FINISH: Duration = Duration::from_secs(3);
/// Several times the stream of the longest reply that any model gives.
const MAX_BYTES: usize = 256 << 20;
const MAX_ERROR_BYTES: usize = 1 << 20;

pub(crate) type OnDelta<'a> = &'a mut (dyn FnMut(Delta) + Send);

pub(crate) fn silence(limit: Duration) -> Failure {
    Failure::new(Kind::Silence, format!("nothing arrived for {} s", limit.as_secs_f64()))
}

pub(crate) async fn reply(
    response: Response,
    options: &Options,
    patience: Patience,
    on_delta: OnDelta<'_>,
) -> Result<Reply, Failure> {
    let response = successful(response).await?;
    let content_type = response.headers().get("content-type").and_then(|value| value.to_str().ok());
    let is = |word: &str| content_type.is_some_and(|kind| kind.to_lowercase().contains(word));
    if is("html") {
        return Err(Failure::new(Kind::WrongAddress, "it answered with a web page"));
    }
    let (mut decoder, mut progress) = (decode::decoder(options.wire), Progress::default());
    // A server may stream or not, whatever it was asked.
    if is("event-stream") || (options.stream && !is("json")) {
        events(response.bytes_stream(), &mut *decoder, &mut progress, patience, on_delta).await?;
    } else {
        decoder.document(&text(response, patience.thinking, MAX_BYTES).await?, &mut progress)?;
    }
    finish(decoder, progress, on_delta)
}

/// The response if its status is good, else the failure that it tells of.
pub(crate) async fn successful(response: Response) -> Result<Response, Failure> {
    if response.status().is_success() {
        return Ok(response);
    }
    let (status, headers) = (response.status().as_u16(), response.headers().clone());
    let body = text(response, AFTER_FINISH, MAX_ERROR_BYTES).await.unwrap_or_default();
    Err(Failure::http(status, &headers, &body))
}

pub(crate) async fn text(mut response: Response, idle: Duration, limit: usize) -> Result<String, Failure> {
    let mut body = Vec::new();
    while let Some(chunk) = timeout(idle, response.chunk())
        .await
        .map_err(|_| silence(idle))?
        .map_err(|error| Failure::transport(&error))?
    {
        body.extend_from_slice(&chunk);
        if body.len() > limit {
            return Err(too_large(limit));
        }
    }
    Ok(String::from_utf8_lossy(&body).into_owned())
}

fn too_large(limit: usize) -> Failure {
    Failure::new(Kind::Refused, format!("its answer is larger than {} MB", limit >> 20))
}

fn finish(
    decoder: Box<dyn Decoder>,
    mut progress: Progress,
    on_delta: OnDelta<'_>,
) -> Result<Reply, Failure> {
    if !progress.is_whole() {
        return Err(Failure::passing("the reply ended before it was complete"));
    }
    let mut reply = decoder.into_reply();
    decode::settle(&mut reply);
    if !progress.any_text {
        progress.deltas.extend(Some(reply.text()).filter(|text| !text.is_empty()).map(Delta::Text));
    }
    progress.deltas.into_iter().for_each(on_delta);
    Ok(reply)
}

async fn events<E: std::error::Error + Send + Sync + 'static>(
    bytes: impl Stream<Item = Result<Bytes, E>>,
    decoder: &mut dyn Decoder,
    progress: &mut Progress,
    patience: Patience,
    on_delta: OnDelta<'_>,
) -> Result<(), Failure> {
    // Comments and halves of events are signs of life too, so this watches the bytes.
    let heard = Mutex::new(Instant::now());
    let last_heard = || heard.lock().unwrap_or_else(PoisonError::into_inner);
    let mut size = 0;
    let watched = bytes.map(|chunk| {
        *last_heard() = Instant::now();
        let chunk = chunk.map_err(std::io::Error::other)?;
        size += chunk.len();
        if size > MAX_BYTES { Err(std::io::ErrorKind::FileTooLarge.into()) } else { Ok(chunk) }
    });
    // Some servers leave out the blank line after their last event.
    let ended = watched.chain(stream::iter([Ok::<_, std::io::Error>(Bytes::from_static(b"\n\n"))]));
    let mut events = pin!(SseByteStream::new(ended));
    let (mut frame, mut idle) = (pin!(sleep(Duration::ZERO)), pin!(sleep(patience.writing)));
    let mut in_frame = 0;
    while progress.phase != Phase::Closed {
        tokio::select! {
            biased;
            () = &mut frame, if !progress.deltas.is_empty() => {
                progress.deltas.drain(..).for_each(&mut *on_delta);
                frame.as_mut().reset(Instant::now() + FRAME);
                if BRISK.contains(&std::mem::take(&mut in_frame)) {
                    sleep(FRAME / 2).await;
                }
            }
            event = events.next() => match event {
                Some(Ok(event)) => {
                    in_frame += 1;
                    read(event.data.as_deref().unwrap_or_default(), decoder, progress)?;
                    if progress.phase == Phase::Finished {
                        idle.as_mut().reset(Instant::now() + AFTER_FINISH);
                    }
                }
                Some(Err(error)) if !progress.is_whole() => return Err(Failure::passing(nur_http::root_cause(&error))),
                _ => break,
            },
            () = &mut idle => {
                let limit = match progress.phase {
                    Phase::Thinking => patience.thinking,
                    Phase::Writing => patience.writing,
                    Phase::Finished | Phase::Closed => break,
                };
                let left = limit.checked_sub(last_heard().elapsed()).ok_or_else(|| silence(limit))?;
                idle.as_mut().reset(Instant::now() + left.min(patience.writing));
            }
        }
    }
    Ok(())
}

fn read(data: &str, decoder: &mut dyn Decoder, progress: &mut Progress) -> Result<(), Failure> {
    match data.trim() {
        "[DONE]" => decoder.done(progress),
        json if json.starts_with('{') => decoder.event(json, progress)?,
        _ => {}
    }
    Ok(())
}

#[cfg(test)]
mod tests;
