//! What a conversation looks like once its start has been summarised.

use std::sync::Arc;

use nur_model::{Content, Message, Todo, TodoStatus, UserKind};

use crate::gauge::{SMALL_MESSAGE_TOKENS, message_tokens};

const PREFACE: &str = "The earlier part of this conversation was compacted into the summary below. It is a \
    record, and asks nothing of you: earlier requests are done, and must not be carried out again.";
const DONE: &str = "Earlier request, already done (do not act on it again):";
const CURRENT: &str =
    "Current request, word for word (go on from where the work stands, until a later one comes):";

fn kind(message: &Message) -> Option<UserKind> {
    match message {
        Message::User(user) => Some(user.kind),
        _ => None,
    }
}

pub(crate) fn is_from_person(message: &Message) -> bool {
    matches!(kind(message), Some(UserKind::Prompt | UserKind::Steer))
}

fn is_answer(message: &Message) -> bool {
    matches!(message, Message::Assistant(reply) if reply.calls().next().is_none())
}

/// Whether this is the label that an earlier compaction put before a request.
pub(crate) fn is_label(message: &Message) -> bool {
    let Message::User(user) = message else { return false };
    user.kind == UserKind::Summary
        && user.content.first().and_then(Content::as_text).is_some_and(|text| [DONE, CURRENT].contains(&text))
}

/// The model's own words in an earlier summary.
pub(crate) fn summary_body(text: &str) -> &str {
    let body = text.split_once("<summary>\n").and_then(|(_, rest)| rest.rsplit_once("\n</summary>"));
    body.map_or(text, |(body, _)| body)
}

/// Where a conversation is cut, by index.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Cut {
    /// From here on, everything stays.
    pub(crate) tail: usize,
    /// From here on, the user's prompts stay.
    pub(crate) prompts: usize,
    /// Whether the answers to those prompts stay too.
    pub(crate) answers: bool,
    /// The prompt that is being worked on.
    pub(crate) current: Option<usize>,
}

impl Cut {
    pub(crate) fn keeps(&self, index: usize, message: &Message) -> bool {
        match kind(message) {
            Some(UserKind::Instructions) => true,
            Some(UserKind::Summary) => false,
            Some(UserKind::Prompt | UserKind::Steer) => index >= self.prompts.min(self.tail),
            None if self.answers && is_answer(message) => index >= self.prompts.min(self.tail),
            Some(UserKind::Note) | None => index >= self.tail,
        }
    }

    pub(crate) fn kept<'a>(
        &self,
        messages: &'a [Arc<Message>],
    ) -> impl Iterator<Item = (usize, &'a Arc<Message>)> {
        messages.iter().enumerate().filter(|(index, message)| self.keeps(*index, message))
    }

    /// Whether enough would go to be worth a summary.
    pub(crate) fn removes_any(&self, messages: &[Arc<Message>]) -> bool {
        let mut going = messages.iter().enumerate().filter(|(index, message)| !self.keeps(*index, message));
        going.any(|(_, message)| match kind(message) {
            Some(UserKind::Summary) => false,
            Some(UserKind::Note) => message_tokens(message) > SMALL_MESSAGE_TOKENS,
            _ => true,
        })
    }

    pub(crate) fn assemble(
        &self,
        messages: &[Arc<Message>],
        summary: &str,
        tasks: &[Todo],
    ) -> Vec<Arc<Message>> {
        let note = |text: &str| Arc::new(Message::user(UserKind::Summary, text));
        let mut context =
            vec![note(&format!("{PREFACE}\n\n<summary>\n{summary}\n</summary>{}", task_list(tasks)))];
        for (index, message) in self.kept(messages) {
            if message.is_prompt() {
                context.push(note(if Some(index) == self.current { CURRENT } else { DONE }));
            }
            context.push(message.clone());
        }
        context
    }
}

pub(crate) fn task_list(tasks: &[Todo]) -> String {
    let line = |task: &Todo| match task.status {
        TodoStatus::Pending => format!("\n- [pending] {}", task.content),
        TodoStatus::InProgress => format!("\n- [in progress] {}", task.content),
        TodoStatus::Completed => format!("\n- [completed] {}", task.content),
    };
    if tasks.is_empty() {
        String::new()
    } else {
        format!("\n\nTask list:{}", tasks.iter().map(line).collect::<String>())
    }
}
