use std::sync::{Arc, OnceLock};

use tokio::task::JoinSet;

use crate::{
    Backend, Observer, Options, caches::Caches, guard::Guard, net::Traffic, scratch::Scratch, tmp::PrivateTmp,
};

/// What lasts as long as any enclosure of a session does.
pub(crate) struct Shared {
    pub(crate) options: Options,
    pub(crate) backend: Backend,
    pub(crate) scratch: Scratch,
    pub(crate) tmp: PrivateTmp,
    pub(crate) caches: Caches,
    pub(crate) guard: Arc<Guard>,
    pub(crate) traffic: Arc<Traffic>,
    pub(crate) observer: Arc<OnceLock<Arc<dyn Observer>>>,
    #[cfg(target_os = "linux")]
    pub(crate) runtime: tokio::runtime::Handle,
    #[cfg(target_os = "linux")]
    pub(crate) private_network: Arc<OnceLock<crate::net::PrivateNetwork>>,
    pub(crate) _services: JoinSet<()>,
}
