//! `/new`, `/resume`, `/fork` and `/export`.

use std::{path::PathBuf, sync::Arc};

use jiff::tz::TimeZone;
use nur_agent::Halt;
use nur_model::{Answer, Choice, Question};
use nur_session::{Format, Head};

use super::invalid;
use crate::{resume::session_halt, session::Session};

const MAX_CHOICES: usize = 500;

pub(super) async fn new(session: &Arc<Session>, _: &str) -> Result<(), Halt> {
    let old = stored_id(session);
    session.switch_to(session.store.create(&session.places.cwd)).await;
    if let Ok(old) = old {
        session.inform(format!("Started a new session. /resume {} goes back.", short(&old)));
    }
    Ok(())
}

pub(super) async fn resume(session: &Arc<Session>, id: &str) -> Result<(), Halt> {
    let chosen = if id.is_empty() {
        choose(session).await?
    } else {
        Some(session.store.head(id).map_err(session_halt)?.id)
    };
    match chosen {
        Some(id) if id == session.id() => session.inform("That is this session."),
        Some(id) => {
            if let Some(journal) = session.open_or_offer_fork(&id).await? {
                session.switch_to(journal).await;
            }
        }
        None => {}
    }
    Ok(())
}

/// The sessions of this directory come first.
async fn choose(session: &Session) -> Result<Option<String>, Halt> {
    let (mut heads, current, cwd) =
        (session.store.list().map_err(session_halt)?, session.id(), &session.places.cwd);
    heads.retain(|head| head.id != current);
    heads.sort_by_key(|head| head.cwd != *cwd);
    heads.truncate(MAX_CHOICES);
    if heads.is_empty() || !session.attended {
        return Err(invalid(if heads.is_empty() {
            "There is no other session."
        } else {
            "Name a session: /resume ID"
        }));
    }
    let zone = TimeZone::system();
    let choice = |head: &Head| {
        let place =
            if head.cwd == *cwd { String::new() } else { format!(" · {}", session.abbreviate(&head.cwd)) };
        Choice::new(
            &head.title,
            format!("{} · {}{place}", zone.to_datetime(head.updated_at).strftime("%F %R"), short(&head.id)),
        )
    };
    let choices = heads.iter().map(choice).collect();
    let answer = session
        .ask(Question::Choose { title: "Resume a session".into(), body: String::new(), choices, other: None })
        .await;
    Ok(if let Answer::Chosen(index) = answer {
        heads.into_iter().nth(index).map(|head| head.id)
    } else {
        None
    })
}

pub(super) async fn fork(session: &Arc<Session>, _: &str) -> Result<(), Halt> {
    let original = stored_id(session)?;
    session.switch_to(session.store.fork(&original).map_err(session_halt)?).await;
    session.inform(format!("This is a fork. /resume {} goes back to the original.", short(&original)));
    Ok(())
}

pub(super) async fn export(session: &Arc<Session>, target: &str) -> Result<(), Halt> {
    let id = stored_id(session)?;
    let path = match Format::named(target).or(target.is_empty().then_some(Format::Markdown)) {
        Some(format) => unused_path(session, &format!("nur-{}", short(&id)), format.extension()),
        None => session.resolve(target.trim_matches('"')),
    };
    session.store.export_to_file(&id, None, &path).map_err(session_halt)?;
    session.inform(format!("Wrote {}", session.abbreviate(&path)));
    Ok(())
}

fn unused_path(session: &Session, stem: &str, extension: &str) -> PathBuf {
    let names = std::iter::once(stem.to_owned()).chain((2..).map(|number| format!("{stem}-{number}")));
    names
        .map(|name| session.places.cwd.join(name).with_extension(extension))
        .find(|path| !path.exists())
        .unwrap_or_default()
}

fn stored_id(session: &Session) -> Result<String, Halt> {
    let journal = session.journal.lock();
    journal
        .is_stored()
        .then(|| journal.id().into())
        .ok_or_else(|| invalid("Nothing has been said in this session yet."))
}

fn short(id: &str) -> &str {
    id.get(..8).unwrap_or(id)
}
