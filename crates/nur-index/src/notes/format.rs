//! The Markdown that notes are kept in.
//!
//! ```markdown
//! ### 2026-05-04 09:30 UTC
//! Deploys go through `make ship`.
//! <!-- project: /home/me/shop -->
//! ```

use std::{ops::Range, path::Path};

use super::Note;

const HEADING: &str = "### ";
const SCOPE: [&str; 2] = ["<!-- project:", "-->"];

/// Each note, with the bytes that it takes up. Above the first heading and after a scope, every
/// paragraph and list item is a note.
pub(super) fn parse(text: &str) -> Vec<(Note, Range<usize>)> {
    let mut notes: Vec<(Note, Range<usize>)> = Vec::new();
    let body = text.trim_start_matches('\u{feff}');
    let mut at = text.len() - body.len();
    let mut is_headed = false;
    let mut follows_gap = true;
    for raw in body.split_inclusive('\n') {
        let line = raw.trim_end();
        let heading = raw.trim_start().strip_prefix(HEADING);
        let starts_item =
            !line.is_empty() && (follows_gap || line.starts_with("- ") || line.starts_with("* "));
        is_headed |= heading.is_some();
        if heading.is_some() || (!is_headed && starts_item && scope(line).is_none()) {
            notes.push((
                Note { heading: heading.unwrap_or_default().trim().into(), ..Note::default() },
                at..at,
            ));
        }
        at += raw.len();
        follows_gap = line.is_empty();
        let Some((note, span)) = notes.last_mut() else { continue };
        span.end = at;
        if let Some(project) = scope(line) {
            note.project = Some(project.into());
            is_headed = false;
            follows_gap = true;
        } else if heading.is_none() && (is_headed || !line.starts_with('#')) {
            note.text
                .extend([line.strip_prefix('\\').filter(|rest| needs_escape(rest)).unwrap_or(line), "\n"]);
        }
    }
    notes.iter_mut().for_each(|(note, _)| note.text = note.text.trim().into());
    notes.retain(|(note, _)| !note.text.is_empty());
    notes
}

fn scope(line: &str) -> Option<&str> {
    Some(line.trim().strip_prefix(SCOPE[0])?.strip_suffix(SCOPE[1])?.trim())
}

/// Whether a line of a note would be read as the start or the scope of one.
fn needs_escape(line: &str) -> bool {
    let line = line.trim_start_matches('\\').trim_start();
    line.starts_with(HEADING) || line.starts_with(SCOPE[0])
}

/// A project's path as one line.
pub(super) fn project_name(project: &Path) -> String {
    project.to_string_lossy().replace(char::is_control, "?").trim().into()
}

pub(super) fn render(Note { heading, text, project }: &Note) -> String {
    let escape = |line: &str| format!("{}{line}\n", if needs_escape(line) { "\\" } else { "" });
    let scope = project.as_ref().map(|project| format!("{} {project} {}\n", SCOPE[0], SCOPE[1]));
    format!(
        "{HEADING}{heading}\n{}",
        text.lines().map(str::trim_end).map(escape).chain(scope).collect::<String>()
    )
}

pub(super) fn without_scope(section: &str) -> String {
    section.split_inclusive('\n').filter(|line| scope(line).is_none()).collect()
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    #[test]
    fn a_file_written_by_hand_is_read() {
        let text = "\u{feff}# Memory\r\n\r\n- one\r\n- two\r\n  more\r\n\r\n### Today \r\n\r\nthree\r\n\r\nfour\r\n <!-- project: /a -->\r\nfive\r\n### Empty\r\n";
        let notes: Vec<_> = parse(text).into_iter().map(|(note, _)| (note.text, note.project)).collect();
        let expected =
            [("- one", None), ("- two\n  more", None), ("three\n\nfour", Some("/a")), ("five", None)];
        assert_eq!(notes, expected.map(|(text, project)| (text.into(), project.map(String::from))));
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 128, rng_seed: RngSeed::Fixed(1), ..Default::default() })]
        #[test]
        fn no_text_can_start_a_note_or_change_its_scope(
            lines in prop::collection::vec(prop::sample::select(&["", "### x", " ### x", "\\### x", "<!-- project: /b -->", "\\é"][..]), 0..6),
        ) {
            let text = format!("a\n{}\nz", lines.join("\n"));
            let note = Note { heading: "Today".into(), text, project: Some("/a".into()) };
            let written = render(&note);
            prop_assert_eq!(parse(&written), [(note, 0..written.len())]);
        }
    }
}
