//! Finding a model's text in a file. A match always has as many lines as the text.

use std::ops::Range;

use regex::bytes::{Regex, RegexBuilder};

const BLANK: [char; 2] = [' ', '\t'];
/// Characters that models write for one another.
const LOOKALIKES: [&str; 4] = ["\"“”„", "'‘’‚", "-‐‑‒–—−", " \u{a0}\u{2009}\u{202f}"];

/// What may differ between the text and the file. Line endings always may.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Tolerance {
    Exact,
    /// Look-alike characters, and blanks at the end of a line.
    Typography,
    /// Those, and indentation.
    Indentation,
}

impl Tolerance {
    /// Strictest first. Blank text would match loosely everywhere.
    pub(super) fn levels(text: &str) -> impl Iterator<Item = Self> {
        [Self::Exact, Self::Typography, Self::Indentation].into_iter().take(if text.trim().is_empty() {
            1
        } else {
            3
        })
    }
}

pub(super) struct Finder(Regex);

impl Finder {
    /// With `from_line_start`, the text may not begin inside a line.
    pub(super) fn new(text: &str, tolerance: Tolerance, from_line_start: bool) -> Result<Self, String> {
        let mut pattern = String::from(if from_line_start { "^" } else { "" });
        let last = text.matches('\n').count();
        for (index, line) in text.split('\n').enumerate() {
            if index > 0 {
                pattern += r"\r?\n";
            }
            pattern += &match tolerance {
                Tolerance::Exact => regex::escape(line),
                _ => loose_line(line, tolerance, index > 0 || from_line_start, index < last),
            };
        }
        let regex = RegexBuilder::new(&pattern).multi_line(true).crlf(true).size_limit(1 << 27).build();
        regex.map(Self).map_err(|_| "The text to find is too long. Make several smaller edits.".into())
    }

    pub(super) fn find(&self, text: &[u8], from: usize) -> Option<Range<usize>> {
        self.0.find_at(text, from).map(|found| found.range())
    }

    pub(super) fn find_all(&self, text: &[u8]) -> Vec<Range<usize>> {
        self.0.find_iter(text).map(|found| found.range()).collect()
    }

    /// Another match that starts inside `span`, as `aa` has in `aaa`.
    pub(super) fn overlapping(&self, text: &[u8], span: &Range<usize>) -> Option<Range<usize>> {
        let matches = std::iter::successors(Some(span.clone()), |last| self.find(text, last.start + 1));
        matches.skip(1).find(|other| other.end != span.end)
    }
}

fn loose_line(line: &str, tolerance: Tolerance, starts_line: bool, ends_line: bool) -> String {
    if line.is_empty() && !ends_line {
        return String::new();
    }
    let mut core = line.trim_end_matches(BLANK);
    let ending = match (ends_line, core.len() < line.len()) {
        (true, _) => r"[ \t]*",
        (false, true) => r"[ \t]*$",
        (false, false) => "",
    };
    let mut pattern = String::new();
    if tolerance == Tolerance::Indentation && (starts_line || core.starts_with(BLANK)) {
        pattern += r"^[ \t]*";
        core = core.trim_start_matches(BLANK);
    }
    for c in core.chars() {
        pattern += &match LOOKALIKES.iter().find(|group| group.contains(c)) {
            Some(group) => format!("[{}]", regex::escape(group)),
            None => regex::escape(c.encode_utf8(&mut [0; 4])),
        };
    }
    pattern + ending
}
