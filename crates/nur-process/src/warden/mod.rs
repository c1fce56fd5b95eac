//! The helper processes. They have one thread each, and block.

mod keeper;
mod signals;
mod tree;

use std::{
    io,
    os::{
        fd::OwnedFd,
        unix::{net::UnixStream, process::CommandExt},
    },
    path::PathBuf,
    process::{Command, exit},
};

use self::signals::{Signals, Wake};
use crate::wire;

/// The first argument of a process that is to be a warden.
pub const WARDEN_ARGUMENT: &str = "--process-warden";

/// A path that runs this executable. On Linux it goes on working after an update replaces the file.
pub fn own_executable() -> io::Result<PathBuf> {
    if cfg!(target_os = "linux") { Ok("/proc/self/exe".into()) } else { std::env::current_exe() }
}

/// Runs this executable as a warden. Its environment is empty, since children can read it.
pub fn warden_command() -> io::Result<Command> {
    let mut command = Command::new(own_executable()?);
    command.arg0("warden").arg(WARDEN_ARGUMENT).env_clear();
    Ok(command)
}

/// Never returns in a process that [`warden_command`] started. Call it first in `main`, before
/// there is a second thread.
pub fn become_warden_if_asked() {
    if std::env::args_os().nth(1).is_some_and(|argument| argument == WARDEN_ARGUMENT) {
        serve_as_warden();
    }
}

/// Lets a test executable, whose `main` is not its own, be a warden. Write it once, as an item.
#[macro_export]
macro_rules! warden_in_tests {
    () => {
        const _: () = {
            extern "C" fn before_main() {
                $crate::become_warden_if_asked();
            }
            #[used]
            #[cfg_attr(target_os = "linux", unsafe(link_section = ".init_array"))]
            #[cfg_attr(target_os = "macos", unsafe(link_section = "__DATA,__mod_init_func"))]
            static BEFORE_MAIN: extern "C" fn() = before_main;
        };
    };
}

/// Serves the supervisor on standard input, then exits. A launcher that has confined itself may
/// call this in place of a second `exec`, provided that it has one thread.
pub fn serve_as_warden() -> ! {
    match serve() {
        Ok(()) => exit(0),
        Err(error) => {
            // The supervisor reads this stream, and reports it as the cause.
            eprintln!("{error}");
            exit(1)
        }
    }
}

fn serve() -> io::Result<()> {
    let control = rustix::stdio::stdin();
    tree::adopt_orphans()?;
    let signals = Signals::install()?;
    loop {
        match signals.wait(control, None) {
            Wake::Child => _ = tree::reap(|_, _| {}),
            Wake::Readable => match wire::receive(control, &mut [0]) {
                Ok(sockets) => sockets.into_iter().for_each(fork_keeper),
                Err(_) => break,
            },
            Wake::Terminate => break,
        }
    }
    // Keepers get longer than they give, so that they finish first.
    tree::end(&signals, None, 2 * tree::GRACE, |_, _| {});
    Ok(())
}

/// If the fork fails the socket closes, which the supervisor reports.
fn fork_keeper(socket: OwnedFd) {
    // SAFETY: this process has one thread, so its copy may run any code.
    if unsafe { libc::fork() } == 0 {
        exit(i32::from(keeper::serve(UnixStream::from(socket)).is_err()));
    }
}
