//! Opening a stored session.

use std::path::Path;

use nur_agent::Halt;
use nur_hub::Hub;
use nur_model::Choice;
use nur_session::{Error, Journal, Store};

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Resume {
    #[default]
    No,
    /// A new session with this id, which must be a fresh UUID.
    New(String),
    /// The last session in the working directory.
    Latest,
    /// By its id, or a unique prefix of it.
    Session(String),
}

/// The journal that a session starts with.
pub struct Opening {
    pub journal: Journal,
    /// The session that was asked for, if another process has it and the person can be offered a fork.
    pub in_use: Option<String>,
}

pub fn at_start(store: &Store, cwd: &Path, resume: &Resume, is_watched: bool) -> Result<Opening, Halt> {
    let opened = match resume {
        Resume::No => Ok(store.create(cwd)),
        Resume::New(id) => Ok(store.create_as(id, cwd)),
        Resume::Latest => store.latest_in(cwd).and_then(|head| store.resume(&head.id)),
        Resume::Session(id) => store.resume(id),
    };
    match opened {
        Ok(journal) => Ok(Opening { journal, in_use: None }),
        Err(Error::Locked { id, .. }) if is_watched => {
            Ok(Opening { journal: store.create(cwd), in_use: Some(id) })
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
    Halt::invalid(format!("{error}{advice}"))
}

/// `None` if it is in use and the person wants no fork.
pub async fn open_or_offer_fork(store: &Store, hub: &Hub, id: &str) -> Result<Option<Journal>, Halt> {
    let opening = {
        let store = store.clone();
        let id = id.to_owned();
        // It waits a moment for a lock that may be about to be freed.
        tokio::task::spawn_blocking(move || store.resume(&id))
    };
    let in_use = match opening.await.map_err(Halt::error)? {
        Err(in_use @ Error::Locked { .. }) if hub.is_watched() => in_use,
        opened => return opened.map(Some).map_err(session_halt),
    };
    let offers = [(true, Choice::new("Fork it", "go on in a copy")), (false, Choice::new("Leave it", ""))];
    let forks = hub.choose(format!("The {in_use}"), "", offers).await == Some(true);
    forks.then(|| store.fork(id)).transpose().map_err(session_halt)
}
