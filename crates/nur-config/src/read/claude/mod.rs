//! Claude Code's `settings.json`, `settings.local.json` and `~/.claude.json`.

mod rule;
mod sandbox;

use std::path::Path;

use nur_document::Node;

pub(super) use self::rule::translate_rule;
use super::{
    Layer, event_map, mcp_json,
    walk::{Checked, sounds_like_a_restriction},
};
use crate::literal;

/// The model, the mode and credentials, which are never taken.
const NEVER_TAKEN: &[&str] = &[
    "advisorModel",
    "apiKeyHelper",
    "awsAuthRefresh",
    "awsCredentialExport",
    "defaultMode",
    "effortLevel",
    "fallbackModel",
    "forceLoginMethod",
    "gcpAuthRefresh",
    "model",
    "modelOverrides",
];
/// Restrictions whose names do not say so.
const RESTRICTIONS: &[&str] = &[
    "allowedHttpHookUrls",
    "allowedMcpServers",
    "availableModels",
    "disableAutoMode",
    "disableSkillShellExecution",
    "forceLoginOrgUUID",
    "policyHelper",
];
/// Variables with these prefixes set up Claude Code itself, with its endpoint and credentials.
const OWN_VARIABLES: &[&str] = &["ANTHROPIC_", "CLAUDE_CODE_", "AWS_BEARER_TOKEN_BEDROCK"];

pub(super) fn settings(layer: &mut Layer, name: &str, node: Node) -> Checked {
    let line = node.line;
    match name {
        "$schema" => Ok(()),
        "permissions" => layer.each_in(name, node, permission),
        "sandbox" => sandbox::read(layer, node),
        "hooks" => layer.each_in(name, node, event_map::event),
        "env" => layer.each_in(name, node, variable),
        "mcpServers" => layer.each_in(name, node, mcp_json::server),
        "disableAllHooks" if node.as_bool() == Some(true) => {
            layer.set("hooks_enabled", name, Node::scalar(line, false))
        }
        "disableAllHooks" => Ok(()),
        "disabledMcpjsonServers" | "disabledMcpServers" => {
            layer.disabled_servers.extend(node.texts().into_iter().map(String::from));
            Ok(())
        }
        "skillOverrides" => layer.each_in(name, node, |layer, skill, state| {
            if state.as_str() != Some("off") {
                layer.ignore_key(&format!("{name}.{skill}"), &state, false);
                return Ok(());
            }
            layer.set("skills.inactive", name, Node::scalar(state.line, skill))
        }),
        "enabledPlugins" => layer.each_in(name, node, |layer, plugin, state| {
            if !state.is_empty() {
                layer.ignore(state.line, format!("the plugin `{plugin}` is not loaded, nor are its hooks"));
            }
            Ok(())
        }),
        _ => {
            other(layer, name, name, &node);
            Ok(())
        }
    }
}

fn other(layer: &mut Layer, label: &str, name: &str, node: &Node) {
    if NEVER_TAKEN.contains(&name) {
        layer.ignore(node.line, format!("`{label}` is not taken; nur keeps its own model, mode and keys"));
    } else {
        layer.ignore_key(label, node, RESTRICTIONS.contains(&name) || sounds_like_a_restriction(name));
    }
}

fn permission(layer: &mut Layer, name: &str, node: Node) -> Checked {
    let label = format!("permissions.{name}");
    match name {
        "allow" | "ask" | "deny" => {
            node.into_list().into_iter().try_for_each(|rule| rule::add(layer, &label, &rule))
        }
        "additionalDirectories" => layer.set("sandbox.writable", &label, node.map_texts(&sandbox::path)),
        "disableBypassPermissionsMode" if !node.is_empty() => {
            layer.set("disable_dangerous_trust", &label, Node::scalar(node.line, true))
        }
        _ => {
            other(layer, &label, name, &node);
            Ok(())
        }
    }
}

fn variable(layer: &mut Layer, name: &str, node: Node) -> Checked {
    if OWN_VARIABLES.iter().any(|prefix| name.starts_with(prefix)) {
        layer.ignore(node.line, format!("`env.{name}` is not taken, since it sets up Claude Code itself"));
        return Ok(());
    }
    let table = Node::table(node.line, vec![(name.into(), node.map_texts(&literal))]);
    layer.set("shell_environment.command_vars", "env", table)
}

/// Which members of `~/.claude.json` hold servers. The rest is history and account, and is never read.
pub(super) fn is_read(layer: &Layer, depth: usize, name: &str) -> bool {
    match depth {
        0 => matches!(name, "mcpServers" | "projects"),
        // Servers are named at this depth too, and never by a path.
        1 => !name.starts_with('/') || layer.base == Path::new(name),
        2 => !matches!(name, "history" | "exampleFiles"),
        _ => true,
    }
}

pub(super) fn state(layer: &mut Layer, name: &str, node: Node) -> Checked {
    if name == "mcpServers" {
        return layer.each_in(name, node, |layer, name, server| {
            if layer.local_servers.iter().any(|local| local == name) {
                return Ok(());
            }
            mcp_json::server(layer, name, server)
        });
    }
    let Some(project) = layer.base.to_str().and_then(|root| node.get(root)).cloned() else { return Ok(()) };
    layer.each_in(name, project, |layer, name, node| match name {
        "mcpServers" => layer.each_in(name, node, |layer, name, server| {
            layer.entries.retain(|entry| entry.name != name);
            layer.local_servers.push(name.into());
            mcp_json::server(layer, name, server)
        }),
        "disabledMcpjsonServers" | "disabledMcpServers" => settings(layer, name, node),
        _ => Ok(()),
    })
}
