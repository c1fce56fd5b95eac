//! Notes that outlast a session.

use std::{path::PathBuf, sync::Arc};

use nur_agent::Halt;
use nur_index::{Note, Notes};
use nur_settings::Resolved;

use crate::engines::{Engines, notes_file, off_thread};

pub fn file(resolved: &Resolved) -> PathBuf {
    notes_file(&resolved.config)
}

pub fn shared(resolved: &Resolved) -> Arc<Notes> {
    Engines::of(resolved).notes.clone()
}

/// Returns what to tell whoever made the note.
pub fn save(resolved: &Resolved, text: &str, global: bool) -> Result<&'static str, Halt> {
    Ok(match shared(resolved).add(&resolved.masker().mask(text), global).map_err(to_halt)? {
        false => "That note is in memory already.",
        true if global => "Saved to memory, for every project.",
        true => "Saved to memory, for this project.",
    })
}

/// A bad note is the person's mistake, and anything else is a failure.
pub fn to_halt(error: nur_index::Error) -> Halt {
    match error {
        nur_index::Error::Note(mistake) => Halt::invalid(mistake),
        failure => Halt::error(failure),
    }
}

pub async fn search(resolved: &Resolved, query: &str, limit: usize) -> Result<Vec<Note>, Halt> {
    let notes = shared(resolved);
    let query = query.to_owned();
    off_thread(move || notes.recall(&query, limit)).await
}

/// One item of a list for the model.
pub(crate) fn item(note: &Note) -> String {
    format!("- {}", note.text.trim_start_matches("- ").replace('\n', "\n  "))
}
