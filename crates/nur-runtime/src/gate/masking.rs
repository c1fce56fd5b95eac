//! Keeping the values of secrets out of results.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use nur_config::Config;
use nur_model::{Content, OutputClass, ToolOutput};
use nur_permissions::{Masker, SecretFiles};

use crate::session::Session;

/// Outside the output of commands, a shorter value is left alone. It may be a word such as `ollama`,
/// and a file that the model reads with a word masked is one that it cannot edit.
const MIN_UNMISTAKABLE_BYTES: usize = 16;

#[derive(Default)]
pub(super) struct Secrets {
    /// The settings that the rest was made from.
    config: Option<Arc<Config>>,
    /// nur's own keys, and the variables that commands do not get.
    known: Vec<String>,
    keys: Masker,
    everywhere: Masker,
    files: SecretFiles,
    /// Made when the first command after a change of settings needs it.
    for_commands: Option<Masker>,
}

impl Secrets {
    fn follow(&mut self, config: Arc<Config>, session: &Session) {
        if self.config.as_ref().is_some_and(|own| Arc::ptr_eq(own, &config)) {
            return;
        }
        let (_, dropped) = session.filter_environment();
        // `SSH_KEY_PATH` and its like hold the place of a secret, which is none itself.
        let is_path = |value: &&str| value.starts_with('/') && Path::new(value).exists();
        let variables = || {
            dropped.iter().filter_map(|(name, value)| {
                Some((name.to_str()?, value.to_str().filter(|value| !is_path(value))?))
            })
        };
        let mut own = config.secrets();
        own.extend(session.chosen_model().and_then(|model| Some(model.destination().key.clone()?.secret)));
        let named = variables().filter(|(name, _)| names_a_key(name)).map(|(_, value)| value);
        let keys: Vec<_> = own.iter().map(|key| key.expose()).chain(named).collect();
        let values = || variables().map(|(_, value)| value);
        let sure_keys = || keys.iter().copied().filter(|key| looks_like_a_key(key));
        self.keys = Masker::new(sure_keys());
        self.everywhere =
            Masker::new(sure_keys().chain(values().filter(|value| value.len() >= MIN_UNMISTAKABLE_BYTES)));
        self.known = keys.iter().copied().chain(values()).map(String::from).collect();
        (self.config, self.for_commands) = (Some(config), None);
    }

    fn masker_for_commands(&mut self, config: &Config, named: &[PathBuf]) -> Masker {
        if self.for_commands.is_none() {
            self.files.watch(config.cwd.join(".env"));
            config.root.iter().for_each(|root| self.files.discover(root));
        }
        named.iter().for_each(|file| self.files.watch(file.clone()));
        if self.files.refresh() {
            self.for_commands = None;
        }
        let values = self.known.iter().map(String::as_str).chain(self.files.values());
        self.for_commands.get_or_insert_with(|| Masker::new(values)).clone()
    }
}

/// As `GITHUB_TOKEN` does, and `KEYCLOAK_URL` does not.
fn names_a_key(variable: &str) -> bool {
    ["KEY", "TOKEN", "SECRET"].iter().any(|end| variable.to_uppercase().ends_with(end))
}

fn looks_like_a_key(value: &str) -> bool {
    let is_telling = value.starts_with("sk-") || value.contains(|c: char| c.is_ascii_digit());
    value.len() >= if is_telling { 12 } else { MIN_UNMISTAKABLE_BYTES }
}

impl Session {
    /// `text` without the secrets that nur knows of.
    pub(crate) fn mask(&self, text: &str) -> String {
        self.masker(OutputClass::Other, &[]).mask(text).into_owned()
    }

    /// For what the person wrote, where only what is surely a key may be changed.
    pub(crate) fn mask_keys(&self, text: &str) -> String {
        let (config, mut secrets) = (self.config(), self.guard.secrets.lock());
        secrets.follow(config, self);
        secrets.keys.mask(text).into_owned()
    }

    /// `named` are the secret files that the call itself mentions.
    pub(super) fn masker(&self, class: OutputClass, named: &[PathBuf]) -> Masker {
        let (config, mut secrets) = (self.config(), self.guard.secrets.lock());
        secrets.follow(config.clone(), self);
        match class {
            OutputClass::Shell => secrets.masker_for_commands(&config, named),
            _ => secrets.everywhere.clone(),
        }
    }
}

pub(super) fn apply(masker: &Masker, mut output: ToolOutput) -> ToolOutput {
    for content in &mut output.content {
        if let Some(std::borrow::Cow::Owned(masked)) = content.as_text().map(|text| masker.mask(text)) {
            *content = Content::text(masked);
        }
    }
    output
}
