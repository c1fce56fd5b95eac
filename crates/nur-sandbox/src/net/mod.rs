//! Which connections go ahead.

#[cfg(any(target_os = "macos", test))]
#[cfg_attr(not(target_os = "macos"), expect(dead_code, reason = "only its reasoning is tested here"))]
mod ports;
#[cfg(target_os = "linux")]
mod private_network;
mod proxy;
#[cfg(target_os = "linux")]
mod servers;

use std::{
    collections::{BTreeSet, HashMap},
    fmt,
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
#[cfg(target_os = "macos")]
use ports::Servers;
#[cfg(target_os = "linux")]
pub(crate) use private_network::{PrivateNetwork, raise_loopback};
pub(crate) use proxy::Proxy;
#[cfg(target_os = "linux")]
pub(crate) use servers::Servers;
use tokio::sync::OnceCell;

use crate::Blocked;

/// Where a command wants to connect.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Destination {
    /// Another machine, by its name in lower case or its address, and a port of it.
    Host(String, u16),
    /// A port on this machine that no command opened.
    Local(u16),
}

impl fmt::Display for Destination {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Host(host, port) => write!(f, "{host}:{port}"),
            Self::Local(port) => write!(f, "localhost:{port}"),
        }
    }
}

/// Allows a connection, or refuses it with a sentence that says why. The connection waits
/// meanwhile, and the future is dropped if it gives up. An answer stands until the next command.
pub type Decide = Arc<dyn Fn(Destination) -> BoxFuture<'static, Result<(), String>> + Send + Sync>;

/// Who listens on a port of this machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Owner {
    Nobody,
    Sandbox,
    Host,
}

pub(crate) struct Traffic {
    decide: Decide,
    pub(crate) proxy_port: u16,
    state: Mutex<State>,
    pub(crate) servers: Servers,
    /// How many commands that were lent protected files are running.
    borrowers: AtomicUsize,
}

#[derive(Default)]
struct State {
    answers: HashMap<Destination, Arc<OnceCell<Result<(), String>>>>,
    blocked: Blocked,
    refused_writes: BTreeSet<PathBuf>,
}

/// A command that tries every address of a network gets no longer a list than this.
const MAX_REFUSALS: usize = 10;

impl Traffic {
    pub(crate) fn new(decide: Decide, proxy_port: u16) -> Self {
        Self {
            decide,
            proxy_port,
            state: Mutex::default(),
            servers: Servers::default(),
            borrowers: AtomicUsize::new(0),
        }
    }

    /// Asks once, however many connections to the destination are waiting.
    pub(crate) async fn permit(&self, destination: Destination) -> Result<(), String> {
        let cell = self.state.lock().answers.entry(destination.clone()).or_default().clone();
        let answer = cell.get_or_init(|| (self.decide)(destination)).await.clone();
        answer.inspect_err(|reason| add(&mut self.state.lock().blocked.refused, reason.clone()))
    }

    pub(crate) fn owner(&self, port: u16) -> Owner {
        if port == self.proxy_port { Owner::Sandbox } else { self.servers.owner(port) }
    }

    #[cfg(target_os = "linux")]
    pub(crate) fn stopped(&self, reason: String) {
        add(&mut self.state.lock().blocked.by_walls, reason);
    }

    #[cfg(target_os = "linux")]
    pub(crate) fn refused(&self, reason: String) {
        add(&mut self.state.lock().blocked.refused, reason);
    }

    pub(crate) fn take_blocked(&self) -> Blocked {
        std::mem::take(&mut self.state.lock().blocked)
    }

    pub(crate) fn forget_answers(&self) {
        self.state.lock().answers.retain(|_, answer| !answer.initialized());
    }

    #[cfg(target_os = "linux")]
    pub(crate) fn is_lending(&self) -> bool {
        self.borrowers.load(Relaxed) > 0
    }

    #[cfg(target_os = "linux")]
    pub(crate) fn note_refused_write(&self, path: &std::path::Path) {
        add(&mut self.state.lock().refused_writes, path.into());
    }

    pub(crate) fn take_refused_writes(&self) -> BTreeSet<PathBuf> {
        std::mem::take(&mut self.state.lock().refused_writes)
    }

    pub(crate) fn lend(&self) {
        self.borrowers.fetch_add(1, Relaxed);
    }

    pub(crate) fn end_loan(&self) {
        self.borrowers.fetch_sub(1, Relaxed);
    }
}

fn add<T: Ord>(reasons: &mut BTreeSet<T>, reason: T) {
    if reasons.len() < MAX_REFUSALS {
        reasons.insert(reason);
    }
}
