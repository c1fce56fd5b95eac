//! What a late step costs on a slow link, beyond the round trip that no client can avoid.

use std::{fs, process::Command, sync::Arc, time::Instant};

use anyhow::{Result, ensure};
use nur_testkit::{Context, Reply, Running, Wire, wait_until};
use parking_lot::Mutex;
use serde_json::json;

use super::{
    link::{Link, ROUND_TRIP},
    median,
};
use crate::{
    interop::install,
    peers,
    shell::{nur_binary, output, root},
};

const RESULT_BYTES: usize = 8000;
const STEPS: usize = 200;
/// The figure is the median of this many steps, up to the last.
const SAMPLES: usize = 11;

pub(super) fn run() -> Result<()> {
    let binary = nur_binary(&["--release"])?;
    for (name, websocket) in [("nur, WebSocket", true), ("nur, whole requests", false)] {
        let test = Context::new().binary(&binary).wire(Wire::Responses).env_remove("NUR_BASE_URL");
        let link = Link::to(test.port())?;
        let url = &link.url;
        test.config(&format!(
            "provider = 'far'\nmax_turns = {}\ncontext_window = 2_000_000\n\
             [providers.far]\nbase_url = '{url}'\nwebsocket = {websocket}",
            STEPS + 1
        ));
        measure(name, &test, &link, test.command(&["-p", "go", "--mode", "auto"]), |line| {
            Reply::bash(&line)
        })?;
    }
    codex()
}

fn codex() -> Result<()> {
    let programs = install::npm("codex", &[peers::CODEX])?;
    let test = Context::new().env("MOCK_KEY", "none").git();
    let link = Link::to(test.port())?;
    let settings =
        format!("{}\nsupports_websockets = true", peers::codex_settings(&link.url, "danger-full-access"));
    test.write("~/.codex/config.toml", settings);
    let mut command = test.program(programs.join("codex"));
    command.args(["exec", "go"]);
    measure("Codex, WebSocket, no sandbox", &test, &link, command, |line| {
        Reply::call("exec_command", json!({ "cmd": line, "login": false }))
    })?;
    // The mock holds nur alone to the vendors' documents.
    test.take_rejections();
    Ok(())
}

/// Each step reads another piece of this project's source, which compresses as real results do.
fn write_results(test: &Context) -> Result<()> {
    let files = output(Command::new("git").args(["ls-files", "crates/*.rs"]).current_dir(root()))?;
    let source =
        files.lines().map(|file| fs::read(root().join(file))).collect::<Result<Vec<_>, _>>()?.concat();
    for (step, piece) in source.chunks(RESULT_BYTES).take(STEPS).enumerate() {
        test.write(format!("{step}.txt"), &*String::from_utf8_lossy(piece));
    }
    Ok(())
}

/// `call` is how this agent's model asks for a shell command.
fn measure(
    name: &str,
    test: &Context,
    link: &Link,
    mut command: Command,
    call: fn(String) -> Reply,
) -> Result<()> {
    write_results(test)?;
    let steps = Arc::new(Mutex::new(Vec::new()));
    let recorded = steps.clone();
    test.lenient();
    test.take_websockets();
    test.respond(move |request| {
        if request.frame.as_ref().is_some_and(|frame| frame.text.contains(r#""generate":false"#)) {
            return Reply::default();
        }
        let mut steps = recorded.lock();
        let reply =
            if steps.len() < STEPS { call(format!("cat {}.txt", steps.len())) } else { Reply::text("done") };
        steps.push(Instant::now());
        // Without a count of its own, a reply would fill the agent's window.
        reply.usage(0, 1)
    });
    let mut running = Running::start(&mut command, None);
    while !running.has_ended() {
        let so_far = steps.lock().len();
        wait_until("the next step", || steps.lock().len() > so_far || running.has_ended());
    }
    let output = running.wait();
    let steps = steps.lock();
    ensure!(output.code == 0 && steps.len() == STEPS + 1, "{name} did not finish\n{output}");
    let last: Vec<_> = steps.windows(2).rev().take(SAMPLES).map(|pair| link.step(pair[0]..pair[1])).collect();
    println!(
        "{name}: step {STEPS} sends {:.1} kB, and costs {:.1?} beyond the round trip, of which {:.1?} is in the agent",
        last[0].uploaded_bytes as f64 / 1e3,
        median(last.iter().map(|step| step.whole)).saturating_sub(ROUND_TRIP),
        median(last.iter().map(|step| step.in_client)),
    );
    Ok(())
}
