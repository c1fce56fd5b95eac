//! Commands that run on in the background, each watched by a task.

use std::{future::pending, path::PathBuf, process::ExitStatus, sync::Arc, time::Duration};

use nur_model::{CancellationToken, Clearance, Details, ToolOutput};
use nur_output::Source;
use nur_process::{Capture, TerminalSize};
use parking_lot::Mutex;
use tokio::{
    net::unix::pipe,
    sync::{mpsc, oneshot, watch},
    time::timeout,
};

use crate::{
    notes::{abbreviate, add_note, describe},
    process::Running,
    screen::Screen,
    stream::TimeLimit,
};

pub(crate) const TERMINAL_SIZE: TerminalSize = TerminalSize { rows: 40, columns: 120 };
/// Output waits in memory, so a job that prints for ever fills no disk.
const MAX_UNREAD_BYTES: usize = 2 << 20;
/// How much of its last output is given with the news that a job has ended.
const LAST_OUTPUT_CHARS: usize = 2_000;
/// A program counts as quiet after the first if it shows a prompt, and otherwise after the second.
const QUIET_AT_PROMPT: Duration = Duration::from_millis(400);
const QUIET: Duration = Duration::from_secs(2);

#[derive(Clone, Debug, PartialEq)]
pub struct JobSummary {
    pub id: u32,
    pub command: String,
    /// How it ended, such as `exit code 1`. `None` while it runs.
    pub ending: Option<String>,
}

/// How a job was started.
pub(crate) struct Origin {
    pub command: String,
    pub directory: PathBuf,
    pub clearance: Clearance,
    /// Whether it has the variables and functions that the model made.
    pub has_state: bool,
}

pub(crate) struct JobHandle {
    pub id: u32,
    pub origin: Origin,
    pub input: tokio::sync::Mutex<Option<pipe::Sender>>,
    pub progress: watch::Sender<Progress>,
    stop: CancellationToken,
    retags: mpsc::Sender<Retag>,
}

/// A tag, and whom to tell once the job has it.
type Retag = (u32, oneshot::Sender<()>);

pub(crate) struct Progress {
    pub output: Output,
    pub has_news: bool,
    pub end: Option<End>,
    end_was_told: bool,
}

pub(crate) enum Output {
    Pipe { unread: Capture, ends_line: bool },
    Terminal(Box<Screen>),
}

pub(crate) struct End {
    /// `None` if it was stopped.
    status: Option<ExitStatus>,
    summary: String,
    note: Option<String>,
}

impl Output {
    fn pipe() -> Self {
        Self::Pipe { unread: Capture::new(MAX_UNREAD_BYTES), ends_line: true }
    }

    /// Returns what a terminal answers.
    fn push(&mut self, bytes: &[u8]) -> Vec<u8> {
        match self {
            Self::Terminal(screen) => screen.push(bytes),
            Self::Pipe { unread, ends_line } => {
                unread.push(bytes);
                *ends_line = bytes.last().map_or(*ends_line, |&last| last == b'\n');
                Vec::new()
            }
        }
    }

    fn unread(&self) -> String {
        match self {
            Self::Terminal(screen) => screen.unread(),
            Self::Pipe { unread, .. } => nur_output::clean(&unread.text()).into_owned(),
        }
    }
}

#[derive(Default)]
pub(crate) struct Jobs {
    list: Mutex<List>,
    /// Told when a job starts or ends.
    pub(crate) changed: Arc<tokio::sync::Notify>,
}

#[derive(Default)]
struct List {
    jobs: Vec<Arc<JobHandle>>,
    /// An id from an earlier run of the conversation is never given again.
    last_id: u32,
}

impl Jobs {
    pub(crate) fn add(
        &self,
        origin: Origin,
        mut running: Running,
        limit: Option<TimeLimit>,
    ) -> Arc<JobHandle> {
        let (output, input) = match running.child.terminal.take() {
            Some(terminal) => {
                (Output::Terminal(Box::new(Screen::new(TERMINAL_SIZE))), Some(terminal.keyboard))
            }
            None => (Output::pipe(), running.child.stdin.take()),
        };
        let (retags, wanted_tags) = mpsc::channel(1);
        let mut list = self.list.lock();
        list.last_id += 1;
        let job = Arc::new(JobHandle {
            id: list.last_id,
            origin,
            input: input.into(),
            progress: watch::Sender::new(Progress {
                output,
                has_news: false,
                end: None,
                end_was_told: false,
            }),
            stop: CancellationToken::new(),
            retags,
        });
        let watching = job.clone().watch(running, limit, wanted_tags);
        let changed = self.changed.clone();
        tokio::spawn(async move {
            changed.notify_one();
            watching.await;
            changed.notify_one();
        });
        list.jobs.push(job.clone());
        job
    }

    pub(crate) fn get(&self, id: u32) -> Option<Arc<JobHandle>> {
        self.list.lock().jobs.iter().find(|job| job.id == id).cloned()
    }

    pub(crate) fn last_id(&self) -> u32 {
        self.list.lock().last_id
    }

    pub(crate) fn skip_to(&self, last_id: u32) {
        let mut list = self.list.lock();
        list.last_id = list.last_id.max(last_id);
    }

    pub(crate) fn summaries(&self) -> Vec<JobSummary> {
        let summary = |job: &Arc<JobHandle>| JobSummary {
            id: job.id,
            command: job.origin.command.clone(),
            ending: job.progress.borrow().end.as_ref().map(|end| end.summary.clone()),
        };
        self.list.lock().jobs.iter().map(summary).collect()
    }

    pub(crate) fn take_news(&self) -> Vec<String> {
        self.list.lock().jobs.iter().filter_map(|job| job.take_news()).collect()
    }
}

impl Drop for Jobs {
    fn drop(&mut self) {
        for job in &self.list.lock().jobs {
            job.stop.cancel();
        }
    }
}

impl JobHandle {
    async fn watch(
        self: Arc<Self>,
        running: Running,
        limit: Option<TimeLimit>,
        mut retags: mpsc::Receiver<Retag>,
    ) {
        let Running { mut child, mut output, mut report, launch, after, .. } = running;
        let mut expired = std::pin::pin!(async {
            let Some(limit) = &limit else { return pending().await };
            limit.expired().await;
            limit.length
        });
        let (status, summary) = loop {
            tokio::select! {
                status = child.wait_for_tree() => break (Some(status), describe(status)),
                length = &mut expired => break (None, format!("timed out after {length:?}")),
                () = self.stop.cancelled() => break (None, "stopped".into()),
                Some((tag, done)) = retags.recv() => {
                    child.retag(tag).await;
                    let _ = done.send(());
                }
                _ = report.next() => {}
                bytes = output.next() => self.receive(bytes),
            }
        };
        child.kill().await;
        let summary = if child.ran_away() {
            format!("ended for starting over {} processes", nur_process::MAX_PROCESSES)
        } else {
            summary
        };
        drop(launch);
        self.receive(&output.rest());
        self.progress.send_modify(|progress| {
            let success = status.is_none_or(|status| status.success());
            let note = after.and_then(|after| after(&progress.output.unread(), success));
            progress.end = Some(End { status, summary, note });
            progress.end_was_told = self.stop.is_cancelled();
        });
        self.input.lock().await.take();
    }

    fn receive(self: &Arc<Self>, bytes: &[u8]) {
        let mut replies = Vec::new();
        self.progress.send_modify(|progress| {
            progress.has_news |= !bytes.is_empty();
            replies = progress.output.push(bytes);
        });
        // A program that asks and does not read gets no more answers.
        if !replies.is_empty()
            && let Ok(input) = self.input.try_lock()
            && let Some(keyboard) = &*input
        {
            let _ = rustix::io::write(keyboard, &replies);
        }
    }

    /// Returns at once if the job has ended.
    pub(crate) async fn retag(&self, tag: u32) {
        let (done, has_it) = oneshot::channel();
        let _ = self.retags.send((tag, done)).await;
        let _ = has_it.await;
    }

    pub(crate) fn has_terminal(&self) -> bool {
        matches!(self.progress.borrow().output, Output::Terminal(_))
    }

    pub(crate) async fn until(&self, condition: impl FnMut(&Progress) -> bool) {
        // The sender lives in `self`, so the channel cannot close.
        let _ = self.progress.subscribe().wait_for(condition).await;
    }

    pub(crate) async fn until_ended(&self) {
        self.until(|progress| progress.end.is_some()).await;
    }

    /// Waits until the job has ended, or has answered and gone quiet.
    pub(crate) async fn until_quiet(&self) {
        let mut progress = self.progress.subscribe();
        loop {
            let quiet = match &*progress.borrow_and_update() {
                Progress { end: Some(_), .. } => return,
                Progress { has_news: false, .. } => QUIET,
                // A terminal echoes, so output alone is not yet an answer.
                Progress { output: Output::Terminal(screen), .. } if !screen.is_prompting() => QUIET,
                Progress { output: Output::Pipe { ends_line: true, .. }, .. } => 2 * QUIET_AT_PROMPT,
                _ => QUIET_AT_PROMPT,
            };
            if timeout(quiet, progress.changed()).await.is_err() {
                return;
            }
        }
    }

    pub(crate) async fn stop(&self) {
        self.stop.cancel();
        self.until_ended().await;
    }

    /// The output since [`Self::mark_read`], and how the job is doing.
    pub(crate) fn report(&self, while_running: &str) -> ToolOutput {
        let id = self.id;
        self.progress.send_if_modified(|progress| {
            progress.end_was_told |= progress.end.is_some();
            false
        });
        let progress = self.progress.borrow();
        let mut text = if progress.has_news { progress.output.unread() } else { String::new() };
        let Some(End { status, summary, note }) = &progress.end else {
            let silence = if text.is_empty() { " It has no new output." } else { "" };
            add_note(&mut text, &format!("{while_running}{silence}"));
            return ToolOutput::text(text).with_details(Details::LiveJob { id });
        };
        add_note(&mut text, &format!("Job {id} has ended: {summary}."));
        if let Some(note) = note {
            add_note(&mut text, note);
        }
        let output =
            ToolOutput { is_error: status.is_some_and(|status| !status.success()), ..ToolOutput::text(text) };
        output.with_details(match status {
            Some(status) => Details::Command { exit_code: status.code() },
            None => Details::Summary { text: summary.clone() },
        })
    }

    pub(crate) fn mark_read(&self) {
        self.progress.send_modify(|progress| {
            progress.has_news = false;
            match &mut progress.output {
                Output::Terminal(screen) => screen.mark_read(),
                pipe => *pipe = Output::pipe(),
            }
        });
    }

    /// Tells of an end that the model has not heard of. The output stays there to be read.
    fn take_news(&self) -> Option<String> {
        let mut news = None;
        self.progress.send_if_modified(|progress| {
            let Some(end) = progress.end.as_ref().filter(|_| !progress.end_was_told) else { return false };
            let mut text = format!(
                "Job {} (`{}`) has ended: {}.",
                self.id,
                abbreviate(&self.origin.command),
                end.summary
            );
            let output = progress.output.unread();
            if !output.trim().is_empty() {
                let output = nur_output::cut(
                    &output,
                    Source::Command,
                    LAST_OUTPUT_CHARS,
                    "Read the job for all of it.",
                );
                text += &format!(" Its last output:\n{}", output.trim_end());
            }
            if let Some(note) = &end.note {
                add_note(&mut text, note);
            }
            progress.end_was_told = true;
            news = Some(text);
            false
        });
        news
    }
}
