//! Standard input as part of a headless prompt.

use std::io::{self, IsTerminal, Read};

use anyhow::{Context, Result};
use rustix::{
    event::{PollFd, PollFlags, Timespec, poll},
    io::retry_on_intr,
};

use crate::{exit::Misuse, output::note};

const PATIENCE: Timespec = Timespec { tv_sec: 3, tv_nsec: 0 };
const UNREADABLE: &str = "could not read standard input";
/// Several times the largest context window.
const MAX_BYTES: u64 = 32_000_000;

/// All that is piped in. A caller that leaves the pipe open by accident must not hang the run, so
/// one that stays silent is given up on, unless the prompt has to come from it.
pub(crate) fn read(is_needed: bool) -> Result<String> {
    let stdin = io::stdin();
    if stdin.is_terminal() {
        return Ok(String::new());
    }
    let wait = |timeout| {
        retry_on_intr(|| poll(&mut [PollFd::new(&stdin, PollFlags::IN)], timeout)).context(UNREADABLE)
    };
    if wait(Some(&PATIENCE))? == 0 {
        if !is_needed {
            note("Skipped standard input, which was still silent after 3 s.");
            return Ok(String::new());
        }
        note("Waiting for a prompt on standard input.");
    }
    let mut bytes = Vec::new();
    let mut rest = stdin.lock().take(MAX_BYTES + 1);
    while let Err(error) = rest.read_to_end(&mut bytes) {
        // Some callers hand over a pipe that does not block.
        if error.kind() != io::ErrorKind::WouldBlock {
            return Err(error).context(UNREADABLE);
        }
        wait(None)?;
    }
    if bytes.len() as u64 > MAX_BYTES {
        let limit = MAX_BYTES / 1_000_000;
        return Err(
            Misuse(format!("standard input is over {limit} MB; save it and name the file instead")).into()
        );
    }
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}
