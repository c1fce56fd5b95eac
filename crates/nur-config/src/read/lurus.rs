//! Lurus's `settings.json`.

use nur_document::Node;

use super::{Layer, event_map, mcp_json, walk::Checked};
use crate::schema::Shape;

/// Lurus never gives the model more of an ordinary result than this, whatever its settings say.
const MAX_OUTPUT_CHARS: u64 = 80_000;

/// Their names, and ours.
const KEYS: &[(&str, &str)] = &[
    ("model", "model"),
    ("disableDangerousTrust", "disable_dangerous_trust"),
    ("disableBypassPermissions", "disable_dangerous_trust"),
    ("costLimit", "max_session_cost_usd"),
    ("displayCost", "display_cost"),
    ("truncateToolOutput", "tool_result_max_chars"),
    ("autoLint", "auto_lint"),
    ("autoTest", "auto_test"),
    ("indexing", "indexing"),
    ("modelAliases", "model_aliases"),
];

const TABLES: [&str; 5] = ["permissions", "mcpServers", "hooks", "globalHooks", "projectHooks"];

const PERMISSIONS: &[(&str, &str)] = &[
    ("allow", "permissions.allow"),
    ("ask", "permissions.ask"),
    ("deny", "permissions.deny"),
    ("allowedCommands", "permissions.allowed_commands"),
    ("deniedCommands", "permissions.denied_commands"),
    ("bashAutoApprove", "permissions.bash_auto_approve"),
];

/// Keys that have no effect, and what replaces each.
const RETIRED: &[(&str, &str)] = &[
    ("mode", "`--mode`, `/mode` or `mode` in config.toml"),
    ("permissionMode", "`--mode`, `/mode` or `mode` in config.toml"),
    ("costWarningThreshold", "`costLimit`"),
    ("allowedPaths", "`permissions.allow`"),
    ("blockedPaths", "`permissions.deny`"),
    ("requireConfirmation", "`permissions.ask`"),
    ("beforeWrite", "a `PreToolUse` hook in `hooks`"),
    ("afterCommit", "a `PostToolUse` hook in `hooks`"),
];

fn lookup(table: &[(&str, &'static str)], name: &str) -> Option<&'static str> {
    table.iter().find(|(theirs, _)| *theirs == name).map(|(_, ours)| *ours)
}

pub(super) fn settings(layer: &mut Layer, name: &str, node: Node) -> Checked {
    match (name, lookup(KEYS, name)) {
        ("$schema", _) => Ok(()),
        ("permissions", _) => layer.each_in(name, node, permission),
        ("mcpServers", _) => layer.each_in(name, node, mcp_json::server),
        ("hooks" | "globalHooks" | "projectHooks", _) => layer.each_in(name, node, event_map::event),
        ("model", _) if layer.origin.in_project() => {
            layer.warn(node.line, "`model` has no effect in a project's file; use `modelAliases`".into());
            Ok(())
        }
        // The older name cannot lift what the newer one sets, nor the other way round.
        (_, Some(path @ "disable_dangerous_trust"))
            if layer.entry(path).is_some_and(|entry| entry.value == true) =>
        {
            Ok(())
        }
        ("truncateToolOutput", _) => output_limit(layer, name, node),
        (_, Some(path)) => layer.set(path, name, node),
        (_, None) => other(layer, ("", name, node.line), KEYS.iter().map(|key| key.0).chain(TABLES)),
    }
}

/// One limit for every tool, in place of the limits by class.
fn output_limit(layer: &mut Layer, label: &str, node: Node) -> Checked {
    let line = node.line;
    let limit = layer.check(Shape::Integer(0, u32::MAX.into()), label, node)?;
    let ordinary =
        limit.as_u64().filter(|limit| (1..MAX_OUTPUT_CHARS).contains(limit)).unwrap_or(MAX_OUTPUT_CHARS);
    layer.set("tool_result_max_chars", label, Node::scalar(line, ordinary))?;
    layer.set("output_limits.read", label, Node::scalar(line, ordinary))?;
    layer.set("output_limits.subagent", label, Node::scalar(line, limit))
}

fn other<'a>(layer: &mut Layer, key: (&str, &str, usize), known: impl Iterator<Item = &'a str>) -> Checked {
    let (table, name, line) = key;
    let guard = !table.is_empty();
    if lookup(PERMISSIONS, name).is_some() {
        return Err(layer.problem(line, format!("`{name}` belongs inside `permissions`")));
    }
    let Some(successor) = lookup(RETIRED, name) else { return layer.unknown(key, known, guard) };
    layer.warn(line, format!("`{name}` has no effect; use {successor}"));
    Ok(())
}

fn permission(layer: &mut Layer, name: &str, node: Node) -> Checked {
    match lookup(PERMISSIONS, name) {
        Some(path) => layer.set(path, &format!("permissions.{name}"), node),
        None => other(layer, ("permissions", name, node.line), PERMISSIONS.iter().map(|key| key.0)),
    }
}
