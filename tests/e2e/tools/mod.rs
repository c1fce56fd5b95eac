//! The file, search and shell tools.

mod editing;
mod jobs;
mod reading;
mod searching;
mod shell;
mod slips;
mod state;

use nur_testkit::{Context, Reply};
use serde_json::{Value, json};

/// Has the model make these calls, one a step, and returns what it was told.
pub(crate) fn results<const N: usize>(test: &Context, calls: [Reply; N]) -> [String; N] {
    test.script(calls.into_iter().chain([Reply::text("done")]));
    test.run(&["-p", "go", "-y"]).success();
    test.last_request().results().try_into().expect("one result for each call")
}

pub(crate) fn result(test: &Context, tool: &str, arguments: Value) -> String {
    let [result] = results(test, [Reply::call(tool, arguments)]);
    result
}

#[track_caller]
pub(crate) fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "expected {part:?} in:\n{text}");
}

#[test]
fn a_request_lists_one_editing_tool_and_stays_under_8_kb() {
    for (model, listed, left_out) in
        [("mock", "edit_file", "apply_patch"), ("gpt-5.5", "apply_patch", "edit_file")]
    {
        let test = Context::new().env("NUR_MODEL", model);
        results(&test, []);
        let names = test.last_request().tool_names();
        assert!(names.contains(&listed.into()) && !names.contains(&left_out.into()), "{names:?}");
        assert!(test.last_request().body().to_string().len() <= 8_000);
    }
}

#[test]
fn unlisted_tools_are_found_and_called_without_changing_the_list() {
    let test = Context::new();
    test.write("a.txt", "hello\n");
    let search = Reply::call("tool_search", json!({"query": "ask the user a question"}));
    let call = Reply::call("tool_call", json!({"name": "read_file", "arguments": {"path": "a.txt"}}));
    let [found, read] = results(&test, [search, call]);
    assert_has(&found, "ask_user: ");
    assert_eq!(read, "1\thello\n");
    assert!(test.last_request().extends(&test.requests()[0]));
}

#[test]
fn the_user_sees_the_task_list_and_stops_a_job() {
    let test = Context::new();
    let todos = json!({"todos": [{"content": "Plant", "status": "done"}, {"content": "Water", "status": "in progress"}]});
    let job = json!({"command": "sleep 300", "background": true});
    test.script([Reply::call("todo_write", todos), Reply::call("bash", job), Reply::text("All set.")]);
    let terminal = test.terminal(&["-y"]);
    terminal.submit("go").wait_for_done("All set.");
    let listed = test.last_request().tool_names();
    assert!(listed.contains(&"ask_user".into()) && listed.contains(&"submit_plan".into()), "{listed:?}");
    terminal.submit("/todos").wait_for("› /todos\n\nTasks");
    terminal.submit("/jobs").wait_for("State");
    terminal.submit("/jobs stop 1").wait_for("Stopped job 1.");
}
