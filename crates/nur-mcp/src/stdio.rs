//! A server that is a child process.

use std::{
    io,
    pin::Pin,
    task::{Context, Poll, ready},
    time::Duration,
};

use nur_model::CancellationToken;
use nur_process::{Capture, Child, Command, Pipe, Supervisor, drain_ready};
use rmcp::{RoleClient, transport::async_rw::AsyncRwTransport};
use tokio::{
    io::{AsyncRead, AsyncReadExt, ReadBuf},
    net::unix::pipe,
    sync::watch,
    time::timeout,
};

use crate::{Error, flood::FloodGuard};

const STDERR_KEPT: usize = 2_000;
/// How long after closing its output a process is given to exit by itself.
const EXIT_TIMEOUT: Duration = Duration::from_millis(500);

/// How long after the end of its input a process is given to save its state, before it is signalled.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Clone)]
struct Report {
    stderr: Capture,
    exit: Option<String>,
}

/// Dropping the last clone ends the process and all that it started, once it has had time to exit.
#[derive(Clone)]
pub(crate) struct Process {
    reports: watch::Receiver<Report>,
    /// Ends the process now.
    overdue: CancellationToken,
    /// How many requests it is answering.
    requests: watch::Sender<usize>,
}

/// Counts a request for as long as it lives. A server that has none is idle, and costs no CPU to watch.
pub(crate) struct Busy(watch::Sender<usize>);

impl Drop for Busy {
    fn drop(&mut self) {
        self.0.send_modify(|requests| *requests -= 1);
    }
}

type Pipes = AsyncRwTransport<RoleClient, Counted, pipe::Sender>;

/// A child's output, which ends at a flood.
pub(crate) struct Counted {
    pipe: Pipe,
    guard: FloodGuard,
}

impl AsyncRead for Counted {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        if !self.guard.tripped().is_cancelled() {
            let start = buffer.filled().len();
            ready!(Pin::new(&mut self.pipe).poll_read(context, buffer))?;
            self.guard.count_output(&buffer.filled()[start..]);
        }
        Poll::Ready(Ok(()))
    }
}

impl Process {
    pub(crate) async fn spawn(
        supervisor: &Supervisor,
        command: &Command,
        guard: &FloodGuard,
    ) -> Result<(Self, Pipes), Error> {
        let spawned = supervisor.spawn(command.clone().pipe_stdin()).await;
        let mut child = spawned.map_err(|error| Error::Unavailable(error.to_string()))?;
        let (Some(stdin), Some(stdout), Some(stderr)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err(Error::Invalid("its standard error must not be merged into its output".into()));
        };
        let (report, reports) = watch::channel(Report { stderr: Capture::new(STDERR_KEPT), exit: None });
        let overdue = guard.tripped().child_token();
        let requests = watch::Sender::new(0);
        tokio::spawn(monitor(child, stderr, report, guard.clone(), overdue.clone(), requests.subscribe()));
        let stdout = Counted { pipe: stdout, guard: guard.clone() };
        Ok((Self { reports, overdue, requests }, AsyncRwTransport::new_client(stdout, stdin)))
    }

    pub(crate) fn busy(&self) -> Busy {
        self.requests.send_modify(|requests| *requests += 1);
        Busy(self.requests.clone())
    }

    pub(crate) async fn exited(&self) {
        let _ = self.reports.clone().wait_for(|report| report.exit.is_some()).await;
    }

    /// Waits for a process whose input has been closed, and ends it if it does not exit in time.
    pub(crate) async fn finish(self) {
        if timeout(SHUTDOWN_TIMEOUT, self.exited()).await.is_err() {
            self.overdue.cancel();
            self.exited().await;
        }
    }

    /// Why the process went away, or else `seen`, with the last that it wrote to standard error.
    pub(crate) async fn explain(&self, seen: Error) -> Error {
        if !matches!(seen, Error::TimedOut(_)) {
            let _ = timeout(EXIT_TIMEOUT, self.exited()).await;
        }
        let Report { stderr, exit } = &*self.reports.borrow();
        // A server that was refused is then closed, so its exit is not the cause.
        let cause =
            exit.clone().filter(|_| !matches!(seen, Error::Refused(_))).unwrap_or_else(|| seen.to_string());
        Error::Unavailable(match stderr.text().trim() {
            "" => cause,
            stderr => format!("{cause}. Its standard error:\n{stderr}"),
        })
    }
}

/// Drains standard error, so that a talkative server never blocks.
async fn monitor(
    mut child: Child,
    mut stderr: Pipe,
    report: watch::Sender<Report>,
    guard: FloodGuard,
    overdue: CancellationToken,
    mut requests: watch::Receiver<usize>,
) {
    let mut buffer = vec![0; 16 * 1024];
    let mut is_open = true;
    let abandoned = async {
        report.closed().await;
        tokio::time::sleep(SHUTDOWN_TIMEOUT).await;
    };
    tokio::pin!(abandoned);
    let status = loop {
        tokio::select! {
            read = stderr.read(&mut buffer), if is_open => match read {
                Ok(count @ 1..) => {
                    guard.count_bytes(count);
                    report.send_modify(|report| report.stderr.push(&buffer[..count]));
                }
                _ => is_open = false,
            },
            Ok(()) = requests.changed() => {
                let is_idle = *requests.borrow() == 0;
                child.set_idle(is_idle).await;
            }
            status = child.wait() => break status,
            () = overdue.cancelled() => break child.kill().await,
            () = &mut abandoned => return,
        }
    };
    report.send_modify(|report| {
        report.stderr.push(&drain_ready(&stderr).unwrap_or_default());
        report.exit = Some(format!("it ended ({status})"));
    });
}
