//! Starts one child at a time, and answers for everything below it.

use std::{
    fs::{self, File},
    io::{self, Read, Write},
    os::{
        fd::{AsFd, OwnedFd},
        unix::{net::UnixStream, process::CommandExt},
    },
    process::Command,
};

use rustix::process::{Pid, getpid};

use super::{
    census::Census,
    signals::{Signals, Wake},
    tree,
};
use crate::{
    pty,
    wire::{self, Order, Report},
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
        let (length, stdio) = read_header(&socket)?;
        // It was meant for a child that has ended since.
        if Order::decode(length).is_some() {
            continue;
        }
        // The command holds the child's pipes, so it must not outlive this statement.
        let started =
            read_request(&mut socket, length as usize, stdio)?.and_then(|mut command| command.spawn());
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

fn read_header(socket: &UnixStream) -> io::Result<(u64, Vec<OwnedFd>)> {
    let mut length = [0; size_of::<u64>()];
    let descriptors = wire::receive(socket, &mut length)?;
    Ok((u64::from_ne_bytes(length), descriptors))
}

/// The inner error is the command's own.
fn read_request(
    socket: &mut UnixStream,
    length: usize,
    stdio: Vec<OwnedFd>,
) -> io::Result<io::Result<Command>> {
    let stdio = <[OwnedFd; 3]>::try_from(stdio);
    let mut body = vec![0; length];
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
    let mut census = Some(Census::new());
    loop {
        let timeout = if tree::LOSES_ORPHANS {
            // An idle child is still there, and its end is announced.
            group.and(census.as_ref()).map(|_| tree::GRACE)
        } else {
            census.as_ref().map(Census::interval)
        };
        let mut wake = signals.wait(socket.as_fd(), timeout);
        if wake == Wake::Readable
            && let Some(order) = read_header(socket).ok().and_then(|(header, _)| Order::decode(header))
        {
            census = (!obey(order, child, socket)).then(Census::new);
            continue;
        }
        if wake == Wake::Child && census.as_mut().is_some_and(Census::is_too_many) {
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
        if !reports.is_empty() {
            // What the child leaves behind is not idle.
            census.get_or_insert_with(Census::new);
        }
        reports.extend((!alive).then_some(Report::TreeEnded));
        tell(socket, &reports);
        if !alive {
            return wake == Wake::Child;
        }
    }
}

/// Returns whether the child is idle.
fn obey(order: Order, child: Pid, socket: &UnixStream) -> bool {
    match order {
        Order::Idle => true,
        Order::Busy => false,
        Order::IdleIfClean => {
            let is_clean = tree::is_only_child(child) && has_blocking_stderr(child);
            tell(socket, &[Report::Clean(is_clean)]);
            is_clean
        }
        Order::Retag(tag) => {
            for process in tree::descendants(getpid()) {
                crate::tag::set(Some(process), Some(tag));
            }
            tell(socket, &[Report::Retagged]);
            false
        }
    }
}

/// A program such as Node may leave the pipe that it shares non-blocking, and later writers then fail.
fn has_blocking_stderr(process: Pid) -> bool {
    let info = fs::read_to_string(format!("/proc/{process}/fdinfo/2")).unwrap_or_default();
    let flags =
        info.lines().find_map(|line| i32::from_str_radix(line.strip_prefix("flags:")?.trim(), 8).ok());
    flags.is_some_and(|flags| flags & libc::O_NONBLOCK == 0)
}

/// A failure means that the supervisor is gone, which the next wait finds out.
fn tell(mut socket: &UnixStream, reports: &[Report]) {
    if reports.is_empty() {
        return;
    }
    let bytes: Vec<u8> = reports.iter().flat_map(|report| report.encode()).collect();
    let _ = socket.write_all(&bytes);
}
