//! Landlock does not cover the mode, owner, times or attributes of a file, so under it the mediator
//! checks the calls that change them. A careless `chmod -R` does as much harm as a write.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use libc::c_long;
use rustix::{
    fs::{Mode, OFlags},
    io::Errno,
};

use super::{
    notification::{Answer, Call},
    path_of,
};
use crate::layout::is_within;

/// How a call names its file.
#[derive(Clone, Copy)]
pub(super) enum Naming {
    Descriptor,
    Path,
    /// A path whose last link is not followed.
    Link,
    /// A directory's descriptor and a path, with flags in this argument.
    At(Option<usize>),
}

// The same on every architecture, and too new for `libc` to name on each.
const FCHMODAT2: c_long = 452;
const SETXATTRAT: c_long = 463;
const REMOVEXATTRAT: c_long = 466;

pub(super) const CALLS: &[(c_long, Naming)] = &[
    (libc::SYS_fchmod, Naming::Descriptor),
    (libc::SYS_fchmodat, Naming::At(None)),
    (FCHMODAT2, Naming::At(Some(3))),
    (libc::SYS_fchown, Naming::Descriptor),
    (libc::SYS_fchownat, Naming::At(Some(4))),
    (libc::SYS_utimensat, Naming::At(Some(3))),
    (libc::SYS_setxattr, Naming::Path),
    (libc::SYS_lsetxattr, Naming::Link),
    (libc::SYS_fsetxattr, Naming::Descriptor),
    (SETXATTRAT, Naming::At(Some(2))),
    (libc::SYS_removexattr, Naming::Path),
    (libc::SYS_lremovexattr, Naming::Link),
    (libc::SYS_fremovexattr, Naming::Descriptor),
    (REMOVEXATTRAT, Naming::At(Some(2))),
    // Landlock covers this one only from its third version.
    (libc::SYS_truncate, Naming::Path),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_chmod, Naming::Path),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_chown, Naming::Path),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_lchown, Naming::Link),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_utime, Naming::Path),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_utimes, Naming::Path),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_futimesat, Naming::At(None)),
];

pub(super) fn check(call: &Call, writable: &[PathBuf]) -> io::Result<Answer> {
    let (_, naming) = CALLS.iter().find(|(number, _)| *number == call.number()).ok_or(Errno::NOSYS)?;
    let (path, follow) = match *naming {
        Naming::Descriptor => (call.descriptor(), true),
        Naming::Path => (from(call, call.proc("cwd"), &call.path(0)?), true),
        Naming::Link => (from(call, call.proc("cwd"), &call.path(0)?), false),
        Naming::At(flags) => {
            let start = if call.int(0) == libc::AT_FDCWD { call.proc("cwd") } else { call.descriptor() };
            let follow = flags.is_none_or(|flags| call.int(flags) & libc::AT_SYMLINK_NOFOLLOW == 0);
            match call.path(1)? {
                path if path.as_os_str().is_empty() => (start, true),
                path => (from(call, start, &path), follow),
            }
        }
    };
    let flags = OFlags::PATH | OFlags::CLOEXEC | if follow { OFlags::empty() } else { OFlags::NOFOLLOW };
    let real = fs::read_link(path_of(&rustix::fs::open(path, flags, Mode::empty())?))?;
    let is_nameless = real.is_relative() || real.as_os_str().as_encoded_bytes().starts_with(b"/memfd:");
    let is_shared =
        real.parent().is_some_and(|dir| dir.starts_with("/dev/shm") || dir == Path::new("/dev/pts"));
    if is_nameless || is_shared || is_within(&real, writable) {
        Ok(Answer::Proceed)
    } else {
        Err(Errno::ACCESS.into())
    }
}

/// The C library changes a mode through `/proc/self`, which here must mean the caller.
fn from(call: &Call, start: PathBuf, path: &Path) -> PathBuf {
    path.strip_prefix("/proc/self").map_or_else(|_| start.join(path), |rest| call.proc("").join(rest))
}
