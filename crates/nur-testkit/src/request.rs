use std::{collections::BTreeMap, sync::Arc, time::Instant};

use serde_json::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Wire {
    Responses,
    Chat,
    Messages,
}

impl Wire {
    pub const ALL: [Self; 3] = [Self::Responses, Self::Chat, Self::Messages];

    /// As the `api` setting spells it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Responses => "responses",
            Self::Chat => "chat",
            Self::Messages => "messages",
        }
    }
}

/// A request for a reply, as it arrived.
#[derive(Clone, Debug)]
pub struct Request {
    pub wire: Wire,
    /// Its place among the server's requests, from 0.
    pub index: usize,
    /// Names are in lower case.
    pub headers: BTreeMap<String, String>,
    /// Without the query.
    pub path: String,
    /// The body, unpacked. After a WebSocket's frame it has the items that the server remembered too.
    pub raw: Arc<str>,
    pub frame: Option<Frame>,
    pub arrived: Instant,
}

/// What came over a WebSocket.
#[derive(Clone, Debug)]
pub struct Frame {
    /// The place of its connection among the server's WebSockets, from 0.
    pub socket: usize,
    pub text: Arc<str>,
    /// Its size as it was sent, perhaps compressed.
    pub sent_bytes: usize,
}

/// A piece of the conversation, whichever wire carried it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Item {
    User(String),
    Image,
    Assistant(String),
    Reasoning(String),
    Call { id: String, name: String, arguments: String },
    Result { id: String, text: String },
}

impl Request {
    /// Parsed on each use, so that a long run keeps only the bytes. Null if it is not JSON.
    pub fn body(&self) -> Value {
        serde_json::from_str(&self.raw).unwrap_or_default()
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(String::as_str)
    }

    /// `turn`, `subagent`, `compaction` or `keep-warm`.
    pub fn purpose(&self) -> &str {
        self.header("x-nur-request").unwrap_or_default()
    }

    /// The key, from whichever header carried it.
    pub fn key(&self) -> Option<&str> {
        let bearer = self.header("authorization").and_then(|value| value.strip_prefix("Bearer "));
        bearer.or(self.header("x-api-key")).or(self.header("api-key"))
    }

    pub fn model(&self) -> String {
        let in_path =
            self.path.split_once("/publishers/anthropic/models/").and_then(|(_, rest)| rest.split_once(':'));
        in_path.map_or_else(|| string(&self.body()["model"]), |(model, _)| model.into())
    }

    /// Whether the text is anywhere in the request.
    pub fn contains(&self, text: &str) -> bool {
        let quoted = Value::from(text).to_string();
        self.raw.contains(&quoted[1..quoted.len() - 1])
    }

    pub fn system(&self) -> String {
        let body = self.body();
        match self.wire {
            Wire::Responses => text(&body["instructions"]),
            Wire::Messages => text(&body["system"]),
            Wire::Chat if body["messages"][0]["role"] == "system" => text(&body["messages"][0]["content"]),
            Wire::Chat => String::new(),
        }
    }

    pub fn tool_names(&self) -> Vec<String> {
        tools(&self.body()).map(|tool| string(&tool["name"])).collect()
    }

    pub fn items(&self) -> Vec<Item> {
        items(self.wire, &self.body())
    }

    /// The text of every message in the user's role.
    pub fn user_texts(&self) -> Vec<String> {
        let text = |item| if let Item::User(text) = item { Some(text) } else { None };
        self.items().into_iter().filter_map(text).collect()
    }

    /// The text of every tool result, oldest first.
    pub fn results(&self) -> Vec<String> {
        let text = |item| if let Item::Result { text, .. } = item { Some(text) } else { None };
        self.items().into_iter().filter_map(text).collect()
    }

    #[track_caller]
    pub fn last_result(&self) -> String {
        self.results().pop().expect("the request holds no tool result")
    }

    /// Whether this request repeats the earlier one's system prompt, tools and messages exactly,
    /// as a provider's cache needs. Cache markers, which move, are not part of the prefix.
    pub fn extends(&self, earlier: &Self) -> bool {
        let parse =
            |request: &Self| -> Value { serde_json::from_str(&unmarked(&request.raw)).unwrap_or_default() };
        let spell = |body: &Value| -> Vec<String> {
            let fixed = ["model", "instructions", "system", "tools"].map(|key| &body[key]);
            let history = list(&body["messages"]).iter().chain(list(&body["input"]));
            fixed.into_iter().chain(history).map(Value::to_string).collect()
        };
        spell(&parse(self)).starts_with(&spell(&parse(earlier)))
    }
}

pub(crate) fn unmarked(json: &str) -> String {
    json.replace(r#","cache_control":{"type":"ephemeral"}"#, "")
        .replace(r#","cache_control":{"type":"ephemeral","ttl":"1h"}"#, "")
}

/// Each tool's name, description and schema, whichever way the wire wraps them.
pub(crate) fn tools(body: &Value) -> impl Iterator<Item = &Value> {
    let members = |tool| {
        if Value::get(tool, "tools").is_some() { list(&tool["tools"]) } else { std::slice::from_ref(tool) }
    };
    list(&body["tools"]).iter().flat_map(members).map(|tool| tool.get("function").unwrap_or(tool))
}

pub(crate) fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub(crate) fn string(value: &Value) -> String {
    value.as_str().unwrap_or_default().into()
}

/// A string, or the text of a list of blocks.
pub(crate) fn text(content: &Value) -> String {
    let blocks = || list(content).iter().filter_map(|block| block["text"].as_str()).collect::<Vec<_>>();
    content.as_str().map_or_else(|| blocks().join("\n"), String::from)
}

pub(crate) fn items(wire: Wire, body: &Value) -> Vec<Item> {
    let mut items = Vec::new();
    for entry in list(&body[if wire == Wire::Responses { "input" } else { "messages" }]) {
        read_entry(entry, entry["role"] == "assistant", &mut items);
    }
    items
}

/// The three wires use different words, so one reader can know them all.
fn read_entry(entry: &Value, assistant: bool, items: &mut Vec<Item>) {
    let said = |text| if assistant { Item::Assistant(text) } else { Item::User(text) };
    let call = |id: &Value, function: &Value, arguments| Item::Call {
        id: string(id),
        name: string(&function["name"]),
        arguments,
    };
    let mut result = |id: &Value, content: &Value| {
        items.push(Item::Result { id: string(id), text: text(content) });
        items.extend(list(content).iter().filter(|block| block["text"].is_null()).map(|_| Item::Image));
    };
    match entry["role"].as_str().or(entry["type"].as_str()).unwrap_or_default() {
        "tool" => result(&entry["tool_call_id"], &entry["content"]),
        "tool_result" => result(&entry["tool_use_id"], &entry["content"]),
        "function_call_output" => result(&entry["call_id"], &entry["output"]),
        "function_call" => items.push(call(&entry["call_id"], entry, string(&entry["arguments"]))),
        "function" => {
            items.push(call(&entry["id"], &entry["function"], string(&entry["function"]["arguments"])))
        }
        "tool_use" => items.push(call(&entry["id"], entry, entry["input"].to_string())),
        "reasoning" => items.push(Item::Reasoning(text(&entry["summary"]))),
        "thinking" => items.push(Item::Reasoning(string(&entry["thinking"]))),
        "text" | "input_text" | "output_text" => items.push(said(string(&entry["text"]))),
        "image" | "input_image" | "image_url" => items.push(Item::Image),
        "user" | "assistant" => {
            let filled = |key: &str| entry[key].as_str().filter(|text| !text.is_empty()).map(String::from);
            items.extend(filled("reasoning_content").map(Item::Reasoning));
            items.extend(filled("content").map(said));
            for part in list(&entry["content"]).iter().chain(list(&entry["tool_calls"])) {
                read_entry(part, assistant, items);
            }
        }
        _ => {}
    }
}
