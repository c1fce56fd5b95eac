//! Landlock gives commands no `/tmp` of their own, yet some programs put a socket nowhere else. The JVM
//! does when a tool such as Mockito attaches to it. So commands may bind one there. The right to remove
//! it would cover every other file too, so the mediator does that for them.

use std::{fs, io, path::Path};

use nur_fs::Write;

use super::{
    notification::{Answer, Syscall},
    resolve::Resolver,
    writes,
};
use crate::net::Servers;

pub(super) const TMP: &str = "/tmp";

pub(super) fn is_own(path: &Path, servers: &Servers) -> bool {
    is_in_tmp(path) && path.symlink_metadata().is_ok_and(|file| servers.first_name(&file).is_some())
}

fn is_in_tmp(path: &Path) -> bool {
    path.parent() == Some(Path::new(TMP))
}

/// `None` unless the call only changes a socket that a command has put there.
pub(super) fn tend(call: &Syscall, resolver: &Resolver, servers: &Servers) -> Option<io::Result<Answer>> {
    let is_free = |path: &Path| path.symlink_metadata().is_err() || is_own(path, servers);
    let done = match writes::decode(call, resolver, &is_in_tmp)? {
        Write::SetMode(path) if is_own(&path, servers) => return Some(Ok(Answer::Proceed)),
        Write::Remove(path) if is_own(&path, servers) => fs::remove_file(path),
        Write::Rename { from, to } if is_own(&from, servers) && is_free(&to) => fs::rename(from, to),
        _ => return None,
    };
    Some(done.map(|()| Answer::Done))
}
