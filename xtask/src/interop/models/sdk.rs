//! Every kind of body and frame that nur sends, checked against the types in the vendors' SDKs.

use std::path::Path;

use anyhow::{Result, ensure};
use nur_testkit::{Context, Reply, Request, Running, Wire};
use serde_json::json;

use super::{events, python, python_programs};
use crate::shell::{nur_binary, wait_for_end};

const IMAGE: &[u8] = b"GIF89a\x01\0\x01\0\x80\0\0\0\0\0\xff\xff\xff,\0\0\0\0\x01\0\x01\0\0\x02\x02D\x01\0;";

pub(crate) fn run() -> Result<()> {
    let binary = nur_binary(&[])?;
    let programs = python_programs()?;
    let mut lines = Vec::new();
    for (provider, wire, models) in [
        ("openai", Wire::Responses, ["gpt-5.5", "gpt-4.1"]),
        ("openai", Wire::Chat, ["gpt-5.5", "gpt-4.1"]),
        ("anthropic", Wire::Messages, ["claude-opus-5-5", "claude-haiku-4-5"]),
    ] {
        for settings in
            ["stream = true", "stream = false", "cache_lifetime = 'long'\nmax_output_tokens = 9000"]
        {
            lines.extend(bodies(&binary, provider, wire, models, settings)?);
        }
    }
    let socket = "providers.openai.websocket = true\ncache_lifetime = 'long'";
    lines.extend(bodies(&binary, "openai", Wire::Responses, ["gpt-6.2-sol", "gpt-5.5"], socket)?);
    ensure!(lines.iter().any(|line| line.contains("previous_response_id")), "no frame continued a response");
    // Foundry gets its cache markers on blocks.
    lines.extend(bodies(&binary, "foundry", Wire::Messages, ["claude-opus-5-5", "claude-haiku-4-5"], "")?);
    let mut checker = python(&programs, "check_bodies.py")?;
    let mut check = |input: &str| wait_for_end(Running::start(&mut checker, Some(input.as_bytes())));
    let output = check(&lines.concat());
    ensure!(output.code == 0, "the SDKs' types refuse a body\n{output}");
    let planted = check(&lines[0].replace(r#""role":"user""#, r#""role":"user","planted":1"#));
    ensure!(planted.stderr.contains("planted is unknown"), "the check missed a planted fault\n{planted}");
    println!("{} bodies fit the SDKs' types", lines.len());
    Ok(())
}

/// A session with images, reasoning, parallel and broken calls, and then a change of model.
fn bodies(
    binary: &Path,
    provider: &str,
    wire: Wire,
    models: [&str; 2],
    settings: &str,
) -> Result<Vec<String>> {
    let test = Context::new().binary(binary).wire(wire).env_remove("NUR_BASE_URL");
    test.take_websockets();
    // Over a WebSocket the server keeps the model's own broken call, which the strict checks would blame on nur.
    test.lenient();
    test.config(&format!(
        "provider = {provider:?}\ntemperature = 0.5\nreasoning_effort = 'low'\n{settings}\n\
         providers.{provider}.base_url = {:?}",
        test.url()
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
    let line = |request: &Request| match &request.frame {
        Some(frame) => format!("frame {}\n", frame.text),
        None => format!("{} {}\n", wire.as_str(), request.raw),
    };
    Ok(test.requests().iter().map(line).collect())
}
