//! A directory of sessions.

use std::{
    cmp::Reverse,
    collections::BTreeMap,
    fs::{self, File},
    io,
    os::unix::fs::MetadataExt,
    panic::resume_unwind,
    path::{Path, PathBuf},
    thread,
};

use nur_model::{Charge, Purpose};
use uuid::Uuid;

use crate::{
    Error, Head, Journal,
    files::{Files, HEAD, JOURNAL, PRECOMPACT_HEAD, PREVIOUS_HEAD, STATUS},
    legacy::Legacy,
    log::Log,
    replay::{self, Reader},
};

/// Listing is mostly the opening of small files, which threads can share.
const READERS: usize = 4;
const MIN_SESSIONS_PER_READER: usize = 500;

/// Any number of processes may share one. Wherever a method takes an id, a unique prefix will do.
#[derive(Clone, Debug)]
pub struct Store {
    directory: PathBuf,
}

/// A session that is on disk.
pub(crate) struct Found {
    pub(crate) files: Files,
    /// False for one of NurCLI's sessions, which is a single JSON file.
    pub(crate) has_journal: bool,
}

impl Store {
    pub fn new(directory: impl Into<PathBuf>) -> Self {
        Self { directory: directory.into() }
    }

    /// A new session, which touches the disk with its first message.
    pub fn create(&self, cwd: &Path) -> Journal {
        self.unwritten(cwd, None)
    }

    /// The same with an id that the caller has drawn, which must be a fresh UUID.
    pub fn create_as(&self, id: &str, cwd: &Path) -> Journal {
        Self::begun(Files::new(&self.directory, id), cwd, None)
    }

    /// Opens a session for writing. One of NurCLI's is forked, and so gets a new id.
    pub fn resume(&self, id: &str) -> Result<Journal, Error> {
        let Found { files, has_journal } = self.find(id)?;
        if has_journal { Journal::open(files) } else { self.import(&files) }
    }

    /// A copy that goes its own way, with the history and the spend. The original may be in use.
    pub fn fork(&self, id: &str) -> Result<Journal, Error> {
        let source = self.find(id)?;
        if !source.has_journal {
            return self.import(&source.files);
        }
        let from = source.files.path(JOURNAL);
        let files = self.new_files();
        Reader::open(&from)?;
        let to = files.path(JOURNAL);
        let copied = File::open(&from).and_then(|mut from| io::copy(&mut from, &mut files.create_journal()?));
        copied.inspect_err(|_| drop(fs::remove_file(&to))).map_err(Error::writing(&to))?;
        let mut journal = Journal::open(files)?;
        journal.begin(&journal.head().cwd, Some(source.files.id))?;
        journal.save()?;
        Ok(journal)
    }

    pub fn head(&self, id: &str) -> Result<Head, Error> {
        self.find(id)?.head()
    }

    /// Every session that can be read, the most recently used first.
    pub fn list(&self) -> Result<Vec<Head>, Error> {
        let read = |share: &[Found]| share.iter().filter_map(|found| found.head().ok()).collect::<Vec<_>>();
        let all = self.all()?;
        let mut heads: Vec<_> = thread::scope(|scope| {
            let shares = all.chunks(all.len().div_ceil(READERS).max(MIN_SESSIONS_PER_READER));
            let readers: Vec<_> = shares.map(|share| scope.spawn(move || read(share))).collect();
            readers
                .into_iter()
                .flat_map(|reader| reader.join().unwrap_or_else(|panic| resume_unwind(panic)))
                .collect()
        });
        heads.sort_by_cached_key(|head| Reverse(head.updated_at));
        Ok(heads)
    }

    /// The session most recently used in `cwd`.
    pub fn latest_in(&self, cwd: &Path) -> Result<Head, Error> {
        let mut sessions: Vec<_> =
            self.all()?.into_iter().map(|found| (found.modified_before(), found)).collect();
        sessions.sort_by_key(|(modified_before, _)| Reverse(*modified_before));
        let mut latest: Option<Head> = None;
        for (modified_before, found) in sessions {
            // No session was used after its file was last written, so the rest need not be read.
            if latest.as_ref().is_some_and(|latest| modified_before < latest.updated_at.as_second()) {
                break;
            }
            let head = found.head().ok().filter(|head| head.cwd == cwd);
            latest = latest.into_iter().chain(head).max_by_key(|head| head.updated_at);
        }
        latest.ok_or_else(|| Error::NoneIn(cwd.into()))
    }

    /// Whether a process, this one included, has the session with exactly this id open.
    pub fn is_open(&self, id: &str) -> bool {
        let files = Files::new(&self.directory, id);
        matches!(Log::open(&files), Err(Error::Locked { .. }))
    }

    /// Deletes a session that nobody is using, and returns its whole id.
    pub fn remove(&self, id: &str) -> Result<String, Error> {
        let Found { files, has_journal } = self.find(id)?;
        let _lock = has_journal.then(|| Log::open(&files)).transpose()?;
        for suffix in [STATUS, PRECOMPACT_HEAD, PREVIOUS_HEAD, HEAD, JOURNAL] {
            let path = files.path(suffix);
            match fs::remove_file(&path) {
                Err(cause) if cause.kind() != io::ErrorKind::NotFound => {
                    return Err(Error::Remove { path, cause });
                }
                _ => {}
            }
        }
        Ok(files.id)
    }

    /// Where the journal of a session is, or will be.
    pub fn path_of(&self, id: &str) -> PathBuf {
        Files::new(&self.directory, id).path(JOURNAL)
    }

    pub(crate) fn find(&self, prefix: &str) -> Result<Found, Error> {
        let prefix = prefix.trim().to_ascii_lowercase();
        let files = Files::new(&self.directory, &prefix);
        if Uuid::try_parse(&prefix).is_ok() && files.path(JOURNAL).exists() {
            return Ok(Found { files, has_journal: true });
        }
        let mut matches = self.all()?;
        matches
            .retain(|found| !prefix.is_empty() && found.files.id.to_ascii_lowercase().starts_with(&prefix));
        // The matches are sorted, so an id that equals the prefix comes first, and is not ambiguous.
        if matches.len() > 1 && matches[0].files.id.len() > prefix.len() {
            let examples: Vec<_> = matches.iter().take(3).map(|found| found.files.id.as_str()).collect();
            return Err(Error::Ambiguous { prefix, count: matches.len(), examples: examples.join(", ") });
        }
        matches.into_iter().next().ok_or(Error::NotFound(prefix))
    }

    pub(crate) fn all(&self) -> Result<Vec<Found>, Error> {
        let entries = match fs::read_dir(&self.directory) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries.map_err(Error::reading(&self.directory))?,
        };
        let mut journals = BTreeMap::<String, bool>::new();
        for entry in entries {
            let name = entry.map_err(Error::reading(&self.directory))?.file_name();
            let name = name.to_str().unwrap_or_default();
            let (id, suffix) = name.split_at(name.find('.').unwrap_or_default());
            if !id.is_empty() && [JOURNAL, HEAD].contains(&suffix) {
                *journals.entry(id.into()).or_default() |= suffix == JOURNAL;
            }
        }
        let found = |(id, has_journal)| Found { files: Files::new(&self.directory, id), has_journal };
        Ok(journals.into_iter().map(found).collect())
    }

    fn new_files(&self) -> Files {
        Files::new(&self.directory, Uuid::new_v4())
    }

    fn unwritten(&self, cwd: &Path, forked_from: Option<String>) -> Journal {
        Self::begun(self.new_files(), cwd, forked_from)
    }

    fn begun(files: Files, cwd: &Path, forked_from: Option<String>) -> Journal {
        let mut journal = Journal::new(files);
        journal.begin(cwd, forked_from).expect("a journal with no file has no write to fail");
        journal
    }

    fn import(&self, files: &Files) -> Result<Journal, Error> {
        let legacy = Legacy::read(files)?;
        let mut journal = self.unwritten(&legacy.cwd, Some(files.id.clone()));
        journal.add_request(
            Purpose::Turn,
            &legacy.model,
            &Charge { usage: legacy.usage, ..Charge::default() },
        )?;
        for message in legacy.context() {
            journal.append(message)?;
        }
        journal.save()?;
        Ok(journal)
    }
}

impl Found {
    pub(crate) fn head(&self) -> Result<Head, Error> {
        let files = &self.files;
        if !self.has_journal {
            return Ok(Legacy::read(files)?.head(&files.id));
        }
        let stored = Head::stored(files);
        if let Some(head) = stored.as_ref().filter(|head| head.pid.is_none()) {
            return Ok(head.clone());
        }
        let head = Head::of(&files.id, &replay::load(&files.path(JOURNAL), None)?);
        // Mending the head takes the writer's lock, so a session in use is left to its owner.
        match stored.and_then(|stored| stored.pid) {
            None => drop(Log::open(files).map(|_lock| head.store(files))),
            Some(pid) => return Ok(Head { pid: Some(pid), ..head }),
        }
        Ok(head)
    }

    /// A time, in seconds, after the last write to the session. It adds one, as file times lag the clock.
    fn modified_before(&self) -> i64 {
        let path = self.files.path(if self.has_journal { JOURNAL } else { HEAD });
        fs::metadata(path).map_or(0, |metadata| metadata.mtime() + 1)
    }
}
