//! Frames to escape sequences.
//!
//! All movement is relative to the cursor, so the terminal is never asked where that is, and
//! nothing above the live area is touched again.

use std::fmt::Write;

use nur_text::{Frame, Line, Position, Row, rows};

/// Erases from this row down. It steps right first, because tmux takes an erase from the top
/// left corner as a request to copy the screen into its history.
const ERASE_DOWN: &str = "\r\x1b[C\x1b[J\r\x1b[2K";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Size {
    pub(crate) columns: usize,
    pub(crate) rows: usize,
}

pub(crate) struct Screen {
    coloured: bool,
    size: Size,
    shown: Frame,
    /// The cursor's row, from the top of the live area.
    row: usize,
    /// What is on the screen may differ from `shown`.
    stale: bool,
}

impl Screen {
    pub(crate) fn new(size: Size, coloured: bool) -> Self {
        Self { coloured, size, shown: Frame::default(), row: 0, stale: true }
    }

    /// Terminals wrap their lines again on a resize, which moves the cursor within the live area.
    pub(crate) fn resize(&mut self, size: Size) {
        if size.columns != self.size.columns {
            let height = |rows: &[Row]| {
                rows.iter().map(|row| row.line.width()).sum::<usize>().div_ceil(size.columns).max(1)
            };
            let above = self.shown.lines().take_while(|&(top, rows)| top + rows.len() <= self.row);
            let column = self.shown.caret.map_or(0, |caret| caret.column);
            self.row = above.map(|(_, rows)| height(rows)).sum::<usize>() + column / size.columns;
            self.shown = Frame::default();
        }
        self.size = size;
        self.stale = true;
    }

    /// Starts a new live area wherever the cursor is.
    pub(crate) fn forget(&mut self) {
        *self = Self::new(self.size, self.coloured);
    }

    /// What to write so that `finished` joins the scrollback, with `frame` below it.
    pub(crate) fn draw(&mut self, finished: &[Line], frame: Frame) -> String {
        if finished.is_empty() && !self.stale && frame == self.shown {
            return String::new();
        }
        let mut out = String::from("\x1b[?2026h\x1b[?25l");
        let mut before = std::mem::take(&mut self.shown);
        let same_shape = before.lines().map(|(top, _)| top).eq(frame.lines().map(|(top, _)| top))
            && before.rows.len() == frame.rows.len();
        if std::mem::take(&mut self.stale) || !finished.is_empty() || !same_shape {
            self.move_to(0, &mut out);
            out.push_str(ERASE_DOWN);
            before = Frame::default();
        }
        for row in finished.iter().flat_map(|line| rows(line, self.size.columns)) {
            self.paint(&row, &mut out);
            out.push_str(if row.runs_on { "" } else { "\r\n" });
        }
        for (top, rows) in frame.lines() {
            if before.rows.get(top..top + rows.len()) != Some(rows) {
                self.redraw(top, rows, &mut out);
            }
        }
        let last_line = frame.lines().last().map_or(0, |(top, _)| top);
        self.move_to(frame.caret.map_or(last_line, |caret| caret.row), &mut out);
        if let Some(Position { column, .. }) = frame.caret {
            let _ = write!(out, "\x1b[{}G\x1b[?25h", column + 1);
        }
        self.shown = frame;
        out + "\x1b[?2026l"
    }

    fn redraw(&mut self, top: usize, rows: &[Row], out: &mut String) {
        for row in top..top + rows.len() {
            self.move_to(row, out);
            out.push_str("\x1b[2K");
        }
        self.move_to(top, out);
        // A terminal may think an emoji wider than we do; that must not push a row onto the next.
        let guarded = rows.len() == 1 && !rows[0].line.text().is_ascii();
        out.push_str(if guarded { "\x1b[?7l" } else { "" });
        for row in rows {
            self.paint(row, out);
        }
        out.push_str(if guarded { "\x1b[?7h" } else { "" });
        self.row += rows.len() - 1;
    }

    /// Goes down with line feeds, which make room at the bottom of the screen.
    fn move_to(&mut self, row: usize, out: &mut String) {
        out.push('\r');
        if row < self.row {
            let _ = write!(out, "\x1b[{}A", self.row - row);
        }
        out.extend((self.row..row).map(|_| '\n'));
        self.row = row;
    }

    fn paint(&self, row: &Row, out: &mut String) {
        for (text, style) in row.line.spans() {
            style.paint(text, self.coloured, out);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, prelude::*, test_runner::RngSeed};

    use super::*;
    use nur_text::Style;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn the_terminal_shows_what_was_finished_and_then_the_last_frame(
            steps in vec((vec("[a-c]{1,25}", 0..2), vec("[x-z]{1,25}", 1..4)), 1..8),
        ) {
            let mut screen = Screen::new(Size { columns: 10, rows: 60 }, true);
            let mut terminal = vt100::Parser::new(60.try_into().unwrap(), 10.try_into().unwrap(), 0);
            let mut expected = Vec::new();
            for (finished, live) in steps {
                let mut frame = Frame::default();
                for text in &live {
                    frame.push(&Line::new(text, Style::DIM), 10);
                }
                let lines: Vec<_> = finished.iter().map(|text| Line::new(text, Style::BOLD)).collect();
                terminal.process(screen.draw(&lines, frame.clone()).as_bytes());
                expected.extend(finished);
                prop_assert_eq!(terminal.screen().contents(), [&expected[..], &live[..]].concat().join("\n"));
                prop_assert_eq!(screen.draw(&[], frame), "");
            }
        }
    }
}
