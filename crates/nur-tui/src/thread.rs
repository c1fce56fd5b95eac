//! The UI has a thread of its own, since a write to a stalled terminal blocks for as long as it is stalled.

use std::{panic, thread, time::Duration};

use nur_protocol::{Connection, Op};
use rustix::process::Signal;
use tokio::{
    signal::unix::{SignalKind, signal},
    sync::oneshot,
    time::sleep,
};

use crate::{
    options::Options,
    runner::{self, Error, Exit, SHUTDOWN},
};

/// As much as a main thread has.
const STACK_BYTES: usize = 8 << 20;
/// How long the UI gets to act on `SIGTERM` itself.
const GRACE: Duration = Duration::from_secs(1);

/// Runs the UI on standard input and output, which must be a terminal, then shuts the session
/// down, unless it has detached or outlives a terminal that closed. The terminal is restored however it
/// ends, if it is taking output.
pub async fn run(session: Connection, options: Options) -> Result<Exit, Error> {
    let ops = session.ops.clone();
    let mut terminate = signal(SignalKind::terminate())?;
    let executor = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let (alive, ended) = oneshot::channel::<()>();
    let host = thread::current().id();
    let ui = thread::Builder::new().name("ui".into()).stack_size(STACK_BYTES).spawn(move || {
        let _alive = alive;
        let exit = executor.block_on(runner::run(session, options, host));
        executor.shutdown_background();
        exit
    })?;
    let given_up = async {
        terminate.recv().await;
        sleep(GRACE).await;
        let _ = ops.send(Op::Shutdown);
        sleep(SHUTDOWN).await;
    };
    tokio::select! {
        _ = ended => ui.join().unwrap_or_else(|cause| panic::resume_unwind(cause)),
        () = given_up => Ok(Exit::Signal(Signal::TERM.as_raw())),
    }
}
