//! Which connections go ahead.

mod proxy;

use std::{
    collections::{BTreeSet, HashMap},
    fmt,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use futures_util::future::BoxFuture;
pub(crate) use proxy::Proxy;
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
    #[cfg_attr(target_os = "macos", expect(dead_code, reason = "only Linux can tell"))]
    Nobody,
    Sandbox,
    Host,
}

pub(crate) struct Traffic {
    decide: Decide,
    pub(crate) proxy_port: u16,
    state: Mutex<State>,
    pub(crate) servers: crate::platform::Servers,
}

#[derive(Default)]
struct State {
    answers: HashMap<Destination, Arc<OnceCell<Result<(), String>>>>,
    blocked: Blocked,
}

/// A command that tries every address of a network gets no longer a list than this.
const MAX_REFUSALS: usize = 10;

impl Traffic {
    pub(crate) fn new(decide: Decide, proxy_port: u16) -> Self {
        Self { decide, proxy_port, state: Mutex::default(), servers: Default::default() }
    }

    /// Asks once, however many connections to the destination are waiting.
    pub(crate) async fn permit(&self, destination: Destination) -> Result<(), String> {
        let cell = self.state().answers.entry(destination.clone()).or_default().clone();
        let answer = cell.get_or_init(|| (self.decide)(destination)).await.clone();
        answer.inspect_err(|reason| add(&mut self.state().blocked.refused, reason.clone()))
    }

    pub(crate) fn owner(&self, port: u16) -> Owner {
        if port == self.proxy_port { Owner::Sandbox } else { self.servers.owner(port) }
    }

    #[cfg(target_os = "linux")]
    pub(crate) fn stopped(&self, reason: String) {
        add(&mut self.state().blocked.by_walls, reason);
    }

    #[cfg(target_os = "linux")]
    pub(crate) fn refused(&self, reason: String) {
        add(&mut self.state().blocked.refused, reason);
    }

    pub(crate) fn take_blocked(&self) -> Blocked {
        std::mem::take(&mut self.state().blocked)
    }

    pub(crate) fn forget_answers(&self) {
        self.state().answers.retain(|_, answer| !answer.initialized());
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn add(reasons: &mut BTreeSet<String>, reason: String) {
    if reasons.len() < MAX_REFUSALS {
        reasons.insert(reason);
    }
}
