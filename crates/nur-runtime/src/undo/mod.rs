//! Telling `nur-undo` of prompts and calls. The recorder blocks, so it lives on a thread of its
//! own, which takes its jobs in order and is only started once it is needed.

pub(crate) mod commands;
mod wording;

use std::{
    path::PathBuf,
    sync::{Arc, OnceLock, mpsc},
    time::Duration,
};

use nur_agent::Halt;
use nur_context::Places;
use nur_model::Effect;
use nur_protocol::Event;
use nur_undo::{Call, Error, History, Label, Options, Recorder, Running};
use parking_lot::Mutex;
use tokio::{sync::oneshot, time};
pub use wording::Direction;

use crate::{Workspace, session::Session};

/// The baseline lets the first request go out before it competes for the disk and the processor.
const HEAD_START: Duration = Duration::from_millis(50);
/// A wait longer than this is explained, and after an interrupt is given up.
const NOTICEABLE: Duration = Duration::from_millis(500);
/// A directory with no repository and more files than this is more likely a disk than a project.
const MAX_ENTRIES_WITHOUT_GIT: usize = 100_000;

type Job = Box<dyn FnOnce(&mut Recorder) + Send>;

#[derive(Default)]
pub(crate) struct Undo {
    worker: OnceLock<Worker>,
    prepared: OnceLock<()>,
    prompt: Mutex<Phase>,
}

#[derive(Default)]
enum Phase {
    /// What happens between prompts is the user's doing.
    #[default]
    Idle,
    Unwritten(Label),
    Recording,
}

#[derive(Clone)]
struct Worker(mpsc::Sender<Job>);

impl Worker {
    fn start(options: Options) -> Self {
        let (jobs, queue) = mpsc::channel::<Job>();
        std::thread::spawn(move || {
            let mut recorder = Recorder::new(options);
            loop {
                match queue.recv_timeout(recorder.next_glimpse().unwrap_or(Duration::MAX)) {
                    Ok(job) => job(&mut recorder),
                    Err(mpsc::RecvTimeoutError::Timeout) => recorder.glimpse(),
                    Err(mpsc::RecvTimeoutError::Disconnected) => return,
                }
            }
        });
        Self(jobs)
    }

    /// The job runs whether or not its result is awaited.
    fn run<T: Send + 'static>(
        &self,
        job: impl FnOnce(&mut Recorder) -> T + Send + 'static,
    ) -> oneshot::Receiver<T> {
        let (sender, result) = oneshot::channel();
        let _ = self.0.send(Box::new(|recorder| drop(sender.send(job(recorder)))));
        result
    }
}

/// A call that is being recorded. Dropping it ends the recording too.
pub(crate) struct Recording<'a> {
    session: &'a Session,
    running: Option<Arc<Mutex<Option<Running>>>>,
}

impl Recording<'_> {
    pub(crate) async fn finish(mut self) {
        if let Some(ended) = self.end() {
            self.session.warn_of_undo(ended.await.ok());
        }
    }

    fn end(&mut self) -> Option<oneshot::Receiver<Result<(), Error>>> {
        let running = self.running.take()?;
        Some(
            self.session
                .undo_worker()
                .run(move |recorder| running.lock().take().map_or(Ok(()), |call| recorder.end(call))),
        )
    }
}

impl Drop for Recording<'_> {
    fn drop(&mut self) {
        self.end();
    }
}

impl Session {
    /// For a call that is about to run and may write. Returns early if the work is interrupted.
    pub(crate) async fn record(&self, effects: &[Effect]) -> Recording<'_> {
        let Some(call) = call(effects).filter(|_| self.start_recording()) else {
            return Recording { session: self, running: None };
        };
        let running = Arc::<Mutex<Option<Running>>>::default();
        let recording = Recording { session: self, running: Some(running.clone()) };
        let mut begun = self
            .undo_worker()
            .run(move |recorder| recorder.begin(call).map(|call| *running.lock() = Some(call)));
        let begun = match time::timeout(NOTICEABLE, &mut begun).await {
            Ok(begun) => Some(begun),
            Err(_) => {
                self.emit(Event::Activity { text: "Saving the project's files for undo".into() });
                self.cancel().run_until_cancelled(begun).await
            }
        };
        self.warn_of_undo(begun.and_then(Result::ok));
        recording
    }

    /// Whether a prompt is in hand.
    fn start_recording(&self) -> bool {
        let mut phase = self.undo.prompt.lock();
        match std::mem::replace(&mut *phase, Phase::Recording) {
            Phase::Idle => *phase = Phase::Idle,
            Phase::Unwritten(label) => {
                self.prepare_undo();
                self.undo_worker().run(|recorder| recorder.start_prompt(label));
            }
            Phase::Recording => {}
        }
        matches!(*phase, Phase::Recording)
    }

    fn prepare_undo(&self) {
        self.undo.prepared.get_or_init(|| drop(self.undo_worker().run(Recorder::prepare)));
    }

    fn undo_worker(&self) -> &Worker {
        self.undo.worker.get_or_init(|| Worker::start(options(&self.places)))
    }

    fn warn_of_undo(&self, result: Option<Result<(), Error>>) {
        match result {
            Some(Err(Error::TooManyFiles { limit: 0, .. })) => {
                self.warn_once("This is not a project, so what commands change here cannot be undone.");
            }
            Some(Err(error @ Error::TooManyFiles { .. })) => self.warn_once(error),
            Some(Err(error)) => self.warn_once(format!("Some changes cannot be undone: {error}")),
            Some(Ok(())) | None => {}
        }
    }

    /// What the prompt in hand has changed so far.
    pub(crate) async fn changed_files(&self) -> Vec<PathBuf> {
        if !matches!(*self.undo.prompt.lock(), Phase::Recording) {
            return Vec::new();
        }
        self.undo_worker().run(|recorder| recorder.changed_files()).await.unwrap_or_default()
    }
}

fn call(effects: &[Effect]) -> Option<Call> {
    let mut files = Vec::new();
    for effect in effects {
        match effect {
            Effect::Command { .. } | Effect::External { read_only: false, .. } => return Some(Call::Command),
            Effect::Write(path) => files.push(path.clone()),
            Effect::Read(_) | Effect::Fetch { .. } | Effect::External { .. } => {}
        }
    }
    (!files.is_empty()).then_some(Call::Files(files))
}

fn options(places: &Places) -> Options {
    let mut options =
        Options::new(places.project.as_ref().unwrap_or(&places.cwd), places.data_home.join("undo"));
    options.excluded.push(places.data_home.clone());
    match &places.project {
        None => options.max_entries = 0,
        Some(project) if !project.join(".git").exists() => options.max_entries = MAX_ENTRIES_WITHOUT_GIT,
        Some(_) => {}
    }
    options
}

/// Queues a note for the model if its files have been undone or redone, here or by `nur undo`.
pub(crate) fn note_reverted_files(session: &Session) {
    let reverted = History::new(options(&session.places)).take_reverted(&session.id()).unwrap_or_default();
    if !reverted.is_empty() {
        session.inbox.note(wording::note_for_model(&reverted, &session.places.cwd));
    }
}

/// Comes once the prompt is in the journal.
pub(crate) fn start_prompt(session: &Arc<Session>) {
    let last = session.journal.lock().prompts().last().map(|(mark, message)| (mark, wording::title(message)));
    let Some((mark, title)) = last else { return };
    let label = Label { session: session.id(), key: serde_json::json!(mark).to_string(), title };
    *session.undo.prompt.lock() = Phase::Unwritten(label);
    if session.undo.prepared.get().is_none() {
        let session = Arc::downgrade(session);
        tokio::spawn(async move {
            time::sleep(HEAD_START).await;
            session.upgrade().inspect(|session| session.prepare_undo());
        });
    }
}

/// Fills in the outcome's `changed_files`.
pub(crate) async fn finish_prompt(session: &Session) {
    let Phase::Recording = std::mem::take(&mut *session.undo.prompt.lock()) else { return };
    let finished = session.undo_worker().run(|recorder| {
        let changed = recorder.changed_files();
        recorder.finish_prompt();
        changed
    });
    // The worker may still be waiting for the baseline, for a call that was interrupted.
    let patience = if session.cancel().is_cancelled() { NOTICEABLE } else { Duration::MAX };
    let changed = time::timeout(patience, finished).await.ok().and_then(Result::ok).unwrap_or_default();
    let relative = changed.iter().map(|path| wording::relative(path, &session.places.cwd));
    session.work.lock().outcome.changed_files = relative.map(PathBuf::from).collect();
}

#[derive(Debug)]
pub struct Reverted {
    /// Plain text.
    pub report: String,
    pub has_conflicts: bool,
}

/// `nur undo` and `nur redo`.
pub fn revert(workspace: &Workspace, direction: Direction) -> Result<Reverted, Error> {
    let places = workspace.places();
    let history = History::new(options(&places));
    let report = match direction {
        Direction::Redo => history.redo()?,
        Direction::Undo => match history.resume()? {
            Some(finished) => Some(finished),
            None => history.prompts()?.pop().map(|last| history.undo(&[last], &[])).transpose()?,
        },
    };
    Ok(Reverted {
        has_conflicts: report.as_ref().is_some_and(|report| !report.conflicts.is_empty()),
        report: wording::describe(report, direction, &places.cwd, |text| text),
    })
}

async fn with_history<T: Send + 'static>(
    session: &Session,
    work: impl FnOnce(History) -> Result<T, Error> + Send + 'static,
) -> Result<T, Halt> {
    let history = History::new(options(&session.places));
    tokio::task::spawn_blocking(|| work(history)).await.map_err(Halt::error)?.map_err(Halt::error)
}
