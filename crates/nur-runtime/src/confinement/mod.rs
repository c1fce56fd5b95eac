//! Which supervisor runs a command: the sandbox's, or the plain one.
//!
//! Nothing is set up until the first command, so a session that runs none pays nothing.

mod health;
mod policy;

use std::{
    path::{Path, PathBuf},
    sync::{Arc, OnceLock, Weak},
};

use nur_agent::Halt;
use nur_config::{Config, Mode};
use nur_model::ToolError;
use nur_permissions::Confinement;
use nur_process::{Supervisor, WARDEN_ARGUMENT};
use nur_sandbox::{Backend, Blocked, Decide, Destination, Enclosure, Policy, Sandbox};
use nur_tools::{AfterCommand, Launch};
use parking_lot::Mutex;
use tokio::sync::OnceCell;

pub(crate) use self::health::findings;
use crate::{commands::invalid, session::Session};

const ADVICE: &str =
    "If the command cannot do without that, run it again with unsandboxed: true, which asks the user.";
const PLAN_ADVICE: &str = "Nothing may be changed for now, so go on by reading.";
const TURN_OFF: &str = "Pass --sandbox off to run commands unconfined.";

#[derive(Default)]
pub(crate) struct Confiner {
    /// Why there is no back end, if there is none.
    missing: OnceLock<Option<String>>,
    sandbox: OnceCell<Sandbox>,
    /// The policy, and the settings that it was made from.
    policy: Mutex<Option<(Arc<Config>, Policy)>>,
    /// The newest of each kind, and the older ones in which a job still runs.
    cells: tokio::sync::Mutex<Vec<Cell>>,
}

/// A warden inside an enclosure.
#[derive(Clone)]
struct Cell {
    enclosure: Arc<Enclosure>,
    supervisor: Supervisor,
    /// Each running command holds a clone.
    users: Arc<()>,
}

impl Session {
    /// Whether commands run in a sandbox, unless cleared to leave it.
    pub(crate) fn sandboxed(&self) -> bool {
        self.wants_sandbox() && self.missing_sandbox().is_none()
    }

    /// Before each prompt: a sandbox that is wanted and missing is never dropped in silence.
    pub(crate) fn check_sandbox(&self) -> Result<(), Halt> {
        let Some(why) = self.wants_sandbox().then(|| self.missing_sandbox()).flatten() else { return Ok(()) };
        if !self.attended && matches!(self.mode(), Mode::Auto | Mode::OnFailure) {
            return Err(invalid(format!("{why}, so nothing can run unattended. {TURN_OFF}")));
        }
        self.warn_once(format!("{why}, so each command asks first. {TURN_OFF}"));
        Ok(())
    }

    /// How well a command would be confined.
    pub(crate) async fn confinement(&self, command: &str, read_only: bool) -> Result<Confinement, ToolError> {
        Ok(if !self.wants_sandbox() {
            Confinement::Off
        } else if !self.sandboxed() {
            Confinement::Unavailable
        } else if self.cell(command, read_only).await?.enclosure.unenforced().is_empty() {
            Confinement::Full
        } else {
            Confinement::Weak
        })
    }

    /// Moves a command that is about to start into the sandbox.
    pub(crate) async fn confine(
        &self,
        plain: Launch,
        command: &str,
        read_only: bool,
    ) -> Result<(Launch, AfterCommand), ToolError> {
        let Cell { enclosure, supervisor, users } = self.cell(command, read_only).await?;
        let watch = enclosure.watch(command).await;
        let after = move |output: &str, _| {
            let _in_use = &users;
            let Blocked { by_walls, refused } = watch.check(output);
            // A refusal by the user or a rule is no reason to look for a way around it.
            let advice = (!by_walls.is_empty()).then_some(if read_only { PLAN_ADVICE } else { ADVICE });
            let notes: Vec<_> = by_walls
                .iter()
                .map(String::as_str)
                .chain(advice)
                .chain(refused.iter().map(String::as_str))
                .collect();
            (!notes.is_empty()).then(|| format!("sandbox: {}", notes.join(" ")))
        };
        let environment = plain.environment.with(enclosure.env().iter().cloned());
        Ok((Launch { supervisor, environment }, Box::new(after)))
    }

    /// Lets the user, or a call that they cleared, change what background jobs are kept from:
    /// one path, or all.
    pub(crate) fn release_from_jobs(&self, path: Option<&Path>) {
        let path = path.unwrap_or(Path::new("/"));
        for note in self.confiner.sandbox.get().into_iter().flat_map(|sandbox| sandbox.release(path)) {
            self.inbox.note(format!("sandbox: {note}"));
            self.warn(note);
        }
    }

    /// Whether a sandboxed command listens on a port of this machine.
    pub(crate) fn serves(&self, port: u16) -> bool {
        self.confiner.sandbox.get().is_some_and(|sandbox| sandbox.serves(port))
    }

    /// Whether replacing this file would take down a wall around the commands that are running.
    pub(crate) fn has_wall_at(&self, path: &Path) -> bool {
        let Ok(cells) = self.confiner.cells.try_lock() else { return true };
        cells.iter().any(|cell| cell.enclosure.has_wall_at(path))
    }

    pub(crate) async fn close_sandbox(&self) {
        let cells = std::mem::take(&mut *self.confiner.cells.lock().await);
        for cell in cells {
            cell.supervisor.shutdown().await;
        }
        self.release_from_jobs(None);
    }

    /// Where a path really is, if it is in the `/tmp` that only commands see.
    pub(crate) fn private_path(&self, path: &Path) -> Option<PathBuf> {
        self.confiner.sandbox.get()?.private_path(path)
    }

    fn wants_sandbox(&self) -> bool {
        self.settings().sandbox.enabled && self.mode() != Mode::Yolo
    }

    fn missing_sandbox(&self) -> Option<&String> {
        self.confiner.missing.get_or_init(|| missing_backend(&self.config())).as_ref()
    }

    async fn cell(&self, command: &str, read_only: bool) -> Result<Cell, ToolError> {
        let sandbox = self.confiner.sandbox.get_or_try_init(|| self.start_sandbox()).await?.clone();
        let lends_git_records = !read_only && self.shared_policy().tends_git_records(command);
        let policy = Policy { read_only, lends_git_records, ..self.sandbox_policy().await? };
        let is_of_kind = |cell: &Cell| {
            let own = cell.enclosure.policy();
            (own.read_only, own.lends_git_records) == (read_only, lends_git_records)
        };
        let mut cells = self.confiner.cells.lock().await;
        sandbox.put_back();
        if let Some(cell) = cells.iter().rfind(|cell| is_of_kind(cell))
            && *cell.enclosure.policy() == policy
            && !cell.enclosure.is_stale(command)
        {
            return Ok(cell.clone());
        }
        let command = command.to_owned();
        let enclosure = Arc::new(off_thread(move || sandbox.enclose(policy, &command)).await?);
        let walls = enclosure.clone();
        let supervisor = Supervisor::new(move || {
            let mut warden = walls.command();
            warden.arg(WARDEN_ARGUMENT);
            Ok(warden)
        });
        let cell = Cell { enclosure, supervisor, users: Arc::default() };
        cells.retain(|old| !is_of_kind(old) || Arc::strong_count(&old.users) > 1);
        cells.push(cell.clone());
        Ok(cell)
    }

    async fn start_sandbox(&self) -> Result<Sandbox, ToolError> {
        let (options, decide) =
            (policy::options(&self.config()), ask_the_gate(Arc::downgrade(&self.shared())));
        off_thread(move || Sandbox::new(options.clone(), Backend::detect(&options)?, decide)).await
    }

    /// Made once for each reading of the settings, which is once a prompt.
    async fn sandbox_policy(&self) -> Result<Policy, ToolError> {
        let config = self.config();
        if let Some((_, policy)) =
            self.confiner.policy.lock().as_ref().filter(|(from, _)| Arc::ptr_eq(from, &config))
        {
            return Ok(policy.clone());
        }
        let (from, rules) = (config.clone(), self.policy());
        let policy = off_thread(move || Ok(policy::policy(&from, &rules))).await?;
        *self.confiner.policy.lock() = Some((config, policy.clone()));
        Ok(policy)
    }
}

fn ask_the_gate(session: Weak<Session>) -> Decide {
    Arc::new(move |destination| {
        let session = session.upgrade();
        Box::pin(async move {
            let session = session.ok_or("The session has ended.")?;
            match destination {
                Destination::Host(host, port) => session.permit_host(&host, port).await,
                Destination::Local(port) => session.permit_host("localhost", port).await,
            }
        })
    })
}

/// Why commands cannot be confined on this machine, if they cannot.
pub(crate) fn missing_backend(config: &Config) -> Option<String> {
    Backend::check(&policy::options(config)).err().map(|error| error.to_string())
}

async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, nur_sandbox::Error> + Send + 'static,
) -> Result<T, ToolError> {
    let failed = |error: &dyn std::fmt::Display| ToolError(format!("Nothing ran: {error}. Tell the user."));
    tokio::task::spawn_blocking(work).await.map_err(|error| failed(&error))?.map_err(|error| failed(&error))
}
