//! inotify, read on demand. An event is queued before the system call that caused it returns, so
//! once a command has ended, the queue names all that it did.

use std::{
    collections::{BTreeSet, HashMap},
    ffi::OsStr,
    mem::MaybeUninit,
    os::{fd::OwnedFd, unix::ffi::OsStrExt},
    path::{Path, PathBuf},
};

use rustix::{
    fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags},
    io::Errno,
};

/// File systems that another machine can change unseen: NFS, SMB, CIFS, SMB2, 9P, FUSE, Ceph, VirtualBox.
const SHARED: [u32; 8] =
    [0x6969, 0x517b, 0xff53_4d42, 0xfe53_4d42, 0x0102_1997, 0x6573_5546, 0x00c3_6400, 0x786f_4256];

const EVENTS: WatchFlags = WatchFlags::MODIFY
    .union(WatchFlags::CLOSE_WRITE)
    .union(WatchFlags::ATTRIB)
    .union(WatchFlags::CREATE)
    .union(WatchFlags::DELETE)
    .union(WatchFlags::MOVE)
    .union(WatchFlags::ONLYDIR)
    .union(WatchFlags::DONT_FOLLOW)
    .union(WatchFlags::EXCL_UNLINK);

/// Watches directories, each without those below it. Where it cannot be sure of seeing every change,
/// as on a network file system or past the system's limit of watches, it says so.
#[derive(Debug)]
pub struct Watcher {
    /// `None` once a watch has been refused, since the rest would tell only part of the story.
    queue: Option<OwnedFd>,
    directories: HashMap<i32, Box<Path>>,
    events: WatchFlags,
}

impl Default for Watcher {
    fn default() -> Self {
        Self::new()
    }
}

impl Watcher {
    pub fn new() -> Self {
        Self { queue: inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok(), ..Self::off() }
    }

    /// A watcher that tells of a write only once the file is closed.
    pub fn of_finished_writes() -> Self {
        Self { events: EVENTS.difference(WatchFlags::MODIFY), ..Self::new() }
    }

    /// A watcher that never knows what has changed.
    pub fn off() -> Self {
        Self { queue: None, directories: HashMap::new(), events: EVENTS }
    }

    /// Must come before the directory is listed. A link is not followed.
    pub fn add(&mut self, directory: &Path) {
        let Some(queue) = &self.queue else { return };
        let shared =
            rustix::fs::statfs(directory).is_ok_and(|system| SHARED.contains(&(system.f_type as u32)));
        match inotify::add_watch(queue, directory, self.events) {
            Ok(watch) if !shared => drop(self.directories.insert(watch, directory.into())),
            // The parent's watch tells of it when that changes.
            Err(Errno::NOENT | Errno::NOTDIR | Errno::ACCESS) => {}
            _ => *self = Self::off(),
        }
    }

    /// Stops telling of a directory and those below it, as is right when it has been renamed.
    pub fn forget(&mut self, directory: &Path) {
        self.directories.retain(|_, watched| !watched.starts_with(directory));
    }

    /// A descriptor that is readable while there is something to drain.
    pub fn signal(&self) -> Option<OwnedFd> {
        self.queue.as_ref()?.try_clone().ok()
    }

    /// The paths that may have changed since the last call. `None` if it could be any.
    pub fn drain(&mut self) -> Option<BTreeSet<PathBuf>> {
        let mut paths = BTreeSet::new();
        self.drain_each(|path, _| paths.extend([path])).then_some(paths)
    }

    /// Visits each event's path, and whether it is that a writer closed the file. Returns false if
    /// events may have been missed.
    pub fn drain_each(&mut self, mut visit: impl FnMut(PathBuf, bool)) -> bool {
        let Some(queue) = &self.queue else { return false };
        let mut buffer = [MaybeUninit::uninit(); 16 * 1024];
        let mut events = inotify::Reader::new(queue, &mut buffer);
        let mut complete = true;
        loop {
            let event = match events.next() {
                Ok(event) => event,
                Err(error) => return error == Errno::AGAIN && complete && !self.directories.is_empty(),
            };
            complete &= !event.events().intersects(ReadFlags::QUEUE_OVERFLOW | ReadFlags::UNMOUNT);
            if event.events().contains(ReadFlags::IGNORED) {
                self.directories.remove(&event.wd());
            } else if let Some((directory, name)) = self.directories.get(&event.wd()).zip(event.file_name()) {
                let is_close = event.events().contains(ReadFlags::CLOSE_WRITE);
                visit(directory.join(OsStr::from_bytes(name.to_bytes())), is_close);
            }
        }
    }
}
