use std::time::Duration;

use serde_json::{Value, json};

/// One scripted answer, which the server renders for whichever wire asked.
#[derive(Clone, Debug, Default)]
pub struct Reply {
    pub(crate) text: String,
    pub(crate) reasoning: String,
    pub(crate) calls: Vec<ScriptedCall>,
    pub(crate) usage: Option<(u64, u64)>,
    pub(crate) cached_tokens: u64,
    /// With the short lifetime and with the long one.
    pub(crate) cache_writes: [u64; 2],
    pub(crate) truncated: bool,
    pub(crate) deltas: usize,
    pub(crate) delay: Duration,
    pub(crate) pace: Duration,
    pub(crate) ending: Ending,
    pub(crate) raw: Option<(u16, Vec<u8>)>,
    pub(crate) headers: Vec<(String, String)>,
}

#[derive(Clone, Debug)]
pub(crate) struct ScriptedCall {
    pub(crate) id: String,
    pub(crate) name: String,
    pub(crate) arguments: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Ending {
    #[default]
    Whole,
    Early,
    Stall,
}

impl Reply {
    pub fn text(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    pub fn call(name: &str, arguments: Value) -> Self {
        Self::default().and_call(name, arguments)
    }

    /// A call of the `bash` tool.
    pub fn bash(command: &str) -> Self {
        Self::call("bash", json!({ "command": command }))
    }

    /// An HTTP error in the envelope that the vendors use.
    pub fn error(status: u16, message: &str) -> Self {
        Self::json(status, json!({ "error": { "message": message } }))
    }

    /// The error for a conversation that does not fit the window.
    pub fn overflow() -> Self {
        let message = "Your input exceeds the context window of this model.";
        Self::json(400, json!({ "error": { "message": message, "code": "context_length_exceeded" } }))
    }

    pub fn json(status: u16, body: Value) -> Self {
        Self::raw(status, body.to_string())
    }

    /// These bytes as the whole body.
    pub fn raw(status: u16, body: impl Into<Vec<u8>>) -> Self {
        Self { raw: Some((status, body.into())), ..Self::default() }
    }

    /// A stream of exactly these events.
    pub fn events(events: impl IntoIterator<Item = Value>) -> Self {
        Self::raw(200, events.into_iter().map(|event| format!("data: {event}\n\n")).collect::<String>())
    }

    pub fn and_call(self, name: &str, arguments: Value) -> Self {
        self.and_raw_call(name, &arguments.to_string())
    }

    /// Adds a call whose arguments need not be JSON.
    pub fn and_raw_call(mut self, name: &str, arguments: &str) -> Self {
        self.calls.push(ScriptedCall { id: String::new(), name: name.into(), arguments: arguments.into() });
        self
    }

    /// Signed reasoning, which the server takes back only unaltered and for the same model.
    pub fn reasoning(self, text: impl Into<String>) -> Self {
        Self { reasoning: text.into(), ..self }
    }

    /// Without this, the input counts as a token for every four bytes, and the output as ten.
    pub fn usage(self, input_tokens: u64, output_tokens: u64) -> Self {
        Self { usage: Some((input_tokens, output_tokens)), ..self }
    }

    /// The part of the input that came from the cache.
    pub fn cached(self, cached_tokens: u64) -> Self {
        Self { cached_tokens, ..self }
    }

    /// Says that the cap on output cut the reply off.
    pub fn truncated(self) -> Self {
        Self { truncated: true, ..self }
    }

    /// Streams the text in this many pieces.
    pub fn deltas(self, deltas: usize) -> Self {
        Self { deltas, ..self }
    }

    /// Waits before the first byte.
    pub fn delay(self, delay: Duration) -> Self {
        Self { delay, ..self }
    }

    /// Waits between events.
    pub fn pace(self, pace: Duration) -> Self {
        Self { pace, ..self }
    }

    /// Closes the stream without the events that finish it.
    pub fn end_early(self) -> Self {
        Self { ending: Ending::Early, ..self }
    }

    /// Goes silent in place of the events that finish it, until the client hangs up.
    pub fn stall(self) -> Self {
        Self { ending: Ending::Stall, ..self }
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }
}
