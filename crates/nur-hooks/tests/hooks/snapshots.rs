//! The contract with a hook, pinned whole.

use std::fmt::Write;

use nur_hooks::{Event, Trigger};

use crate::{Project, bash_call, command};

#[tokio::test]
async fn what_a_hook_is_told() {
    let told = "cat > told; env | grep -E '^(NUR|META|AI_AGENT)_' | LC_ALL=C sort >> told";
    let result = Event { tool_response: Some("a.txt".into()), ..bash_call(Trigger::PostToolUse, "ls") };
    let stop = Event {
        prompt: Some("List the files".into()),
        response: Some("There is one.".into()),
        stop_hook_active: Some(false),
        ..Event::new(Trigger::Stop)
    };
    let mut all = Vec::new();
    for event in [result, stop] {
        let project = Project::new();
        project.run([command(event.trigger, told)], event).await;
        all.push(project.read("told"));
    }
    insta::assert_snapshot!(all.join("\n"));
}

#[tokio::test]
async fn what_each_answer_means() {
    let mut table = String::new();
    for line in [
        "echo fine",
        "echo broken >&2; exit 1",
        "echo refused >&2; exit 2",
        r#"echo '{"decision": "block", "reason": "no"}'"#,
        r#"echo '{"hookSpecificOutput": {"permissionDecision": "ask"}}'"#,
        r#"echo '{"additionalContext": "a note", "systemMessage": "a warning"}'"#,
        r#"echo '{"continue": false, "stopReason": "enough"}'"#,
        r#"echo '{"decision": deny}'"#,
    ] {
        writeln!(table, "{line}").unwrap();
        for trigger in [Trigger::PreToolUse, Trigger::PostToolUse] {
            let verdict = Project::new().run([command(trigger, line)], bash_call(trigger, "ls")).await;
            writeln!(table, "  {trigger:?}: {verdict:?}").unwrap();
        }
    }
    insta::assert_snapshot!(table);
}
