//! How a launcher passes its seccomp listener to the mediator.

use std::{
    fs::File,
    io::{self, IoSlice, IoSliceMut, Read},
    mem::MaybeUninit,
    os::{
        fd::{AsFd, OwnedFd},
        unix::net::UnixStream,
    },
    path::{Path, PathBuf},
};

use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage,
    SendFlags,
};
use tokio::net::UnixListener;

use super::{path_of, plan::Rights};

pub(super) fn listen(dir: &Path) -> io::Result<UnixListener> {
    at_socket(dir, UnixListener::bind)
}

pub(super) fn dial(dir: &Path) -> io::Result<UnixStream> {
    at_socket(dir, UnixStream::connect)
}

/// The path of a socket may be only about a hundred bytes long, so it goes through a descriptor.
fn at_socket<T>(dir: &Path, act: impl FnOnce(PathBuf) -> io::Result<T>) -> io::Result<T> {
    let dir = File::open(dir)?;
    act(path_of(&dir).join("mediator"))
}

pub(super) fn hand_over(parent: UnixStream, listener: OwnedFd, rights: &Rights) -> io::Result<()> {
    let (mut space, fds) = ([MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))], [listener.as_fd()]);
    let mut control = SendAncillaryBuffer::new(&mut space);
    control.push(SendAncillaryMessage::ScmRights(&fds));
    rustix::net::sendmsg(&parent, &[IoSlice::new(&[0])], &mut control, SendFlags::empty())?;
    io::Write::write_all(&mut &parent, &serde_json::to_vec(rights)?)
}

pub(super) fn take_over(mut launcher: UnixStream) -> io::Result<(OwnedFd, Rights)> {
    launcher.set_nonblocking(false)?;
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    rustix::io::retry_on_intr(|| {
        rustix::net::recvmsg(
            &launcher,
            &mut [IoSliceMut::new(&mut [0])],
            &mut control,
            RecvFlags::CMSG_CLOEXEC,
        )
    })?;
    let listener = control.drain().find_map(|message| match message {
        RecvAncillaryMessage::ScmRights(mut fds) => fds.next(),
        _ => None,
    });
    let mut rights = Vec::new();
    launcher.read_to_end(&mut rights)?;
    Ok((listener.ok_or(io::ErrorKind::UnexpectedEof)?, serde_json::from_slice(&rights)?))
}
