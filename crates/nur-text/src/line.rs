use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::{
    sanitize::{push_sanitized, width},
    style::Style,
};

/// One line of styled text, of any length. It cannot hold a control character, and nothing else
/// reaches the screen.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Line {
    text: String,
    /// Each style with the offset at which it ends.
    runs: Vec<(usize, Style)>,
    pub flow: Flow,
}

/// What becomes of a line that is wider than the window.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Flow {
    /// The terminal wraps it, so it is copied as one line.
    #[default]
    Soft,
    /// It breaks between words, and later rows start with this margin.
    Words(String),
    /// It ends in an ellipsis.
    Clip,
}

impl Line {
    pub fn new(text: &str, style: Style) -> Self {
        Self::default().with(text, style)
    }

    pub fn push(&mut self, text: &str, style: Style) {
        if text.is_empty() {
            return;
        }
        push_sanitized(&mut self.text, text);
        match self.runs.last_mut() {
            Some((end, last)) if *last == style => *end = self.text.len(),
            _ => self.runs.push((self.text.len(), style)),
        }
    }

    pub fn with(mut self, text: &str, style: Style) -> Self {
        self.push(text, style);
        self
    }

    pub fn join(mut self, other: &Self) -> Self {
        for (text, style) in other.spans() {
            self.push(text, style);
        }
        self
    }

    /// Breaks between words, with later rows indented.
    pub fn hanging(self, indent: usize) -> Self {
        Self { flow: Flow::Words(" ".repeat(indent)), ..self }
    }

    pub fn clipped(self) -> Self {
        Self { flow: Flow::Clip, ..self }
    }

    pub fn padded(self, columns: usize) -> Self {
        let missing = columns.saturating_sub(self.width());
        self.with(&" ".repeat(missing), Style::PLAIN)
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn is_empty(&self) -> bool {
        self.text.is_empty()
    }

    pub fn width(&self) -> usize {
        width(&self.text)
    }

    pub fn spans(&self) -> impl Iterator<Item = (&str, Style)> {
        self.spans_in(0..self.text.len())
    }

    pub(crate) fn spans_in(&self, range: Range<usize>) -> impl Iterator<Item = (&str, Style)> {
        let mut at = range.start;
        self.runs[self.run_at(at)..].iter().map_while(move |&(end, style)| {
            let start = std::mem::replace(&mut at, end);
            (start < range.end).then(|| (&self.text[start..end.min(range.end)], style))
        })
    }

    fn run_at(&self, offset: usize) -> usize {
        self.runs.partition_point(|&(end, _)| end <= offset)
    }

    pub(crate) fn style_at(&self, offset: usize) -> Style {
        self.runs.get(self.run_at(offset)).map_or(Style::PLAIN, |&(_, style)| style)
    }

    pub fn slice(&self, range: Range<usize>) -> Self {
        self.spans_in(range).fold(Self::default(), |line, (text, style)| line.with(text, style))
    }
}
