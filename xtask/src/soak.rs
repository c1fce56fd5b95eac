//! The long forms of the runs that show that a session survives crashes and never slows down.

use std::time::Duration;

use anyhow::{Result, ensure};
use nur_testkit::soak::{self, Stretch};

use crate::shell::{Part, nur_binary};

const KILLS: usize = 1_000;
const UNDO_SEQUENCES: u64 = 1_000;
const PROMPTS: usize = 25;
const STEPS_EACH: usize = 200;
const NIGHT_STEPS: usize = 2_000;
const OUTAGE: Duration = Duration::from_secs(600);

pub(crate) const PARTS: &[Part] = &[
    ("kills", kills),
    ("night", night),
    ("steps", steps),
    #[cfg(target_os = "linux")]
    ("tasks", tasks),
    ("undo", undo),
];

fn undo() -> Result<()> {
    let first = u64::from(fastrand::u32(..));
    let totals =
        nur_testkit::undo_soak::sequences(&nur_binary(&["--release"])?, first..first + UNDO_SEQUENCES);
    println!("{UNDO_SEQUENCES} sequences from seed {first}, half on each Linux back end, all undone in full");
    println!("{} commands, {} kills, {} saves by the user", totals.commands, totals.kills, totals.saves);
    Ok(())
}

#[cfg(target_os = "linux")]
fn tasks() -> Result<()> {
    const TASK_KILLS: usize = 200;
    let cut_short = nur_testkit::task_kills(&nur_binary(&["--release"])?, TASK_KILLS, fastrand::u64(..));
    println!(
        "{TASK_KILLS} kills while copying and landing, {cut_short} of them with a landing half written; nothing lost"
    );
    Ok(())
}

fn kills() -> Result<()> {
    let totals = soak::kills(&nur_binary(&["--release"])?, KILLS, fastrand::u64(..));
    println!("{KILLS} kills, each followed by a resume that the strict server accepted");
    println!("{} calls run, none twice", totals.calls_run);
    println!(
        "{} acknowledged messages, none lost; {} summaries",
        totals.messages_checked, totals.compactions
    );
    Ok(())
}

fn night() -> Result<()> {
    let night = soak::night(&nur_binary(&["--release"])?, NIGHT_STEPS, OUTAGE);
    println!("{NIGHT_STEPS} steps through a hang-up, a kill, an outage, a fallback and a parked question");
    println!("{} commands run, none twice", night.calls_run);
    println!(
        "{} requests refused in {OUTAGE:?}; {} went to the fallback",
        night.refused_requests, night.fallback_requests
    );
    println!("{} tokens counted, of a budget of {}", night.tokens, night.budget_tokens);
    Ok(())
}

fn steps() -> Result<()> {
    let stretches = soak::long_session(&nur_binary(&["--release"])?, PROMPTS, STEPS_EACH);
    let fifths: Vec<_> = stretches.chunks(PROMPTS / 5).map(typical).collect();
    for (index, (step_ms, resident_mb)) in fifths.iter().enumerate() {
        let steps = (index + 1) * PROMPTS / 5 * STEPS_EACH;
        println!("to step {steps}: {step_ms:.2} ms a step, {resident_mb:.1} MB resident");
    }
    println!("{} summaries", stretches.iter().map(|stretch| stretch.compactions).sum::<usize>());
    let (first, last) = (fifths[0], fifths[fifths.len() - 1]);
    ensure!(last.0 < first.0 * 1.5, "steps got slower");
    ensure!(last.1 < first.1 * 1.2, "memory grew");
    Ok(())
}

/// The quickest median step, since other work on the machine only slows one, and the most memory.
fn typical(stretches: &[Stretch]) -> (f64, f64) {
    let step = stretches.iter().map(|stretch| stretch.median_step).min().unwrap_or_default();
    let resident_kb = stretches.iter().map(|stretch| stretch.resident_kb).max().unwrap_or_default();
    (step.as_secs_f64() * 1e3, resident_kb as f64 / 1024.0)
}
