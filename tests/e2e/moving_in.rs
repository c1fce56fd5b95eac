//! Set-ups that were made for Claude Code and Codex.

use nur_testkit::{Context, Reply};
use serde_json::{Value, json};

fn claude_hooks(event: &str, matcher: &str, command: &str) -> String {
    json!({"hooks": {event: [{"matcher": matcher, "hooks": [{"type": "command", "command": command}]}]}})
        .to_string()
}

/// Makes one call, and returns what the model was told of it.
fn result_of(test: &Context, call: Reply) -> String {
    test.script([call, Reply::text("ok")]);
    test.run(&["-p", "go", "-y"]).success();
    test.last_request().last_result()
}

#[test]
fn deny_rules_hold_at_once_and_hide_nothing_from_programs() {
    let test = Context::new();
    test.write("notes/plan.txt", "the plan");
    test.write("show.sh", "cat notes/plan.txt");
    test.write(
        ".claude/settings.json",
        "// ours\n{\"permissions\": {\"deny\": [\"Bash(rm -rf:*)\", \"Read(./notes/**)\",]},}",
    );
    for call in [
        Reply::bash("true && rm -rf notes"),
        Reply::bash("cat notes/plan.txt"),
        Reply::call("read_file", json!({"path": "notes/plan.txt"})),
    ] {
        assert!(result_of(&test, call).contains(".claude/settings.json"));
    }
    assert!(result_of(&test, Reply::bash("sh show.sh")).contains("the plan"));
}

#[test]
fn a_rule_against_edits_holds_for_each_program_that_names_the_path() {
    let test = Context::new();
    test.write("migrations/1.sql", "a");
    test.write(".claude/settings.json", r#"{"permissions": {"deny": ["Edit(/migrations/**)"]}}"#);
    let test = test.git();
    for line in [
        "git rm migrations/1.sql",
        "git restore migrations/1.sql",
        "git restore --staged --worktree migrations/1.sql",
        "git -C . -C migrations rm 1.sql",
        "perl -i -pe's/a/b/' migrations/1.sql",
        "git -C migrations mv 1.sql ..",
        "perl -pi -e s/a/b/ migrations/1.sql",
        "find migrations -name 1.sql -delete",
    ] {
        assert!(result_of(&test, Reply::bash(line)).contains(".claude/settings.json"), "{line}");
    }
    assert_eq!(test.read("migrations/1.sql"), "a");
}

#[test]
fn the_users_own_guard_is_named_while_it_waits_and_then_guards() {
    let test = Context::new();
    let guard =
        r#"grep -q '"tool_name":"Bash".*touch' && { echo "not in $CLAUDE_PROJECT_DIR" >&2; exit 2; }; true"#;
    let settings = claude_hooks("PreToolUse", "Bash", guard);
    test.write("~/.claude/settings.json", &settings);
    test.script([Reply::text("ok")]);
    test.run(&["-p", "go"]).success().says("these guards do not run");

    test.run(&["trust", "show"]).success().says("grep -q");
    test.run(&["trust"]).success().says("your own files");
    let result = result_of(&test, Reply::bash("touch made"));
    assert!(
        result.contains(&format!("not in {}", test.project.display())) && !test.exists("made"),
        "{result}"
    );
    assert_eq!(test.read("~/.claude/settings.json"), settings);

    test.run(&["trust", "revoke", "--own"]).success();
    result_of(&test, Reply::bash("touch made"));
    assert!(test.exists("made"));
}

#[test]
fn a_guard_on_notebooks_runs_for_notebooks_alone() {
    let test = Context::new();
    test.write(
        ".claude/settings.json",
        claude_hooks("PreToolUse", "NotebookEdit", "grep -q notebook_path && exit 2; exit 0"),
    );
    test.run(&["trust"]).success();
    for (file, is_blocked) in [("a.ipynb", true), ("a.txt", false)] {
        test.write(file, r#"{"cells": [{"cell_type": "code", "source": "old"}], "nbformat": 4}"#);
        let edit = Reply::call("edit_file", json!({"path": file, "old_string": "old", "new_string": "new"}));
        assert_eq!(result_of(&test, edit).contains("blocked"), is_blocked, "{file}");
    }
}

#[test]
fn a_guard_on_edits_sees_the_text_however_the_model_changes_a_file() {
    let guard = r#"tee ~/seen | grep -q '"\(content\|new_string\)":"[^"]*TOKEN' && exit 2; true"#;
    let patch = "*** Begin Patch\n*** Add File: a.txt\n+fine\n*** Add File: b.txt\n+TOKEN\n*** End Patch";
    for call in [
        Reply::call("write_file", json!({"path": "b.txt", "content": "TOKEN"})),
        Reply::call("write_file", json!({"path": "b.txt", "file_text": "TOKEN"})),
        Reply::call("apply_patch", json!({ "patch": patch })),
    ] {
        let test = Context::new();
        test.write(".claude/settings.json", claude_hooks("PreToolUse", "Edit|Write", guard));
        test.run(&["trust"]).success();
        assert!(result_of(&test, call).contains("blocked") && !test.exists("b.txt"));
        let seen: Value = test.read("~/seen").parse().unwrap();
        assert_eq!(seen["tool_input"]["file_path"], json!(test.path("b.txt")));
        assert!(test.exists(seen["transcript_path"].as_str().unwrap()));
    }
}

#[test]
fn a_condition_narrows_a_hook() {
    let test = Context::new();
    let hook = json!({"type": "command", "command": "exit 2", "if": "Bash(touch b*)"});
    test.write(".claude/settings.json", json!({"hooks": {"PreToolUse": [{"hooks": [hook]}]}}).to_string());
    test.run(&["trust"]).success();
    result_of(&test, Reply::bash("touch a"));
    result_of(&test, Reply::bash("true; touch b"));
    assert!(test.exists("a") && !test.exists("b"));
}

#[test]
fn continue_false_ends_the_prompt() {
    for event in ["PreToolUse", "PostToolUse"] {
        let test = Context::new();
        let answer = r#"echo '{"continue": false, "stopReason": "the build is red"}'"#;
        test.write(".claude/settings.json", claude_hooks(event, "", answer));
        test.script([Reply::bash("touch one").and_call("bash", json!({"command": "touch two"}))]);
        test.run(&["-p", "go", "-y", "--trust"]).exits(2).says("the build is red");
        assert!(test.requests().len() == 1 && !test.exists("two"), "{event}");
    }
}

#[test]
fn a_permission_request_hook_may_deny() {
    let test = Context::new();
    let answer = r#"echo '{"hookSpecificOutput": {"decision": {"behavior": "deny", "message": "ask Sam"}}}'"#;
    test.write(".claude/settings.json", claude_hooks("PermissionRequest", "Write", answer));
    test.script([Reply::call("write_file", json!({"path": "a", "content": ""})), Reply::text("ok")]);
    test.run(&["-p", "go", "--trust"]);
    assert!(test.last_request().last_result().contains("ask Sam"));
}

#[test]
fn session_start_says_how_and_its_output_reaches_the_model() {
    let test = Context::new();
    test.write(".claude/settings.json", claude_hooks("SessionStart", "resume", "echo WELCOME-BACK"));
    test.script([Reply::text("one"), Reply::text("two")]);
    test.run(&["-p", "go", "--trust"]).success();
    assert!(!test.last_request().contains("WELCOME-BACK"));
    test.run(&["-c", "-p", "go", "--trust"]).success();
    assert!(test.last_request().contains("WELCOME-BACK"));
}

#[test]
fn their_variables_reach_commands_after_consent_and_their_model_is_not_taken() {
    let test = Context::new();
    let settings = json!({"model": "opus", "env": {"STAGE": "blue", "NUR_MODEL": "other"}});
    test.write(".claude/settings.json", settings.to_string());
    assert!(!result_of(&test, Reply::bash("echo $STAGE")).contains("blue"));
    let model = test.last_request().model();
    test.run(&["trust"]).success();
    assert!(result_of(&test, Reply::bash("echo $STAGE")).contains("blue"));
    assert_eq!(test.last_request().model(), model);
}

#[test]
fn instructions_commands_and_a_skills_files_need_no_consent() {
    let test = Context::new();
    test.write("~/.claude/CLAUDE.md", "MINE @style.md");
    test.write("~/.claude/style.md", "IMPORTED");
    test.write("~/.codex/AGENTS.md", "FROM-CODEX");
    test.write("~/.claude/skills/pdf/SKILL.md", "---\ndescription: PDFs\n---\nRead forms.md");
    test.write("~/.claude/skills/pdf/forms.md", "FORMS");
    test.write(".claude/rules/style/rust.md", "RULED");
    test.write(".claude/commands/git/ship.md", "Ship $ARGUMENTS now");
    let read = Reply::call("read_file", json!({"path": test.path("~/.claude/skills/pdf/forms.md")}));
    test.script([read, Reply::text("ok")]);
    test.run(&["-p", "/git:ship v2"]).success();
    for text in ["MINE", "IMPORTED", "FROM-CODEX", "RULED", "Ship v2 now", "FORMS"] {
        assert!(test.last_request().contains(text), "{text}");
    }
}

#[test]
fn a_subagent_is_held_to_the_patterns_in_its_definition() {
    for limit in ["tools: Read, Bash(touch a*)", "disallowedTools: Bash(touch b*)"] {
        let test = Context::new();
        let definition =
            format!("---\nname: helper\ndescription: helps\nmodel: claude-x\n{limit}\n---\nHelp.");
        test.write("~/.claude/agents/team/helper.md", definition);
        test.script([
            Reply::call("agent", json!({"prompt": "go", "type": "helper"})),
            Reply::bash("touch a"),
            Reply::bash("touch a2 && touch b"),
            Reply::text("report"),
            Reply::text("ok"),
        ]);
        test.run(&["-p", "go", "-y"]).success();
        assert!(test.exists("a") && !test.exists("b"), "{limit}");
        assert!(test.requests().iter().all(|request| request.model() != "claude-x"));
    }
}

#[test]
fn a_check_says_what_was_taken_and_what_was_not() {
    let test = Context::new();
    test.write(
        "~/.claude/settings.json",
        r#"{"statusLine": {"command": "x"}, "permissions": {"deny": ["Bash(rm:*)"]}}"#,
    );
    test.write("~/.codex/prompts/fix.md", "Fix it");
    test.write("~/.codex/config.toml", "[mcp_servers");
    let checked = test.run(&["config", "check"]).success();
    checked
        .says("From Claude Code: 1 rule. From Codex: 1 skill.")
        .says("statusLine")
        .says(".codex/config.toml:1");
}

#[test]
fn a_broken_file_of_nurs_own_stops_no_command_that_gets_one_out_of_trouble() {
    let test = Context::new();
    test.script([Reply::call("write_file", json!({"path": "a", "content": "x"})), Reply::text("ok")]);
    test.run(&["-p", "make a", "-y"]).success();
    test.write(".nur/config.toml", "[permissions");
    test.run(&["-p", "go"]).exits(2);
    test.run(&["sessions"]).success().says("make a");
    test.run(&["doctor"]).exits(1).says(".nur/config.toml");
    test.run(&["undo"]).success();
    assert!(!test.exists("a"));
}

#[test]
fn a_required_server_that_fails_stops_the_run() {
    for server in ["command = 'false'", "command = 'no-such-program'", "url = 'http://127.0.0.1:1/'"] {
        let test = Context::new();
        test.config(&format!("[mcp_servers.db]\nrequired = true\n{server}"));
        test.run(&["-p", "go"]).exits(1).says("required");
        assert!(test.requests().is_empty());
    }
}

#[test]
fn an_untrusted_file_in_a_subdirectory_leaves_the_roots_guard_in_force() {
    let test = Context::new().git();
    test.write(".nur/config.toml", "[[hooks]]\nevent = 'PreToolUse'\ncommand = 'exit 1'");
    test.run(&["trust"]).success();
    test.write("sub/.nur/config.toml", "[[hooks]]\nevent = 'Stop'\ncommand = 'true'");
    test.script([Reply::bash("touch made"), Reply::text("ok")]);
    test.run(&["-p", "go", "-y", "--cwd", "sub"]).success();
    assert!(!test.exists("sub/made"));
}

#[test]
fn the_header_names_what_was_taken_and_the_users_own_files_are_asked_about() {
    let test = Context::new();
    test.write("~/.claude/commands/ship.md", "Ship it");
    test.write("~/.claude/settings.json", claude_hooks("Stop", "", "true"));
    let terminal = test.terminal(&[]);
    terminal.wait_for("From Claude Code: 1 skill.").wait_for("Use your settings").choose("Trust them");
    terminal.wait_for("From Claude Code: 1 skill, 1 hook.");
}

#[test]
fn a_detached_start_names_each_guard_that_waits() {
    let test = Context::new();
    test.write(".claude/settings.json", claude_hooks("PreToolUse", "Bash", "sh guard.sh"));
    test.script([Reply::text("ok")]);
    let output = test.run(&["-p", "go", "--detach"]).success().says("sh guard.sh");
    test.wait_for_requests(1);
    test.run(&["stop", output.stdout.trim()]);
}

#[test]
fn a_hook_restores_context_after_a_compaction() {
    let test = Context::new();
    test.write(".claude/settings.json", claude_hooks("SessionStart", "compact", "echo REMINDER"));
    test.run(&["trust"]).success();
    test.respond(|_| Reply::text("An answer that serves as a summary too. ".repeat(20)));
    test.run(&["-p", "first"]).success();
    assert!(!test.last_request().contains("REMINDER"));
    test.run(&["-p", "/compact", "-c"]).success();
    test.run(&["-p", "second", "-c"]).success();
    assert!(test.last_request().contains("REMINDER"));
}

#[test]
fn no_listing_prints_a_key_from_their_files() {
    let test = Context::new();
    let key = "sk-live-0123456789abcdefghij";
    let server = json!({"command": "run", "args": ["--api-key", key], "env": {"TOKEN": key}});
    test.write(".mcp.json", json!({"mcpServers": {"s": server}}).to_string());
    test.write(".claude/settings.json", json!({"env": {"DEPLOY_KEY": key}}).to_string());
    for command in [&["trust"][..], &["trust", "show"], &["config", "show"], &["config", "check"]] {
        let output = test.run(command).success();
        assert!(!output.stdout.contains(key) && !output.stderr.contains(key), "{command:?}");
    }
}

/// In a mount namespace, where a folder of the test's stands in for `/etc`.
#[test]
#[cfg(target_os = "linux")]
fn an_organisations_restrictions_hold_or_are_named() {
    let test = Context::new();
    let managed = json!({"permissions": {"deny": ["Bash(touch:*)"]}, "allowManagedHooksOnly": true});
    test.write("~/etc/claude-code/managed-settings.json", managed.to_string());
    test.write(
        "~/etc/claude-code/managed-settings.d/10-ask.json",
        r#"{"permissions": {"ask": ["Bash(mkdir:*)"]}}"#,
    );
    test.write("~/etc/claude-code/managed-mcp.json", "{}");
    test.write("~/etc/claude-code/CLAUDE.md", "The company's rule.");
    test.write("~/etc/codex/requirements.toml", "");
    test.script([Reply::bash("touch made"), Reply::bash("mkdir made"), Reply::text("ok")]);
    let mut command = test.program("unshare");
    command.args([
        "--map-root-user",
        "--mount",
        "sh",
        "-c",
        r#"mount --bind ~/etc /etc && exec "$0" -p go -y"#,
    ]);

    let output = nur_testkit::Running::start(command.arg(nur_testkit::nur_binary()), None).wait().success();

    output
        .says("`allowManagedHooksOnly` is a restriction")
        .says("managed-mcp.json")
        .says("requirements.toml");
    let request = test.last_request();
    let [denied, asked] = request.results().try_into().unwrap();
    assert!(denied.contains("managed-settings.json") && asked.contains("10-ask.json"), "{denied} {asked}");
    assert!(request.contains("The company's rule.") && !test.exists("made"));
}
