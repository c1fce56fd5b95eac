use std::{
    fs::{self, DirBuilder, File, TryLockError},
    io,
    os::unix::fs::{DirBuilderExt, OpenOptionsExt},
    path::{Path, PathBuf},
    time::Duration,
};

use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use crate::error::Error;

const VERSION: u64 = 1;
/// Longer than a holder's request to a token endpoint may take.
const LOCK_TIMEOUT: Duration = Duration::from_secs(90);
const LOCK_POLL: Duration = Duration::from_millis(20);

/// A directory of saved logins, each a private file. It is made when first needed.
#[derive(Clone, Debug)]
pub struct Store(PathBuf);

/// Keeps other processes from changing a login until it is dropped.
pub struct Lock {
    path: PathBuf,
    _file: File,
}

impl Store {
    pub fn new(directory: impl Into<PathBuf>) -> Self {
        Self(directory.into())
    }

    /// A damaged file counts as none, so that logging in again repairs it.
    pub fn load<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>, Error> {
        load(&self.path(name))
    }

    pub async fn lock(&self, name: &str) -> Result<Lock, Error> {
        let path = self.path(name);
        let lock = async {
            DirBuilder::new().recursive(true).mode(0o700).create(&self.0)?;
            let file =
                File::options().create(true).append(true).mode(0o600).open(path.with_extension("lock"))?;
            loop {
                match file.try_lock() {
                    Err(TryLockError::WouldBlock) => tokio::time::sleep(LOCK_POLL).await,
                    locked => return locked.map(|()| file).map_err(io::Error::from),
                }
            }
        };
        let locked = tokio::time::timeout(LOCK_TIMEOUT, lock).await;
        let locked = locked.map_err(|_| unusable(&path, "another process keeps it locked"))?;
        Ok(Lock { _file: locked.map_err(|error| unusable(&self.0, error))?, path })
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.join(format!("{name}.json"))
    }
}

impl Lock {
    pub fn load<T: DeserializeOwned>(&self) -> Result<Option<T>, Error> {
        load(&self.path)
    }

    pub fn save(&self, login: &impl Serialize) -> Result<(), Error> {
        self.load::<Value>()?;
        let text = json!({ "version": VERSION, "login": login }).to_string();
        nur_fs::Replacement::of(&self.path).durable().write(text).map_err(|error| unusable(&self.path, error))
    }

    /// Says whether there was a login.
    pub fn remove(&self) -> Result<bool, Error> {
        match fs::remove_file(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
            removed => removed.map(|()| true).map_err(|error| unusable(&self.path, error)),
        }
    }
}

fn load<T: DeserializeOwned>(path: &Path) -> Result<Option<T>, Error> {
    let bytes = match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        read => read.map_err(|error| unusable(path, error))?,
    };
    let saved: Value = serde_json::from_slice(&bytes).unwrap_or_default();
    if saved["version"].as_u64() > Some(VERSION) {
        return Err(unusable(path, "a newer version of nur wrote it, so update nur"));
    }
    Ok(T::deserialize(&saved["login"]).ok())
}

fn unusable(path: &Path, cause: impl ToString) -> Error {
    Error::Store { path: path.into(), cause: cause.to_string() }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[tokio::test]
    async fn a_login_is_private_and_a_newer_one_is_left_alone() {
        let directory = tempfile::tempdir().unwrap();
        let store = Store::new(directory.path().join("logins"));
        let lock = store.lock("a").await.unwrap();
        lock.save(&"token").unwrap();
        assert_eq!(store.load::<String>("a").unwrap().unwrap(), "token");
        assert_eq!(store.path("a").metadata().unwrap().permissions().mode() & 0o777, 0o600);

        fs::write(store.path("a"), "damaged").unwrap();
        assert!(store.load::<String>("a").unwrap().is_none());
        fs::write(store.path("a"), r#"{"version":2}"#).unwrap();
        assert!(matches!(lock.save(&"token"), Err(Error::Store { .. })));
    }
}
