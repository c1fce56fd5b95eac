//! What the sandbox adds to a command, on each Linux back end.

use std::time::Duration;

use anyhow::{Result, ensure};
use nur_testkit::{Context, Reply, System};

use super::median_ms;
use crate::shell::nur_binary;

const STEPS: usize = 150;
const ROUNDS: usize = 5;

pub(super) fn run() -> Result<()> {
    let binary = nur_binary(&["--release"])?;
    let setups = [
        ("off", System::Full, "off"),
        ("namespaces", System::Full, "on"),
        ("Landlock", System::NoNamespaces, "on"),
    ];
    let mut steps = setups.map(|_| (Vec::new(), Vec::new()));
    // In turns, so that a busy spell of the machine falls on all alike.
    for _ in 0..ROUNDS {
        for ((_, system, switch), (first, later)) in setups.iter().zip(&mut steps) {
            let times = step_times(&Context::new().binary(&binary).git(), *system, switch)?;
            first.push(times[0]);
            later.extend(&times[1..]);
        }
    }
    let medians = steps.map(|(first, later)| (median_ms(first), median_ms(later)));
    for ((name, ..), (first, later)) in setups.iter().zip(medians) {
        let added = later - medians[0].1;
        println!("{name:>10}: first step {first:.1} ms, later steps {later:.2} ms ({added:+.2} ms)");
    }
    Ok(())
}

/// The time from each request to the next, with one `echo` between them.
fn step_times(test: &Context, system: System, switch: &str) -> Result<Vec<Duration>> {
    test.config("max_turns = 200\n");
    test.script((0..STEPS).map(|n| Reply::bash(&format!("echo {n}"))).chain([Reply::text("done")]));
    system.run(|| test.run(&["-p", "go", "-y", "--sandbox", switch])).success();
    ensure!(test.last_request().last_result().trim() == (STEPS - 1).to_string(), "the commands did not run");
    Ok(test.requests().windows(2).map(|pair| pair[1].arrived - pair[0].arrived).collect())
}
