//! `auth.json`: a key for each provider, beside the single one that NurCLI keeps there.

use std::{collections::BTreeMap, fs, io::ErrorKind, path::PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::DEFAULT_VENDOR;
use crate::{Config, Diagnostic, Error, Secret, files};

#[derive(Default, PartialEq, Serialize, Deserialize)]
struct AuthFile {
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    providers: BTreeMap<String, Record>,
    /// NurCLI's credential, with whatever fields it has.
    #[serde(flatten)]
    single: Map<String, Value>,
}

#[derive(PartialEq, Serialize, Deserialize)]
struct Record {
    api_key: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    base_url: Option<String>,
}

impl AuthFile {
    fn single_owner(&self) -> String {
        let named = self.single.get("provider").and_then(Value::as_str).map(|id| id.trim().to_lowercase());
        named.filter(|id| !id.is_empty() && id != "nur").unwrap_or_else(|| DEFAULT_VENDOR.into())
    }

    fn remove(&mut self, name: &str) -> bool {
        let is_single = !self.single.is_empty() && self.single_owner() == name;
        if is_single {
            self.single.clear();
        }
        self.providers.remove(name).is_some() || is_single
    }
}

/// A saved key.
#[derive(Clone, Debug, PartialEq)]
pub struct SavedKey {
    /// A provider's id, or the URL of an endpoint that has none.
    pub name: String,
    /// The one address that it goes to. Without it, the key goes to its provider's.
    pub base_url: Option<String>,
    pub secret: Secret,
}

impl Config {
    pub fn auth_path(&self) -> PathBuf {
        self.data_home.join("auth.json")
    }

    /// Logging out must not leave a copy behind in NurCLI's earlier home.
    fn auth_paths(&self) -> impl Iterator<Item = PathBuf> {
        [self.auth_path()].into_iter().chain(self.env.home().map(|home| home.join(".muse/auth.json")))
    }

    pub fn saved_keys(&self) -> Result<Vec<SavedKey>, Diagnostic> {
        let mut file: AuthFile = files::read_json(&self.auth_path())?;
        if let Some(key) = file.single.get("api_key").and_then(Value::as_str) {
            let record = Record { api_key: key.into(), base_url: None };
            file.providers.entry(file.single_owner()).or_insert(record);
        }
        let saved = |(name, record): (String, Record)| SavedKey {
            name,
            base_url: record.base_url,
            secret: Secret::new(&record.api_key),
        };
        Ok(file.providers.into_iter().map(saved).filter(|key| !key.secret.expose().is_empty()).collect())
    }

    /// NurCLI saves one beside a key from a browser login. nur has no use for it but to mask it.
    pub(super) fn refresh_token(&self) -> Option<Secret> {
        let file: AuthFile = files::read_json(&self.auth_path()).ok()?;
        file.single.get("refresh_token")?.as_str().map(Secret::new)
    }

    pub fn save_key(&self, key: &SavedKey) -> Result<(), Error> {
        files::update_json(&self.auth_path(), |file: &mut AuthFile| {
            file.remove(&key.name);
            let record = Record { api_key: key.secret.expose().into(), base_url: key.base_url.clone() };
            file.providers.insert(key.name.clone(), record);
        })
    }

    /// Removes one saved key, and says whether it was there.
    pub fn forget_key(&self, name: &str) -> Result<bool, Error> {
        let mut found = false;
        for path in self.auth_paths().filter(|path| path.exists()) {
            files::update_json(&path, |file: &mut AuthFile| found |= file.remove(name))?;
        }
        Ok(found)
    }

    /// Removes every saved key, even from a damaged file, and says whether there was a file.
    pub fn forget_all_keys(&self) -> Result<bool, Error> {
        self.auth_paths().try_fold(false, |found, path| {
            match fs::remove_file(path.canonicalize().as_ref().unwrap_or(&path)) {
                Ok(()) => Ok(true),
                Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(found),
                Err(cause) => Err(Error::Save { path, cause }),
            }
        })
    }
}
