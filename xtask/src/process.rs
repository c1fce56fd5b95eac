//! What a process and its descendants use, as Linux reports it.

use std::{fs, path::PathBuf, time::Duration};

use anyhow::{Result, ensure};

/// The ids of a process's children, of theirs, and so on.
pub(crate) fn descendants(pid: u32) -> Vec<u32> {
    let tasks = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    let lists: Vec<_> =
        tasks.filter_map(|task| fs::read_to_string(task.path().join("children")).ok()).collect();
    let children =
        lists.iter().flat_map(|list| list.split_whitespace()).filter_map(|child| child.parse().ok());
    children.flat_map(|child| [vec![child], descendants(child)].concat()).collect()
}

/// The directory in `/proc` of a process and of each of its descendants.
fn tree(pid: u32) -> Result<Vec<PathBuf>> {
    ensure!(cfg!(target_os = "linux"), "this part needs Linux");
    Ok([pid].into_iter().chain(descendants(pid)).map(|pid| format!("/proc/{pid}").into()).collect())
}

/// The time that all their threads have spent on a CPU.
pub(crate) fn cpu(pid: u32) -> Result<Duration> {
    let tasks =
        tree(pid)?.into_iter().flat_map(|process| fs::read_dir(process.join("task"))).flatten().flatten();
    let stats = tasks.filter_map(|task| fs::read_to_string(task.path().join("schedstat")).ok());
    Ok(Duration::from_nanos(stats.filter_map(|stat| stat.split(' ').next()?.parse::<u64>().ok()).sum()))
}

/// `field` is `Rss:` or `Pss:`.
pub(crate) fn memory_kb(pid: u32, field: &str) -> Result<u64> {
    // A process that has just ended has none.
    let of = |process: &PathBuf| {
        let sums = fs::read_to_string(process.join("smaps_rollup")).ok()?;
        sums.lines()
            .find_map(|line| line.strip_prefix(field))?
            .trim_end_matches("kB")
            .trim()
            .parse::<u64>()
            .ok()
    };
    Ok(tree(pid)?.iter().filter_map(of).sum())
}
