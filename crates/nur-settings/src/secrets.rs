//! Which values are secret under one reading of the settings.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use nur_config::{Config, Secret};
use nur_permissions::{Masker, SecretFiles};
use nur_process::Environment;
use parking_lot::Mutex;
use url::Url;

/// Outside the output of commands, a shorter value is left alone. It may be a word such as `ollama`,
/// and a file that the model reads with a word masked is one that it cannot edit.
const MIN_UNMISTAKABLE_BYTES: usize = 16;

pub(crate) struct Secrets {
    /// Only what is surely a key.
    pub keys: Masker,
    pub everywhere: Masker,
    /// nur's own keys, and the variables that commands do not get.
    known: Vec<String>,
    /// Made when the first command needs it.
    for_commands: Mutex<Option<Masker>>,
}

impl Secrets {
    pub(crate) fn new(own: &[Secret], withheld: &Environment) -> Self {
        // `SSH_KEY_PATH` and its like hold the place of a secret, which is none itself.
        let is_path = |value: &&str| value.starts_with('/') && Path::new(value).exists();
        let variables = || {
            withheld.iter().filter_map(|(name, value)| {
                Some((name.to_str()?, value.to_str().filter(|value| !is_path(value))?))
            })
        };
        let named = variables().filter(|(name, _)| names_a_key(name)).map(|(_, value)| value);
        let keys: Vec<_> = own.iter().map(Secret::expose).chain(named).collect();
        let values = || variables().map(|(_, value)| value);
        let sure_keys = || keys.iter().copied().filter(|key| looks_like_a_key(key));
        Self {
            keys: Masker::new(sure_keys()),
            everywhere: Masker::new(
                sure_keys().chain(values().filter(|value| value.len() >= MIN_UNMISTAKABLE_BYTES)),
            ),
            known: keys.iter().copied().chain(values()).map(String::from).collect(),
            for_commands: Mutex::default(),
        }
    }

    pub(crate) fn for_commands(&self, config: &Config, files: &SharedFiles, named: &[PathBuf]) -> Masker {
        let mut masker = self.for_commands.lock();
        let mut files = files.lock();
        if masker.is_none() {
            files.watch(config.cwd.join(".env"));
            if let Some(root) = &config.root {
                files.discover(root);
            }
        }
        for file in named {
            files.watch(file.clone());
        }
        if files.refresh() {
            *masker = None;
        }
        masker
            .get_or_insert_with(|| Masker::new(self.known.iter().map(String::as_str).chain(files.values())))
            .clone()
    }
}

/// The secret files that commands have named. They stay secret when the settings change.
pub(crate) type SharedFiles = Arc<Mutex<SecretFiles>>;

/// As `GITHUB_TOKEN` does, and `KEYCLOAK_URL` does not.
fn names_a_key(variable: &str) -> bool {
    ["KEY", "TOKEN", "SECRET"].iter().any(|end| variable.to_uppercase().ends_with(end))
}

fn looks_like_a_key(value: &str) -> bool {
    let is_telling = value.starts_with("sk-") || value.contains(|c: char| c.is_ascii_digit());
    value.len() >= if is_telling { 12 } else { MIN_UNMISTAKABLE_BYTES }
}

/// All of a URL that is safe to show, since its user, path or query may hold a key.
pub fn url_host(url: &str) -> String {
    let Ok(url) = Url::parse(url) else { return String::new() };
    url[url::Position::BeforeHost..url::Position::AfterPort].into()
}
