//! Every kind of body that nur sends, checked against the types in the vendors' SDKs.

use std::path::Path;

use anyhow::{Result, ensure};
use nur_testkit::{Context, Reply, Running, Wire};
use serde_json::json;

use super::{events, python, python_programs};
use crate::shell::nur_binary;

const IMAGE: &[u8] = b"GIF89a\x01\0\x01\0\x80\0\0\0\0\0\xff\xff\xff,\0\0\0\0\x01\0\x01\0\0\x02\x02D\x01\0;";

pub(crate) fn run() -> Result<()> {
    let (binary, programs) = (nur_binary(&[])?, python_programs()?);
    let mut lines = Vec::new();
    for (provider, wire, models) in [
        ("openai", Wire::Responses, ["gpt-5.5", "gpt-4.1"]),
        ("openai", Wire::Chat, ["gpt-5.5", "gpt-4.1"]),
        ("anthropic", Wire::Messages, ["claude-opus-5-5", "claude-haiku-4-5"]),
    ] {
        for stream in [true, false] {
            lines.extend(bodies(&binary, provider, wire, models, stream)?);
        }
    }
    let mut checker = python(&programs, "check_bodies.py")?;
    let mut check = |input: &str| Running::start(&mut checker, Some(input.as_bytes())).wait();
    let output = check(&lines.concat());
    ensure!(output.code == 0, "the SDKs' types refuse a body\n{output}");
    let planted = check(&lines[0].replace(r#""role":"user""#, r#""role":"user","planted":1"#));
    ensure!(planted.stderr.contains("planted is unknown"), "the check missed a planted fault\n{planted}");
    println!("{} bodies fit the SDKs' types", lines.len());
    Ok(())
}

/// A session with images, reasoning, parallel and broken calls, and then a change of model.
fn bodies(binary: &Path, provider: &str, wire: Wire, models: [&str; 2], stream: bool) -> Result<Vec<String>> {
    let test = Context::new().binary(binary).wire(wire);
    test.config(&format!(
        "provider = {provider:?}\nstream = {stream}\ntemperature = 0.5\nreasoning_effort = 'low'"
    ));
    test.write("dot.gif", IMAGE);
    let calls = Reply::text("Looking.")
        .and_call("read_file", json!({ "path": "dot.gif" }))
        .and_call("read_file", json!({ "path": "missing" }))
        .and_raw_call("read_file", "{\"pa");
    // OpenAI shows no reasoning on Chat Completions, so its types have no place for any.
    let calls = if wire == Wire::Chat { calls } else { calls.reasoning("Hm.") };
    test.script([calls, Reply::text("A dot."), Reply::text("Yes.")]);
    events(&test.run(&["-p", "look", "--image", "dot.gif", "-m", models[0], "--output", "ndjson"]))?;
    events(&test.run(&["-p", "sure?", "-c", "-m", models[1], "--output", "ndjson"]))?;
    Ok(test.requests().iter().map(|request| format!("{} {}\n", wire.as_str(), request.raw)).collect())
}
