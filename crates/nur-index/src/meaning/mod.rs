//! Vectors for a set of passages, filled in on a thread of their own.

#[cfg(feature = "embeddings")]
mod endpoint;
#[cfg(feature = "embeddings")]
mod http;
#[cfg(feature = "embeddings")]
mod hub;
#[cfg(feature = "embeddings")]
mod local;
mod model;
mod vectors;

use std::{
    path::Path,
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

use parking_lot::{Condvar, MappedMutexGuard, Mutex, MutexGuard};
use rustc_hash::FxHashSet;

pub use self::model::{Embedder, Model, Progress};
use self::vectors::{Vector, Vectors};
#[cfg(feature = "embeddings")]
pub use self::{endpoint::Endpoint, hub::Hub};
use crate::{Error, Result, fingerprint, store::Store};

const BATCH: usize = 16;
/// Fits the window of the usual embedding models.
const MAX_PASSAGE_BYTES: usize = 2_000;
const RETRY_AFTER: Duration = Duration::from_secs(60);

/// Fetches a passage's text when its turn comes, unless it is gone by then.
pub(crate) type Passage = Box<dyn FnOnce() -> Option<String> + Send>;

pub(crate) struct Meaning(Arc<Shared>);

struct Shared {
    model: Model,
    store: Store,
    state: Mutex<State>,
    finished: Condvar,
}

#[derive(Default)]
struct State {
    /// Goes up to disown the thread at work.
    run: u64,
    /// `None` until they are first needed.
    vectors: Option<Vectors>,
    /// `None` when there is nothing to do.
    progress: Option<Progress>,
    failed_at: Option<Instant>,
}

impl State {
    fn is_working(&self) -> bool {
        self.progress.is_some() && self.failed_at.is_none()
    }

    fn fail(&mut self, error: Error) {
        self.progress = Some(Progress::Failed(error));
        self.failed_at = Some(Instant::now());
    }
}

impl Meaning {
    pub(crate) fn new(model: Model, folder: &Path) -> Self {
        let store =
            Store { folder: folder.into(), extension: format!("vectors-{:016x}", fingerprint(model.name())) };
        Self(Arc::new(Shared { model, store, state: Mutex::default(), finished: Condvar::new() }))
    }

    /// Starts to load the model and embed those of `wanted` that have no vector. Returns whether it
    /// did, which it does not if it is at work already, has just failed, or has nothing to do.
    pub(crate) fn fill<T>(
        &self,
        wanted: impl Iterator<Item = (u64, T)>,
        fetch: impl Fn(T) -> Passage,
    ) -> bool {
        let mut state = self.0.state.lock();
        if state.is_working() || state.failed_at.is_some_and(|at| at.elapsed() < RETRY_AFTER) {
            return false;
        }
        state.progress = None;
        state.failed_at = None;
        let vectors = match state.vectors.take().map_or_else(|| Vectors::load(&self.0.store), Ok) {
            Ok(vectors) => state.vectors.insert(vectors),
            Err(error) => {
                state.fail(error);
                return false;
            }
        };
        let mut keys = FxHashSet::default();
        let missing = wanted.filter(|(key, _)| keys.insert(*key) && !vectors.by_key.contains_key(key));
        let missing: Vec<_> = missing.map(|(key, source)| (key, fetch(source))).collect();
        if missing.is_empty() && self.0.model.loaded().is_some() {
            return false;
        }
        state.progress = Some(Progress::Loading);
        let worker = Worker { shared: self.0.clone(), run: state.run, keys };
        thread::spawn(move || worker.run(missing));
        true
    }

    pub(crate) fn wait(&self, timeout: Duration) -> Option<Progress> {
        let mut state = self.0.state.lock();
        self.0.finished.wait_while_for(&mut state, |state| state.is_working(), timeout);
        state.progress.clone()
    }

    /// Fails, with the reason, until nine in ten of the passages have a vector.
    pub(crate) fn embed_query(&self, query: &str) -> std::result::Result<Vector, Progress> {
        match self.wait(Duration::ZERO) {
            Some(Progress::Embedding { done, total }) if done * 10 >= total * 9 => {}
            Some(progress) => return Err(progress),
            None => {}
        }
        let embedder = self.0.model.loaded().ok_or(Progress::Loading)?;
        embed(embedder, vec![query.into()]).map(|mut vectors| vectors.remove(0)).map_err(|error| {
            self.0.state.lock().fail(error.clone());
            Progress::Failed(error)
        })
    }

    pub(crate) fn similarities(
        &self,
        query: &Vector,
        keys: impl Iterator<Item = Option<u64>>,
    ) -> Vec<Option<f32>> {
        let state = self.0.state.lock();
        keys.map(|key| state.vectors.as_ref()?.by_key.get(&key?)?.cosine(query)).collect()
    }

    pub(crate) fn count_stored(&self, keys: &[u64]) -> Result<usize> {
        let stored = Vectors::load(&self.0.store)?;
        Ok(keys.iter().filter(|key| stored.by_key.contains_key(key)).count())
    }

    /// Forgets everything. The thread at work saves nothing more.
    pub(crate) fn reset(&self) {
        let mut state = self.0.state.lock();
        *state = State { run: state.run + 1, ..State::default() };
        self.0.finished.notify_all();
    }
}

impl Drop for Meaning {
    fn drop(&mut self) {
        self.reset();
    }
}

struct Worker {
    shared: Arc<Shared>,
    run: u64,
    /// Of every passage, with a vector or not.
    keys: FxHashSet<u64>,
}

impl Worker {
    fn run(self, missing: Vec<(u64, Passage)>) {
        // Only Linux gives a thread a priority of its own, which the threads that it starts inherit.
        #[cfg(target_os = "linux")]
        let _ = rustix::process::nice(10);
        let ended = self.embed_all(missing);
        if let Some(mut state) = self.state() {
            match ended {
                Ok(()) => (state.progress, state.failed_at) = (None, None),
                Err(error) => state.fail(error),
            }
        }
        self.shared.finished.notify_all();
    }

    fn embed_all(&self, missing: Vec<(u64, Passage)>) -> Result<()> {
        let Shared { model, store, .. } = &*self.shared;
        let report = |progress| {
            if let Some(mut state) = self.state() {
                state.progress = Some(progress);
            }
        };
        let embedder = model.load(&report)?;
        let total = self.keys.len() as u64;
        let mut missing = missing.into_iter();
        while missing.len() > 0 && self.state().is_some() {
            report(Progress::Embedding { done: total - missing.len() as u64, total });
            let batch = missing.by_ref().take(BATCH).filter_map(|(key, passage)| Some((key, passage()?)));
            let (keys, texts): (Vec<_>, Vec<_>) = batch.unzip();
            if !keys.is_empty() {
                let batch = keys.into_iter().zip(embed(embedder, texts)?).collect();
                self.vectors().map_or(Ok(()), |mut vectors| vectors.add(store, batch))?;
            }
        }
        self.vectors().map_or(Ok(()), |mut vectors| vectors.tidy(store, &self.keys))
    }

    /// `None` once this worker is disowned.
    fn state(&self) -> Option<MutexGuard<'_, State>> {
        Some(self.shared.state.lock()).filter(|state| state.run == self.run)
    }

    fn vectors(&self) -> Option<MappedMutexGuard<'_, Vectors>> {
        MutexGuard::try_map(self.state()?, |state| state.vectors.as_mut()).ok()
    }
}

fn embed(embedder: &dyn Embedder, mut texts: Vec<String>) -> Result<Vec<Vector>> {
    texts.iter_mut().for_each(|text| text.truncate(text.floor_char_boundary(MAX_PASSAGE_BYTES)));
    match embedder.embed(&texts)? {
        vectors if vectors.len() == texts.len() => {
            Ok(vectors.iter().map(|values| Vector::new(values)).collect())
        }
        vectors => {
            Err(Error::Model(format!("the model gave {} vectors for {} texts", vectors.len(), texts.len())))
        }
    }
}
