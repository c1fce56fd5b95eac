use std::{
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
};

use tokio::task::JoinSet;

use crate::{
    Backend, Decide, Enclosure, Error, Observer, Options, Policy,
    caches::Caches,
    error::Doing,
    guard::Guard,
    layout::resolve,
    net::{Owner, Proxy, Traffic},
    scratch::{self, SCRATCH_PREFIX, Scratch},
    shared::Shared,
    tmp::PrivateTmp,
};

/// What every enclosure of a session shares. Dropping the last of them ends the proxy and removes
/// the temporary directory.
#[derive(Clone)]
pub struct Sandbox(Arc<Shared>);

impl Sandbox {
    /// Call this inside a tokio runtime, which then runs the proxy and `decide`. It and
    /// [`enclose`](Self::enclose) touch the disk, so an executor hands them to a blocking thread.
    pub fn new(options: Options, backend: Backend, decide: Decide) -> Result<Self, Error> {
        // The user's own is so long on macOS that no socket's name would fit below it.
        let temp_dir =
            if cfg!(target_os = "macos") { "/private/tmp".into() } else { options.temp_dir.clone() };
        let scratch = Scratch::new(&temp_dir, SCRATCH_PREFIX)?;
        let tmp = PrivateTmp::new(scratch.path())?;
        let caches = Caches::new(&options, backend)?;
        let (listener, port) = Proxy::bind().doing("start its proxy")?;
        let traffic = Arc::new(Traffic::new(decide, port));
        let guard = Arc::new(Guard::new(options.state_dir.join("set-aside")));
        let observer = Arc::new(OnceLock::new());
        let state_dir = options.state_dir.clone();
        // What a killed process left may be large, and a failure only leaves it for the next.
        let _ = std::thread::Builder::new().name("sandbox-sweep".into()).spawn(move || {
            scratch::sweep(&temp_dir, SCRATCH_PREFIX);
            scratch::sweep(&state_dir.join("walls"), "");
        });
        let mut services = JoinSet::new();
        services.spawn(Proxy::new(&options).serve(listener, traffic.clone()));
        #[cfg(target_os = "linux")]
        let private_network = Arc::new(OnceLock::new());
        #[cfg(target_os = "linux")]
        services.spawn(crate::linux::mediate(
            scratch.path(),
            options.clone(),
            traffic.clone(),
            guard.clone(),
            observer.clone(),
            private_network.clone(),
        )?);
        Ok(Self(Arc::new(Shared {
            options,
            backend,
            scratch,
            tmp,
            caches,
            #[cfg(target_os = "linux")]
            runtime: tokio::runtime::Handle::current(),
            guard,
            traffic,
            observer,
            #[cfg(target_os = "linux")]
            private_network,
            _services: services,
        })))
    }

    /// Shows an observer each write in the enclosures that are made from now on, if the back end
    /// [sees writes](Backend::sees_writes). Only the first observer counts.
    pub fn observe(&self, observer: Arc<dyn Observer>) {
        self.0.observer.get_or_init(|| observer);
    }

    /// Gives commands ports of their own, which nothing outside this sandbox can reach or take. Call
    /// it before the first enclosure. It does nothing unless the back end is namespaces and this process
    /// may make a network namespace.
    pub fn isolate_ports(&self) {
        #[cfg(target_os = "linux")]
        if let Backend::Namespaces { .. } = self.0.backend
            && let Ok(network) = crate::net::PrivateNetwork::new()
        {
            self.0.private_network.get_or_init(|| network);
        }
    }

    pub fn backend(&self) -> Backend {
        self.0.backend
    }

    /// Whether the server on a port of this machine is one that a command started.
    pub fn serves(&self, port: u16) -> bool {
        self.0.traffic.servers.owner(port) == Owner::Sandbox
    }

    /// Puts back what commands that are still running have changed. Call it before each new
    /// command, which would otherwise take such a change for how things should be.
    pub fn put_back(&self) {
        self.0.guard.put_back();
    }

    /// Stops guarding a path from the commands that are still running, because someone else may be
    /// about to change it. Returns what had to be put back first, a sentence each.
    pub fn release(&self, path: &Path) -> Vec<String> {
        self.0.guard.release(&resolve(path));
        self.0.guard.take_notes().into_iter().collect()
    }

    /// Where a path in `/tmp` really is for commands, if that is in a `/tmp` of their own. It need
    /// not exist yet.
    pub fn private_path(&self, path: &Path) -> Option<PathBuf> {
        self.0.tmp.locate(path).filter(|_| self.0.backend.has_namespaces())
    }

    /// The directories in which commands keep temporary files. They go when the sandbox does.
    pub fn temporary_dirs(&self) -> [PathBuf; 2] {
        [self.0.tmp.root().into(), self.0.scratch.path().join("tmp")]
    }

    /// Works out the walls for a policy, against the files as they are now. `command` is the text
    /// of the first command that will run inside them.
    pub fn enclose(&self, policy: Policy, command: &str) -> Result<Enclosure, Error> {
        Enclosure::new(self.0.clone(), policy, command)
    }
}
