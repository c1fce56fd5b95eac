//! What a working day of long commands costs with Claude, against a server that prices and expires
//! its cache. libfaketime speeds up nur's clock, so the binary must be linked dynamically.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Context as _, Result, ensure};
use nur_testkit::{Context, PricedCache, Reply, Running, Wire};
use serde_json::json;

use crate::{
    interop::install::conda,
    shell::{nur_binary, wait_for_end},
};

const SPEED: u32 = 100;
const WAIT: Duration = Duration::from_secs(20 * 60);
const WAITS: usize = 24;

pub(super) fn run() -> Result<()> {
    let library = conda("faketime", &["libfaketime"])?.join("lib/faketime/libfaketimeMT.so.1");
    let test = Context::new().binary(nur_binary(&["--release"])?).wire(Wire::Messages);
    let test = test.env("NUR_MODEL", "claude-sonnet-5-5");
    test.config("provider = 'anthropic'\nmax_turns = 100\nidle_timeout_sec = 3600");
    let started = Instant::now();
    let ledger = Arc::new(PricedCache::new(move || started.elapsed() * SPEED));
    let cache = ledger.clone();
    test.respond(move |request| {
        let wait = format!("env -u LD_PRELOAD sleep {} # {}", (WAIT / SPEED).as_secs(), request.index);
        let reply = match request.results().len() {
            done if done == 2 * WAITS => Reply::text("The day is over."),
            done if done % 2 == 0 => Reply::bash(&format!("echo {done}")),
            _ => Reply::call("bash", json!({ "command": wait, "timeout_ms": 2 * WAIT.as_millis() as u64 })),
        };
        cache.bill(request, reply)
    });

    let mut command = test.command(&["-p", "-y", "--sandbox", "off"]);
    command.env("LD_PRELOAD", library).env("FAKETIME", format!("+0 x{SPEED}"));
    let output = wait_for_end(Running::start(&mut command, Some("word ".repeat(40_000).as_bytes())));
    ensure!(output.stdout.contains("The day is over."), "the day did not finish\n{output}");

    let report = test.run(&["-c", "-p", "/cost"]).stdout;
    let total = report.lines().find(|line| line.contains("Total")).context("/cost shows no total")?;
    println!("{WAITS} waits of 20 minutes: the server billed ${:.2}\n{report}", ledger.dollars());
    ensure!(total.contains(&format!("${:.2}", ledger.dollars())), "/cost differs from the bill");
    Ok(())
}
