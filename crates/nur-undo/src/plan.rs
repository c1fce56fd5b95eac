//! Works out the changes that would revert some logs, and saves all that they would replace.

use std::{
    collections::{BTreeMap, HashSet},
    fs::{self, File},
    path::{Path, PathBuf},
};

use crate::{
    Conflict, Error,
    entry::{Entry, Version},
    error::At,
    log::{Change, Header, Log, Record, Writer},
    merge::{self, Step, during_command},
    store::Store,
};

const NEW_DIRECTORY: Entry = Entry::Directory { mode: 0o755 };

pub(crate) struct Planner<'a> {
    store: &'a Store,
    max_bytes: u64,
    writer: Writer,
    changes: BTreeMap<PathBuf, Change>,
}

impl<'a> Planner<'a> {
    pub(crate) fn new(store: &'a Store, max_bytes: u64, header: Header) -> Result<Self, Error> {
        Ok(Self {
            store,
            max_bytes,
            writer: Writer::create(store.new_path("draft"), header)?,
            changes: BTreeMap::new(),
        })
    }

    /// The plan appears at `destination` once it is whole and durable.
    pub(crate) fn write(
        mut self,
        logs: &[Log],
        keep: &[PathBuf],
        destination: &Path,
    ) -> Result<Vec<Conflict>, Error> {
        let keep: HashSet<&Path> = keep.iter().flat_map(|path| path.ancestors()).collect();
        let mut conflicts = Vec::new();
        for (path, steps) in merge::steps(logs).into_iter().filter(|(path, _)| !keep.contains(path)) {
            match self.revert(path, &steps) {
                Ok((now, target)) if now.entry == target.entry => {}
                Ok((now, target)) => self.add(path, &now, &target, during_command(&steps))?,
                Err(cause) => {
                    conflicts.push(Conflict { path: path.into(), cause, copy: self.copy(&steps[0])? })
                }
            }
        }
        self.changes.into_values().try_for_each(|change| self.writer.write(&Record::Change(change)))?;
        self.writer.sync()?;
        fs::rename(&self.writer.path, destination).at(destination)?;
        File::open(&self.store.directory).and_then(|directory| directory.sync_all()).at(destination)?;
        Ok(conflicts)
    }

    /// The path as it is, and as it should be.
    fn revert(&self, path: &Path, steps: &[Step]) -> Result<(Version, Version), String> {
        let now = Version::at(path, self.max_bytes).map_err(|reason| format!("it is now {reason}"))?;
        let becomes_file =
            |parent| self.changes.get(parent).is_some_and(|change| change.after.digest().is_some());
        match merge::revert(now.clone(), steps).map_err(|error| error.to_string())? {
            Some(target) if target.entry != Entry::Absent && path.ancestors().any(becomes_file) => {
                Err("it is in a directory that was a file before".into())
            }
            Some(target) => Ok((now, target)),
            None if now.entry == Entry::Absent => Err("it has been deleted since".into()),
            None => Err("it has been edited since, in a way that cannot be merged".into()),
        }
    }

    fn add(
        &mut self,
        path: &Path,
        now: &Version,
        target: &Version,
        during_command: bool,
    ) -> Result<(), Error> {
        if target.entry != Entry::Absent {
            self.add_parents(path, during_command);
        }
        let change = Change { path: path.into(), before: now.entry, after: target.entry, during_command };
        self.changes.insert(path.into(), change);
        self.writer.save(now)?;
        self.writer.save(target)
    }

    /// A file that comes back needs its directories, even those that are gone or were to go.
    fn add_parents(&mut self, path: &Path, during_command: bool) {
        for parent in path.ancestors().skip(1) {
            match self.changes.get_mut(parent) {
                Some(change) if change.after != Entry::Absent => return,
                Some(change) if change.before.is_directory() => drop(self.changes.remove(parent)),
                Some(change) => change.after = NEW_DIRECTORY,
                None if Version::at(parent, 0).is_ok_and(|now| now.entry == Entry::Absent) => {
                    let change = Change {
                        path: parent.into(),
                        before: Entry::Absent,
                        after: NEW_DIRECTORY,
                        during_command,
                    };
                    self.changes.insert(parent.into(), change);
                }
                None => {}
            }
        }
    }

    fn copy(&self, step: &Step) -> Result<Option<PathBuf>, Error> {
        let Ok(Version { entry: Entry::File { .. }, bytes }) = step.before.load() else { return Ok(None) };
        let path = self.store.new_path("copy");
        nur_fs::replace(&path, &bytes).at(&path)?;
        Ok(Some(path))
    }
}
