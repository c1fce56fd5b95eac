//! Landlock does not cover the mode, owner, times or attributes of a file, so under it the mediator
//! checks the calls that change them. A careless `chmod -R` does as much harm as a write.

use std::{
    io,
    path::{Path, PathBuf},
};

use libc::c_long;
use rustix::io::Errno;

use super::{
    notification::Syscall,
    plan::Rights,
    resolve::{Naming, Resolver, Target, is_within},
    tmp_sockets,
};
use crate::net::Servers;

/// Whether a call follows a link in the last place of its path.
#[derive(Clone, Copy)]
pub(super) enum Follow {
    Always,
    Never,
    /// Unless the flags in this argument say otherwise.
    ByFlags(usize),
}

// The same on every architecture, and too new for `libc` to name on each.
pub(super) const FCHMODAT2: c_long = 452;
const SETXATTRAT: c_long = 463;
const REMOVEXATTRAT: c_long = 466;

pub(super) const CALLS: &[(c_long, Naming, Follow)] = &[
    (libc::SYS_fchmod, Naming::Descriptor, Follow::Always),
    (libc::SYS_fchmodat, Naming::At(0), Follow::Always),
    (FCHMODAT2, Naming::At(0), Follow::ByFlags(3)),
    (libc::SYS_fchown, Naming::Descriptor, Follow::Always),
    (libc::SYS_fchownat, Naming::At(0), Follow::ByFlags(4)),
    (libc::SYS_utimensat, Naming::At(0), Follow::ByFlags(3)),
    (libc::SYS_setxattr, Naming::Path(0), Follow::Always),
    (libc::SYS_lsetxattr, Naming::Path(0), Follow::Never),
    (libc::SYS_fsetxattr, Naming::Descriptor, Follow::Always),
    (SETXATTRAT, Naming::At(0), Follow::ByFlags(2)),
    (libc::SYS_removexattr, Naming::Path(0), Follow::Always),
    (libc::SYS_lremovexattr, Naming::Path(0), Follow::Never),
    (libc::SYS_fremovexattr, Naming::Descriptor, Follow::Always),
    (REMOVEXATTRAT, Naming::At(0), Follow::ByFlags(2)),
    // Landlock covers this one only from its third version.
    (libc::SYS_truncate, Naming::Path(0), Follow::Always),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_chmod, Naming::Path(0), Follow::Always),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_chown, Naming::Path(0), Follow::Always),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_lchown, Naming::Path(0), Follow::Never),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_utime, Naming::Path(0), Follow::Always),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_utimes, Naming::Path(0), Follow::Always),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_futimesat, Naming::At(0), Follow::Always),
];

/// Whether a call only sets the mode, owner or times of a file that its caller has open for writing.
/// The open was checked, and what the file is at its close is recorded, so this needs neither.
pub(super) fn is_part_of_a_write(call: &Syscall, resolver: &Resolver, rights: &Rights) -> bool {
    let is_by_descriptor = matches!(call.number(), libc::SYS_fchmod | libc::SYS_fchown)
        || call.number() == libc::SYS_utimensat && call.is_null(1);
    // Landlock lets a command write to the host's `/dev/null`.
    is_by_descriptor
        && resolver.is_open_for_writing(call)
        && (!rights.checks_attributes || resolver.is_file(call))
}

/// Fails a call that would change a file outside what is writable.
pub(super) fn check(
    call: &Syscall,
    resolver: &Resolver,
    writable: &[PathBuf],
    servers: &Servers,
) -> io::Result<()> {
    let Some((_, naming, follow)) = CALLS.iter().find(|(number, ..)| *number == call.number()) else {
        return Ok(());
    };
    let follow = match *follow {
        Follow::Always => true,
        Follow::Never => false,
        Follow::ByFlags(index) => call.int(index) & libc::AT_SYMLINK_NOFOLLOW == 0,
    };
    let Target { path, exists } = resolver.resolve(call, *naming, follow)?;
    let is_nameless = path.is_relative() || path.as_os_str().as_encoded_bytes().starts_with(b"/memfd:");
    let is_shared =
        || path.parent().is_some_and(|dir| dir.starts_with("/dev/shm") || dir == Path::new("/dev/pts"));
    if is_within(&path, writable) || is_nameless || is_shared() || tmp_sockets::is_own(&path, servers) {
        Ok(())
    } else {
        Err(if exists { Errno::ACCESS } else { Errno::NOENT }.into())
    }
}
