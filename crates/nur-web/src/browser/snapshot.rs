//! The accessibility tree as an outline, with a reference on each thing that can be used.

use std::collections::HashMap;

use serde_json::Value;

use super::events::text;
use crate::one_line;

const MAX_TEXT_CHARS: usize = 2000;
const MAX_INDENT: usize = 20;
/// Roles that say nothing of their own.
const WRAPPERS: [&str; 7] =
    ["RootWebArea", "generic", "none", "paragraph", "LabelText", "MenuListPopup", "LineBreak"];
const STATES: [&str; 7] = ["checked", "pressed", "selected", "expanded", "disabled", "required", "invalid"];

/// An element keeps its reference for as long as it lives, and no reference is used twice, so a
/// stale one fails and does not hit something else.
#[derive(Default)]
pub(super) struct References {
    count: u64,
    document: u64,
    by_node: HashMap<u64, u64>,
}

impl References {
    /// Forgets the elements of earlier documents.
    pub(super) fn enter(&mut self, document: u64) {
        if std::mem::replace(&mut self.document, document) != document {
            self.by_node.clear();
        }
    }

    pub(super) fn node(&self, reference: u64) -> Option<u64> {
        self.by_node.iter().find(|(_, known)| **known == reference).map(|(node, _)| *node)
    }

    fn name(&mut self, node: u64) -> u64 {
        *self.by_node.entry(node).or_insert_with(|| {
            self.count += 1;
            self.count
        })
    }
}

/// `nodes` starts with the root.
pub(super) fn outline(nodes: &[Value], references: &mut References) -> String {
    let mut by_id: HashMap<_, _> = nodes.iter().map(|node| (text(&node["nodeId"]), node)).collect();
    let mut lines = Vec::new();
    let mut pending = Vec::from_iter(nodes.first().map(|root| (root, 0, "")));
    while let Some((node, mut depth, mut said)) = pending.pop() {
        if let Some(line) = line(node, said, references) {
            lines.push(format!("{}- {line}", "  ".repeat(depth.min(MAX_INDENT))));
            depth += 1;
            said = text(&node["name"]["value"]);
        }
        // Below these, the same text comes again in pieces.
        if node["role"]["value"] != "StaticText" && property(node, "editable") != "plaintext" {
            let children = node["childIds"].as_array().into_iter().flatten().rev();
            pending
                .extend(children.filter_map(|id| by_id.remove(text(id))).map(|child| (child, depth, said)));
        }
    }
    lines.join("\n")
}

/// `said` is the name of the line above, which is often made of the text below it.
fn line(node: &Value, said: &str, references: &mut References) -> Option<String> {
    let role = text(&node["role"]["value"]);
    let name = text(&node["name"]["value"]).trim();
    let is_usable = role != "RootWebArea"
        && (property(node, "focusable") == true
            || matches!(role, "button" | "link" | "option" | "tab" | "menuitem"));
    if node["ignored"] == true || role == "ListMarker" || (WRAPPERS.contains(&role) && !is_usable) {
        return None;
    }
    if role == "StaticText" {
        return (!said.contains(name)).then(|| format!("text: {}", one_line(name, MAX_TEXT_CHARS)));
    }
    let mut parts = vec![role.to_owned()];
    parts.extend((!name.is_empty()).then(|| format!("{:?}", one_line(name, MAX_TEXT_CHARS))));
    let usable = node["backendDOMNodeId"].as_u64().filter(|_| is_usable);
    parts.extend(usable.map(|node| format!("[ref=e{}]", references.name(node))));
    let holds = |state: &&&str| property(node, state) == true || property(node, state) == "true";
    parts.extend(STATES.iter().filter(holds).map(|state| format!("[{state}]")));
    match &node["value"]["value"] {
        Value::String(value) if !value.is_empty() => {
            parts.push(format!("= {:?}", one_line(value, MAX_TEXT_CHARS)))
        }
        Value::Number(value) => parts.push(format!("= {value}")),
        _ => {}
    }
    Some(parts.join(" "))
}

fn property<'a>(node: &'a Value, name: &str) -> &'a Value {
    let found = node["properties"].as_array().into_iter().flatten().find(|property| property["name"] == name);
    found.map_or(&Value::Null, |property| &property["value"]["value"])
}
