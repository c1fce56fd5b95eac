//! Keys from standard input.
//!
//! It is read on the executor, with no thread: so the bounds of each read are known, a closed
//! terminal is noticed, and nothing competes for keys while an external editor runs.

use std::{io, os::fd::BorrowedFd, time::Duration};

use tokio::{
    io::{Interest, unix::AsyncFd},
    time::Instant,
};

use super::{Key, burst::Burst, keys::Decoder};
use crate::timer::until;

/// How long the rest of a sequence or of a marked paste may take to arrive.
const SEQUENCE_TIMEOUT: Duration = Duration::from_secs(1);

pub(crate) struct Keyboard {
    input: AsyncFd<BorrowedFd<'static>>,
    decoder: Decoder,
    burst: Burst,
    last_read: Instant,
}

impl Keyboard {
    pub(crate) fn new() -> io::Result<Self> {
        // SAFETY: standard input stays open, and the same, for the life of the process.
        let input = unsafe { AsyncFd::register_with_interest(rustix::stdio::stdin(), Interest::READABLE) }?;
        Ok(Self { input, decoder: Decoder::default(), burst: Burst::default(), last_read: Instant::now() })
    }

    /// The next bytes as they were typed, for another program. Cancel-safe.
    pub(crate) async fn raw(&self) -> io::Result<Vec<u8>> {
        read(&self.input).await
    }

    /// The next keys, which may be none. An error means that the terminal has gone. Cancel-safe.
    pub(crate) async fn next(&mut self) -> io::Result<Vec<Key>> {
        let deadline = self.decoder.is_waiting().then_some(self.last_read + SEQUENCE_TIMEOUT);
        tokio::select! {
            biased;
            bytes = read(&self.input) => {
                let keys = self.decoder.feed(&bytes?);
                self.last_read = Instant::now();
                Ok(self.burst.feed(keys, self.last_read))
            }
            () = until(self.burst.deadline()) => Ok(self.burst.release()),
            () = until(deadline) => Ok(self.decoder.give_up().into_iter().collect()),
        }
    }
}

/// The descriptor is shared with the shell, so it stays blocking and only what waits is read.
async fn read(input: &AsyncFd<BorrowedFd<'static>>) -> io::Result<Vec<u8>> {
    loop {
        let mut ready = input.readable().await?;
        let waiting = rustix::io::ioctl_fionread(input)?;
        if waiting > 0 {
            let mut bytes = vec![0; waiting as usize];
            let length = rustix::io::read(input, &mut bytes[..])?;
            bytes.truncate(length);
            return Ok(bytes);
        }
        if ready.ready().is_read_closed() {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        ready.clear_ready();
    }
}
