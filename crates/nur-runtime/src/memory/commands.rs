//! `#note` and `/memory`.

use std::sync::Arc;

use nur_agent::Halt;
use nur_index::Note;

use super::{blame, file, save, search};
use crate::{
    commands::{misuse, subcommand},
    session::Session,
    view::{code, table},
};

const MAX_LISTED: usize = 50;
const PREPROCESSOR: &[&str] = &["if", "ifdef", "ifndef", "include", "import", "define", "pragma"];

/// The note in `text`, unless it starts with a heading, an issue's number or code.
pub(crate) fn note_in(text: &str) -> Option<&str> {
    let note = text.strip_prefix('#')?;
    let is_code = PREPROCESSOR.contains(&note.split(' ').next()?) && note.contains(['<', '"', '\n']);
    let is_heading = note.starts_with('#') || (note.starts_with(char::is_whitespace) && note.contains('\n'));
    let is_number = note.split(|c: char| !c.is_alphanumeric()).next()?.parse::<u64>().is_ok();
    let is_other = is_number || note.starts_with(['!', '[']);
    (!is_code && !is_heading && !is_other).then(|| note.trim())
}

pub(crate) async fn note(session: &Arc<Session>, text: &str) -> Result<(), Halt> {
    if text.is_empty() {
        return Err(misuse("#"));
    }
    session.report(save(session, text, false)?);
    Ok(())
}

pub(crate) async fn memory(session: &Arc<Session>, arguments: &str) -> Result<(), Halt> {
    let (action, rest) = subcommand(arguments);
    let notes = session.notes();
    session.report(match (action.as_str(), rest.is_empty(), rest.parse()) {
        ("" | "list" | "show", true, _) => listing(session, |_| true)?,
        ("search", false, _) => {
            let found = search(session, rest, MAX_LISTED).await?;
            listing(session, |note| found.contains(note))?
        }
        ("add", false, _) => save(session, rest, false)?.into(),
        ("global", _, Ok(number)) => {
            format!("Every project now sees: {}", notes.make_global(number).map_err(blame)?.text)
        }
        ("global", false, _) => save(session, rest, true)?.into(),
        ("forget", _, Ok(number)) => format!("Forgot: {}", notes.forget(number).map_err(blame)?.text),
        _ => return Err(misuse("memory")),
    });
    Ok(())
}

/// The newest of the wanted notes, each with the number that `forget` and `global` take.
fn listing(session: &Session, is_wanted: impl Fn(&Note) -> bool) -> Result<String, Halt> {
    let all = session.notes().list().map_err(blame)?;
    let wanted: Vec<_> = (1..).zip(all).filter(|(_, note)| is_wanted(note)).collect();
    if wanted.is_empty() {
        return Ok("No notes were found. Start a line with `#` to save one.".into());
    }
    let (count, file) = (wanted.len(), code(session.abbreviate(&file(&session.config()))));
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

#[cfg(test)]
mod tests {
    #[test]
    fn only_a_note_is_a_note() {
        for (text, note) in [
            ("#use tabs", Some("use tabs")),
            ("# use tabs", Some("use tabs")),
            ("#use tabs\nin Go", Some("use tabs\nin Go")),
            ("#include tests in every change", Some("include tests in every change")),
            ("# Task\nFix it", None),
            ("#2FA is on", Some("2FA is on")),
            ("## Task", None),
            ("#123 is broken", None),
            ("#!/bin/sh", None),
            ("#[derive(Debug)] fails", None),
            ("#include <stdio.h>", None),
        ] {
            assert_eq!(super::note_in(text), note, "{text}");
        }
    }
}
