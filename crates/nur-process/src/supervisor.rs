use std::{
    fmt,
    fs::File,
    io,
    os::{
        fd::{AsFd, OwnedFd},
        unix::{net, process::CommandExt},
    },
    process::{self, Stdio},
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt, Interest},
    net::{UnixStream, unix::pipe},
};

use crate::{
    Child, Command, Error,
    child::Idle,
    limits::Inherited,
    pty::Terminal,
    warden_command,
    wire::{self, Report},
};

/// How long a failed warden has to say why.
const LAST_WORDS: Duration = Duration::from_secs(1);
const WARDEN_POLL: Duration = Duration::from_millis(50);
/// A warden that has not answered by then has failed to fork.
const MAX_IN_FLIGHT: Duration = Duration::from_secs(10);

/// Starts children and answers for them. It costs nothing until the first one. Clones share one
/// warden, and when the last is dropped every child ends.
#[derive(Clone)]
pub struct Supervisor(Arc<Shared>);

struct Shared {
    launch: Box<dyn Fn() -> io::Result<process::Command> + Send + Sync>,
    warden: Mutex<Option<Warden>>,
    idle: Arc<Idle>,
}

struct Warden {
    control: net::UnixStream,
    process: tokio::process::Child,
}

impl Supervisor {
    /// `launch` makes the warden's command: [`warden_command`], or a wrapper that keeps standard
    /// input and ends up running it. It is called again if the warden dies. The wrapper's standard
    /// error becomes the error message if it fails.
    pub fn new(launch: impl Fn() -> io::Result<process::Command> + Send + Sync + 'static) -> Self {
        Self(Arc::new(Shared { launch: Box::new(launch), warden: Mutex::default(), idle: Arc::default() }))
    }

    /// Starts a program. The caller must read its output, or the program blocks.
    pub async fn spawn(&self, command: Command) -> Result<Child, Error> {
        let cannot_start = |cause| Error::Start { program: command.program.to_string_lossy().into(), cause };
        let request = wire::encode_request(&command).map_err(cannot_start)?;
        let (stdin, child_stdin) = input(command.pipe_stdin)?;
        let terminal_socket = command.terminal.then(net::UnixStream::pair).transpose()?;
        let (stdout, child_stdout) = match &terminal_socket {
            Some((_, theirs)) => (None, theirs.try_clone()?.into()),
            None => output().map(|(ours, theirs)| (Some(ours), theirs))?,
        };
        let (stderr, child_stderr) = if command.merge_stderr {
            (None, child_stdout.try_clone()?)
        } else {
            output().map(|(ours, theirs)| (Some(ours), theirs))?
        };
        let keeper = self.deliver(&request, [child_stdin, child_stdout, child_stderr]).await?;
        let mut child = Child::new(keeper, Arc::downgrade(&self.0.idle));
        child.stdin = stdin;
        child.stdout = stdout;
        child.stderr = stderr;
        match child.next_report().await {
            Some(Report::Started) => {
                if let Some((ours, _)) = &terminal_socket {
                    let (terminal, screen) = Terminal::receive(ours)?;
                    child.terminal = Some(terminal);
                    child.stdout = Some(screen);
                }
                Ok(child)
            }
            Some(Report::Failed { .. }) if !command.directory.is_dir() => {
                Err(Error::NoDirectory(command.directory))
            }
            Some(Report::Failed { errno }) => Err(cannot_start(io::Error::from_raw_os_error(errno))),
            _ => Err(self.diagnose().await),
        }
    }

    /// Ends every child, and waits until they are gone. A later `spawn` starts afresh.
    pub async fn shutdown(&self) {
        self.0.idle.lock().clear();
        let warden = self.0.warden.lock().take();
        if let Some(Warden { control, mut process }) = warden {
            drop(control);
            let _ = process.wait().await;
        }
    }

    /// Hands a request to an idle keeper that is still alive, else to a new one.
    async fn deliver(&self, request: &[u8], stdio: [OwnedFd; 3]) -> Result<UnixStream, Error> {
        let next_idle = || self.0.idle.lock().pop();
        while let Some(mut keeper) = next_idle() {
            if send_request(&mut keeper, request, &stdio).await.is_ok() {
                return Ok(keeper);
            }
        }
        let (mut keeper, in_flight) = self.new_keeper()?;
        let has_started = keeper.read_u8();
        if self.unless_warden_ends(has_started, in_flight).await.is_ok()
            && send_request(&mut keeper, request, &stdio).await.is_ok()
        {
            return Ok(keeper);
        }
        Err(self.diagnose().await)
    }

    /// macOS discards a socket whose only holder is a message on its way, so the keeper's end is held
    /// until it answers. That hides the end of the warden, which therefore has to be looked for.
    async fn unless_warden_ends(
        &self,
        answer: impl Future<Output = io::Result<u8>>,
        in_flight: net::UnixStream,
    ) -> io::Result<u8> {
        let mut answer = std::pin::pin!(answer);
        let is_alive =
            || self.0.warden.lock().as_mut().is_some_and(|it| matches!(it.process.try_wait(), Ok(None)));
        let started = Instant::now();
        while is_alive() && started.elapsed() < MAX_IN_FLIGHT {
            if let Ok(answer) = tokio::time::timeout(WARDEN_POLL, &mut answer).await {
                return answer;
            }
        }
        drop(in_flight);
        answer.await
    }

    /// Returns both ends of its socket.
    fn new_keeper(&self) -> io::Result<(UnixStream, net::UnixStream)> {
        let (ours, theirs) = net::UnixStream::pair()?;
        let ask = |warden: &Warden| wire::send(&warden.control, &[0], &[theirs.as_fd()]).is_ok();
        let mut warden = self.0.warden.lock();
        if !warden.as_ref().is_some_and(ask) {
            // If this one is dead already, the keeper's socket closes and says so.
            ask(warden.insert(Warden::start((self.0.launch)()?)?));
        }
        ours.set_nonblocking(true)?;
        Ok((UnixStream::from_std(ours)?, theirs))
    }

    async fn diagnose(&self) -> Error {
        let stderr = self.0.warden.lock().as_mut().and_then(|warden| warden.process.stderr.take());
        let mut said = Vec::new();
        if let Some(stderr) = stderr {
            let _ = tokio::time::timeout(LAST_WORDS, stderr.take(4096).read_to_end(&mut said)).await;
        }
        Error::Warden(match String::from_utf8_lossy(&said).trim() {
            "" => "its helper process ended without a word".into(),
            said => said.into(),
        })
    }
}

/// A supervisor that confines nothing.
impl Default for Supervisor {
    fn default() -> Self {
        Self::new(warden_command)
    }
}

/// Clones of one supervisor are equal.
impl PartialEq for Supervisor {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl fmt::Debug for Supervisor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Supervisor").finish_non_exhaustive()
    }
}

impl Warden {
    fn start(mut command: process::Command) -> io::Result<Self> {
        let (control, theirs) = net::UnixStream::pair()?;
        command.stdin(OwnedFd::from(theirs)).stdout(Stdio::null()).stderr(Stdio::piped());
        let limits = Inherited::new();
        let set_up = move || {
            limits.apply();
            // A session of its own has no terminal, and outlives a signal to this process's group.
            Ok(rustix::process::setsid().map(drop)?)
        };
        // SAFETY: it only makes system calls, and allocates nothing.
        unsafe { command.pre_exec(set_up) };
        Ok(Self { control, process: tokio::process::Command::from(command).spawn()? })
    }
}

async fn send_request(keeper: &mut UnixStream, request: &[u8], stdio: &[OwnedFd; 3]) -> io::Result<()> {
    let descriptors = stdio.each_ref().map(AsFd::as_fd);
    let sent = keeper.async_io(Interest::WRITABLE, || wire::send(&*keeper, request, &descriptors)).await?;
    keeper.write_all(&request[sent..]).await
}

fn input(piped: bool) -> io::Result<(Option<pipe::Sender>, OwnedFd)> {
    if !piped {
        return Ok((None, File::open("/dev/null")?.into()));
    }
    let (theirs, ours) = io::pipe()?;
    rustix::io::ioctl_fionbio(&ours, true)?;
    Ok((Some(pipe::Sender::from_owned_fd_unchecked(ours.into())?), theirs.into()))
}

fn output() -> io::Result<(pipe::Receiver, OwnedFd)> {
    let (ours, theirs) = io::pipe()?;
    rustix::io::ioctl_fionbio(&ours, true)?;
    Ok((pipe::Receiver::from_owned_fd_unchecked(ours.into())?, theirs.into()))
}
