//! Real sockets on a paused clock.

use std::sync::{Arc, mpsc};

use nur_model::{Delta, Model, ModelError, Reply, Request, async_trait};

/// A paused clock jumps to the next timer whenever nothing is ready, which would time out any
/// request. This holds it still but for the model's own waits.
pub(crate) struct StillClock(pub(crate) Arc<dyn Model>);

/// tokio does not move the clock while a blocking task runs.
fn hold() -> mpsc::Sender<()> {
    let (release, released) = mpsc::channel();
    tokio::task::spawn_blocking(move || released.recv());
    release
}

#[async_trait]
impl Model for StillClock {
    async fn reply(
        &self,
        request: Request<'_>,
        on_delta: &mut (dyn FnMut(Delta) + Send),
    ) -> Result<Reply, ModelError> {
        let (waits, mut wait) = tokio::sync::mpsc::unbounded_channel();
        let mut watch = |delta| {
            if let Delta::Retry(retry) = &delta {
                waits.send(retry.delay).unwrap();
            }
            on_delta(delta);
        };
        let mut reply = self.0.reply(request, &mut watch);
        loop {
            let held = hold();
            tokio::select! {
                outcome = &mut reply => return outcome,
                Some(delay) = wait.recv() => {
                    drop(held);
                    tokio::time::sleep(delay).await;
                }
            }
        }
    }

    async fn cache_expiring(&self, request: Request<'_>) {
        self.0.cache_expiring(request).await;
    }
}

/// The time on the test's clock, for the server's threads to read.
pub(crate) fn stopwatch() -> impl Fn() -> std::time::Duration + Clone + Send + Sync + 'static {
    let runtime = tokio::runtime::Handle::current();
    let started = tokio::time::Instant::now();
    move || {
        let _entered = runtime.enter();
        started.elapsed()
    }
}
