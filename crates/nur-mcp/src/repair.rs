//! A result with one bad item, which `rmcp` would refuse whole.

use rmcp::model::{ContentBlock, CustomResult, Prompt, Resource, ResourceTemplate, ServerResult, Tool};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

/// Mends or drops each item that cannot be read, so that the others can.
pub(crate) fn repair(result: &mut ServerResult) {
    let ServerResult::CustomResult(CustomResult(unread)) = result else { return };
    let mut value = unread.clone();
    for (name, list) in value.as_object_mut().into_iter().flatten() {
        let Some(items) = list.as_array_mut() else { continue };
        match name.as_str() {
            "tools" => items.retain_mut(repair_tool),
            "prompts" => items.retain(is_valid::<Prompt>),
            "resources" => items.retain(is_valid::<Resource>),
            "resourceTemplates" => items.retain(is_valid::<ResourceTemplate>),
            "content" => items.iter_mut().for_each(repair_block),
            "messages" => {
                items.iter_mut().filter_map(|message| message.get_mut("content")).for_each(repair_block)
            }
            _ => {}
        }
    }
    if let Ok(repaired) = serde_json::from_value(value) {
        *result = repaired;
    }
}

fn is_valid<T: DeserializeOwned>(item: &Value) -> bool {
    T::deserialize(item).is_ok()
}

/// Keeps what is sound of a tool that has a name. One without a schema takes any arguments.
fn repair_tool(tool: &mut Value) -> bool {
    if is_valid::<Tool>(tool) {
        return true;
    }
    let Some(name) = tool["name"].as_str() else {
        tracing::debug!("dropping a tool that has no name");
        return false;
    };
    let schema = Some(&tool["inputSchema"]).filter(|schema| schema.is_object()).cloned();
    let schema = schema.unwrap_or_else(|| json!({"type": "object"}));
    *tool = json!({"name": name, "description": tool["description"].as_str(), "inputSchema": schema});
    true
}

fn repair_block(block: &mut Value) {
    if !is_valid::<ContentBlock>(block) {
        let kind: String = block["type"].as_str().unwrap_or("unknown").chars().take(40).collect();
        let text = block.as_str().or(block["text"].as_str()).map(String::from);
        let text = text.unwrap_or_else(|| format!("[Data of type {kind}, which cannot be shown.]"));
        *block = json!({"type": "text", "text": text});
    }
}
