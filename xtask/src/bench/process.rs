//! What a process and its descendants use, as Linux reports it.

use std::{fs, path::PathBuf, time::Duration};

use anyhow::{Context, Result};

/// The directory in `/proc` of a process and of each of its descendants.
fn tree(pid: u32) -> Result<Vec<PathBuf>> {
    let mut found = vec![PathBuf::from(format!("/proc/{pid}"))];
    for task in fs::read_dir(found[0].join("task")).context("this part needs Linux")?.flatten() {
        let children = fs::read_to_string(task.path().join("children")).unwrap_or_default();
        for child in children.split_whitespace() {
            found.extend(tree(child.parse()?)?);
        }
    }
    Ok(found)
}

/// The time that all their threads have spent on a CPU.
pub(super) fn cpu(pid: u32) -> Result<Duration> {
    let tasks =
        tree(pid)?.into_iter().flat_map(|process| fs::read_dir(process.join("task"))).flatten().flatten();
    let stats = tasks.filter_map(|task| fs::read_to_string(task.path().join("schedstat")).ok());
    Ok(Duration::from_nanos(stats.filter_map(|stat| stat.split(' ').next()?.parse::<u64>().ok()).sum()))
}

/// `field` is `Rss:` or `Pss:`.
pub(super) fn memory_kb(pid: u32, field: &str) -> Result<u64> {
    let of = |process: &PathBuf| {
        let sums = fs::read_to_string(process.join("smaps_rollup"))?;
        let line = sums.lines().find_map(|line| line.strip_prefix(field)).context("no such field")?;
        Ok(line.trim_end_matches("kB").trim().parse::<u64>()?)
    };
    tree(pid)?.iter().map(of).sum()
}
