use std::{
    path::{Path, PathBuf},
    sync::{Arc, Weak},
    thread,
    time::{Duration, Instant},
};

use nur_fs::Write;
use parking_lot::Mutex;

use crate::{
    baseline::{Baseline, Look},
    error::Error,
    log::{Label, Record},
    options::Options,
    reach::{real, recorded_path},
    recording::{Author, Recording, Summary},
    store::Store,
    tracker::{Caller, Tracker},
};

/// Linux gives up on a path after as many.
const MAX_LINKS: usize = 40;
/// Only so many of the latest are read again. The others were most likely unpacked or generated.
const MAX_REWRITTEN: usize = 200;
/// In a longer time than this, a person may have saved a file.
const MOMENT: Duration = Duration::from_millis(500);
/// The pause between checkpoints starts here, and grows by this many times what each one took.
const FIRST_PAUSE: Duration = Duration::from_millis(20);
const BACKOFF: u32 = 20;

/// A call that may write.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CallKind {
    /// It writes these files, wherever they are, and makes their parents.
    Files(Vec<PathBuf>),
    /// A command each of whose writes is first put to [`Recorder::admit`].
    Observed,
    /// It may change anything unannounced, so the tree is compared with a baseline afterwards.
    Unobserved,
    /// It may rewrite, unannounced, the small texts that the prompt has changed, as a formatter does.
    Rewrites,
}

/// A call that has begun. Give it back to [`Recorder::end`], however the call ends.
#[derive(Debug)]
#[must_use]
pub struct Running {
    call: CallKind,
    /// The paths that are recorded when it ends.
    held: Vec<PathBuf>,
    started: Instant,
}

/// Records what calls change. Calls may overlap, and clones are the same recorder. Every method but
/// [`try_admit`](Self::try_admit) may block.
#[derive(Clone, Debug)]
pub struct Recorder(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    store: Store,
    tracker: Arc<Tracker>,
    /// Locked before the tracker's state, never after.
    unobserved: Mutex<Unobserved>,
}

#[derive(Debug)]
struct Unobserved {
    baseline: Baseline,
    running: usize,
    /// Counts the times that `running` has left zero, each of which has its own thread for checkpoints.
    round: u64,
    /// A checkpoint that failed leaves its error for the command's end.
    failure: Option<Error>,
}

impl Recorder {
    /// Writes nothing yet.
    pub fn new(options: Options) -> Self {
        let store = Store::new(&options);
        let tracker = Tracker::new(&options, &store);
        let baseline = Baseline::new(options, store.clone());
        let unobserved = Mutex::new(Unobserved { baseline, running: 0, round: 0, failure: None });
        Self(Arc::new(Shared { store, tracker, unobserved }))
    }

    /// Records a directory beside the project, from the next call on.
    pub fn add_root(&self, root: &Path) {
        self.0.unobserved.lock().baseline.add_root(&real(root));
        self.0.tracker.state.lock().reach.add_root(root);
    }

    /// Starts on the baseline, in a thread that only an [unobserved](CallKind::Unobserved) call waits for.
    pub fn prepare_baseline(&self) {
        self.0.unobserved.lock().baseline.prepare();
    }

    /// The calls from here on are undone as one. It finishes the last prompt, if that is still open.
    pub fn start_prompt(&self, label: Label) {
        self.finish_prompt();
        self.finish_jobs();
        self.0.unobserved.lock().baseline.start_prompt();
        let state = &mut *self.0.tracker.state.lock();
        state.jobs.label = label.clone();
        state.prompt = Some(Recording::new(&self.0.store, Author::Prompt, label));
        state.reset();
    }

    /// The files and links that this prompt has left changed so far.
    pub fn changed_files(&self) -> Vec<PathBuf> {
        self.0.tracker.state.lock().prompt.as_ref().map(Recording::changed_files).unwrap_or_default()
    }

    /// Lets the prompt be undone. What its jobs change from now on is recorded apart.
    pub fn finish_prompt(&self) -> Summary {
        let Shared { tracker, unobserved, .. } = &*self.0;
        if tracker.state.lock().prompt.is_none() {
            return Summary::default();
        }
        while unobserved.lock().running > 0 {
            // A command that goes on as a job. After an error it is left as not recorded to its end.
            let _ = self.end_unobserved();
        }
        let summary = tracker.finish(Author::Prompt);
        tracker.state.lock().reset();
        summary
    }

    /// Lets what jobs have changed so far be undone. They go on being recorded.
    pub fn finish_jobs(&self) {
        if self.0.tracker.have_jobs_written() {
            self.0.tracker.finish(Author::Job);
        }
    }

    /// Counts what some jobs write from now on to the files that they have open as the prompt's.
    /// `is_adopted` is asked about the thread that opened each.
    pub fn adopt_open_files(&self, is_adopted: impl Fn(u32) -> bool) {
        self.0.tracker.adopt(is_adopted);
    }

    /// [`Error::Unsaved`] means that the call must not run yet. After any other error it may, but it
    /// cannot be undone.
    pub fn begin(&self, call: CallKind) -> Result<Running, Error> {
        if self.0.tracker.state.lock().prompt.is_none() {
            self.start_prompt(Label::default());
        }
        let tracker = &self.0.tracker;
        let held = match &call {
            CallKind::Observed => Vec::new(),
            CallKind::Files(paths) => {
                self.record_unobserved()?;
                tracker.hold(&affected(paths))?
            }
            CallKind::Unobserved => self.begin_unobserved().map(|()| Vec::new())?,
            CallKind::Rewrites => {
                tracker.settle_finished();
                self.record_unobserved()?;
                let texts = tracker.state.lock().recording(Author::Prompt).latest_texts(MAX_REWRITTEN);
                tracker.hold(&texts).unwrap_or_default()
            }
        };
        Ok(Running { call, held, started: Instant::now() })
    }

    /// Whether [`end`](Self::end) has nothing to read or write for a call.
    pub fn ends_at_once(&self, call: &Running) -> bool {
        call.call == CallKind::Observed
            && self.0.tracker.state.try_lock().is_some_and(|state| state.is_settled())
    }

    /// An error means that some change cannot be undone.
    pub fn end(&self, call: Running) -> Result<(), Error> {
        let tracker = &self.0.tracker;
        match call.call {
            CallKind::Files(_) => tracker.release(&call.held, false),
            CallKind::Rewrites => tracker.release(&call.held, call.started.elapsed() > MOMENT),
            CallKind::Observed => tracker.settle_finished(),
            CallKind::Unobserved => self.end_unobserved()?,
        }
        tracker.state.lock().trouble.take().map_or(Ok(()), Err)
    }

    /// Whether [`note_command`](Self::note_command) has any use for a command.
    pub fn would_note(command: &str) -> bool {
        nur_git::may_commit(command) || !nur_git::untracked_pushes(command).is_empty()
    }

    /// Takes the text of a shell command that is about to run. It tells the commits of an unobserved
    /// command from a person's, and tells of pushes that leave no trace in the repository.
    pub fn note_command(&self, command: &str) {
        if !Self::would_note(command) {
            return;
        }
        let pushes = nur_git::untracked_pushes(command);
        if self.0.tracker.state.lock().prompt.is_none() {
            self.start_prompt(Label::default());
        }
        let state = &mut *self.0.tracker.state.lock();
        // This begins the prompt's log, which must be older than its pushes.
        state.recording(Author::Prompt).note(&Record::GitCommand(command.into()));
        if !pushes.is_empty() {
            state.report(self.0.store.add_pushes(&pushes));
        }
    }

    /// Saves what a write is about to destroy, if that is quick. True if the write may go ahead.
    pub fn try_admit(&self, caller: Caller, write: &Write) -> bool {
        self.0.tracker.try_admit(caller, write)
    }

    /// The same, however long it takes. It holds up no other write meanwhile. The only error is
    /// [`Error::Unsaved`].
    pub fn admit(&self, caller: Caller, write: &Write) -> Result<(), Error> {
        self.0.tracker.admit(caller, write)
    }

    /// Until the prompt ends, what cannot be saved is changed all the same, and is noted as lost.
    pub fn allow_loss(&self) {
        self.0.tracker.state.lock().allows_loss = true;
    }

    pub fn allows_loss(&self) -> bool {
        self.0.tracker.state.lock().allows_loss
    }

    /// What the baseline could not save, once an unobserved call has begun or failed to. Empty after
    /// [`allow_loss`](Self::allow_loss).
    pub fn unsaved(&self) -> Vec<PathBuf> {
        let unsaved = self.0.unobserved.lock().baseline.unsaved();
        if self.0.tracker.state.lock().allows_loss { Vec::new() } else { unsaved }
    }

    /// Saves what the running unobserved calls have changed so far, in case this process dies before
    /// they end. A thread does this by itself, less often the longer it takes.
    pub fn checkpoint(&self) {
        self.0.checkpoint(None);
    }

    fn begin_unobserved(&self) -> Result<(), Error> {
        let Shared { tracker, unobserved, .. } = &*self.0;
        let unobserved = &mut *unobserved.lock();
        let (log, serial) = {
            let state = &mut *tracker.state.lock();
            let recording = state.recording(Author::Prompt);
            (recording.log()?.path.clone(), recording.serial)
        };
        let caught_up = match unobserved.running {
            0 => unobserved.baseline.catch_up(&log, serial),
            _ => unobserved.baseline.record(tracker, Look::Final),
        };
        let state = &mut *tracker.state.lock();
        let recording = state.recording(Author::Prompt);
        recording.log()?.commit(&Record::CommandBegan)?;
        recording.unfinished += 1;
        caught_up?;
        unobserved.running += 1;
        if unobserved.running == 1 {
            unobserved.round += 1;
            start_checkpoints(Arc::downgrade(&self.0), unobserved.round);
        }
        Ok(())
    }

    fn end_unobserved(&self) -> Result<(), Error> {
        let Shared { tracker, unobserved, .. } = &*self.0;
        let unobserved = &mut *unobserved.lock();
        // The prompt was finished without it.
        let Some(running) = unobserved.running.checked_sub(1) else { return Ok(()) };
        unobserved.running = running;
        unobserved.failure.take().map_or(Ok(()), Err)?;
        tracker.settle_finished();
        unobserved.baseline.record(tracker, Look::Final)?;
        let state = &mut *tracker.state.lock();
        let recording = state.recording(Author::Prompt);
        recording.unfinished = recording.unfinished.saturating_sub(1);
        recording.note(&Record::CommandEnded);
        recording.flush()
    }

    /// Records what has changed since the last prompt as the doing of its jobs. For when one of
    /// those is not observed.
    pub fn record_unobserved_jobs(&self) -> Result<(), Error> {
        let baseline = &mut self.0.unobserved.lock().baseline;
        if self.0.tracker.state.lock().prompt.is_some() {
            Ok(())
        } else {
            baseline.record(&self.0.tracker, Look::Final)
        }
    }

    /// Records what the running unobserved calls have done, so that it comes before what is recorded next.
    pub fn record_unobserved(&self) -> Result<(), Error> {
        let unobserved = &mut *self.0.unobserved.lock();
        if unobserved.running == 0 {
            Ok(())
        } else {
            unobserved.baseline.record(&self.0.tracker, Look::Final)
        }
    }
}

impl Shared {
    /// False once the calls of that round have ended.
    fn checkpoint(&self, round: Option<u64>) -> bool {
        let unobserved = &mut *self.unobserved.lock();
        if unobserved.running == 0
            || unobserved.failure.is_some()
            || round.is_some_and(|round| round != unobserved.round)
        {
            return false;
        }
        unobserved.failure = unobserved.baseline.record(&self.tracker, Look::Provisional).err();
        true
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        self.tracker.finish(Author::Prompt);
        self.tracker.finish(Author::Job);
    }
}

fn start_checkpoints(shared: Weak<Shared>, round: u64) {
    // Without the thread, only a kill loses anything.
    let _ = thread::Builder::new().name("undo-checkpoint".into()).spawn(move || {
        let mut pause = FIRST_PAUSE;
        loop {
            thread::sleep(pause);
            let started = Instant::now();
            if !shared.upgrade().is_some_and(|shared| shared.checkpoint(Some(round))) {
                return;
            }
            pause += started.elapsed() * BACKOFF;
        }
    });
}

/// The real paths that writing these may change: each link followed, and each parent yet to be made.
fn affected(paths: &[PathBuf]) -> Vec<PathBuf> {
    let mut affected = Vec::new();
    for path in paths {
        let through = |link: &PathBuf| Some(recorded_path(&link.parent()?.join(link.read_link().ok()?)));
        for path in std::iter::successors(Some(recorded_path(path)), through).take(MAX_LINKS) {
            let missing = path.ancestors().skip(1).take_while(|parent| parent.symlink_metadata().is_err());
            affected.extend(missing.map(Path::to_path_buf));
            affected.push(path);
        }
    }
    affected.sort();
    affected.dedup();
    affected
}
