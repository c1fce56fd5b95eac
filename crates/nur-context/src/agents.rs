//! Definitions of subagents.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use nur_rule::{RuleText, tools_for_claude_name};

use crate::{
    Found, Places, Problem, Product,
    file::{is_readme, read},
    front_matter::{FrontMatter, split_outside_brackets},
};

const BUNDLED: [&str; 2] = [include_str!("bundled/explore.md"), include_str!("bundled/general.md")];
/// Fields of Claude Code's that restrict nothing.
const UNSUPPORTED: [&str; 7] =
    ["background", "effort", "initialPrompt", "isolation", "mcpServers", "memory", "skills"];

/// A kind of subagent.
#[derive(Clone, Debug, PartialEq)]
pub struct AgentDefinition {
    pub name: String,
    pub description: String,
    /// What it is told of its role.
    pub prompt: String,
    /// The only tools that it may use, if it is limited, by nur's names. One with a pattern is
    /// limited to the calls that match it.
    pub tools: Option<Vec<RuleText>>,
    /// Tools that it may not use, or with a pattern, calls that it may not make.
    pub disallowed_tools: Vec<RuleText>,
    /// It works as in plan mode, and changes nothing.
    pub read_only: bool,
    pub model: Option<String>,
    /// Where its model is, if not with the session's.
    pub provider: Option<String>,
    pub max_turns: Option<u32>,
    /// `None` for a bundled one.
    pub file: Option<PathBuf>,
    pub product: Option<Product>,
}

impl AgentDefinition {
    fn parse(text: &str, file: &Path, problems: &mut Vec<Problem>) -> Result<Self, String> {
        let head = FrontMatter::split(text)?;
        let word = |key| head.list(key).and_then(|words| words.into_iter().next());
        let mut tools = |key| head.list(key).map(|names| tool_list(&names, file, problems)).transpose();
        let is_all = head.list("tools").is_some_and(|names| {
            names
                .iter()
                .any(|name| ["*", "all", "all tools", "inherit"].contains(&name.to_lowercase().as_str()))
        });
        let definition = Self {
            name: head.name(&file.file_stem().unwrap_or_default().to_string_lossy())?,
            description: head.description()?,
            prompt: head.body.into(),
            tools: if is_all { None } else { tools("tools")? },
            disallowed_tools: tools("disallowedTools")?.unwrap_or_default(),
            read_only: head.flag("read-only") == Some(true)
                || word("permissionMode").as_deref() == Some("plan"),
            model: word("model").filter(|model| model != "inherit"),
            provider: word("provider"),
            max_turns: word("maxTurns").and_then(|turns| turns.parse().ok()).filter(|turns| *turns > 0),
            file: None,
            product: None,
        };
        if !head.present(&["hooks"]).is_empty() {
            problems.push(Problem::incomplete(file, "its `hooks` do not run; move them to your settings"));
        }
        if word("permissionMode").is_some_and(|mode| mode != "plan") {
            problems.push(Problem::unsupported(file, "`permissionMode` is not taken, but for `plan`"));
        }
        for key in head.present(&UNSUPPORTED) {
            problems.push(Problem::unsupported(file, format!("`{key}` is not supported")));
        }
        Ok(definition)
    }
}

/// Claude Code's names become nur's. Any other name is kept as it is.
fn tool_list(items: &[String], file: &Path, problems: &mut Vec<Problem>) -> Result<Vec<RuleText>, String> {
    let mut tools = Vec::new();
    for item in items.iter().flat_map(|item| split_outside_brackets(item, char::is_whitespace)) {
        let mut rule: RuleText = item.parse().map_err(|error| format!("its tools include {error}"))?;
        rule.pattern.take_if(|pattern| pattern == "*");
        // nur's own `grep` and `glob` differ from their names only in letter case.
        match tools_for_claude_name(&rule.tool) {
            Some([]) => problems.push(Problem::unsupported(file, format!("nur has no tool like `{item}`"))),
            Some(ours) if rule.tool.starts_with(char::is_uppercase) => {
                tools.extend(ours.iter().map(|tool| RuleText { tool: tool.to_string(), ..rule.clone() }));
            }
            _ => tools.push(rule),
        }
    }
    Ok(tools)
}

/// The bundled subagents, the user's, and those of the project's whose files are `trusted`. A later
/// one replaces its namesake.
pub fn find_agents(places: &Places, trusted: impl Fn(&Path) -> bool) -> Found<Vec<AgentDefinition>> {
    let mut problems = Vec::new();
    let bundled =
        BUNDLED.iter().filter_map(|text| AgentDefinition::parse(text, "".as_ref(), &mut Vec::new()).ok());
    let mut agents: BTreeMap<_, _> = bundled.map(|agent| (agent.name.clone(), agent)).collect();
    let mut add = |folder: Option<PathBuf>, product: Option<Product>, within: Option<&Path>| {
        let files = folder.map(|folder| nur_fs::files_below(&folder.join("agents"), &["md"], within));
        for file in
            files.into_iter().flatten().filter(|file| within.is_none() || file.is_dir() || trusted(file))
        {
            let Some(text) = read(&file, within, &mut problems) else { continue };
            match AgentDefinition::parse(&text, &file, &mut problems) {
                Ok(agent) => {
                    agents.insert(agent.name.clone(), AgentDefinition { file: Some(file), product, ..agent });
                }
                // People keep notes beside their agents.
                Err(reason)
                    if is_readme(&file) || (product.is_some() && !text.trim_start().starts_with("---")) =>
                {
                    problems.push(Problem::unsupported(&file, format!("it is no subagent, since {reason}")));
                }
                Err(reason) => problems.push(Problem::skipped(&file, reason)),
            }
        }
    };
    add(places.claude_home.clone(), Some(Product::Claude), None);
    add(Some(places.data_home.clone()), None, None);
    let chain = places.down_to(&places.cwd);
    for directory in &chain {
        add(
            places.product_folder(directory, Product::Claude),
            Some(Product::Claude),
            places.project.as_deref(),
        );
        add(Some(directory.join(".nur")), None, places.project.as_deref());
    }
    let codex = chain.iter().filter_map(|directory| places.product_folder(directory, Product::Codex));
    for folder in
        codex.chain(places.codex_home.clone()).map(|folder| folder.join("agents")).filter(|it| it.is_dir())
    {
        problems.push(Problem::unsupported(&folder, "Codex's subagents are not supported"));
    }
    Found { value: agents.into_values().collect(), problems }
}
