//! A system call that waits for the parent's answer.

use std::{
    ffi::OsString,
    fs, io, mem,
    os::{
        fd::{AsRawFd, OwnedFd},
        unix::{ffi::OsStringExt, fs::FileExt},
    },
    path::PathBuf,
    sync::{Arc, LazyLock},
};

use rustix::{
    event::{PollFd, PollFlags, poll},
    process::{Pid, PidfdFlags, PidfdGetfdFlags, pidfd_getfd, pidfd_open},
};

use super::checked;

/// From Linux 6.11, waiting to receive a call ends with the last filtered process. Before, only `poll` does.
static RECEIVING_ENDS: LazyLock<bool> = LazyLock::new(|| {
    let release = fs::read_to_string("/proc/sys/kernel/osrelease").unwrap_or_default();
    release.split(['.', '-']).map_while(|number| number.parse::<u32>().ok()).ge([6, 11])
});

pub(super) enum Answer {
    /// The parent did it.
    Done,
    /// The kernel is to do it.
    Proceed,
    /// The result is this descriptor.
    Descriptor { fd: OwnedFd, close_on_exec: bool },
}

/// Has the kernel run the mediator on the caller's processor and back, which makes a call several
/// times quicker. Before Linux 6.6 it does nothing.
pub(super) fn wake_in_step(listener: &OwnedFd) {
    const SET_FLAGS: libc::Ioctl = 0x4008_2104;
    const SYNC_WAKE_UP: libc::c_ulong = 1;
    // SAFETY: this request takes a number.
    unsafe { libc::ioctl(listener.as_raw_fd(), SET_FLAGS, SYNC_WAKE_UP) };
}

pub(super) struct Syscall {
    listener: Arc<OwnedFd>,
    notification: libc::seccomp_notif,
}

impl Syscall {
    /// Blocks for the next call. `None` once every filtered process has ended.
    pub(super) fn next(listener: &Arc<OwnedFd>) -> Option<Self> {
        // Until a call is received a signal can interrupt it, so nothing comes first where nothing need.
        let mut polls = !*RECEIVING_ENDS;
        loop {
            if std::mem::replace(&mut polls, true) {
                let mut waiting = [PollFd::new(listener, PollFlags::IN)];
                rustix::io::retry_on_intr(|| poll(&mut waiting, None)).ok()?;
                if !waiting[0].revents().contains(PollFlags::IN) {
                    return None;
                }
            }
            // SAFETY: the kernel wants it zeroed, and zero is valid for every field.
            let mut notification: libc::seccomp_notif = unsafe { mem::zeroed() };
            // SAFETY: this request fills a `seccomp_notif`. It fails if the caller has gone.
            if unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &mut notification) }
                == 0
            {
                return Some(Self { listener: listener.clone(), notification });
            }
        }
    }

    pub(super) fn number(&self) -> libc::c_long {
        self.notification.data.nr.into()
    }

    pub(super) fn int(&self, index: usize) -> i32 {
        self.notification.data.args[index] as i32
    }

    pub(super) fn is_null(&self, index: usize) -> bool {
        self.notification.data.args[index] == 0
    }

    pub(super) fn thread(&self) -> u32 {
        self.notification.pid
    }

    /// A file under `/proc` of the calling thread.
    pub(super) fn proc(&self, name: &str) -> PathBuf {
        format!("/proc/{}/{name}", self.notification.pid).into()
    }

    /// The descriptor in the first argument, under `/proc`.
    pub(super) fn descriptor(&self) -> PathBuf {
        self.proc(&format!("fd/{}", self.int(0)))
    }

    /// The path that an argument points to. A null pointer gives an empty one.
    pub(super) fn path(&self, index: usize) -> io::Result<PathBuf> {
        // No read crosses a multiple of this, so none runs off the end of a page.
        const PIECE: u64 = 512;
        let mut path = Vec::new();
        let mut pointer = self.notification.data.args[index];
        while pointer != 0 {
            let start = path.len();
            path.resize(start + (PIECE - pointer % PIECE) as usize, 0);
            self.read(pointer, &mut path[start..])?;
            if let Some(end) = path[start..].iter().position(|byte| *byte == 0) {
                path.truncate(start + end);
                break;
            } else if path.len() >= libc::PATH_MAX as usize {
                return Err(rustix::io::Errno::NAMETOOLONG.into());
            }
            pointer += (path.len() - start) as u64;
        }
        Ok(OsString::from_vec(path).into())
    }

    /// The 64 bits that an argument points to.
    pub(super) fn word_at(&self, index: usize) -> io::Result<u64> {
        let mut word = [0; 8];
        self.read(self.notification.data.args[index], &mut word)?;
        Ok(u64::from_ne_bytes(word))
    }

    /// The address that `connect` was given.
    pub(super) fn address(&self) -> io::Result<Vec<u8>> {
        let length = usize::try_from(self.int(2)).ok().filter(|n| *n <= size_of::<libc::sockaddr_storage>());
        let mut address = vec![0; length.ok_or(rustix::io::Errno::INVAL)?];
        self.read(self.notification.data.args[1], &mut address)?;
        Ok(address)
    }

    fn read(&self, pointer: u64, bytes: &mut [u8]) -> io::Result<()> {
        let local = libc::iovec { iov_base: bytes.as_mut_ptr().cast(), iov_len: bytes.len() };
        let remote = libc::iovec { iov_base: pointer as _, iov_len: bytes.len() };
        // SAFETY: `local` is `bytes`, and `remote` is only read, in the other process.
        let read = unsafe { libc::process_vm_readv(self.thread().cast_signed(), &local, 1, &remote, 1, 0) };
        if read == bytes.len().cast_signed() {
            return Ok(());
        }
        // Some containers refuse that call, and allow this slower way.
        fs::File::open(self.proc("mem"))?.read_exact_at(bytes, pointer)
    }

    /// The socket that the call is about. `None` where that is refused, as in a Docker container.
    pub(super) fn socket(&self) -> Option<OwnedFd> {
        let status = fs::read_to_string(self.proc("status")).ok()?;
        let process = status.lines().find_map(|line| line.strip_prefix("Tgid:"))?.trim().parse().ok()?;
        let process = pidfd_open(Pid::from_raw(process)?, PidfdFlags::empty()).ok()?;
        pidfd_getfd(process, self.int(0), PidfdGetfdFlags::empty()).ok()
    }

    /// While this holds, the caller's process id cannot have passed to another.
    pub(super) fn is_waiting(&self) -> bool {
        self.send(libc::SECCOMP_IOCTL_NOTIF_ID_VALID, &self.notification.id).is_ok()
    }

    pub(super) fn answer(&self, answer: io::Result<Answer>) {
        let mut response = libc::seccomp_notif_resp { id: self.notification.id, val: 0, error: 0, flags: 0 };
        let result = answer.and_then(|answer| {
            match answer {
                Answer::Done => {}
                Answer::Proceed => response.flags = libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32,
                Answer::Descriptor { fd, close_on_exec } => {
                    response.val = self.give(&fd, close_on_exec)?.into()
                }
            }
            Ok(())
        });
        if let Err(error) = result {
            response.error = -error.raw_os_error().unwrap_or(libc::EACCES);
        }
        // It fails only if the caller has gone.
        let _ = self.send(libc::SECCOMP_IOCTL_NOTIF_SEND, &response);
    }

    fn give(&self, fd: &OwnedFd, close_on_exec: bool) -> io::Result<i32> {
        let request = libc::seccomp_notif_addfd {
            id: self.notification.id,
            flags: 0,
            srcfd: fd.as_raw_fd().cast_unsigned(),
            newfd: 0,
            newfd_flags: if close_on_exec { libc::O_CLOEXEC.cast_unsigned() } else { 0 },
        };
        self.send(libc::SECCOMP_IOCTL_NOTIF_ADDFD, &request)
    }

    fn send<T>(&self, request: libc::Ioctl, argument: &T) -> io::Result<i32> {
        loop {
            // SAFETY: each caller passes the type that its request reads.
            match checked(unsafe { libc::ioctl(self.listener.as_raw_fd(), request, argument) }) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                result => return result,
            }
        }
    }
}
