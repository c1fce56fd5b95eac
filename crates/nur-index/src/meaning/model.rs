//! What turns text into vectors, loaded when it is first needed.

use std::{
    fmt,
    sync::{Arc, OnceLock},
};

use parking_lot::Mutex;

use crate::{Error, Result};

pub trait Embedder: Send + Sync {
    /// One vector for each text, of any scale. Texts that mean the same point the same way.
    fn embed(&self, texts: &[String]) -> Result<Vec<Vec<f32>>>;
}

/// Where search by meaning stands, while it is not ready.
#[derive(Clone, Debug, PartialEq)]
pub enum Progress {
    Loading,
    /// In bytes.
    Downloading {
        done: u64,
        total: u64,
    },
    /// In passages.
    Embedding {
        done: u64,
        total: u64,
    },
    Failed(Error),
}

impl fmt::Display for Progress {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Loading => write!(formatter, "the embedding model is loading"),
            Self::Downloading { done, total } => {
                write!(
                    formatter,
                    "the embedding model is downloading ({} of {} MB)",
                    done / 1_000_000,
                    total / 1_000_000
                )
            }
            Self::Embedding { done, total } => {
                write!(formatter, "embeddings are being filled in ({done} of {total})")
            }
            Self::Failed(error) => error.fmt(formatter),
        }
    }
}

type Loader = dyn Fn(&dyn Fn(Progress)) -> Result<Box<dyn Embedder>> + Send + Sync;

/// An [`Embedder`] that is loaded once, on first use, and shared by its clones.
#[derive(Clone)]
pub struct Model(Arc<Lazy>);

struct Lazy {
    name: String,
    load: Mutex<Box<Loader>>,
    loaded: OnceLock<Box<dyn Embedder>>,
}

impl Model {
    /// Vectors are stored under `name`, so it must differ between models. `load` may report its progress.
    pub fn new(
        name: impl Into<String>,
        load: impl Fn(&dyn Fn(Progress)) -> Result<Box<dyn Embedder>> + Send + Sync + 'static,
    ) -> Self {
        Self(Arc::new(Lazy { name: name.into(), load: Mutex::new(Box::new(load)), loaded: OnceLock::new() }))
    }

    pub(super) fn name(&self) -> &str {
        &self.0.name
    }

    pub(super) fn loaded(&self) -> Option<&dyn Embedder> {
        self.0.loaded.get().map(Box::as_ref)
    }

    pub(super) fn load(&self, report: &dyn Fn(Progress)) -> Result<&dyn Embedder> {
        let load = self.0.load.lock();
        match self.loaded() {
            Some(embedder) => Ok(embedder),
            None => load(report).map(|embedder| self.0.loaded.get_or_init(|| embedder).as_ref()),
        }
    }
}
