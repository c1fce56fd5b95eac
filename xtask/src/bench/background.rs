//! Attaching to a long session, listing many live ones, and what they cost while they wait.

use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
    thread,
    time::{Duration, Instant},
};

use anyhow::Result;
use nur_testkit::{Context, Reply, wait_until};
use serde_json::json;

use super::median_of_runs;
use crate::process::{cpu, memory_kb};
use crate::shell::nur_binary;

const RUNS: usize = 9;
/// Several calls to a reply, so that the scripted model has fewer long requests to read.
const CALLS_EACH: usize = 25;

pub(super) fn run() -> Result<()> {
    let binary = nur_binary(&["--release"])?;
    for steps in [500, 5_000] {
        attach(&Context::new().binary(&binary), steps);
    }
    many(&Context::new().binary(&binary))
}

fn attach(test: &Context, steps: usize) {
    let taken = Arc::new(AtomicUsize::new(0));
    let counter = taken.clone();
    test.lenient();
    test.respond(move |request| {
        if request.purpose() == "compaction" {
            return Reply::text("A summary.");
        }
        let first = counter.fetch_add(CALLS_EACH, SeqCst);
        if first >= steps {
            return Reply::text("The last step.").and_call("bash", json!({ "command": "sleep 600" }));
        }
        let look = |reply: Reply, step| reply.and_call("glob", json!({ "pattern": format!("*.{step}") }));
        (first..first + CALLS_EACH).fold(Reply::text("Looking."), look)
    });
    let session = test.detach("go", &["-y", "--max-turns", "0"]);
    for step in (0..=steps).step_by(CALLS_EACH) {
        wait_until("more steps", || taken.load(SeqCst) > step);
    }
    thread::sleep(Duration::from_secs(1));
    let time = median_of_runs(RUNS, || test.time_to_write(&["attach", &session.id], "The last step."));
    println!("attach to a session of {steps} calls: {time:.1?}");
}

/// Each session has run a command that writes in its sandbox, and waits for an answer.
fn many(test: &Context) -> Result<()> {
    let outside = test.root.join("outside");
    test.respond(move |request| match request.results().len() {
        0 => Reply::bash("echo work >> log"),
        1 => Reply::call("write_file", json!({ "path": outside, "content": "" })),
        _ => Reply::text("Waiting."),
    });
    let start = |_| {
        let session = test.detach("go", &["-y"]);
        session.wait().exits(5);
        session
    };
    let mut sessions: Vec<_> = (0..20).map(start).collect();
    let pids: Vec<_> = sessions.iter().map(|session| session.pid() as u32).collect();
    let used = || pids.iter().map(|pid| cpu(*pid)).sum::<Result<Duration>>();
    // Idle worker threads leave after 10 s.
    thread::sleep(Duration::from_secs(12));
    let before = used()?;
    thread::sleep(Duration::from_secs(5));
    let memory = pids.iter().map(|pid| memory_kb(*pid, "Pss:")).sum::<Result<u64>>()?;
    println!(
        "20 waiting sessions: {} MB PSS, {:?} of CPU in 5 s",
        memory / 1024,
        used()?.saturating_sub(before)
    );

    sessions.extend((20..50).map(start));
    let time = median_of_runs(RUNS, || {
        let start = Instant::now();
        assert_eq!(test.ps().len(), 50);
        start.elapsed()
    });
    println!("nur ps with 50 live sessions: {time:.1?}");
    Ok(())
}
