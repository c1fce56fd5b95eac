//! A command that its call waits for.

use std::{process::ExitStatus, time::Duration};

use nur_model::ToolContext;
use nur_process::{Capture, Child};
use tokio::sync::Notify;

use crate::{
    notes::describe,
    process::Running,
    stream::{LiveOutput, TimeLimit},
};

const MAX_OUTPUT_BYTES: usize = 16 << 20;
/// A larger state is not carried.
const MAX_REPORT_BYTES: usize = 8 << 20;
/// How long what a shell leaves behind, such as a process substitution, has to end before it counts as a job.
const EXIT_GRACE: Duration = Duration::from_millis(50);

pub(crate) enum Ending {
    Exited(ExitStatus),
    /// At a limit that the model set.
    TimedOut(Duration),
    Interrupted,
    /// It is still running at the default limit.
    Outlasted(Duration),
    SentToBackground,
}

pub(crate) struct Outcome {
    pub ending: Ending,
    pub text: String,
    pub report: Vec<u8>,
}

pub(crate) struct Watch<'a> {
    pub limit: TimeLimit,
    pub kills_at_limit: bool,
    pub to_background: &'a Notify,
}

impl Watch<'_> {
    /// Collects output until the shell ends, is ended, or is left to run.
    pub(crate) async fn run(self, running: &mut Running, call: &ToolContext) -> Outcome {
        let mut capture = Capture::new(MAX_OUTPUT_BYTES);
        let mut live = LiveOutput::default();
        let mut report = Vec::new();
        let mut expired = std::pin::pin!(self.limit.expired());
        let mut sent_to_background = std::pin::pin!(self.to_background.notified());
        let at_limit = if self.kills_at_limit { Ending::TimedOut } else { Ending::Outlasted };
        let ending = loop {
            tokio::select! {
                status = running.child.wait() => break Ending::Exited(status),
                () = &mut expired => break at_limit(self.limit.length),
                () = &mut sent_to_background => break Ending::SentToBackground,
                () = call.cancel.cancelled() => break Ending::Interrupted,
                () = live.send(&*call.host) => {}
                bytes = running.report.next() => {
                    report.extend(bytes.iter().take(MAX_REPORT_BYTES - report.len()));
                    if let Some(status) = running.status_in(&report) {
                        if running.child.set_idle_if_clean().await {
                            capture.push(&running.output.rest());
                            return Outcome::new(Ending::Exited(status), &capture, report);
                        }
                        running.dismiss();
                    }
                }
                bytes = running.output.next() => {
                    capture.push(bytes);
                    live.push(bytes);
                }
            }
        };
        running.dismiss();
        ending.settle(&mut running.child).await;
        capture.push(&running.output.rest());
        report.extend(running.report.rest());
        Outcome::new(ending, &capture, report)
    }
}

impl Outcome {
    fn new(ending: Ending, output: &Capture, report: Vec<u8>) -> Self {
        Self { ending, text: nur_output::clean(&output.text()).into_owned(), report }
    }
}

impl Ending {
    /// Ends the processes that should not go on.
    pub(crate) async fn settle(&self, child: &mut Child) {
        match self {
            Self::Exited(_) if !child.tree_has_ended() => {
                _ = tokio::time::timeout(EXIT_GRACE, child.wait_for_tree()).await
            }
            Self::TimedOut(_) | Self::Interrupted => _ = child.kill().await,
            _ => {}
        }
    }

    pub(crate) fn goes_on(&self) -> bool {
        matches!(self, Self::Outlasted(_) | Self::SentToBackground)
    }

    pub(crate) fn note(&self, is_silent: bool) -> Option<String> {
        match self {
            Self::Exited(status) if status.success() => is_silent.then(|| "exit code 0, no output".into()),
            Self::Exited(status) => Some(describe(*status)),
            Self::TimedOut(limit) => Some(format!(
                "The command timed out after {limit:?} and was killed, with all that it started. If it needs longer, \
                 raise timeout_ms or set background."
            )),
            Self::Interrupted => Some("The user interrupted the command, and it was killed.".into()),
            Self::Outlasted(limit) => Some(format!("The command has not ended after {limit:?}.")),
            Self::SentToBackground => Some("The user moved the command to the background.".into()),
        }
    }
}
