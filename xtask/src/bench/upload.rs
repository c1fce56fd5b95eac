//! What a late step costs on a slow link, beyond the round trip that no client can avoid.

use std::{
    io::{Read, Write},
    net::{Shutdown, TcpListener, TcpStream},
    process::Command,
    sync::{Arc, mpsc},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use nur_testkit::{Context, Reply, Running, Wire, wait_until};
use parking_lot::Mutex;
use serde_json::json;

use super::median;
use crate::{interop::install, shell::nur_binary};

const BITS_PER_SECOND: f64 = 20e6;
const ROUND_TRIP: Duration = Duration::from_millis(40);
const RESULT_BYTES: usize = 8000;
const STEPS: usize = 200;
/// The figure is the median of this many steps, up to the last.
const SAMPLES: usize = 11;
const CODEX: &str = "@openai/codex@0.177.4";

pub(super) fn run() -> Result<()> {
    let binary = nur_binary(&["--release"])?;
    for (name, websocket) in [("nur, WebSocket", true), ("nur, whole requests", false)] {
        let test = Context::new().binary(&binary).wire(Wire::Responses).env_remove("NUR_BASE_URL");
        let url = slow_link(test.port())?;
        test.config(&format!(
            "provider = 'far'\nmax_turns = {}\ncontext_window = 2_000_000\n\
             [providers.far]\nbase_url = '{url}'\nwebsocket = {websocket}",
            STEPS + 1
        ));
        measure(name, &test, test.command(&["-p", "go", "--mode", "auto"]), |line| Reply::bash(&line))?;
    }
    codex()
}

fn codex() -> Result<()> {
    let programs = install::npm("codex", &[CODEX])?;
    let test = Context::new().env("MOCK_KEY", "none").git();
    let url = slow_link(test.port())?;
    let settings = format!(
        "model = 'gpt-5.5'\nmodel_provider = 'far'\napproval_policy = 'never'\nsandbox_mode = 'danger-full-access'\n\
         check_for_update_on_startup = false\nanalytics.enabled = false\nfeedback.enabled = false\n\
         otel.metrics_exporter = 'none'\nfeatures.plugins = false\nfeatures.daemon_updates = false\n\
         [model_providers.far]\nname = 'far'\nbase_url = '{url}'\nenv_key = 'MOCK_KEY'\nsupports_websockets = true"
    );
    test.write("~/.codex/config.toml", settings);
    let mut command = test.program(programs.join("codex"));
    command.args(["exec", "go"]);
    measure("Codex, WebSocket, no sandbox", &test, command, |line| {
        Reply::call("exec_command", json!({ "cmd": line, "login": false }))
    })?;
    // The mock holds nur alone to the vendors' documents.
    test.take_rejections();
    Ok(())
}

struct Step {
    arrived: Instant,
    answered: Instant,
    bytes: usize,
}

/// `call` is how this agent's model asks for a shell command.
fn measure(name: &str, test: &Context, mut command: Command, call: fn(String) -> Reply) -> Result<()> {
    for step in 0..STEPS {
        let line =
            format!("step {step:03}: the quick brown fox jumps over the lazy dog, again and again, today.\n");
        test.write(format!("{step}.txt"), line.repeat(RESULT_BYTES / line.len()));
    }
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
        steps.push(Step { arrived: request.arrived, answered: Instant::now(), bytes: request.raw.len() });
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
    let costs = steps.windows(2).rev().take(SAMPLES).map(|pair| pair[1].arrived - pair[0].answered);
    let beyond = median(costs).saturating_sub(ROUND_TRIP);
    println!(
        "{name}: step {STEPS} sends {} kB, and costs {beyond:.1?} beyond the round trip",
        steps[STEPS].bytes / 1000
    );
    Ok(())
}

/// The base URL of a port that leads to this one over the link.
fn slow_link(port: u16) -> Result<String> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let url = format!("http://{}/v1", listener.local_addr()?);
    thread::spawn(move || -> std::io::Result<()> {
        for near in listener.incoming() {
            let near = near?;
            let far = TcpStream::connect(("127.0.0.1", port))?;
            carry(near.try_clone()?, far.try_clone()?)?;
            carry(far, near)?;
        }
        Ok(())
    });
    Ok(url)
}

/// One direction: bytes queue for the link, and arrive half a round trip after they have left.
fn carry(mut from: TcpStream, mut to: TcpStream) -> std::io::Result<()> {
    to.set_nodelay(true)?;
    let (send, in_flight) = mpsc::channel::<(Instant, Vec<u8>)>();
    thread::spawn(move || {
        let mut buffer = vec![0; 64 << 10];
        let mut free_at = Instant::now();
        while let Ok(count @ 1..) = from.read(&mut buffer) {
            free_at =
                free_at.max(Instant::now()) + Duration::from_secs_f64(count as f64 * 8.0 / BITS_PER_SECOND);
            if send.send((free_at + ROUND_TRIP / 2, buffer[..count].to_vec())).is_err() {
                break;
            }
        }
    });
    thread::spawn(move || {
        for (due, bytes) in in_flight {
            thread::sleep(due.saturating_duration_since(Instant::now()));
            to.write_all(&bytes)?;
        }
        to.shutdown(Shutdown::Write)
    });
    Ok(())
}
