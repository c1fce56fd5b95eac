//! A number that marks a child and all that it starts, so that a process can be traced to its cause.
//!
//! It travels as the soft limit on file locks, which Linux has not enforced since 2.4. Unlike a
//! variable or a parent, that survives `env -i`, a rewritten process title and becoming a daemon.

use std::process::Command;

use rustix::process::Pid;

/// Carries the tag as far as the keeper.
pub const VARIABLE: &str = "NUR_PROCESS_TAG";
/// Keeps the limit far above any real number of locks.
#[cfg(target_os = "linux")]
const BASE: u64 = 1 << 40;

/// The tag of the [`Environment`](crate::Environment) that a process or its ancestor was started with.
/// `None` if it had none, or if it cannot be read, as on other systems than Linux.
#[cfg(target_os = "linux")]
pub fn tag_of(process: u32) -> Option<u32> {
    let mut limit = libc::rlimit64 { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: the call fills `limit`, and sets nothing.
    unsafe { libc::prlimit64(process.cast_signed(), libc::RLIMIT_LOCKS, std::ptr::null(), &mut limit) };
    limit.rlim_cur.checked_sub(BASE)?.try_into().ok()
}

#[cfg(not(target_os = "linux"))]
pub fn tag_of(_process: u32) -> Option<u32> {
    None
}

/// Gives this process the command's tag, or none, for the command to inherit.
pub(crate) fn take_on(command: &mut Command) {
    let value = command.get_envs().find(|(name, _)| *name == VARIABLE).and_then(|(_, value)| value);
    set(None, value.and_then(|value| value.to_str()?.parse().ok()));
    command.env_remove(VARIABLE);
}

/// With no `process`, it is this one.
#[cfg(target_os = "linux")]
pub(crate) fn set(process: Option<Pid>, tag: Option<u32>) {
    use rustix::process::{Resource, Rlimit, getrlimit, prlimit};

    let maximum = getrlimit(Resource::Locks).maximum;
    let current = tag.map(|tag| BASE + u64::from(tag)).or(maximum);
    // It fails under a lower hard limit, and the process then has no tag.
    let _ = prlimit(process, Resource::Locks, Rlimit { current, maximum });
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn set(_process: Option<Pid>, _tag: Option<u32>) {}
