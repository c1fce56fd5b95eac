//! Refuses writes to protected paths, and notes those that a wall will refuse.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use rustix::{fs::Access, io::Errno};

use super::{
    notification::Syscall,
    plan::Rights,
    resolve::{Resolver, is_within, starts_with},
    writes,
};
use crate::{Write, git::is_made_by_init, guard::Guard, net::Traffic};

/// The starts of names that programs try to write, and do without.
const OPTIONAL: &[&str] = &[
    "__pycache__",
    "memfd:",
    "corefx",
    ".dotnet",
    "hsperfdata_",
    "fontconfig",
    ".bash_history",
    ".python_history",
];

/// A quick test of whether a write to this path needs a [`check`].
pub(super) fn concerns(rights: &Rights, path: &Path) -> bool {
    rights.guarded.iter().chain(&rights.lent).any(|guarded| may_overlap(path, guarded))
        || is_outside(rights, path)
}

/// Whether one is at or below the other, on a file system that may ignore letter case.
fn may_overlap(one: &Path, other: &Path) -> bool {
    let [one, other] = [one, other].map(|path| path.as_os_str().as_encoded_bytes());
    let len = one.len().min(other.len());
    one.get(len).or(other.get(len)).is_none_or(|next| *next == b'/')
        && one[..len].eq_ignore_ascii_case(&other[..len])
}

pub(super) fn check(
    call: &Syscall,
    resolver: &Resolver,
    rights: &Rights,
    traffic: &Traffic,
    guard: &Guard,
) -> io::Result<()> {
    let Some(write) = writes::decode(call, resolver, &|_| true) else { return Ok(()) };
    let lent = if traffic.is_lending() { &[][..] } else { &rights.lent };
    if let Some(path) = rights.guarded.iter().chain(lent).find(|guarded| changes(&write, guarded)) {
        traffic.stopped(refusal(call, path));
        return Err(Errno::ROFS.into());
    }
    guard.suspect(|root| write == Write::Unknown || targets(&write).any(|path| may_overlap(path, root)));
    for path in targets(&write).filter(|path| is_outside(rights, path) && would_matter(path)) {
        traffic.note_refused_write(path);
    }
    Ok(())
}

fn refusal(call: &Syscall, protected: &Path) -> String {
    let path = protected.display();
    if fs::read(call.proc("comm")).is_ok_and(|name| name == b"git-lfs\n") {
        return format!(
            "Git LFS could not install its hooks, since {path} is protected, and without them a push uploads no \
             large file. Before any push, run `git lfs update` outside the sandbox, or tell the user to."
        );
    }
    format!("{path} is protected, so it is read-only for commands.")
}

fn targets(write: &Write) -> impl Iterator<Item = &Path> {
    let (first, second) = match write {
        Write::Open { path, .. }
        | Write::Truncate(path)
        | Write::Create(path)
        | Write::Remove(path)
        | Write::SetMode(path)
        | Write::Export(path) => (Some(path), None),
        Write::Rename { from, to } | Write::Exchange(from, to) => (Some(from), Some(to)),
        Write::Link { to, .. } | Write::Import { to, .. } => (Some(to), None),
        Write::Unknown => (None, None),
    };
    first.into_iter().chain(second).map(PathBuf::as_path)
}

fn changes(write: &Write, guarded: &Path) -> bool {
    match write {
        // Removing a repository is the gate's question, and half of one would help nobody.
        Write::Remove(path) if path.iter().any(|name| name == ".git") => false,
        // A second name would be a way to write to it.
        Write::Link { from, .. } if from.starts_with(guarded) => true,
        // A directory that takes the place of a parent may bring the path with it.
        Write::Rename { from, to }
            if guarded.strip_prefix(to).is_ok_and(|rest| from.join(rest).symlink_metadata().is_ok()) =>
        {
            true
        }
        _ => targets(write).any(|path| path.starts_with(guarded) && !is_made_by_init(path)),
    }
}

fn is_outside(rights: &Rights, path: &Path) -> bool {
    let is_private = rights
        .shown_in_tmp
        .as_ref()
        .is_some_and(|shown| starts_with(path, "/tmp".as_ref()) && !is_within(path, shown));
    path.is_absolute()
        && !is_private
        && !is_within(path, &rights.writable)
        && !is_within(path, &rights.unnoted)
}

/// Whether the write would have worked outside the sandbox, and is not one that programs do without.
fn would_matter(path: &Path) -> bool {
    let nearest = path.ancestors().find(|it| it.exists());
    !path
        .iter()
        .any(|name| OPTIONAL.iter().any(|start| name.as_encoded_bytes().starts_with(start.as_bytes())))
        && nearest.is_some_and(|it| rustix::fs::access(it, Access::WRITE_OK).is_ok())
}
