//! What undo costs in large trees: the first request, the wait for the baseline, and a step.

use std::{fs, time::Instant};

use anyhow::{Result, ensure};
use nur_testkit::{Context, Reply};

use crate::shell::nur_binary;

const STEPS: usize = 40;

pub(super) fn run() -> Result<()> {
    let test = Context::new().binary(nur_binary(&["--release"])?).git();
    let mut files = 0;
    for (count, file_bytes) in [(20, 2_000), (20_000, 2_000), (200_000, 200)] {
        for number in files..count {
            let directory = test.path(format!("pkg{}/mod{}", number / 1000, number / 20));
            if number % 20 == 0 {
                fs::create_dir_all(&directory)?;
            }
            fs::write(directory.join(format!("file{number}.rs")), format!("{number:file_bytes$}"))?;
        }
        files = count;
        forget(&test)?;
        steps(&test, &format!("{count} files, first run"))?;
        steps(&test, &format!("{count} files, next run"))?;
        let start = Instant::now();
        test.run(&["undo"]).success().says("out.txt");
        println!("{count} files: nur undo {:.1?}", start.elapsed());
    }
    fs::remove_dir_all(test.path(".git"))?;
    forget(&test)?;
    steps(&test, &format!("{files} files and no repository"))?;

    test.script([Reply::text("Hello.")]);
    let start = Instant::now();
    test.run(&["-p", "hello"]).success();
    println!("{files} files and no repository: one reply, to exit, {:.1?}", start.elapsed());
    Ok(())
}

fn forget(test: &Context) -> Result<()> {
    let store = test.path("~/.nur/undo");
    if store.exists() {
        fs::remove_dir_all(store)?;
    }
    Ok(())
}

/// The model answers at once, so the first step waits for the whole baseline.
fn steps(test: &Context, label: &str) -> Result<()> {
    let skipped = test.requests().len();
    let commands = (skipped..skipped + STEPS).map(|step| Reply::bash(&format!("echo {step} | tee out.txt")));
    test.script(commands.chain([Reply::text("Done.")]));
    let start = Instant::now();
    test.run(&["-p", "work", "-y", "--max-turns", "200"]).success();
    let arrivals: Vec<_> = test.requests()[skipped..].iter().map(|request| request.arrived).collect();
    ensure!(arrivals.len() == STEPS + 1 && test.read("out.txt").trim() == (skipped + STEPS - 1).to_string());
    let mut gaps: Vec<_> = arrivals.windows(2).map(|pair| pair[1] - pair[0]).collect();
    let first = gaps.remove(0);
    gaps.sort();
    println!(
        "{label}: first request {:.1?}, first step {first:.1?}, later steps {:.1?}",
        arrivals[0] - start,
        gaps[gaps.len() / 2]
    );
    Ok(())
}
