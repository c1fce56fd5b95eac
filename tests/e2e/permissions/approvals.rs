//! What the person is asked, and what their answers do.

use super::*;

const ASKS: &str = "Run this command?";

#[test]
fn always_saves_a_rule_that_covers_the_command_and_its_like_but_not_another_path_variable() {
    let test = Context::new();
    let terminal = attend(&test, &[], ["FOO=1 touch one", "FOO=1 touch one", "touch two"].map(Reply::bash));
    terminal.wait_for(ASKS).send(DOWN).send("a").wait_for("❯ bash:touch *").send(ENTER).wait_for_done("Bye");

    let (_, output) = call(
        &test,
        &[],
        ["touch three", "PATH=/bin touch four", "LD_PRELOAD=x.so touch four"].map(Reply::bash),
    );

    assert_eq!(["one", "two", "three", "four"].map(|file| test.exists(file)), [true, true, true, false]);
    assert_eq!(denied(&output), 2);

    terminal.submit("/permissions forget bash:touch *").wait_for("No rules are set");
    assert_eq!(denied(&call(&test, &[], [Reply::bash("touch five")]).1), 1);
}

#[test]
fn an_answer_for_the_session_is_not_saved() {
    let test = Context::new();
    let terminal = attend(&test, &[], ["touch one", "touch two"].map(Reply::bash));

    terminal.wait_for(ASKS).send(DOWN).send("s").wait_for_done("Bye");

    assert!(test.exists("one") && test.exists("two"));
    assert_eq!(denied(&call(&test, &[], [Reply::bash("touch three")]).1), 1);
}

#[test]
fn an_edit_is_shown_as_a_diff_and_one_that_would_fail_asks_nothing() {
    let test = Context::new();
    test.write("a.txt", "before\n");
    let edit =
        |old| Reply::call("edit_file", json!({ "path": "a.txt", "old_string": old, "new_string": "after" }));
    let terminal = attend(&test, &[], [edit("absent"), edit("before")]);

    terminal.wait_for("Make this change?").wait_for("after").send("y").wait_for_done("Bye");

    assert_eq!(test.read("a.txt"), "after\n");
}

#[test]
fn on_failure_offers_to_rerun_outside_the_sandbox() {
    let test = Context::new();
    test.write("leave.sh", "touch ~/outside");
    let terminal = attend(&test, &["--mode", "on-failure"], [Reply::bash("sh leave.sh")]);

    terminal.wait_for("A command failed");
    assert!(!test.exists("~/outside"));
    terminal.send(DOWN).send(ENTER).wait_for_done("Bye");

    assert!(test.exists("~/outside"));
}

#[test]
fn the_model_gets_the_choice_that_the_user_made() {
    let test = Context::new();
    let question =
        Reply::call("ask_user", json!({ "question": "Which colour?", "choices": ["red", "teal"] }));

    attend(&test, &[], [question]).wait_for("teal").send(DOWN).send(ENTER).wait_for_done("Bye");

    assert_eq!(test.last_request().last_result(), "The user answered: teal");
}

#[test]
fn rules_are_reloaded_on_request_and_a_broken_file_leaves_the_last_good_ones() {
    let test = with_rules("deny = ['bash:first*']");
    let terminal = test.terminal(&[]);
    terminal.wait_for_done("mock");

    test.write("~/.nur/permissions.toml", "deny = ['bash:second*']");
    terminal.submit("/permissions reload").wait_for_done("bash:second*");
    test.write("~/.nur/permissions.toml", "deny = [");
    terminal.submit("/permissions reload").wait_for_done("permissions.toml:1");

    terminal.submit("/permissions check bash second").wait_for("matches the deny rule");
}

#[test]
fn yolo_cannot_be_chosen_where_it_is_disabled() {
    let test = Context::new();
    test.config("disable_dangerous_trust = true");

    test.run(&["-p", "/mode yolo"]).exits(2).says("disable_dangerous_trust");
    test.run(&["-p", "/mode auto"]).success().says("The mode is auto");
}
