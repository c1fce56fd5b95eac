//! Claude Code's permission rules, as nur's.

use nur_document::Node;
use nur_rule::{RuleText, tools_for_claude_name};

use crate::{
    read::{Layer, walk::Checked},
    redact::mask_words,
};

/// Adds one rule to the list at `path`, such as `permissions.deny`.
pub(super) fn add(layer: &mut Layer, path: &str, node: &Node) -> Checked {
    let restricts = path != "permissions.allow";
    let Some(text) = node.as_str() else {
        return layer.set(path, path, node.clone());
    };
    // JSON has no comments, so people write them as rules.
    if text.trim().is_empty() || text.trim_start().starts_with(['#', '/']) {
        return Ok(());
    }
    let shown = mask_words(text);
    match translate_rule(text, restricts) {
        Ok(rules) if rules.is_empty() => {
            layer.ignore(node.line, format!("`{shown}` is for a tool that nur lacks"))
        }
        Ok(rules) => layer.set(path, path, Node::list(node.line, rules))?,
        Err(why) if restricts => {
            layer.warn(node.line, format!("the rule `{shown}` is not applied, since {why}"))
        }
        Err(why) => layer.ignore(node.line, format!("the rule `{shown}` is not applied, since {why}")),
    }
    Ok(())
}

/// nur's rules for one of theirs. There are none for a tool that nur has nothing like.
///
/// A rule on paths comes out as `Read:` or `Edit:` with its pattern as written, and is anchored later.
pub(in crate::read) fn translate_rule(text: &str, restricts: bool) -> Result<Vec<String>, &'static str> {
    let text = text.replace(r"\(", "(").replace(r"\)", ")");
    let rule: RuleText =
        text.trim().trim_end_matches("()").parse().map_err(|_| "it is not `Tool` or `Tool(pattern)`")?;
    let pattern = rule.pattern.as_deref().filter(|pattern| !matches!(*pattern, "*" | ":*"));
    let tool = rule.tool.as_str();
    if tool.starts_with("mcp__") || tool.contains('*') {
        let names_a_server = tool.strip_prefix("mcp__").is_some_and(|rest| !rest.starts_with('*'));
        return match pattern {
            Some(_) => Err("nur has no rules on single parameters"),
            None if restricts || names_a_server => Ok(vec![tool.into()]),
            None => Err("an allow rule must name its tool or server"),
        };
    }
    let tools =
        if tool == "net" { &["net"] } else { tools_for_claude_name(tool).ok_or("there is no such tool")? };
    let Some(first) = tools.first().copied() else { return Ok(Vec::new()) };
    let Some(pattern) = pattern else { return Ok(whole_tools(tool, tools)) };
    Ok(vec![match first {
        "bash" if pattern.starts_with("dangerouslyDisableSandbox:") && restricts => "unsandboxed".into(),
        "bash" if pattern.starts_with("run_in_background:") => {
            return Err("nur has no rules on single parameters");
        }
        "read_file" | "grep" | "glob" | "list_dir" => format!("Read:{pattern}"),
        "edit_file" | "write_file" => format!("Edit:{pattern}"),
        "agent" if pattern.contains(':') => return Err("nur has no rules on single parameters"),
        "agent" if pattern.eq_ignore_ascii_case("general-purpose") => "agent:general:*".into(),
        "agent" => format!("agent:{}:*", pattern.to_lowercase()),
        "skill" => {
            let name = pattern.trim_start_matches('/').trim_end_matches(":*").split(' ').next();
            format!("skill:{}", name.unwrap_or_default().to_lowercase())
        }
        _ => format!("{first}:{pattern}"),
    }])
}

fn whole_tools(name: &str, tools: &[&str]) -> Vec<String> {
    let tools = match name {
        // `Edit` stands for every tool that changes a file.
        "Edit" => &["edit_file", "write_file"],
        // nur edits notebooks with its usual tool.
        "NotebookEdit" => &["Edit:*.ipynb"][..],
        "NotebookRead" => &["Read:*.ipynb"],
        "net" => &["web_fetch"],
        "Grep" => tools,
        _ => &tools[..1],
    };
    tools.iter().map(|tool| tool.to_string()).collect()
}
