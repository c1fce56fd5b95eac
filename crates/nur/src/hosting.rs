//! A session in this process, which other processes can reach.

use std::{io, time::Duration};

use anyhow::Result;
use nur_endpoint::Destination;
use nur_live::{Host, Record, Registry, State};
use nur_protocol::{Connection, Op, OpSender};
use nur_runtime::{Launch, Lobby, Resume};
use nur_settings::{LiveSettings, Workspace};
use tokio::signal::unix::{Signal, SignalKind, signal};

use crate::flags::Flags;

/// After a signal, how long the session gets to save and to end its children.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(10);

pub(crate) fn registry(workspace: &Workspace) -> Registry {
    Registry::in_data_home(workspace.home.path())
}

pub(crate) struct Hosted {
    pub host: Host,
    lobby: Lobby,
    settings: LiveSettings,
    flags: Flags,
}

impl Hosted {
    /// Starts a session, and returns its first view too. `state` is what it is listed as until its first prompt.
    pub(crate) fn start(launch: Launch, flags: &Flags, state: State) -> Result<(Self, Connection)> {
        let registry = registry(&launch.workspace);
        let project = launch.workspace.config.project().into();
        let is_resumed = !matches!(launch.resume, Resume::No | Resume::New(_));
        let record = Record { project, state, is_detached: flags.detach, ..Record::default() };
        let host = Host::new(registry.clone(), &launch.hub, record);
        let session = nur_runtime::start(launch)?;
        if is_resumed {
            registry.forget(&host.record().id);
        }
        let hosted = Self { host, lobby: session.lobby, settings: session.settings, flags: flags.clone() };
        hosted.note_settings();
        Ok((hosted, session.view))
    }

    fn note_settings(&self) {
        let resolved = self.settings.current();
        let mut flags = self.flags.lasting(&resolved.config.overrides);
        flags.push(format!("--mode={}", self.settings.mode()));
        self.host.set_restart(flags, resolved.endpoint.as_ref().ok().map(Destination::masked_url));
    }

    /// Serves other processes until the session has closed.
    pub(crate) async fn serve(&self) {
        let lobby = self.lobby.clone();
        let mut changes = self.settings.changes();
        let mut serving = std::pin::pin!(self.host.serve(move |role| lobby.join(role)));
        loop {
            self.note_settings();
            tokio::select! { () = &mut serving => return, () = changes.next() => {} }
        }
    }
}

/// The signals that end a run. A hang-up that was ignored at the start stays ignored.
pub(crate) struct Endings {
    interrupt: Signal,
    terminate: Signal,
    hangup: Option<Signal>,
}

impl Endings {
    pub(crate) fn new(heeds_hangup: bool) -> io::Result<Self> {
        Ok(Self {
            interrupt: signal(SignalKind::interrupt())?,
            terminate: signal(SignalKind::terminate())?,
            hangup: heeds_hangup.then(|| signal(SignalKind::hangup())).transpose()?,
        })
    }

    /// Waits for `work`. A signal shuts the session down, and if that takes too long there is no result.
    pub(crate) async fn guard<T>(&mut self, ops: &OpSender, work: impl Future<Output = T>) -> Option<T> {
        let mut work = std::pin::pin!(work);
        let hangup = async {
            match &mut self.hangup {
                Some(hangup) => hangup.recv().await,
                None => std::future::pending().await,
            }
        };
        tokio::select! {
            done = &mut work => return Some(done),
            _ = self.interrupt.recv() => {}
            _ = self.terminate.recv() => {}
            _ = hangup => {}
        }
        let _ = ops.send(Op::Shutdown);
        tokio::time::timeout(SHUTDOWN_TIMEOUT, work).await.ok()
    }
}
