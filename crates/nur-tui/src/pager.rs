//! Ctrl+O: the whole transcript, with nothing folded, on the alternate screen.

use nur_editor::Editor;
use nur_text::{Line, Row, Style, rows};

use crate::{
    conversation::Transcript,
    terminal::{Frame, Key, Size},
};

pub(crate) struct Pager {
    rows: Vec<Row>,
    /// How many lines of the transcript `rows` holds.
    lines: usize,
    size: Size,
    /// The first row in view. `None` follows the end.
    top: Option<usize>,
    search: Option<Editor>,
    query: String,
    found: Option<usize>,
}

impl Pager {
    pub(crate) fn new(size: Size) -> Self {
        Self { rows: Vec::new(), lines: 0, size, top: None, search: None, query: String::new(), found: None }
    }

    /// Returns whether the pager stays open.
    pub(crate) fn key(&mut self, key: &Key) -> bool {
        if let Some(search) = &mut self.search {
            match key {
                Key::Enter => {
                    self.query = search.text().to_lowercase();
                    self.found = None;
                    self.search = None;
                    self.find(true);
                }
                Key::Esc | Key::Ctrl('c') => self.search = None,
                key => search.key(key),
            }
            return true;
        }
        let top = self.first_row();
        let page = self.page();
        match key {
            Key::Esc | Key::Char('q') | Key::Ctrl('o' | 'c') => return false,
            Key::Up | Key::Char('k') => self.scroll_to(top.saturating_sub(1)),
            Key::Down | Key::Char('j') | Key::Enter => self.scroll_to(top + 1),
            Key::PageUp | Key::Char('b') | Key::Ctrl('b' | 'u') => self.scroll_to(top.saturating_sub(page)),
            Key::PageDown | Key::Char(' ') | Key::Ctrl('f' | 'd') => self.scroll_to(top + page),
            Key::Home | Key::Char('g') => self.scroll_to(0),
            Key::End | Key::Char('G') => self.top = None,
            Key::Char('/') => self.search = Some(Editor::default()),
            Key::Char('n') => self.find(true),
            Key::Char('N') => self.find(false),
            _ => {}
        }
        true
    }

    pub(crate) fn view(&mut self, transcript: &Transcript, size: Size) -> Frame {
        if self.size.columns != size.columns {
            self.rows.clear();
            self.lines = 0;
            self.found = None;
        }
        self.rows.extend(transcript.lines_from(self.lines).flat_map(|line| rows(&line, size.columns)));
        self.lines = transcript.len();
        self.size = size;

        let top = self.first_row();
        let end = (top + self.page()).min(self.rows.len());
        let mut frame = Frame { rows: self.rows[top..end].to_vec(), caret: None };
        if let Some(row) = self.found.and_then(|found| frame.rows.get_mut(found.checked_sub(top)?)) {
            row.line = Line::new(row.line.text(), Style::PLAIN.reversed());
        }
        frame.fill(self.page());
        match &self.search {
            Some(search) => frame.append(search.view(&Line::new("/ ", Style::ACCENT), size.columns, 1)),
            None => frame.push(&self.status(end), size.columns),
        }
        frame
    }

    fn status(&self, end: usize) -> Line {
        let missed = if self.found.is_none() && !self.query.is_empty() { " no match ·" } else { "" };
        Line::new(&format!(" Transcript {end}/{} ", self.rows.len()), Style::ACCENT.reversed())
            .with(missed, Style::YELLOW)
            .with(" q close · ↑↓ pgup pgdn scroll · / search · n N next, previous", Style::DIM)
            .clipped()
    }

    fn page(&self) -> usize {
        self.size.rows - 1
    }

    fn last_top(&self) -> usize {
        self.rows.len().saturating_sub(self.page())
    }

    fn first_row(&self) -> usize {
        self.top.unwrap_or(usize::MAX).min(self.last_top())
    }

    fn scroll_to(&mut self, row: usize) {
        self.top = (row < self.last_top()).then_some(row);
    }

    /// Searches round from the last match, or from the end.
    fn find(&mut self, backwards: bool) {
        let length = self.rows.len();
        let from = self.found.unwrap_or(0);
        let mut order =
            (1..=length).map(|step| (from + if backwards { length - step } else { step }) % length);
        self.found = order.find(|&row| self.rows[row].line.text().to_lowercase().contains(&self.query));
        if let Some(row) = self.found {
            self.scroll_to(row.saturating_sub(self.page() / 2));
        }
    }
}
