//! Snapshots of each scene, at 40, 80 and 200 columns.

use std::process::Command;

use serde_json::json;

use super::*;

const SOURCE: &str = "fn total(items: &[Item]) -> u32 {\n    items.iter().map(|item| item.price).sum()\n}\n";

/// `play` drives nur, and returns the screens to keep.
fn scene(name: &str, setup: impl Fn() -> Context, play: impl Fn(&Terminal) -> Vec<String>) {
    scene_of(name, setup, |test| test.command(&[]), play);
}

fn scene_of(
    name: &str,
    setup: impl Fn() -> Context,
    command: fn(&Context) -> Command,
    play: impl Fn(&Terminal) -> Vec<String>,
) {
    let mut shots = String::new();
    let mut settings = None;
    for columns in [40, 80, 200] {
        let test = setup();
        let terminal = Terminal::start(&command(&test), columns, 60);
        for screen in play(&terminal) {
            shots += &format!("{:═^1$}\n{screen}\n", format!(" {columns} columns "), usize::from(columns));
        }
        settings = Some(test.insta());
    }
    let mut settings = settings.unwrap();
    settings.add_filter("[⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏]", "⠋");
    settings.add_filter(r"( ·| for) \[TIME\]", "");
    settings.add_filter(r"\d+% context", "0% context");
    settings.add_filter(r"nur \d+\.\d+\.\d+", "nur 0.0.0");
    settings.add_filter(r"\d{4}-\d\d-\d\d", "[DATE]");
    settings.add_filter(r"\b\d\d:\d\d\b", "[CLOCK]");
    settings.add_filter(r"\b[0-9a-f]{8}\b", "[ID]");
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    settings.bind(|| insta::assert_snapshot!(name, shots));
}

fn scripted(config: &str, replies: impl Fn() -> Vec<Reply>) -> impl Fn() -> Context {
    move || {
        let test = context();
        test.config(config);
        test.write("cart.rs", SOURCE);
        test.script(replies());
        test
    }
}

fn edit() -> Reply {
    let arguments =
        json!({ "path": "cart.rs", "old_string": "item.price", "new_string": "item.price * item.count" });
    Reply::call("edit_file", arguments)
}

#[test]
fn a_reply_with_code_and_a_table() {
    let reply = "## Totals\n\nThe sum **ignores** each item's `count`, so a cart with two of anything is too cheap.\n\n\
        ```rust\nitems.iter().map(|item| item.price * item.count).sum()\n```\n\n\
        | Cart | Before | After |\n|---|--:|--:|\n| one apple | 3 | 3 |\n| two apples and a 梨 | 7 | 10 |\n\n\
        1. Fix the sum\n2. Add a test that buys two of the same thing\n\n> Prices are in cents.";
    let replies = || {
        vec![
            Reply::text(reply)
                .reasoning("The count is never read.")
                .deltas(40)
                .usage(2_000, 90)
                .cached(1_500),
        ]
    };
    scene("reply", scripted("", replies), |terminal| {
        vec![terminal.submit("why is it cheap?").wait_for_done("in cents").screen()]
    });
}

#[test]
fn a_running_command_under_a_task_list() {
    let todos = json!({ "todos": [
        { "content": "Fix the sum", "status": "completed" },
        { "content": "Run the tests", "status": "in_progress" },
        { "content": "Update the notes", "status": "pending" },
    ] });
    let replies = || vec![Reply::call("todo_write", todos.clone()), Reply::bash("seq 100 108; sleep 300")];
    scene("running", scripted("mode = 'auto'", replies), |terminal| {
        vec![terminal.submit("test it").wait_for("│ 108").screen()]
    });
}

#[test]
fn an_edit_is_approved_and_leaves_its_diff() {
    let replies =
        || vec![Reply::call("read_file", json!({ "path": "cart.rs" })), edit(), Reply::text("Fixed.")];
    scene("diff", scripted("", replies), |terminal| {
        let asking = terminal.submit("fix it").wait_for("Make this change?").screen();
        vec![asking, terminal.send("y").wait_for_done("Fixed.").screen()]
    });
}

#[test]
fn a_command_is_approved_for_good() {
    let replies = || vec![Reply::bash("cargo test --package cart --no-fail-fast -- --nocapture")];
    scene("approval", scripted("", replies), |terminal| {
        let asking = terminal.submit("test it").wait_for("Run this command?").screen();
        vec![asking, terminal.send(DOWN).send("a").wait_for("enter to save").screen()]
    });
}

#[test]
fn errors_from_a_command_a_tool_and_the_provider() {
    let replies = || {
        let failing = Reply::bash("echo oops; exit 3").and_call("grep", json!({ "pattern": 3, "path": [] }));
        vec![failing, Reply::error(400, "This model is retired.")]
    };
    scene("errors", scripted("mode = 'auto'", replies), |terminal| {
        vec![terminal.submit("go").wait_for_done("retired").screen()]
    });
}

/// In a network of its own, where the search for local servers finds nothing.
#[test]
#[cfg(target_os = "linux")]
fn the_first_run_asks_for_a_provider_and_a_masked_key() {
    let setup = || context().env_remove("NUR_BASE_URL").env_remove("NUR_API_KEY").env_remove("NUR_MODEL");
    let alone = |test: &Context| {
        let mut command = test.program("unshare");
        command.args(["--map-root-user", "--net"]).arg(nur_testkit::nur_binary());
        command
    };
    scene_of("first_run", setup, alone, |terminal| {
        let providers = terminal.wait_for("Which provider").screen();
        terminal.send("anthropic\r").wait_for("API key").send(&paste("sk-secret\n")).wait_for("•••••••••");
        assert!(!terminal.output().contains("secret"));
        vec![providers, terminal.screen()]
    });
}

#[test]
fn a_project_asks_to_be_trusted() {
    let setup = || {
        let test = context();
        test.write(".nur/config.toml", "auto_test = 'make test'\n[permissions]\nallow = ['bash:make *']\n");
        test
    };
    scene("trust", setup, |terminal| vec![terminal.wait_for("Trust this project").screen()]);
}

#[test]
fn a_plan_is_approved() {
    let plan = json!({ "plan": "# Count the items\n\n1. Multiply by `count`\n2. Test two apples" });
    let replies = || vec![Reply::call("submit_plan", plan.clone()), Reply::text("On it.")];
    scene("plan", scripted("mode = 'plan'", replies), |terminal| {
        let asking = terminal.submit("plan it").wait_for("Approve this plan?").screen();
        vec![asking, terminal.send("1").wait_for_done("On it.").screen()]
    });
}

#[test]
fn the_model_asks_a_question() {
    let question = json!({ "question": "How should half a cent be rounded?", "choices": ["Up", "To even"] });
    let replies = || vec![Reply::call("ask_user", question.clone()), Reply::text("Noted.")];
    scene("ask_user", scripted("", replies), |terminal| {
        let asking = terminal.submit("fix it").wait_for("Something else").screen();
        vec![asking, terminal.send("always down\r").wait_for_done("Noted.").screen()]
    });
}

#[test]
fn a_command_fails_in_the_on_failure_mode() {
    let replies = || vec![Reply::bash("echo no such target; exit 2")];
    scene("on_failure", scripted("mode = 'on-failure'", replies), |terminal| {
        vec![terminal.submit("build it").wait_for("A command failed").screen()]
    });
}

#[test]
fn pickers_for_the_model_a_rewind_and_a_session() {
    let replies = || vec![Reply::text("One."), Reply::text("Two.")];
    scene("pickers", scripted("", replies), |terminal| {
        let dialog = |command: &str| {
            let screen = terminal.submit(command).wait_for("esc to cancel").screen();
            terminal.send(ESC).wait_for("Ask anything");
            screen[screen.rfind("\n? ").unwrap() + 1..].to_owned()
        };
        terminal.submit("fix the sum").wait_for_done("One.").submit("add a test").wait_for_done("Two.");
        let model = dialog("/model");
        let rewind = dialog("/rewind");
        terminal
            .submit("/new")
            .wait_until("a new header", |screen| screen.contents().matches("~/app").count() == 2);
        vec![model, rewind, dialog("/resume")]
    });
}

#[test]
fn with_no_sandbox_undo_asks_about_files_that_a_command_changed() {
    let replies = || vec![Reply::bash("touch notes.md; rm cart.rs"), Reply::text("Tidied.")];
    scene("undo", scripted("mode = 'auto'\n[sandbox]\nenabled = false", replies), |terminal| {
        terminal.submit("tidy up").wait_for_done("Tidied.").submit("/undo").wait_for("space to tick");
        vec![terminal.send(DOWN).send(" ").wait_for("[x]").screen()]
    });
}
