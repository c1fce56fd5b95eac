//! The directory of records. A process's three files are named by a random key, since its session's
//! id changes with `/new`.

use std::{
    fs::{self, DirBuilder, File, TryLockError},
    io,
    os::unix::fs::{DirBuilderExt, OpenOptionsExt},
    path::{Path, PathBuf},
    time::Duration,
};

use crate::{
    error::Error,
    record::{Record, State},
};

/// The record of an end that has been seen is kept this long, so that its id still works.
const KEEP_SEEN: Duration = Duration::from_secs(7 * 24 * 3600);
const SEEN: &str = "seen";

#[derive(Clone, Debug)]
pub struct Registry {
    directory: PathBuf,
}

/// One process's session.
#[derive(Clone, Debug)]
pub struct Entry {
    pub record: Record,
    /// Whether its process is running. One that has ended its work may still be, for its jobs or its UI.
    pub is_live: bool,
    pub(crate) files: Files,
}

#[derive(Clone, Debug)]
pub(crate) struct Files {
    /// Where the record is, which is a folder of the registry once it has been seen.
    record: PathBuf,
}

impl Files {
    pub(crate) fn socket(&self) -> PathBuf {
        self.record.with_extension("sock")
    }

    fn lock(&self) -> PathBuf {
        self.record.with_extension("lock")
    }

    pub(crate) fn is_locked(&self) -> bool {
        File::open(self.lock())
            .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    pub(crate) fn write(&self, record: &Record) -> io::Result<()> {
        nur_fs::replace(&self.record, serde_json::to_vec(record)?)
    }

    pub(crate) fn read(self) -> Option<Entry> {
        // The lock first: a process writes its last record before it lets go.
        let is_live = self.is_locked();
        let mut record: Record = serde_json::from_slice(&fs::read(&self.record).ok()?).ok()?;
        if !is_live && !record.state.has_ended() {
            record.state = State::Crashed;
            record.question = None;
            record.ended_at = self
                .record
                .metadata()
                .and_then(|file| file.modified())
                .ok()
                .and_then(|at| at.try_into().ok());
        }
        Some(Entry { record, is_live, files: self })
    }

    /// For a process that has ended, or is about to.
    pub(crate) fn remove_socket(&self) {
        let _ = fs::remove_file(self.socket());
        let _ = fs::remove_file(self.lock());
    }

    /// Takes an ended session out of the listings.
    pub(crate) fn retire(&self) -> io::Result<()> {
        self.remove_socket();
        let (Some(directory), Some(name)) = (self.record.parent(), self.record.file_name()) else {
            return Ok(());
        };
        if directory.ends_with(SEEN) {
            return Ok(());
        }
        let seen = directory.join(SEEN);
        fs::create_dir_all(&seen)?;
        for old in fs::read_dir(&seen)?.flatten() {
            if old
                .metadata()
                .and_then(|file| file.modified())
                .is_ok_and(|at| at.elapsed().is_ok_and(|age| age > KEEP_SEEN))
            {
                let _ = fs::remove_file(old.path());
            }
        }
        fs::rename(&self.record, seen.join(name))
    }

    pub(crate) fn remove(&self) {
        let _ = fs::remove_file(&self.record);
        self.remove_socket();
    }
}

impl Registry {
    pub fn new(directory: impl Into<PathBuf>) -> Self {
        Self { directory: directory.into() }
    }

    pub fn in_data_home(data_home: &Path) -> Self {
        Self::new(data_home.join("live"))
    }

    /// The sessions that are live and those whose end has not been seen, the oldest first. With
    /// `project`, only those in it.
    pub fn list(&self, project: Option<&Path>) -> Vec<Entry> {
        let mut entries = entries(&self.directory);
        entries.retain(|entry| {
            let is_gone = !entry.is_live && entry.record.is_seen;
            if is_gone {
                let _ = entry.files.retire();
            }
            !is_gone && project.is_none_or(|project| entry.record.project == project)
        });
        entries
    }

    /// By a unique prefix of its id. With none, it is the only live session in `project`, or else
    /// the only one there whose end has not been seen.
    pub fn find(&self, id: Option<&str>, project: &Path) -> Result<Entry, Error> {
        let mut found = self.list(id.is_none().then_some(project));
        if let Some(id) = id.map(|id| id.trim().to_lowercase()) {
            let is_meant = |entry: &Entry| !id.is_empty() && entry.record.id.starts_with(&id);
            found.retain(is_meant);
            if found.is_empty() {
                found.extend(entries(&self.directory.join(SEEN)).into_iter().filter(is_meant));
            }
        } else if found.iter().any(|entry| entry.is_live) {
            found.retain(|entry| entry.is_live);
        }
        // A session that was resumed has a record for each process, of which the latest counts.
        let latest =
            found.pop().ok_or_else(|| id.map_or(Error::NoneHere, |id| Error::NotFound(id.into())))?;
        if found.iter().all(|other| other.record.id == latest.record.id) {
            return Ok(latest);
        }
        Err(Error::Ambiguous(
            found.iter().chain([&latest]).map(|entry| entry.record.short_id().into()).collect(),
        ))
    }

    /// Files for this process, and the lock that says that it lives.
    pub(crate) fn claim(&self) -> io::Result<(Files, File)> {
        DirBuilder::new().recursive(true).mode(0o700).create(&self.directory)?;
        let files = Files { record: self.directory.join(format!("{:012x}.json", fastrand::u64(..1 << 48))) };
        let lock = File::options().write(true).create_new(true).mode(0o600).open(files.lock())?;
        lock.try_lock()?;
        Ok((files, lock))
    }

    /// Takes a session's ended records out of the listings, since it is open again.
    pub fn forget(&self, id: &str) {
        for entry in self.list(None).iter().filter(|entry| entry.record.id == id) {
            entry.mark_seen();
        }
    }
}

impl Entry {
    /// For a session that no registry knows, or not yet. It counts as not live.
    pub fn unregistered(record: Record) -> Self {
        Self { record, is_live: false, files: Files { record: PathBuf::new() } }
    }

    /// Takes it out of the listings, unless it is live.
    pub fn mark_seen(&self) {
        if !self.is_live {
            let _ = self.files.retire();
        }
    }
}

fn entries(directory: &Path) -> Vec<Entry> {
    let paths = fs::read_dir(directory).into_iter().flatten().flatten().map(|entry| entry.path());
    let records = paths.filter(|path| path.extension().is_some_and(|extension| extension == "json"));
    let mut entries: Vec<_> = records.filter_map(|record| Files { record }.read()).collect();
    entries.sort_by_key(|entry| entry.record.started_at);
    entries
}
