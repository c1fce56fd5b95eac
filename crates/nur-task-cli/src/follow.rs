//! What the commands for live sessions do when they are given a task.

use nur_agent::Halt;
use nur_live::{Entry, Registry};
use nur_settings::Workspace;
use nur_task::{Attempt, Error, Store};

/// The sessions that `nur ps` lists, with one entry for each task. `all` is for every project's.
pub fn listing(workspace: &Workspace, all: bool) -> Vec<Entry> {
    let data_home = workspace.home.path();
    let project = (!all).then(|| workspace.config.project());
    Store::new(data_home).with_tasks(Registry::in_data_home(data_home).list(project), project)
}

/// A task, or one try of it, that the person has named.
#[derive(Debug)]
pub struct Named {
    store: Store,
    attempt: Attempt,
    is_one_try: bool,
}

impl Named {
    /// `None` if the id is no task's. With no id, it is the project's only live session, or else the
    /// only one that is listed.
    pub fn find(workspace: &Workspace, id: Option<&str>) -> Result<Option<Self>, Halt> {
        let only_one = || {
            let mut listed = listing(workspace, false);
            if listed.iter().any(|entry| entry.is_live) {
                listed.retain(|entry| entry.is_live);
            }
            listed.pop().filter(|_| listed.is_empty()).map(|entry| entry.record.id)
        };
        let Some(id) = id.map(String::from).or_else(only_one) else { return Ok(None) };
        let store = Store::new(workspace.home.path());
        match store.find(&id) {
            Ok(attempt) => {
                let is_one_try = id.contains('.') || !attempt.task.id.starts_with(&id.trim().to_lowercase());
                Ok(Some(Self { store, attempt, is_one_try }))
            }
            Err(Error::NotFound(_)) => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    /// The session to attach to, or to answer.
    pub fn entry(&self) -> Result<Entry, Halt> {
        let attempt = if self.is_one_try {
            self.attempt.clone()
        } else {
            self.attempt.task.most_pressing(&self.store)?
        };
        Ok(attempt.standing(&self.store))
    }

    /// Returns when it has ended or needs somebody.
    pub async fn wait(self) -> Result<Entry, Halt> {
        Ok(if self.is_one_try {
            self.attempt.wait(&self.store).await?
        } else {
            self.attempt.task.wait(&self.store).await?
        })
    }

    /// Ends all its tries, and says so. `None` if only one was named, which is stopped as any session is.
    pub async fn stop(&self) -> Result<Option<String>, Halt> {
        let task = &self.attempt.task;
        if self.is_one_try || !task.attempts()?.iter().any(Attempt::is_in_use) {
            return Ok(None);
        }
        task.stop(&self.store, None).await?;
        Ok(Some(format!(
            "Stopped {0}. Its work is kept until `nur land {0}` or `nur drop {0}`.",
            task.short_id()
        )))
    }
}
