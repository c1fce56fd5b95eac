//! One file's diff in a review: scrolling it, and picking a hunk.

use std::ops::Range;

use nur_text::{Line, Style, rows};

use crate::{
    diff::Diff,
    highlighting::{Document, Highlighting},
    terminal::Frame,
};

/// Only the lines in view are wrapped, so a long diff scrolls as quickly as a short one.
#[derive(Default)]
pub(super) struct Pane {
    pub(super) document: Document,
    pub(super) hunk: usize,
    hunk_starts: Vec<usize>,
    /// The lines in view, as last drawn.
    visible: Range<usize>,
    height: usize,
}

impl Pane {
    pub(super) fn new(diff: Diff, highlighting: &Highlighting) -> Self {
        Self {
            document: highlighting.document(&diff.pieces),
            hunk_starts: diff.hunk_starts,
            ..Self::default()
        }
    }

    pub(super) fn hunks(&self) -> usize {
        self.hunk_starts.len()
    }

    pub(super) fn has_more_below(&self) -> bool {
        self.visible.end < self.document.lines.len()
    }

    /// Scrolls to it, unless it is all in view.
    pub(super) fn select(&mut self, hunk: usize) {
        self.hunk = hunk.min(self.hunks().saturating_sub(1));
        let lines = self.hunk_lines();
        if lines.start < self.visible.start || lines.end > self.visible.end {
            self.visible = lines.start..lines.start;
        }
    }

    pub(super) fn scroll_down(&mut self, lines: usize) {
        if self.has_more_below() {
            self.scroll_to(self.visible.start + lines.min(self.visible.len()).max(1));
        }
    }

    pub(super) fn scroll_up(&mut self, lines: usize) {
        self.scroll_to(self.visible.start.saturating_sub(lines.min(self.height.max(1))));
    }

    /// The hunk that a key would revert is always one in view.
    fn scroll_to(&mut self, top: usize) {
        let top = top.min(self.document.lines.len().saturating_sub(1));
        self.visible = top..(top + self.height).min(self.document.lines.len());
        self.hunk = self.hunk_starts.partition_point(|&start| start <= top + 1).saturating_sub(1);
    }

    fn hunk_lines(&self) -> Range<usize> {
        let start = self.hunk_starts.get(self.hunk).copied().unwrap_or(0);
        start..self.hunk_starts.get(self.hunk + 1).map_or(self.document.lines.len(), |next| next - 1)
    }

    pub(super) fn view(&mut self, columns: usize, height: usize) -> Frame {
        let picked = self.hunk_lines();
        let mut frame = Frame::default();
        self.height = height;
        self.visible.end = self.visible.start;
        for (index, line) in self.document.lines.iter().enumerate().skip(self.visible.start) {
            for mut row in rows(line, columns).into_iter().take(height + 1) {
                if picked.contains(&index) && row.line.text().starts_with(' ') {
                    row.line = Line::new("▌", Style::ACCENT).join(&row.line.slice(1..row.line.text().len()));
                }
                frame.rows.push(row);
            }
            if frame.rows.len() > height {
                break;
            }
            self.visible.end = index + 1;
        }
        frame
    }
}
