//! Taking up a stored session, at start-up or in place of the present one.

use std::{path::Path, sync::Arc};

use nur_agent::Halt;
use nur_hooks::Trigger;
use nur_model::{Answer, Choice, Question};
use nur_protocol::{Event, StopReason};
use nur_session::{Error, Journal, Store};

use crate::{Resume, Workspace, hooks, replay, session::Session};

/// The journal that a session starts with.
pub(crate) struct Opening {
    pub journal: Journal,
    /// The session that was asked for, if another process has it and the person can be offered a fork.
    pub held: Option<String>,
}

impl Workspace {
    pub fn sessions(&self) -> Store {
        Store::new(self.home.path().join("sessions"))
    }
}

pub(crate) fn at_start(store: &Store, cwd: &Path, resume: &Resume, attended: bool) -> Result<Opening, Halt> {
    let opened = match resume {
        Resume::No => Ok(store.create(cwd)),
        Resume::Latest => store.latest_in(cwd).and_then(|head| store.resume(&head.id)),
        Resume::Session(id) => store.resume(id),
    };
    match opened {
        Ok(journal) => Ok(Opening { journal, held: None }),
        Err(Error::Locked { id, .. }) if attended => {
            Ok(Opening { journal: store.create(cwd), held: Some(id) })
        }
        Err(error) => Err(session_halt(error)),
    }
}

/// A store's error, with its fix.
pub fn session_halt(error: Error) -> Halt {
    let advice = match &error {
        Error::NotFound(_) | Error::NoneIn(_) => "; `nur sessions` lists them all".into(),
        Error::Locked { id, .. } => {
            format!("; close that one, or work on a copy with `nur sessions fork {id}`")
        }
        Error::Ambiguous { .. } | Error::Exists(_) | Error::QueryTooLong => String::new(),
        _ => return Halt::error(error),
    };
    Halt::new(StopReason::Invalid, format!("{error}{advice}"))
}

impl Session {
    /// `None` if it is in use and the person wants no fork.
    pub(crate) async fn open_or_offer_fork(&self, id: &str) -> Result<Option<Journal>, Halt> {
        let held = match self.store.resume(id) {
            Err(held @ Error::Locked { .. }) if self.attended => held,
            opened => return opened.map(Some).map_err(session_halt),
        };
        let question = Question::Choose {
            title: format!("The {held}"),
            body: String::new(),
            choices: vec![Choice::new("Fork it", "go on in a copy"), Choice::new("Leave it", "")],
            other: None,
        };
        let forks = self.ask(question).await == Answer::Chosen(0);
        forks.then(|| self.store.fork(id)).transpose().map_err(session_halt)
    }

    pub(crate) async fn take_up_held(&self, id: &str) {
        match self.open_or_offer_fork(id).await {
            Ok(Some(journal)) => self.adopt(journal),
            Ok(None) => self.inform("This is a new session."),
            Err(halt) => self.warn(halt),
        }
    }

    /// Ends the present conversation and begins that of `journal`.
    pub(crate) async fn switch_to(self: &Arc<Self>, journal: Journal) {
        hooks::announce(self, Trigger::SessionEnd, |_| {}).await;
        self.flush_host_files();
        self.adopt(journal);
        hooks::announce(self, Trigger::SessionStart, |_| {}).await;
    }

    fn adopt(&self, journal: Journal) {
        *self.journal.lock() = journal;
        self.inbox.take_notes().for_each(drop);
        self.revoke_grants(|_| true);
        self.tools.release(None);
        // Its page holds the answers that were given about hosts.
        let browser = self.tools.browser.clone();
        tokio::spawn(async move { browser.close().await });
        self.announce_session();
        self.take_up_history();
    }

    /// Shows what a resumed conversation holds, and files it under this directory.
    pub(crate) fn take_up_history(&self) {
        let (head, damaged) = {
            let journal = self.journal.lock();
            (journal.head(), journal.damaged_lines())
        };
        if self.attended && head.prompts > 0 {
            self.emit(Event::Replay { events: replay::events(self) });
            self.point_out_earlier_mode();
        }
        if damaged > 0 {
            self.warn(format!("Skipped {damaged} damaged records in the journal of this session."));
        }
        if head.cwd != self.places.cwd {
            // A journal that lost its first line names no directory.
            if head.cwd.is_absolute() {
                let (before, now) = (head.cwd.display(), self.places.cwd.display());
                self.warn(format!("This session was in {before}, and now works in {now}."));
            }
            let moved = self.journal.lock().move_to(&self.places.cwd);
            moved.unwrap_or_else(|error| self.warn(error));
        }
    }
}
