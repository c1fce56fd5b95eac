//! Puts back the protected paths that no wall covers.

use std::{
    collections::{BTreeMap, BTreeSet},
    mem,
    path::{Path, PathBuf},
    sync::{Mutex, MutexGuard, PoisonError},
};

use crate::snapshot::Snapshot;

pub(crate) struct Guard {
    /// Where what is undone is kept.
    aside: PathBuf,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// How things stood before each command that is still running.
    open: BTreeMap<u64, Vec<Snapshot>>,
    opened: u64,
    notes: BTreeSet<String>,
}

impl Guard {
    pub(crate) fn new(aside: PathBuf) -> Self {
        Self { aside, state: Mutex::default() }
    }

    pub(crate) fn open(&self, mut before: Vec<Snapshot>) -> u64 {
        let state = &mut *self.state();
        // A command that is still running may have changed a path just before it was copied.
        for snapshot in &mut before {
            if let Some(earlier) = state.open.values().flatten().find(|open| open.root == snapshot.root) {
                snapshot.clone_from(earlier);
            }
        }
        state.opened += 1;
        state.open.insert(state.opened, before);
        state.opened
    }

    pub(crate) fn close(&self, id: u64) {
        let state = &mut *self.state();
        state.notes.extend(state.open.remove(&id).iter().flatten().filter_map(|before| self.restore(before)));
    }

    pub(crate) fn put_back(&self) {
        let state = &mut *self.state();
        state.notes.extend(state.open.values().flatten().filter_map(|before| self.restore(before)));
    }

    /// Puts back what changed at or around a path, and then lets it be.
    pub(crate) fn release(&self, path: &Path) {
        let state = &mut *self.state();
        let overlaps =
            |before: &mut Snapshot| before.root.starts_with(path) || path.starts_with(&before.root);
        let released = state.open.values_mut().flat_map(|all| all.extract_if(.., overlaps));
        state.notes.extend(released.filter_map(|before| self.restore(&before)));
    }

    pub(crate) fn take_notes(&self) -> BTreeSet<String> {
        mem::take(&mut self.state().notes)
    }

    fn restore(&self, before: &Snapshot) -> Option<String> {
        let (path, aside) = (before.root.display(), self.aside.display());
        match before.restore(&self.aside) {
            Ok(false) => None,
            Ok(true) => {
                Some(format!("{path} is protected, so the change to it was undone (and kept in {aside})."))
            }
            Err(error) => {
                Some(format!("{path} is protected, but it changed and could not be put back: {error}."))
            }
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
