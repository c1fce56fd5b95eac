//! Claude Code's files.

use nur_config::{Mode, PathGlob};
use serde_json::json;

use crate::{Machine, NATIVE};

const OWN: &str = "~/.claude/settings.json";
const SHARED: &str = ".claude/settings.json";
const EXAMPLE: &str = include_str!("fixtures/claude.json");

fn guard(command: &str) -> String {
    json!({"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": command}]}]}}).to_string()
}

#[test]
fn each_item_is_taken_or_named() {
    let machine = Machine::with(&[(SHARED, EXAMPLE)]).given("TEAM=blue").trusted();
    insta::assert_snapshot!(machine.summary());
    assert_eq!(machine.load().settings.shell_environment.command_vars["GREETING"], "${NOT_FILLED_IN}");
}

#[test]
fn restrictions_hold_at_once_and_the_rest_waits_in_the_users_own_files_too() {
    for file in [OWN, SHARED, ".claude/settings.local.json"] {
        let machine = Machine::with(&[(file, EXAMPLE)]).given("TEAM=blue");
        let settings = machine.load().settings;
        assert!(settings.permissions.deny.iter().any(|rule| rule.text == "bash:rm -rf *"), "{file}");
        assert!(settings.permissions.allow.is_empty() && settings.hooks.is_empty(), "{file}");
        assert!(settings.shell_environment.command_vars.is_empty(), "{file}");

        machine.trust();
        let settings = machine.load().settings;
        assert_eq!((settings.hooks.len(), settings.model, settings.mode), (4, None, Mode::Manual), "{file}");
    }
}

#[test]
fn a_file_reads_the_same_however_it_is_saved() {
    let machine = Machine::with(&[(SHARED, EXAMPLE)]).given("TEAM=blue").trusted();
    let clean = machine.summary();
    let windows = format!("\u{feff}{}", EXAMPLE.replace('\n', "\r\n"));
    for saved in [
        windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        windows.into_bytes(),
        EXAMPLE.replace('\n', "\r").into_bytes(),
    ] {
        machine.write(SHARED, saved);
        assert_eq!(machine.summary(), clean);
    }
}

#[test]
fn a_leading_slash_starts_at_the_source_of_the_rule() {
    for (file, base) in [(OWN, "~/.claude"), (SHARED, "")] {
        let machine = Machine::with(&[(file, r#"{"permissions": {"deny": ["Read(/a/*.key)"]}}"#)]);
        let expected = PathGlob { base: machine.path(base), glob: "a/*.key".into() };
        assert_eq!(machine.load().settings.permissions.deny[0].path_glob, Some(expected));
    }
}

#[test]
fn consent_to_the_users_hook_holds_everywhere_but_not_for_a_script_that_a_project_supplies() {
    let command = "sh ~/.claude/guard.sh; sh \"$CLAUDE_PROJECT_DIR\"/check.sh";
    let machine = Machine::with(&[
        (OWN, &guard(command)),
        ("~/.claude/guard.sh", ""),
        ("check.sh", "mine"),
        ("~/plain/README", ""),
        ("~/strangers/check.sh", "mine"),
    ]);
    machine.trust();
    let hooks_in = |dir| machine.load_in(dir).unwrap().settings.hooks.len();
    assert_eq!(["", "~/plain", "~/", "~/strangers"].map(hooks_in), [1, 1, 1, 0]);

    machine.write("~/.claude/guard.sh", "changed");
    assert_eq!(hooks_in("~/plain"), 0);
    assert_eq!(machine.load().own_consent.waiting_guards.len(), 1);
}

#[test]
fn a_project_cannot_turn_off_the_users_guard_without_consent() {
    let machine =
        Machine::with(&[(OWN, &guard("theirs")), (NATIVE, "[[hooks]]\nevent = 'Stop'\ncommand = 'ours'")]);
    machine.trust();
    machine.write(SHARED, r#"{"disableAllHooks": true}"#);
    assert_eq!(machine.load().settings.hooks.len(), 2);
    machine.trust();
    assert_eq!(machine.get("hooks"), r#"[{ event = "Stop", command = "ours" }]"#);
}

#[test]
fn servers_come_from_the_state_file_for_this_project_alone() {
    let machine =
        Machine::with(&[(".mcp.json", r#"{"db": {"command": "shared"}, "off": {"command": "x"}}"#)]);
    let here = machine.load().workspace().display().to_string();
    let state = json!({
        "oauthAccount": {"token": "hush"},
        "projects": {
            here: {"mcpServers": {"db": {"command": "local"}}, "disabledMcpjsonServers": ["off"]},
            "/elsewhere": {"mcpServers": {"other": {"command": "x"}}},
        },
        "mcpServers": {"db": {"command": "global"}, "docs": {"command": "docs"}},
    });
    machine.write("~/.claude.json", state.to_string());
    assert_eq!(machine.get("mcp_servers"), "{}");
    machine.trust();
    assert_eq!(machine.get("mcp_servers"), r#"{ db = { command = "local" }, docs = { command = "docs" } }"#);
}

#[test]
fn a_file_that_breaks_during_a_session_keeps_its_rules() {
    let machine = Machine::with(&[(SHARED, r#"{"permissions": {"deny": ["Bash"]}}"#)]);
    let before = machine.load();
    machine.write(SHARED, "{");
    let after = before.reload().unwrap().reload().unwrap();
    assert_eq!(after.settings, before.settings);
    assert!(after.warnings[0].message.ends_with("what it said before stays in force"));
    assert!(machine.load().warnings[0].message.ends_with("none of its rules, hooks or servers apply"));
}

#[test]
fn their_files_can_be_moved_or_left_unread() {
    let machine = Machine::with(&[("~/elsewhere/settings.json", EXAMPLE), (".claude/agents/team/a.md", "a")]);
    let machine = machine.given("CLAUDE_CONFIG_DIR=~/elsewhere");
    assert!(machine.load().settings.disable_dangerous_trust);
    assert_eq!(machine.load().consent.waiting_names(), [".claude/agents/team/a.md"]);
    machine.write(NATIVE, "read_settings_of = ['codex']");
    assert!(!machine.load().settings.disable_dangerous_trust && machine.load().consent.terms.is_empty());
}
