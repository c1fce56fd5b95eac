//! Finds the file that a caller means by a path, as the kernel is about to.

use std::{
    ffi::{OsStr, OsString},
    fs, io,
    os::{
        fd::OwnedFd,
        unix::{
            ffi::{OsStrExt, OsStringExt},
            fs::MetadataExt,
        },
    },
    path::{Component, Path, PathBuf},
    sync::OnceLock,
};

use parking_lot::Mutex;
use rustix::{
    fs::{AtFlags, FileType, Mode, OFlags, RawMode, ResolveFlags, readlinkat, statat},
    io::Errno,
    path::DecInt,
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
    last_caller: Mutex<Option<ProcDirectories>>,
}

/// A thread's directories under `/proc`, kept open because finding them is a good part of a call's
/// cost. They never pass to another thread that gets the same id.
struct ProcDirectories {
    thread: u32,
    own: OwnedFd,
    descriptors: OwnedFd,
}

/// Where a path starts.
#[derive(Clone, Copy)]
enum Start {
    Root,
    WorkingDirectory,
    Descriptor(i32),
}

impl Start {
    fn link(self, call: &Syscall) -> PathBuf {
        match self {
            Self::Root => call.proc("root"),
            Self::WorkingDirectory => call.proc("cwd"),
            Self::Descriptor(descriptor) => call.proc(&format!("fd/{descriptor}")),
        }
    }
}

impl ProcDirectories {
    fn of(call: &Syscall) -> io::Result<Self> {
        let own = open(&call.proc(""))?;
        let descriptors = rustix::fs::openat(&own, "fd", HANDLE, Mode::empty())?;
        Ok(Self { thread: call.thread(), own, descriptors })
    }

    fn name_of(&self, start: Start) -> rustix::io::Result<PathBuf> {
        let name = match start {
            Start::Root => readlinkat(&self.own, c"root", Vec::new()),
            Start::WorkingDirectory => readlinkat(&self.own, c"cwd", Vec::new()),
            Start::Descriptor(descriptor) => {
                readlinkat(&self.descriptors, DecInt::new(descriptor), Vec::new())
            }
        };
        Ok(OsString::from_vec(name?.into_bytes()).into())
    }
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
            _ if path.is_absolute() => Start::Root,
            libc::AT_FDCWD => Start::WorkingDirectory,
            descriptor => Start::Descriptor(descriptor),
        };
        let start_name = self.name_of(call, start)?;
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
            Err(_) => walk(call, open(&start.link(call))?, start_name, &path, follow),
        }
    }

    /// Whether the descriptor in the call's first argument is open for writing.
    pub(super) fn is_open_for_writing(&self, call: &Syscall) -> bool {
        let link = self.mode_of_descriptor(call, AtFlags::SYMLINK_NOFOLLOW);
        link.is_some_and(|mode| Mode::from_raw_mode(mode).contains(Mode::WUSR))
    }

    /// Whether that descriptor is of an ordinary file.
    pub(super) fn is_file(&self, call: &Syscall) -> bool {
        self.mode_of_descriptor(call, AtFlags::empty())
            .is_some_and(|mode| FileType::from_raw_mode(mode).is_file())
    }

    fn mode_of_descriptor(&self, call: &Syscall, flags: AtFlags) -> Option<RawMode> {
        let found =
            self.with_caller(call, |caller| statat(&caller.descriptors, DecInt::new(call.int(0)), flags));
        found.map(|found| found.st_mode)
    }

    fn name_of(&self, call: &Syscall, start: Start) -> io::Result<PathBuf> {
        self.with_caller(call, |caller| caller.name_of(start)).map_or_else(|| name_of(&start.link(call)), Ok)
    }

    fn with_caller<T>(
        &self,
        call: &Syscall,
        look: impl Fn(&ProcDirectories) -> rustix::io::Result<T>,
    ) -> Option<T> {
        let last_caller = &mut *self.last_caller.lock();
        let caller = last_caller.take().filter(|last| last.thread == call.thread());
        let caller = caller.or_else(|| ProcDirectories::of(call).ok())?;
        let found = look(&caller).ok()?;
        *last_caller = Some(caller);
        Some(found)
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
            && let Ok(target) = readlinkat(&here, &step, Vec::new())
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
