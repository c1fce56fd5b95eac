//! Plan mode.

use super::*;

fn submit() -> Reply {
    Reply::call("submit_plan", json!({ "plan": "# Add a file\n\nWrite `made`." }))
}

#[test]
fn nothing_is_changed_whatever_the_rules_allow_and_a_headless_plan_is_not_approved() {
    for sandbox in ["on", "off"] {
        let test = with_rules("allow = ['bash', 'write_file', 'unsandboxed']");
        let leave = Reply::call("bash", json!({ "command": "touch made", "unsandboxed": true }));
        let commands = ["cat > made <<EOF\nx\nEOF", "touch made", "sh -c 'mkdir made'"].map(Reply::bash);

        call(
            &test,
            &["--mode", "plan", "--sandbox", sandbox],
            commands.into_iter().chain([leave, submit(), write("made")]),
        );

        assert!(!test.exists("made") && test.last_request().contains("Plan mode is on"), "sandbox {sandbox}");
    }
}

#[test]
fn an_approved_plan_ends_the_mode_and_each_request_still_extends_the_last() {
    let test = Context::new();
    let terminal = attend(&test, &["--mode", "plan"], [submit(), write("made")]);

    terminal.wait_for("Approve this plan?").wait_for("Add a file").send(DOWN).wait_for("Yes, in auto");
    terminal.send(ENTER).wait_for_done("Bye");

    let requests = test.server.requests();
    assert!(test.exists("made") && test.last_request().contains("Plan mode is off"));
    assert!(requests.windows(2).all(|pair| pair[1].extends(&pair[0])));
}

#[test]
fn the_plan_command_plans_its_task() {
    let test = Context::new();
    test.script([write("made"), Reply::text("Bye")]);

    test.run(&["-y", "-p", "/plan add a file"]).success();

    assert!(!test.exists("made") && test.last_request().contains("add a file"));
}
