//! Snapshots of each scene, at 40, 80 and 200 columns.

use serde_json::json;

use super::*;

const SOURCE: &str = "fn total(items: &[Item]) -> u32 {\n    items.iter().map(|item| item.price).sum()\n}\n";

/// `play` drives nur, and returns the screens to keep.
fn scene(name: &str, setup: impl Fn() -> Context, play: impl Fn(&Terminal) -> Vec<String>) {
    let mut shots = String::new();
    let mut settings = None;
    for columns in [40, 80, 200] {
        let test = setup();
        let terminal = Terminal::start(&test.command(&[]), columns, 60);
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
        let failing = Reply::bash("echo oops; exit 3").and_call("read_file", json!({ "path": "gone.rs" }));
        vec![failing, Reply::error(400, "This model is retired.")]
    };
    scene("errors", scripted("mode = 'auto'", replies), |terminal| {
        vec![terminal.submit("go").wait_for_done("retired").screen()]
    });
}
