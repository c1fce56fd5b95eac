//! One of a list, or any number of it. A short list is numbered; any list filters as one types.

use nur_editor::Editor;
use nur_model::{Answer, Choice};
use nur_text::{Line, Style};

use super::{field::Field, guard::Role, hint};
use crate::{
    menu::{Entry, Fuzzy, Menu},
    terminal::{Frame, Key},
};

pub(super) const NUMBERED: usize = 9;
const HEIGHT: usize = 10;

pub(super) struct List {
    choices: Vec<Choice>,
    /// The label of the entry for an answer in the person's own words, which comes last.
    other: Option<String>,
    /// Whether choices are ticked, in their `selected` field.
    ticks: bool,
    filter: Editor,
    /// Positions in `choices`; one past its end is the other answer.
    shown: Vec<usize>,
    pub(super) menu: Menu,
    own_words: Option<Field>,
}

impl List {
    pub(super) fn one_of(choices: Vec<Choice>, other: Option<String>) -> Self {
        let cursor = Some(choices.iter().position(|choice| choice.selected).unwrap_or(0));
        let shown = (0..choices.len() + usize::from(other.is_some())).collect();
        Self {
            choices,
            other,
            ticks: false,
            filter: Editor::default(),
            shown,
            menu: Menu { cursor },
            own_words: None,
        }
    }

    pub(super) fn any_of(choices: Vec<Choice>) -> Self {
        Self { ticks: true, menu: Menu::TOP, ..Self::one_of(choices, None) }
    }

    /// With no row picked, the person was writing a draft, and text goes on to it.
    pub(super) fn role(&self, key: &Key) -> Role {
        match key {
            _ if self.own_words.is_some() => Role::Other,
            Key::Char('1'..='9') if self.is_numbered() => Role::Shortcut,
            Key::Char(_) | Key::Paste(_) | Key::Backspace if self.menu.cursor.is_none() => Role::Text,
            _ => Role::Other,
        }
    }

    pub(super) fn key(&mut self, key: &Key) -> Option<Answer> {
        if let Some(field) = &mut self.own_words {
            if *key != Key::Esc {
                return field.key(key).filter(|text| !text.is_empty()).map(Answer::Text);
            }
            self.own_words = None;
            return None;
        }
        match key {
            Key::Esc => return Some(Answer::Dismissed),
            Key::Enter if self.ticks => {
                let ticked = (0..self.choices.len()).filter(|&at| self.choices[at].selected);
                return self.menu.cursor.map(|_| Answer::Checked(ticked.collect()));
            }
            Key::Enter => return self.choose(self.menu.cursor?),
            Key::Char(' ') | Key::Tab if self.ticks => {
                let at = *self.shown.get(*self.menu.cursor.get_or_insert(0))?;
                self.choices[at].selected ^= true;
            }
            Key::Char(digit @ '1'..='9') if self.is_numbered() => {
                return self.choose(*digit as usize - '1' as usize);
            }
            key if self.menu.key(key, self.shown.len()) => {}
            key => self.edit_filter(key),
        }
        None
    }

    pub(super) fn view(&self, columns: usize, height: usize) -> Frame {
        if let Some(field) = &self.own_words {
            return field.view(columns, height, "enter to confirm · esc to go back");
        }
        let mut frame = Frame::default();
        let is_long = self.choices.len() > NUMBERED;
        if is_long || !self.filter.text().is_empty() {
            frame = self.filter.view_or("type to filter", Line::new("/ ", Style::DIM), columns, 1);
        }
        let entries: Vec<_> = self.shown.iter().map(|&at| self.entry(at)).collect();
        let height = height.saturating_sub(2).clamp(3, HEIGHT);
        frame.append(self.menu.view(&entries, columns, height, true));
        let position = match self.menu.cursor {
            _ if entries.is_empty() => "no match · ".into(),
            Some(at) if entries.len() > height => format!("{}/{} · ", at + 1, entries.len()),
            _ => String::new(),
        };
        let keys = match self.menu.cursor {
            None => "↑↓ to pick a row",
            Some(_) if self.ticks => "space to tick · enter to confirm",
            Some(_) => "enter to choose",
        };
        frame.push(&hint(&format!("{position}{keys} · esc to cancel")), columns);
        frame
    }

    fn is_numbered(&self) -> bool {
        !self.ticks && self.filter.text().is_empty() && self.shown.len() <= NUMBERED
    }

    fn entry(&self, at: usize) -> Entry {
        let number = if self.is_numbered() { format!("{}  ", at + 1) } else { String::new() };
        let Some(Choice { label, detail, selected, .. }) = self.choices.get(at) else {
            return Entry::new(&number, self.other.as_deref().unwrap_or_default(), self.filter.text());
        };
        let tick = if *selected { "[x] " } else { "[ ] " };
        Entry::new(if self.ticks { tick } else { &number }, label, detail)
    }

    fn choose(&mut self, row: usize) -> Option<Answer> {
        let at = *self.shown.get(row)?;
        if at < self.choices.len() {
            return Some(Answer::Chosen(at));
        }
        match self.filter.text().trim() {
            "" => self.own_words = Some(Field::new(self.other.as_deref()?, "", false)),
            typed => return Some(Answer::Text(typed.into())),
        }
        None
    }

    /// Labels match loosely. Details are prose, in which anything would, so they match exactly.
    fn edit_filter(&mut self, key: &Key) {
        let before = self.filter.text().to_owned();
        self.filter.key(key);
        let query = self.filter.text();
        if query == before {
            return;
        }
        let lower = query.to_lowercase();
        let mut by_label = Fuzzy::new(query).rank(self.choices.iter().map(|choice| &choice.label));
        by_label.sort_by_key(|&at| !self.choices[at].label.eq_ignore_ascii_case(query));
        let by_detail = (0..self.choices.len())
            .filter(|at| self.choices[*at].detail.to_lowercase().contains(&lower) && !by_label.contains(at));
        let other = self.other.as_ref().map(|_| self.choices.len());
        self.shown = by_label.iter().copied().chain(by_detail).chain(other).collect();
        self.menu = Menu::TOP;
    }
}
