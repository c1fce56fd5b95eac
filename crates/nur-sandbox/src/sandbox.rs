use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
};

use tokio::task::JoinSet;

use crate::{
    Backend, Decide, Enclosure, Error, Policy,
    caches::Caches,
    error::Doing,
    guard::Guard,
    layout::resolve,
    net::{Proxy, Traffic},
    observer::Observer,
    scratch::{self, Scratch},
};

/// The start of the name of a session's directory in the system's temporary one.
pub(crate) const SCRATCH_PREFIX: &str = "nur-sandbox-";

/// The directory in there that takes the place of `/tmp`, with namespaces.
pub(crate) const PRIVATE_TMP: &str = "root-tmp";

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// A program that calls [`enter_if_asked`](crate::enter_if_asked), usually this one.
    pub launcher: PathBuf,
    pub home: PathBuf,
    /// The system's temporary directory.
    pub temp_dir: PathBuf,
    /// A lasting directory for this project alone, which will hold its build caches.
    pub state_dir: PathBuf,
    /// The user's environment, which says where their proxy, caches and credentials are.
    pub env: BTreeMap<String, String>,
}

impl Options {
    pub(crate) fn var(&self, name: &str) -> Option<&str> {
        self.env.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    /// The directory that a variable names, if it is an absolute path.
    pub(crate) fn dir(&self, name: &str) -> Option<PathBuf> {
        self.var(name).map(PathBuf::from).filter(|path| path.is_absolute())
    }

    pub(crate) fn dir_or_home(&self, name: &str, default: &str) -> PathBuf {
        self.dir(name).unwrap_or_else(|| self.home.join(default))
    }
}

/// What every enclosure of a session shares. Dropping the last of them ends the proxy and removes
/// the temporary directory.
#[derive(Clone)]
pub struct Sandbox(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    pub(crate) options: Options,
    pub(crate) backend: Backend,
    pub(crate) scratch: Scratch,
    pub(crate) caches: Caches,
    pub(crate) guard: Guard,
    pub(crate) traffic: Arc<Traffic>,
    pub(crate) observer: Arc<OnceLock<Arc<dyn Observer>>>,
    #[cfg(target_os = "linux")]
    pub(crate) private_network: Arc<OnceLock<crate::linux::PrivateNetwork>>,
    _services: JoinSet<()>,
}

impl Sandbox {
    /// Call this inside a tokio runtime, which then runs the proxy and `decide`. It and
    /// [`enclose`](Self::enclose) touch the disk, so an executor hands them to a blocking thread.
    pub fn new(options: Options, backend: Backend, decide: Decide) -> Result<Self, Error> {
        let scratch = Scratch::new(&options.temp_dir, SCRATCH_PREFIX)?;
        let caches = Caches::new(&options, backend)?;
        let proxy = Proxy::bind(&options).doing("start its proxy")?;
        let traffic = Arc::new(Traffic::new(decide, proxy.port));
        let guard = Guard::new(options.state_dir.join("set-aside"));
        let observer = Arc::new(OnceLock::new());
        let (temp_dir, state_dir) = (options.temp_dir.clone(), options.state_dir.clone());
        // What a killed process left may be large, and a failure only leaves it for the next.
        let _ = std::thread::Builder::new().name("sandbox-sweep".into()).spawn(move || {
            scratch::sweep(&temp_dir, SCRATCH_PREFIX);
            scratch::sweep(&state_dir.join("walls"), "");
        });
        let mut services = JoinSet::new();
        services.spawn(proxy.serve(traffic.clone()));
        #[cfg(target_os = "linux")]
        let private_network = Arc::new(OnceLock::new());
        #[cfg(target_os = "linux")]
        services.spawn(crate::linux::mediate(
            scratch.path(),
            traffic.clone(),
            observer.clone(),
            private_network.clone(),
        )?);
        Ok(Self(Arc::new(Shared {
            options,
            backend,
            scratch,
            caches,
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
            && let Ok(network) = crate::linux::PrivateNetwork::new()
        {
            self.0.private_network.get_or_init(|| network);
        }
    }

    pub fn backend(&self) -> Backend {
        self.0.backend
    }

    /// Whether the server on a port of this machine is one that a command started.
    pub fn serves(&self, port: u16) -> bool {
        self.0.traffic.servers.owner(port) == crate::net::Owner::Sandbox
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

    /// Where a path in `/tmp` really is, if a command made it in a `/tmp` of its own.
    pub fn private_path(&self, path: &Path) -> Option<PathBuf> {
        let private = self.0.scratch.path().join(PRIVATE_TMP).join(path.strip_prefix("/tmp").ok()?);
        (!path.exists() && private.exists()).then_some(private)
    }

    /// Works out the walls for a policy, against the files as they are now. `command` is the text
    /// of the first command that will run inside them.
    pub fn enclose(&self, policy: Policy, command: &str) -> Result<Enclosure, Error> {
        Enclosure::new(self.0.clone(), policy, command)
    }
}
