//! Private directories that go with their owner, even one that is killed.

use std::{
    fs::{self, File},
    os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt},
    path::{Path, PathBuf},
};

use crate::error::{Doing, Error};

/// The start of the name of a session's directory in the system's temporary one.
pub(crate) const SCRATCH_PREFIX: &str = "nur-sandbox-";

/// A file that the directory's owner keeps locked. It gets this name only once it is.
const LOCK: &str = "owner.lock";

/// A private directory that is removed with all it holds, even what was left read-only.
pub(crate) struct Scratch {
    path: PathBuf,
    _lock: File,
}

impl Scratch {
    pub(crate) fn new(parent: &Path, prefix: &str) -> Result<Self, Error> {
        let parent = make_dir(parent)?;
        let make = || {
            let private = fs::Permissions::from_mode(0o700);
            let dir = tempfile::Builder::new().prefix(prefix).permissions(private).tempdir_in(&parent)?;
            let lock = tempfile::NamedTempFile::new_in(&dir)?;
            // Where there are no locks, a sweep cannot take one either, and leaves the directory.
            let _ = lock.as_file().try_lock();
            let lock = lock.persist(dir.path().join(LOCK))?;
            std::io::Result::Ok(Self { path: dir.keep(), _lock: lock })
        };
        make().doing_to("make a directory in", &parent)
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        remove(&self.path);
    }
}

/// Removes this user's scratch directories whose owner has died.
pub(crate) fn sweep(parent: &Path, prefix: &str) {
    let user = rustix::process::geteuid().as_raw();
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        let lock = entry.path().join(LOCK);
        if entry.file_name().as_encoded_bytes().starts_with(prefix.as_bytes())
            && entry.metadata().is_ok_and(|metadata| metadata.is_dir() && metadata.uid() == user)
            && lock.is_file()
            && File::open(lock).is_ok_and(|lock| lock.try_lock().is_ok())
        {
            remove(&entry.path());
        }
    }
}

/// The lock goes last, so that a removal which is cut short is finished by the next sweep.
fn remove(dir: &Path) {
    for entry in fs::read_dir(dir).into_iter().flatten().flatten() {
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) && fs::remove_dir_all(entry.path()).is_err() {
            unlock(&entry.path());
            let _ = fs::remove_dir_all(entry.path());
        }
    }
    let _ = fs::remove_dir_all(dir);
}

/// Lets the owner into every directory of a tree.
fn unlock(root: &Path) {
    let mut pending = vec![root.to_owned()];
    while let Some(dir) = pending.pop() {
        let _ = fs::set_permissions(&dir, fs::Permissions::from_mode(0o700));
        let entries = fs::read_dir(&dir).into_iter().flatten().flatten();
        pending.extend(entries.filter(|e| e.file_type().is_ok_and(|kind| kind.is_dir())).map(|e| e.path()));
    }
}

/// Makes a private directory if need be, and returns its real path.
pub(crate) fn make_dir(path: &Path) -> Result<PathBuf, Error> {
    let made = fs::DirBuilder::new().recursive(true).mode(0o700).create(path);
    made.and_then(|()| path.canonicalize()).doing_to("make", path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sweep_takes_only_what_has_no_living_owner() {
        let parent = tempfile::tempdir().unwrap();
        let living = Scratch::new(parent.path(), "nur-").unwrap();
        let [dead, unmarked, foreign] =
            ["nur-dead", "nur-unmarked", "other"].map(|name| parent.path().join(name));
        for dir in [&dead, &unmarked, &foreign] {
            fs::create_dir_all(dir.join("tmp")).unwrap();
        }
        fs::write(dead.join(LOCK), "").unwrap();
        fs::write(foreign.join(LOCK), "").unwrap();

        sweep(parent.path(), "nur-");

        assert!(living.path().exists() && unmarked.exists() && foreign.exists() && !dead.exists());
    }
}
