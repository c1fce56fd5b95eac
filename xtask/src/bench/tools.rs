//! Search beside ripgrep, and reads and edits of large files, as whole steps of the binary.

use std::{
    path::Path,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use nur_testkit::{Context, Reply};
use serde_json::json;

use super::median_ms;
use crate::{interop::install, shell::nur_binary};

const ROUNDS: usize = 7;
const GOAL: f64 = 1.2;
const LINE: &str = "    let total = items.iter().map(Item::price).sum::<u64>();\n";

pub(super) fn run() -> Result<()> {
    let binary = nur_binary(&["--release"])?;
    for megabytes in [1, 10] {
        large_file(&binary, megabytes)?;
    }
    search(&binary, 5_000)?;
    let ratio = search(&binary, 50_000)?;
    ensure!(ratio <= GOAL, "grep took {ratio:.2} times as long as rg, and the goal is {GOAL}");
    Ok(())
}

fn search(binary: &Path, files: usize) -> Result<f64> {
    let test = Context::new().binary(binary).git();
    for n in 0..files {
        let needle = if n % 1000 == 0 { "fn needle_here() {}\n" } else { "" };
        test.write(format!("pkg{}/mod{}/file{n}.rs", n / 1000, n / 20), LINE.repeat(30) + needle);
    }
    let rg = install::ripgrep()?;
    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        ours.extend(steps(&test, vec![Reply::call("grep", json!({"pattern": r"needle_\w+"}))]));
        let started = Instant::now();
        let found = test.program(&rg).args(["-n", r"needle_\w+", "."]).output()?;
        theirs.push(started.elapsed());
        let counts = [test.last_request().last_result(), String::from_utf8(found.stdout)?]
            .map(|text| text.matches("needle_here").count());
        ensure!(counts == [files / 1000; 2], "grep and rg found {counts:?} lines");
    }
    let (ours, theirs) = (median_ms(ours), median_ms(theirs));
    println!("{files:>6} files: grep {ours:.1} ms, rg {theirs:.1} ms ({:.2} times)", ours / theirs);
    Ok(ours / theirs)
}

fn large_file(binary: &Path, megabytes: usize) -> Result<()> {
    let test = Context::new().binary(binary);
    let lines = megabytes * 500_000 / LINE.len();
    test.write("big.rs", format!("{0}\tmarker(1);\n{0}", LINE.repeat(lines)));
    let edit =
        |old, new| Reply::call("edit_file", json!({"path": "big.rs", "old_string": old, "new_string": new}));
    let calls = vec![
        Reply::call("read_file", json!({"path": "big.rs", "offset": lines, "limit": 100})),
        edit("marker(1);", "marker(22);"),
        edit("    marker(22);", "    marker(333);"),
        edit("marker(4444);", "marker(5);"),
    ];
    let times = steps(&test, calls).into_iter().zip(["read", "edit", "loose edit", "miss"]);
    let times: Vec<_> =
        times.map(|(time, name)| format!("{name} {:.1} ms", time.as_secs_f64() * 1e3)).collect();
    ensure!(test.read("big.rs").contains("\tmarker(333);"), "the edits were not made");
    println!("{megabytes:>4} MB file: {}", times.join(", "));
    Ok(())
}

/// For each call, the time from the request that got it to the request with its result.
pub(super) fn steps(test: &Context, calls: Vec<Reply>) -> Vec<Duration> {
    let earlier = test.requests().len();
    test.script(calls.into_iter().chain([Reply::text("done")]));
    test.run(&["-p", "go", "-y"]).success();
    test.requests()[earlier..].windows(2).map(|pair| pair[1].arrived - pair[0].arrived).collect()
}
