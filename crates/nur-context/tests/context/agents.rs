use nur_context::{AgentDefinition, find_agents};

use crate::Machine;

fn agent(fields: &str) -> AgentDefinition {
    let text = format!("---\nname: helper\ndescription: Helps\n{fields}\n---\nHelp.");
    let machine = Machine::with(&[("~/.claude/agents/team/any.md", &text)]);
    find_agents(&machine.places, |_| false).value.into_iter().find(|agent| agent.name == "helper").unwrap()
}

fn names(rules: &[nur_rule::RuleText]) -> String {
    rules.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
}

#[test]
fn their_tool_names_become_nurs() {
    for (fields, expected) in [
        ("tools: Read, MultiEdit, LS", Some("read_file, edit_file, apply_patch, list_dir")),
        ("tools:\n  - \"Glob\"  # names only\n  - mcp__db__query", Some("glob, mcp__db__query")),
        ("tools: [Bash(git diff:*), TodoRead]", Some("bash:git diff *, job:git diff *")),
        ("tools: read_file grep", Some("read_file, grep")),
        ("tools: []", Some("")),
        ("tools: '*'", None),
        ("tools:", None),
    ] {
        assert_eq!(agent(fields).tools.as_deref().map(names).as_deref(), expected, "{fields}");
    }
}

#[test]
fn each_restriction_is_read() {
    for key in ["disallowedTools", "disallowed-tools"] {
        assert_eq!(names(&agent(&format!("{key}: Write, Bash")).disallowed_tools), "write_file, bash, job");
    }
    let planner = agent("permissionMode: plan\nmaxTurns: 5");
    assert_eq!((planner.read_only, planner.max_turns), (true, Some(5)));
}

#[test]
fn a_projects_agents_count_only_once_trusted() {
    let machine = Machine::with(&[
        (".claude/agents/a.md", "---\ndescription: A\n---\n"),
        (".nur/agents/deep/b.md", "---\ndescription: B\n---\n"),
    ]);
    let count = |trusted| {
        find_agents(&machine.places, |_| trusted).value.iter().filter(|agent| agent.file.is_some()).count()
    };
    assert_eq!([count(false), count(true)], [0, 2]);
}
