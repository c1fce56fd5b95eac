//! What other sessions record in the project while a command runs, which is not that command's.

use std::{
    collections::{HashMap, HashSet},
    ffi::OsString,
    path::{Path, PathBuf},
};

use crate::{
    disk::below,
    entry::{Entry, Version},
    log::{Event, Log},
    store::{Store, has_extension, id},
};

const GROWING: &[&str] = &["open", "jobs"];
const LOGS: &[&str] = &["open", "prompt", "jobs", "later", "pending", "undo", "redo"];

/// How far each log had got at one moment.
#[derive(Debug, Default)]
pub(super) struct Mark {
    finished: HashSet<PathBuf>,
    lens: HashMap<OsString, u64>,
}

#[derive(Default)]
pub(super) struct Others {
    logs: Vec<Log>,
    /// Each path's state before and after. `None` while it is still being changed.
    changes: HashMap<PathBuf, Option<(Entry, Entry)>>,
}

impl Mark {
    pub(super) fn now(store: &Store) -> Self {
        let mut mark = Self::default();
        for path in store.list(LOGS).unwrap_or_default() {
            if has_extension(&path, GROWING) {
                mark.lens.insert(id(&path).into(), path.metadata().map_or(0, |metadata| metadata.len()));
            } else {
                mark.finished.insert(path);
            }
        }
        mark
    }

    /// What has been recorded since, in any log but `own`.
    pub(super) fn since(&self, store: &Store, own: Option<&Path>) -> Others {
        let mut others = Others::default();
        let paths = store.list(LOGS).unwrap_or_default().into_iter();
        let paths = paths.filter(|path| !self.finished.contains(path) && Some(&**path) != own);
        for log in paths.filter_map(|path| Log::read(&path).ok()) {
            let start = self.lens.get(id(&log.path)).copied().unwrap_or(0);
            let is_alive = crate::store::is_in_use(&log.path);
            for (_, event) in log.events.iter().filter(|(offset, _)| *offset >= start) {
                others.add(event, is_alive);
            }
            others.logs.push(log);
        }
        others
    }
}

impl Others {
    fn add(&mut self, event: &Event, is_alive: bool) {
        match event {
            Event::Change { change, .. } => {
                let known = self
                    .changes
                    .entry(change.path.clone().into())
                    .or_insert(Some((change.before, change.after)));
                if let Some((_, after)) = known {
                    *after = change.after;
                }
            }
            Event::Touch(touch) if is_alive => drop(self.changes.insert(touch.path.clone().into(), None)),
            Event::Rename(rename) => {
                for top in [&rename.from, &rename.to] {
                    self.changes
                        .extend(rename.names.iter().map(|name| (below(top.as_ref(), name.as_ref()), None)));
                }
            }
            // Another session's guess is no better than this one's.
            Event::Touch(_) | Event::Provisional(_) => {}
        }
    }

    /// What is left of a change once theirs is taken out. `None` if nothing is.
    pub(super) fn subtract(
        &self,
        path: &Path,
        before: Version,
        after: Version,
    ) -> Option<(Version, Version)> {
        let Some(theirs) = self.changes.get(path) else { return Some((before, after)) };
        let (their_before, their_after) = (*theirs)?;
        let version = |entry| self.logs.iter().find_map(|log| log.version(path, entry));
        if their_after == after.entry {
            (their_before != before.entry)
                .then(|| (before, version(their_before).unwrap_or(Version::bare(their_before))))
        } else {
            // Without their result there is no going back to it, and going further would undo their work.
            Some((version(their_after)?, after))
        }
    }
}
