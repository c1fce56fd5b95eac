//! How a launcher passes its seccomp listener to the mediator.

use std::{
    fs::File,
    io::{self, Read},
    os::{fd::OwnedFd, unix::net::UnixStream},
    path::{Path, PathBuf},
};

use tokio::net::UnixListener;

use super::{descriptors, path_of, plan::Rights};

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
    descriptors::send(&parent, 0, listener)?;
    io::Write::write_all(&mut &parent, &serde_json::to_vec(rights)?)
}

pub(super) fn take_over(mut launcher: UnixStream) -> io::Result<(OwnedFd, Rights)> {
    launcher.set_nonblocking(false)?;
    let (_, listener) = descriptors::receive(&launcher)?;
    let mut rights = Vec::new();
    launcher.read_to_end(&mut rights)?;
    Ok((listener.ok_or(io::ErrorKind::UnexpectedEof)?, serde_json::from_slice(&rights)?))
}
