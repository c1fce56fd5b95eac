use std::{
    any::{Any, TypeId},
    collections::HashMap,
    path::Path,
    sync::{Arc, Once, OnceLock},
};

use nur_config::{Config, Settings};
use nur_endpoint::Destination;
use nur_permissions::Policy;
use nur_process::{Environment, EnvironmentFilter};
use nur_secrets::{Masker, Secrets};
use parking_lot::Mutex;

use crate::{
    environment::{Filtered, environment_filter, filter_environment},
    rules, secrets,
};

/// One reading of the settings. What follows from it is made when it is first needed.
pub struct Resolved {
    pub config: Config,
    /// Where requests go, or why the settings do not say.
    pub endpoint: Result<Destination, nur_endpoint::Error>,
    policy: OnceLock<Arc<Policy>>,
    environment: OnceLock<Filtered>,
    /// Shared with earlier readings, since a key stays secret after it has been replaced.
    secrets: Secrets,
    own_secrets_added: Once,
    derived: Mutex<HashMap<TypeId, Arc<dyn Any + Send + Sync>>>,
}

impl Resolved {
    pub(crate) fn new(config: Config, earlier: Option<&Self>) -> Self {
        Self {
            endpoint: Destination::of(&config),
            config,
            policy: OnceLock::new(),
            environment: OnceLock::new(),
            secrets: earlier.map(|earlier| earlier.secrets().clone()).unwrap_or_default(),
            own_secrets_added: Once::new(),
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
        self.secrets().masker()
    }

    /// For what the person wrote, where only what is surely a key may be changed.
    pub fn key_masker(&self) -> Masker {
        self.secrets().key_masker()
    }

    /// Reads the secret files that are new or have changed, so that [`masker`](Self::masker) knows them.
    pub async fn refresh_secrets(&self) {
        let secrets = self.secrets().clone();
        let _ = tokio::task::spawn_blocking(move || secrets.refresh()).await;
    }

    /// Spares the first call the wait for a large tree. Its thread does not hold up an exit.
    pub fn refresh_secrets_in_background(&self) {
        let secrets = self.secrets().clone();
        let _ = std::thread::Builder::new().name("secrets".into()).spawn(move || secrets.refresh());
    }

    /// Which variables children are kept from.
    pub fn environment_filter(&self) -> EnvironmentFilter {
        environment_filter(&self.config, self.endpoint.as_ref().ok().and_then(Destination::key_variable))
    }

    pub(crate) fn passed_variables(&self) -> &Environment {
        &self.environment().passed
    }

    fn environment(&self) -> &Filtered {
        let key_variable = self.endpoint.as_ref().ok().and_then(Destination::key_variable);
        self.environment.get_or_init(|| filter_environment(&self.config, key_variable))
    }

    pub fn secrets(&self) -> &Secrets {
        self.own_secrets_added.call_once(|| {
            let key = self.endpoint.as_ref().ok().and_then(|endpoint| endpoint.key.as_ref());
            secrets::add(&self.secrets, &self.config, key.map(|key| &key.secret), self.environment());
        });
        &self.secrets
    }
}
