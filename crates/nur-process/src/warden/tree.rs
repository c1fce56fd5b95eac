//! Reaping and ending everything below this process.

use std::{
    io,
    time::{Duration, Instant},
};

use rustix::process::{
    Pid, Signal, WaitOptions, getpid, kill_process, kill_process_group, test_kill_process_group, wait,
};

use super::signals::Signals;

/// Between `SIGTERM` and `SIGKILL`: enough for git or a compiler to remove its lock files.
pub(super) const GRACE: Duration = Duration::from_millis(200);
/// Whether the end of an orphan goes unannounced, and must be polled for.
pub(super) const LOSES_ORPHANS: bool = !cfg!(target_os = "linux");
/// What survives `SIGKILL` for this long is stuck in the kernel, or belongs to another user.
const KILL_TIMEOUT: Duration = Duration::from_secs(3);
const RECHECK: Duration = Duration::from_millis(10);

pub(super) fn adopt_orphans() -> io::Result<()> {
    #[cfg(target_os = "linux")]
    rustix::process::set_child_subreaper(Some(getpid()))?;
    Ok(())
}

/// Collects the children that have ended, and returns whether any are left.
pub(super) fn reap(mut on_exit: impl FnMut(Pid, i32)) -> bool {
    loop {
        match wait(WaitOptions::NOHANG) {
            Ok(Some((pid, status))) => on_exit(pid, status.as_raw()),
            Ok(None) => return true,
            Err(_) => return false,
        }
    }
}

/// False where the system does not list a process's children, or gives it no orphans.
pub(super) fn is_only_child(child: Pid) -> bool {
    !LOSES_ORPHANS
        && std::fs::read_to_string("/proc/thread-self/children")
            .is_ok_and(|children| children.trim_end() == child.to_string())
}

/// Forgets a process group that is empty, since its id may become another's.
pub(super) fn is_alive(group: &mut Option<Pid>) -> bool {
    *group = group.filter(|&group| test_kill_process_group(group).is_ok());
    group.is_some()
}

/// Asks every descendant to end, then makes it.
pub(super) fn end(
    signals: &Signals,
    mut group: Option<Pid>,
    grace: Duration,
    mut on_exit: impl FnMut(Pid, i32),
) {
    let started = Instant::now();
    let mut asked = false;
    while (reap(&mut on_exit) | is_alive(&mut group)) && started.elapsed() < KILL_TIMEOUT {
        if !asked {
            signal_all(group, Signal::TERM);
            asked = true;
        } else if started.elapsed() >= grace {
            signal_all(group, Signal::KILL);
        }
        signals.pause(RECHECK);
    }
}

/// The group goes first and at once, so that a shell cannot go on to its next command.
fn signal_all(group: Option<Pid>, signal: Signal) {
    // Orphans are lost with their parent on macOS, so they are listed before it dies.
    let listed = LOSES_ORPHANS.then(|| descendants(getpid()));
    if let Some(group) = group {
        let _ = kill_process_group(group, signal);
    }
    for pid in listed.unwrap_or_else(|| descendants(getpid())) {
        if group.is_none() || rustix::process::getpgid(Some(pid)).ok() != group {
            let _ = kill_process(pid, signal);
        }
    }
}

pub(super) fn descendants(root: Pid) -> Vec<Pid> {
    let mut children_of = child_finder();
    let mut found = children_of(root);
    let mut next = 0;
    while let Some(&parent) = found.get(next) {
        found.extend(children_of(parent));
        next += 1;
    }
    found
}

#[cfg(target_os = "linux")]
fn child_finder() -> impl FnMut(Pid) -> Vec<Pid> {
    use std::{collections::HashMap, fs};

    let parentage = |entry: fs::DirEntry| {
        let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
        // The line is `pid (name) state parent …`, and the name may hold anything.
        let stat = fs::read(entry.path().join("stat")).ok()?;
        let parent = String::from_utf8_lossy(&stat).rsplit_once(')')?.1.split(' ').nth(2)?.parse().ok()?;
        Some((Pid::from_raw(parent)?, pid))
    };
    let mut children = HashMap::<Pid, Vec<Pid>>::new();
    for (parent, pid) in fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(parentage) {
        children.entry(parent).or_default().push(pid);
    }
    move |parent| children.remove(&parent).unwrap_or_default()
}

#[cfg(target_os = "macos")]
fn child_finder() -> impl FnMut(Pid) -> Vec<Pid> {
    |parent| {
        let mut pids = [0; 4096];
        // SAFETY: the size given is that of the buffer.
        unsafe {
            libc::proc_listchildpids(parent.as_raw_pid(), pids.as_mut_ptr().cast(), size_of_val(&pids) as _)
        };
        pids.into_iter().map_while(Pid::from_raw).collect()
    }
}
