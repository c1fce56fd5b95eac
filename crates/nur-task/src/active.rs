//! An attempt, as the process that works in it holds it.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    thread,
};

use nur_changes::OnPath;
use nur_config::{Config, CopyOf, Overrides};
use nur_copy::PrivateCopy;
use nur_protocol::{Input, Outcome};
use nur_session::Spend;
use parking_lot::Mutex;
use tokio::sync::watch;

use crate::{
    early,
    error::Error,
    inside::{self, Inside},
    lock::Lock,
    records::{Goal, Progress, Stage},
    store::Store,
    task::{Attempt, Holding, Task},
};

#[derive(Debug, PartialEq)]
enum Readiness {
    Copying,
    Captured,
    Whole,
    Failed(String),
}

#[derive(Debug)]
pub struct ActiveAttempt {
    task: Task,
    attempt: Mutex<Attempt>,
    copy: PrivateCopy,
    /// Whether the files that a session starts with are there before the rest.
    has_head_start: AtomicBool,
    readiness: watch::Sender<Readiness>,
    turn: Mutex<Option<Lock>>,
    work: Mutex<Option<Lock>>,
    _copy_lock: Lock,
}

impl ActiveAttempt {
    /// Moves this process, which must have only one thread, into the attempt's copy, and changes its
    /// working directory. A copy that is yet to be made stays nearly empty until it is
    /// [completed](Self::complete).
    pub fn enter(
        attempt: Attempt,
        config: &Config,
        overrides: Overrides,
    ) -> Result<(Arc<Self>, Inside), Error> {
        if attempt.is_in_use() {
            return Err(Error::Working(attempt.name()));
        }
        let env = &config.env;
        let task = attempt.task.clone();
        let assignment = &task.assignment;
        let copy_lock = Lock::take(&attempt.lock_path(Holding::Copy))?;
        let is_new = attempt.progress.stage == Stage::Copying && attempt.copy().is_err();
        let turn = (attempt.progress.outcome.is_none())
            .then(|| Lock::take(&attempt.lock_path(Holding::Turn)))
            .transpose()?;
        let mut early = None;
        let mut copy = if is_new {
            early = early::paths(config, assignment);
            // A process that was killed while it copied has left files that may be cut short.
            let remains = attempt.copy_directory();
            nur_copy::remove_tree(&remains).on("remove", &remains)?;
            PrivateCopy::create(inside::copy_options(&assignment.project, &remains, env))?
        } else {
            attempt.copy()?
        };
        copy.enter()?;
        copy.copy_early(early.as_deref().unwrap_or_default())?;
        let copy_of = CopyOf {
            project: assignment.project.clone(),
            root: copy.root().into(),
            state: attempt.directory(),
            is_unattended: assignment.is_unattended,
        };
        let inside = inside::settle(&copy, &assignment.directory, copy_of, env, overrides)?;
        let active = Self {
            has_head_start: early.is_some().into(),
            task,
            attempt: Mutex::new(attempt),
            copy,
            readiness: watch::Sender::new(Readiness::Copying),
            turn: Mutex::new(turn),
            work: Mutex::default(),
            _copy_lock: copy_lock,
        };
        Ok((active.into(), inside))
    }

    /// For a later try, waits until those before it have failed. `on_queued` is called first, once the
    /// sources are captured. Returns false if the try is not needed any more, and has been deleted.
    pub fn take_turn(&self, on_queued: impl FnOnce()) -> Result<bool, Error> {
        let own = self.attempt();
        if own.number == 1 || own.progress.stage != Stage::Copying || own.progress.redoes.is_some() {
            return Ok(true);
        }
        let mut is_needed = true;
        if !self.task.assignment.is_parallel {
            self.noting_failure(|| self.capture(Stage::Queued))?;
            on_queued();
            let mut earlier = self.task.attempts()?;
            earlier.retain(|attempt| attempt.number < own.number);
            for attempt in &earlier {
                Lock::wait_until_free(&attempt.lock_path(Holding::Turn));
            }
            let mut outcomes = self
                .task
                .attempts()
                .unwrap_or_default()
                .into_iter()
                .filter_map(|rival| rival.progress.outcome);
            is_needed = outcomes.all(|outcome| is_worth_another_try(&outcome));
        }
        if is_needed && !self.task.is_called_off() {
            return Ok(true);
        }
        tracing::debug!(attempt = own.number, "not needed any more");
        own.remove().map(|()| false)
    }

    /// Makes the rest of the copy. With `may_overlap` it does that in the background if it can, so that
    /// the first request need not wait.
    pub fn complete(self: &Arc<Self>, may_overlap: bool) -> Result<(), Error> {
        let this = self.clone();
        let finish = move || {
            let finished = this.noting_failure(|| {
                this.capture(Stage::Started)?;
                this.readiness.send_replace(Readiness::Captured);
                Ok(this.copy.fill()?)
            });
            this.readiness.send_replace(
                finished
                    .as_ref()
                    .map_or_else(|error| Readiness::Failed(error.to_string()), |()| Readiness::Whole),
            );
            finished
        };
        self.has_head_start.fetch_and(may_overlap, Ordering::Relaxed);
        if !self.has_head_start.load(Ordering::Relaxed) {
            return finish();
        }
        thread::Builder::new().name("copy".into()).spawn(finish).on("copy", self.copy.project())?;
        Ok(())
    }

    /// Whether the session began before its copy was whole. Only its first prompt is told so.
    pub fn take_head_start(&self) -> bool {
        self.has_head_start.swap(false, Ordering::Relaxed)
    }

    /// Returns once later edits to the project's sources cannot show in the copy.
    pub async fn captured(&self) -> Result<(), Error> {
        self.until(|readiness| *readiness != Readiness::Copying).await
    }

    /// Returns once the copy is whole. Nothing may run in it before.
    pub async fn ready(&self) -> Result<(), Error> {
        self.until(|readiness| matches!(readiness, Readiness::Whole | Readiness::Failed(_))).await
    }

    async fn until(&self, is_enough: fn(&Readiness) -> bool) -> Result<(), Error> {
        match self.readiness.subscribe().wait_for(is_enough).await.as_deref() {
            Ok(Readiness::Failed(reason)) => Err(Error::Failed(reason.clone())),
            _ => Ok(()),
        }
    }

    /// For an attempt that is verified. Of two that are at the same moment, only one does this.
    pub async fn stop_rivals(&self, store: &Store) -> Result<(), Error> {
        if self.task.assignment.is_unattended && self.task.claim_victory() {
            self.task.stop(store, Some(self.attempt().number)).await?;
        }
        Ok(())
    }

    pub fn task(&self) -> &Task {
        &self.task
    }

    pub fn attempt(&self) -> Attempt {
        self.attempt.lock().clone()
    }

    pub fn copy(&self) -> &PrivateCopy {
        &self.copy
    }

    /// The task's prompt, as it reads in this copy.
    pub fn input(&self) -> Input {
        let mut input = self.task.assignment.input.clone();
        input.text = self.copy.relocate(&input.text);
        input.attached.extend(self.attempt().progress.redoes);
        input
    }

    /// Notes that a conversation works in the copy, so that resuming it leads back here.
    pub fn begin_prompt(&self, session_id: &str, goal: Option<Goal>) -> Result<(), Error> {
        let mut work = self.work.lock();
        if work.is_none() {
            *work = Some(Lock::take(&self.attempt().lock_path(Holding::Work))?);
        }
        self.update(|progress| {
            progress.sessions.retain(|known| known != session_id);
            progress.sessions.push(session_id.into());
            progress.goal = goal;
            progress.outcome = None;
        })
    }

    pub fn end_prompt(&self, outcome: &Outcome, fingerprint: String) -> Result<(), Error> {
        let saved = self.update(|progress| {
            progress.outcome = Some(outcome.clone());
            progress.fingerprint = fingerprint;
            progress.ended_at = Some(jiff::Timestamp::now());
        });
        self.work.lock().take();
        self.turn.lock().take();
        saved
    }

    /// Adds to what this attempt has spent, which counts against its rivals' budget too.
    pub fn add_spend(&self, spend: Spend) -> Result<(), Error> {
        self.update(|progress| progress.spend += spend)
    }

    /// Whether it was never given a prompt, and holds no change.
    pub fn is_unused(&self) -> bool {
        let is_unchanged = || {
            self.copy.changes().is_ok_and(|changes| changes.sources.is_empty() && changes.ignored.is_empty())
        };
        let attempt = self.attempt();
        matches!(attempt.progress.stage, Stage::CopyFailed(_))
            || attempt.progress.ended_at.is_none()
                && self.work.lock().is_none()
                && (!self.copy.is_captured() || is_unchanged())
    }

    /// For the end of a session that merely had a copy.
    pub fn remove_if_unused(&self) {
        if !self.task.assignment.is_unattended && self.is_unused() && self.copy.discard().is_ok() {
            let _ = self.task.remove();
        }
    }

    fn update(&self, change: impl FnOnce(&mut Progress)) -> Result<(), Error> {
        let mut attempt = self.attempt.lock();
        change(&mut attempt.progress);
        attempt.save()
    }

    fn capture(&self, next: Stage) -> Result<(), Error> {
        if !self.copy.is_captured() {
            self.copy.capture()?;
        }
        self.update(|progress| progress.stage = next)
    }

    fn noting_failure(&self, work: impl FnOnce() -> Result<(), Error>) -> Result<(), Error> {
        let is_new = self.attempt().progress.stage != Stage::Started;
        work().inspect_err(|error| {
            if is_new {
                // The room comes first, since the disk may be too full for the record.
                let _ = self.copy.discard();
                let _ = self.update(|progress| progress.stage = Stage::CopyFailed(error.to_string()));
            }
        })
    }
}

/// Another attempt would meet the same budget, settings and provider, and a person who has stopped
/// one wants no more.
fn is_worth_another_try(outcome: &Outcome) -> bool {
    use nur_protocol::StopReason::{ChecksFailed, ContextFull, MaxTurns, Repetition};
    matches!(outcome.stop_reason, ChecksFailed | ContextFull | MaxTurns | Repetition)
}
