//! May a call run?

use nur_model::{Answer, Widening};
use nur_text::{Line, Piece, Style};

use super::{field::Field, guard::Role, hint};
use crate::{
    directories::Directories,
    menu::{Entry, Menu},
    terminal::{Frame, Key},
};

pub(super) struct Approval {
    pub(super) menu: Menu,
    rules: Vec<String>,
    options: Vec<Offer>,
    step: Step,
}

/// A row of the menu.
struct Offer {
    key: char,
    kind: Kind,
    entry: Entry,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Once,
    AcceptEdits,
    AddDirectory,
    Session,
    Always,
    No,
}

enum Step {
    Choosing,
    Rules(Field),
    Message(Field),
}

/// The reason as a sentence that does not repeat the subject. What it quotes stands out.
pub(super) fn explanation(reason: &str, subject: &str) -> Line {
    let mut reason =
        reason.strip_prefix(&format!("`{subject}`")).map_or(reason.into(), |rest| format!("it{rest}"));
    if let Some(first) = reason.get_mut(..1) {
        first.make_ascii_uppercase();
    }
    let parts =
        reason.trim_end_matches('.').split('`').zip([Style::PLAIN, Style::ACCENT].into_iter().cycle());
    let line = parts.fold(Line::default(), |line, (text, style)| line.with(&text.replace('\n', " "), style));
    line.with(".", Style::PLAIN).hanging(0)
}

/// With no margin, and left for the terminal to wrap, so that a command copies as it is.
pub(super) fn verbatim(text: &str) -> Vec<Piece> {
    text.split_terminator('\n').map(|line| Line::new(line, Style::ACCENT).into()).collect()
}

impl Offer {
    fn new(key: char, kind: Kind, label: &str, detail: &str) -> Self {
        Self { key, kind, entry: Entry { is_whole: true, ..Entry::new(&format!("{key}  "), label, detail) } }
    }
}

impl Approval {
    pub(super) fn new(rules: Vec<String>, widening: Option<&Widening>, directories: &Directories) -> Self {
        let mut options = vec![Offer::new('y', Kind::Once, "Yes, once", "")];
        options.extend(widening.map(|widening| match widening {
            Widening::AcceptEdits => {
                Offer::new('e', Kind::AcceptEdits, "Accept edits", "in the project, for this session")
            }
            Widening::AddDirectory(path) => {
                let detail = format!("{}, for this session", directories.show(path));
                Offer::new('d', Kind::AddDirectory, "Add directory", &detail)
            }
        }));
        if !rules.is_empty() {
            options.push(Offer::new('s', Kind::Session, "This session", &rules.join(", ")));
            options.push(Offer::new('a', Kind::Always, "Always", "edit the rule first"));
        }
        options.push(Offer::new('n', Kind::No, "No", "and say why"));
        Self { menu: Menu::TOP, rules, options, step: Step::Choosing }
    }

    pub(super) fn role(&self, key: &Key) -> Role {
        match (&self.step, key) {
            (Step::Choosing, Key::Char(letter)) => match self.kind_of(*letter) {
                Some(Kind::No) => Role::Other,
                Some(_) => Role::Shortcut,
                None => Role::Text,
            },
            (Step::Choosing, Key::Paste(_) | Key::Backspace) => Role::Text,
            _ => Role::Other,
        }
    }

    pub(super) fn key(&mut self, key: &Key) -> Option<Answer> {
        match (&mut self.step, key) {
            (Step::Choosing, Key::Esc) => return Some(Answer::Dismissed),
            (Step::Choosing, Key::Char(letter)) => return self.choose(self.kind_of(*letter)?),
            (Step::Choosing, Key::Enter) => return self.choose(self.options[self.menu.cursor?].kind),
            // It would go to that mode if no question were open.
            (Step::Choosing, Key::BackTab) => {
                return self
                    .options
                    .iter()
                    .any(|offer| offer.kind == Kind::AcceptEdits)
                    .then_some(Answer::Widen);
            }
            (Step::Choosing, key) => _ = self.menu.key(key, self.options.len()),
            (_, Key::Esc) => self.step = Step::Choosing,
            (Step::Message(field), key) => return field.key(key).map(Answer::No),
            (Step::Rules(field), key) => {
                let text = field.key(key).filter(|text| !text.is_empty())?;
                let rules = text.lines().map(str::trim).filter(|rule| !rule.is_empty());
                return Some(Answer::Always(rules.map(Into::into).collect()));
            }
        }
        None
    }

    pub(super) fn view(&self, columns: usize, height: usize) -> Frame {
        match &self.step {
            Step::Rules(field) => field.view(columns, height, "enter to save · esc to go back"),
            Step::Message(field) => field.view(columns, height, "enter to refuse · esc to go back"),
            Step::Choosing => {
                let entries: Vec<_> = self.options.iter().map(|offer| offer.entry.clone()).collect();
                let mut frame = self.menu.view(&entries, columns, entries.len(), true);
                frame.push(&hint("esc to stop"), columns);
                frame
            }
        }
    }

    fn kind_of(&self, letter: char) -> Option<Kind> {
        self.options.iter().find(|offer| offer.key == letter.to_ascii_lowercase()).map(|offer| offer.kind)
    }

    fn choose(&mut self, kind: Kind) -> Option<Answer> {
        self.step = match kind {
            Kind::Once => return Some(Answer::Once),
            Kind::AcceptEdits | Kind::AddDirectory => return Some(Answer::Widen),
            Kind::Session => return Some(Answer::Session),
            Kind::Always => {
                Step::Rules(Field::new("Always allow (* matches anything):", &self.rules.join("\n"), false))
            }
            Kind::No => Step::Message(Field::new("What should nur do instead? (optional)", "", false)),
        };
        None
    }
}
