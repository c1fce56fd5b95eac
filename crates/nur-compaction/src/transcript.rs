//! Messages as plain text, for a model to summarise or to stand in for its summary.

use std::sync::Arc;

use nur_model::{Message, Reply, UserKind};

use crate::{
    layout::{is_label, summary_body},
    shorten::{clip, clip_bytes, text_without_images},
};

const ARGUMENT_CHARS: usize = 600;
const DIGEST_LINE_CHARS: usize = 200;

/// Reasoning is left out, since it goes back only to the model that made it.
pub(crate) fn render(messages: &[Arc<Message>]) -> String {
    let entries =
        messages.iter().filter(|message| !is_label(message)).filter_map(|message| match &**message {
            Message::User(user) => match (user.kind, text_without_images(&user.content)) {
                (UserKind::Instructions, _) => None,
                (UserKind::Summary, text) => {
                    Some(format!("[Summary of what came before]\n{}", summary_body(&text)))
                }
                (UserKind::Note, text) => Some(format!("[Note to the agent]\n{text}")),
                (UserKind::Prompt | UserKind::Steer, text) => Some(format!("[User]\n{text}")),
            },
            Message::Assistant(reply) => {
                Some(format!("[Agent]\n{}", said_and_called(reply, ARGUMENT_CHARS).join("\n")))
            }
            Message::Tool(result) => {
                let label = if result.is_error { "Tool error" } else { "Tool result" };
                Some(format!("[{label}]\n{}", text_without_images(&result.content)))
            }
        });
    entries.collect::<Vec<_>>().join("\n\n")
}

/// The last resort: what was asked and what was done, a line each, the newest favoured.
pub(crate) fn digest(messages: &[Arc<Message>], max_bytes: usize) -> String {
    let mut earlier = String::new();
    let mut lines = Vec::new();
    for message in messages.iter().filter(|message| !is_label(message)) {
        match &**message {
            Message::User(user) => match user.kind {
                UserKind::Summary => {
                    earlier = clip_bytes(summary_body(&message.text()), max_bytes / 2).into()
                }
                UserKind::Prompt | UserKind::Steer => {
                    lines.push(format!("The user asked: {}", message.text()))
                }
                UserKind::Note | UserKind::Instructions => {}
            },
            Message::Assistant(reply) => lines.extend(said_and_called(reply, DIGEST_LINE_CHARS)),
            Message::Tool(result) if result.is_error => {
                lines.push(format!("That failed: {}", message.text()))
            }
            Message::Tool(_) => {}
        }
    }
    let mut room = max_bytes.saturating_sub(earlier.len());
    let newest =
        lines.iter().rev().map(|line| format!("\n- {}", clip(line, DIGEST_LINE_CHARS).replace('\n', " ")));
    let fitting: Vec<_> = newest
        .take_while(|line| room.checked_sub(line.len()).inspect(|left| room = *left).is_some())
        .collect();
    let log: String = fitting.into_iter().rev().collect();
    format!("{earlier}\n\nNo summary could be made. These were the latest steps, oldest first:{log}")
        .trim_start()
        .into()
}

fn said_and_called(reply: &Reply, argument_chars: usize) -> Vec<String> {
    let calls =
        reply.calls().map(|call| format!("Called {} {}", call.name, clip(&call.arguments, argument_chars)));
    Some(reply.text()).filter(|text| !text.trim().is_empty()).into_iter().chain(calls).collect()
}
