//! Hooks as a map from each event to its matchers and their actions. Lurus, Claude Code and Codex
//! share this form. The last two also share the units and the fields.

use nur_document::{Members, Node};

use super::{Layer, claude, walk::Checked};
use crate::{HookEvent, literal, schema::Shape};

/// Their events at which a hook can refuse something, and that nur does not have.
const ABSENT_GUARDS: [&str; 3] = ["UserPromptExpansion", "PostToolBatch", "Elicitation"];
const THEIR_OTHER_EVENTS: &[&str] = &[
    "ConfigChange",
    "CwdChanged",
    "DirectoryAdded",
    "ElicitationResult",
    "FileChanged",
    "InstructionsLoaded",
    "MessageDisplay",
    "PermissionDenied",
    "PostCompact",
    "Setup",
    "StopFailure",
    "TaskCompleted",
    "TaskCreated",
    "TeammateIdle",
    "WorktreeCreate",
    "WorktreeRemove",
];
const FIELDS: [&str; 6] = ["type", "command", "url", "method", "headers", "timeout"];

/// A member at the top of a `hooks.json`, which may or may not have `hooks` around its events.
pub(super) fn file(layer: &mut Layer, name: &str, node: Node) -> Checked {
    match name {
        "$schema" | "description" => Ok(()),
        "hooks" => layer.each_in(name, node, event),
        _ => event(layer, name, node),
    }
}

pub(super) fn event(layer: &mut Layer, name: &str, node: Node) -> Checked {
    let is_comment = name.starts_with(['_', '/', '$']) || name == "description";
    if node.is_empty() || is_comment {
        return Ok(());
    }
    if ABSENT_GUARDS.contains(&name) {
        layer.warn(node.line, format!("nur has no `{name}` event, so its hooks do not run"));
        return Ok(());
    }
    if THEIR_OTHER_EVENTS.contains(&name) {
        layer.ignore(node.line, format!("nur has no `{name}` event, so its hooks do not run"));
        return Ok(());
    }
    let event = name.parse().map_err(|cause| layer.problem(node.line, format!("a hook's event {cause}")))?;
    for node in node.into_list() {
        let outcome = group(layer, event, node);
        layer.tolerate(outcome)?;
    }
    Ok(())
}

/// A matcher and its actions. People also write an action directly in place of the two.
fn group(layer: &mut Layer, event: HookEvent, node: Node) -> Checked {
    let mut shared = vec![("event".into(), Node::scalar(node.line, event.as_str()))];
    if let Some(matcher) = node.get("matcher").filter(|matcher| !matcher.is_empty()) {
        let is_unused = matches!(event, HookEvent::UserPromptSubmit | HookEvent::Stop);
        if !layer.format.is_taken_in_part() {
            shared.push(("matcher".into(), matcher.clone()));
        } else if !is_unused {
            shared.push(("matcher".into(), matcher.clone().map_texts(&whole_name_matcher)));
        }
    }
    let mut actions = Vec::new();
    if node.get("hooks").is_none() {
        actions.push(node);
    } else {
        for (name, node) in layer.members(&format!("`{event}`"), node)? {
            match name.as_str() {
                "matcher" => {}
                "hooks" => actions.extend(node.into_list()),
                _ => layer.unknown((event.as_str(), &name, node.line), ["matcher", "hooks"], true)?,
            }
        }
    }
    for node in actions {
        let outcome = action(layer, event, shared.clone(), node);
        layer.tolerate(outcome)?;
    }
    Ok(())
}

/// Their matcher is a list of names, or else an expression that may match any part of one.
fn whole_name_matcher(matcher: &str) -> String {
    let matcher = matcher.trim();
    if matcher == "*" {
        matcher.into()
    } else if matcher.chars().all(|c| c.is_alphanumeric() || c.is_whitespace() || "_-,|".contains(c)) {
        matcher.split([',', '|']).map(str::trim).collect::<Vec<_>>().join("|")
    } else {
        format!(".*(?:{matcher}).*")
    }
}

fn action(layer: &mut Layer, event: HookEvent, mut hook: Members, action: Node) -> Checked {
    let line = action.line;
    let is_theirs = layer.format.is_taken_in_part();
    if let Some(kind @ ("prompt" | "agent" | "mcp_tool")) = action.get("type").and_then(Node::as_str) {
        layer.warn(
            line,
            format!("nur has no hooks of the type `{kind}`, so this `{event}` hook does not run"),
        );
        return Ok(());
    }
    if is_theirs {
        let seconds = match event {
            HookEvent::SessionEnd => 1.5,
            HookEvent::UserPromptSubmit => 30.0,
            _ => 600.0,
        };
        hook.push(("timeout_sec".into(), Node::scalar(line, seconds)));
    }
    let mut needed = None;
    for (name, node) in layer.members(&format!("`{event}.hooks`"), action.clone())? {
        match name.as_str() {
            "type" => {
                let kinds = Shape::Choice(&[&["command"], &["http"]]);
                let kind = layer.check(kinds, &format!("{event}.type"), node)?;
                needed = Some(if kind == "http" { "url" } else { "command" });
            }
            "matcher" => {}
            _ if is_theirs => hook.extend(their_field(layer, event, &action, name, node)?),
            "timeout" => hook.push(("timeout_ms".into(), node)),
            field if FIELDS.contains(&field) => hook.push((name, node)),
            _ => layer.unknown((event.as_str(), &name, node.line), FIELDS, true)?,
        }
    }
    if let Some(field) = needed.filter(|field| hook.iter().all(|(name, _)| name != field)) {
        return Err(layer.problem(line, format!("a `{event}` hook of this `type` needs a `{field}`")));
    }
    layer.set("hooks", event.as_str(), Node::table(line, hook))
}

/// One field of an action of Claude Code's or Codex's, as nur's.
fn their_field(
    layer: &mut Layer,
    event: HookEvent,
    action: &Node,
    name: String,
    node: Node,
) -> Checked<Option<(String, Node)>> {
    let line = node.line;
    let listed = |field| action.get(field).map(Node::texts);
    Ok(Some(match name.as_str() {
        "command" => match listed("args") {
            Some(arguments) => (name, node.map_texts(&|program| shell_line(program, &arguments))),
            None => (name, node),
        },
        "url" => (name, node.map_texts(&literal)),
        "headers" => {
            let allowed = listed("allowedEnvVars").unwrap_or_default();
            (name, node.map_texts(&|value| with_variables(value, &allowed)))
        }
        // Many write milliseconds here, which is longer than any limit.
        "timeout" | "timeoutSec" => {
            let seconds = layer.check(Shape::Number(0.0, f64::MAX), &format!("{event}.{name}"), node)?;
            let Some(seconds) = seconds.as_f64().filter(|seconds| *seconds > 0.0) else { return Ok(None) };
            ("timeout_sec".into(), Node::scalar(line, seconds.clamp(0.001, 86_400.0)))
        }
        "async" | "asyncRewake" if node.as_bool() == Some(true) => ("async".into(), node),
        // A condition that cannot be used is left off, so that the hook runs too often and not too seldom.
        "if" => match claude::translate_rule(node.as_str().unwrap_or_default(), true) {
            Ok(rules) if !rules.is_empty() => (name, Node::list(line, rules)),
            _ => {
                layer.warn(
                    line,
                    format!("this `if` is not understood, so the `{event}` hook runs without it"),
                );
                return Ok(None);
            }
        },
        "shell" if node.as_str() == Some("powershell") => {
            return Err(layer.problem(line, format!("this `{event}` hook needs PowerShell")));
        }
        "args" | "allowedEnvVars" | "async" | "asyncRewake" | "shell" | "statusMessage" | "once" => {
            return Ok(None);
        }
        _ => {
            layer.ignore(line, format!("`{event}.{name}` is not supported"));
            return Ok(None);
        }
    }))
}

/// A program and its arguments as one line, in which only the project's directory is filled in.
fn shell_line(program: &str, arguments: &[&str]) -> String {
    let quote = |text: &str| {
        if text.is_empty() { String::new() } else { shlex::try_quote(text).unwrap_or_default().into() }
    };
    let word = |word: &&str| {
        let quoted = word
            .split("${CLAUDE_PROJECT_DIR}")
            .map(quote)
            .collect::<Vec<_>>()
            .join("\"$CLAUDE_PROJECT_DIR\"");
        if quoted.is_empty() { "''".into() } else { quoted }
    };
    [program].iter().chain(arguments).map(word).collect::<Vec<_>>().join(" ")
}

/// A header's value in which only the `allowed` variables are filled in.
fn with_variables(value: &str, allowed: &[&str]) -> String {
    allowed.iter().fold(literal(value), |value, name| {
        let placeholder = format!("${{{name}}}");
        value.replace(&literal(&placeholder), &placeholder).replace(&format!("${name}"), &placeholder)
    })
}
