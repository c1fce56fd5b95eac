use std::{
    fs,
    os::unix::fs::{DirBuilderExt, MetadataExt},
    path::{Path, PathBuf},
    time::Duration,
};

use nur_changes::OnPath;
use nur_config::Config;
use nur_protocol::Input;

use crate::{
    error::Error,
    lock::Lock,
    records::{self, Assignment, Goal},
    task::{Attempt, Task},
};

/// A session that crashed can be resumed against its saved sources for this long.
const MAX_BASELINE_AGE: Duration = Duration::from_hours(7 * 24);

/// The tasks of every project, in the data home.
#[derive(Clone, Debug)]
pub struct Store {
    pub(crate) data_home: PathBuf,
    directory: PathBuf,
}

impl Assignment {
    /// For a task in the project and with the flags of `config`.
    pub fn new(config: &Config, input: Input, goal: Option<Goal>) -> Result<Self, Error> {
        let project = config.root.clone().ok_or(Error::NoProject)?;
        let mut overrides = config.overrides.clone().without_keys();
        overrides.cwd = None;
        Ok(Self {
            directory: config.cwd.strip_prefix(&project).unwrap_or(Path::new("")).into(),
            project,
            input,
            goal,
            is_unattended: false,
            is_parallel: false,
            overrides,
            created_at: jiff::Timestamp::now(),
        })
    }
}

impl Store {
    pub fn new(data_home: &Path) -> Self {
        Self { data_home: data_home.into(), directory: data_home.join("tasks") }
    }

    /// Makes a task with no attempt yet.
    pub fn create(&self, assignment: Assignment) -> Result<Task, Error> {
        self.refuse_copy(&assignment.project)?;
        if self.data_home.canonicalize().is_ok_and(|home| home.starts_with(&assignment.project)) {
            return Err(nur_copy::Error::InsideProject(self.directory.clone()).into());
        }
        let id = uuid::Uuid::new_v4().to_string();
        let directory = self.make(&id)?;
        records::write(&directory.join("task.json"), &assignment)?;
        Ok(Task { id, assignment: assignment.into(), directory })
    }

    /// Oldest first. One that cannot be read is left out.
    pub fn all(&self) -> Vec<Task> {
        let mut tasks: Vec<_> =
            self.directories("").filter_map(|directory| Task::open(&directory).ok()?).collect();
        tasks.sort_by_key(|task| task.assignment.created_at);
        tasks
    }

    /// By a unique start of a task's id, which means its [current](Task::current) attempt; by that with
    /// `.N` for an attempt's number; or by a start of the id of a session in it.
    pub fn find(&self, name: &str) -> Result<Attempt, Error> {
        let not_found = || Error::NotFound(name.into());
        let typed = name.trim().to_lowercase();
        let (start, number) =
            typed.split_once('.').map_or((&*typed, None), |(start, number)| (start, Some(number)));
        if start.is_empty() {
            return Err(not_found());
        }
        let task = match &self.directories(start).collect::<Vec<_>>()[..] {
            [] => return self.of_session(&typed).ok_or_else(not_found),
            [directory] => Task::open(directory)?.ok_or_else(not_found)?,
            _ => return Err(Error::Ambiguous(name.into())),
        };
        match number {
            Some(number) => task.attempt(number.parse().map_err(|_| not_found())?)?.ok_or_else(not_found),
            None => task.current(),
        }
    }

    /// The attempt in whose copy a session worked, by a start of its id.
    pub fn of_session(&self, id: &str) -> Option<Attempt> {
        let mut attempts = self.all().into_iter().flat_map(|task| task.attempts().unwrap_or_default());
        attempts.find(|attempt| attempt.progress.sessions.iter().any(|session| session.starts_with(id)))
    }

    /// Inside a mounted copy the project's own path leads to the copy, so it is told by its inode.
    pub(crate) fn refuse_copy(&self, project: &Path) -> Result<(), Error> {
        let identity = |path: &Path| path.metadata().map(|found| (found.dev(), found.ino())).ok();
        let own = identity(project).ok_or_else(|| Error::ProjectGone(project.into()))?;
        let attempts = self.all().into_iter().flat_map(|task| task.attempts().unwrap_or_default());
        let mut copies = attempts.filter_map(|attempt| attempt.copy().ok());
        if copies.any(|copy| identity(copy.tree()) == Some(own)) { Err(Error::InsideCopy) } else { Ok(()) }
    }

    /// A directory that is deleted when it is dropped, or by a later sweep if this process is killed.
    pub(crate) fn scratch(&self) -> Result<Scratch, Error> {
        let path = self.make(&format!("{}.scratch", uuid::Uuid::new_v4()))?;
        Ok(Scratch { _lock: Lock::take(&path.join("lock"))?, path })
    }

    /// Where a session that has a goal but no copy saves its project's sources.
    pub fn baseline_path(&self, session_id: &str) -> PathBuf {
        self.directory.join(format!("{session_id}.baseline"))
    }

    /// Deletes what killed processes have left.
    pub fn sweep_leftovers(&self) {
        for path in fs::read_dir(&self.directory).into_iter().flatten().flatten().map(|entry| entry.path()) {
            let lock = path.join("lock");
            let is_left = match path.extension().and_then(|ending| ending.to_str()) {
                Some("dropped") => true,
                Some("scratch") => lock.exists() && !Lock::is_held(&lock),
                Some("baseline") => {
                    let age = path
                        .metadata()
                        .and_then(|found| found.modified())
                        .ok()
                        .and_then(|time| time.elapsed().ok());
                    age.is_some_and(|age| age > MAX_BASELINE_AGE)
                }
                _ => false,
            };
            if is_left {
                let _ = nur_copy::remove_tree(&path);
            }
        }
    }

    /// Landings go one at a time, so that none merges into a tree that another is changing.
    pub(crate) fn lock_landings(&self, project: &Path) -> Result<Lock, Error> {
        let name = blake3::hash(project.as_os_str().as_encoded_bytes()).to_hex();
        Ok(Lock::take(&self.directory.join(format!("{}.lock", &name[..16])))?)
    }

    fn make(&self, name: &str) -> Result<PathBuf, Error> {
        let path = self.directory.join(name);
        fs::DirBuilder::new().recursive(true).mode(0o700).create(&path).on("make", &path)?;
        Ok(path)
    }

    fn directories<'a>(&self, start: &'a str) -> impl Iterator<Item = PathBuf> + use<'a> {
        let entries = fs::read_dir(&self.directory).into_iter().flatten().flatten();
        let is_wanted = move |name: &str| name.starts_with(start) && !name.contains('.');
        entries
            .filter(move |entry| entry.file_name().to_str().is_some_and(is_wanted))
            .map(|entry| entry.path())
    }
}

/// A private directory for the moment.
#[derive(Debug)]
pub(crate) struct Scratch {
    path: PathBuf,
    _lock: Lock,
}

impl Scratch {
    pub(crate) fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = nur_copy::remove_tree(&self.path);
    }
}
