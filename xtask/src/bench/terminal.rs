//! How soon the terminal UI answers: from a key's write to the emulator showing its effect.

use std::{
    fs, thread,
    time::{Duration, Instant},
};

use anyhow::Result;
use nur_testkit::{Context, Reply, vt100::Screen};

use super::median;
use crate::process::{cpu, memory_kb};
use crate::shell::nur_binary;

/// A typist's pause between keys.
const PAUSE: Duration = Duration::from_millis(30);
const WORDS: [&str; 8] = ["parser", "config", "session", "render", "window", "socket", "buffer", "index"];

pub(super) fn run() -> Result<()> {
    let binary = nur_binary(&["--release"])?;
    let context = || Context::new().binary(&binary);
    start_and_idle(&context())?;
    for lines in [100, 10_000] {
        keys(&context(), lines);
    }
    for files in [10_000, 100_000] {
        mentions(&context(), files)?;
    }
    review(&context());
    Ok(())
}

fn shows(text: &str) -> impl FnMut(&Screen) -> bool {
    move |screen| screen.contents().contains(text)
}

fn report(what: &str, times: impl Iterator<Item = Duration>) {
    let times: Vec<_> = times.collect();
    let worst = times.iter().copied().max().unwrap_or_default();
    println!("{what:<52} median {:>9.2?}, worst {worst:>9.2?}", median(times));
}

fn start_and_idle(test: &Context) -> Result<()> {
    let start = |_| {
        let started = Instant::now();
        test.terminal(&[]).wait_for("›").send("§").wait_for("§");
        started.elapsed()
    };
    report("start until a typed key shows", (0..15).map(start));

    let terminal = test.terminal(&[]);
    terminal.wait_for_done("mock");
    thread::sleep(Duration::from_secs(1));
    let cpu_before = cpu(terminal.id())?;
    let written_before = terminal.output().len();
    thread::sleep(Duration::from_secs(2));
    let memory = memory_kb(terminal.id(), "Rss:")?;
    let used = cpu(terminal.id())? - cpu_before;
    let written = terminal.output().len() - written_before;
    println!("idle for 2 s: {used:?} of CPU, {written} bytes written, {memory} kB resident");
    Ok(())
}

fn keys(test: &Context, lines: usize) {
    let earlier: String = (0..lines).map(|n| format!("- line {n} of an **earlier** reply\n")).collect();
    let section = "Some prose with `code` in it, long enough to wrap at the edge of a window of eighty columns.\n\n\
        ```rust\nfn main() {\n    println!(\"streaming\");\n}\n```\n\n";
    let stream = Reply::text(section.repeat(500)).deltas(10_000).pace(Duration::from_millis(1)).stall();
    test.script([Reply::text(earlier + "\nThe end.")].into_iter().chain(vec![stream; 10]));
    let terminal = test.terminal(&["--set", "context_window=2000000"]);
    terminal.submit("talk").wait_for_done("The end.");

    let mut typed = Vec::new();
    let mut escapes = Vec::new();
    for _ in 0..10 {
        terminal.submit("stream").wait_for("esc to interrupt");
        for key in ["α", "β", "γ", "δ", "ε"] {
            thread::sleep(PAUSE);
            typed.push(terminal.time(key, shows(key)));
        }
        terminal.send("\x15").wait_for("Type to steer");
        escapes.push(terminal.time("\x1b", shows("Ask anything")));
    }
    report(&format!("key while a reply streams, after {lines} lines"), typed.into_iter());
    report(&format!("Esc until idle, after {lines} lines"), escapes.into_iter());
    report(&format!("Ctrl+O, after {lines} lines"), [terminal.time("\x0f", shows("Transcript"))].into_iter());
}

fn mentions(test: &Context, files: usize) -> Result<()> {
    let name = |n: usize| format!("crates/{}{}/src/{}_{n:06}.rs", WORDS[n / 100 % 8], n / 100, WORDS[n % 8]);
    for first in (0..files).step_by(100) {
        // Links are much quicker to make than files, and a walk cannot tell them apart.
        let file = test.write(name(first), "");
        (first + 1..first + 100).try_for_each(|n| fs::hard_link(&file, test.path(name(n))))?;
    }
    let terminal = test.terminal(&[]);
    terminal.wait_for_done("mock");
    report(
        &format!("first suggestions for @ among {files} files"),
        [terminal.time("@", shows("❯"))].into_iter(),
    );
    thread::sleep(Duration::from_secs(1));

    // Each query is new, so that every path is tried.
    let search = |query: &str, answer: &str| {
        terminal.send("\x15").wait_for("Ask anything");
        thread::sleep(PAUSE);
        terminal.time(&format!("@{query}"), shows(&format!("❯ {answer}")))
    };
    let one = |n: usize| search(&format!("{}{n:06}", &WORDS[n % 8][..3]), &name(n));
    report(&format!("@ that names one of {files} files"), (1..=10).map(|step| one(step * (files / 11))));
    let broad = ["s", "cr", "src", "crates", "srcrs"].into_iter().map(|query| search(query, "crates/"));
    report(&format!("@ that matches all of {files} files"), broad);
    Ok(())
}

fn review(test: &Context) {
    test.sh("for n in $(seq 1000); do seq -f 'let x = %g;' 200 > f$n.rs; done");
    test.script([Reply::bash("sed -i 's/= 5/= 6/' f*.rs"), Reply::text("Changed.")]);
    let terminal = test.terminal(&["-y"]);
    terminal.submit("change them").wait_for_done("Changed.").send("/diff").wait_for("❯ /diff");
    thread::sleep(PAUSE);
    report("/diff of 1000 files", [terminal.time("\r", shows("file 1/1000"))].into_iter());
    let step = |n| terminal.time("\x1b[B", shows(&format!("file {n}/1000")));
    report("next file in that review", (2..=50).map(step));
    report("revert a hunk in that review", [terminal.time("r", shows("Reverted a hunk"))].into_iter());
}
