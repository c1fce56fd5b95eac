//! Commands, their answers, and events.

use std::{collections::HashMap, sync::Arc};

use futures_util::{SinkExt, StreamExt};
use nur_model::ToolError;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::{
    sync::{mpsc, oneshot},
    task::JoinSet,
};

use super::transport::Transport;
use crate::Result;

const MAX_QUEUED_EVENTS: usize = 256;
/// A browser that leaves this many unread has hung, and a further command fails.
const MAX_QUEUED_COMMANDS: usize = 16_384;

/// A line to the browser itself, or to one of its targets.
#[derive(Clone)]
pub(super) struct Cdp {
    outgoing: mpsc::Sender<String>,
    calls: Arc<Mutex<Calls>>,
    session: Option<String>,
}

#[derive(Default)]
struct Calls {
    count: u64,
    waiting: HashMap<u64, oneshot::Sender<Value>>,
    has_ended: bool,
}

impl Cdp {
    /// Returns the line to the browser, and its events.
    pub(super) fn connect(transport: Transport, tasks: &mut JoinSet<()>) -> (Self, mpsc::Receiver<Value>) {
        let Transport { outgoing: mut writer, mut incoming } = transport;
        let (outgoing, mut queue) = mpsc::channel(MAX_QUEUED_COMMANDS);
        let (announce, events) = mpsc::channel(MAX_QUEUED_EVENTS);
        let cdp = Self { outgoing, calls: Arc::default(), session: None };
        let calls = cdp.calls.clone();
        tasks.spawn(async move {
            while let Some(message) = queue.recv().await
                && writer.send(message).await.is_ok()
            {}
        });
        tasks.spawn(async move {
            while let Some(bytes) = incoming.next().await {
                let Some(message) = parse(&bytes) else { continue };
                match message["id"].as_u64() {
                    Some(id) => drop(calls.lock().waiting.remove(&id).map(|caller| caller.send(message))),
                    // While the queue is full nothing is read, so the browser waits.
                    None => drop(announce.send(message).await),
                }
            }
            *calls.lock() = Calls { has_ended: true, ..Calls::default() };
        });
        (cdp, events)
    }

    /// The line to the target that a message's `sessionId` names.
    pub(super) fn session_of(&self, message: &Value) -> Self {
        Self { session: message["sessionId"].as_str().map(String::from), ..self.clone() }
    }

    pub(super) fn has_ended(&self) -> bool {
        self.calls.lock().has_ended
    }

    /// Sends a command whose answer does not matter.
    pub(super) fn send(&self, method: &str, params: Value) {
        self.post(method, params);
    }

    pub(super) async fn call(&self, method: &str, params: Value) -> Result<Value> {
        let ended = |_| ToolError::Failed("The browser has closed. Open the page again.".into());
        let mut answer = self.post(method, params).await.map_err(ended)?;
        match answer["error"]["message"].as_str() {
            Some(error) => {
                Err(ToolError::Failed(format!("The browser says: {error}. Take a snapshot and try again.")))
            }
            None => Ok(answer["result"].take()),
        }
    }

    fn post(&self, method: &str, params: Value) -> oneshot::Receiver<Value> {
        let mut calls = self.calls.lock();
        let (caller, answer) = oneshot::channel();
        calls.count += 1;
        let id = calls.count;
        let mut command = json!({ "id": id, "method": method, "params": params });
        if let Some(session) = &self.session {
            command["sessionId"] = session.as_str().into();
        }
        if !calls.has_ended && self.outgoing.try_send(command.to_string()).is_ok() {
            calls.waiting.insert(id, caller);
        }
        answer
    }
}

/// A page's text may hold half of a surrogate pair, which no Rust string can. That becomes U+FFFD.
fn parse(message: &[u8]) -> Option<Value> {
    let surrogate = |bytes: &[u8]| match bytes {
        [b'\\', b'u', b'd', b'8' | b'9' | b'a' | b'b', _, _, ..] => Some(true),
        [b'\\', b'u', b'd', b'c'..=b'f', _, _, ..] => Some(false),
        _ => None,
    };
    let mut whole = Vec::with_capacity(message.len());
    let mut rest = message;
    while !rest.is_empty() {
        let (length, replacement) = match surrogate(rest) {
            Some(true) if surrogate(&rest[6..]) == Some(false) => (12, None),
            Some(_) => (6, Some("\u{fffd}".as_bytes())),
            None if rest[0] == b'\\' => (rest.len().min(2), None),
            None => (rest.iter().position(|byte| *byte == b'\\').unwrap_or(rest.len()), None),
        };
        whole.extend_from_slice(replacement.unwrap_or(&rest[..length]));
        rest = &rest[length..];
    }
    serde_json::from_slice(&whole).ok()
}

#[cfg(test)]
mod tests {
    #[test]
    fn half_of_a_surrogate_pair_loses_no_message() {
        let message = br#""\ud83d\ude00 \ud83d \ude00 \\ud83d""#;
        assert_eq!(super::parse(message).unwrap(), "😀 \u{fffd} \u{fffd} \\ud83d");
    }
}
