//! Standard input as part of a headless prompt.

use std::{
    io::{self, BufRead, IsTerminal, Read},
    sync::mpsc,
    thread,
    time::Duration,
};

use anyhow::{Context, Result};

use crate::{exit::Misuse, output::note};

const PATIENCE: Duration = Duration::from_secs(3);
/// Several times the largest context window.
const MAX_BYTES: u64 = 32_000_000;

/// All that is piped in. A caller that leaves the pipe open by accident must not hang the run, so
/// one that stays silent is given up on, unless the prompt has to come from it.
pub(crate) fn read(is_needed: bool) -> Result<String> {
    if io::stdin().is_terminal() {
        return Ok(String::new());
    }
    let (spoke, heard) = mpsc::channel();
    let reader = thread::spawn(move || {
        let mut stdin = io::stdin().lock();
        let mut bytes = Vec::new();
        stdin.fill_buf()?;
        let _ = spoke.send(());
        stdin.take(MAX_BYTES + 1).read_to_end(&mut bytes).map(|_| bytes)
    });
    if heard.recv_timeout(PATIENCE) == Err(mpsc::RecvTimeoutError::Timeout) {
        if !is_needed {
            note("Skipped standard input, which was still silent after 3 s.");
            return Ok(String::new());
        }
        note("Waiting for a prompt on standard input.");
    }
    let bytes = reader.join().expect("reading does not panic").context("could not read standard input")?;
    if bytes.len() as u64 > MAX_BYTES {
        let limit = MAX_BYTES / 1_000_000;
        return Err(
            Misuse(format!("standard input is over {limit} MB; save it and name the file instead")).into()
        );
    }
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}
