//! Signals as bytes on a pipe, so that one `poll` waits for them and for a socket.

use std::{
    io::{self, PipeReader, Read},
    os::fd::{BorrowedFd, IntoRawFd},
    sync::atomic::{AtomicI32, Ordering},
    time::Duration,
};

use rustix::event::{PollFd, PollFlags, Timespec, poll};

static WRITER: AtomicI32 = AtomicI32::new(-1);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Wake {
    /// A child may have ended.
    Child,
    Readable,
    Terminate,
}

pub(super) struct Signals(PipeReader);

impl Signals {
    pub(super) fn install() -> io::Result<Self> {
        let (reader, writer) = io::pipe()?;
        rustix::io::ioctl_fionbio(&reader, true)?;
        rustix::io::ioctl_fionbio(&writer, true)?;
        WRITER.store(writer.into_raw_fd(), Ordering::Relaxed);
        // Handlers, unlike ignored signals, are not passed on to children.
        for signal in [libc::SIGCHLD, libc::SIGTERM, libc::SIGINT, libc::SIGHUP, libc::SIGPIPE] {
            // SAFETY: the handler only calls `write`, which is async-signal-safe.
            unsafe { libc::signal(signal, forward as *const () as libc::sighandler_t) };
        }
        Ok(Self(reader))
    }

    pub(super) fn wait(&self, socket: BorrowedFd<'_>, timeout: Option<Duration>) -> Wake {
        let mut waiting = [PollFd::new(&self.0, PollFlags::IN), PollFd::new(&socket, PollFlags::IN)];
        wait_for(&mut waiting, timeout);
        if waiting[1].revents().is_empty() { self.take() } else { Wake::Readable }
    }

    /// Sleeps until any signal arrives.
    pub(super) fn pause(&self, timeout: Duration) {
        wait_for(&mut [PollFd::new(&self.0, PollFlags::IN)], Some(timeout));
        self.take();
    }

    fn take(&self) -> Wake {
        let mut signals = [0; 256];
        let count = (&self.0).read(&mut signals).unwrap_or(0);
        let harmless = |&signal: &u8| [libc::SIGCHLD, libc::SIGPIPE].contains(&signal.into());
        if signals[..count].iter().all(harmless) { Wake::Child } else { Wake::Terminate }
    }
}

/// An interruption is a signal, which the caller looks for next.
fn wait_for(descriptors: &mut [PollFd<'_>], timeout: Option<Duration>) {
    let _ = poll(descriptors, timeout.and_then(|timeout| Timespec::try_from(timeout).ok()).as_ref());
}

extern "C" fn forward(signal: libc::c_int) {
    let byte = signal as u8;
    // SAFETY: the pointer is to one live byte.
    unsafe { libc::write(WRITER.load(Ordering::Relaxed), (&raw const byte).cast(), 1) };
}
