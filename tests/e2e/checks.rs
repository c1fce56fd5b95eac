use nur_testkit::{Context, Reply};
use serde_json::json;

fn write(path: &str) -> Reply {
    Reply::call("write_file", json!({ "path": path, "content": "" }))
}

#[test]
fn a_failure_goes_back_to_the_model_until_it_is_fixed() {
    let test = Context::new();
    test.config("auto_test = 'ls fixed.txt'");
    test.script([write("a.txt"), Reply::text("Done."), write("fixed.txt"), Reply::text("Fixed.")]);

    let run = test.run(&["-p", "work", "-y"]).success();

    assert_eq!(run.stdout, "Fixed.\n");
    let complaint = test.requests()[2].user_texts().pop().unwrap();
    assert!(complaint.contains("$ ls fixed.txt") && complaint.contains("No such file"), "{complaint}");
}

#[test]
fn checks_that_still_fail_after_three_tries_exit_with_4() {
    let test = Context::new();
    test.config("auto_lint = 'false'");
    test.script(["a", "b", "c", "d"].into_iter().flat_map(|name| [write(name), Reply::text("Done.")]));

    let run = test.run(&["-p", "work", "-y", "--output", "json"]).exits(4);

    assert_eq!(run.json()["stop_reason"], "checks_failed");
    assert_eq!(test.requests().len(), 8);
}

#[test]
fn a_failing_check_is_not_run_again_when_nothing_has_happened() {
    let test = Context::new();
    test.config("auto_test = 'echo run >> runs; false'");
    test.script([write("a.txt"), Reply::text("Done."), Reply::text("It failed before my change.")]);

    let run = test.run(&["-p", "work", "-y"]).exits(4);

    assert_eq!((run.stdout.as_str(), test.read("runs").as_str()), ("It failed before my change.\n", "run\n"));
}

#[test]
fn nothing_is_checked_when_no_file_changed() {
    let test = Context::new();
    test.config("auto_test = 'touch checked'");
    test.script([Reply::bash("touch scratch && rm scratch"), Reply::text("Done.")]);
    test.run(&["-p", "look", "-y"]).success();
    assert!(!test.exists("checked"));
}

#[test]
fn the_projects_own_command_runs_at_its_root_wherever_the_models_shell_is() {
    let test = Context::new();
    test.config("auto_lint = true\nauto_test = true");
    test.write("Makefile", "test:\n\ttouch tested\n");
    test.script([Reply::bash("mkdir sub && cd sub && touch a.txt"), Reply::text("Done.")]);

    test.run(&["-p", "work", "-y"]).success().says("auto_lint found no lint command");

    assert!(test.exists("tested"));
}

#[test]
fn a_check_that_the_gate_refuses_does_not_run_and_the_user_is_told() {
    let test = Context::new();
    test.config("auto_test = 'touch checked'\n[permissions]\ndeny = ['bash:touch *']");
    test.script([write("a.txt"), Reply::text("Done.")]);
    test.run(&["-p", "work", "-y"]).success().says("unchecked");
    assert!(!test.exists("checked"));
}

#[test]
fn a_projects_checks_wait_for_consent() {
    let test = Context::new();
    test.write(".lurus/settings.json", r#"{"autoTest": "touch checked"}"#);
    test.script([write("a.txt"), Reply::text("Done."), write("b.txt"), Reply::text("Done.")]);
    test.run(&["-p", "work", "-y"]).success();
    assert!(!test.exists("checked"));
    test.run(&["-p", "work", "-y", "--trust"]).success();
    assert!(test.exists("checked"));
}
