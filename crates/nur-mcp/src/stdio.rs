//! A server that is a child process.

use std::time::Duration;

use nur_process::{Capture, Child, Command, Pipe, Supervisor, drain_ready};
use rmcp::{RoleClient, transport::async_rw::AsyncRwTransport};
use tokio::{io::AsyncReadExt, net::unix::pipe, sync::watch};

use crate::Error;

const STDERR_KEPT: usize = 2_000;
/// How long after closing its output a process is given to exit by itself.
const EXIT_TIMEOUT: Duration = Duration::from_millis(500);

#[derive(Clone)]
struct Report {
    stderr: Capture,
    exit: Option<String>,
}

/// Dropping the last clone ends the process and all that it started.
#[derive(Clone)]
pub(crate) struct Process(watch::Receiver<Report>);

type Pipes = AsyncRwTransport<RoleClient, Pipe, pipe::Sender>;

impl Process {
    pub(crate) async fn spawn(supervisor: &Supervisor, command: &Command) -> Result<(Self, Pipes), Error> {
        let spawned = supervisor.spawn(command.clone().pipe_stdin()).await;
        let mut child = spawned.map_err(|error| Error::Unavailable(error.to_string()))?;
        let (Some(stdin), Some(stdout), Some(stderr)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err(Error::Invalid("its standard error must not be merged into its output".into()));
        };
        let (report, reports) = watch::channel(Report { stderr: Capture::new(STDERR_KEPT), exit: None });
        tokio::spawn(monitor(child, stderr, report));
        Ok((Self(reports), AsyncRwTransport::new_client(stdout, stdin)))
    }

    pub(crate) async fn exited(&self) {
        let _ = self.0.clone().wait_for(|report| report.exit.is_some()).await;
    }

    /// Why the process went away, or else `seen`, with the last that it wrote to standard error.
    pub(crate) async fn explain(&self, seen: Error) -> Error {
        if !matches!(seen, Error::TimedOut(_)) {
            let _ = tokio::time::timeout(EXIT_TIMEOUT, self.exited()).await;
        }
        let Report { stderr, exit } = &*self.0.borrow();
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
async fn monitor(mut child: Child, mut stderr: Pipe, report: watch::Sender<Report>) {
    let mut buffer = vec![0; 16 * 1024];
    let mut is_open = true;
    let status = loop {
        tokio::select! {
            read = stderr.read(&mut buffer), if is_open => match read {
                Ok(count @ 1..) => report.send_modify(|report| report.stderr.push(&buffer[..count])),
                _ => is_open = false,
            },
            status = child.wait() => break status,
            () = report.closed() => return,
        }
    };
    report.send_modify(|report| {
        report.stderr.push(&drain_ready(&stderr).unwrap_or_default());
        report.exit = Some(format!("it ended ({status})"));
    });
}
