//! NurCLI's session files, which are read and never written.

use std::{fs, path::PathBuf, sync::Arc};

use jiff::Timestamp;
use nur_model::{Content, Message, Origin, Part, Reply, ToolCall, ToolResult, Usage, UserKind};
use serde::Deserialize;
use serde_json::Value;

use crate::{
    Error, Head,
    files::{Files, HEAD},
    record::title,
    replay::check_version,
};

#[derive(Deserialize)]
pub(crate) struct Legacy {
    #[serde(default)]
    created_at: Timestamp,
    #[serde(default)]
    updated_at: Timestamp,
    #[serde(default)]
    pub(crate) model: String,
    #[serde(default)]
    pub(crate) cwd: PathBuf,
    #[serde(default)]
    pub(crate) usage: Usage,
    messages: Vec<Value>,
    input_items: Option<Vec<Value>>,
}

impl Legacy {
    pub(crate) fn read(files: &Files) -> Result<Self, Error> {
        let path = files.path(HEAD);
        let json = fs::read(&path).map_err(Error::reading(&path))?;
        let json = json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&json);
        serde_json::from_slice(json).or_else(|cause| {
            check_version(&path, json)?;
            Err(Error::Invalid { path, cause })
        })
    }

    pub(crate) fn head(&self, id: &str) -> Head {
        let items = if self.messages.is_empty() { self.items() } else { &self.messages };
        let prompts = || items.iter().filter(|item| item["role"] == "user");
        Head {
            id: id.into(),
            title: prompts().next().map(|item| title(&text(&item["content"]))).unwrap_or_default(),
            cwd: self.cwd.clone(),
            model: self.model.clone(),
            created_at: self.created_at,
            updated_at: self.updated_at,
            prompts: prompts().count() as u64,
            usage: self.usage,
            ..Head::default()
        }
    }

    /// What the model last saw, tool calls included where the file has them.
    pub(crate) fn context(&self) -> Vec<Arc<Message>> {
        self.convert(self.items())
    }

    /// What was said, which NurCLI's compaction may have taken out of the context.
    pub(crate) fn transcript(&self) -> Vec<Arc<Message>> {
        let said = self.convert(&self.messages);
        let context = self.context();
        let first_prompt =
            |messages: &[Arc<Message>]| messages.iter().find(|message| message.is_prompt()).cloned();
        if said.is_empty() || first_prompt(&said) == first_prompt(&context) { context } else { said }
    }

    fn items(&self) -> &[Value] {
        self.input_items.as_deref().filter(|items| !items.is_empty()).unwrap_or(&self.messages)
    }

    /// Reasoning is left out, since the file does not say which provider may see it again.
    fn convert(&self, items: &[Value]) -> Vec<Arc<Message>> {
        let mut messages = Vec::new();
        for item in items {
            let field = |name: &str| text(&item[name]);
            match (item["type"].as_str(), item["role"].as_str()) {
                (Some("function_call"), _) => {
                    let call = ToolCall {
                        id: field("call_id"),
                        name: field("name"),
                        arguments: field("arguments"),
                        raw: None,
                    };
                    self.push_part(&mut messages, Part::ToolCall(call));
                }
                (Some("function_call_output"), _) => {
                    let content = vec![Content::text(field("output"))];
                    messages.push(Message::Tool(ToolResult {
                        call_id: field("call_id"),
                        content,
                        ..ToolResult::default()
                    }));
                }
                (_, None) => {}
                (_, Some(role)) => match (role, field("content")) {
                    (_, text) if text.is_empty() => {}
                    ("assistant", text) => self.push_part(&mut messages, Part::Text { text, raw: None }),
                    ("user", text) => messages.push(Message::user(UserKind::Prompt, text)),
                    (_, text) => messages.push(Message::user(UserKind::Note, text)),
                },
            }
        }
        messages.into_iter().map(Arc::new).collect()
    }

    fn push_part(&self, messages: &mut Vec<Message>, part: Part) {
        if let Some(Message::Assistant(reply)) = messages.last_mut() {
            return reply.parts.push(part);
        }
        let origin = Origin { model: self.model.clone(), ..Origin::default() };
        messages.push(Message::Assistant(Reply { parts: vec![part], origin, ..Reply::default() }));
    }
}

/// Content is a string, or a list of parts.
fn text(content: &Value) -> String {
    match content {
        Value::String(text) => text.clone(),
        Value::Array(parts) => {
            parts.iter().filter_map(|part| part["text"].as_str()).collect::<Vec<_>>().join("\n")
        }
        _ => String::new(),
    }
}
