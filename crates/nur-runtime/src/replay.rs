//! A stored conversation as the events that it once was.

use std::collections::HashMap;

use nur_model::{Content, Message, Part, ToolCall, ToolOutput, ToolResult, UserKind};
use nur_protocol::{Event, Level};

use crate::session::Session;

pub(crate) fn events(session: &Session) -> Vec<Event> {
    let messages = session.conversation().messages;
    let mut events = Vec::new();
    for (index, message) in messages.iter().enumerate() {
        match &**message {
            Message::User(user) => match user.kind {
                UserKind::Prompt | UserKind::Steer => {
                    let typed = user.content.iter().find_map(Content::as_text).unwrap_or_default();
                    events.push(Event::User { text: typed.into() });
                }
                UserKind::Summary if index == 0 => {
                    let text = "Earlier messages were compacted. /export writes them all.".into();
                    events.push(Event::Notice { level: Level::Info, text });
                }
                _ => {}
            },
            Message::Assistant(reply) => {
                events.extend(reply.parts.iter().filter_map(said));
                events.push(Event::ReplyEnded);
                let following = messages[index + 1..].iter().map_while(|message| match &**message {
                    Message::Tool(result) => Some((result.call_id.as_str(), result)),
                    _ => None,
                });
                let results: HashMap<_, _> = following.collect();
                events.extend(
                    reply
                        .calls()
                        .flat_map(|call| card(session, call, results.get(call.id.as_str()).copied())),
                );
            }
            Message::Tool(_) => {}
        }
    }
    events
}

fn said(part: &Part) -> Option<Event> {
    match part {
        Part::Text { text, .. } => Some(Event::Text { text: text.clone() }),
        Part::Reasoning { text, .. } if !text.is_empty() => Some(Event::Reasoning { text: text.clone() }),
        _ => None,
    }
}

fn card(session: &Session, call: &ToolCall, result: Option<&ToolResult>) -> [Event; 2] {
    let arguments = serde_json::from_str(&call.arguments).unwrap_or_default();
    let intent =
        session.tools.find(&call.name).and_then(|tool| tool.intent(&arguments).ok()).unwrap_or_default();
    let interrupted = || ToolResult::new(&call.id, ToolOutput::error("Interrupted; the outcome is unknown."));
    let ToolResult { call_id, content, is_error, details } = result.cloned().unwrap_or_else(interrupted);
    [
        Event::ToolStarted {
            call_id: call_id.clone(),
            tool: call.name.clone(),
            subject: intent.subject,
            class: intent.class,
            parent: None,
        },
        Event::ToolEnded { call_id, text: Content::join_text(&content), is_error, details, duration_ms: 0 },
    ]
}
