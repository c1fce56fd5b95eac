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
    /// What else models call it, having been trained on other agents. No rule or hook knows these.
    pub also_called: &'static [&'static str],
    /// Arguments that it reads and its schema does not list. `None` if it names unknown ones itself.
    pub unlisted_arguments: Option<&'static [&'static str]>,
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
    ToolInfo {
        name,
        aliases: &[],
        also_called: &[],
        unlisted_arguments: None,
        judged_as: None,
        verb,
        target,
        listing,
        main_agent_only: false,
    }
}

impl ToolInfo {
    const fn aliases(self, aliases: &'static [&'static str]) -> Self {
        Self { aliases, ..self }
    }

    const fn also_called(self, also_called: &'static [&'static str]) -> Self {
        Self { also_called, ..self }
    }

    const fn also_reads(self, names: &'static [&'static str]) -> Self {
        Self { unlisted_arguments: Some(names), ..self }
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
        tool("read_file", "Read", PathToRead, Always).aliases(&["Read"]).also_called(&[
            "view",
            "view_file",
            "open_file",
            "cat",
            "read_text_file",
            "NotebookRead",
        ]),
        tool("write_file", "Write", PathToWrite, Always).aliases(&["Write"]).also_called(&[
            "create_file",
            "write_to_file",
            "save_file",
            "create",
        ]),
        tool("edit_file", "Edit", PathToWrite, EditsByReplacing).aliases(&["Edit", "edit"]).also_called(&[
            "MultiEdit",
            "NotebookEdit",
            "replace",
            "str_replace",
            "search_replace",
            "replace_string_in_file",
        ]),
        tool("apply_patch", "Edit", PathToWrite, EditsByPatch).judged_as("edit_file").also_called(&["patch"]),
        tool("bash", "Run", Command, Always).aliases(&["Bash", "shell"]).also_called(&[
            "run_shell_command",
            "shell_command",
            "local_shell",
            "exec_command",
            "execute_command",
            "execute_bash",
            "run_command",
            "run_terminal_cmd",
            "run_in_terminal",
            "container.exec",
            "terminal",
            "exec",
            "sh",
        ]),
        tool("job", "Job", OwnState, Always).also_called(&[
            "BashOutput",
            "TaskOutput",
            "KillShell",
            "KillBash",
            "TaskStop",
            "write_stdin",
        ]),
        tool("grep", "Search", PathToRead, Always).aliases(&["Grep"]).also_called(&[
            "grep_search",
            "grep_files",
            "search_file_content",
            "search_files",
            "rg",
            "ripgrep",
        ]),
        tool("glob", "Find", PathToRead, Always).aliases(&["Glob"]).also_called(&[
            "find_files",
            "file_search",
            "glob_file_search",
            "find",
        ]),
        tool("list_dir", "List", PathToRead, Always).also_called(&[
            "LS",
            "list",
            "list_directory",
            "list_files",
        ]),
        tool("todo_write", "Tasks", OwnState, Always).main_agent_only().also_called(&[
            "update_plan",
            "write_todos",
            "update_todo_list",
        ]),
        tool("tool_search", "Find", OwnState, Always),
        tool("tool_call", "Call", OwnState, Always),
        // Since a subagent lacks this one, the tree of agents is one level deep.
        tool("agent", "Agent", OwnState, Always)
            .also_reads(&["subagent_type"])
            .main_agent_only()
            .also_called(&["Task"]),
        tool("skill", "Skill", OwnState, Always).also_reads(&["arguments"]),
        tool("ask_user", "Ask", OwnState, WithPerson)
            .also_reads(&["options"])
            .main_agent_only()
            .also_called(&["AskUserQuestion", "ask_followup_question"]),
        tool("code_search", "Search", Project, OnSearch)
            .also_reads(&[])
            .also_called(&["codebase_search", "semantic_search"]),
        tool("memory", "Memory", OwnState, OnSearch).also_reads(&["note", "query", "text"]),
        tool("submit_plan", "Plan", OwnState, WithPersonOrPlan)
            .also_reads(&["content", "markdown", "text"])
            .main_agent_only()
            .also_called(&["ExitPlanMode"]),
        tool("web_fetch", "Fetch", Url, OnSearch)
            .also_reads(&[])
            .aliases(&["WebFetch"])
            .also_called(&["fetch", "fetch_url"]),
        tool("web_search", "Search", Query, OnSearch)
            .also_reads(&[])
            .aliases(&["WebSearch"])
            .also_called(&["google_web_search", "search_web"]),
        tool("browser", "Browser", Page, OnSearch).also_reads(&["ref", "selector"]),
    ]
};

/// By its name or an alias, in any letter case.
pub fn find(name: &str) -> Option<&'static ToolInfo> {
    let is_meant = |known: &&str| known.eq_ignore_ascii_case(name.trim());
    TOOLS.iter().find(|tool| is_meant(&tool.name) || tool.aliases.iter().any(is_meant))
}

/// The tool that a model means by a name, however it is cased or joined.
pub fn find_called(name: &str) -> Option<&'static ToolInfo> {
    let letters = |name: &str| {
        name.bytes()
            .filter(u8::is_ascii_alphanumeric)
            .map(|byte| byte.to_ascii_lowercase())
            .collect::<Vec<_>>()
    };
    let wanted = letters(bare_name(name));
    let is_meant = |tool: &&ToolInfo| {
        [&[tool.name], tool.aliases, tool.also_called].concat().iter().any(|known| letters(known) == wanted)
    };
    TOOLS.iter().find(|tool| tool.name == name).or_else(|| TOOLS.iter().find(is_meant))
}

/// A name without the namespace or the control token that some models' templates leave on it.
pub fn bare_name(name: &str) -> &str {
    let name = name.split("<|").next().unwrap_or(name).trim();
    ["functions.", "default_api.", "default_api:", "tools."]
        .iter()
        .find_map(|start| name.strip_prefix(start))
        .unwrap_or(name)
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
            for name in [&[tool.name], tool.aliases, tool.also_called].concat() {
                assert_eq!(
                    find_called(&format!("functions.{name}<|channel|>commentary")),
                    Some(tool),
                    "{name}"
                );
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
