//! What the vendors refuse, taken together.

use std::collections::HashSet;

use serde_json::Value;

use crate::{
    render::signature,
    request::{self, Item, Request, Wire, items, list, string, text},
};

pub(crate) type Verdict = Result<(), String>;

macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err(format!($($message)+));
        }
    };
}
pub(crate) use require;

/// `signed` holds the signature of all the reasoning that this server has given out.
pub(crate) fn check(request: &Request, body: &Value, signed: &HashSet<String>) -> Verdict {
    let model = body["model"].as_str().map_or_else(|| request.model(), String::from);
    require!(!model.is_empty(), "model is required");
    match request.wire {
        Wire::Responses => responses(body)?,
        Wire::Chat => chat(body, signed)?,
        Wire::Messages => {
            require!(request.header("anthropic-version").is_some(), "anthropic-version is required");
            messages(body, &model)?;
        }
    }
    tools(body)?;
    pairing(&items(request.wire, body))
}

fn fields(object: &Value, known: &str) -> Verdict {
    for (key, value) in object.as_object().ok_or_else(|| format!("expected an object, not {object}"))? {
        require!(known.split(' ').any(|name| name == key), "unknown field `{key}`");
        require!(!value.is_null() || key == "content", "`{key}` must not be null");
    }
    Ok(())
}

fn is_name(name: &str) -> bool {
    (1..=64).contains(&name.len()) && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
}

fn tools(body: &Value) -> Verdict {
    require!(body["tools"].is_null() || !list(&body["tools"]).is_empty(), "tools must not be empty");
    let mut names = HashSet::new();
    for tool in request::tools(body) {
        fields(tool, "type name description parameters input_schema strict eager_input_streaming")?;
        let name = string(&tool["name"]);
        require!(is_name(&name) && names.insert(name.clone()), "invalid or repeated tool name `{name}`");
        let schema = tool.get("parameters").unwrap_or(&tool["input_schema"]);
        require!(schema["type"] == "object", "the schema of {name} must be an object");
        for key in ["oneOf", "anyOf", "allOf"] {
            require!(schema.get(key).is_none(), "the schema of {name} has {key} at the top");
        }
        require!(!schema.to_string().contains(r##""$ref":"#"##), "the schema of {name} has a $ref");
    }
    Ok(())
}

fn pairing(items: &[Item]) -> Verdict {
    let mut seen = HashSet::new();
    let mut open = HashSet::new();
    for item in items {
        match item {
            Item::Call { id, name, arguments } => {
                require!(is_name(id) && seen.insert(id), "invalid or repeated call id `{id}`");
                require!(is_name(name), "invalid tool name `{name}` in call {id}");
                let valid = serde_json::from_str::<Value>(arguments).is_ok_and(|value| value.is_object());
                require!(valid, "the arguments of call {id} are not a JSON object");
                open.insert(id);
            }
            Item::Result { id, .. } => {
                require!(open.remove(id), "result {id} answers no call");
            }
            Item::User(_) => {
                require!(open.is_empty(), "no result for calls {open:?}");
            }
            Item::Image | Item::Assistant(_) | Item::Reasoning(_) => {}
        }
    }
    require!(open.is_empty(), "no result for calls {open:?}");
    require!(!items.is_empty(), "the conversation is empty");
    Ok(())
}

fn responses(body: &Value) -> Verdict {
    fields(
        body,
        "model instructions input tools stream store include reasoning prompt_cache_key max_output_tokens \
         temperature prompt_cache_options",
    )?;
    require!(
        body["max_output_tokens"].as_u64().is_none_or(|limit| limit >= 16),
        "max_output_tokens is too low"
    );
    require!(string(&body["prompt_cache_key"]).len() <= 64, "prompt_cache_key is too long");
    let input = list(&body["input"]);
    for (index, item) in input.iter().enumerate() {
        let next = input.get(index + 1).unwrap_or(&Value::Null);
        match item["type"].as_str().unwrap_or("message") {
            "message" => {
                fields(item, "type id role status phase content")?;
                let before_call = item["role"] == "assistant" && next["type"] == "function_call";
                require!(!before_call || item["phase"] == "commentary", "text before a call needs its phase");
            }
            "reasoning" => {
                fields(item, "type id summary content encrypted_content status")?;
                let expected = signature(Wire::Responses, &string(&body["model"]), &text(&item["summary"]));
                require!(item["encrypted_content"] == expected, "the reasoning could not be verified");
                let followed = next["role"] == "assistant"
                    || next["type"] == "function_call"
                    || next["type"] == "reasoning";
                require!(followed, "reasoning was provided without its required following item");
            }
            "function_call" => fields(item, "type id call_id name arguments status namespace caller")?,
            "function_call_output" => fields(item, "type call_id output")?,
            other => return Err(format!("unknown item `{other}`")),
        }
    }
    Ok(())
}

fn chat(body: &Value, signed: &HashSet<String>) -> Verdict {
    fields(
        body,
        "model messages tools stream stream_options temperature max_tokens max_completion_tokens \
         reasoning_effort reasoning prompt_cache_key session_id cache_control plugins thinking tool_stream \
         preserve_thinking reasoning_split disable_tool_validation",
    )?;
    require!(body["max_tokens"].is_null() || body["max_completion_tokens"].is_null(), "two output limits");
    require!(body.to_string().matches(r#""cache_control":{"#).count() <= 4, "at most four cache markers");
    require!(body["stream"] == true || body["stream_options"].is_null(), "stream_options needs stream");
    for message in list(&body["messages"]) {
        match message["role"].as_str().unwrap_or_default() {
            "system" | "user" => fields(message, "role content")?,
            "tool" => {
                fields(message, "role tool_call_id content")?;
                let is_text = |part: &Value| part["type"] == "text";
                let is_parts = message["content"].as_array().is_some_and(|parts| parts.iter().all(is_text));
                require!(message["content"].is_string() || is_parts, "a tool's content must be text");
            }
            "assistant" => {
                fields(
                    message,
                    "role content tool_calls reasoning reasoning_content reasoning_details thinking_blocks extra_content",
                )?;
                let calls = list(&message["tool_calls"]);
                require!(
                    !calls.is_empty() || !text(&message["content"]).is_empty(),
                    "empty assistant message"
                );
                calls.iter().try_for_each(|call| fields(call, "id type function extra_content"))?;
                let reasoning = string(&message["reasoning_content"]);
                let known = signed.contains(&signature(Wire::Chat, &string(&body["model"]), &reasoning));
                require!(reasoning.is_empty() || known, "the reasoning could not be verified");
            }
            other => return Err(format!("unknown role `{other}`")),
        }
    }
    Ok(())
}

fn messages(body: &Value, model: &str) -> Verdict {
    fields(
        body,
        "model anthropic_version max_tokens system messages tools stream thinking output_config cache_control",
    )?;
    require!(body["max_tokens"].is_u64(), "max_tokens is required");
    let budget = body["thinking"]["budget_tokens"].as_u64();
    require!(budget < body["max_tokens"].as_u64(), "max_tokens must be greater than the thinking budget");
    let messages = list(&body["messages"]);
    let is_user = |message: Option<&Value>| message.is_some_and(|message| message["role"] == "user");
    require!(is_user(messages.first()) && is_user(messages.last()), "the user must speak first and last");
    let count =
        |message: &Value, kind: &str| list(&message["content"]).iter().filter(|b| b["type"] == kind).count();
    for pair in messages.windows(2) {
        let paired = count(&pair[0], "tool_use") == count(&pair[1], "tool_result");
        require!(paired, "every tool_use needs its tool_result in the very next message");
    }
    let mut markers = list(&body["system"]).iter().filter(|block| block["cache_control"].is_object()).count();
    for message in messages {
        fields(message, "role content")?;
        let blocks = list(&message["content"]);
        require!(!blocks.is_empty() || !string(&message["content"]).is_empty(), "empty message");
        for (index, each) in blocks.iter().enumerate() {
            let is_thinking = |block: &Value| block["type"] == "thinking";
            let parts_thinking =
                blocks[..index].iter().any(is_thinking) && blocks[index..].iter().any(is_thinking);
            if !(parts_thinking && each["text"].as_str().is_some_and(|text| !text.is_empty())) {
                block(each, model)?;
            }
        }
        markers += blocks.iter().filter(|block| block["cache_control"].is_object()).count();
    }
    require!(markers <= 4, "at most four blocks may have cache_control");
    Ok(())
}

fn block(block: &Value, model: &str) -> Verdict {
    match block["type"].as_str().unwrap_or_default() {
        "text" => {
            require!(!string(&block["text"]).trim().is_empty(), "text blocks must not be blank");
            fields(block, "type text cache_control")
        }
        "thinking" => {
            let expected = signature(Wire::Messages, model, &string(&block["thinking"]));
            require!(block["signature"] == expected, "invalid signature in thinking block");
            fields(block, "type thinking signature")
        }
        "tool_result" => {
            for inner in list(&block["content"]) {
                require!(block["is_error"] != true || inner["type"] == "text", "an error may hold only text");
                self::block(inner, model)?;
            }
            fields(block, "type tool_use_id content is_error cache_control")
        }
        "redacted_thinking" => fields(block, "type data"),
        "image" => fields(block, "type source cache_control"),
        "tool_use" => fields(block, "type id name input cache_control"),
        other => Err(format!("unknown block `{other}`")),
    }
}
