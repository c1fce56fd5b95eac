//! Finished lines, on their way to the terminal and kept for the pager.

use std::collections::VecDeque;

use nur_text::{Line, Piece};

use super::Transcript;
use crate::highlighting::{Highlighting, MOST_LINES};

pub(crate) struct Scrollback {
    /// While set, code is left without colours.
    pub(super) is_hurried: bool,
    transcript: Transcript,
    unwritten: VecDeque<Line>,
    written: usize,
    uncoloured: VecDeque<Uncoloured>,
    highlighting: Highlighting,
    /// Whether the block of code in hand is to be coloured.
    has_language: bool,
    after_gap: bool,
}

/// Where a line that awaits its colours stands.
struct Uncoloured {
    /// Among all that are written, unless it is folded away. It holds back the lines after it.
    on_screen: Option<usize>,
    in_transcript: usize,
}

impl Scrollback {
    pub(crate) fn new(highlighting: Highlighting) -> Self {
        Self {
            is_hurried: false,
            transcript: Transcript::default(),
            unwritten: VecDeque::new(),
            written: 0,
            uncoloured: VecDeque::new(),
            highlighting,
            has_language: false,
            after_gap: true,
        }
    }

    pub(crate) fn print(&mut self, lines: impl IntoIterator<Item = Line>) {
        for line in lines {
            self.transcript.push(line.clone());
            self.write(line);
        }
    }

    /// Prints the short form, and keeps the whole for the pager.
    pub(crate) fn print_folded(&mut self, short: Vec<Line>, whole: Vec<Line>) {
        for line in short {
            self.write(line);
        }
        for line in whole {
            self.transcript.push(line);
        }
    }

    pub(crate) fn print_pieces(&mut self, pieces: Vec<Piece>) {
        self.print_first(usize::MAX, pieces);
    }

    /// Prints this many, and keeps all for the pager.
    pub(super) fn print_first(&mut self, shown: usize, pieces: Vec<Piece>) {
        for (index, piece) in pieces.into_iter().enumerate() {
            let awaits_colours = index < MOST_LINES && self.request_colours(&piece);
            let line = piece.into_line();
            let on_screen = (index < shown).then_some(self.written + self.unwritten.len());
            if on_screen.is_some() {
                self.write(line.clone());
            }
            let in_transcript = self.transcript.push(line);
            self.uncoloured.extend(awaits_colours.then_some(Uncoloured { on_screen, in_transcript }));
        }
    }

    fn request_colours(&mut self, piece: &Piece) -> bool {
        let Piece::Code(code) = piece else { return false };
        if let Some(name) = &code.opens {
            self.has_language =
                !self.is_hurried && !matches!(name.rsplit('.').next(), Some("" | "text" | "txt"));
        }
        self.has_language && self.highlighting.line(code.clone())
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

    /// Whether lines wait for their colours before they are written.
    pub(crate) fn is_held_back(&self) -> bool {
        self.first_held().is_some()
    }

    fn first_held(&self) -> Option<usize> {
        self.uncoloured.iter().find_map(|line| line.on_screen)
    }

    pub(crate) fn colour(&mut self, line: Line) {
        let Some(Uncoloured { on_screen, in_transcript }) = self.uncoloured.pop_front() else { return };
        if let Some(position) = on_screen {
            self.unwritten[position - self.written] = line.clone();
        }
        self.transcript.replace(in_transcript, line);
    }

    pub(crate) fn take_ready(&mut self) -> Vec<Line> {
        let ready = self.first_held().map_or(self.unwritten.len(), |position| position - self.written);
        self.written += ready;
        if self.uncoloured.is_empty() {
            self.transcript.spill();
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
