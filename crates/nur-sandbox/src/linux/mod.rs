//! The two Linux back ends, as the parent sees them. `launch` is the other side.

mod attributes;
mod checkouts;
mod descriptors;
mod handover;
mod host_sockets;
mod launch;
mod mediator;
mod mounts;
mod notification;
mod plan;
mod protect;
mod resolve;
mod returns;
mod rules;
mod seccomp;
mod shared_files;
mod tmp_sockets;
mod writes;

use std::{os::fd::AsRawFd, path::PathBuf, process::Stdio};

pub use launch::enter_if_asked;
pub(crate) use mediator::mediate;
pub(crate) use plan::Walls;

use crate::{Backend, Error, Options};

pub(crate) fn check(options: &Options) -> Result<(), Error> {
    if landlock().is_ok() { Ok(()) } else { detect(options).map(drop) }
}

pub(crate) fn detect(options: &Options) -> Result<Backend, Error> {
    let is_mediated = can_mediate(true).is_ok();
    let trial = |overlays| try_namespaces(options, overlays, is_mediated).map(|()| overlays);
    match trial(true).or_else(|_| trial(false)) {
        Ok(overlays) if is_mediated => Ok(Backend::Namespaces { overlays }),
        Ok(overlays) => Ok(Backend::Isolated { overlays }),
        Err(cause) => landlock()
            .inspect(|_| tracing::debug!(cause, "namespaces are refused"))
            .map_err(|why| Error::Unavailable(format!("user namespaces are refused ({cause}), and {why}"))),
    }
}

/// The error says why it cannot be used.
fn landlock() -> Result<Backend, &'static str> {
    match rules::abi() {
        0 => Err("this kernel has Landlock left out, turned off or blocked"),
        // It stops every move between directories, which any build needs.
        1 => Err("this kernel's Landlock is too old; it needs Linux 5.19 or later"),
        abi => can_mediate(false).map(|()| Backend::Landlock { abi }),
    }
}

/// The mediator needs the listener, and has to read its callers' memory.
fn can_mediate(has_namespaces: bool) -> Result<(), &'static str> {
    let scope = std::fs::read_to_string("/proc/sys/kernel/yama/ptrace_scope").unwrap_or_default();
    let is_privileged = has_namespaces || rustix::process::geteuid().is_root();
    if scope.trim() == "3" || (scope.trim() == "2" && !is_privileged) {
        Err("Landlock needs kernel.yama.ptrace_scope to be 0 or 1")
    } else if seccomp::can_listen() {
        Ok(())
    } else {
        Err(
            "Landlock needs the one seccomp listener, which WSL's mirrored networking or a sandbox around nur holds",
        )
    }
}

/// Some systems grant a namespace and then refuse what is done in it, so this goes all the way.
fn try_namespaces(options: &Options, overlays: bool, is_mediated: bool) -> Result<(), String> {
    let walls = Walls::trial(options, overlays, is_mediated).map_err(|error| error.to_string())?;
    let trial = walls.command(options).stdin(Stdio::null()).output().map_err(|error| error.to_string())?;
    // Removing its directories can take longer than the trial. What an exit cuts short is swept later.
    let _ = std::thread::Builder::new().spawn(move || drop(walls));
    if trial.status.success() { Ok(()) } else { Err(String::from_utf8_lossy(&trial.stderr).trim().into()) }
}

/// The result of a raw system call.
fn checked<T: PartialOrd + Default>(result: T) -> std::io::Result<T> {
    if result < T::default() { Err(std::io::Error::last_os_error()) } else { Ok(result) }
}

fn path_of(fd: &impl AsRawFd) -> PathBuf {
    format!("/proc/self/fd/{}", fd.as_raw_fd()).into()
}
