//! Telling the recorder of prompts. It is only started once it is needed.

use std::{
    collections::HashMap,
    path::PathBuf,
    sync::{
        Arc, Once, OnceLock, Weak,
        atomic::{AtomicU32, Ordering::Relaxed},
    },
    time::Duration,
};

use nur_gate::Approver;
use nur_hub::Hub;
use nur_model::Message;
use nur_session::Mark;
use nur_settings::LiveSettings;
use nur_undo::{Error, Label, Recorder, Running};
use parking_lot::Mutex;
use tokio::{sync::oneshot, time};

use crate::{
    history::{key_of, options},
    wording,
    worker::Worker,
};

/// The baseline lets the first request go out before it competes for the disk and the processor.
const HEAD_START: Duration = Duration::from_millis(50);
/// A wait longer than this is explained, and after an interrupt is given up.
pub(crate) const NOTICEABLE: Duration = Duration::from_millis(500);
/// Marks a command that no prompt started, and whose changes are the person's.
pub(crate) const NO_PROMPT: u32 = 0;

/// The recording of one process's changes. Cheap to clone.
#[derive(Clone)]
pub struct Undo(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    pub settings: LiveSettings,
    pub hub: Hub,
    worker: OnceLock<Worker>,
    prepared: Once,
    phase: Mutex<Phase>,
    /// Counts the prompts that have been recorded.
    pub prompts: AtomicU32,
    /// The directories beside the project that the recorder has been told of.
    roots: Mutex<Vec<PathBuf>>,
    /// By the ids of the calls that are running.
    pub calls: Mutex<HashMap<String, RecordedCall>>,
    /// Each unobserved command that is still running holds a clone.
    pub unobserved: Arc<()>,
    /// Whether such a command outlived its prompt, and may have written since.
    has_unobserved_job: Mutex<bool>,
    pub approver: Mutex<Option<Approver>>,
    /// Held while the person is asked.
    pub asking: tokio::sync::Mutex<Asking>,
    /// Whether commands may change what the baseline cannot hold, once the person has said.
    pub may_change_unsaved: OnceLock<bool>,
}

/// Where the questions about what cannot be saved stand.
#[derive(Default)]
pub(crate) struct Asking {
    /// The person has said no to a loss, which holds until the next call.
    pub has_refused: bool,
    /// Each lives while its question is parked.
    pub parked_loss: Weak<()>,
    pub parked_read_only: Weak<()>,
}

#[derive(Default)]
enum Phase {
    /// What happens between prompts is the user's doing.
    #[default]
    Idle,
    Unwritten(Label),
    Recording,
}

pub(crate) struct RecordedCall {
    pub may_write: bool,
    /// The first is the call itself, and any other is its hooks or a command of it that runs unobserved.
    pub recordings: Vec<Arc<Recording>>,
}

/// A call that is being recorded. Dropping it ends the recording too.
pub(crate) struct Recording {
    pub undo: Undo,
    /// The prompt that it is part of.
    pub prompt: u32,
    /// Filled in by the worker.
    pub running: Arc<Mutex<Option<Running>>>,
}

impl Recording {
    pub(crate) fn end(&self) -> oneshot::Receiver<Result<(), Error>> {
        let running = self.running.clone();
        let is_current = self.undo.tag() == self.prompt;
        let is_quick =
            |recorder: &Recorder| self.running.lock().as_ref().is_none_or(|call| recorder.ends_at_once(call));
        self.undo.worker().run_here_if(is_quick, move |recorder| {
            running.lock().take().filter(|_| is_current).map_or(Ok(()), |call| recorder.end(call))
        })
    }
}

impl Drop for Recording {
    fn drop(&mut self) {
        self.end();
    }
}

impl Undo {
    pub fn new(settings: LiveSettings, hub: Hub) -> Self {
        Self(Arc::new(Shared {
            settings,
            hub,
            worker: OnceLock::new(),
            prepared: Once::new(),
            phase: Mutex::default(),
            prompts: AtomicU32::new(NO_PROMPT),
            roots: Mutex::default(),
            calls: Mutex::default(),
            unobserved: Arc::default(),
            has_unobserved_job: Mutex::default(),
            approver: Mutex::default(),
            asking: Default::default(),
            may_change_unsaved: Default::default(),
        }))
    }

    /// Comes once the prompt is in the journal, at `mark`.
    pub fn start_prompt(&self, session_id: &str, mark: Mark, prompt: &Message) {
        let label = Label { session: session_id.into(), key: key_of(mark), title: wording::title(prompt) };
        *self.0.phase.lock() = Phase::Unwritten(label);
    }

    /// Says that no command's writes will be seen, so that the baseline is ready for the first.
    pub fn expect_unobserved(&self) {
        self.0.prepared.call_once(|| {
            let undo = self.clone();
            tokio::spawn(async move {
                time::sleep(HEAD_START).await;
                undo.add_roots();
                undo.worker().run(|recorder| recorder.prepare_baseline());
            });
        });
    }

    /// What the processes of a command that starts now are to be marked with.
    pub fn tag(&self) -> u32 {
        if matches!(*self.0.phase.lock(), Phase::Recording) {
            self.0.prompts.load(Relaxed)
        } else {
            NO_PROMPT
        }
    }

    /// What the prompt in hand has changed so far.
    pub async fn changed_files(&self) -> Vec<PathBuf> {
        if self.tag() == NO_PROMPT {
            return Vec::new();
        }
        self.worker().run(|recorder| recorder.changed_files()).await.unwrap_or_default()
    }

    /// Says how much the prompt changed, and returns the files, by paths from the working directory.
    pub async fn finish_prompt(&self, was_interrupted: bool) -> Vec<PathBuf> {
        let Phase::Recording = std::mem::take(&mut *self.0.phase.lock()) else { return Vec::new() };
        *self.0.has_unobserved_job.lock() = Arc::strong_count(&self.0.unobserved) > 1;
        let finished = self.worker().run(|recorder| recorder.finish_prompt());
        // The worker may still be waiting for the baseline, for a call that was interrupted.
        let limit = if was_interrupted { NOTICEABLE } else { Duration::MAX };
        let summary = time::timeout(limit, finished).await.ok().and_then(Result::ok).unwrap_or_default();
        if !summary.files.is_empty() {
            self.0.hub.inform(wording::totals(
                summary.files.len(),
                summary.lines_added,
                summary.lines_removed,
            ));
        }
        summary
            .files
            .iter()
            .map(|path| wording::relative(path, &self.0.settings.places().cwd).into())
            .collect()
    }

    /// Lets what jobs have changed since their prompts be listed and undone.
    pub async fn finish_jobs(&self) {
        if let Some(worker) = self.0.worker.get() {
            self.look_for_job_changes();
            let _ = worker.run(|recorder| recorder.finish_jobs()).await;
        }
    }

    fn look_for_job_changes(&self) {
        let is_running = Arc::strong_count(&self.0.unobserved) > 1;
        if std::mem::replace(&mut *self.0.has_unobserved_job.lock(), is_running) {
            self.worker().run(|recorder| recorder.record_unobserved_jobs());
        }
    }

    /// Returns whether a prompt is in hand.
    pub(crate) fn start_recording(&self) -> bool {
        let mut phase = self.0.phase.lock();
        match std::mem::replace(&mut *phase, Phase::Recording) {
            Phase::Idle => *phase = Phase::Idle,
            Phase::Unwritten(label) => {
                self.0.prompts.fetch_add(1, Relaxed);
                self.look_for_job_changes();
                self.worker().run(|recorder| recorder.start_prompt(label));
            }
            Phase::Recording => {}
        }
        matches!(*phase, Phase::Recording)
    }

    /// The settings may have gained a writable directory since the last call.
    pub(crate) fn add_roots(&self) {
        let resolved = self.0.settings.current();
        let mut known = self.0.roots.lock();
        for root in &resolved.settings().sandbox.writable {
            if !known.contains(root) {
                known.push(root.clone());
                let root = root.clone();
                self.worker().run(move |recorder| recorder.add_root(&root));
            }
        }
    }

    pub(crate) fn worker(&self) -> &Worker {
        self.0.worker.get_or_init(|| Worker::start(options(self.0.settings.places())))
    }

    pub(crate) fn warn_of(&self, error: &Error) {
        match error {
            Error::TooManyFiles { limit: 0, .. } => {
                self.0.hub.warn_once("This is not a project, so what commands change here cannot be undone.");
            }
            Error::TooManyFiles { .. } => self.0.hub.warn_once(error),
            _ => self.0.hub.warn_once(format!("Some changes cannot be undone: {error}")),
        }
    }
}
