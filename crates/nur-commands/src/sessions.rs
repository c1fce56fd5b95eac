//! `/new`, `/resume`, `/fork` and `/export`.

use std::path::PathBuf;

use jiff::tz::TimeZone;
use nur_agent::Halt;
use nur_model::Choice;
use nur_protocol::short_id;
use nur_runtime::{Next, Scope, open_or_offer_fork, session_halt};
use nur_session::{Format, Head, Store};

use crate::arguments::Error;

const MAX_CHOICES: usize = 500;

pub(crate) async fn new(scope: &Scope, _: &str) -> Result<Next, Error> {
    let notice = stored_id(scope)
        .ok()
        .map(|old| format!("Started a new session. /resume {} goes back.", short_id(&old)));
    Ok(Next::Switch {
        journal: scope.services.store.create(&scope.settings().current().config.cwd_in_project()).into(),
        notice,
    })
}

pub(crate) async fn resume(scope: &Scope, id: &str) -> Result<Next, Error> {
    let chosen = match id {
        "" => choose(scope).await?,
        id => Some(scope.services.store.head(id).map_err(session_halt)?.id),
    };
    let Some(id) = chosen else { return Ok(Next::Nothing) };
    if id == scope.conversation.id() {
        scope.hub().inform("That is this session.");
        return Ok(Next::Nothing);
    }
    scope.services.verification.admit(&id)?;
    let opened = open_or_offer_fork(&scope.services.store, scope.hub(), &id).await?;
    Ok(opened.map_or(Next::Nothing, |journal| Next::Switch { journal: journal.into(), notice: None }))
}

/// This project's sessions are offered first, with a last row that leads to the others.
async fn choose(scope: &Scope) -> Result<Option<String>, Halt> {
    let mut heads = with_store(scope, |store| store.list()).await?;
    heads.retain(|head| head.id != scope.conversation.id());
    if heads.is_empty() {
        return Err(Halt::invalid("There is no other session."));
    }
    if !scope.hub().is_watched() {
        return Err(Halt::invalid("Name a session: /resume ID"));
    }
    let places = scope.places();
    let is_here = |head: &Head| {
        places.project.as_ref().map_or(head.cwd == places.cwd, |root| head.cwd.starts_with(root))
    };
    let (here, elsewhere): (Vec<_>, Vec<_>) = heads.into_iter().partition(is_here);
    if !here.is_empty() {
        let mut offers = offers(scope, here);
        if !elsewhere.is_empty() {
            offers.push((None, Choice::new("Other projects…", format!("{} more", elsewhere.len()))));
        }
        match scope.hub().choose("Resume a session of this project", "", offers).await {
            Some(None) => {}
            chosen => return Ok(chosen.flatten()),
        }
    }
    Ok(scope
        .hub()
        .choose("Resume a session of another project", "", offers(scope, elsewhere))
        .await
        .flatten())
}

fn offers(scope: &Scope, heads: Vec<Head>) -> Vec<(Option<String>, Choice)> {
    let places = scope.places();
    let zone = TimeZone::system();
    let offer = |head: Head| {
        let place = if head.cwd == places.cwd {
            String::new()
        } else {
            format!(" · {}", places.abbreviate(&head.cwd))
        };
        let detail = format!(
            "{} · {}{place}",
            zone.to_datetime(head.updated_at).strftime("%F %R"),
            short_id(&head.id)
        );
        (Some(head.id), Choice::new(head.title, detail))
    };
    heads.into_iter().take(MAX_CHOICES).map(offer).collect()
}

pub(crate) async fn fork(scope: &Scope, _: &str) -> Result<Next, Error> {
    let original = stored_id(scope)?;
    let notice = format!("This is a fork. /resume {} goes back to the original.", short_id(&original));
    let journal = with_store(scope, move |store| store.fork(&original)).await?;
    Ok(Next::Switch { journal: journal.into(), notice: Some(notice) })
}

/// A journal can be large, so work on the store is done off the session's thread.
async fn with_store<T: Send + 'static>(
    scope: &Scope,
    work: impl FnOnce(Store) -> Result<T, nur_session::Error> + Send + 'static,
) -> Result<T, Halt> {
    let store = scope.services.store.clone();
    tokio::task::spawn_blocking(|| work(store)).await.map_err(Halt::error)?.map_err(session_halt)
}

pub(crate) async fn export(scope: &Scope, target: &str) -> Result<(), Error> {
    let id = stored_id(scope)?;
    let path = match Format::named(target).or(target.is_empty().then_some(Format::Markdown)) {
        Some(format) => unused_path(scope, &format!("nur-{}", short_id(&id)), format.extension()),
        None => scope.places().resolve(target.trim_matches('"')),
    };
    let written = scope.places().abbreviate(&path);
    with_store(scope, move |store| store.export_to_file(&id, None, &path)).await?;
    scope.hub().inform(format!("Wrote {written}"));
    Ok(())
}

fn unused_path(scope: &Scope, stem: &str, extension: &str) -> PathBuf {
    let names = std::iter::once(stem.to_owned()).chain((2..).map(|number| format!("{stem}-{number}")));
    names
        .map(|name| scope.places().cwd.join(name).with_extension(extension))
        .find(|path| !path.exists())
        .unwrap_or_default()
}

fn stored_id(scope: &Scope) -> Result<String, Halt> {
    let journal = scope.conversation.journal();
    journal
        .is_stored()
        .then(|| journal.id().into())
        .ok_or_else(|| Halt::invalid("Nothing has been said in this session yet."))
}
