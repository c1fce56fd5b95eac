//! The one list of nur's own tools: what each is called, what else people call it, and how it is
//! shown. Rules, hooks, the gate and the list that a model is sent all read it.
//!
//! ```
//! let tool = nur_registry::find("Bash").unwrap();
//! assert_eq!((tool.name, tool.verb), ("bash", "Run"));
//! ```

#![forbid(unsafe_code)]

/// The start of the name of every tool that an MCP server provides.
pub const MCP_PREFIX: &str = "mcp__";

/// One of nur's own tools.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ToolInfo {
    pub name: &'static str,
    /// What rules, hooks and definitions that were written for other agents call it.
    pub aliases: &'static [&'static str],
    /// The tool whose rules and hooks cover this one too, if it is not itself.
    pub judged_as: Option<&'static str>,
    /// What a view calls its work.
    pub verb: &'static str,
    pub target: Target,
    pub listing: Listing,
    /// Whether it belongs to the conversation with the person, and so to no subagent.
    pub main_agent_only: bool,
}

/// What a tool's subject is, and so what the pattern of a rule on it is matched against.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    Command,
    PathToRead,
    PathToWrite,
    /// A query that reads the whole project.
    Project,
    Url,
    /// A query for a service, which changes nothing.
    Query,
    /// A URL, or an action on the page that is open.
    Page,
    /// Nothing but the agent's own state.
    OwnState,
}

/// When a request lists a tool. One that is left out is found with `tool_search`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Listing {
    Always,
    /// Of the two ways to edit a file, a request lists the one that the model was trained on.
    EditsByReplacing,
    EditsByPatch,
    /// When somebody can answer.
    WithPerson,
    /// When somebody can answer, or in plan mode.
    WithPersonOrPlan,
    OnSearch,
}

const fn tool(name: &'static str, verb: &'static str, target: Target, listing: Listing) -> ToolInfo {
    ToolInfo { name, aliases: &[], judged_as: None, verb, target, listing, main_agent_only: false }
}

impl ToolInfo {
    const fn aliases(self, aliases: &'static [&'static str]) -> Self {
        Self { aliases, ..self }
    }

    const fn judged_as(self, other: &'static str) -> Self {
        Self { judged_as: Some(other), ..self }
    }

    const fn main_agent_only(self) -> Self {
        Self { main_agent_only: true, ..self }
    }

    /// The name under which rules know it.
    pub fn rule_name(&self) -> &'static str {
        self.judged_as.unwrap_or(self.name)
    }
}

pub static TOOLS: &[ToolInfo] = {
    use Listing::*;
    use Target::*;
    &[
        tool("read_file", "Read", PathToRead, Always).aliases(&["Read"]),
        tool("write_file", "Write", PathToWrite, Always).aliases(&["Write"]),
        tool("edit_file", "Edit", PathToWrite, EditsByReplacing).aliases(&["Edit", "edit"]),
        tool("apply_patch", "Edit", PathToWrite, EditsByPatch).judged_as("edit_file"),
        tool("bash", "Run", Command, Always).aliases(&["Bash", "shell"]),
        tool("job", "Job", OwnState, Always),
        tool("grep", "Search", PathToRead, Always).aliases(&["Grep"]),
        tool("glob", "Find", PathToRead, Always).aliases(&["Glob"]),
        tool("list_dir", "List", PathToRead, Always),
        tool("todo_write", "Tasks", OwnState, Always).main_agent_only(),
        tool("tool_search", "Find", OwnState, Always),
        tool("tool_call", "Call", OwnState, Always),
        // Since a subagent lacks this one, the tree of agents is one level deep.
        tool("agent", "Agent", OwnState, Always).main_agent_only(),
        tool("skill", "Skill", OwnState, Always),
        tool("ask_user", "Ask", OwnState, WithPerson).main_agent_only(),
        tool("code_search", "Search", Project, OnSearch),
        tool("memory", "Memory", OwnState, OnSearch),
        tool("submit_plan", "Plan", OwnState, WithPersonOrPlan).main_agent_only(),
        tool("web_fetch", "Fetch", Url, OnSearch).aliases(&["WebFetch"]),
        tool("web_search", "Search", Query, OnSearch).aliases(&["WebSearch"]),
        tool("browser", "Browser", Page, OnSearch),
    ]
};

/// By its name or an alias, in any letter case.
pub fn find(name: &str) -> Option<&'static ToolInfo> {
    let is_meant = |known: &&str| known.eq_ignore_ascii_case(name.trim());
    TOOLS.iter().find(|tool| is_meant(&tool.name) || tool.aliases.iter().any(is_meant))
}

/// Every name that a rule or a hook's matcher may use for a tool. Empty for one that is not nur's.
pub fn names_of(name: &str) -> Vec<&'static str> {
    let rule_name = find(name).map(ToolInfo::rule_name);
    let family = TOOLS.iter().filter(|tool| Some(tool.rule_name()) == rule_name);
    family.flat_map(|tool| [&[tool.name], tool.aliases].concat()).collect()
}

/// What a view calls the work of any tool, an MCP server's included.
pub fn verb(name: &str) -> String {
    match find(name) {
        Some(tool) => tool.verb.into(),
        None => name.trim_start_matches(MCP_PREFIX).replace("__", ": "),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_name_means_two_tools() {
        for tool in TOOLS {
            for name in [&[tool.name], tool.aliases].concat() {
                assert_eq!(find(&name.to_uppercase()), Some(tool), "{name}");
            }
        }
    }

    #[test]
    fn both_ways_to_edit_share_their_names() {
        assert_eq!(names_of("apply_patch"), names_of("Edit"));
        assert!(names_of("apply_patch").contains(&"edit_file"));
        assert_eq!(verb("mcp__notes__find"), "notes: find");
    }
}
