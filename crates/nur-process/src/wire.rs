//! What a supervisor and its helpers say to each other.
//!
//! To the warden: one byte, with the socket for a new keeper, which answers with one. To a keeper: a
//! length and a request, with the child's three descriptors, or an [`Order`] in place of the length.
//! Closing either socket ends all that is behind it.

use std::{
    ffi::OsStr,
    io::{self, IoSlice, IoSliceMut},
    mem::MaybeUninit,
    os::{
        fd::{AsFd, BorrowedFd, OwnedFd},
        unix::ffi::OsStrExt,
    },
    process,
};

use rustix::{
    io::{FdFlags, fcntl_setfd, retry_on_intr},
    net::{
        RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage,
        SendFlags, recvmsg, sendmsg,
    },
};

use crate::Command;

const DESCRIPTOR_SPACE: usize = rustix::cmsg_space!(ScmRights(3));

/// For a keeper's child, which may have ended since.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Order {
    /// The child waits to be given work, so its processes need not be counted.
    Idle,
    Busy,
    /// Answered by [`Report::Clean`].
    IdleIfClean,
    /// Answered by [`Report::Retagged`].
    Retag(u32),
}

impl Order {
    /// No length has any of its upper half set.
    pub(crate) fn encode(self) -> u64 {
        let (kind, value) = match self {
            Self::Idle => (1, 0),
            Self::Busy => (2, 0),
            Self::IdleIfClean => (3, 0),
            Self::Retag(tag) => (4, tag),
        };
        kind << 32 | u64::from(value)
    }

    pub(crate) fn decode(header: u64) -> Option<Self> {
        match header >> 32 {
            1 => Some(Self::Idle),
            2 => Some(Self::Busy),
            3 => Some(Self::IdleIfClean),
            4 => Some(Self::Retag(header as u32)),
            _ => None,
        }
    }
}

/// From a keeper: `Started` or `Failed`, then `Exited`, then `TreeEnded`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Report {
    Started,
    Failed {
        errno: i32,
    },
    Exited {
        status: i32,
    },
    TreeEnded,
    /// Comes before the end of a tree that had too many processes.
    RanAway,
    /// Whether the child is known to have left no orphan, and its output as it was.
    Clean(bool),
    Retagged,
}

impl Report {
    pub(crate) const SIZE: usize = 5;

    pub(crate) fn encode(self) -> [u8; Self::SIZE] {
        let (tag, value) = match self {
            Self::Started => (b'S', 0),
            Self::Failed { errno } => (b'F', errno),
            Self::Exited { status } => (b'X', status),
            Self::TreeEnded => (b'T', 0),
            Self::RanAway => (b'R', 0),
            Self::Clean(is_clean) => (b'A', is_clean.into()),
            Self::Retagged => (b'G', 0),
        };
        let [a, b, c, d] = value.to_ne_bytes();
        [tag, a, b, c, d]
    }

    pub(crate) fn decode([tag, value @ ..]: [u8; Self::SIZE]) -> Option<Self> {
        match (tag, i32::from_ne_bytes(value)) {
            (b'S', _) => Some(Self::Started),
            (b'F', errno) => Some(Self::Failed { errno }),
            (b'X', status) => Some(Self::Exited { status }),
            (b'T', _) => Some(Self::TreeEnded),
            (b'R', _) => Some(Self::RanAway),
            (b'A', is_clean) => Some(Self::Clean(is_clean != 0)),
            (b'G', _) => Some(Self::Retagged),
            _ => None,
        }
    }
}

/// A length, then fields that each end in NUL: a flag for a terminal, directory, program, the number
/// of arguments, the arguments, and each variable's name and value.
pub(crate) fn encode_request(command: &Command) -> io::Result<Vec<u8>> {
    let count = command.args.len().to_string();
    let terminal = OsStr::new(if command.terminal { "terminal" } else { "" });
    let fields = [terminal, command.directory.as_os_str(), &command.program, count.as_ref()]
        .into_iter()
        .chain(command.args.iter().map(AsRef::as_ref))
        .chain(command.environment.iter().flat_map(|(name, value)| [name, value]));
    let mut request = vec![0; size_of::<u64>()];
    for field in fields.map(OsStr::as_bytes) {
        if field.contains(&0) {
            return Err(io::Error::new(
                io::ErrorKind::InvalidInput,
                "an argument or variable holds a NUL byte",
            ));
        }
        request.extend_from_slice(field);
        request.push(0);
    }
    let length = (request.len() - size_of::<u64>()) as u64;
    request[..size_of::<u64>()].copy_from_slice(&length.to_ne_bytes());
    Ok(request)
}

/// Reads what follows the length: a command, and whether it wants a terminal.
pub(crate) fn decode_request(body: &[u8]) -> Option<(process::Command, bool)> {
    let mut fields = body.split(|&byte| byte == 0).map(OsStr::from_bytes);
    let wants_terminal = !fields.next()?.is_empty();
    let directory = fields.next()?;
    let mut command = process::Command::new(fields.next()?);
    let count = fields.next()?.to_str()?.parse().ok()?;
    command.current_dir(directory).args(fields.by_ref().take(count)).env_clear();
    while let (Some(name), Some(value)) = (fields.next(), fields.next()) {
        command.env(name, value);
    }
    Some((command, wants_terminal))
}

/// Returns how many of the bytes went.
pub(crate) fn send(socket: impl AsFd, bytes: &[u8], descriptors: &[BorrowedFd<'_>]) -> io::Result<usize> {
    #[cfg(target_os = "linux")]
    let flags = SendFlags::NOSIGNAL;
    #[cfg(not(target_os = "linux"))]
    let flags = SendFlags::empty();
    let mut space = [MaybeUninit::uninit(); DESCRIPTOR_SPACE];
    let mut control = SendAncillaryBuffer::new(&mut space);
    control.push(SendAncillaryMessage::ScmRights(descriptors));
    Ok(retry_on_intr(|| sendmsg(&socket, &[IoSlice::new(bytes)], &mut control, flags))?)
}

/// Fills `bytes`, and returns the descriptors that came with them.
pub(crate) fn receive(socket: impl AsFd, bytes: &mut [u8]) -> io::Result<Vec<OwnedFd>> {
    let mut space = [MaybeUninit::uninit(); DESCRIPTOR_SPACE];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    let received =
        retry_on_intr(|| recvmsg(&socket, &mut [IoSliceMut::new(bytes)], &mut control, RecvFlags::WAITALL))?;
    if received.bytes < bytes.len() {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    let Some(RecvAncillaryMessage::ScmRights(descriptors)) = control.drain().next() else {
        return Ok(Vec::new());
    };
    descriptors.map(|fd| Ok(fcntl_setfd(&fd, FdFlags::CLOEXEC).map(|()| fd)?)).collect()
}
