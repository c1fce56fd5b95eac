//! Descriptors that only a launcher can make, inside its namespaces, and that the parent then uses.

use std::{
    fs::File,
    io,
    os::{
        fd::{AsFd, OwnedFd},
        unix::net::UnixDatagram,
    },
    path::Path,
    sync::Arc,
};

use parking_lot::Mutex;
use tokio::{io::Interest, task::JoinSet};

use super::{descriptors, path_of};
use crate::{net::Proxy, shared::Shared};

const SOCKET: &str = "returns";

#[derive(Clone, Copy)]
#[repr(u8)]
pub(super) enum Kind {
    /// A handle with which to reconfigure an overlay.
    Overlay,
    /// A socket that listens on the proxy's port, in a private network.
    Proxy,
}

/// The launcher's end.
pub(super) struct Sender(UnixDatagram);

impl Sender {
    pub(super) fn to(dir: &Path) -> io::Result<Self> {
        let socket = UnixDatagram::unbound()?;
        socket.connect(path_of(&File::open(dir)?).join(SOCKET))?;
        Ok(Self(socket))
    }

    pub(super) fn send(&self, kind: Kind, descriptor: impl AsFd) -> io::Result<()> {
        descriptors::send(&self.0, kind as u8, descriptor)
    }
}

/// The parent's end.
#[derive(Default)]
pub(super) struct Returns {
    overlays: Arc<Mutex<Vec<OwnedFd>>>,
    task: JoinSet<()>,
}

impl Returns {
    pub(super) fn listen(dir: &Path, shared: &Shared) -> io::Result<Self> {
        let directory = File::open(dir)?;
        let _runtime = shared.runtime.enter();
        let socket = tokio::net::UnixDatagram::bind(path_of(&directory).join(SOCKET))?;
        let mut returns = Self::default();
        let overlays = returns.overlays.clone();
        let proxy = Proxy::new(&shared.options);
        let traffic = shared.traffic.clone();
        returns.task.spawn(async move {
            let mut proxies = JoinSet::new();
            while let Ok((kind, descriptor)) =
                socket.async_io(Interest::READABLE, || descriptors::receive(&socket)).await
            {
                if kind == Kind::Overlay as u8 {
                    overlays.lock().extend(descriptor);
                } else if let Some(listener) = descriptor {
                    proxies.spawn(proxy.clone().serve(listener.into(), traffic.clone()));
                }
            }
        });
        Ok(returns)
    }

    /// An overlay remembers that a file was missing, even after the user has made it below.
    /// Reconfiguring one, with no change, makes it forget.
    pub(super) fn refresh_overlays(&self) {
        for overlay in self.overlays.lock().iter() {
            let _ = rustix::mount::fsconfig_reconfigure(overlay);
        }
    }
}
