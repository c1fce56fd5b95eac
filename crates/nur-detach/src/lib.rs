//! Lets a program give the shell its prompt back, and go on running.
//!
//! A shell waits for the process that it started, and a process with threads cannot fork. So
//! [`split`] forks at the very start. The child is the program. The parent only stands in for it: it
//! passes signals on, and exits when the child does, or when the child [releases](Foreground::release) it.
//!
//! ```no_run
//! let foreground = nur_detach::split()?;
//! println!("Going on in the background.");
//! foreground.release(0)?;
//! # Ok::<(), std::io::Error>(())
//! ```

mod signals;
mod stand_in;

use std::{
    fs::File,
    io::{self, Write},
};

pub use signals::is_hangup_ignored;

/// The program's hold on the terminal and on whoever started it.
#[derive(Debug)]
pub struct Foreground(io::PipeWriter);

/// Returns only in the child. It must be called before there is a second thread.
pub fn split() -> io::Result<Foreground> {
    let (reader, writer) = io::pipe()?;
    // Until the parent can pass a signal on, it must not die of one.
    let blocked = signals::block();
    // SAFETY: the caller has one thread, so the copy may run any code.
    match unsafe { libc::fork() } {
        -1 => Err(io::Error::last_os_error()),
        0 => {
            die_with_parent(true)?;
            Ok(Foreground(writer))
        }
        child => {
            drop(writer);
            signals::pass_on_to(child);
            drop(blocked);
            stand_in::wait(child, reader)
        }
    }
}

impl Foreground {
    /// Leaves the terminal's session, closes the standard streams, and has the stand-in exit with `code`.
    pub fn release(mut self, code: u8) -> io::Result<()> {
        // A terminal that has gone cannot take it, and that is no reason to stay.
        let _ = io::stdout().flush();
        die_with_parent(false)?;
        rustix::process::setsid()?;
        let nothing = File::options().read(true).write(true).open("/dev/null")?;
        rustix::stdio::dup2_stdin(&nothing)?;
        rustix::stdio::dup2_stdout(&nothing)?;
        rustix::stdio::dup2_stderr(&nothing)?;
        // It fails only if the stand-in has gone already.
        let _ = self.0.write_all(&[code]);
        Ok(())
    }
}

/// So that `SIGKILL`, which cannot be passed on, ends the program as it would without a stand-in.
#[cfg(target_os = "linux")]
fn die_with_parent(dies: bool) -> io::Result<()> {
    Ok(rustix::process::set_parent_process_death_signal(dies.then_some(rustix::process::Signal::KILL))?)
}

/// Here the program ends when it next uses the terminal, which it has lost.
#[cfg(not(target_os = "linux"))]
fn die_with_parent(_: bool) -> io::Result<()> {
    Ok(())
}
