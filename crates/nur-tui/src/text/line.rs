use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{Style, harmless::push_harmless, width};

/// One line of styled text, of any length. It cannot hold a control character, and nothing else
/// reaches the screen.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Line {
    text: String,
    /// Each style with the offset at which it ends.
    runs: Vec<(usize, Style)>,
    pub(crate) flow: Flow,
}

/// What becomes of a line that is wider than the window.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) enum Flow {
    /// The terminal wraps it, so it is copied as one line.
    #[default]
    Soft,
    /// It breaks between words, and later rows start with this margin.
    Words(String),
    /// It ends in an ellipsis.
    Clip,
}

impl Line {
    pub(crate) fn new(text: &str, style: Style) -> Self {
        Self::default().with(text, style)
    }

    pub(crate) fn push(&mut self, text: &str, style: Style) {
        if text.is_empty() {
            return;
        }
        push_harmless(&mut self.text, text);
        match self.runs.last_mut() {
            Some((end, last)) if *last == style => *end = self.text.len(),
            _ => self.runs.push((self.text.len(), style)),
        }
    }

    pub(crate) fn with(mut self, text: &str, style: Style) -> Self {
        self.push(text, style);
        self
    }

    pub(crate) fn join(mut self, other: &Self) -> Self {
        other.spans().for_each(|(text, style)| self.push(text, style));
        self
    }

    /// Breaks between words, with later rows indented.
    pub(crate) fn hanging(self, indent: usize) -> Self {
        Self { flow: Flow::Words(" ".repeat(indent)), ..self }
    }

    pub(crate) fn clipped(self) -> Self {
        Self { flow: Flow::Clip, ..self }
    }

    pub(crate) fn padded(self, columns: usize) -> Self {
        let missing = columns.saturating_sub(self.width());
        self.with(&" ".repeat(missing), Style::PLAIN)
    }

    pub(crate) fn text(&self) -> &str {
        &self.text
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.text.is_empty()
    }

    pub(crate) fn width(&self) -> usize {
        width(&self.text)
    }

    pub(crate) fn spans(&self) -> impl Iterator<Item = (&str, Style)> {
        self.spans_in(0..self.text.len())
    }

    fn spans_in(&self, range: Range<usize>) -> impl Iterator<Item = (&str, Style)> {
        let mut at = range.start;
        self.runs[self.run_at(at)..].iter().map_while(move |&(end, style)| {
            let start = std::mem::replace(&mut at, end);
            (start < range.end).then(|| (&self.text[start..end.min(range.end)], style))
        })
    }

    fn run_at(&self, offset: usize) -> usize {
        self.runs.partition_point(|&(end, _)| end <= offset)
    }

    pub(super) fn style_at(&self, offset: usize) -> Style {
        self.runs.get(self.run_at(offset)).map_or(Style::PLAIN, |&(_, style)| style)
    }

    pub(crate) fn slice(&self, range: Range<usize>) -> Self {
        self.spans_in(range).fold(Self::default(), |line, (text, style)| line.with(text, style))
    }
}
