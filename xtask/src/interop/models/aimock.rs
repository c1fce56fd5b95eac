//! Replies written by another project's mock, so that nur's parsers meet a second author.

use std::path::Path;

use anyhow::{Result, ensure};
use nur_testkit::{Context, Wire};
use serde_json::json;

use super::events;
use crate::{interop::install, shell::nur_binary};

const ANSWER: &str = "The file says “apple” 🍎.";

pub(crate) fn run() -> Result<()> {
    let binary = nur_binary(&[])?;
    let programs = install::npm("aimock", &["@copilotkit/aimock@1.44"])?;
    let host = Context::new();
    let calls = ["a.txt", "b.txt"].map(|path| json!({ "name": "read_file", "arguments": { "path": path } }));
    let fixtures = json!({ "fixtures": [
        { "match": { "toolResultContains": "apple" }, "response": { "content": ANSWER } },
        { "match": { "userMessage": "read" }, "response": { "reasoning": "Both, then.", "toolCalls": calls } },
    ] });
    let fixtures = host.write("fixtures.json", fixtures.to_string());
    let (_server, port) = install::serve(|port| {
        let mut command = host.program(programs.join("llmock"));
        command
            .args(["--strict", "--chunk-size", "7", "--port", &port.to_string(), "--fixtures"])
            .arg(fixtures);
        command
    })?;
    for wire in Wire::ALL {
        for stream in [true, false] {
            round_trip(&binary, port, wire, stream)?;
            println!("{}, stream = {stream}: two calls and an answer", wire.as_str());
        }
    }
    Ok(())
}

fn round_trip(binary: &Path, port: u16, wire: Wire, stream: bool) -> Result<()> {
    let test =
        Context::new().binary(binary).wire(wire).env("NUR_BASE_URL", format!("http://127.0.0.1:{port}/v1"));
    test.config(&format!("stream = {stream}\nmax_turns = 2"));
    test.write("a.txt", "an apple\n");
    test.write("b.txt", "another apple\n");
    let output = test.run(&["-p", "read both", "--output", "ndjson"]);
    let answered = events(&output)?.last().is_some_and(|end| end["result"] == ANSWER);
    ensure!(answered && output.stdout.contains("an apple"), "the round trip went wrong\n{output}");
    Ok(())
}
