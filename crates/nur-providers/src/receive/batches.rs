//! Joins the chunks of a body that have arrived together.
//!
//! The HTTP client hands over one chunk at a time, and a fast model sends one for each token. Read
//! directly, each would have the whole of the agent's task polled again.

use std::pin::pin;

use bytes::{Bytes, BytesMut};
use futures_util::{Stream, StreamExt, stream};
use tokio::{
    sync::mpsc,
    task::{JoinSet, yield_now},
    time::{Instant, sleep},
};

use super::FRAME;

const MAX_BATCH_BYTES: usize = 32 << 10;
/// With this many chunks in a frame, waking for each costs more than reading it.
const BRISK: u32 = 16;

/// Reads `chunks` on a task of its own, which ends when the result is dropped. Only a stream that is
/// faster than a screen is ever left to wait, and then for one frame.
pub(super) fn batches<E: Send + 'static>(
    chunks: impl Stream<Item = Result<Bytes, E>> + Send + 'static,
) -> impl Stream<Item = Result<Bytes, E>> {
    let (sender, mut receiver) = mpsc::channel(1);
    let mut reader = JoinSet::new();
    reader.spawn(async move {
        let mut chunks = pin!(chunks.fuse());
        let mut count = 0;
        let mut since = Instant::now();
        while let Some(first) = chunks.next().await {
            let mut batch = BytesMut::new();
            let mut next = Some(first);
            while let Some(Ok(chunk)) = next.take_if(|next| next.is_ok()) {
                batch.extend_from_slice(&chunk);
                count += 1;
                if batch.len() < MAX_BATCH_BYTES {
                    // The connection's task gets one turn in which to find another.
                    next = tokio::select! { biased; more = chunks.next() => more, () = yield_now() => None };
                }
            }
            let has_caught_up = batch.len() < MAX_BATCH_BYTES;
            for item in [Ok(batch.freeze())].into_iter().chain(next) {
                let _ = sender.send(item).await;
            }
            if has_caught_up && since.elapsed() >= FRAME {
                let is_brisk = since.elapsed() * BRISK <= FRAME * count;
                count = 0;
                since = Instant::now();
                if is_brisk {
                    sleep(FRAME).await;
                }
            }
        }
    });
    stream::poll_fn(move |context| {
        let _alive = &reader;
        receiver.poll_recv(context)
    })
}
