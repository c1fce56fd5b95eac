//! The four shapes of a [`Question`].

mod approval;
mod field;
mod list;

use approval::Approval;
use field::Field;
use list::List;
use nur_model::{Answer, Question};

use crate::{
    conversation::Conversation,
    markdown::{self, Piece},
    terminal::{Frame, Key},
    text::{Line, Style, last_rows},
};

/// A longer text, such as a plan, is a document: it goes to the scrollback, and stays there.
const LONGEST_BODY: usize = 6;

pub(crate) struct Dialog {
    pub(crate) id: u64,
    title: Line,
    body: Vec<Line>,
    shape: Shape,
}

enum Shape {
    Approval(Approval),
    List(List),
    Field(Field),
}

impl Dialog {
    /// A dialog that `intrudes` on a draft starts with nothing chosen, so Enter answers nothing.
    pub(crate) fn new(id: u64, question: Question, intrudes: bool, conversation: &mut Conversation) -> Self {
        let mut text = |title: String, body: String| {
            if body.lines().count() > LONGEST_BODY {
                conversation.report(&body);
                return (title, Vec::new());
            }
            (title, markdown::render(&body, conversation.columns).into_iter().map(Piece::into_line).collect())
        };
        let ((title, body), shape) = match question {
            Question::Approval { call_id, tool, seeking, subject, reason, diffs, rules } => (
                approval::describe(&tool, seeking, &subject, &reason, &diffs, &conversation.places),
                Shape::Approval(Approval::new(call_id, rules, intrudes)),
            ),
            Question::Choose { title, body, choices, other } => {
                (text(title, body), Shape::List(List::one_of(choices, other, intrudes)))
            }
            Question::Check { title, body, choices } => {
                (text(title, body), Shape::List(List::any_of(choices, intrudes)))
            }
            Question::Input { title, body, initial, secret } => {
                (text(title, body), Shape::Field(Field::new("", &initial, secret)))
            }
        };
        let title =
            Line::new("? ", Style::YELLOW.bold()).with(&title.replace('\n', " "), Style::BOLD).hanging(2);
        Self { id, title, body, shape }
    }

    /// The call that waits on this dialog, if it is an approval.
    pub(crate) fn call_id(&self) -> Option<&str> {
        match &self.shape {
            Shape::Approval(approval) => Some(&approval.call_id),
            _ => None,
        }
    }

    /// Whether the key is meant for the draft.
    pub(crate) fn yields_to(&mut self, key: &Key) -> bool {
        match &mut self.shape {
            Shape::Approval(approval) => approval.yields_to(key),
            _ => false,
        }
    }

    pub(crate) fn key(&mut self, key: &Key) -> Option<Answer> {
        match (&mut self.shape, key) {
            (_, Key::Ctrl('c')) => Some(Answer::Dismissed),
            (Shape::Approval(approval), key) => approval.key(key),
            (Shape::List(list), key) => list.key(key),
            (Shape::Field(_), Key::Esc) => Some(Answer::Dismissed),
            (Shape::Field(field), key) => field.key(key).map(Answer::Text),
        }
    }

    /// Nobody should approve what they cannot see, so a body too tall for the live area is
    /// printed whole to the scrollback.
    pub(crate) fn view(&mut self, height: usize, conversation: &mut Conversation) -> Frame {
        let columns = conversation.columns;
        let mut frame = Frame::default();
        frame.push(&self.title, columns);
        let room = height.saturating_sub(frame.rows.len());
        let controls = match &self.shape {
            Shape::Approval(approval) => approval.view(columns),
            Shape::List(list) => list.view(columns, room.saturating_sub(self.body.len() + 2)),
            Shape::Field(field) => field.view(columns, "enter to confirm · esc to cancel"),
        };
        let room = room.saturating_sub(controls.rows.len() + 2);
        let body = last_rows(self.body.iter(), columns, room + 1);
        if body.len() > room {
            conversation.print(std::mem::take(&mut self.body));
        } else if !body.is_empty() {
            frame.gap();
            frame.rows.extend(body);
            frame.gap();
        }
        frame.append(controls);
        frame
    }
}

fn hint(text: &str) -> Line {
    Line::new(&format!("  {text}"), Style::DIM).hanging(2)
}
