//! The writing end of a journal's file, and its lock.

use std::{
    fs::{File, TryLockError},
    io::{self, Write},
    os::unix::fs::FileExt,
    thread,
    time::Duration,
};

use crate::{
    Error, Head,
    files::{Files, JOURNAL},
    record::Record,
};

const LOCK_TRIES: u32 = 20;
const LOCK_PAUSE: Duration = Duration::from_millis(10);

#[derive(Debug, Default)]
pub(crate) struct Log {
    /// `None` until the first flush.
    file: Option<File>,
    written: u64,
    queued: Vec<u8>,
    /// A write failed, and may have left a part of itself behind.
    failed: bool,
}

impl Log {
    /// Takes the lock, which the system frees when the process ends, however it ends.
    pub(crate) fn open(files: &Files) -> Result<Self, Error> {
        let path = files.path(JOURNAL);
        let file = File::options().read(true).append(true).open(&path).map_err(Error::writing(&path))?;
        match lock(&file) {
            Ok(()) => Self::at_end_of(file).map_err(Error::reading(&path)),
            Err(TryLockError::Error(cause)) => Err(Error::Write { path, cause }),
            Err(TryLockError::WouldBlock) => Err(Error::Locked {
                id: files.id.clone(),
                pid: Head::stored(files).and_then(|head| head.pid),
            }),
        }
    }

    fn at_end_of(file: File) -> io::Result<Self> {
        let written = file.metadata()?.len();
        let mut last = [b'\n'];
        if written > 0 {
            file.read_exact_at(&mut last, written - 1)?;
        }
        // A torn record gets a line of its own, so that the next is not joined to it.
        let queued = if last == [b'\n'] { Vec::new() } else { vec![b'\n'] };
        Ok(Self { file: Some(file), written, queued, failed: false })
    }

    pub(crate) fn exists(&self) -> bool {
        self.file.is_some()
    }

    /// The offset that the next record will have.
    pub(crate) fn end(&self) -> u64 {
        self.written + self.queued.len() as u64
    }

    /// Returns the record's offset.
    pub(crate) fn queue(&mut self, record: &Record) -> io::Result<u64> {
        let offset = self.end();
        serde_json::to_writer(&mut self.queued, record).inspect_err(|_| self.discard_from(offset))?;
        self.queued.push(b'\n');
        Ok(offset)
    }

    pub(crate) fn discard_from(&mut self, offset: u64) {
        self.queued.truncate((offset - self.written) as usize);
    }

    /// Writes all that is queued. On failure it stays queued, at the same offsets.
    pub(crate) fn flush(&mut self, files: &Files) -> io::Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            absent => {
                let file = files.create_journal()?;
                file.lock()?;
                absent.insert(file)
            }
        };
        if self.failed {
            file.set_len(self.written)?;
        }
        let outcome = file.write_all(&self.queued);
        self.failed = outcome.is_err() && file.set_len(self.written).is_err();
        outcome?;
        self.written += std::mem::take(&mut self.queued).len() as u64;
        Ok(())
    }
}

/// Waits a moment, since a child that a dead writer had just forked holds its lock until it execs.
fn lock(file: &File) -> Result<(), TryLockError> {
    for _ in 1..LOCK_TRIES {
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => thread::sleep(LOCK_PAUSE),
            outcome => return outcome,
        }
    }
    file.try_lock()
}
