//! Answers the system calls that the filter hands over: those about sockets, and writes.

use std::{
    cell::Cell,
    ffi::OsStr,
    fs::{self, File},
    io,
    net::{IpAddr, SocketAddr},
    os::{
        fd::{AsRawFd, OwnedFd},
        unix::ffi::OsStrExt,
    },
    path::{Path, PathBuf},
    sync::{Arc, OnceLock, mpsc},
    thread,
    time::Duration,
};

use nur_fs::Write;
use rustix::{
    fs::{Mode, OFlags, ResolveFlags},
    io::Errno,
    net::{AddressFamily, SocketAddrUnix, SocketFlags, SocketType, sockopt},
};
use tokio::runtime::Handle;

use super::{
    attributes, checked, checkouts, handover,
    notification::{Answer, Syscall, wake_in_step},
    path_of,
    plan::Rights,
    protect,
    resolve::{self, Resolver, is_within},
    shared_files, tmp_sockets, writes,
};
use crate::{
    Destination, Error, Options,
    error::Doing,
    guard::Guard,
    net::{Owner, PrivateNetwork, Traffic},
    observer::Observer,
};

/// How often an open question checks that its caller still waits.
const QUESTION_POLL: Duration = Duration::from_millis(200);

/// Takes the listener of each launcher that dials `dir`, and serves it on a thread.
pub(crate) fn mediate(
    dir: &Path,
    options: Options,
    traffic: Arc<Traffic>,
    guard: Arc<Guard>,
    observer: Arc<OnceLock<Arc<dyn Observer>>>,
    private_network: Arc<OnceLock<PrivateNetwork>>,
) -> Result<impl Future<Output = ()> + use<>, Error> {
    let socket = handover::listen(dir).doing_to("listen in", dir)?;
    let scratch = resolve::without_dots(dir);
    Ok(async move {
        while let Ok((launcher, _)) = socket.accept().await {
            let options = options.clone();
            let traffic = traffic.clone();
            let guard = guard.clone();
            let observer = observer.get().cloned();
            let private_network = private_network.clone();
            let scratch = scratch.clone();
            let runtime = Handle::current();
            // On any failure the listener closes, and the calls that it would have got fail.
            let _ = thread::Builder::new().spawn(move || -> io::Result<()> {
                let (listener, mut rights) = handover::take_over(launcher.into_std()?)?;
                rights.normalize();
                let resolver = Resolver::default();
                Arc::new(Mediator {
                    rights,
                    options,
                    traffic,
                    guard,
                    observer,
                    private_network,
                    scratch,
                    resolver,
                    runtime,
                })
                .serve(&Arc::new(listener));
                Ok(())
            });
        }
    })
}

struct Mediator {
    rights: Rights,
    options: Options,
    traffic: Arc<Traffic>,
    guard: Arc<Guard>,
    observer: Option<Arc<dyn Observer>>,
    private_network: Arc<OnceLock<PrivateNetwork>>,
    /// Never observed, even where it lies in the project.
    scratch: PathBuf,
    resolver: Resolver,
    runtime: Handle,
}

impl Mediator {
    fn serve(self: Arc<Self>, listener: &Arc<OwnedFd>) {
        wake_in_step(listener);
        while let Some(call) = Syscall::next(listener) {
            match call.number() {
                libc::SYS_socket => call.answer(make_socket(&call, self.private_network.get())),
                libc::SYS_listen => call.answer(self.listen(&call)),
                // A connection may wait for a person or a slow server.
                libc::SYS_connect => self.answer_later(call, Self::connect),
                _ if attributes::is_part_of_a_write(&call, &self.resolver, &self.rights) => {
                    call.answer(Ok(Answer::Proceed))
                }
                _ => self.change_file(call),
            }
        }
    }

    /// Answers on another thread, so that only this call is held up.
    fn answer_later(
        self: &Arc<Self>,
        call: Syscall,
        answer: impl FnOnce(&Self, &Syscall) -> io::Result<Answer> + Send + 'static,
    ) {
        let this = self.clone();
        let call = Arc::new(call);
        let waiting = call.clone();
        if let Err(error) = thread::Builder::new().spawn(move || call.answer(answer(&this, &call))) {
            waiting.answer(Err(error));
        }
    }

    fn change_file(self: &Arc<Self>, call: Syscall) {
        let is_suspect = Cell::new(false);
        let locks_index = Cell::new(false);
        let is_observed = |path: &Path| {
            locks_index.set(checkouts::is_index_lock(path) && !path.exists());
            is_suspect.update(|so_far| so_far || protect::concerns(&self.rights, path));
            is_within(path, &self.rights.observed) && !resolve::starts_with(path, &self.scratch)
        };
        let write = writes::decode(&call, &self.resolver, &is_observed);
        let servers = &self.traffic.servers;
        if is_suspect.get()
            && self.rights.checks_attributes
            && let Some(answer) = tmp_sockets::tend(&call, &self.resolver, servers)
        {
            return call.answer(answer);
        }
        if (is_suspect.get() || write == Some(Write::Unknown))
            && let Err(error) =
                protect::check(&call, &self.resolver, &self.rights, &self.traffic, &self.guard)
        {
            return call.answer(Err(error));
        }
        // What is observed is writable.
        if self.rights.checks_attributes
            && !matches!(write, Some(Write::SetMode(_)))
            && let Err(error) = attributes::check(&call, &self.resolver, &self.rights.writable, servers)
        {
            return call.answer(Err(error));
        }
        if locks_index.get()
            && (self.rights.lent.is_empty() || !self.traffic.is_lending())
            && let Some(objection) = self.rights.unlent.objection(&call, &self.options)
        {
            self.traffic.stopped(objection);
            return call.answer(Err(Errno::ROFS.into()));
        }
        if let Some(shared) = write.as_ref().and_then(shared_files::written_by)
            && let Err(error) = shared_files::unshare(shared, call.thread())
        {
            return call.answer(Err(error));
        }
        if let Some(observer) = self.observer.as_ref().filter(|_| !self.rights.observed.is_empty())
            && let Some(write) = write
            && !observer.try_admit(call.thread(), &write)
        {
            let observer = observer.clone();
            return self.answer_later(call, move |this, call| this.admit(&*observer, call, &write));
        }
        call.answer(Ok(Answer::Proceed));
    }

    fn admit(&self, observer: &dyn Observer, call: &Syscall, write: &Write) -> io::Result<Answer> {
        if let Err(reason) = observer.admit(call.thread(), write, &|| call.is_waiting()) {
            self.traffic.refused(reason);
            return Err(Errno::PERM.into());
        }
        Ok(Answer::Proceed)
    }

    fn listen(&self, call: &Syscall) -> io::Result<Answer> {
        let inode = self.traffic.servers.add(call.descriptor())?;
        match call.socket() {
            Some(socket) if sockopt::socket_domain(&socket)? != AddressFamily::UNIX => {
                if !self.rights.open_network && call.is_waiting() {
                    keep_to_loopback(&socket);
                }
            }
            _ => self.traffic.servers.add_file(inode, &call.proc("net/unix"), |name| {
                File::from(open_as_caller(call, name, OFlags::NOFOLLOW).ok()?).metadata().ok()
            }),
        }
        Ok(Answer::Proceed)
    }

    fn connect(&self, call: &Syscall) -> io::Result<Answer> {
        let address = call.address()?;
        let socket = call.socket();
        let mut file = None;
        match Target::parse(&address)? {
            Target::Internet(to) => {
                // Any other kind exists only in a private or an open network, or cannot send.
                if socket.as_ref().is_none_or(|socket| sockopt::socket_type(socket) == Ok(SocketType::STREAM))
                    && !self.is_private_server(to)
                {
                    self.check_tcp(call, to)?;
                    if let (Some(network), Some(socket)) = (self.private_network.get(), &socket) {
                        return network.relay(socket, to, &self.runtime).map(|()| Answer::Done);
                    }
                }
            }
            Target::File(path) => file = Some(self.check_file(call, path)?),
            Target::Abstract(name) => self.check_abstract(call, name)?,
            Target::Kernel => {}
        }
        match (socket, file) {
            _ if !call.is_waiting() => return Err(Errno::INTR.into()),
            (None, _) => return Ok(Answer::Proceed),
            (Some(socket), Some(file)) => {
                rustix::net::connect(socket, &SocketAddrUnix::new(path_of(&file))?)?
            }
            (Some(socket), None) => {
                // SAFETY: the address comes with its length.
                checked(unsafe {
                    libc::connect(socket.as_raw_fd(), address.as_ptr().cast(), address.len() as _)
                })?;
            }
        }
        Ok(Answer::Done)
    }

    fn is_private_server(&self, to: SocketAddr) -> bool {
        let has_server = |network: &PrivateNetwork| network.has_server(to.port());
        nur_address::Scope::of(to.ip()).is_local() && self.private_network.get().is_some_and(has_server)
    }

    fn check_tcp(&self, call: &Syscall, to: SocketAddr) -> io::Result<()> {
        if !nur_address::Scope::of(to.ip()).is_local() {
            return self.ask(call, Destination::Host(to.ip().to_canonical().to_string(), to.port()));
        }
        match self.traffic.owner(to.port()) {
            Owner::Sandbox => Ok(()),
            Owner::Nobody if self.rights.open_network => Ok(()),
            // Waiting for a server to come up is no reason to ask.
            Owner::Nobody => Err(Errno::CONNREFUSED.into()),
            Owner::Host => self.ask(call, Destination::Local(to.port())),
        }
    }

    fn ask(&self, call: &Syscall, destination: Destination) -> io::Result<()> {
        let traffic = self.traffic.clone();
        let (sender, answer) = mpsc::channel();
        let question = self.runtime.spawn(async move { sender.send(traffic.permit(destination).await) });
        loop {
            match answer.recv_timeout(QUESTION_POLL) {
                Ok(Ok(())) => return Ok(()),
                Err(mpsc::RecvTimeoutError::Timeout) if call.is_waiting() => {}
                _ => {
                    question.abort();
                    return Err(Errno::CONNREFUSED.into());
                }
            }
        }
    }

    /// Opens a socket's file as the caller sees it, if it is one of the sandbox's own.
    fn check_file(&self, call: &Syscall, path: &Path) -> io::Result<OwnedFd> {
        let file = open_as_caller(call, path, OFlags::empty())?;
        let real = fs::read_link(path_of(&file))?;
        let first_name = self.traffic.servers.first_name(&fs::metadata(path_of(&file))?);
        let has_its_name = |name: &str| {
            Path::new(name).file_name() == real.file_name() || first_name.as_deref() == Some(name)
        };
        let is_ours = is_within(&real, &self.rights.open_sockets)
            || is_within(&real, &self.rights.shared_sockets)
                && self.traffic.servers.has_unix(&call.proc("net/unix"), has_its_name);
        if is_ours {
            return Ok(file);
        }
        // The C library tries these before every lookup of a user or a host, and does without.
        if !is_within(&real, &["/run/nscd", "/run/systemd", "/var/lib/sss"].map(PathBuf::from)) {
            self.traffic
                .stopped(format!("The socket {} belongs to the host, and is hidden.", real.display()));
        }
        Err(Errno::CONNREFUSED.into())
    }

    fn check_abstract(&self, call: &Syscall, name: &[u8]) -> io::Result<()> {
        let listed = format!("@{}", String::from_utf8_lossy(name).replace('\0', "@"));
        let is_ours = self.traffic.servers.has_unix(&call.proc("net/unix"), |name| name == listed);
        if is_ours { Ok(()) } else { Err(Errno::CONNREFUSED.into()) }
    }
}

fn open_as_caller(call: &Syscall, path: &Path, flags: OFlags) -> io::Result<OwnedFd> {
    let root = File::open(call.proc("root"))?;
    let path = fs::read_link(call.proc("cwd"))?.join(path);
    let flags = flags | OFlags::PATH | OFlags::CLOEXEC;
    Ok(rustix::fs::openat2(root, &path, flags, Mode::empty(), ResolveFlags::IN_ROOT)?)
}

fn make_socket(call: &Syscall, private_network: Option<&PrivateNetwork>) -> io::Result<Answer> {
    let family = AddressFamily::from_raw(call.int(0) as _);
    let flags = SocketFlags::from_bits_truncate(call.int(1).cast_unsigned());
    let kept = (flags & SocketFlags::NONBLOCK) | SocketFlags::CLOEXEC;
    let kind = SocketType::from_raw(call.int(1).cast_unsigned() & 0xf);
    let fd = match private_network.filter(|_| kind == SocketType::STREAM) {
        Some(network) => network.socket(family, kept)?,
        None => rustix::net::socket_with(family, kind, kept, None)?,
    };
    if kind == SocketType::DGRAM {
        // Java and the C library need one to list interfaces, and Gradle binds one. With no peer
        // this reports an error, and still ends the socket's sending for good.
        let _ = rustix::net::shutdown(&fd, rustix::net::Shutdown::Write);
        keep_to_loopback(&fd);
    }
    Ok(Answer::Descriptor { fd, close_on_exec: flags.contains(SocketFlags::CLOEXEC) })
}

/// Keeps other machines from a server that listens on every address. This fails, harmlessly, for a
/// socket that is tied to a device already.
fn keep_to_loopback(socket: &OwnedFd) {
    let fd = socket.as_raw_fd();
    let device = b"lo";
    // SAFETY: the name comes with its length.
    unsafe {
        libc::setsockopt(
            fd,
            libc::SOL_SOCKET,
            libc::SO_BINDTODEVICE,
            device.as_ptr().cast(),
            device.len() as _,
        )
    };
}

enum Target<'a> {
    Internet(SocketAddr),
    File(&'a Path),
    Abstract(&'a [u8]),
    /// Netlink, or the address that undoes a connection.
    Kernel,
}

impl<'a> Target<'a> {
    fn parse(address: &'a [u8]) -> Result<Self, Errno> {
        fn field<const N: usize>(address: &[u8], offset: usize) -> Result<[u8; N], Errno> {
            address.get(offset..).and_then(<[u8]>::first_chunk).copied().ok_or(Errno::INVAL)
        }
        let internet = |ip| Ok(Self::Internet(SocketAddr::new(ip, u16::from_be_bytes(field(address, 2)?))));
        match i32::from(u16::from_ne_bytes(field(address, 0)?)) {
            libc::AF_INET => internet(IpAddr::from(field::<4>(address, 4)?)),
            libc::AF_INET6 => internet(IpAddr::from(field::<16>(address, 8)?)),
            libc::AF_UNIX => Ok(match &address[2..] {
                [0, name @ ..] => Self::Abstract(name),
                path => Self::File(
                    OsStr::from_bytes(path.split(|byte| *byte == 0).next().unwrap_or(path)).as_ref(),
                ),
            }),
            libc::AF_NETLINK | libc::AF_UNSPEC => Ok(Self::Kernel),
            _ => Err(Errno::AFNOSUPPORT),
        }
    }
}
