//! Keeps a child that runs away from taking its parent, or the desktop, down with it.

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// A tree with more processes than this is ended. A parallel build on a large machine has hundreds.
pub const MAX_PROCESSES: usize = 4_096;
/// How many more threads and processes than there are now children may make the user's. The kernel
/// enforces this at once, except on root, while the count of processes is only looked at now and then.
const SPARE_TASKS: u64 = 16_384;

/// Worked out before a fork, since little may be done after one.
#[derive(Clone, Copy)]
pub(crate) struct Inherited(Rlimit);

impl Inherited {
    pub(crate) fn new() -> Self {
        let Rlimit { current, maximum } = getrlimit(Resource::Nproc);
        // A quarter of the user's own limit is kept for their other programs.
        let limits = [current.map(|limit| limit - limit / 4), system_tasks().map(|now| now + SPARE_TASKS)];
        Self(Rlimit { current: limits.into_iter().flatten().min(), maximum })
    }

    /// For a warden, whose children inherit it. It only makes system calls.
    pub(crate) fn apply(self) {
        let _ = setrlimit(Resource::Nproc, self.0);
        // When memory runs out, the kernel then ends the largest of these before anything else.
        #[cfg(target_os = "linux")]
        if let Ok(score) = rustix::fs::open(
            c"/proc/self/oom_score_adj",
            rustix::fs::OFlags::WRONLY,
            rustix::fs::Mode::empty(),
        ) {
            let _ = rustix::io::write(score, b"1000");
        }
    }
}

/// How many threads and processes this machine has, where that can be read cheaply.
pub(crate) fn system_tasks() -> Option<u64> {
    std::fs::read_to_string("/proc/loadavg").ok()?.split(['/', ' ']).nth(4)?.parse().ok()
}
