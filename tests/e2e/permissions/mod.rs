//! The gate: rules, modes, approvals and secrets.

mod approvals;
mod check;
mod plan;
mod rules;
mod secrets;

use nur_testkit::{Context, Output, Reply, Terminal};
use serde_json::json;

const ENTER: &str = "\r";
const DOWN: &str = "\x1b[B";

fn with_rules(toml: &str) -> Context {
    let test = Context::new();
    test.write("~/.nur/permissions.toml", toml);
    test
}

/// Makes each call in a headless run, and returns what the model was told of them.
fn call(test: &Context, flags: &[&str], calls: impl IntoIterator<Item = Reply>) -> (Vec<String>, Output) {
    test.script(calls.into_iter().chain([Reply::text("Bye")]));
    let output = test.run(&[&["-p", "go", "--output", "json"], flags].concat()).success();
    (test.last_request().results(), output)
}

/// Starts the UI on a prompt, to which the model answers with each call in turn.
fn attend(test: &Context, flags: &[&str], calls: impl IntoIterator<Item = Reply>) -> Terminal {
    test.script(calls.into_iter().chain([Reply::text("Bye")]));
    let terminal = test.terminal(flags);
    terminal.wait_for_done("mock").submit("go");
    terminal
}

fn denied(output: &Output) -> usize {
    output.json()["denied"].as_array().unwrap().len()
}

fn write(path: &str) -> Reply {
    Reply::call("write_file", json!({ "path": path, "content": "new\n" }))
}

fn read(path: &str) -> Reply {
    Reply::call("read_file", json!({ "path": path }))
}
