//! A text field, with the keys of readline.

mod vim;

use std::ops::Range;

use nur_text::{Frame, Line, Position, Row, Style, breaks, cells, width};
use unicode_segmentation::UnicodeSegmentation;
pub use vim::Vim;

use crate::key::Key;

#[derive(Default)]
pub struct Editor {
    text: String,
    /// A byte offset.
    caret: usize,
    /// What Ctrl+Y brings back.
    killed: String,
    /// Drawn in reverse.
    selection: Range<usize>,
}

impl Editor {
    pub fn new(text: &str) -> Self {
        Self { text: text.into(), caret: text.len(), ..Self::default() }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn before_caret(&self) -> &str {
        &self.text[..self.caret]
    }

    pub fn caret(&self) -> usize {
        self.caret
    }

    pub fn set(&mut self, text: &str) {
        self.splice(0..self.text.len(), text);
    }

    pub fn insert(&mut self, text: &str) {
        self.replace_back(0, text);
    }

    /// Replaces the last `bytes` before the caret.
    pub fn replace_back(&mut self, bytes: usize, text: &str) {
        self.splice(self.caret - bytes..self.caret, text);
    }

    pub fn key(&mut self, key: &Key) {
        match key {
            Key::Char(c) => self.insert(c.encode_utf8(&mut [0; 4])),
            Key::Paste(text) => self.insert(text),
            Key::Newline => self.insert("\n"),
            Key::Backspace => self.splice(self.backspace_start()..self.caret, ""),
            Key::Delete | Key::Ctrl('d') => self.splice(self.caret..self.next(), ""),
            Key::Left | Key::Ctrl('b') => self.caret = self.previous(),
            Key::Right | Key::Ctrl('f') => self.caret = self.next(),
            Key::Home | Key::Ctrl('a') => self.caret = self.line().start,
            Key::End | Key::Ctrl('e') => self.caret = self.line().end,
            Key::Alt('b') => self.caret = self.word_start(char::is_alphanumeric),
            Key::Alt('f') => self.caret = self.word_end(),
            Key::Ctrl('w') => self.kill(self.word_start(|c| !c.is_whitespace())..self.caret),
            Key::Alt('d') => self.kill(self.caret..self.word_end()),
            Key::Ctrl('u') => self.kill(self.line().start.min(self.previous())..self.caret),
            Key::Ctrl('k') => self.kill(self.caret..self.line().end.max(self.next())),
            Key::Ctrl('y') => self.insert(&self.killed.clone()),
            _ => {}
        }
    }

    /// Moves the caret up or down by a row. False if there is no such row.
    pub fn move_rows(&mut self, by: isize, columns: usize) -> bool {
        let rows = self.rows(columns);
        let Position { row, column } = self.locate(&rows);
        let Some(target) = row.checked_add_signed(by).filter(|&row| row < rows.len()) else { return false };
        let Range { start, end } = rows[target];
        let mut used = 0;
        let mut graphemes = self.text[start..end].grapheme_indices(true);
        let last = graphemes.clone().next_back().map_or(end, |(at, _)| start + at);
        let found = graphemes.find(|(_, grapheme)| {
            used += cells(grapheme);
            used > column
        });
        let wraps = rows.get(target + 1).is_some_and(|next| next.start == end);
        self.caret = found.map_or(if wraps { last } else { end }, |(at, _)| start + at);
        true
    }

    /// Draws the text after a prompt of two columns, scrolled to keep the caret in view.
    pub fn view(&self, prompt: &Line, columns: usize, height: usize) -> Frame {
        let ranges = self.rows(columns);
        let Position { row, column } = self.locate(&ranges);
        let first = (row + 1).saturating_sub(height.max(1));
        let rows = ranges.into_iter().enumerate().skip(first).take(height.max(1)).map(|(index, range)| {
            let lead = if index == 0 { prompt.clone() } else { Line::new("  ", Style::PLAIN) };
            Row { line: lead.join(&self.styled(range)), runs_on: false }
        });
        Frame {
            rows: rows.collect(),
            caret: Some(Position { row: row - first, column: (column + 2).min(columns - 1) }),
        }
    }

    /// As [`Self::view`], with a placeholder while there is no text.
    pub fn view_or(&self, placeholder: &str, prompt: Line, columns: usize, height: usize) -> Frame {
        let mut frame = self.view(&prompt, columns, height);
        if self.text.is_empty() {
            frame.rows.clear();
            frame.push(&prompt.with(placeholder, Style::DIM).clipped(), columns);
        }
        frame
    }

    /// The same field with a dot for each character.
    pub fn masked(&self) -> Self {
        let dots = |text: &str| "•".repeat(text.chars().count());
        Self { caret: dots(self.before_caret()).len(), ..Self::new(&dots(&self.text)) }
    }

    fn styled(&self, row: Range<usize>) -> Line {
        let end = row.start + self.text[row.clone()].trim_end().len();
        let from = self.selection.start.clamp(row.start, end);
        let to = self.selection.end.clamp(from, end);
        Line::new(&self.text[row.start..from], Style::PLAIN)
            .with(&self.text[from..to], Style::PLAIN.reversed())
            .with(&self.text[to..end], Style::PLAIN)
    }

    /// One column is kept free for the caret.
    fn rows(&self, columns: usize) -> Vec<Range<usize>> {
        let mut start = 0;
        let mut rows = Vec::new();
        for line in self.text.split('\n') {
            let ranges = breaks(line, columns.saturating_sub(3), 0, |_| true);
            rows.extend(ranges.into_iter().map(|row| start + row.range.start..start + row.range.end));
            start += line.len() + 1;
        }
        rows
    }

    fn locate(&self, rows: &[Range<usize>]) -> Position {
        let row = rows.partition_point(|row| row.start <= self.caret) - 1;
        Position { row, column: width(&self.text[rows[row].start..self.caret]) }
    }

    pub fn splice(&mut self, range: Range<usize>, text: &str) {
        self.selection = 0..0;
        self.caret = range.start + text.len();
        self.text.replace_range(range, text);
    }

    fn kill(&mut self, range: Range<usize>) {
        if !range.is_empty() {
            self.killed = self.text[range.clone()].to_owned();
            self.splice(range, "");
        }
    }

    fn previous(&self) -> usize {
        self.caret - self.before_caret().graphemes(true).next_back().map_or(0, str::len)
    }

    /// Where vowels and tones are typed one by one onto a letter, they are taken back one by one.
    fn backspace_start(&self) -> usize {
        let cluster = &self.text[self.previous()..self.caret];
        // From Hebrew through the scripts of India to Myanmar, and Khmer.
        let is_typed_in_parts = |c| matches!(c, '\u{590}'..='\u{109f}' | '\u{1780}'..='\u{17ff}');
        match cluster.chars().next_back() {
            Some(last) if cluster.contains(is_typed_in_parts) => self.caret - last.len_utf8(),
            _ => self.previous(),
        }
    }

    fn next(&self) -> usize {
        self.caret + self.text[self.caret..].graphemes(true).next().map_or(0, str::len)
    }

    fn line(&self) -> Range<usize> {
        let start = self.before_caret().rfind('\n').map_or(0, |at| at + 1);
        start..self.text[self.caret..].find('\n').map_or(self.text.len(), |at| self.caret + at)
    }

    fn word_start(&self, in_word: fn(char) -> bool) -> usize {
        self.before_caret().trim_end_matches(|c| !in_word(c)).trim_end_matches(in_word).len()
    }

    fn word_end(&self) -> usize {
        let word = self.text[self.caret..].trim_start_matches(|c: char| !c.is_alphanumeric());
        self.text.len() - word.trim_start_matches(char::is_alphanumeric).len()
    }
}

#[cfg(test)]
mod tests {
    use super::{Key::*, *};

    #[test]
    fn keys_edit_as_in_a_shell() {
        for (text, keys, expected) in [
            ("one two", vec![Ctrl('w'), Home, Ctrl('y')], "two|one "),
            ("one/two", vec![Alt('b'), Ctrl('k')], "one/|"),
            ("a\nbc", vec![Ctrl('u'), Ctrl('u')], "a|"),
            ("e\u{301}👩‍💻", vec![Backspace, Left], "|e\u{301}"),
            ("ก่อนที่", vec![Backspace], "ก่อนที|"),
            ("नमस्ते", vec![Backspace, Backspace], "नमस्|"),
            ("cafe\u{301}🇹🇭", vec![Backspace, Backspace], "caf|"),
            ("a b", vec![Home, Alt('d'), Delete], "|b"),
            ("", vec![Backspace, Delete, Left, Right, Ctrl('u')], "|"),
        ] {
            let mut editor = Editor::new(text);
            for key in &keys {
                editor.key(key);
            }
            editor.insert("|");
            assert_eq!(editor.text(), expected);
        }
    }

    #[test]
    fn the_caret_moves_by_rows_and_counts_wide_characters_twice() {
        let mut editor = Editor::new("한국어 입력\nabcd");
        assert!(editor.move_rows(-1, 10));
        assert_eq!(editor.view(&Line::default(), 10, 5).caret, Some(Position { row: 1, column: 6 }));
        assert!(editor.move_rows(-1, 10));
        assert_eq!(editor.before_caret(), "한국");
        assert!(!editor.move_rows(-1, 10));
    }
}
