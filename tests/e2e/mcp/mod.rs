//! MCP servers.

mod local;
mod offers;
mod remote;

use nur_testkit::{Context, Output, Reply};
use serde_json::{Value, json};

const SERVER: &str = env!("CARGO_BIN_EXE_scripted-mcp");

/// A server called `s` that the first request waits for, however busy the machine is.
fn settings(fields: &str) -> String {
    format!("[mcp_servers.s]\nrequired = true\nstartup_timeout_sec = 60\n{fields}\n")
}

fn with_server(fields: &str) -> Context {
    let test = Context::new();
    test.config(&settings(&format!("command = {SERVER:?}\n{fields}")));
    test
}

fn call(tool: &str) -> Reply {
    call_with(tool, json!({}))
}

fn call_with(tool: &str, arguments: Value) -> Reply {
    Reply::call(&format!("mcp__s__{tool}"), arguments)
}

/// Runs a task of these calls, and returns their results.
fn task(test: &Context, flags: &[&str], calls: impl IntoIterator<Item = Reply>) -> (Vec<String>, Output) {
    test.script(calls.into_iter().chain([Reply::text("done")]));
    let output = test.run(&[&["-p", "go"], flags].concat()).success();
    (test.last_request().results(), output)
}

/// How many of the messages that the server got hold `text`.
fn received(test: &Context, text: &str) -> usize {
    std::fs::read_to_string(test.path("mcp.log")).unwrap_or_default().matches(text).count()
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}
