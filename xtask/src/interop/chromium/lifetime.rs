use std::{fs, path::Path};

use anyhow::{Result, ensure};
use nur_testkit::{Context, Reply, wait_until};

use super::{open, results};

pub(super) fn no_process_is_left() -> Result<()> {
    let test = Context::new();
    let page = format!("file://{}", test.write("a.html", "a").display());
    let home = test.home.clone();
    let test = test.env("TMPDIR", &home);
    let home = home.as_path();
    results(&test, [open(&page)]);
    ensure!(browsers_of(home) == 0, "a browser outlived a normal exit");

    test.script([open(&page), Reply::text("never").stall()]);
    let before = test.requests().len();
    let run = test.spawn(&["-p", "go", "-y"]);
    wait_until("the page is open", || test.requests().len() == before + 2);
    let running = browsers_of(home);
    ensure!(running > 0, "no browser process was seen");
    run.kill();
    wait_until("the browser has ended", || browsers_of(home) == 0);
    println!("{running} processes ran, and none is left after SIGKILL");
    Ok(())
}

/// How many Chromium processes have their profile in this folder.
fn browsers_of(home: &Path) -> usize {
    let processes = fs::read_dir("/proc").into_iter().flatten().flatten().map(|entry| entry.path());
    let is_ours = |process: &Path| {
        let command =
            String::from_utf8_lossy(&fs::read(process.join("cmdline")).unwrap_or_default()).into_owned();
        command.contains("chrom") && command.contains(&*home.to_string_lossy())
    };
    processes.filter(|process| is_ours(process)).count()
}
