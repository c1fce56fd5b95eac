//! The parent, which the shell takes for the program.

use std::{
    io::{PipeReader, Read},
    process::exit,
};

use rustix::{
    io::retry_on_intr,
    process::{Pid, WaitId, WaitIdOptions, waitid},
};

use crate::signals;

pub(crate) fn wait(child: libc::pid_t, mut release: PipeReader) -> ! {
    let mut code = [0];
    if release.read_exact(&mut code).is_ok() {
        exit(code[0].into());
    }
    let Some(child) = Pid::from_raw(child) else { exit(1) };
    // Once it is reaped its id may be another process's, so no signal is passed on from here.
    let blocked = signals::block();
    let ended = retry_on_intr(|| waitid(WaitId::Pid(child), WaitIdOptions::EXITED));
    let Ok(Some(status)) = ended else { exit(1) };
    match status.terminating_signal() {
        Some(signal) => signals::die_of(signal, blocked),
        None => exit(status.exit_status().unwrap_or(1)),
    }
}
