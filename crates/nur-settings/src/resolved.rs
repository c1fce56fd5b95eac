use std::{
    any::{Any, TypeId},
    collections::HashMap,
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
};

use nur_config::{Config, Settings};
use nur_endpoint::Destination;
use nur_permissions::{Masker, Policy};
use nur_process::Environment;
use parking_lot::Mutex;

use crate::{
    environment::{Filtered, filter_environment},
    rules,
    secrets::{Secrets, SharedFiles},
};

/// One reading of the settings. What follows from it is made when it is first needed.
pub struct Resolved {
    pub config: Config,
    /// Where requests go, or why the settings do not say.
    pub endpoint: Result<Destination, nur_endpoint::Error>,
    policy: OnceLock<Arc<Policy>>,
    environment: OnceLock<Filtered>,
    secrets: OnceLock<Secrets>,
    secret_files: SharedFiles,
    derived: Mutex<HashMap<TypeId, Arc<dyn Any + Send + Sync>>>,
}

impl Resolved {
    pub(crate) fn new(config: Config, earlier: Option<&Self>) -> Self {
        Self {
            endpoint: Destination::of(&config),
            config,
            policy: OnceLock::new(),
            environment: OnceLock::new(),
            secrets: OnceLock::new(),
            secret_files: earlier.map(|earlier| earlier.secret_files.clone()).unwrap_or_default(),
            derived: Mutex::default(),
        }
    }

    pub fn settings(&self) -> &Settings {
        &self.config.settings
    }

    /// Its mode is the settings', which is not always the session's.
    pub fn policy(&self) -> &Arc<Policy> {
        self.policy.get_or_init(|| Arc::new(rules::policy(&self.config)))
    }

    /// Whether what is in a file may reach the model unasked.
    pub fn may_show(&self, path: &Path) -> bool {
        let policy = self.policy();
        policy.may_search(path) && path.canonicalize().ok().is_none_or(|real| policy.may_search(&real))
    }

    /// The one `T` that belongs to this reading, made by `make` if there is none yet.
    pub fn derived<T: Any + Send + Sync>(&self, make: impl FnOnce(&Self) -> T) -> Arc<T> {
        // Made outside the lock, since it may take a while or need another.
        self.already_derived().unwrap_or_else(|| {
            let made = Arc::new(make(self));
            self.derived.lock().insert(TypeId::of::<T>(), made.clone());
            made
        })
    }

    pub fn already_derived<T: Any + Send + Sync>(&self) -> Option<Arc<T>> {
        self.derived.lock().get(&TypeId::of::<T>())?.clone().downcast().ok()
    }

    /// For every event, result and record.
    pub fn masker(&self) -> Masker {
        self.secrets().everywhere.clone()
    }

    /// For what the person wrote, where only what is surely a key may be changed.
    pub fn key_masker(&self) -> Masker {
        self.secrets().keys.clone()
    }

    /// For what a command prints. `named` are the secret files that it mentions.
    pub fn command_masker(&self, named: &[PathBuf]) -> Masker {
        self.secrets().for_commands(&self.config, &self.secret_files, named)
    }

    pub(crate) fn passed_variables(&self) -> &Environment {
        &self.environment().passed
    }

    fn environment(&self) -> &Filtered {
        let key_variable = self.endpoint.as_ref().ok().and_then(Destination::key_variable);
        self.environment.get_or_init(|| filter_environment(&self.config, key_variable))
    }

    fn secrets(&self) -> &Secrets {
        self.secrets.get_or_init(|| {
            let mut own = self.config.secrets();
            own.extend(self.endpoint.as_ref().ok().and_then(|endpoint| Some(endpoint.key.clone()?.secret)));
            Secrets::new(&own, &self.environment().withheld)
        })
    }
}
