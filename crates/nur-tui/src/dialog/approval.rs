//! May a call run?

use std::time::{Duration, Instant};

use nur_model::{Answer, FileDiff, Seeking};

use super::{field::Field, hint};
use crate::{
    conversation::Diff,
    menu::{Entry, Menu},
    places::Places,
    terminal::{Frame, Key},
    text::{Line, Style},
};

/// A key that comes sooner was pressed before the question could be read.
const READING_TIME: Duration = Duration::from_millis(400);

pub(super) struct Approval {
    pub(super) call_id: String,
    rules: Vec<String>,
    /// When it opened, until the person moves the cursor and so shows that they have seen it.
    unread_since: Option<Instant>,
    menu: Menu,
    step: Step,
}

enum Step {
    Choosing,
    Rules(Field),
    Message(Field),
}

/// The title and the body. A command has no margin and wraps by itself, so it copies as it is.
pub(super) fn describe(
    tool: &str,
    seeking: Seeking,
    subject: &str,
    reason: &str,
    diffs: &[FileDiff],
    places: &Places,
) -> (String, Vec<Line>) {
    let (title, mut body) = match seeking {
        _ if !diffs.is_empty() => ("Make this change?".into(), Diff::all(diffs, places)),
        Seeking::Command => ("Run this command?".into(), verbatim(subject)),
        Seeking::Connection => ("Connect to this host?".into(), verbatim(subject)),
        Seeking::Call => (format!("Allow {tool}?"), verbatim(subject)),
    };
    if !reason.is_empty() {
        body.push(Line::default());
        body.push(explanation(reason, subject));
    }
    (title, body)
}

/// The reason as a sentence that does not repeat the subject. What it quotes stands out.
fn explanation(reason: &str, subject: &str) -> Line {
    let mut reason =
        reason.strip_prefix(&format!("`{subject}`")).map_or(reason.into(), |rest| format!("it{rest}"));
    reason.get_mut(..1).into_iter().for_each(str::make_ascii_uppercase);
    let parts =
        reason.trim_end_matches('.').split('`').zip([Style::PLAIN, Style::ACCENT].into_iter().cycle());
    let line = parts.fold(Line::default(), |line, (text, style)| line.with(&text.replace('\n', " "), style));
    line.with(".", Style::PLAIN).hanging(0)
}

fn verbatim(text: &str) -> Vec<Line> {
    text.split_terminator('\n').map(|line| Line::new(line, Style::ACCENT)).collect()
}

impl Approval {
    pub(super) fn new(call_id: String, rules: Vec<String>, intrudes: bool) -> Self {
        let menu = if intrudes { Menu::default() } else { Menu::TOP };
        Self { call_id, rules, unread_since: Some(Instant::now()), menu, step: Step::Choosing }
    }

    /// Whether the key begins a message, such as "stop" or "also", rather than answers. If so,
    /// the Enter that ends the message will choose nothing.
    pub(super) fn yields_to(&mut self, key: &Key) -> bool {
        let is_text = match key {
            Key::Char('y' | 'Y' | 'n' | 'N') => false,
            Key::Char('s' | 'S' | 'a' | 'A') => !self.is_read(),
            key => matches!(key, Key::Char(_) | Key::Paste(_)),
        };
        let yields = is_text && matches!(self.step, Step::Choosing);
        self.menu.cursor = self.menu.cursor.filter(|_| !yields);
        yields
    }

    pub(super) fn key(&mut self, key: &Key) -> Option<Answer> {
        let is_read = self.is_read();
        match (&mut self.step, key) {
            (Step::Choosing, Key::Esc) => return Some(Answer::Dismissed),
            (Step::Choosing, Key::Char(letter)) => return self.choose(letter.to_ascii_lowercase()),
            (Step::Choosing, Key::Enter) if is_read => {
                return self.choose(self.options()[self.menu.cursor?].0);
            }
            (Step::Choosing, key) => {
                if self.menu.key(key, self.options().len()) {
                    self.unread_since = None;
                }
            }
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

    pub(super) fn view(&self, columns: usize) -> Frame {
        match &self.step {
            Step::Rules(field) => field.view(columns, "enter to save · esc to go back"),
            Step::Message(field) => field.view(columns, "enter to refuse · esc to go back"),
            Step::Choosing => {
                let entry =
                    |(key, label, detail): (char, _, String)| Entry::new(&format!("{key}  "), label, &detail);
                let entries: Vec<_> = self.options().into_iter().map(entry).collect();
                let mut frame = self.menu.view(&entries, columns, entries.len(), true);
                frame.push(&hint("esc to stop"), columns);
                frame
            }
        }
    }

    fn is_read(&self) -> bool {
        self.unread_since.is_none_or(|since| since.elapsed() >= READING_TIME)
    }

    fn options(&self) -> Vec<(char, &'static str, String)> {
        let mut options = vec![('y', "Yes, once", String::new())];
        if !self.rules.is_empty() {
            options.push(('s', "This session", self.rules.join(", ")));
            options.push(('a', "Always", "edit the rule first".into()));
        }
        options.push(('n', "No", "and say why".into()));
        options
    }

    fn choose(&mut self, letter: char) -> Option<Answer> {
        match letter {
            'y' => return Some(Answer::Once),
            's' if !self.rules.is_empty() => return Some(Answer::Session),
            'a' if !self.rules.is_empty() => {
                self.step = Step::Rules(Field::new(
                    "Always allow (* matches anything):",
                    &self.rules.join("\n"),
                    false,
                ));
            }
            'n' => self.step = Step::Message(Field::new("What should nur do instead? (optional)", "", false)),
            _ => {}
        }
        None
    }
}
