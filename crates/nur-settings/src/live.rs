//! The reading that is in force, and the ways in which a session changes it.

use std::{collections::BTreeSet, ffi::OsString, path::PathBuf, sync::Arc};

use nur_config::{Overrides, Settings, Term};
use nur_context::Places;
use nur_home::Home;
use nur_hub::Hub;
use nur_process::Environment;
use nur_protocol::Mode;
use parking_lot::Mutex;
use tokio::sync::watch;

use crate::{
    debug_log::DebugLog, environment::RufloPaths, error::Error, mode::session_mode, resolved::Resolved,
    rules::warnings, workspace::Workspace,
};

/// Cheap to clone.
#[derive(Clone)]
pub struct LiveSettings(Arc<Shared>);

struct Shared {
    home: Home,
    places: Places,
    hub: Hub,
    debug_log: Option<DebugLog>,
    state: watch::Sender<State>,
    asked: Mutex<Asked>,
    added_directories: Mutex<BTreeSet<PathBuf>>,
}

struct State {
    resolved: Arc<Resolved>,
    /// What the person picks during the session lasts until the setting itself changes.
    mode: Mode,
    mode_before_plan: Mode,
}

/// What the person has been asked to consent to, so that they are asked once.
#[derive(Default)]
pub(crate) struct Asked {
    pub terms: Vec<Term>,
    pub about_yolo: bool,
}

impl LiveSettings {
    /// `hub` is told what is amiss in each reading.
    pub fn new(workspace: Workspace, hub: Hub) -> Self {
        let places = workspace.places();
        let Workspace { home, mut config, debug_log } = workspace;
        // A session stays where it began, whatever `cwd` comes to say.
        config.overrides.cwd = Some(config.cwd.clone());
        let mode = session_mode(config.settings.mode);
        let mode_before_plan = if mode == Mode::Plan { Mode::Manual } else { mode };
        let resolved = Arc::new(Resolved::new(config, None));
        if let Some(log) = &debug_log {
            log.mask(resolved.secrets());
        }
        let state = watch::Sender::new(State { resolved, mode, mode_before_plan });
        Self(Arc::new(Shared {
            home,
            places,
            hub,
            debug_log,
            state,
            asked: Mutex::default(),
            added_directories: Mutex::default(),
        }))
    }

    pub fn current(&self) -> Arc<Resolved> {
        self.0.state.borrow().resolved.clone()
    }

    pub fn home(&self) -> &Home {
        &self.0.home
    }

    pub fn places(&self) -> &Places {
        &self.0.places
    }

    pub(crate) fn hub(&self) -> &Hub {
        &self.0.hub
    }

    pub(crate) fn asked(&self) -> &Mutex<Asked> {
        &self.0.asked
    }

    pub(crate) fn added(&self) -> &Mutex<BTreeSet<PathBuf>> {
        &self.0.added_directories
    }

    /// Keeps each key that is obtained while nur runs out of all later output.
    pub fn on_secret(&self) -> nur_endpoint::OnSecret {
        let settings = self.clone();
        Arc::new(move |key| settings.current().secrets().add_key(key))
    }

    pub fn changes(&self) -> Changes {
        Changes(self.0.state.subscribe())
    }

    /// The variables that a command, hook or server of a session gets.
    pub fn child_environment(&self, session_id: &str) -> Environment {
        let resolved = self.current();
        let provider = resolved.endpoint.as_ref().map(|endpoint| endpoint.id()).unwrap_or_default();
        let whereabouts: [(&str, OsString); 4] = [
            ("STATUS_PATH", self.home().status_path().into()),
            ("USAGE_LOG_PATH", self.home().usage_log_path().into()),
            ("SESSION_ID", session_id.into()),
            ("PROVIDER", provider.into()),
        ];
        // NurCLI's programs read the names that start with `META`.
        let named = |prefix| whereabouts.iter().map(move |(name, value)| (format!("{prefix}_{name}"), value));
        let own = resolved.passed_variables().clone().with(["NUR", "META"].into_iter().flat_map(named));
        own.with(RufloPaths::of(&resolved.config).variables())
    }

    /// The same, with the variables that are only for commands and hooks.
    pub fn command_environment(&self, session_id: &str) -> Environment {
        self.child_environment(session_id).with(&self.current().settings().shell_environment.command_vars)
    }

    pub fn mode(&self) -> Mode {
        self.0.state.borrow().mode
    }

    /// The most requests for one prompt in the mode in force.
    pub fn turn_limit(&self) -> u32 {
        let resolved = self.current();
        let mut modes = nur_config::Mode::ALL.iter().copied();
        let mode = modes.find(|mode| session_mode(*mode) == self.mode()).unwrap_or(resolved.settings().mode);
        Some(resolved.settings().turn_limit(mode)).filter(|limit| *limit > 0).unwrap_or(u32::MAX)
    }

    /// The last mode that was not `plan`.
    pub fn mode_before_plan(&self) -> Mode {
        self.0.state.borrow().mode_before_plan
    }

    pub fn set_mode(&self, mode: Mode) -> Result<(), Error> {
        let resolved = self.current();
        if is_refused(resolved.settings(), mode) {
            return Err(Error::ModeRefused(mode, resolved.config.origin("disable_dangerous_trust").clone()));
        }
        tracing::debug!(%mode, "the mode changed");
        self.0.state.send_modify(|state| {
            state.mode = mode;
            if mode != Mode::Plan {
                state.mode_before_plan = mode;
            }
        });
        Ok(())
    }

    /// Tells the person what is amiss in the present reading, each thing once.
    pub fn warn_of_faults(&self) {
        for warning in warnings(&self.current().config) {
            self.0.hub.warn_once(warning);
        }
    }

    /// Reads the settings again, with no question asked.
    pub fn reload(&self) -> Result<(), Error> {
        self.change_overrides(|_| {})
    }

    /// Sets a key for the rest of this process, or takes that back. `command` is shown as its origin.
    pub fn override_key(&self, command: &str, key: &str, value: Option<&str>) -> Result<(), Error> {
        self.change_overrides(|overrides| {
            overrides.unset(key);
            if let Some(value) = value {
                overrides.set(command, key, value);
            }
        })
    }

    /// Sets or removes keys in the user's `config.toml`.
    pub fn save(&self, changes: &[(&str, Option<&str>)]) -> Result<(), Error> {
        self.current().config.user_file().edit(changes)?;
        self.reload()
    }

    /// Nothing changes unless the settings that result are valid.
    pub fn change_overrides(&self, change: impl FnOnce(&mut Overrides)) -> Result<(), Error> {
        let old = self.current();
        let mut overrides = old.config.overrides.clone();
        change(&mut overrides);
        let new = Arc::new(Resolved::new(old.config.reload_with(&overrides)?, Some(&old)));
        if new.config == old.config && new.endpoint == old.endpoint {
            return Ok(());
        }
        if self.0.debug_log.is_some() {
            // The log shares these, and must know a new key before anything can mention it.
            new.secrets();
        }
        tracing::debug!(files = ?new.config.files, "the settings changed");
        self.0.state.send_modify(|state| state.resolved = new.clone());
        self.warn_of_faults();
        if new.settings().mode != old.settings().mode || is_refused(new.settings(), self.mode()) {
            self.set_mode(session_mode(new.settings().mode))?;
        }
        Ok(())
    }
}

fn is_refused(settings: &Settings, mode: Mode) -> bool {
    nur_config::Mode::ALL.iter().any(|named| session_mode(*named) == mode && settings.refuses(*named))
}

/// Tells its holder when the reading or the mode has changed.
pub struct Changes(watch::Receiver<State>);

impl Changes {
    /// Never returns once the settings are gone.
    pub async fn next(&mut self) {
        if self.0.changed().await.is_err() {
            std::future::pending::<()>().await;
        }
    }
}
