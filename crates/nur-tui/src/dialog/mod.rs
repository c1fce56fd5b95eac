//! The four shapes of a [`Question`].

mod approval;
mod field;
mod guard;
mod list;

use std::time::Instant;

use approval::Approval;
use field::Field;
use guard::{Guard, Role, Route};
use list::List;
use nur_model::{Answer, Question, Seeking};
use nur_text::{Line, Piece, Style, last_rows, markdown};

use crate::{
    conversation::Conversation,
    diff::Diff,
    highlighting::{Document, Highlighting},
    terminal::{Frame, Key},
};

/// A longer text, such as a plan, is a document: it goes to the scrollback, and stays there.
const LONGEST_BODY: usize = 6;

pub(crate) struct Dialog {
    pub(crate) id: u64,
    /// The body as it is drawn.
    pub(crate) document: Document,
    title: String,
    body: Vec<Piece>,
    /// Whether the body has gone to the scrollback.
    is_printed: bool,
    /// How many of its shortcuts came too early, and went to the draft.
    early_shortcuts: usize,
    shape: Shape,
    guard: Guard,
}

enum Shape {
    Approval(Approval),
    List(List),
    Field(Field),
}

/// What the person was doing when a question came.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Arrival {
    /// Waiting for it, as for a picker.
    Expected,
    Unexpected,
    OverDraft,
}

/// What came of a key.
pub(crate) enum Handled {
    Answered(Answer),
    ForDraft(Vec<Key>),
    Nothing,
}

impl Dialog {
    pub(crate) fn new(
        id: u64,
        question: Question,
        arrival: Arrival,
        conversation: &mut Conversation,
        highlighting: &Highlighting,
    ) -> Self {
        let title = title(&question);
        let body = body(&question, conversation);
        let shape = match question {
            Question::Approval { rules, widening, .. } => {
                Shape::Approval(Approval::new(rules, widening.as_ref(), &conversation.directories))
            }
            Question::Choose { choices, other, .. } => Shape::List(List::one_of(choices, other)),
            Question::Check { choices, .. } => Shape::List(List::any_of(choices)),
            Question::Input { initial, secret, .. } => Shape::Field(Field::new("", &initial, secret)),
        };
        let guard = Guard::new(arrival == Arrival::Expected, arrival == Arrival::OverDraft, Instant::now());
        let document = highlighting.document(&body);
        let mut dialog =
            Self { id, document, title, body, is_printed: false, early_shortcuts: 0, shape, guard };
        if arrival == Arrival::OverDraft {
            dialog.clear_cursor();
        }
        dialog
    }

    pub(crate) fn is_approval(&self) -> bool {
        matches!(self.shape, Shape::Approval(_))
    }

    /// Whether keys are going to the draft.
    pub(crate) fn is_behind_typing(&self) -> bool {
        self.guard.is_typing(Instant::now())
    }

    /// Whether the draft is no more than answers that came too early.
    pub(crate) fn has_only_caught(&self, draft: &str) -> bool {
        draft.len() == self.early_shortcuts && draft.chars().all(|letter| draft.starts_with(letter))
    }

    pub(crate) fn next_change(&self) -> Option<Instant> {
        self.guard.next_change(Instant::now())
    }

    pub(crate) fn key(&mut self, key: Key, has_draft: bool) -> Handled {
        let role = match &self.shape {
            Shape::Approval(approval) => approval.role(&key),
            Shape::List(list) => list.role(&key),
            Shape::Field(_) => Role::Other,
        };
        match self.guard.route(key, role, has_draft, Instant::now()) {
            Route::Dialog(keys) => {
                keys.iter().find_map(|key| self.press(key)).map_or(Handled::Nothing, Handled::Answered)
            }
            Route::Draft(keys) => {
                self.clear_cursor();
                self.early_shortcuts += usize::from(role == Role::Shortcut);
                Handled::ForDraft(keys)
            }
            Route::Nowhere => Handled::Nothing,
        }
    }

    /// Acts on a key that was held, once its time is up.
    pub(crate) fn tick(&mut self) -> Option<Answer> {
        let key = self.guard.release(Instant::now())?;
        self.press(&key)
    }

    fn press(&mut self, key: &Key) -> Option<Answer> {
        match (&mut self.shape, key) {
            (_, Key::Ctrl('c')) => Some(Answer::Dismissed),
            (Shape::Approval(approval), key) => approval.key(key),
            (Shape::List(list), key) => list.key(key),
            (Shape::Field(_), Key::Esc) => Some(Answer::Dismissed),
            (Shape::Field(field), key) => field.key(key).map(Answer::Text),
        }
    }

    /// So that the Enter which ends a message chooses nothing.
    fn clear_cursor(&mut self) {
        match &mut self.shape {
            Shape::Approval(approval) => approval.menu.cursor = None,
            Shape::List(list) => list.menu.cursor = None,
            Shape::Field(_) => {}
        }
    }

    /// Nobody should approve what they cannot see, so a body too tall for the live area is
    /// printed whole to the scrollback, and the question waits until it is there.
    pub(crate) fn view(&mut self, height: usize, conversation: &mut Conversation) -> Frame {
        let columns = conversation.columns;
        let now = Instant::now();
        let mark = if self.guard.takes_keys(now) { Style::YELLOW.bold() } else { Style::DIM };
        let mut frame = Frame::default();
        frame.push(&Line::new("? ", mark).with(&self.title, Style::BOLD).hanging(2), columns);
        let room = height.saturating_sub(frame.rows.len());
        let controls = match &self.shape {
            Shape::Approval(approval) => approval.view(columns, room),
            Shape::List(list) => list.view(columns, room.saturating_sub(self.body.len() + 2)),
            Shape::Field(field) => field.view(columns, room, "enter to confirm · esc to cancel"),
        };
        let room = room.saturating_sub(controls.rows.len() + 2);
        let body = last_rows(self.document.lines.iter(), columns, room + 1);
        if body.len() > room {
            conversation.print_pieces(std::mem::take(&mut self.body));
            self.document = Document::default();
            self.is_printed = true;
        } else if !body.is_empty() {
            frame.gap();
            frame.rows.extend(body);
            frame.gap();
        }
        if self.is_printed && conversation.scrollback.is_held_back() {
            return Frame::default();
        }
        self.guard.shown(now);
        frame.append(controls);
        frame
    }
}

/// Whether the question is a list so long that it is searched, and no one key answers it.
pub(crate) fn starts_as_filter(question: &Question) -> bool {
    matches!(question, Question::Choose { choices, .. } if choices.len() > list::NUMBERED)
}

fn title(question: &Question) -> String {
    match question {
        Question::Approval { diffs, .. } if !diffs.is_empty() => "Make this change?".into(),
        Question::Approval { seeking: Seeking::Command, .. } => "Run this command?".into(),
        Question::Approval { seeking: Seeking::Connection, .. } => "Connect to this host?".into(),
        Question::Approval { tool, .. } => format!("Allow {tool}?"),
        other => other.headline().replace('\n', " "),
    }
}

fn body(question: &Question, conversation: &mut Conversation) -> Vec<Piece> {
    match question {
        Question::Approval { subject, reason, diffs, .. } => {
            let mut body = if diffs.is_empty() {
                approval::verbatim(subject)
            } else {
                Diff::all(diffs, &conversation.directories)
            };
            if !reason.is_empty() {
                body.extend([Line::default(), approval::explanation(reason, subject)].map(Piece::Text));
            }
            body
        }
        Question::Choose { body, .. } | Question::Check { body, .. } | Question::Input { body, .. } => {
            if body.lines().count() > LONGEST_BODY {
                conversation.report(body);
                return Vec::new();
            }
            markdown::render(body, conversation.columns)
        }
    }
}

fn hint(text: &str) -> Line {
    Line::new(&format!("  {text}"), Style::DIM).hanging(2)
}
