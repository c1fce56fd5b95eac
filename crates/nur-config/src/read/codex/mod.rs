//! Codex's `config.toml`.

mod rules;

use nur_document::{Members, Node};

pub(super) use self::rules::rules;
use super::{
    Layer, event_map,
    walk::{Checked, sounds_like_a_restriction},
};
use crate::{literal, redact::names_a_secret, schema::Shape};

/// The model, the mode and credentials, which are never taken.
const NEVER_TAKEN: &[&str] = &[
    "approval_policy",
    "model",
    "model_provider",
    "model_reasoning_effort",
    "profile",
    "profiles",
    "review_model",
    "sandbox_mode",
];

pub(super) fn config(layer: &mut Layer, name: &str, node: Node) -> Checked {
    let line = node.line;
    match name {
        "mcp_servers" => return layer.each_in(name, node, server),
        // Codex itself takes providers only from the user's file.
        "model_providers" if !layer.origin.in_project() => return layer.each_in(name, node, provider),
        "shell_environment_policy" => return layer.each_in(name, node, environment),
        "hooks" => {
            // Codex keeps its own record of trusted hooks under `state`.
            return layer.each_in(name, node, |layer, event, node| {
                if event == "state" { Ok(()) } else { event_map::event(layer, event, node) }
            });
        }
        "sandbox_workspace_write" => {
            return layer.each_in(name, node, |layer, key, node| {
                let label = format!("{name}.{key}");
                if key == "writable_roots" {
                    return layer.set("sandbox.writable", &label, node.map_texts(&literal));
                }
                layer.ignore_key(&label, &node, false);
                Ok(())
            });
        }
        "web_search" if node.as_str() == Some("disabled") => {
            return layer.set("permissions.deny", name, Node::scalar(line, "web_search"));
        }
        _ if NEVER_TAKEN.contains(&name) => {
            layer.ignore(line, format!("`{name}` is not taken; nur keeps its own model, mode and keys"));
        }
        _ => layer.ignore_key(name, &node, name == "permissions" || sounds_like_a_restriction(name)),
    }
    Ok(())
}

fn environment(layer: &mut Layer, name: &str, node: Node) -> Checked {
    let label = format!("shell_environment_policy.{name}");
    match name {
        "set" => return layer.set("shell_environment.command_vars", &label, node.map_texts(&literal)),
        "inherit" => layer.ignore_key(&label, &node, node.as_str() != Some("all")),
        _ => layer.ignore_key(&label, &node, matches!(name, "exclude" | "include_only" | "filters")),
    }
    Ok(())
}

/// A table of names and the variables that hold their values, as one of values.
fn from_variables(layer: &Layer, label: &str, node: Node) -> Checked<Members> {
    layer.members(&format!("`{label}`"), node.map_texts(&|variable| format!("${{{variable}}}")))
}

fn server(layer: &mut Layer, name: &str, server: Node) -> Checked {
    let line = server.line;
    let mut fields = Members::new();
    let mut env = Members::new();
    let mut headers = Members::new();
    let mut oauth = Members::new();
    for (field, node) in layer.members(&format!("the server `{name}`"), server)? {
        let label = format!("mcp_servers.{name}.{field}");
        let table = |node: Node| layer.members(&format!("`{label}`"), node.map_texts(&literal));
        match field.as_str() {
            "env" => env.extend(table(node)?),
            "env_vars" => {
                let named =
                    node.into_list().into_iter().map(|item| item.get("name").cloned().unwrap_or(item));
                let names = named.filter_map(|item| item.as_str().map(String::from));
                env.extend(names.map(|name| (name.clone(), Node::scalar(line, format!("${{{name}:-}}")))));
            }
            "http_headers" => headers.extend(table(node)?),
            "env_http_headers" => headers.extend(from_variables(layer, &label, node)?),
            "bearer_token_env_var" => {
                headers.push((
                    "Authorization".into(),
                    node.map_texts(&|variable| format!("Bearer ${{{variable}}}")),
                ));
            }
            "oauth" => oauth.extend(table(node)?),
            "scopes" => oauth.push((field, node)),
            "startup_timeout_ms" => {
                let milliseconds = layer.check(Shape::Number(1.0, f64::MAX), &label, node)?;
                let seconds = milliseconds.as_f64().map(|ms| Node::scalar(line, ms / 1000.0));
                fields.extend(seconds.map(|seconds| ("startup_timeout_sec".into(), seconds)));
            }
            "default_tools_approval_mode" => approval(layer, &label, &format!("mcp__{name}"), &node)?,
            "tools" => layer.each_in(&label, node, |layer, tool, node| match node.get("approval_mode") {
                Some(mode) => approval(layer, &label, &format!("mcp__{name}__{tool}"), mode),
                None => Ok(()),
            })?,
            _ => fields.push((field, node.map_texts(&literal))),
        }
    }
    let tables = [("env", env), ("headers", headers), ("oauth", oauth)].into_iter();
    let filled = tables.filter(|(_, members)| !members.is_empty());
    fields.extend(filled.map(|(name, members)| (name.into(), Node::table(line, members))));
    layer.set("mcp_servers", "mcp_servers", Node::table(line, vec![(name.into(), Node::table(line, fields))]))
}

fn approval(layer: &mut Layer, label: &str, rule: &str, mode: &Node) -> Checked {
    let list = match mode.as_str() {
        Some("auto") => return Ok(()),
        Some("approve") => "permissions.allow",
        _ => "permissions.ask",
    };
    layer.set(list, label, Node::scalar(mode.line, rule))
}

fn provider(layer: &mut Layer, id: &str, provider: Node) -> Checked {
    let line = provider.line;
    let mut fields = vec![("api".into(), Node::scalar(line, "responses"))];
    let mut headers = Members::new();
    let query = query(layer, &provider)?;
    for (field, node) in layer.members(&format!("the provider `{id}`"), provider)? {
        let label = format!("model_providers.{id}.{field}");
        match field.as_str() {
            "name" | "query_params" => {}
            "base_url" => fields.push((field, node.map_texts(&|url| literal(&format!("{url}{query}"))))),
            "wire_api" => fields.push(("api".into(), node)),
            "env_key" => fields.push((field, node)),
            "env_http_headers" => headers.extend(from_variables(layer, &label, node)?),
            "http_headers" => {
                for (header, value) in layer.members(&format!("`{label}`"), node)? {
                    if names_a_secret(&header) {
                        layer.ignore(
                            value.line,
                            format!("`{label}.{header}` is a credential, and is not taken"),
                        );
                    } else {
                        headers.push((header, value.map_texts(&literal)));
                    }
                }
            }
            "experimental_bearer_token" | "auth" => {
                layer.ignore(node.line, format!("`{label}` is a credential, and is not taken"));
            }
            _ => layer.ignore_key(&label, &node, false),
        }
    }
    fields.extend((!headers.is_empty()).then(|| ("headers".into(), Node::table(line, headers))));
    layer.set("providers", "model_providers", Node::table(line, vec![(id.into(), Node::table(line, fields))]))
}

/// A provider's `query_params`, as the end of its URL.
fn query(layer: &Layer, provider: &Node) -> Checked<String> {
    let Some(table) = provider.get("query_params").filter(|table| !table.is_empty()) else {
        return Ok(String::new());
    };
    let mut query = url::form_urlencoded::Serializer::new(String::new());
    for (name, value) in layer.members("`query_params`", table.clone())? {
        query.append_pair(&name, value.as_str().unwrap_or_default());
    }
    Ok(format!("?{}", query.finish()))
}
