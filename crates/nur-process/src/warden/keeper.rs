//! Starts one child at a time, and answers for everything below it.

use std::{
    fs::File,
    io::{self, Read, Write},
    os::{
        fd::{AsFd, OwnedFd},
        unix::{net::UnixStream, process::CommandExt},
    },
    process::Command,
};

use rustix::process::Pid;

use super::{
    census::Census,
    signals::{Signals, Wake},
    tree,
};
use crate::{
    pty,
    wire::{self, Report},
};

pub(super) fn serve(mut socket: UnixStream) -> io::Result<()> {
    // A copy of the warden's socket would hide the warden's death from the supervisor.
    rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
    tree::adopt_orphans()?;
    let signals = Signals::install()?;
    socket.write_all(&[0])?;
    loop {
        match signals.wait(socket.as_fd(), None) {
            Wake::Child => continue,
            Wake::Terminate => return Ok(()),
            Wake::Readable => {}
        }
        // The command holds the child's pipes, so it must not outlive this statement.
        let started = read_request(&mut socket)?.and_then(|mut command| command.spawn());
        match started {
            Ok(child) => {
                if !watch(Pid::from_child(&child), &socket, &signals) {
                    return Ok(());
                }
            }
            Err(error) => {
                tell(&socket, &[Report::Failed { errno: error.raw_os_error().unwrap_or(libc::EINVAL) }])
            }
        }
    }
}

/// The inner error is the command's own.
fn read_request(socket: &mut UnixStream) -> io::Result<io::Result<Command>> {
    let mut length = [0; size_of::<usize>()];
    let stdio = <[OwnedFd; 3]>::try_from(wire::receive(&*socket, &mut length)?);
    let mut body = vec![0; usize::from_ne_bytes(length)];
    socket.read_exact(&mut body)?;
    let (Ok([stdin, stdout, stderr]), Some((mut command, wants_terminal))) =
        (stdio, wire::decode_request(&body))
    else {
        return Err(io::ErrorKind::InvalidData.into());
    };
    crate::tag::take_on(&mut command);
    command.stdin(stdin).stderr(stderr);
    if wants_terminal {
        return Ok(pty::attach(&mut command, stdout).map(|()| command));
    }
    command.stdout(stdout).process_group(0);
    Ok(Ok(command))
}

/// Reports on a child until its tree has ended. Returns whether it ended by itself.
fn watch(child: Pid, socket: &UnixStream, signals: &Signals) -> bool {
    tell(socket, &[Report::Started]);
    let mut group = Some(child);
    let mut census = Census::new();
    loop {
        let timeout = if tree::LOSES_ORPHANS { group.map(|_| tree::GRACE) } else { Some(census.interval()) };
        let mut wake = signals.wait(socket.as_fd(), timeout);
        if wake == Wake::Child && census.is_too_many() {
            tell(socket, &[Report::RanAway]);
            wake = Wake::Terminate;
        }
        let mut reports = Vec::new();
        let on_exit = |pid, status| reports.extend((pid == child).then_some(Report::Exited { status }));
        let alive = match wake {
            Wake::Child => tree::reap(on_exit) | tree::is_alive(&mut group),
            Wake::Readable | Wake::Terminate => {
                tree::end(signals, group, tree::GRACE, on_exit);
                false
            }
        };
        reports.extend((!alive).then_some(Report::TreeEnded));
        tell(socket, &reports);
        if !alive {
            return wake == Wake::Child;
        }
    }
}

/// A failure means that the supervisor is gone, which the next wait finds out.
fn tell(mut socket: &UnixStream, reports: &[Report]) {
    if reports.is_empty() {
        return;
    }
    let bytes: Vec<u8> = reports.iter().flat_map(|report| report.encode()).collect();
    let _ = socket.write_all(&bytes);
}
