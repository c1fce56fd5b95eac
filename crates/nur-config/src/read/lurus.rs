//! Lurus's `settings.json` and `hooks.json`, and `.mcp.json`, whose servers have the same form.

use super::{
    Layer,
    tree::{Data, Members, Node},
    walk::Checked,
};
use crate::{HookEvent, schema::Shape};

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

pub(super) fn settings(layer: &mut Layer, members: Members) -> Checked {
    for (name, node) in members {
        match (name.as_str(), lookup(KEYS, &name)) {
            ("$schema", _) => {}
            ("permissions", _) => permissions(layer, node)?,
            ("mcpServers", _) => servers(layer, &name, node)?,
            ("hooks" | "globalHooks" | "projectHooks", _) => {
                let members = layer.members(&format!("`{name}`"), node)?;
                events(layer, members)?;
            }
            ("model", _) if layer.origin.in_project() => {
                layer.warn(node.line, "`model` has no effect in a project's file; use `modelAliases`".into());
            }
            // The older name cannot lift what the newer one sets, nor the other way round.
            (_, Some(path @ "disable_dangerous_trust"))
                if layer.entry(path).is_some_and(|entry| entry.value == true) => {}
            // One limit for every tool, in place of the limits by class.
            ("truncateToolOutput", Some(path)) => [path, "output_limits.read", "output_limits.subagent"]
                .into_iter()
                .try_for_each(|path| layer.set(path, &name, node.clone()))?,
            (_, Some(path)) => layer.set(path, &name, node)?,
            (_, None) => other(layer, ("", &name, node.line), KEYS.iter().map(|key| key.0).chain(TABLES))?,
        }
    }
    Ok(())
}

fn other<'a>(layer: &mut Layer, key: (&str, &str, usize), known: impl Iterator<Item = &'a str>) -> Checked {
    let (table, name, line) = key;
    let guard = !table.is_empty();
    if lookup(PERMISSIONS, name).is_some() {
        return Err(layer.problem(line, format!("`{name}` belongs inside `permissions`")));
    }
    let Some(successor) = lookup(RETIRED, name) else { return layer.unknown(key, known, guard) };
    let message = format!("`{name}` has no effect; use {successor}");
    if guard {
        return Err(layer.problem(line, message));
    }
    layer.warn(line, message);
    Ok(())
}

fn permissions(layer: &mut Layer, node: Node) -> Checked {
    layer.members("`permissions`", node)?.into_iter().try_for_each(|(name, node)| {
        match lookup(PERMISSIONS, &name) {
            Some(path) => layer.set(path, &format!("permissions.{name}"), node),
            None => other(layer, ("permissions", &name, node.line), PERMISSIONS.iter().map(|key| key.0)),
        }
    })
}

pub(super) fn mcp_file(layer: &mut Layer, members: Members) -> Checked {
    members.into_iter().try_for_each(|(name, node)| match name.as_str() {
        "$schema" => Ok(()),
        "mcpServers" | "servers" => servers(layer, &name, node),
        _ => layer.unknown(("", &name, node.line), ["mcpServers"], false),
    })
}

fn servers(layer: &mut Layer, label: &str, node: Node) -> Checked {
    let line = node.line;
    let mut servers = layer.members(&format!("`{label}`"), node)?;
    for (_, server) in &mut servers {
        let Data::Table(fields) = &mut server.data else { continue };
        for (name, node) in fields.iter_mut().filter(|(name, _)| name == "disabled") {
            let disabled = layer.check(Shape::Bool, name, node.clone())?;
            *name = "enabled".into();
            *node = Node::scalar(node.line, disabled == false);
        }
    }
    layer.set("mcp_servers", label, Node::table(line, servers))
}

pub(super) fn hooks_file(layer: &mut Layer, members: Members) -> Checked {
    members.into_iter().try_for_each(|(name, node)| match name.as_str() {
        "$schema" => Ok(()),
        "hooks" => layer.members("`hooks`", node).and_then(|members| events(layer, members)),
        _ => events(layer, vec![(name, node)]),
    })
}

fn events(layer: &mut Layer, members: Members) -> Checked {
    for (event, node) in members {
        event
            .parse::<HookEvent>()
            .map_err(|cause| layer.problem(node.line, format!("a hook's event {cause}")))?;
        node.into_list().into_iter().try_for_each(|node| definition(layer, &event, node))?;
    }
    Ok(())
}

fn definition(layer: &mut Layer, event: &str, node: Node) -> Checked {
    let line = node.line;
    let mut shared = vec![("event".into(), Node::scalar(line, event))];
    let mut actions = Vec::new();
    for (name, node) in layer.members(&format!("`{event}`"), node)? {
        match name.as_str() {
            "matcher" => shared.push((name, node)),
            "hooks" => actions.extend(node.into_list()),
            _ => layer.unknown((event, &name, node.line), ["matcher", "hooks"], true)?,
        }
    }
    actions.into_iter().try_for_each(|node| action(layer, event, shared.clone(), node))
}

fn action(layer: &mut Layer, event: &str, mut hook: Members, node: Node) -> Checked {
    const FIELDS: [&str; 6] = ["type", "command", "url", "method", "headers", "timeout"];
    let line = node.line;
    let mut needed = None;
    for (name, node) in layer.members(&format!("`{event}.hooks`"), node)? {
        match name.as_str() {
            "type" => {
                let kind =
                    layer.check(Shape::Choice(&[&["command"], &["http"]]), &format!("{event}.type"), node)?;
                needed = Some(if kind == "http" { "url" } else { "command" });
            }
            "timeout" => hook.push(("timeout_ms".into(), node)),
            field if FIELDS.contains(&field) => hook.push((name, node)),
            _ => layer.unknown((event, &name, node.line), FIELDS, true)?,
        }
    }
    if let Some(field) = needed.filter(|field| hook.iter().all(|(name, _)| name != field)) {
        return Err(layer.problem(line, format!("a `{event}` hook of this `type` needs a `{field}`")));
    }
    layer.set("hooks", event, Node::table(line, hook))
}
