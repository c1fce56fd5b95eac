//! Notes that outlast a session: where they are kept, and their recall before a prompt.

pub(crate) mod commands;
mod plur;
mod tool;

use std::{collections::HashSet, ffi::OsString, path::PathBuf};

use nur_agent::Halt;
use nur_config::Config;
use nur_index::{Model, Note, Notes, NotesOptions};
use nur_model::{Content, Message, UserKind};

pub(crate) use self::tool::MemoryTool;
use crate::{commands::invalid, search::off_thread, session::Session};

const RECALLED: &str = "Notes from memory that may bear on the next request. They may be out of date.";
const MAX_RECALLED: usize = 5;
const MAX_RECALLED_CHARS: usize = 2_000;
const RUFLO_HOME: &str = "CLAUDE_FLOW_MEMORY_PATH";
const RUFLO_DATABASE: &str = "CLAUDE_FLOW_DB_PATH";

fn file(config: &Config) -> PathBuf {
    config.data_home.join("memory.md")
}

/// Ruflo's folder and its database. A variable that is set alone decides both.
fn ruflo_paths(config: &Config) -> (PathBuf, PathBuf) {
    let path = |name| {
        config.env.get(name).map(|value| match (value.strip_prefix("~/"), config.env.home()) {
            (Some(rest), Some(home)) => home.join(rest),
            _ => config.cwd.join(value),
        })
    };
    let database = path(RUFLO_DATABASE);
    let beside_database = || Some(database.as_ref()?.parent()?.into());
    let folder = path(RUFLO_HOME).or_else(beside_database).unwrap_or_else(|| config.data_home.join("ruflo"));
    let database = database.unwrap_or_else(|| folder.join("memory.db"));
    (folder, database)
}

pub(crate) fn exported_variables(config: &Config) -> [(String, OsString); 2] {
    let (folder, database) = ruflo_paths(config);
    [(RUFLO_HOME.into(), folder.into()), (RUFLO_DATABASE.into(), database.into())]
}

pub(crate) fn notes(config: &Config, model: Option<Model>) -> Notes {
    let (store, project) =
        (ruflo_paths(config).0.join("nur-notes"), config.root.as_ref().unwrap_or(&config.cwd).clone());
    Notes::new(NotesOptions { file: file(config), store, project, model })
}

/// Returns what to tell whoever made the note.
fn save(session: &Session, text: &str, global: bool) -> Result<&'static str, Halt> {
    Ok(match session.notes().add(&session.mask(text), global).map_err(blame)? {
        false => "That note is in memory already.",
        true if global => "Saved to memory, for every project.",
        true => "Saved to memory, for this project.",
    })
}

fn blame(error: nur_index::Error) -> Halt {
    match error {
        nur_index::Error::Note(mistake) => invalid(mistake),
        failure => Halt::error(failure),
    }
}

async fn search(session: &Session, query: &str, limit: usize) -> Result<Vec<Note>, Halt> {
    let (notes, query) = (session.notes(), query.to_owned());
    off_thread(move || notes.recall(&query, limit)).await
}

/// One item of a list for the model.
fn item(note: &Note) -> String {
    format!("- {}", note.text.trim_start_matches("- ").replace('\n', "\n  "))
}

/// Tells the model what bears on `prompt`, leaving out what the conversation has from earlier.
pub(crate) async fn recall(session: &Session, prompt: &str) {
    if session.settings().poor_mode {
        return;
    }
    let gather = async { tokio::join!(own_notes(session, prompt), plur::inject(session, prompt)) };
    let Some((own, plur)) = session.cancel().run_until_cancelled(gather).await else { return };
    let mut items: Vec<_> =
        own.iter().chain(&plur).map(|item| format!("\n{}\n", session.mask(item))).collect();
    if items.is_empty() {
        return;
    }
    for message in session.journal.lock().messages() {
        if let Message::User(user) = &**message
            && user.kind == UserKind::Note
        {
            let told = Content::join_text(&user.content);
            items.retain(|item| !told.contains(item));
        }
    }
    if !items.is_empty() {
        session.inbox.note(format!("{RECALLED}\n{}", items.concat()));
    }
}

async fn own_notes(session: &Session, prompt: &str) -> Vec<String> {
    if !file(&session.config()).exists() {
        return Vec::new();
    }
    let found = search(session, prompt, MAX_RECALLED).await;
    let notes = found
        .map_err(|halt| session.warn_once(format!("No notes were recalled: {halt}")))
        .unwrap_or_default();
    notes.iter().map(|note| excerpt(item(note), prompt)).collect()
}

/// A long note is shown from the line that has the most of the prompt's words.
fn excerpt(item: String, prompt: &str) -> String {
    if item.chars().count() <= MAX_RECALLED_CHARS {
        return item;
    }
    let words = |text: &str| -> HashSet<String> {
        text.split(|c: char| !c.is_alphanumeric())
            .filter(|word| word.len() > 2)
            .map(str::to_lowercase)
            .collect()
    };
    let (wanted, lines) = (words(prompt), item.lines().collect::<Vec<_>>());
    let best = (0..lines.len()).rev().max_by_key(|&at| words(lines[at]).intersection(&wanted).count());
    let shown: String =
        lines[best.unwrap_or_default()..].join("\n").chars().take(MAX_RECALLED_CHARS).collect();
    format!("- {}… (the memory tool has the rest)", shown.trim_start_matches(['-', ' ']))
}
