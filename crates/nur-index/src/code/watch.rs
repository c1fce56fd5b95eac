//! Knowing without a scan that nothing has changed.
//!
//! Linux queues an event before the write that causes it returns, so an empty queue is proof, and
//! it takes no thread. Other systems report late, so there every search scans.

pub(super) use system::Watch;

#[cfg(target_os = "linux")]
mod system {
    use std::{
        os::fd::OwnedFd,
        path::Path,
        sync::atomic::{AtomicBool, Ordering::Relaxed},
    };

    use rustix::{
        fs::inotify::{self, CreateFlags, WatchFlags},
        io,
    };

    pub(in crate::code) struct Watch {
        events: Option<OwnedFd>,
        has_gaps: AtomicBool,
    }

    impl Watch {
        pub(in crate::code) fn new() -> Self {
            let events = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok();
            Self { events, has_gaps: AtomicBool::default() }
        }

        /// Forgets what has happened so far.
        pub(in crate::code) fn renew(self) -> Self {
            while self.events.as_ref().is_some_and(|events| io::read(events, &mut [0; 4096]).is_ok()) {}
            Self { has_gaps: AtomicBool::default(), ..self }
        }

        pub(in crate::code) fn add(&self, folder: &Path) {
            let changes = WatchFlags::CREATE
                | WatchFlags::DELETE
                | WatchFlags::MOVE
                | WatchFlags::MODIFY
                | WatchFlags::ATTRIB;
            if self.events.as_ref().is_some_and(|events| inotify::add_watch(events, folder, changes).is_err())
            {
                self.has_gaps.store(true, Relaxed);
            }
        }

        pub(in crate::code) fn is_quiet(&self) -> bool {
            !self.has_gaps.load(Relaxed)
                && self.events.as_ref().is_some_and(|events| io::ioctl_fionread(events) == Ok(0))
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    pub(in crate::code) struct Watch;

    impl Watch {
        pub(in crate::code) fn new() -> Self {
            Self
        }

        pub(in crate::code) fn renew(self) -> Self {
            self
        }

        pub(in crate::code) fn add(&self, _: &std::path::Path) {}

        pub(in crate::code) fn is_quiet(&self) -> bool {
            false
        }
    }
}
