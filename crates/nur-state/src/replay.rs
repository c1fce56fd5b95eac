//! A stored conversation as the events that it once was.

use std::{collections::HashMap, sync::Arc};

use nur_agent::Call;
use nur_gate::Gate;
use nur_model::{Content, Message, Part, ToolCall, ToolOutput, ToolResult, UserKind};
use nur_protocol::{Event, Level};

/// `is_busy` says that the last calls may still be running, and were not interrupted.
pub fn events(messages: &[Arc<Message>], gate: &Gate, is_busy: bool) -> Vec<Event> {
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
                let is_last = index + 1 + results.len() == messages.len();
                for call in reply.calls() {
                    let result = results.get(call.id.as_str()).copied();
                    if result.is_some() || !(is_busy && is_last) {
                        events.extend(card(gate, call, result));
                    }
                }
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

fn card(gate: &Gate, stored: &ToolCall, result: Option<&ToolResult>) -> [Event; 2] {
    let arguments = serde_json::from_str(&stored.arguments).unwrap_or_default();
    let call = Call { id: stored.id.clone(), name: stored.name.clone(), arguments };
    let interrupted = || ToolResult::new(&call.id, ToolOutput::error("Interrupted; the outcome is unknown."));
    let ToolResult { call_id, content, is_error, details } = result.cloned().unwrap_or_else(interrupted);
    let text = Content::join_text(&content);
    [
        gate.started(&call, gate.prepare(call.clone()).ok().as_ref()),
        Event::ToolEnded { call_id, text, is_error, denied: false, details, duration_ms: 0 },
    ]
}
