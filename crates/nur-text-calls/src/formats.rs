//! The ways in which model families write a call.

use nur_model::ToolSpec;
use serde_json::{Deserializer, Map, Value};

use crate::{gemma, pythonic};

const HARMONY: &str = "<|channel|>commentary to=";

/// What a call, or a list of them, starts with.
pub(crate) const MARKERS: [&str; 19] = [
    HARMONY,
    "<|start|>assistant<|channel|>commentary to=",
    "<|tool_call>",
    "<tool_call>",
    "<tool_calls>",
    "<TOOLCALL>",
    "<tools>",
    "<function_call>",
    "<function_calls>",
    "<minimax:tool_call>",
    "<seed:tool_call>",
    "<｜DSML｜",
    "<function=",
    "<invoke name=",
    "[TOOL_CALLS]",
    "[TOOL_REQUEST]",
    "<|python_tag|>",
    "<|tool_calls_section_begin|>",
    "<｜tool▁calls▁begin｜>",
];

/// Tags that only surround calls.
const WRAPPERS: [&str; 33] = [
    "<|start|>assistant",
    "<|call|>",
    "<|end|>",
    "<|tool_call>",
    "<tool_call|>",
    "<tool_call>",
    "</tool_call>",
    "<tool_calls>",
    "</tool_calls>",
    "<TOOLCALL>",
    "</TOOLCALL>",
    "<tools>",
    "</tools>",
    "<function_call>",
    "</function_call>",
    "<function_calls>",
    "</function_calls>",
    "<minimax:tool_call>",
    "</minimax:tool_call>",
    "<seed:tool_call>",
    "</seed:tool_call>",
    "[TOOL_CALLS]",
    "[TOOL_REQUEST]",
    "[END_TOOL_REQUEST]",
    "<|python_tag|>",
    "<|eom_id|>",
    "<|im_end|>",
    "<|tool_calls_section_begin|>",
    "<|tool_calls_section_end|>",
    "<|tool_call_end|>",
    "<｜tool▁calls▁begin｜>",
    "<｜tool▁calls▁end｜>",
    "<｜tool▁call▁end｜>",
];
/// DeepSeek puts this in each tag of a format that is otherwise Anthropic's.
const DSML: &str = "｜DSML｜";
const MAX_NAME: usize = 128;

#[derive(Debug, PartialEq)]
pub(crate) struct TextCall {
    pub(crate) name: String,
    /// JSON, unless the model broke it.
    pub(crate) arguments: String,
    /// As it was written.
    pub(crate) source: String,
}

pub(crate) enum Parsed {
    /// With the space after them.
    Calls { calls: Vec<TextCall>, length: usize },
    /// A call begins, and cannot be read.
    Broken,
    /// The marker is only mentioned.
    Prose,
}

pub(crate) fn find_marker(text: &str) -> Option<usize> {
    let mut places = memchr::memchr2_iter(b'<', b'[', text.as_bytes());
    places.find(|place| MARKERS.iter().any(|marker| text[*place..].starts_with(marker)))
}

/// A reply that is nothing but a call in JSON or Python, with no marker. It has to name one of the tools.
pub(crate) fn bare_calls(text: &str, tools: &[ToolSpec]) -> Option<Vec<TextCall>> {
    let value: Value = serde_json::from_str(pythonic::as_json(text).as_deref().unwrap_or(text)).ok()?;
    let is_plain = |call: &Value| {
        call.as_object().is_some_and(|fields| {
            let has_arguments = fields.contains_key("arguments") || fields.contains_key("parameters");
            has_arguments
                && fields
                    .keys()
                    .all(|key| ["name", "arguments", "parameters", "type", "id"].contains(&key.as_str()))
        })
    };
    let is_offered = |call: &Value| {
        tools.iter().any(|tool| call["name"] == tool.name) && call["parameters"]["properties"].is_null()
    };
    let all = value.as_array().map_or(std::slice::from_ref(&value), Vec::as_slice);
    all.iter().all(|call| is_plain(call) && is_offered(call)).then(|| json_calls(&value, text))?
}

/// Reads the calls at the start of a text, which is a marker.
pub(crate) fn parse(text: &str, tools: &[ToolSpec]) -> Parsed {
    if text.strip_prefix('<').is_some_and(|rest| rest.starts_with(DSML)) {
        let plain = text.replace(DSML, "");
        return match parse(&plain, tools) {
            Parsed::Calls { calls, length } if length == plain.len() => {
                Parsed::Calls { calls, length: text.len() }
            }
            _ => Parsed::Broken,
        };
    }
    let mut reader = Reader { rest: text, tools };
    let mut calls = Vec::new();
    let mut length = 0;
    loop {
        let mut wrapper = "";
        while let Some(found) = WRAPPERS.into_iter().find(|wrapper| reader.take(wrapper)) {
            wrapper = found;
        }
        reader.rest = reader.rest.trim_start();
        let start = reader.rest;
        if !calls.is_empty() {
            length = text.len() - start.len();
        }
        match reader.calls(wrapper) {
            Some(found) => calls.extend(found),
            None if start.starts_with(['{', '<', '[']) && (calls.is_empty() || is_opening(wrapper)) => {
                return Parsed::Broken;
            }
            None if calls.is_empty() => return Parsed::Prose,
            // The tag that opens one more call is no end of this one.
            None if is_opening(wrapper) && start.is_empty() => return Parsed::Broken,
            None => return Parsed::Calls { calls, length },
        }
    }
}

fn is_opening(wrapper: &str) -> bool {
    MARKERS.contains(&wrapper)
}

struct Reader<'a> {
    rest: &'a str,
    tools: &'a [ToolSpec],
}

impl<'a> Reader<'a> {
    /// `wrapper` is the tag just before.
    fn calls(&mut self, wrapper: &str) -> Option<Vec<TextCall>> {
        let start = self.rest;
        if is_opening(wrapper) && self.rest.starts_with(['{', '[']) {
            return match self.json() {
                Some(value) => json_calls(&value, &start[..start.len() - self.rest.len()]),
                None => self.broken_json().map(|call| vec![call]),
            };
        }
        let (name, arguments) = if self.take("<function=") {
            self.function()?
        } else if self.take("<invoke name=") {
            self.invoke()?
        } else if self.take("<|tool_call_begin|>") {
            let id = self.until("<|tool_call_argument_begin|>")?.trim();
            (id.trim_start_matches("functions.").split(':').next()?, self.json()?)
        } else if self.take("<｜tool▁call▁begin｜>") {
            self.deepseek()?
        } else if self.take(HARMONY) {
            let name = self.name()?.trim_start_matches("functions.");
            self.take("<|constrain|>");
            self.take("json");
            self.take("<|message|>").then_some((name, self.json()?))?
        } else if wrapper == "<|tool_call>" && self.take("call:") {
            let name = self.name()?;
            let (arguments, rest) = gemma::arguments(self.rest)?;
            self.rest = rest;
            (name, arguments)
        } else if wrapper == "[TOOL_CALLS]" {
            let name = self.name()?;
            if self.take("[CALL_ID]") {
                self.name()?;
            }
            self.take("[ARGS]");
            (name, self.json()?)
        } else if wrapper == "<tool_call>" {
            self.keys_and_values()?
        } else {
            return None;
        };
        let source = start[..start.len() - self.rest.len()].into();
        (is_name(name) && arguments.is_object())
            .then(|| vec![TextCall { name: name.into(), arguments: arguments.to_string(), source }])
    }

    /// Qwen's `NAME><parameter=KEY>VALUE</parameter></function>`, or Llama's `NAME>JSON</function>`.
    fn function(&mut self) -> Option<(&'a str, Value)> {
        let name = self.quoted_until(">")?;
        let mut arguments = Map::new();
        if self.rest.trim_start().starts_with('{') {
            let arguments = self.json()?;
            self.take("</function>");
            return Some((name, arguments));
        }
        while self.take("<parameter=") {
            let key = self.quoted_until(">")?;
            let value = self.until("</parameter>")?;
            // The template puts each value on lines of its own.
            let value =
                value.strip_prefix('\n').map_or(value, |value| value.strip_suffix('\n').unwrap_or(value));
            arguments.insert(key.into(), self.typed(name, key, value));
        }
        self.take("</function>").then(|| (name, arguments.into()))
    }

    /// `"NAME"><parameter name="KEY">VALUE</parameter></invoke>`.
    fn invoke(&mut self) -> Option<(&'a str, Value)> {
        let name = self.quoted_until(">")?;
        let mut arguments = Map::new();
        while self.take("<parameter name=") {
            let key = self.until(">")?.split_whitespace().next()?.trim_matches(['"', '\'']);
            let value = self.until("</parameter>")?;
            arguments.insert(key.into(), self.typed(name, key, value));
        }
        self.take("</invoke>").then(|| (name, arguments.into()))
    }

    /// GLM's `NAME<arg_key>KEY</arg_key><arg_value>VALUE</arg_value>`.
    fn keys_and_values(&mut self) -> Option<(&'a str, Value)> {
        let name = self.name()?;
        if self.rest.trim_start().starts_with('{') {
            return Some((name, self.json()?));
        }
        let mut arguments = Map::new();
        while self.take("<arg_key>") {
            let key = self.until("</arg_key>")?.trim();
            let value = self.take("<arg_value>").then(|| self.until("</arg_value>"))??;
            arguments.insert(key.into(), self.typed(name, key, value));
        }
        self.rest.trim_start().starts_with("</tool_call>").then(|| (name, arguments.into()))
    }

    /// `NAME<sep>JSON`, or in older models `function<sep>NAME` and then JSON in a fence.
    fn deepseek(&mut self) -> Option<(&'a str, Value)> {
        let first = self.until("<｜tool▁sep｜>")?.trim();
        let name = if first == "function" { self.name()? } else { first };
        self.take("```json");
        let arguments = self.json()?;
        self.take("```");
        Some((name, arguments))
    }

    /// A call whose JSON is broken still names a tool, which can tell the model what is wrong.
    fn broken_json(&mut self) -> Option<TextCall> {
        let source = self.rest.trim_end().strip_suffix("</tool_call>")?;
        let after_key = source.split_once("\"name\"")?.1.trim_start_matches([':', ' ']);
        let name = after_key.strip_prefix('"')?.split('"').next().filter(|name| is_name(name))?;
        self.rest = "";
        // The brace keeps any whole object in the text from being taken for the arguments.
        Some(TextCall { name: name.into(), arguments: format!("{{{source}"), source: source.into() })
    }

    /// Text has no types, so the tool's schema says whether a value is JSON.
    fn typed(&self, name: &str, key: &str, value: &str) -> Value {
        let tool = self.tools.iter().find(|tool| tool.name == name);
        let kind = tool.map_or(&Value::Null, |tool| &tool.parameters["properties"][key]["type"]);
        let is_text =
            *kind == "string" || kind.as_array().is_some_and(|kinds| kinds.contains(&"string".into()));
        let json = match value.trim() {
            "True" => "true",
            "False" => "false",
            other => other,
        };
        serde_json::from_str(json).ok().filter(|_| !is_text).unwrap_or_else(|| value.into())
    }

    fn take(&mut self, tag: &str) -> bool {
        self.rest.trim_start().strip_prefix(tag).map(|rest| self.rest = rest).is_some()
    }

    fn until(&mut self, tag: &str) -> Option<&'a str> {
        let (before, rest) = self.rest.split_once(tag)?;
        self.rest = rest;
        Some(before)
    }

    fn quoted_until(&mut self, tag: &str) -> Option<&'a str> {
        self.until(tag).map(|text| text.trim().trim_matches(['"', '\'']))
    }

    fn name(&mut self) -> Option<&'a str> {
        let text = self.rest.trim_start();
        let (name, rest) = text.split_at(text.find(|c| !is_name_char(c)).unwrap_or(text.len()));
        self.rest = rest;
        is_name(name).then_some(name)
    }

    fn json(&mut self) -> Option<Value> {
        let mut values = Deserializer::from_str(self.rest).into_iter();
        let value = values.next()?.ok()?;
        self.rest = &self.rest[values.byte_offset()..];
        Some(value)
    }
}

fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || "_-.".contains(c)
}

fn is_name(name: &str) -> bool {
    (1..=MAX_NAME).contains(&name.len()) && name.chars().all(is_name_char)
}

/// One `{"name": …, "arguments": …}` or a list of them.
fn json_calls(value: &Value, source: &str) -> Option<Vec<TextCall>> {
    let call = |entry: &Value| {
        let function = entry.get("function").filter(|function| function.is_object()).unwrap_or(entry);
        let name = function["name"].as_str().filter(|name| is_name(name))?;
        let arguments =
            match ["arguments", "parameters", "args", "input"].iter().find_map(|key| function.get(key)) {
                None | Some(Value::Null) if function.as_object()?.len() <= 2 => "{}".into(),
                // The definition of a tool has the same keys as a call.
                Some(_) if function.get("description").is_some() => return None,
                Some(Value::String(text)) => text.clone(),
                Some(other) => other.to_string(),
                None => return None,
            };
        Some(TextCall { name: name.into(), arguments, source: source.into() })
    };
    let all = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    all.iter().map(call).collect::<Option<Vec<_>>>().filter(|calls| !calls.is_empty())
}
