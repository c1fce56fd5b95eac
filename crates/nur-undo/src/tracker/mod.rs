//! Records changes that are announced before they happen.
//!
//! A path is *touched* before a change: what is there is saved, and the path is then *pending*. It
//! is *settled* once the change is over: what is there then is recorded as the result. Settling is
//! done as early as can be, because whatever changes the path after that is someone else's doing.

mod admit;
mod events;
mod pending;
mod rename;
mod settle;
mod touch;

use std::{
    collections::VecDeque,
    path::{Path, PathBuf},
    sync::{Arc, Weak},
};

pub use admit::Caller;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use self::{events::Events, pending::Pending, rename::Unconfirmed};
use crate::{
    error::Error,
    log::Label,
    options::Options,
    reach::{Place, Reach},
    recording::{Author, Recording},
    store::Store,
};

/// The names of each file that has several, by device and inode.
type HardLinks = FxHashMap<(u64, u64), Vec<PathBuf>>;

#[derive(Debug)]
pub(crate) struct Tracker {
    options: Options,
    store: Store,
    /// Never held while a large file is read or copied.
    pub state: Mutex<State>,
    this: Weak<Self>,
}

#[derive(Debug)]
pub(crate) struct State {
    pub reach: Reach,
    pub prompt: Option<Recording>,
    pub jobs: Recording,
    /// Whether what cannot be saved may be changed all the same.
    pub allows_loss: bool,
    /// The first failure that stopped no write, until it is reported.
    pub trouble: Option<Error>,
    pending: FxHashMap<PathBuf, Pending>,
    /// Pending paths that the kernel has told of.
    due: VecDeque<PathBuf>,
    events: Option<Events>,
    /// Counts the writes. A thread that makes one has finished its last.
    serial: u64,
    last_serial: FxHashMap<u32, u64>,
    renames: Vec<Unconfirmed>,
    /// Where files have been renamed to that are saved by name alone.
    destinations: Vec<PathBuf>,
    /// Once they have been needed.
    links: Option<Arc<HardLinks>>,
}

impl Tracker {
    pub(crate) fn new(options: &Options, store: &Store) -> Arc<Self> {
        let state = State {
            reach: Reach::new(options),
            prompt: None,
            jobs: Recording::new(store, Author::Job, Label::default()),
            allows_loss: false,
            trouble: None,
            pending: FxHashMap::default(),
            due: VecDeque::new(),
            events: None,
            serial: 0,
            last_serial: FxHashMap::default(),
            renames: Vec::new(),
            destinations: Vec::new(),
            links: None,
        };
        Arc::new_cyclic(|this| Self {
            options: options.clone(),
            store: store.clone(),
            state: Mutex::new(state),
            this: this.clone(),
        })
    }

    fn place(&self, path: &Path, is_directory: bool) -> Place {
        self.state.lock().reach.place(path, is_directory)
    }
}

impl State {
    pub(crate) fn recording(&mut self, author: Author) -> &mut Recording {
        match &mut self.prompt {
            Some(prompt) if author == Author::Prompt => prompt,
            _ => &mut self.jobs,
        }
    }

    pub(crate) fn is_pending(&self, path: &Path) -> bool {
        self.pending.contains_key(path)
    }

    pub(crate) fn is_settled(&self) -> bool {
        self.pending.is_empty() && self.renames.is_empty()
    }

    /// Forgets what only held for the last prompt.
    pub(crate) fn reset(&mut self) {
        self.reach.reset();
        self.allows_loss = false;
        self.destinations.clear();
        self.links = None;
        if self.pending.is_empty() {
            self.pending = FxHashMap::default();
            self.last_serial = FxHashMap::default();
            self.events = None;
        } else if let Some(events) = &self.events {
            events.wake();
        }
    }

    pub(crate) fn report(&mut self, result: Result<(), Error>) {
        if let Err(error) = result {
            tracing::debug!(%error, "a change could not be recorded");
            self.trouble.get_or_insert(error);
        }
    }
}
