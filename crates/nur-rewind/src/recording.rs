//! Telling the recorder of prompts and calls. It is only started once it is needed.

use std::{
    path::PathBuf,
    sync::{Arc, OnceLock},
    time::Duration,
};

use nur_context::Places;
use nur_gate::{ClearedCall, Observer, Run};
use nur_hub::Hub;
use nur_model::{CancellationToken, Effect, Message, Start, ToolOutput, async_trait};
use nur_session::Mark;
use nur_undo::{Call, Error, Label, Recorder, Running};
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
const NOTICEABLE: Duration = Duration::from_millis(500);

/// The recording of one process's changes. Cheap to clone.
#[derive(Clone)]
pub struct Undo(Arc<Shared>);

struct Shared {
    places: Places,
    hub: Hub,
    worker: OnceLock<Worker>,
    prepared: OnceLock<()>,
    phase: Mutex<Phase>,
}

#[derive(Default)]
enum Phase {
    /// What happens between prompts is the user's doing.
    #[default]
    Idle,
    Unwritten(Label),
    Recording,
}

impl Undo {
    pub fn new(places: Places, hub: Hub) -> Self {
        Self(Arc::new(Shared {
            places,
            hub,
            worker: OnceLock::new(),
            prepared: OnceLock::new(),
            phase: Mutex::default(),
        }))
    }

    /// Comes once the prompt is in the journal, at `mark`.
    pub fn start_prompt(&self, session_id: &str, mark: Mark, prompt: &Message) {
        let label = Label { session: session_id.into(), key: key_of(mark), title: wording::title(prompt) };
        *self.0.phase.lock() = Phase::Unwritten(label);
        if self.0.prepared.get().is_none() {
            let undo = self.clone();
            tokio::spawn(async move {
                time::sleep(HEAD_START).await;
                undo.prepare();
            });
        }
    }

    /// What the prompt in hand has changed so far.
    pub async fn changed_files(&self) -> Vec<PathBuf> {
        if !matches!(*self.0.phase.lock(), Phase::Recording) {
            return Vec::new();
        }
        self.worker().run(|recorder| recorder.changed_files()).await.unwrap_or_default()
    }

    /// Returns what the prompt changed, by paths from the working directory.
    pub async fn finish_prompt(&self, was_interrupted: bool) -> Vec<PathBuf> {
        let Phase::Recording = std::mem::take(&mut *self.0.phase.lock()) else { return Vec::new() };
        let finished = self.worker().run(|recorder| {
            let changed = recorder.changed_files();
            recorder.finish_prompt();
            changed
        });
        // The worker may still be waiting for the baseline, for a call that was interrupted.
        let limit = if was_interrupted { NOTICEABLE } else { Duration::MAX };
        let changed = time::timeout(limit, finished).await.ok().and_then(Result::ok).unwrap_or_default();
        changed.iter().map(|path| wording::relative(path, &self.0.places.cwd).into()).collect()
    }

    /// Returns early if the work is interrupted.
    async fn begin(&self, call: Call, cancel: &CancellationToken) -> Recording<'_> {
        let running = Arc::<Mutex<Option<Running>>>::default();
        let recording = Recording { undo: self, running: Some(running.clone()) };
        let mut begun =
            self.worker().run(move |recorder| recorder.begin(call).map(|call| *running.lock() = Some(call)));
        let begun = match time::timeout(NOTICEABLE, &mut begun).await {
            Ok(begun) => Some(begun),
            Err(_) => {
                self.0.hub.activity("Saving the project's files for undo");
                cancel.run_until_cancelled(begun).await
            }
        };
        self.warn_of(begun.and_then(Result::ok));
        recording
    }

    /// Returns whether a prompt is in hand.
    fn start_recording(&self) -> bool {
        let mut phase = self.0.phase.lock();
        match std::mem::replace(&mut *phase, Phase::Recording) {
            Phase::Idle => *phase = Phase::Idle,
            Phase::Unwritten(label) => {
                self.prepare();
                self.worker().run(|recorder| recorder.start_prompt(label));
            }
            Phase::Recording => {}
        }
        matches!(*phase, Phase::Recording)
    }

    fn prepare(&self) {
        self.0.prepared.get_or_init(|| drop(self.worker().run(Recorder::prepare)));
    }

    fn worker(&self) -> &Worker {
        self.0.worker.get_or_init(|| Worker::start(options(&self.0.places)))
    }

    fn warn_of(&self, result: Option<Result<(), Error>>) {
        match result {
            Some(Err(Error::TooManyFiles { limit: 0, .. })) => {
                self.0.hub.warn_once("This is not a project, so what commands change here cannot be undone.");
            }
            Some(Err(error @ Error::TooManyFiles { .. })) => self.0.hub.warn_once(error),
            Some(Err(error)) => self.0.hub.warn_once(format!("Some changes cannot be undone: {error}")),
            Some(Ok(())) | None => {}
        }
    }
}

#[async_trait]
impl Observer for Undo {
    async fn around(&self, call: ClearedCall<'_>, run: Run<'_>) -> ToolOutput {
        let recorded = recorded_as(&call.prepared.intent.effects);
        let Some(recorded) = recorded.filter(|_| call.verdict.may_write && self.start_recording()) else {
            return run.await;
        };
        let mut recording = self.begin(recorded, call.cancel).await;
        let output = run.await;
        if let Some(ended) = recording.end() {
            self.warn_of(ended.await.ok());
        }
        output
    }
}

/// A call that is being recorded. Dropping it ends the recording too.
struct Recording<'a> {
    undo: &'a Undo,
    running: Option<Arc<Mutex<Option<Running>>>>,
}

impl Recording<'_> {
    fn end(&mut self) -> Option<oneshot::Receiver<Result<(), Error>>> {
        let running = self.running.take()?;
        Some(
            self.undo
                .worker()
                .run(move |recorder| running.lock().take().map_or(Ok(()), |call| recorder.end(call))),
        )
    }
}

impl Drop for Recording<'_> {
    fn drop(&mut self) {
        self.end();
    }
}

fn recorded_as(effects: &[Effect]) -> Option<Call> {
    let mut files = Vec::new();
    for effect in effects {
        match effect {
            // A job outlasts its call, so what changes meanwhile cannot be told from the person's work.
            Effect::Command(command) if command.start == Start::Background => {}
            Effect::Command(_) | Effect::External { read_only: false, .. } => return Some(Call::Command),
            Effect::Write(path) => files.push(path.clone()),
            Effect::Read(_) | Effect::Fetch { .. } | Effect::External { .. } => {}
        }
    }
    (!files.is_empty()).then_some(Call::Files(files))
}
