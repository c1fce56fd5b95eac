//! Changes to files that are finished, or taken back, even if this program is killed.

use std::{
    ffi::CString,
    io::{self, PipeWriter, Write},
    os::{
        fd::{AsFd, BorrowedFd},
        unix::ffi::OsStrExt,
    },
    path::Path,
};

use rustix::{
    fs::{Mode, OFlags},
    io::retry_on_intr,
    process::{Pid, WaitOptions},
};

const COMMITTED: u8 = 1;
const DISMISSED: u8 = 2;

/// A step that fails, as when it has been done already, is passed over.
#[derive(Debug)]
pub struct Step(Action);

#[derive(Debug)]
enum Action {
    Rename { from: CString, to: CString },
    CopyInto { from: CString, to: CString },
    Remove(CString),
    RemoveDirectory(CString),
}

fn c_path(path: &Path) -> io::Result<CString> {
    Ok(CString::new(path.as_os_str().as_bytes())?)
}

impl Step {
    pub fn rename(from: &Path, to: &Path) -> io::Result<Self> {
        Ok(Self(Action::Rename { from: c_path(from)?, to: c_path(to)? }))
    }

    /// Overwrites a file in place.
    pub fn copy_into(from: &Path, to: &Path) -> io::Result<Self> {
        Ok(Self(Action::CopyInto { from: c_path(from)?, to: c_path(to)? }))
    }

    pub fn remove(path: &Path) -> io::Result<Self> {
        Ok(Self(Action::Remove(c_path(path)?)))
    }

    /// Only if it is empty.
    pub fn remove_directory(path: &Path) -> io::Result<Self> {
        Ok(Self(Action::RemoveDirectory(c_path(path)?)))
    }

    fn run(&self) -> rustix::io::Result<()> {
        match &self.0 {
            Action::Rename { from, to } => rustix::fs::rename(from.as_c_str(), to.as_c_str()),
            Action::Remove(path) => rustix::fs::unlink(path.as_c_str()),
            Action::RemoveDirectory(path) => rustix::fs::rmdir(path.as_c_str()),
            Action::CopyInto { from, to } => {
                let from = rustix::fs::open(from.as_c_str(), OFlags::RDONLY, Mode::empty())?;
                let to = rustix::fs::open(to.as_c_str(), OFlags::WRONLY, Mode::empty())?;
                let mut chunk = [0; 16 << 10];
                let mut length = 0;
                while let count @ 1.. = rustix::io::pread(&from, &mut chunk, length)? {
                    length += rustix::io::write(&to, &chunk[..count])? as u64;
                }
                rustix::fs::ftruncate(&to, length)
            }
        }
    }
}

/// A copy of this process that does nothing unless this one dies. Dropping it sends it away.
#[derive(Debug)]
pub struct Standby {
    orders: PipeWriter,
    process: Option<Pid>,
}

impl Standby {
    /// After a death it runs `before_commit`, or `after_commit` once [`Self::commit`] has been called.
    pub fn start(before_commit: &[Step], after_commit: &[Step]) -> io::Result<Self> {
        let (reader, orders) = io::pipe()?;
        // SAFETY: the copy makes only system calls, on data that was prepared before the fork.
        match unsafe { libc::fork() } {
            -1 => Err(io::Error::last_os_error()),
            0 => {
                drop(orders);
                // So that a signal to the whole group leaves it alone.
                let _ = rustix::process::setsid();
                let steps = match last_order(reader.as_fd()) {
                    DISMISSED => &[],
                    COMMITTED => after_commit,
                    _ => before_commit,
                };
                for step in steps {
                    let _ = step.run();
                }
                // SAFETY: `_exit` runs none of the original's clean-up.
                unsafe { libc::_exit(0) }
            }
            id => Ok(Self { orders, process: Pid::from_raw(id) }),
        }
    }

    pub fn commit(&self) {
        // If the copy is gone, the work goes on without it.
        let _ = (&self.orders).write_all(&[COMMITTED]);
    }
}

impl Drop for Standby {
    fn drop(&mut self) {
        let _ = self.orders.write_all(&[DISMISSED]);
        if self.process.is_some() {
            let _ = retry_on_intr(|| rustix::process::waitpid(self.process, WaitOptions::empty()));
        }
    }
}

fn last_order(orders: BorrowedFd<'_>) -> u8 {
    let mut order = [0];
    while order != [DISMISSED] && retry_on_intr(|| rustix::io::read(orders, &mut order)) == Ok(1) {}
    order[0]
}
