//! Finds the file that a caller means by a path, as the kernel is about to.

use std::{
    ffi::{OsStr, OsString},
    fs, io,
    os::{
        fd::OwnedFd,
        unix::{ffi::OsStrExt, fs::MetadataExt},
    },
    path::{Component, Path, PathBuf},
    sync::OnceLock,
};

use rustix::{
    fs::{Mode, OFlags, ResolveFlags},
    io::Errno,
};

use super::{notification::Syscall, path_of};

/// Linux gives up on a path after as many.
const MAX_LINKS: usize = 40;
const HANDLE: OFlags = OFlags::PATH.union(OFlags::CLOEXEC);

/// Which arguments of a call name a file.
#[derive(Clone, Copy)]
pub(super) enum Naming {
    /// The first, a descriptor.
    Descriptor,
    /// This one, a path.
    Path(usize),
    /// This one, a directory's descriptor, and the next, a path from there.
    At(usize),
}

pub(super) struct Target {
    /// Relative for what has no name, such as a pipe.
    pub(super) path: PathBuf,
    pub(super) exists: bool,
}

/// Serves the callers of one enclosure, whose mounts may differ from this process's.
#[derive(Default)]
pub(super) struct Resolver {
    root: OnceLock<OwnedFd>,
}

impl Resolver {
    /// `follow` is whether a link in the last place is followed.
    pub(super) fn resolve(&self, call: &Syscall, naming: Naming, follow: bool) -> io::Result<Target> {
        let (directory, path) = match naming {
            Naming::Descriptor => (call.int(0), PathBuf::new()),
            Naming::Path(index) => (libc::AT_FDCWD, call.path(index)?),
            Naming::At(index) => (call.int(index), call.path(index + 1)?),
        };
        let text = path.as_os_str().as_bytes();
        if matches!(text, b"/dev/null" | b"/dev/tty") {
            return Ok(Target { path, exists: true });
        }
        let start = match directory {
            _ if path.is_absolute() => call.proc("root"),
            libc::AT_FDCWD => call.proc("cwd"),
            descriptor => call.proc(&format!("fd/{descriptor}")),
        };
        let start_name = name_of(&start)?;
        if text.is_empty() {
            return Ok(Target { path: start_name, exists: true });
        }
        let follow = follow || text.ends_with(b"/") || text.ends_with(b"/.");
        let root = self.root(call)?;
        // Most paths hold no link, which one call proves.
        let whole = start_name.join(path.strip_prefix("/").unwrap_or(&path));
        let flags = if follow { HANDLE } else { HANDLE | OFlags::NOFOLLOW };
        let rules = ResolveFlags::NO_SYMLINKS | ResolveFlags::IN_ROOT;
        match rustix::fs::openat2(root, &whole, flags, Mode::empty(), rules) {
            Ok(_) => Ok(Target { path: without_dots(&whole), exists: true }),
            Err(Errno::NOENT) => Ok(Target { path: without_dots(&whole), exists: false }),
            Err(_) => walk(call, open(&start)?, start_name, &path, follow),
        }
    }

    fn root(&self, call: &Syscall) -> io::Result<&OwnedFd> {
        if let Some(root) = self.root.get() {
            return Ok(root);
        }
        let root = open(&call.proc("root"))?;
        Ok(self.root.get_or_init(|| root))
    }
}

/// As [`Path::starts_with`] and many times quicker, for paths that are spelled as the kernel spells them.
pub(super) fn starts_with(path: &Path, root: &Path) -> bool {
    let root = root.as_os_str().as_bytes();
    let rest = path.as_os_str().as_bytes().strip_prefix(root);
    rest.is_some_and(|rest| rest.first().is_none_or(|next| *next == b'/') || root == b"/")
}

pub(super) fn is_within(path: &Path, roots: &[PathBuf]) -> bool {
    roots.iter().any(|root| starts_with(path, root))
}

fn open(path: &Path) -> io::Result<OwnedFd> {
    Ok(rustix::fs::open(path, HANDLE, Mode::empty())?)
}

pub(super) fn without_dots(path: &Path) -> PathBuf {
    let bytes = path.as_os_str().as_bytes();
    if !bytes.ends_with(b"/") && !bytes.windows(2).any(|pair| matches!(pair, b"//" | b"/.")) {
        return path.into();
    }
    let mut plain = PathBuf::with_capacity(path.as_os_str().len());
    for component in path.components() {
        if component == Component::ParentDir {
            plain.pop();
        } else {
            plain.push(component);
        }
    }
    plain
}

/// Resolves a name at a time, from a directory and its name.
fn walk(
    call: &Syscall,
    mut here: OwnedFd,
    mut name: PathBuf,
    path: &Path,
    follow: bool,
) -> io::Result<Target> {
    let steps = |path: &Path| -> Vec<OsString> {
        path.iter().rev().filter(|step| *step != "/" && *step != ".").map(OsString::from).collect()
    };
    let mut remaining = steps(path);
    let mut links = 0;
    while let Some(step) = remaining.pop() {
        if name == Path::new("/proc") && (step == "self" || step == "thread-self") {
            here = open(&call.proc(""))?;
            name.push(step);
            continue;
        }
        if (follow || !remaining.is_empty())
            && let Ok(target) = rustix::fs::readlinkat(&here, &step, Vec::new())
        {
            let target = Path::new(OsStr::from_bytes(target.as_bytes()));
            links += 1;
            if links > MAX_LINKS {
                return Err(Errno::LOOP.into());
            } else if name.starts_with("/proc") && remaining.is_empty() {
                return Ok(Target { path: target.into(), exists: true });
            } else if target.is_absolute() {
                here = open(&call.proc("root"))?;
                name = name_of(&call.proc("root"))?;
            }
            remaining.extend(steps(target));
            continue;
        }
        let next = rustix::fs::openat(&here, &step, HANDLE | OFlags::NOFOLLOW, Mode::empty());
        name = without_dots(&name.join(step));
        let Ok(next) = next else {
            name.extend(remaining.iter().rev());
            return Ok(Target { path: without_dots(&name), exists: false });
        };
        here = next;
    }
    Ok(Target { path: name, exists: true })
}

/// Where a link under `/proc` leads. The kernel does not spell out a path over 4 KiB, so for a
/// directory that deep the last names are looked up in their parents.
fn name_of(link: &Path) -> io::Result<PathBuf> {
    let is_too_long = |error: &io::Error| error.raw_os_error() == Some(libc::ENAMETOOLONG);
    let mut here = match fs::read_link(link) {
        Err(error) if is_too_long(&error) => open(link)?,
        name => return name,
    };
    let mut last_names = Vec::new();
    loop {
        let inode = rustix::fs::fstat(&here)?.st_ino;
        here = rustix::fs::openat(&here, "..", HANDLE, Mode::empty())?;
        let mut entries = fs::read_dir(path_of(&here))?.flatten();
        let entry = entries.find(|entry| entry.metadata().is_ok_and(|metadata| metadata.ino() == inode));
        last_names.push(entry.ok_or(Errno::NOENT)?.file_name());
        match fs::read_link(path_of(&here)) {
            Err(error) if is_too_long(&error) => {}
            name => return Ok(name?.join(last_names.iter().rev().collect::<PathBuf>())),
        }
    }
}
