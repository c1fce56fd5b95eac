//! A network namespace for all the TCP sockets of one sandbox, so that its ports are its own.
//!
//! A socket cannot leave the namespace that it was made in. A connection that is allowed out is
//! therefore made from the host's, and relayed.

use std::{
    io,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, TcpStream},
    os::fd::{AsRawFd, OwnedFd},
    sync::mpsc,
    thread,
};

use rustix::{
    io::Errno,
    net::{AddressFamily, SocketFlags, SocketType},
    process::{PidfdFlags, PidfdGetfdFlags, getpid, pidfd_getfd, pidfd_open},
    thread::{UnshareFlags, capabilities, gettid, set_capabilities},
};
use tokio::runtime::Handle;

use super::servers::listeners;

struct Request {
    family: AddressFamily,
    flags: SocketFlags,
    reply: mpsc::Sender<rustix::io::Result<OwnedFd>>,
}

/// One thread lives in the namespace, and makes its sockets.
pub(crate) struct PrivateNetwork {
    requests: mpsc::Sender<Request>,
    /// That thread's directory under `/proc`.
    thread: String,
}

impl PrivateNetwork {
    /// It needs the right to make namespaces without a new user namespace, which root has, and so does
    /// a process that has entered a user namespace itself.
    pub(crate) fn new() -> io::Result<Self> {
        // A relay has to connect the caller's own socket.
        let process = pidfd_open(getpid(), PidfdFlags::empty())?;
        pidfd_getfd(&process, process.as_raw_fd(), PidfdGetfdFlags::empty())?;
        let (requests, queue) = mpsc::channel::<Request>();
        let (started, start) = mpsc::channel();
        thread::Builder::new().name("private-network".into()).spawn(move || {
            let _ = started.send(move_thread_in().map(|()| gettid()));
            for Request { family, flags, reply } in queue {
                let _ = reply.send(rustix::net::socket_with(family, SocketType::STREAM, flags, None));
            }
        })?;
        let id = start.recv().map_err(io::Error::other)??;
        Ok(Self { requests, thread: format!("/proc/self/task/{}", id.as_raw_nonzero()) })
    }

    pub(crate) fn socket(&self, family: AddressFamily, flags: SocketFlags) -> io::Result<OwnedFd> {
        let (reply, socket) = mpsc::channel();
        self.requests.send(Request { family, flags, reply }).map_err(|_| Errno::NETDOWN)?;
        Ok(socket.recv().map_err(|_| Errno::NETDOWN)??)
    }

    pub(crate) fn has_server(&self, port: u16) -> bool {
        let tables = ["tcp", "tcp6"]
            .into_iter()
            .filter_map(|table| listeners(&format!("{}/net/{table}", self.thread)));
        tables.flatten().any(|(at, _)| at == port)
    }

    /// Connects a command's socket to `to` in the host's namespace. `runtime` carries the traffic.
    pub(crate) fn relay(&self, socket: &OwnedFd, to: SocketAddr, runtime: &Handle) -> io::Result<()> {
        let outside = TcpStream::connect(to)?;
        let (family, loopback) = match to.ip().to_canonical() {
            IpAddr::V4(_) => (AddressFamily::INET, IpAddr::from(Ipv4Addr::LOCALHOST)),
            IpAddr::V6(_) => (AddressFamily::INET6, IpAddr::from(Ipv6Addr::LOCALHOST)),
        };
        let entrance = self.socket(family, SocketFlags::CLOEXEC)?;
        rustix::net::bind(&entrance, &SocketAddr::new(loopback, 0))?;
        rustix::net::listen(&entrance, 1)?;
        let entrance = TcpListener::from(entrance);
        let mut address = entrance.local_addr()?;
        if to.is_ipv6() && loopback.is_ipv4() {
            address.set_ip(Ipv4Addr::LOCALHOST.to_ipv6_mapped().into());
        }
        let connected = rustix::net::connect(socket, &address);
        if matches!(connected, Ok(()) | Err(Errno::INPROGRESS)) {
            runtime.spawn(carry(entrance, outside));
        }
        Ok(connected?)
    }
}

fn move_thread_in() -> io::Result<()> {
    let mut held = capabilities(None)?;
    held.effective = held.permitted;
    set_capabilities(None, held)?;
    // SAFETY: the table of descriptors is not among the things unshared.
    unsafe { rustix::thread::unshare_unsafe(UnshareFlags::NEWNET) }?;
    raise_loopback()
}

async fn carry(entrance: TcpListener, outside: TcpStream) -> io::Result<()> {
    entrance.set_nonblocking(true)?;
    outside.set_nonblocking(true)?;
    let (mut inside, _) = tokio::net::TcpListener::from_std(entrance)?.accept().await?;
    let mut outside = tokio::net::TcpStream::from_std(outside)?;
    inside.set_nodelay(true)?;
    outside.set_nodelay(true)?;
    tokio::io::copy_bidirectional(&mut inside, &mut outside).await.map(drop)
}

pub(crate) fn raise_loopback() -> io::Result<()> {
    let socket = rustix::net::socket(AddressFamily::INET, SocketType::DGRAM, None)?;
    // SAFETY: zero is a valid `ifreq`.
    let mut request: libc::ifreq = unsafe { std::mem::zeroed() };
    request.ifr_name[..2].copy_from_slice(&[b'l' as _, b'o' as _]);
    request.ifr_ifru.ifru_flags = libc::IFF_UP as _;
    // SAFETY: this request reads an `ifreq`.
    let result = unsafe { libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &request) };
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}
