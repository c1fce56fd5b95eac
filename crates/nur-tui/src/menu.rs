//! A list with a cursor, for completions and dialogs.

use nucleo_matcher::{
    Config, Matcher, Utf32Str,
    pattern::{AtomKind, CaseMatching, Normalization, Pattern},
};
use nur_text::{Line, Style, width};

use crate::terminal::{Frame, Key};

const PAGE: usize = 8;
/// A detail is left out rather than cut shorter than this.
const LEAST_DETAIL: usize = 20;

#[derive(Clone)]
pub(crate) struct Entry {
    /// A key to press, or a box to tick.
    pub(crate) mark: String,
    pub(crate) label: String,
    pub(crate) detail: String,
    /// Whether it takes as many rows as it needs, wherever the cursor is.
    pub(crate) is_whole: bool,
}

impl Entry {
    pub(crate) fn new(mark: &str, label: &str, detail: &str) -> Self {
        Self {
            mark: mark.into(),
            label: label.replace('\n', " "),
            detail: detail.replace('\n', " "),
            is_whole: false,
        }
    }
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Menu {
    pub(crate) cursor: Option<usize>,
}

impl Menu {
    pub(crate) const TOP: Self = Self { cursor: Some(0) };

    /// Returns whether the key is one that moves.
    pub(crate) fn key(&mut self, key: &Key, length: usize) -> bool {
        let Some(last) = length.checked_sub(1) else { return false };
        self.cursor = Some(match key {
            Key::Up | Key::Ctrl('p') => self.cursor.and_then(|at| at.checked_sub(1)).unwrap_or(last),
            Key::Down | Key::Ctrl('n') => self.cursor.filter(|&at| at < last).map_or(0, |at| at + 1),
            Key::PageUp => self.cursor.unwrap_or(0).saturating_sub(PAGE),
            Key::PageDown => (self.cursor.unwrap_or(0) + PAGE).min(last),
            _ => return false,
        });
        true
    }

    /// Each entry has one row. The one under the cursor gets more if it needs them and `unfold` is set.
    pub(crate) fn view(&self, entries: &[Entry], columns: usize, height: usize, unfold: bool) -> Frame {
        let height = height.max(1);
        let first =
            self.cursor.unwrap_or(0).saturating_sub(height / 2).min(entries.len().saturating_sub(height));
        let described = entries.iter().filter(|entry| !entry.detail.is_empty());
        let labels = described.map(|entry| width(&entry.label)).max().unwrap_or(0).min(columns * 2 / 3);
        let mut frame = Frame::default();
        for (index, entry) in entries.iter().enumerate().skip(first).take(height) {
            let current = self.cursor == Some(index);
            let style = if current { Style::ACCENT.bold() } else { Style::PLAIN };
            let lead = Line::new(if current { "❯ " } else { "  " }, style).with(&entry.mark, Style::ACCENT);
            let indent = lead.width();
            let label = lead.with(&entry.label, style);
            let gutter = label.clone().padded(indent + labels).with("  ", Style::PLAIN);
            let room = columns.saturating_sub(gutter.width());
            let detail = Line::new(&entry.detail, Style::DIM);
            let is_whole = entry.is_whole || (current && unfold);
            let lines = match detail.width() {
                0 if is_whole => vec![label.hanging(indent)],
                needed if needed > room && is_whole => {
                    vec![label.hanging(indent), Line::default().padded(indent).join(&detail).hanging(indent)]
                }
                needed if needed == 0 || needed.min(LEAST_DETAIL) > room => vec![label.clipped()],
                _ => vec![gutter.join(&detail).clipped()],
            };
            frame.extend(&lines, columns);
        }
        frame
    }
}

/// Scores texts against what the person has typed.
pub(crate) struct Fuzzy {
    matcher: Matcher,
    pattern: Pattern,
    buffer: Vec<char>,
}

impl Fuzzy {
    pub(crate) fn new(query: &str) -> Self {
        let pattern = Pattern::new(query, CaseMatching::Ignore, Normalization::Smart, AtomKind::Fuzzy);
        Self { matcher: Matcher::new(Config::DEFAULT.match_paths()), pattern, buffer: Vec::new() }
    }

    pub(crate) fn score(&mut self, text: &str) -> Option<u32> {
        self.pattern.score(Utf32Str::new(text, &mut self.buffer), &mut self.matcher)
    }

    /// The positions of the texts that match, best first.
    pub(crate) fn rank(&mut self, texts: impl Iterator<Item = impl AsRef<str>>) -> Vec<usize> {
        let scored = texts.enumerate().filter_map(|(index, text)| Some((self.score(text.as_ref())?, index)));
        let mut scored: Vec<_> = scored.collect();
        scored.sort_by_key(|&(score, _)| std::cmp::Reverse(score));
        scored.into_iter().map(|(_, index)| index).collect()
    }
}
