//! The sandboxes of one process.

use std::{
    fmt::Display,
    path::{Path, PathBuf},
    sync::{Arc, Once, OnceLock},
    time::SystemTime,
};

use nur_agent::Halt;
use nur_gate::Approver;
use nur_hub::Hub;
use nur_model::{ToolContext, ToolError};
use nur_permissions::Confinement;
use nur_process::{Supervisor, WARDEN_ARGUMENT};
use nur_protocol::Mode;
use nur_rewind::{Undo, Unobserved};
use nur_sandbox::{Backend, Decide, Destination, Enclosure, Lending, Options, Past, Policy, Sandbox};
use nur_settings::LiveSettings;
use parking_lot::Mutex;

use crate::policy::{self, Walls};

pub const TURN_OFF: &str = "Pass --sandbox off to run commands unconfined.";

/// Cheap to clone.
#[derive(Clone)]
pub struct Pool(Arc<Shared>);

struct Shared {
    settings: LiveSettings,
    undo: Undo,
    /// Why there is no back end, if there is none.
    missing: OnceLock<Option<String>>,
    backend: OnceLock<Backend>,
    sandbox: OnceLock<Sandbox>,
    /// Held while that is made.
    starting: Mutex<()>,
    started: SystemTime,
    past: Past,
    past_recorded: Once,
    /// The newest of each kind, and the older ones in which a job still runs.
    instances: tokio::sync::Mutex<Vec<Instance>>,
    approver: Arc<Mutex<Option<Approver>>>,
}

/// A warden inside an enclosure.
#[derive(Clone)]
pub(crate) struct Instance {
    pub enclosure: Arc<Enclosure>,
    pub supervisor: Supervisor,
    /// Each running command holds a clone.
    pub users: Arc<()>,
}

impl Pool {
    pub fn new(settings: LiveSettings, undo: Undo) -> Self {
        Self(Arc::new(Shared {
            settings,
            undo,
            missing: OnceLock::new(),
            backend: OnceLock::new(),
            sandbox: OnceLock::new(),
            starting: Mutex::default(),
            started: SystemTime::now(),
            past: Past::default(),
            past_recorded: Once::new(),
            instances: Default::default(),
            approver: Arc::default(),
        }))
    }

    pub fn settings(&self) -> &LiveSettings {
        &self.0.settings
    }

    /// Comes before each command, and readies undo for it unless the sandbox will show it every write.
    pub(crate) async fn prepare_undo(&self, call: &ToolContext, is_sandboxed: bool) -> Unobserved {
        let pool = self.clone();
        let backend = match self.0.backend.get() {
            _ if !is_sandboxed => None,
            Some(known) => Some(*known),
            None => off_thread(move || pool.backend()).await.ok(),
        };
        if backend.is_some_and(Backend::sees_writes) {
            return Unobserved::default();
        }
        self.0.undo.before_unobserved(call, is_sandboxed).await
    }

    pub(crate) fn undo(&self) -> &Undo {
        &self.0.undo
    }

    /// Says who decides on the connections and the unsavable writes of commands from now on, jobs of
    /// earlier turns included.
    pub fn judge_with(&self, approver: Approver) {
        self.0.undo.ask_through(Some(approver.clone()));
        *self.0.approver.lock() = Some(approver);
    }

    /// Whether commands run in a sandbox, unless cleared to leave it.
    pub fn is_on(&self) -> bool {
        self.is_wanted() && self.missing().is_none()
    }

    /// Before each prompt: a sandbox that is wanted and missing is never dropped in silence.
    pub fn check(&self, hub: &Hub) -> Result<(), Halt> {
        self.0.past_recorded.call_once(|| {
            let pool = self.clone();
            tokio::task::spawn_blocking(move || {
                pool.0.past.record(pool.settings().current().config.workspace(), &pool.options().env)
            });
        });
        if !self.is_on() || !cfg!(target_os = "linux") {
            self.0.undo.expect_unobserved();
        }
        let cwd = &self.settings().places().cwd;
        if cfg!(target_os = "linux") && self.is_on() && cwd.to_str().is_none() {
            let why = format!("The sandbox cannot hold {}, whose name is not UTF-8.", cwd.display());
            return Err(Halt::invalid(format!("{why} Rename it first. {TURN_OFF}")));
        }
        let Some(why) = self.is_wanted().then(|| self.missing()).flatten() else { return Ok(()) };
        if !hub.is_watched() && self.settings().mode().runs_alone() {
            return Err(Halt::invalid(format!("{why}, so nothing can run unattended. {TURN_OFF}")));
        }
        hub.warn_once(format!("{why}, so each command asks first. {TURN_OFF}"));
        Ok(())
    }

    /// How well a command would be confined. This starts no sandbox.
    pub(crate) async fn confinement(&self) -> Confinement {
        if !self.is_wanted() {
            return Confinement::Off;
        }
        if !self.is_on() {
            return Confinement::Unavailable;
        }
        let Ok(walls) = self.walls().await else { return Confinement::Weak };
        if !walls.backs_up_rules {
            return Confinement::Full;
        }
        let pool = self.clone();
        let is_enforceable = off_thread(move || {
            let options = pool.options();
            Ok(walls
                .policy
                .is_enforceable(&options, || matches!(pool.backend(), Ok(Backend::Landlock { .. }))))
        });
        if is_enforceable.await == Ok(true) { Confinement::Full } else { Confinement::Weak }
    }

    /// Lets the user, or a call that they cleared, change what background jobs are kept from: one
    /// path, or all. Returns what had to be put back first, a sentence each.
    pub fn release(&self, path: Option<&Path>) -> Vec<String> {
        let path = path.unwrap_or(Path::new("/"));
        self.0.sandbox.get().map(|sandbox| sandbox.release(path)).unwrap_or_default()
    }

    /// Whether a sandboxed command listens on a port of this machine.
    pub(crate) fn serves(&self, port: u16) -> bool {
        self.0.sandbox.get().is_some_and(|sandbox| sandbox.serves(port))
    }

    /// Whether replacing this file would take down a wall around the commands that are running.
    pub fn has_wall_at(&self, path: &Path) -> bool {
        let Ok(instances) = self.0.instances.try_lock() else { return true };
        instances.iter().any(|instance| instance.enclosure.has_wall_at(path))
    }

    /// Where a path really is, if it is in the `/tmp` that only commands see. The first such path
    /// starts the sandbox, so that a file which a tool writes there is where commands look.
    pub fn private_path(&self, path: &Path) -> Option<PathBuf> {
        let resolved = self.settings().current();
        let tmp = Path::new("/tmp");
        let is_open = |dir: &Path| path.starts_with(dir) || tmp.starts_with(dir);
        if !path.starts_with(tmp)
            || is_open(resolved.config.workspace())
            || resolved.settings().sandbox.writable.iter().any(|dir| is_open(dir))
            || (self.0.sandbox.get().is_none() && path.exists())
            || !self.is_on()
        {
            return None;
        }
        self.sandbox().ok()?.private_path(path)
    }

    /// Tells a policy what only the session knows of its place.
    pub(crate) fn complete(&self, policy: nur_permissions::Policy) -> nur_permissions::Policy {
        let temporary = self.0.sandbox.get().into_iter().flat_map(Sandbox::temporary_dirs);
        policy.with_place(|place| {
            temporary.fold(place.with_start(self.0.started), |place, dir| place.with_writable(&dir))
        })
    }

    /// The protected files that a command's git would change with content that is newer than the session.
    pub(crate) async fn unapproved_checkout(&self, command: &str) -> Vec<PathBuf> {
        let Ok(walls) = self.walls().await else { return Vec::new() };
        let options = self.options();
        let command = command.to_owned();
        off_thread(move || Ok(walls.policy.unapproved_checkout(&options, &command))).await.unwrap_or_default()
    }

    /// Ends every sandboxed command. Returns what had to be put back.
    pub async fn close(&self) -> Vec<String> {
        self.0.approver.lock().take();
        self.0.undo.ask_through(None);
        let instances = std::mem::take(&mut *self.0.instances.lock().await);
        for instance in instances {
            instance.supervisor.shutdown().await;
        }
        self.release(None)
    }

    /// The sandbox in which a command is to run, started if there is none that suits it.
    pub(crate) async fn acquire(
        &self,
        command: &str,
        read_only: bool,
        lending: Lending,
        unsaved: &[PathBuf],
    ) -> Result<Instance, ToolError> {
        let pool = self.clone();
        let sandbox = match self.0.sandbox.get() {
            Some(sandbox) => sandbox.clone(),
            None => off_thread(move || pool.sandbox().cloned()).await?,
        };
        let lending = if read_only { Lending::Nothing } else { lending };
        let mut policy = Policy { read_only, lending, ..self.walls().await?.policy.clone() };
        policy.protected.extend_from_slice(unsaved);
        let is_of_kind = |instance: &Instance| {
            let own = instance.enclosure.policy();
            own.read_only == read_only && own.lending == lending
        };
        let mut instances = self.0.instances.lock().await;
        sandbox.put_back();
        if let Some(instance) = instances.iter().rfind(|instance| is_of_kind(instance))
            && *instance.enclosure.policy() == policy
            && !instance.enclosure.is_stale(command)
        {
            return Ok(instance.clone());
        }
        tracing::debug!(backend = %sandbox.backend(), ?policy, "starting a sandbox");
        if sandbox.backend().sees_writes() {
            sandbox.observe(self.0.undo.observer_of_writes());
        }
        let command = command.to_owned();
        let enclosure = Arc::new(off_thread(move || sandbox.enclose(policy, &command)).await?);
        let supervisor = supervisor_in(enclosure.clone());
        let instance = Instance { enclosure, supervisor, users: Arc::default() };
        instances.retain(|old| !is_of_kind(old) || Arc::strong_count(&old.users) > 1);
        instances.push(instance.clone());
        Ok(instance)
    }

    fn is_wanted(&self) -> bool {
        self.settings().current().settings().sandbox.enabled && self.settings().mode() != Mode::Yolo
    }

    fn missing(&self) -> Option<&String> {
        self.0.missing.get_or_init(|| policy::missing_backend(&self.settings().current().config)).as_ref()
    }

    /// Blocks the first time.
    fn backend(&self) -> Result<Backend, nur_sandbox::Error> {
        if let Some(known) = self.0.backend.get() {
            return Ok(*known);
        }
        let detected = Backend::detect(&self.options())?;
        Ok(*self.0.backend.get_or_init(|| detected))
    }

    /// Blocks the first time.
    fn sandbox(&self) -> Result<&Sandbox, nur_sandbox::Error> {
        let _starting = self.0.starting.lock();
        if let Some(sandbox) = self.0.sandbox.get() {
            return Ok(sandbox);
        }
        let sandbox = Sandbox::new(self.options(), self.backend()?, ask_the_gate(self.0.approver.clone()))?;
        if self.settings().current().config.overrides.copy.as_ref().is_some_and(|copy| copy.is_unattended) {
            sandbox.isolate_ports();
        }
        Ok(self.0.sandbox.get_or_init(|| sandbox))
    }

    fn options(&self) -> Options {
        Options { past: self.0.past.clone(), ..policy::options(&self.settings().current().config) }
    }

    async fn walls(&self) -> Result<Arc<Walls>, ToolError> {
        let resolved = self.settings().current();
        match resolved.already_derived() {
            Some(walls) => Ok(walls),
            None => off_thread(move || Ok(resolved.derived(policy::walls))).await,
        }
    }
}

pub(crate) fn supervisor_in(enclosure: Arc<Enclosure>) -> Supervisor {
    Supervisor::new(move || {
        let mut warden = enclosure.command();
        warden.arg(WARDEN_ARGUMENT);
        Ok(warden)
    })
}

fn ask_the_gate(approver: Arc<Mutex<Option<Approver>>>) -> Decide {
    Arc::new(move |destination| {
        let approver = approver.lock().clone();
        Box::pin(async move {
            let approver = approver.ok_or("The session has ended.")?;
            let permitted = match destination {
                Destination::Host(host, port) => approver.permit_connection(&host, port).await,
                Destination::Local(port) => approver.permit_connection("localhost", port).await,
            };
            permitted.map_err(|refusal| refusal.to_string())
        })
    })
}

async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, nur_sandbox::Error> + Send + 'static,
) -> Result<T, ToolError> {
    let failed = |error: &dyn Display| ToolError::Failed(format!("Nothing ran: {error}. Tell the user."));
    tokio::task::spawn_blocking(work).await.map_err(|error| failed(&error))?.map_err(|error| failed(&error))
}
