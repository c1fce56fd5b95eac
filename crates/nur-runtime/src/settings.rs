//! The settings in force, and their reloading.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use nur_agent::Halt;
use nur_config::{Config, Environment, Overrides, Settings};
use nur_context::Places;
use nur_home::Home;
use parking_lot::Mutex;

use crate::{commands::invalid, session::Session};

/// The data home and the settings, as every command of the program first needs them.
#[derive(Clone, Debug)]
pub struct Workspace {
    pub home: Home,
    pub config: Config,
}

impl Workspace {
    pub fn open(cwd: &Path, env: &Environment, overrides: &Overrides) -> Result<Self, Halt> {
        let path = env.data_home(cwd).map_err(invalid)?;
        let failed =
            |error| Halt::error(format!("could not use {}: {error}; NUR_HOME names another", path.display()));
        let home = Home::create(&path).map_err(failed)?;
        let filled = env.home().map_or(Ok(()), |user| home.fill_in_from(&user.join(".muse")));
        if let Err(error) = filled {
            let _ = home.log(&format!("warning: could not fill in from ~/.muse: {error}"));
        }
        Ok(Self { home, config: nur_config::load(cwd, env, overrides).map_err(invalid)? })
    }

    pub(crate) fn places(&self) -> Places {
        Places {
            data_home: self.home.path().into(),
            user_home: self.config.env.home().and_then(|home| home.canonicalize().ok()),
            project: self.config.root.clone(),
            cwd: self.config.cwd.clone(),
        }
    }
}

pub(crate) struct LiveSettings(Mutex<Arc<Config>>);

impl LiveSettings {
    pub(crate) fn new(workspace: Workspace) -> Self {
        Self(Mutex::new(Arc::new(workspace.config)))
    }
}

/// The settings as they were when it was taken.
pub(crate) struct Snapshot(Arc<Config>);

impl std::ops::Deref for Snapshot {
    type Target = Settings;

    fn deref(&self) -> &Settings {
        &self.0.settings
    }
}

impl Session {
    pub(crate) fn config(&self) -> Arc<Config> {
        self.live_settings.0.lock().clone()
    }

    pub(crate) fn settings(&self) -> Snapshot {
        Snapshot(self.config())
    }

    pub(crate) fn settings_files(&self) -> Vec<PathBuf> {
        self.config().files.clone()
    }

    /// At start-up.
    pub(crate) async fn settle_settings(&self) {
        self.config().warnings.iter().for_each(|warning| self.warn_once(warning));
    }

    /// Before each prompt. A bad file leaves the last good settings in force.
    pub(crate) async fn reload_settings(&self) {
        match self.config().reload() {
            Ok(config) => *self.live_settings.0.lock() = Arc::new(config),
            Err(error) => self.warn(error),
        }
    }

    pub(crate) async fn set_skill_active(&self, name: &str, active: bool) -> Result<(), Halt> {
        self.config().set_skill_active(name, active).map_err(Halt::error)?;
        self.reload_settings().await;
        Ok(())
    }

    pub(crate) fn trusts_agent(&self, file: &Path) -> bool {
        self.config().project_agents.iter().any(|trusted| trusted == file)
    }

    pub(crate) async fn set_agent_trust(&self, name: &str, trusted: bool) -> Result<(), Halt> {
        if !self.config().set_agent_trusted(name, trusted).map_err(Halt::error)? {
            return Err(invalid(format!("This project has no .nur/agents/{name}.md.")));
        }
        self.reload_settings().await;
        Ok(())
    }
}
