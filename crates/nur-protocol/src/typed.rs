//! Telling a prompt from a `/command`, a `!command` and a `#note`. A view's hints and the session
//! both go by this.

const PREPROCESSOR: &[&str] = &["if", "ifdef", "ifndef", "include", "import", "define", "pragma"];

/// What a line that the person typed is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Typed<'a> {
    Prompt,
    Command { name: &'a str, arguments: &'a str },
    Shell(&'a str),
    Note(&'a str),
}

impl<'a> Typed<'a> {
    /// Text that starts with a path, a Markdown image or a heading is a prompt.
    pub fn read(text: &'a str) -> Self {
        let text = text.trim();
        if let Some(command) = text.strip_prefix('!').filter(|command| !command.starts_with('[')) {
            return Self::Shell(command.trim());
        }
        if let Some(note) = note_in(text) {
            return Self::Note(note);
        }
        let Some(rest) = text.strip_prefix('/') else { return Self::Prompt };
        let (name, arguments) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
        let is_name =
            !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || matches!(c, '-' | '_' | ':'));
        if is_name { Self::Command { name, arguments: arguments.trim() } } else { Self::Prompt }
    }
}

/// The note in `text`, unless it starts with a heading, an issue's number or code.
fn note_in(text: &str) -> Option<&str> {
    let note = text.strip_prefix('#')?;
    let is_code = PREPROCESSOR.contains(&note.split(' ').next()?) && note.contains(['<', '"', '\n']);
    let is_heading = note.starts_with('#') || (note.starts_with(char::is_whitespace) && note.contains('\n'));
    let is_number = note.split(|c: char| !c.is_alphanumeric()).next()?.parse::<u64>().is_ok();
    let is_other = is_number || note.starts_with(['!', '[']);
    (!is_code && !is_heading && !is_other).then(|| note.trim())
}

#[cfg(test)]
mod tests {
    use super::Typed::{self, *};

    #[test]
    fn each_line_is_read_as_people_mean_it() {
        for (text, typed) in [
            ("#use tabs", Note("use tabs")),
            ("# use tabs", Note("use tabs")),
            ("#use tabs\nin Go", Note("use tabs\nin Go")),
            ("#include tests in every change", Note("include tests in every change")),
            ("#2FA is on", Note("2FA is on")),
            ("# Task\nFix it", Prompt),
            ("## Task", Prompt),
            ("#123 is broken", Prompt),
            ("#!/bin/sh", Prompt),
            ("#[derive(Debug)] fails", Prompt),
            ("#include <stdio.h>", Prompt),
            (" ! ls -l", Shell("ls -l")),
            ("![shot](a.png) is wrong", Prompt),
            ("/mode  auto ", Command { name: "mode", arguments: "auto" }),
            ("/usr/bin/env fails", Prompt),
        ] {
            assert_eq!(Typed::read(text), typed, "{text}");
        }
    }
}
