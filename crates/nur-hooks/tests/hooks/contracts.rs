//! Hooks that were written for Claude Code or Codex.

use nur_hooks::{
    Action, Contract, Event, FileUse, Hook,
    Trigger::{self, PostToolUse, PostToolUseFailure, PreToolUse, SessionStart, Stop},
};
use serde_json::{Value, json};

use crate::{Project, bash_call, command, hook};

fn claudes(trigger: Trigger, line: &str) -> Hook {
    Hook { contract: Contract::Claude, skips_failures: true, ..command(trigger, line) }
}

fn file_call(tool: &str, input: Value, files: Vec<FileUse>) -> Event {
    Event {
        tool_name: Some(tool.into()),
        tool_input: Some(input),
        files,
        command: None,
        ..bash_call(PreToolUse, "")
    }
}

fn file(path: &str) -> FileUse {
    FileUse { path: path.into(), ..FileUse::default() }
}

fn patch() -> Event {
    let made = FileUse { added: "new\n".into(), is_new: true, ..file("/project/b") };
    let changed = FileUse { removed: "1\n".into(), added: "2\n".into(), ..file("/project/a") };
    file_call("apply_patch", json!({"patch": "*** Begin Patch…"}), vec![changed, made])
}

#[tokio::test]
async fn what_their_hooks_are_told() {
    let edit = json!({"path": "a", "old_string": "1", "new_string": "2"});
    let events = [
        Event { tool_input: Some(json!({"cmd": "ls", "background": true})), ..bash_call(PreToolUse, "ls") },
        Event { tool_response: Some("a".into()), mode: "yolo".into(), ..bash_call(PostToolUse, "ls") },
        Event { tool_response: Some("no".into()), ..bash_call(PostToolUseFailure, "ls") },
        file_call("edit_file", edit, vec![file("/project/a")]),
        patch(),
        file_call("mcp__db__query", json!({"type": "sql"}), Vec::new()),
        Event { kind: Some("resume".into()), ..Event::new(SessionStart) },
        Event { response: Some("Done.".into()), ..Event::new(Stop) },
    ];
    let project = Project::new();
    for event in &events {
        project.run([claudes(event.trigger, "cat >> told")], event.clone()).await;
    }
    let codexs = Hook { contract: Contract::Codex, ..command(PreToolUse, "cat >> told") };
    project.run([codexs], events[3].clone()).await;
    insta::assert_snapshot!(project.read("told"));
}

#[tokio::test]
async fn only_exit_code_2_or_a_decision_objects() {
    for (line, objects, warns) in [
        ("exit 1", false, true),
        ("no-such-program", false, true),
        ("exit 2", true, false),
        (r#"echo '{"hookSpecificOutput": {"permissionDecision": "allow"}}'; exit 2"#, true, false),
        (r#"echo '{"hookSpecificOutput": {"permissionDecision": "deny"}}'; exit 1"#, true, false),
        (r#"echo '{"continue": false}'"#, true, false),
    ] {
        let verdict = Project::new().run([claudes(PreToolUse, line)], bash_call(PreToolUse, "ls")).await;
        assert_eq!([verdict.objection.is_some(), !verdict.warnings.is_empty()], [objects, warns], "{line}");
    }
    let withheld =
        Hook { contract: Contract::Claude, ..hook(PreToolUse, Action::Withheld("it changed".into())) };
    assert!(Project::new().run([withheld], bash_call(PreToolUse, "ls")).await.objection.is_some());
}

#[tokio::test]
async fn a_guard_on_one_file_sees_each_file_of_a_patch() {
    let guard =
        Hook { matcher: Some("Write".into()), ..claudes(PreToolUse, "! grep -q /project/b || exit 2") };
    assert!(Project::new().run([guard], patch()).await.objection.is_some());
}

#[tokio::test]
async fn new_arguments_come_back_in_nurs_terms_or_stop_the_call() {
    let rewrite =
        || claudes(PreToolUse, r#"echo '{"updatedInput": {"file_path": "/project/c", "content": "x"}}'"#);
    let write = file_call("write_file", json!({"path": "b", "content": "x"}), vec![file("/project/b")]);
    let project = Project::new();
    let verdict = project.run([rewrite(), claudes(PreToolUse, "cat > seen")], write).await;
    assert_eq!(verdict.input, Some(json!({"path": "/project/c", "content": "x"})));
    assert!(project.read("seen").contains("/project/c"));
    assert!(project.run([rewrite()], patch()).await.objection.unwrap().contains("cannot take"));
}

#[tokio::test]
async fn a_failed_call_reaches_their_post_tool_use_hooks_only_by_its_own_event() {
    let project = Project::new();
    let hooks = [
        claudes(PostToolUse, "echo theirs >> ran"),
        command(PostToolUse, "echo $NUR_HOOK_EVENT >> ran"),
        claudes(PostToolUseFailure, "echo failure >> ran"),
    ];
    project.run(hooks, bash_call(PostToolUseFailure, "false")).await;
    assert_eq!(project.read("ran"), "PostToolUse\nfailure\n");
}

#[tokio::test]
async fn a_session_start_matcher_picks_how_it_started_and_plain_output_is_context() {
    for (kind, expected) in [("startup", vec!["always"]), ("compact", vec!["compacted"])] {
        let compacted = Hook { matcher: Some("compact".into()), ..command(SessionStart, "echo compacted") };
        let event = Event { kind: Some(kind.into()), ..Event::new(SessionStart) };
        let verdict = Project::new().run([command(SessionStart, "echo always"), compacted], event).await;
        assert_eq!(verdict.context, expected);
    }
}

#[tokio::test]
async fn nothing_waits_for_an_async_hook() {
    let slow = Hook { is_async: true, ..claudes(PreToolUse, "sleep 600; exit 2") };
    assert_eq!(Project::new().run([slow], bash_call(PreToolUse, "ls")).await.objection, None);
}
