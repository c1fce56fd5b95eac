//! Commands that run on in the background, each watched by a task.

use std::{
    path::{Path, PathBuf},
    process::ExitStatus,
    sync::Arc,
    time::Duration,
};

use nur_model::CancellationToken;
use nur_model::Clearance;
use nur_process::{Capture, Child};
use parking_lot::Mutex;
use tokio::{net::unix::pipe, sync::watch};

use super::{AfterCommand, Launch, describe, stream::Chunks};

/// Output waits in memory, so a job that prints for ever fills no disk.
const MAX_UNREAD_BYTES: usize = 2 << 20;

#[derive(Clone, Debug, PartialEq)]
pub struct JobSummary {
    pub id: u32,
    pub command: String,
    /// How it ended, such as `exit code 1`. `None` while it runs.
    pub ending: Option<String>,
}

pub(super) struct Running {
    pub child: Child,
    pub output: Chunks,
    /// Keeps the supervisor alive after the launcher has moved on to another.
    pub launch: Launch,
    pub after: Option<AfterCommand>,
}

pub(super) struct JobHandle {
    pub command: String,
    pub directory: PathBuf,
    pub clearance: Clearance,
    pub input: tokio::sync::Mutex<Option<pipe::Sender>>,
    pub progress: watch::Sender<Progress>,
    stop: CancellationToken,
}

pub(super) struct Progress {
    pub unread: Capture,
    pub end: Option<End>,
}

#[derive(Clone)]
pub(super) struct End {
    /// `None` if it was stopped.
    pub status: Option<ExitStatus>,
    pub summary: String,
    pub note: Option<String>,
}

#[derive(Default)]
pub(super) struct Jobs(Mutex<Vec<Arc<JobHandle>>>);

impl Jobs {
    pub(super) fn add(
        &self,
        command: &str,
        directory: &Path,
        clearance: Clearance,
        mut running: Running,
        limit: Option<Duration>,
    ) -> u32 {
        let record = Arc::new(JobHandle {
            command: command.into(),
            directory: directory.into(),
            clearance,
            input: running.child.stdin.take().into(),
            progress: watch::Sender::new(Progress { unread: Capture::new(MAX_UNREAD_BYTES), end: None }),
            stop: CancellationToken::new(),
        });
        tokio::spawn(record.clone().watch(running, limit.unwrap_or(Duration::MAX)));
        let mut records = self.0.lock();
        records.push(record);
        records.len() as u32
    }

    pub(super) fn get(&self, id: u32) -> Option<Arc<JobHandle>> {
        self.0.lock().get(id.checked_sub(1)? as usize).cloned()
    }

    pub(super) fn summaries(&self) -> Vec<JobSummary> {
        let summary = |(id, record): (u32, &Arc<JobHandle>)| JobSummary {
            id,
            command: record.command.clone(),
            ending: record.progress.borrow().end.as_ref().map(|end| end.summary.clone()),
        };
        (1..).zip(self.0.lock().iter()).map(summary).collect()
    }
}

impl Drop for Jobs {
    fn drop(&mut self) {
        for job in self.0.lock().iter() {
            job.stop.cancel();
        }
    }
}

impl JobHandle {
    async fn watch(self: Arc<Self>, running: Running, limit: Duration) {
        let Running { mut child, mut output, launch, after } = running;
        let mut deadline = std::pin::pin!(tokio::time::sleep(limit));
        let (status, summary) = loop {
            tokio::select! {
                status = child.wait_for_tree() => break (Some(status), describe(status)),
                () = &mut deadline => break (None, format!("timed out after {limit:?}")),
                () = self.stop.cancelled() => break (None, "stopped".into()),
                bytes = output.next() => self.progress.send_modify(|progress| progress.unread.push(bytes)),
            }
        };
        child.kill().await;
        drop(launch);
        self.progress.send_modify(|progress| {
            progress.unread.push(&output.rest());
            let success = status.is_none_or(|status| status.success());
            let note = after.and_then(|after| after(&progress.unread.text(), success));
            progress.end = Some(End { status, summary, note });
        });
        self.input.lock().await.take();
    }

    pub(super) async fn until(&self, condition: impl FnMut(&Progress) -> bool) {
        // The sender lives in `self`, so the channel cannot close.
        let _ = self.progress.subscribe().wait_for(condition).await;
    }

    pub(super) async fn stop(&self) {
        self.stop.cancel();
        self.until(|progress| progress.end.is_some()).await;
    }

    /// The output since the last time, and how the job ended if it has.
    pub(super) fn take(&self) -> (String, Option<End>) {
        let mut taken = (String::new(), None);
        self.progress.send_modify(|Progress { unread, end }| {
            taken = (std::mem::replace(unread, Capture::new(MAX_UNREAD_BYTES)).text(), end.clone());
        });
        taken
    }
}
