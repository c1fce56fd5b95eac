//! Keeping the record and the socket of this process's session.

use std::{fs::File, io, os::unix::net, sync::Arc, time::Duration};

use nur_hub::{Hub, Role};
use nur_protocol::{Connection, Event};
use parking_lot::Mutex;
use tokio::{
    net::UnixListener,
    sync::{Notify, watch},
    task::JoinSet,
    time::{sleep, timeout},
};
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::{
    record::{Record, State, VERSION},
    registry::{Files, Registry},
    server::Server,
    socket,
    tracker::{Change, Tracker},
};

/// A run that has ended by now, with no call made, never touches the registry.
const REGISTER_AFTER: Duration = Duration::from_millis(100);
/// What a session is doing is written at most this often.
const WRITE_EVERY: Duration = Duration::from_millis(250);
/// How long peers get to read the last of a session.
const FAREWELL: Duration = Duration::from_secs(1);

pub struct Host(Arc<Shared>);

struct Shared {
    registry: Registry,
    state: Mutex<Kept>,
    /// The record as of its last change of state.
    published: watch::Sender<Record>,
    is_stale: Notify,
    is_wanted: Notify,
    closed: CancellationToken,
}

struct Kept {
    tracker: Tracker,
    registration: Option<Registration>,
}

struct Registration {
    files: Files,
    listener: Option<net::UnixListener>,
    _lock: File,
}

impl Shared {
    fn write(&self, kept: &Kept) {
        let Some(Registration { files, .. }) = &kept.registration else { return };
        if let Err(error) = files.write(&kept.tracker.record) {
            tracing::debug!(%error, "could not write the session's record");
        }
    }

    fn publish(&self, kept: &Kept) {
        self.write(kept);
        self.published.send_replace(kept.tracker.record.clone());
    }

    /// `_open` is dropped with the listener, which is when the session has closed.
    fn observe(&self, event: &Event, _open: &DropGuard) {
        let mut kept = self.state.lock();
        let change = kept.tracker.observe(event);
        if matches!(event, Event::Done(_)) && !kept.tracker.record.is_detached {
            kept.tracker.record.is_seen = true;
        }
        if kept.registration.is_none()
            && matches!(event, Event::ToolStarted { .. } | Event::Ask { .. } | Event::Detached)
        {
            self.is_wanted.notify_one();
        }
        match change {
            Change::None => {}
            Change::Soon => self.is_stale.notify_one(),
            Change::Now => self.publish(&kept),
        }
    }
}

impl Host {
    /// `hub` is that of a session that has yet to start. `record` has what its events will not say.
    pub fn new(registry: Registry, hub: &Hub, record: Record) -> Self {
        let record = Record {
            version: VERSION,
            pid: std::process::id(),
            started_at: jiff::Timestamp::now(),
            ..record
        };
        let shared = Arc::new(Shared {
            registry,
            published: watch::Sender::new(record.clone()),
            state: Mutex::new(Kept { tracker: Tracker::new(record), registration: None }),
            is_stale: Notify::new(),
            is_wanted: Notify::new(),
            closed: CancellationToken::new(),
        });
        let listener = shared.clone();
        let open = shared.closed.clone().drop_guard();
        hub.listen(move |event| listener.observe(event, &open));
        Self(shared)
    }

    pub fn record(&self) -> Record {
        self.0.state.lock().tracker.record.clone()
    }

    /// Keeps what the session needs to go on after a crash.
    pub fn set_restart(&self, flags: Vec<String>, endpoint: Option<String>) {
        let mut kept = self.0.state.lock();
        kept.tracker.record.flags = flags;
        kept.tracker.record.endpoint = endpoint;
        self.0.write(&kept);
    }

    /// Makes the session one that others can find, now and not in a moment.
    pub fn register(&self) -> io::Result<()> {
        if self.0.state.lock().registration.is_some() {
            return Ok(());
        }
        let (files, lock) = self.0.registry.claim()?;
        let listener = socket::bind(&files.socket()).inspect_err(|_| files.remove())?;
        let mut kept = self.0.state.lock();
        files.write(&kept.tracker.record).inspect_err(|_| files.remove())?;
        kept.registration = Some(Registration { files, listener: Some(listener), _lock: lock });
        Ok(())
    }

    /// Serves the socket until the session has closed. `join` lets a view in.
    pub async fn serve(&self, join: impl Fn(Role) -> Connection + Send + Sync + 'static) {
        let shared = self.0.clone();
        let server = Arc::new(Server {
            join: Box::new(join),
            records: self.0.published.subscribe(),
            closed: CancellationToken::new(),
            on_seen: Box::new(move || {
                let mut kept = shared.state.lock();
                kept.tracker.record.is_seen = true;
            }),
        });
        let mut peers = JoinSet::new();
        let serving = async {
            let _ = timeout(REGISTER_AFTER, self.0.is_wanted.notified()).await;
            tokio::try_join!(self.accept(&server, &mut peers), self.keep_fresh())
        };
        if let Some(Err(error)) = self.0.closed.run_until_cancelled(serving).await {
            tracing::debug!(%error, "the session cannot be reached from other processes");
            self.0.closed.cancelled().await;
        }
        self.finish();
        server.closed.cancel();
        let _ = timeout(FAREWELL, peers.join_all()).await;
    }

    async fn accept(&self, server: &Arc<Server>, peers: &mut JoinSet<()>) -> io::Result<()> {
        self.register()?;
        let listener =
            self.0.state.lock().registration.as_mut().and_then(|registered| registered.listener.take());
        let listener = UnixListener::from_std(listener.ok_or(io::ErrorKind::AddrInUse)?)?;
        loop {
            tokio::select! {
                accepted = listener.accept() => match accepted {
                    Ok((stream, _)) => drop(peers.spawn(server.clone().serve(stream))),
                    // Such as too many open files, which may pass.
                    Err(_) => sleep(WRITE_EVERY).await,
                },
                Some(_) = peers.join_next() => {}
            }
        }
    }

    async fn keep_fresh(&self) -> io::Result<()> {
        loop {
            self.0.is_stale.notified().await;
            self.0.write(&self.0.state.lock());
            sleep(WRITE_EVERY).await;
        }
    }

    /// Leaves a record only of an end that somebody may yet ask about.
    fn finish(&self) {
        let mut kept = self.0.state.lock();
        kept.tracker.settle();
        let record = &mut kept.tracker.record;
        if !record.state.has_ended() {
            record.state = State::Stopped;
        }
        let is_detached = record.is_detached;
        self.0.write(&kept);
        match kept.registration.take() {
            Some(Registration { files, .. }) if is_detached => files.remove_socket(),
            Some(Registration { files, .. }) => files.remove(),
            None => {}
        }
        self.0.publish(&kept);
    }
}
