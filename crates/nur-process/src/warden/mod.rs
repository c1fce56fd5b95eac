//! The helper processes. They have one thread each, and block.

mod census;
mod keeper;
mod signals;
mod tree;

use std::{
    io,
    os::{
        fd::OwnedFd,
        unix::{fs::MetadataExt, net::UnixStream, process::CommandExt},
    },
    path::PathBuf,
    process::{Command, exit},
    sync::OnceLock,
};

use self::signals::{Signals, Wake};
use crate::wire;

/// The first argument of a process that is to be a warden.
pub const WARDEN_ARGUMENT: &str = "--process-warden";

/// Of the file that this process was started from, where there is no `/proc` to name it.
static OWN_INODE: OnceLock<u64> = OnceLock::new();

/// A path that runs this executable, even after an update has replaced its file.
pub fn own_executable() -> io::Result<PathBuf> {
    if cfg!(target_os = "linux") {
        return Ok("/proc/self/exe".into());
    }
    let path = std::env::current_exe()?;
    let path = path.canonicalize().unwrap_or(path);
    // An updater keeps the file that it replaces under this name.
    let previous =
        path.with_file_name(format!(".{}.previous", path.file_name().unwrap_or_default().display()));
    let is_own = previous.metadata().is_ok_and(|file| Some(&file.ino()) == OWN_INODE.get());
    Ok(if is_own { previous } else { path })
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
    if !cfg!(target_os = "linux")
        && let Ok(file) = std::env::current_exe().and_then(std::fs::metadata)
    {
        OWN_INODE.get_or_init(|| file.ino());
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
