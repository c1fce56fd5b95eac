//! `#note`, `/memory` and `/indexing`.

use std::time::Duration;

use nur_agent::Halt;
use nur_config::SettingsFile;
use nur_index::Note;
use nur_memory::{
    code::{describe_clearing, describe_index, shared_index, update_in_background},
    notes::{self, save, search, to_halt},
    off_thread,
};
use nur_model::markdown::{code, table};
use nur_runtime::Scope;

use crate::{
    arguments::{Error, subcommand},
    settings::outranked,
};

const MAX_LISTED: usize = 50;

pub(crate) async fn note(scope: &Scope, text: &str) -> Result<(), Error> {
    if text.is_empty() {
        return Err(Error::Usage);
    }
    scope.hub().report(save(&scope.settings().current(), text, false)?);
    Ok(())
}

pub(crate) async fn memory(scope: &Scope, arguments: &str) -> Result<(), Error> {
    let (action, rest) = subcommand(arguments);
    let notes = notes::shared(&scope.settings().current());
    scope.hub().report(match (action.as_str(), rest.is_empty(), rest.parse()) {
        ("" | "list" | "show", true, _) => listing(scope, |_| true)?,
        ("search", false, _) => {
            let found = search(&scope.settings().current(), rest, MAX_LISTED).await?;
            listing(scope, |note| found.contains(note))?
        }
        ("add", false, _) => save(&scope.settings().current(), rest, false)?.into(),
        ("global", _, Ok(number)) => {
            format!("Every project now sees: {}", notes.make_global(number).map_err(to_halt)?.text)
        }
        ("global", false, _) => save(&scope.settings().current(), rest, true)?.into(),
        ("forget", _, Ok(number)) => format!("Forgot: {}", notes.forget(number).map_err(to_halt)?.text),
        _ => return Err(Error::Usage),
    });
    Ok(())
}

/// The newest of the wanted notes, each with the number that `forget` and `global` take.
fn listing(scope: &Scope, is_wanted: impl Fn(&Note) -> bool) -> Result<String, Halt> {
    let all = notes::shared(&scope.settings().current()).list().map_err(to_halt)?;
    let wanted: Vec<_> = (1..).zip(all).filter(|(_, note)| is_wanted(note)).collect();
    if wanted.is_empty() {
        return Ok("No notes were found. Start a line with `#` to save one.".into());
    }
    let count = wanted.len();
    let file = code(scope.places().abbreviate(&notes::file(&scope.settings().current())));
    let row = |(number, note): (usize, Note)| {
        [
            number.to_string(),
            note.text,
            if note.project.is_some() { "project" } else { "global" }.into(),
            note.heading,
        ]
    };
    let rows = wanted.into_iter().skip(count.saturating_sub(MAX_LISTED)).map(row);
    Ok(format!(
        "{}\n{} of {count} shown. You can edit {file}.",
        table(["#", "Note", "Scope", "Made"], rows),
        count.min(MAX_LISTED)
    ))
}

pub(crate) async fn indexing(scope: &Scope, arguments: &str) -> Result<(), Error> {
    match arguments.to_lowercase().as_str() {
        "" | "status" => status(scope).await,
        "on" => turn(scope, true),
        "off" => turn(scope, false),
        "clear" | "delete" => {
            let index = shared_index(&scope.settings().current())?;
            scope.hub().report(describe_clearing(off_thread(move || index.clear()).await?));
            Ok(())
        }
        _ => Err(Error::Usage),
    }
}

async fn status(scope: &Scope) -> Result<(), Error> {
    let index = shared_index(&scope.settings().current())?;
    let (status, progress) =
        off_thread(move || Ok((index.status()?, index.progress(Duration::ZERO)))).await?;
    let now = progress.map(|progress| format!("\n\nNow: {progress}."));
    scope.hub().report(describe_index(&scope.settings().current().config, status) + &now.unwrap_or_default());
    Ok(())
}

/// The choice is saved for the project, or where there is none, for the user.
fn turn(scope: &Scope, on: bool) -> Result<(), Error> {
    let value = on.to_string();
    let changes = [("indexing", Some(value.as_str()))];
    let before = &scope.settings().current().config;
    let file = before.root.as_deref().map_or_else(|| before.user_file(), SettingsFile::project);
    let saved = if before.root.is_some() { before.edit_project(&changes) } else { file.edit(&changes) };
    saved.map_err(nur_settings::Error::from)?;
    scope.settings().override_key("/indexing", "indexing", None)?;
    if scope.hub().is_watched() {
        update_in_background(&scope.settings().current());
    }
    let config = &scope.settings().current().config;
    match outranked(config, "indexing", file.path()) {
        Some(note) if config.settings.indexing != Some(on) => scope.hub().warn(note),
        _ if on => scope.hub().report("Indexing is on. The embedding model loads and fills the index in the background; `/indexing` shows how far it is."),
        _ => scope.hub().report("Indexing is off, in later sessions too. `/indexing clear` deletes what was built."),
    }
    Ok(())
}
