//! Saved logins: a private file for each server's URL.

use std::{
    collections::BTreeSet,
    fs::{self, DirBuilder, File},
    io,
    os::unix::fs::{DirBuilderExt, OpenOptionsExt},
    path::{Path, PathBuf},
    time::SystemTime,
};

use ring::digest::{SHA256, digest};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use url::Url;

use crate::Error;

const VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
pub(super) struct Login {
    pub client: Client,
    /// The server, as tokens for it name it.
    pub resource: String,
    pub scopes: BTreeSet<String>,
    pub access_token: String,
    pub refresh_token: Option<String>,
    /// In seconds since 1970.
    pub renew_at: Option<u64>,
}

/// How to speak to the token endpoint.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Client {
    pub id: String,
    /// One that registration issued. A configured secret is not copied here.
    pub secret: Option<String>,
    pub secret_in_body: bool,
    pub issuer: String,
    pub token_url: String,
}

impl Login {
    pub(super) fn is_due(&self) -> bool {
        self.renew_at.is_some_and(|time| time <= now())
    }
}

pub(super) fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs()
}

/// The directory of saved logins. It is made when first needed.
#[derive(Clone, Debug)]
pub struct Logins(PathBuf);

impl Logins {
    pub fn new(directory: impl Into<PathBuf>) -> Self {
        Self(directory.into())
    }

    /// Removes the login for a server, and says whether there was one.
    pub async fn forget(&self, url: &str) -> Result<bool, Error> {
        let Ok(url) = Url::parse(url) else { return Ok(false) };
        let (_lock, path) = (self.lock(&url).await?, self.path(&url, "json"));
        match fs::remove_file(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
            removed => removed.map(|()| true).map_err(|error| unusable(&path, error)),
        }
    }

    pub(super) fn load(&self, url: &Url) -> Result<Option<Login>, Error> {
        let path = self.path(url, "json");
        let bytes = match fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            read => read.map_err(|error| unusable(&path, error))?,
        };
        // A damaged file counts as none, so that logging in again repairs it.
        let saved: Value = serde_json::from_slice(&bytes).unwrap_or_default();
        if saved["version"].as_u64() > Some(VERSION) {
            return Err(unusable(&path, "a newer version of nur wrote it, so update nur"));
        }
        Ok(Login::deserialize(&saved["login"]).ok())
    }

    /// The caller holds the lock.
    pub(super) fn save(&self, url: &Url, login: &Login) -> Result<(), Error> {
        self.load(url)?;
        let path = self.path(url, "json");
        let text = json!({"version": VERSION, "login": login}).to_string();
        nur_fs::Replacement::of(&path).durable().write(text).map_err(|error| unusable(&path, error))
    }

    /// Keeps other processes from changing a login until the file is dropped.
    pub(super) async fn lock(&self, url: &Url) -> Result<File, Error> {
        let (directory, path) = (self.0.clone(), self.path(url, "lock"));
        let locked = tokio::task::spawn_blocking(move || {
            DirBuilder::new().recursive(true).mode(0o700).create(directory)?;
            let file = File::options().create(true).append(true).mode(0o600).open(path)?;
            file.lock().map(|()| file)
        });
        locked.await.unwrap_or_else(|error| Err(error.into())).map_err(|error| unusable(&self.0, error))
    }

    fn path(&self, url: &Url, extension: &str) -> PathBuf {
        let hash = digest(&SHA256, url.as_str().as_bytes());
        let name: String = hash.as_ref()[..16].iter().map(|byte| format!("{byte:02x}")).collect();
        self.0.join(name).with_extension(extension)
    }
}

fn unusable(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::Login(format!("could not use {}: {cause}", path.display()))
}
