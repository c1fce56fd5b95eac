//! Puts back the protected paths that no wall covers, if a command may have changed them.

use std::{
    collections::{BTreeMap, BTreeSet},
    mem,
    path::{Path, PathBuf},
};

use parking_lot::Mutex;

use crate::{git::Checkout, snapshot::Snapshot};

pub(crate) struct Guard {
    /// Where what is undone is kept.
    aside: PathBuf,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// How things stood before each command that is still running.
    open: BTreeMap<u64, Vec<Guarded>>,
    opened: u64,
    notes: BTreeSet<String>,
}

#[derive(Clone)]
pub(crate) struct Guarded {
    pub(crate) before: Snapshot,
    /// A command has written there, or could do so unseen. Until then, any change is the user's.
    pub(crate) is_suspect: bool,
}

impl Guard {
    pub(crate) fn new(aside: PathBuf) -> Self {
        Self { aside, state: Mutex::default() }
    }

    pub(crate) fn open(&self, mut all: Vec<Guarded>) -> u64 {
        let state = &mut *self.state.lock();
        // A command that is still running may have changed a path just before it was copied.
        for guarded in &mut all {
            let mut suspects = state.open.values().flatten().filter(|open| open.is_suspect);
            if let Some(earlier) = suspects.find(|open| open.before.root == guarded.before.root) {
                guarded.clone_from(earlier);
            }
        }
        state.opened += 1;
        state.open.insert(state.opened, all);
        state.opened
    }

    /// Comes just before a command writes at, below or above the paths that pass the test.
    #[cfg(target_os = "linux")]
    pub(crate) fn suspect(&self, is_written: impl Fn(&Path) -> bool) {
        for guarded in self.state.lock().open.values_mut().flatten() {
            if !guarded.is_suspect && is_written(&guarded.before.root) {
                guarded.is_suspect = true;
                guarded.before.refresh();
            }
        }
    }

    pub(crate) fn close(&self, id: u64) {
        let state = &mut *self.state.lock();
        state.notes.extend(state.open.remove(&id).iter().flatten().filter_map(|before| self.restore(before)));
    }

    pub(crate) fn put_back(&self) {
        let state = &mut *self.state.lock();
        state.notes.extend(state.open.values().flatten().filter_map(|before| self.restore(before)));
    }

    /// Keeps the changes that a checkout may make to what command `id` was lent. If it made any
    /// other, it keeps none, and returns every file that changed.
    pub(crate) fn accept(&self, id: u64, checkout: &Checkout) -> Vec<PathBuf> {
        let before = self.state.lock().open.get(&id).cloned().unwrap_or_default();
        let mut changes = Vec::new();
        let mut may_stay = true;
        let suspects = before.iter().filter(|guarded| guarded.is_suspect).map(|guarded| &guarded.before);
        for before in suspects.filter(|before| before.root.iter().all(|name| name != ".git")) {
            let Some(now) = before.again() else { continue };
            let files = before.changed_in(&now);
            may_stay &=
                files.iter().all(|file| checkout.may_stay(file, before.content(file), now.content(file)));
            changes.push((now, files));
        }
        if !may_stay {
            tracing::debug!("a checkout changed a protected file with new content");
            return changes.into_iter().flat_map(|(_, files)| files).collect();
        }
        // A job that is still running must not put them back either.
        for Guarded { before: open, .. } in self.state.lock().open.values_mut().flatten() {
            for (now, files) in &changes {
                for file in files {
                    if file.starts_with(&open.root) {
                        open.accept(file, now);
                    }
                }
            }
        }
        Vec::new()
    }

    /// Puts back what changed at or around a path, and then lets it be.
    pub(crate) fn release(&self, path: &Path) {
        let state = &mut *self.state.lock();
        let overlaps = |Guarded { before, .. }: &mut Guarded| {
            before.root.starts_with(path) || path.starts_with(&before.root)
        };
        let released = state.open.values_mut().flat_map(|all| all.extract_if(.., overlaps));
        state.notes.extend(released.filter_map(|before| self.restore(&before)));
    }

    pub(crate) fn take_notes(&self) -> BTreeSet<String> {
        mem::take(&mut self.state.lock().notes)
    }

    fn restore(&self, guarded: &Guarded) -> Option<String> {
        let before = guarded.is_suspect.then_some(&guarded.before)?;
        let path = before.root.display();
        let aside = self.aside.display();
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
}
