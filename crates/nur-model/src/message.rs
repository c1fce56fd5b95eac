use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Details, Usage};

/// One entry of a conversation. This is also the form that the journal stores.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "role", rename_all = "snake_case")]
pub enum Message {
    User(UserMessage),
    Assistant(Reply),
    Tool(ToolResult),
}

impl Message {
    pub fn user(kind: UserKind, text: impl Into<String>) -> Self {
        Self::User(UserMessage { kind, content: vec![Content::text(text)] })
    }

    /// The visible text, without reasoning, calls or images.
    pub fn text(&self) -> String {
        match self {
            Self::User(message) => Content::join_text(&message.content),
            Self::Assistant(reply) => reply.text(),
            Self::Tool(result) => Content::join_text(&result.content),
        }
    }

    /// The message as it is once those before it have changed. A provider that binds reasoning
    /// to its prefix will no longer take this one's.
    pub fn with_new_prefix(self: Arc<Self>) -> Arc<Self> {
        let has_raw = |part: &Part| matches!(part, Part::Reasoning { raw: Some(_), .. });
        match &*self {
            Self::Assistant(reply) if !reply.prefix_changed && reply.parts.iter().any(has_raw) => {
                Arc::new(Self::Assistant(Reply { prefix_changed: true, ..reply.clone() }))
            }
            _ => self,
        }
    }

    /// Whether this message opens a prompt: a request from the person, and all the work on it.
    pub fn is_prompt(&self) -> bool {
        matches!(self, Self::User(UserMessage { kind: UserKind::Prompt, .. }))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct UserMessage {
    pub kind: UserKind,
    pub content: Vec<Content>,
}

/// Who wrote a message that is sent in the user's role.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum UserKind {
    /// The person's request.
    Prompt,
    /// What the person typed while the agent worked.
    Steer,
    /// A passing note from nur, such as a failed check or recalled memory. Views do not show it.
    Note,
    /// Instructions that arrived after the system prompt was fixed. Compaction keeps them whole.
    Instructions,
    /// What compaction left in place of earlier messages.
    Summary,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Content {
    Text { text: String },
    Image(Image),
}

impl Content {
    pub fn text(text: impl Into<String>) -> Self {
        Self::Text { text: text.into() }
    }

    pub fn as_text(&self) -> Option<&str> {
        match self {
            Self::Text { text } => Some(text),
            Self::Image(_) => None,
        }
    }

    pub fn join_text(content: &[Self]) -> String {
        content.iter().filter_map(Self::as_text).collect::<Vec<_>>().join("\n")
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Image {
    pub media_type: String,
    /// Standard base64.
    pub data: String,
}

impl Image {
    /// The type of an image that models accept, by its first bytes.
    pub fn media_type_of(start: &[u8]) -> Option<&'static str> {
        match start {
            [0x89, b'P', b'N', b'G', ..] => Some("image/png"),
            [0xff, 0xd8, 0xff, ..] => Some("image/jpeg"),
            [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => Some("image/gif"),
            [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Some("image/webp"),
            _ => None,
        }
    }
}

/// One whole answer from a model.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reply {
    pub parts: Vec<Part>,
    pub origin: Origin,
    pub stop: Stop,
    #[serde(default)]
    pub usage: Usage,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub response_id: Option<String>,
    /// The messages before it are no longer those that the model saw.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub prefix_changed: bool,
    /// What the provider refused in the messages before it, so that it is not sent again.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub omitted: Vec<Omission>,
}

/// Something in a history that a provider refused. What is recent came after its last reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Omission {
    Reasoning,
    RecentImages,
    Images,
    RecentResults,
    /// What was said in the user's role, short of the newest prompt.
    RecentMessages,
    Results,
    /// All that came before the newest prompt.
    Messages,
}

impl Reply {
    pub fn text(&self) -> String {
        let texts = self.parts.iter().filter_map(|part| match part {
            Part::Text { text, .. } => Some(text.as_str()),
            _ => None,
        });
        texts.collect::<Vec<_>>().join("\n\n")
    }

    pub fn calls(&self) -> impl Iterator<Item = &ToolCall> {
        self.parts.iter().filter_map(|part| match part {
            Part::ToolCall(call) => Some(call),
            _ => None,
        })
    }
}

/// Who made a reply. Its `raw` data goes back to this model, on this wire, and to no other.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Origin {
    pub provider: String,
    pub model: String,
    pub wire: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Part {
    Text {
        text: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        raw: Option<Value>,
    },
    Reasoning {
        text: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        raw: Option<Value>,
    },
    ToolCall(ToolCall),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    /// As the model wrote them, which may not be valid JSON.
    pub arguments: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub raw: Option<Value>,
}

/// Why a reply ended. Whether it calls tools is read from its parts, never from here.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stop {
    #[default]
    Complete,
    /// Cut off by the cap on output or by the window.
    Length,
    /// The server paused a long turn, and goes on when asked again.
    Paused,
    Refusal,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ToolResult {
    pub call_id: String,
    pub content: Vec<Content>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_error: bool,
    /// For views; never sent to a model.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub details: Option<Details>,
}
