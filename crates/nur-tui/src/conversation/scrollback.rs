//! Finished lines, on their way to the terminal and kept for the pager.

use std::collections::VecDeque;

use super::Transcript;
use crate::{
    markdown::{Highlighter, Piece},
    text::Line,
};

pub(crate) struct Scrollback {
    transcript: Transcript,
    unwritten: VecDeque<Line>,
    written: usize,
    /// Where each line that awaits its colours stands: among all that are written, and in the
    /// transcript. It holds back the lines after it.
    uncoloured: VecDeque<(usize, usize)>,
    highlighter: Highlighter,
    after_gap: bool,
}

impl Scrollback {
    pub(crate) fn new(highlighter: Highlighter) -> Self {
        let (transcript, unwritten, uncoloured) = Default::default();
        Self { transcript, unwritten, written: 0, uncoloured, highlighter, after_gap: true }
    }

    pub(crate) fn print(&mut self, lines: impl IntoIterator<Item = Line>) {
        for line in lines {
            self.transcript.push(line.clone());
            self.write(line);
        }
    }

    /// Prints the short form, and keeps the whole for the pager.
    pub(crate) fn print_folded(&mut self, short: Vec<Line>, whole: Vec<Line>) {
        short.into_iter().for_each(|line| self.write(line));
        whole.into_iter().for_each(|line| _ = self.transcript.push(line));
    }

    pub(crate) fn print_markdown(&mut self, pieces: Vec<Piece>) {
        for piece in pieces {
            let awaits = matches!(&piece, Piece::Code { line, opens } if self.highlighter.request(line, opens.clone()));
            let line = piece.into_line();
            let kept = self.transcript.push(line.clone());
            self.uncoloured.extend(awaits.then_some((self.written + self.unwritten.len(), kept)));
            self.write(line);
        }
    }

    /// Makes sure that a blank line comes before what is printed next.
    pub(crate) fn gap(&mut self) {
        if !self.after_gap {
            self.write(Line::default());
        }
        if self.transcript.last().is_some_and(|line| !line.is_empty()) {
            self.transcript.push(Line::default());
        }
    }

    pub(crate) fn is_after_gap(&self) -> bool {
        self.after_gap
    }

    pub(crate) fn colour(&mut self, line: Line) {
        if let Some((position, kept)) = self.uncoloured.pop_front() {
            self.transcript.replace(kept, line.clone());
            self.unwritten[position - self.written] = line;
        }
    }

    pub(crate) fn take_ready(&mut self) -> Vec<Line> {
        let ready = self.uncoloured.front().map_or(self.unwritten.len(), |&(at, _)| at - self.written);
        self.written += ready;
        if self.uncoloured.is_empty() {
            self.transcript.shelve();
        }
        self.unwritten.drain(..ready).collect()
    }

    /// All that is left, coloured or not.
    pub(crate) fn into_unwritten(self) -> Vec<Line> {
        self.unwritten.into()
    }

    pub(crate) fn unwritten(&self) -> impl DoubleEndedIterator<Item = &Line> {
        self.unwritten.iter()
    }

    pub(crate) fn transcript(&self) -> &Transcript {
        &self.transcript
    }

    fn write(&mut self, line: Line) {
        self.after_gap = line.is_empty();
        self.unwritten.push_back(line);
    }
}
