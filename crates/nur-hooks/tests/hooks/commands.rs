//! Hooks that are commands and scripts.

use std::{fs, time::Duration};

use nur_hooks::{
    Action, Hook,
    Trigger::{PostToolUse, PreToolUse},
};
use serde_json::{Value, json};

use crate::{Project, bash_call, command, hook};

#[tokio::test]
async fn a_matcher_takes_the_whole_of_any_name_of_the_tool() {
    for (matcher, runs) in
        [("bash", true), ("SHELL", true), ("grep|ba.*", true), ("ba", false), ("grep", false)]
    {
        let guard = Hook { matcher: Some(matcher.into()), ..command(PreToolUse, "exit 1") };
        let verdict = Project::new().run([guard], bash_call(PreToolUse, "ls")).await;
        assert_eq!(verdict.objection.is_some(), runs, "{matcher}");
    }
}

#[tokio::test]
async fn a_guard_that_cannot_give_a_verdict_objects() {
    for (guard, reason) in [
        (Hook { timeout: Duration::from_millis(1), ..command(PreToolUse, "sleep 600") }, "timed out"),
        (Hook { matcher: Some("(".into()), ..command(PreToolUse, "true") }, "bad matcher"),
        (hook(PreToolUse, Action::Script("/no/such/script".into())), "failed"),
        (hook(PreToolUse, Action::Withheld("it changed".into())), "it changed"),
    ] {
        let objection = Project::new().run([guard], bash_call(PreToolUse, "ls")).await.objection.unwrap();
        assert!(objection.contains(reason), "{objection}");
    }
}

#[tokio::test]
async fn each_hook_sees_the_arguments_that_the_last_one_left() {
    let project = Project::new();
    let rewrite = command(PreToolUse, r#"echo '{"updatedInput": {"command": "ls -a"}}'"#);
    let verdict =
        project.run([rewrite, command(PreToolUse, "cat > seen")], bash_call(PreToolUse, "ls")).await;
    let seen: Value = project.read("seen").parse().unwrap();
    assert_eq!(seen["tool_input"], json!({"command": "ls -a"}));
    assert_eq!(verdict.input, Some(json!({"command": "ls -a"})));
}

#[tokio::test]
async fn an_objection_is_the_last_word_only_before_the_fact() {
    for (trigger, second_runs) in [(PreToolUse, false), (PostToolUse, true)] {
        let project = Project::new();
        project
            .run([command(trigger, "exit 2"), command(trigger, "touch ran")], bash_call(trigger, "ls"))
            .await;
        assert_eq!(project.path("ran").exists(), second_runs);
    }
}

#[tokio::test]
async fn arguments_never_become_code() {
    let project = Project::new();
    let line = "$(touch made) `touch made`; touch made";
    project.run([command(PreToolUse, "echo $NUR_ARGS_JSON > seen")], bash_call(PreToolUse, line)).await;
    assert!(project.read("seen").contains(line) && !project.path("made").exists());
}

#[tokio::test]
async fn a_script_that_is_not_executable_runs_by_its_first_line() {
    let project = Project::new();
    fs::write(project.path("guard"), "#!/usr/bin/env cat\n{\"decision\": \"deny\", \"reason\": \"no\"}\n")
        .unwrap();
    let guard = hook(PreToolUse, Action::Script(project.path("guard")));
    assert_eq!(
        project.run([guard], bash_call(PreToolUse, "ls")).await.objection.unwrap(),
        "hook `check`: no"
    );
}

#[tokio::test]
async fn a_command_too_long_for_a_variable_is_blocked() {
    let event = bash_call(PreToolUse, &"x".repeat(200_000));
    let verdict = Project::new().run([command(PreToolUse, "true")], event).await;
    assert!(verdict.objection.unwrap().contains("a command this long"));
}
