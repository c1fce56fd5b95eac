//! Claude Code's names for tools, which its rules, hooks and subagents use.

/// Each of their names, with the tools of nur's that do its job. The usual name comes first.
const NAMES: &[(&str, &[&str])] = &[
    ("Bash", &["bash", "job"]),
    ("Read", &["read_file"]),
    ("Edit", &["edit_file", "apply_patch"]),
    ("Write", &["write_file"]),
    ("Grep", &["grep", "code_search"]),
    ("Glob", &["glob"]),
    ("LS", &["list_dir"]),
    ("WebFetch", &["web_fetch"]),
    ("WebSearch", &["web_search"]),
    ("Agent", &["agent"]),
    ("Skill", &["skill"]),
    ("TodoWrite", &["todo_write"]),
    ("AskUserQuestion", &["ask_user"]),
    ("ExitPlanMode", &["submit_plan"]),
    ("ToolSearch", &["tool_search"]),
    ("MultiEdit", &["edit_file", "apply_patch"]),
    ("NotebookEdit", &["edit_file"]),
    ("NotebookRead", &["read_file"]),
    ("Task", &["agent"]),
    ("SlashCommand", &["skill"]),
    ("BashOutput", &["job"]),
    ("KillShell", &["job"]),
    ("KillBash", &["job"]),
    ("TaskOutput", &["job"]),
    ("TaskStop", &["job"]),
];

/// Their tools that nur has nothing like.
const ABSENT: &[&str] = &[
    "Artifact",
    "CronCreate",
    "CronDelete",
    "CronList",
    "EnterPlanMode",
    "EnterWorktree",
    "ExitWorktree",
    "ListMcpResourcesTool",
    "LSP",
    "Monitor",
    "PowerShell",
    "PushNotification",
    "ReadMcpResourceTool",
    "RemoteTrigger",
    "ScheduleWakeup",
    "SendMessage",
    "TaskCreate",
    "TaskGet",
    "TaskList",
    "TaskUpdate",
    "TeamCreate",
    "TeamDelete",
    "TodoRead",
    "Workflow",
];

/// nur's tools for one of their names, in any letter case. It is empty for a tool that nur has
/// nothing like, and `None` for a name that is not theirs.
pub fn tools_for_claude_name(name: &str) -> Option<&'static [&'static str]> {
    let known = NAMES.iter().find(|(theirs, _)| theirs.eq_ignore_ascii_case(name)).map(|(_, ours)| *ours);
    known.or_else(|| ABSENT.iter().any(|absent| absent.eq_ignore_ascii_case(name)).then_some(&[]))
}

/// Their names for one of nur's tools, the usual one first.
pub fn claude_names(tool: &str) -> impl Iterator<Item = &'static str> {
    NAMES.iter().filter(move |(_, ours)| ours.contains(&tool)).map(|(theirs, _)| *theirs)
}
