//! A task and its attempts, as any process finds them on the disk.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use nur_changes::OnPath;
use nur_copy::PrivateCopy;
use nur_protocol::Outcome;
use nur_session::Spend;

use crate::{
    error::Error,
    lock::Lock,
    records::{self, Assignment, LandingRecord, Progress, Stage},
};

const RECOUNT_WHILE_IN_USE: Duration = Duration::from_secs(10);

/// Cheap to clone.
#[derive(Clone, Debug)]
pub struct Task {
    /// Also the id of its first attempt's first session.
    pub id: String,
    pub assignment: Arc<Assignment>,
    pub(crate) directory: PathBuf,
}

/// One try at a task, with its own copy and conversation.
#[derive(Clone, Debug)]
pub struct Attempt {
    pub task: Task,
    /// From 1.
    pub number: u32,
    /// As it was when this was read.
    pub progress: Progress,
}

/// What the process of an attempt holds a lock for.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Holding {
    /// As long as it lives.
    Copy,
    /// Until it has succeeded or failed, which is what the next attempt waits for.
    Turn,
    /// During each prompt.
    Work,
}

impl Task {
    /// `None` for a directory that holds no task.
    pub(crate) fn open(directory: &Path) -> Result<Option<Self>, Error> {
        let id = directory.file_name().unwrap_or_default().to_string_lossy().into();
        let assignment = records::read(&directory.join("task.json"))?;
        Ok(assignment.map(|assignment| Self { id, assignment, directory: directory.into() }))
    }

    /// Enough of the id to type.
    pub fn short_id(&self) -> &str {
        nur_protocol::short_id(&self.id)
    }

    /// In order.
    pub fn attempts(&self) -> Result<Vec<Attempt>, Error> {
        let entries = fs::read_dir(&self.directory).on("read", &self.directory)?.flatten();
        let mut numbers: Vec<u32> =
            entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
        numbers.sort_unstable();
        numbers.into_iter().filter_map(|number| self.attempt(number).transpose()).collect()
    }

    pub fn attempt(&self, number: u32) -> Result<Option<Attempt>, Error> {
        let progress = records::read(&self.directory.join(format!("{number}/progress.json")))?;
        Ok(progress.map(|progress| Attempt { task: self.clone(), number, progress }))
    }

    /// Adds an attempt whose copy is yet to be made.
    pub fn add_attempt(&self, redoes: Option<String>) -> Result<Attempt, Error> {
        let number = self.attempts()?.last().map_or(1, |last| last.number + 1);
        let session = if number == 1 { self.id.clone() } else { uuid::Uuid::new_v4().to_string() };
        let goal = self.assignment.goal.clone();
        let progress = Progress { sessions: vec![session], redoes, goal, ..Progress::default() };
        let attempt = Attempt { task: self.clone(), number, progress };
        fs::create_dir(attempt.directory()).on("make", &attempt.directory())?;
        attempt.save()?;
        Ok(attempt)
    }

    /// The attempts that compete with each other: all of them, or only a redo once there is one.
    pub fn rivals(&self) -> Result<Vec<Attempt>, Error> {
        let mut attempts = self.attempts()?;
        let first = attempts.iter().rposition(|attempt| attempt.progress.redoes.is_some());
        Ok(attempts.split_off(first.unwrap_or(0)))
    }

    /// The attempt that stands for the task: the first that is verified, or else the first that is
    /// still in the running, or else the last that started.
    pub fn current(&self) -> Result<Attempt, Error> {
        let rivals = self.rivals()?;
        let verified = rivals.iter().find(|attempt| attempt.ended_verified());
        let running = || rivals.iter().find(|attempt| attempt.is_in_the_running());
        let started = || rivals.iter().rfind(|attempt| attempt.progress.stage == Stage::Started);
        let found = verified.or_else(running).or_else(started).or(rivals.first());
        found.cloned().ok_or_else(|| Error::NotFound(self.id.clone()))
    }

    /// Of every attempt but the one with this number.
    pub fn spend_beside(&self, number: u32) -> Spend {
        let others =
            self.attempts().unwrap_or_default().into_iter().filter(|attempt| attempt.number != number);
        others.map(|attempt| attempt.progress.spend).sum()
    }

    /// True for the first of its attempts to ask.
    pub(crate) fn claim_victory(&self) -> bool {
        fs::File::create_new(self.directory.join("won")).is_ok()
    }

    /// Keeps the attempts that are queued from starting.
    pub(crate) fn call_off(&self) -> Result<(), Error> {
        Ok(fs::write(self.directory.join("called-off"), "").on("write in", &self.directory)?)
    }

    pub(crate) fn is_called_off(&self) -> bool {
        self.directory.join("called-off").exists() || !self.directory.exists()
    }

    /// Deletes the task with all its copies. Its sessions stay.
    pub fn remove(&self) -> Result<(), Error> {
        // Renamed first, so that a kill leaves no task with half of its files.
        let leaving = self.directory.with_extension("dropped");
        fs::rename(&self.directory, &leaving).on("remove", &self.directory)?;
        Ok(nur_copy::remove_tree(&leaving).on("remove", &leaving)?)
    }

    pub(crate) fn landing(&self) -> Result<Option<LandingRecord>, Error> {
        Ok(records::read(&self.directory.join("landing.json"))?)
    }

    pub(crate) fn save_landing(&self, landing: &LandingRecord) -> Result<(), Error> {
        Ok(records::write(&self.directory.join("landing.json"), landing)?)
    }
}

impl Attempt {
    /// What to type to mean this attempt and no other.
    pub fn name(&self) -> String {
        match self.task.attempts() {
            Ok(attempts) if attempts.len() > 1 => format!("{}.{}", self.task.short_id(), self.number),
            _ => self.task.short_id().into(),
        }
    }

    /// The conversation that worked in the copy last.
    pub fn session_id(&self) -> &str {
        self.progress.sessions.last().unwrap_or(&self.task.id)
    }

    pub fn copy(&self) -> Result<PrivateCopy, Error> {
        Ok(PrivateCopy::open(&self.copy_directory())?)
    }

    /// Whether some process has the copy open to work in.
    pub fn is_in_use(&self) -> bool {
        Lock::is_held(&self.lock_path(Holding::Copy))
    }

    /// Whether it is queued, or has yet to succeed or fail.
    pub fn is_in_the_running(&self) -> bool {
        Lock::is_held(&self.lock_path(Holding::Turn))
    }

    pub fn is_working(&self) -> bool {
        Lock::is_held(&self.lock_path(Holding::Work))
    }

    pub(crate) fn ended_verified(&self) -> bool {
        self.progress.outcome.as_ref().is_some_and(|outcome| outcome.verified == Some(true))
    }

    /// How its last prompt ended. A pass no longer counts if the copy has changed since.
    pub fn outcome(&self) -> Option<Outcome> {
        let mut outcome = self.progress.outcome.clone()?;
        let fingerprint = || Some(self.copy().ok()?.changes().ok()?.fingerprint());
        if self.ended_verified() && fingerprint().as_ref() != Some(&self.progress.fingerprint) {
            outcome.withdraw_verification();
        }
        Some(outcome)
    }

    /// What its copy takes on the disk. Counting is slow, so a count is kept until the copy may have changed.
    pub fn disk_bytes(&self) -> u64 {
        let path = self.directory().join("disk-bytes");
        let modified = |path: &Path| path.metadata().and_then(|file| file.modified()).ok();
        let is_fresh = modified(&path).is_some_and(|counted| {
            let is_recent = counted.elapsed().is_ok_and(|age| age < RECOUNT_WHILE_IN_USE);
            if self.is_in_use() {
                is_recent
            } else {
                Some(counted) > modified(&self.directory().join("progress.json"))
            }
        });
        let kept = is_fresh.then(|| fs::read_to_string(&path).ok()?.parse().ok()).flatten();
        kept.unwrap_or_else(|| {
            let Ok(copy) = self.copy() else { return 0 };
            let bytes = copy.disk_bytes();
            let _ = nur_fs::replace(&path, bytes.to_string());
            bytes
        })
    }

    /// For one in which nothing has run.
    pub(crate) fn remove(&self) -> Result<(), Error> {
        for directory in [self.directory(), self.copy_directory()] {
            nur_copy::remove_tree(&directory).on("remove", &directory)?;
        }
        Ok(())
    }

    pub(crate) fn directory(&self) -> PathBuf {
        self.task.directory.join(self.number.to_string())
    }

    /// Apart from the records, since a sandbox is rebuilt whenever a directory around its project changes.
    pub(crate) fn copy_directory(&self) -> PathBuf {
        self.task.directory.join(format!("copy-{}", self.number))
    }

    pub(crate) fn lock_path(&self, holding: Holding) -> PathBuf {
        self.directory().join(match holding {
            Holding::Copy => "copy.lock",
            Holding::Turn => "turn.lock",
            Holding::Work => "work.lock",
        })
    }

    pub(crate) fn save(&self) -> Result<(), Error> {
        Ok(records::write(&self.directory().join("progress.json"), &self.progress)?)
    }
}
