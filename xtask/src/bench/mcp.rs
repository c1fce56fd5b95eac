//! What a call to an MCP server adds to a step, and what its tools add to start-up.

use std::{
    io::{BufRead, BufReader, Write},
    path::Path,
    process::{Command, Stdio},
    time::Instant,
};

use anyhow::{Context as _, Result, ensure};
use nur_testkit::{Context, Reply};
use serde_json::json;

use super::{median_ms, tools::steps};
use crate::shell::nur_binary;

/// Under the default `max_turns`.
const CALLS: usize = 35;
const GOAL_MS: f64 = 1.0;

pub(super) fn run() -> Result<()> {
    let binary = nur_binary(&["--release"])?;
    let server = std::env::current_exe()?;
    let mut worst: f64 = 0.0;
    for tools in [0, 100, 1000] {
        let test = Context::new().binary(&binary);
        test.config(&format!(
            "[mcp_servers.s]\ncommand = {server:?}\nargs = ['mcp-server', '{tools}']\nrequired = true"
        ));
        let step = |tool| {
            median_ms(steps(&test, (0..CALLS).map(|n| Reply::call(tool, json!({ "n": n }))).collect()))
        };
        // A step whose call fails at once costs what the loop and the model do.
        let idle = step("absent");
        let started = Instant::now();
        let earlier = test.requests().len();
        let whole = step("mcp__s__look");
        ensure!(test.last_request().last_result().starts_with("look got"), "the calls failed");
        let first = (test.requests()[earlier].arrived - started).as_secs_f64() * 1e3;
        let own = own_time(&server, &test.project)?;
        worst = worst.max(whole - idle - own);
        println!(
            "{tools:4} extra tools: first request {first:.1} ms, step {whole:.2} ms, of which {idle:.2} ms is any \
             step's and {own:.2} ms the server's; the call adds {:.2} ms",
            whole - idle - own
        );
    }
    ensure!(worst < GOAL_MS, "a call added {worst:.2} ms, and the goal is {GOAL_MS} ms");
    Ok(())
}

/// A round trip with no client library in the way.
fn own_time(server: &Path, directory: &Path) -> Result<f64> {
    let mut command = Command::new(server);
    command.args(["mcp-server", "0"]).current_dir(directory).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = command.spawn()?;
    let (mut input, output) = child.stdin.take().zip(child.stdout.take()).context("pipes")?;
    let mut lines = BufReader::new(output).lines().skip(1);
    let mut times = Vec::new();
    let call = format!("{}\n", json!({"id": 1, "method": "tools/call", "params": {"name": "look"}}));
    for _ in 0..CALLS {
        let started = Instant::now();
        input.write_all(call.as_bytes())?;
        lines.next().context("the server ended")??;
        times.push(started.elapsed());
    }
    drop(input);
    child.wait()?;
    Ok(median_ms(times))
}
