//! The project's code index, and how its results and its state are told.

use std::{sync::Arc, thread, time::Duration};

use nur_agent::Halt;
use nur_config::Config;
use nur_index::{CodeIndex, Found, Hit, Status};
use nur_model::markdown::thousands;
use nur_settings::Resolved;

use crate::engines::{Engines, index_with, model};

/// Enough of a hit to judge it by.
const HEAD_LINES: usize = 12;
const SHOWN_LINES: usize = 24;
const SHOWN_LINE_CHARS: usize = 200;

/// The index that a session's searches share.
pub fn shared_index(resolved: &Resolved) -> Result<Arc<CodeIndex>, Halt> {
    Engines::of(resolved).code.clone().ok_or_else(no_project)
}

/// Fills in the embeddings while the person works, if the settings have turned them on.
pub fn update_in_background(resolved: &Resolved) {
    if resolved.settings().indexing == Some(true)
        && let Ok(index) = shared_index(resolved)
    {
        // A search reports whatever goes wrong here.
        thread::spawn(move || index.update(Duration::ZERO));
    }
}

/// The project's index. Making it builds nothing; [`check_indexing`] says whether it may be built.
pub fn code_index(config: &Config) -> Result<CodeIndex, Halt> {
    index_with(config, model(config)).ok_or_else(no_project)
}

pub fn check_indexing(config: &Config) -> Result<(), Halt> {
    match config.settings.indexing {
        Some(false) => Err(Halt::invalid(format!(
            "Indexing is off: indexing = false, from {}.",
            config.origin("indexing")
        ))),
        _ => Ok(()),
    }
}

fn no_project() -> Halt {
    Halt::invalid("Nothing is indexed in the home directory or above it. Start nur in a project.")
}

/// Each hit's place, first lines and matching lines. A path is one that works from the working directory.
pub fn describe_hits(config: &Config, found: &Found) -> String {
    let describe = |Hit { path, first_line, last_line, text, matching_lines }: &Hit| {
        let path = config.workspace().join(path);
        let path = path.strip_prefix(&config.cwd).unwrap_or(&path).display();
        let is_shown =
            |(number, _): &(usize, &str)| number - first_line < HEAD_LINES || matching_lines.contains(number);
        let lines = (*first_line..).zip(text.lines()).filter(is_shown).take(SHOWN_LINES);
        let lines: String =
            lines.map(|(number, line)| format!("{number:>6}\t{line:.SHOWN_LINE_CHARS$}\n")).collect();
        format!("{path}:{first_line}-{last_line}\n{lines}")
    };
    match found.hits.as_slice() {
        [] => "Nothing matches. Try other words.".into(),
        hits => hits.iter().map(describe).collect::<Vec<_>>().join("\n"),
    }
}

pub fn describe_index(config: &Config, status: Status) -> String {
    let count = |number: usize| thousands(number as u64);
    let setting = match config.settings.indexing {
        Some(false) => "Indexing is off.",
        Some(true) => "Search is by keyword and meaning.",
        None => "Search is by keyword; indexing = true adds meaning.",
    };
    if status.stored_bytes == 0 {
        return format!("{setting} No index is built.");
    }
    let files = count(status.files);
    let chunks = count(status.chunks);
    let size = thousands(status.stored_bytes.div_ceil(1000));
    let mut text = format!("{setting} The index has {files} files in {chunks} chunks ({size} kB).");
    if config.settings.indexing == Some(true) {
        text += &format!(" {} chunks are embedded.", count(status.embedded_chunks));
    }
    if status.pending_files > 0 {
        text += &format!(" Files changed since: {}.", count(status.pending_files));
    }
    text
}

pub fn describe_clearing(was_there: bool) -> &'static str {
    if was_there { "Deleted the index of this project." } else { "This project has no index." }
}
