//! The two Linux back ends, as the parent sees them. `launch` is the other side.

mod attributes;
mod handover;
mod launch;
mod mediator;
mod mounts;
mod notification;
mod plan;
mod private_network;
mod resolve;
mod rules;
mod seccomp;
mod servers;
mod writes;

use std::{os::fd::AsRawFd, path::PathBuf, process::Stdio};

pub use launch::enter_if_asked;
pub(crate) use mediator::mediate;
pub(crate) use plan::Walls;
pub(crate) use private_network::PrivateNetwork;
pub(crate) use servers::Servers;

use crate::{Backend, Error, Options};

/// Before this version, Landlock stops every move between directories.
const OLDEST_LANDLOCK: u32 = 2;

pub(crate) fn check(options: &Options) -> Result<(), Error> {
    if rules::abi() >= OLDEST_LANDLOCK { check_seccomp() } else { detect(options).map(drop) }
}

pub(crate) fn detect(options: &Options) -> Result<Backend, Error> {
    check_seccomp()?;
    if let Some(overlays) = [true, false].into_iter().find(|overlays| namespaces_work(options, *overlays)) {
        return Ok(Backend::Namespaces { overlays });
    }
    match rules::abi() {
        abi @ OLDEST_LANDLOCK.. => Ok(Backend::Landlock { abi }),
        _ => Err(Error::Unavailable("user namespaces are refused, and Landlock needs Linux 5.19 or later")),
    }
}

fn check_seccomp() -> Result<(), Error> {
    let reason = "seccomp notifications are refused, or taken by another sandbox around this one";
    if seccomp::can_listen() { Ok(()) } else { Err(Error::Unavailable(reason)) }
}

/// Some systems grant a namespace and then refuse what is done in it, so this goes all the way.
fn namespaces_work(options: &Options, overlays: bool) -> bool {
    Walls::trial(options, overlays).is_ok_and(|walls| {
        let mut trial = walls.command(options);
        trial.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        trial.status().is_ok_and(|status| status.success())
    })
}

/// The result of a raw system call.
fn checked<T: PartialOrd + Default>(result: T) -> std::io::Result<T> {
    if result < T::default() { Err(std::io::Error::last_os_error()) } else { Ok(result) }
}

fn path_of(fd: &impl AsRawFd) -> PathBuf {
    format!("/proc/self/fd/{}", fd.as_raw_fd()).into()
}
