//! Rules and modes, with nobody to ask.

use super::*;

#[test]
fn a_pipe_runs_when_each_part_is_allowed_and_a_refusal_names_the_part_that_is_not() {
    let test = with_rules("allow = ['bash:git *', 'bash:grep *']").git();
    let calls = ["git diff --stat | grep md", "git add . | tee made"].map(Reply::bash);

    let (results, output) = call(&test, &[], calls);

    assert!(!results[0].contains("denied") && results[1].contains("`tee made`"), "{results:?}");
    assert_eq!(output.json()["denied"][0]["subject"], "git add . | tee made");
    assert!(!test.exists("made") && denied(&output) == 1);
    output.says("--mode auto").says(r#"allow = ["bash:tee *"]"#);
}

#[test]
fn the_rules_that_a_refusal_names_do_let_the_command_do_its_work() {
    let test = Context::new();
    let command = || [Reply::bash("echo x >> ~/notes.txt")];
    let (_, output) = call(&test, &[], command());
    assert_eq!(output.stderr.matches("nobody is there").count(), 1);

    let (_, advice) = output.stderr.split_once("add ").unwrap();
    test.write("~/.nur/permissions.toml", advice.split_once(" to ~").unwrap().0);
    call(&test, &[], command());

    assert_eq!(test.read("~/notes.txt"), "x\n");
}

#[test]
fn a_denied_command_runs_through_no_wrapper_known_or_not() {
    let test = with_rules("deny = ['bash:git add -A']").git();
    test.write("forward", "#!/bin/sh\nexec \"$@\"\n");
    test.sh("chmod +x forward");
    let calls = ["env timeout 5 git add -A", "sh -c 'git -C . add --all'", "./forward git add -A"];

    for mode in ["auto", "yolo"] {
        let (_, output) = call(&test, &["--mode", mode], calls.map(Reply::bash));

        assert_eq!(denied(&output), 3);
        assert_eq!(test.sh("git diff --cached --name-only"), "");
    }
}

#[test]
fn a_denied_file_is_reached_by_no_tool_and_no_shell_syntax() {
    let test = with_rules("deny = ['read_file:foo.txt', 'write_file:foo.txt']");
    test.write("foo.txt", "canary-text\n");
    let commands = ["{ cat foo.txt; }", "cat <(cat foo.txt)", "echo x >> foo.txt", "grep -r canary ."];
    let tools = [
        read("./sub/../foo.txt"),
        write("foo.txt"),
        Reply::call("grep", json!({ "pattern": "canary" })),
        Reply::call("edit_file", json!({ "path": "foo.txt", "old_string": "canary-test", "new_string": "" })),
        Reply::call("tool_call", json!({ "name": "read_file", "arguments": { "path": "foo.txt" } })),
        read("foo.txt").and_call("read_file", json!({ "path": test.path("foo.txt") })),
    ];

    for mode in ["auto", "yolo"] {
        call(&test, &["--mode", mode], commands.map(Reply::bash).into_iter().chain(tools.clone()));

        assert!(!test.last_request().contains("canary-text"), "{:?}", test.last_request().results());
        assert_eq!(test.read("foo.txt"), "canary-text\n");
    }
}

#[test]
fn auto_edits_the_project_but_not_its_settings_or_what_lies_outside() {
    let test = Context::new().git();
    let paths = ["src/new.txt", "~/outside.txt", ".git/hooks/pre-commit", ".nur/config.toml"];

    let (_, output) = call(&test, &["-y"], paths.map(write));

    assert_eq!(paths.map(|path| test.exists(path)), [true, false, false, false]);
    assert_eq!(denied(&output), 3);
    output.says("write_file:~/outside.txt");
}

#[test]
fn only_an_unsandboxed_rule_lets_a_command_out() {
    let leave = || Reply::call("bash", json!({ "command": "sh leave.sh", "unsandboxed": true }));
    for (rule, leaves) in [("bash:sh leave.sh", false), ("unsandboxed:sh leave.sh", true)] {
        let test = with_rules(&format!("allow = ['{rule}']"));
        test.write("leave.sh", "touch ~/outside");

        call(&test, &["-y"], [leave()]);

        assert_eq!(test.exists("~/outside"), leaves, "{rule}");
    }
}

#[test]
fn in_the_home_directory_whatever_may_write_asks_even_in_auto() {
    let mut test = Context::new();
    test.project = test.home.clone();

    let (_, output) = call(&test, &["-y"], [Reply::bash("ls"), Reply::bash("touch one"), write("two")]);

    assert!(denied(&output) == 2 && !test.exists("one") && !test.exists("two"));
}

#[test]
fn allowed_tools_refuses_a_call_by_name_and_through_tool_call() {
    let test = Context::new();
    test.config("allowed_tools = ['Read']");
    test.write("a.txt", "alpha\n");
    let indirect =
        Reply::call("tool_call", json!({ "name": "bash", "arguments": { "command": "touch made" } }));

    let (results, output) = call(&test, &["-y"], [read("a.txt"), Reply::bash("touch made"), indirect]);

    assert!(results[0].contains("alpha") && denied(&output) == 2 && !test.exists("made"));
}

#[test]
fn a_headless_question_or_failure_does_not_stop_the_run() {
    let test = Context::new();
    let calls = [
        Reply::call("ask_user", json!({ "question": "Which?" })),
        Reply::bash("false"),
        Reply::bash("touch made"),
    ];

    let (results, _) = call(&test, &["--mode", "on-failure"], calls);

    assert!(results[0].contains("not there") && test.exists("made"));
}

#[test]
fn the_limit_on_a_result_shrinks_with_the_window_down_to_a_floor() {
    for (window, length) in [(1_000_000, 30_000..41_000), (8_000, 4_000..8_000)] {
        let test = Context::new();
        test.config(&format!("context_window = {window}\ntool_result_max_chars = 40000"));

        let (results, _) = call(&test, &[], [Reply::bash("seq 20000")]);

        assert!(length.contains(&results[0].len()), "{} in a window of {window}", results[0].len());
    }
}
