//! Tasks among the sessions that `nur ps`, `wait`, `attach` and `answer` know. A task stands for all
//! its attempts' sessions, and is there until it is landed or dropped.

use std::{path::Path, time::Duration};

use futures_util::future::select_all;
use nur_live::{Entry, Record, State};

use crate::{
    error::Error,
    records::Stage,
    store::Store,
    task::{Attempt, Task},
};

/// How often to look for the next attempt, in the moment between two.
const RECHECK: Duration = Duration::from_millis(10);

impl Store {
    /// `sessions`, with one entry for each task in the place of its own. With `project`, only its tasks.
    pub fn with_tasks(&self, mut sessions: Vec<Entry>, project: Option<&Path>) -> Vec<Entry> {
        for task in self
            .all()
            .into_iter()
            .filter(|task| project.is_none_or(|project| task.assignment.project == project))
        {
            let (Ok(attempts), Ok(attempt)) = (task.attempts(), task.most_pressing(self)) else { continue };
            let is_its_own = |entry: &Entry| {
                attempts.iter().any(|attempt| attempt.progress.sessions.contains(&entry.record.id))
            };
            sessions.retain(|entry| !is_its_own(entry));
            if !attempt.is_in_use() && task.is_landed(self) {
                continue;
            }
            let mut entry = attempt.standing(self);
            let record = &mut entry.record;
            record.id.clone_from(&task.id);
            record.disk_bytes = Some(attempts.iter().map(Attempt::disk_bytes).sum());
            record.cost_usd = attempts.iter().map(|attempt| attempt.progress.spend.cost_usd()).sum();
            if task.assignment.is_unattended {
                record.started_at = task.assignment.created_at;
                record.title = task.title();
            }
            if attempts.len() > 1 {
                record.title = format!("Try {} of {}: {}", attempt.number, attempts.len(), record.title);
            }
            sessions.push(entry);
        }
        sessions.sort_by_key(|entry| entry.record.started_at);
        sessions
    }
}

impl Attempt {
    /// How it stands, whether or not the registry still knows of it.
    pub fn standing(&self, store: &Store) -> Entry {
        let assignment = &self.task.assignment;
        let mut entry = self.entry(store).unwrap_or_else(|| {
            let state = if self.is_in_use() { State::Working } else { State::Crashed };
            let record = Record {
                id: self.session_id().into(),
                state,
                title: self.task.title(),
                doing: if self.progress.stage == Stage::Queued { "Queued" } else { "Copying" }.into(),
                started_at: assignment.created_at,
                ended_at: self.progress.ended_at,
                ..Record::default()
            };
            Entry::unregistered(record)
        });
        let record = &mut entry.record;
        record.project.clone_from(&assignment.project);
        record.cwd = assignment.project.iter().chain(&assignment.directory).collect();
        let is_at_rest = !entry.is_live || record.state.has_ended();
        if let Some(outcome) = is_at_rest.then(|| self.outcome()).flatten() {
            record.state = State::after(&outcome);
            record.outcome = Some(outcome);
        }
        entry
    }

    /// Returns when this one attempt has ended or needs somebody.
    pub async fn wait(self, store: &Store) -> Result<Entry, Error> {
        loop {
            let now = self.task.attempt(self.number)?.ok_or_else(|| Error::NotFound(self.name()))?;
            let entry = now.standing(store);
            if entry.record.state != State::Working {
                return Ok(entry);
            }
            entry.wait().await;
            tokio::time::sleep(RECHECK).await;
        }
    }
}

impl Task {
    /// The attempt that has a question, if any has, and otherwise the current one.
    pub fn most_pressing(&self, store: &Store) -> Result<Attempt, Error> {
        let asks = |attempt: &Attempt| {
            attempt.is_in_the_running()
                && attempt.entry(store).is_some_and(|entry| entry.record.question.is_some())
        };
        self.rivals()?.into_iter().find(asks).map_or_else(|| self.current(), Ok)
    }

    /// Returns when an attempt is verified, when none is left, or when all that work need somebody.
    pub async fn wait(&self, store: &Store) -> Result<Entry, Error> {
        loop {
            let rivals = self.rivals()?;
            let started = rivals
                .iter()
                .filter(|attempt| attempt.is_in_use() && attempt.progress.stage != Stage::Queued);
            let entries: Vec<_> = started.map(|attempt| attempt.standing(store)).collect();
            let needs_you = entries.iter().any(|entry| entry.record.state == State::NeedsYou);
            let working: Vec<_> =
                entries.into_iter().filter(|entry| entry.record.state == State::Working).collect();
            if working.is_empty() && (needs_you || !rivals.iter().any(Attempt::is_in_the_running)) {
                let entry = self.most_pressing(store)?.standing(store);
                if entry.record.state != State::Working {
                    return Ok(entry);
                }
            }
            if !working.is_empty() {
                select_all(working.into_iter().map(|entry| Box::pin(entry.wait()))).await;
            }
            tokio::time::sleep(RECHECK).await;
        }
    }
}
