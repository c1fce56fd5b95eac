//! A terminal for a child. The keeper opens it, so that it exists in the child's own view of
//! `/dev`, and sends the other end back over the socket that it was given as standard output.

use std::{
    io,
    os::{
        fd::{AsFd, OwnedFd},
        unix::{net::UnixStream, process::CommandExt},
    },
    process,
};

use rustix::{
    fs::{Mode, OFlags},
    io::{FdFlags, fcntl_setfd},
    pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt},
    termios::{Winsize, tcsetwinsize},
};
use tokio::net::unix::pipe;

use crate::wire;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TerminalSize {
    pub rows: u16,
    pub columns: u16,
}

/// The user's end of a child's terminal. What the child draws is its `stdout`.
#[derive(Debug)]
pub struct Terminal {
    pub keyboard: pipe::Sender,
}

impl Terminal {
    pub fn resize(&self, size: TerminalSize) -> io::Result<()> {
        let size = Winsize { ws_row: size.rows, ws_col: size.columns, ws_xpixel: 0, ws_ypixel: 0 };
        Ok(tcsetwinsize(&self.keyboard, size)?)
    }

    /// Takes what [`attach`] sent, once the child has started.
    pub(crate) fn receive(socket: &UnixStream) -> io::Result<(Self, pipe::Receiver)> {
        socket.set_nonblocking(true)?;
        let master = wire::receive(socket, &mut [0])?.pop().ok_or(io::ErrorKind::InvalidData)?;
        rustix::io::ioctl_fionbio(&master, true)?;
        let keyboard = pipe::Sender::from_owned_fd_unchecked(master.try_clone()?)?;
        Ok((Self { keyboard }, pipe::Receiver::from_owned_fd_unchecked(master)?))
    }
}

/// In the keeper: makes a new terminal the command's standard output and controlling terminal.
pub(crate) fn attach(command: &mut process::Command, socket: OwnedFd) -> io::Result<()> {
    let master = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY)?;
    fcntl_setfd(&master, FdFlags::CLOEXEC)?;
    grantpt(&master)?;
    unlockpt(&master)?;
    let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
    command.stdout(rustix::fs::open(ptsname(&master, Vec::new())?, flags, Mode::empty())?);
    wire::send(&socket, &[0], &[master.as_fd()])?;
    let take_control = || {
        rustix::process::setsid()?;
        Ok(rustix::process::ioctl_tiocsctty(rustix::stdio::stdout())?)
    };
    // SAFETY: both are bare system calls.
    unsafe { command.pre_exec(take_control) };
    Ok(())
}
