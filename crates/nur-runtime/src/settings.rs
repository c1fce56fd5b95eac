//! The settings in force, and their reloading.

use std::{
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use nur_agent::Halt;
use nur_config::{Config, Environment, Mode, Overrides, Settings, SettingsFile, Term};
use nur_context::Places;
use nur_home::Home;
use nur_protocol::{Event, Level};
use parking_lot::Mutex;

use crate::{commands::invalid, configure::halt, gate::unknown_tools, session::Session};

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
        // After the filling in, which never overwrites.
        SettingsFile::user(&path).create();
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

/// What is amiss in settings that load.
pub fn warnings(config: &Config) -> Vec<String> {
    config.warnings.iter().map(ToString::to_string).chain(unknown_tools(config)).collect()
}

pub(crate) struct LiveSettings {
    config: Mutex<Arc<Config>>,
    /// What was waiting for consent when the person was last asked.
    asked: Mutex<Vec<Term>>,
    asked_about_yolo: AtomicBool,
}

impl LiveSettings {
    pub(crate) fn new(workspace: Workspace) -> Self {
        let mut config = workspace.config;
        // A session stays where it began, whatever `cwd` comes to say.
        config.overrides.cwd = Some(config.cwd.clone());
        Self {
            config: Mutex::new(Arc::new(config)),
            asked: Mutex::default(),
            asked_about_yolo: AtomicBool::default(),
        }
    }

    /// Notes that `waiting` is being put to the person, and says whether it is for the first time.
    pub(crate) fn is_new_question(&self, waiting: &[Term]) -> bool {
        std::mem::replace(&mut *self.asked.lock(), waiting.to_vec()) != waiting
    }

    pub(crate) fn is_first_yolo(&self) -> bool {
        !self.asked_about_yolo.swap(true, Ordering::Relaxed)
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
        self.live_settings.config.lock().clone()
    }

    pub(crate) fn settings(&self) -> Snapshot {
        Snapshot(self.config())
    }

    pub(crate) fn settings_files(&self) -> Vec<PathBuf> {
        self.config().files.clone()
    }

    /// At start-up.
    pub(crate) async fn settle_settings(&self) {
        warnings(&self.config()).iter().for_each(|warning| self.warn_once(warning));
        self.settle_consent().await;
        if !self.attended {
            self.choose_model().ok();
        } else if let Err(halt) = self.model().await {
            self.warn(halt);
        }
    }

    /// Before each prompt. A bad file leaves the last good settings in force.
    pub(crate) async fn reload_settings(&self) {
        if let Err(halt) = self.refresh_settings() {
            self.emit(Event::Notice {
                level: Level::Error,
                text: format!("{halt}\nThe last good settings stay in force."),
            });
        }
        self.settle_consent().await;
    }

    /// Reads the settings again, with no question asked.
    pub(crate) fn refresh_settings(&self) -> Result<(), Halt> {
        self.change_overrides(|_| {})
    }

    /// Sets a key for the rest of this process, or takes that back. `command` is shown as its origin.
    pub(crate) fn override_setting(&self, command: &str, key: &str, value: Option<&str>) -> Result<(), Halt> {
        self.change_overrides(|overrides| {
            overrides.unset(key);
            value.iter().for_each(|value| overrides.set(command, key, value));
        })
    }

    /// Sets or removes keys in the user's `config.toml`.
    pub(crate) fn save_settings(&self, changes: &[(&str, Option<&str>)]) -> Result<(), Halt> {
        self.config().user_file().edit(changes).map_err(halt)?;
        self.refresh_settings()
    }

    /// Nothing changes unless the settings that result are valid.
    pub(crate) fn change_overrides(&self, change: impl FnOnce(&mut Overrides)) -> Result<(), Halt> {
        let old = self.config();
        let mut overrides = old.overrides.clone();
        change(&mut overrides);
        let new = Arc::new(old.reload_with(&overrides).map_err(invalid)?);
        warnings(&new).iter().for_each(|warning| self.warn_once(warning));
        let key = || self.chosen_model().and_then(|model| model.destination().key.clone());
        let old_key = key();
        *self.live_settings.config.lock() = new.clone();
        self.choose_model().ok();
        // What is made from the settings, such as the policy, lasts as long as their `Arc` does.
        if new == old && key() == old_key {
            *self.live_settings.config.lock() = old.clone();
        }
        // The mode that the person picked in the session lasts until the setting itself changes.
        let is_refused = new.settings.disable_dangerous_trust && self.mode() == Mode::Yolo;
        if new.settings.mode != old.settings.mode || is_refused {
            self.set_mode_by_name(new.settings.mode.as_str())?;
        }
        Ok(())
    }

    pub(crate) fn set_skill_active(&self, name: &str, active: bool) -> Result<(), Halt> {
        self.config().set_skill_active(name, active).map_err(Halt::error)?;
        self.refresh_settings()
    }

    pub(crate) fn trusts_agent(&self, file: &Path) -> bool {
        self.config().project_agents.iter().any(|trusted| trusted == file)
    }

    pub(crate) fn set_agent_trust(&self, name: &str, trusted: bool) -> Result<(), Halt> {
        if !self.config().set_agent_trusted(name, trusted).map_err(Halt::error)? {
            return Err(invalid(format!("This project has no .nur/agents/{name}.md.")));
        }
        self.refresh_settings()
    }
}
