//! Directories that the person adds to a session. Rules, the sandbox and undo all know them as
//! `sandbox.writable`.

use std::{
    collections::BTreeSet,
    io,
    path::{Path, PathBuf},
};

use nur_config::Overrides;

use crate::{error::Error, live::LiveSettings};

/// `origin` is the flag or the command, and `path` is absolute. Returns its real path.
pub fn add_directory(overrides: &mut Overrides, origin: &str, path: &Path) -> Result<PathBuf, Error> {
    let unusable = |cause| Error::Directory { path: path.into(), cause };
    let real = path.canonicalize().map_err(unusable)?;
    if !real.is_dir() {
        return Err(unusable(io::ErrorKind::NotADirectory.into()));
    }
    let name = real.to_str().ok_or_else(|| unusable(io::Error::other("its name is not UTF-8")))?;
    overrides.set(origin, "sandbox.writable", &serde_json::json!([nur_config::literal(name)]).to_string());
    Ok(real)
}

impl LiveSettings {
    /// For the rest of this process.
    pub fn add_directory(&self, path: &Path) -> Result<(), Error> {
        let mut overrides = self.current().config.overrides.clone();
        let real = add_directory(&mut overrides, "/add-dir", path)?;
        self.change_overrides(|present| *present = overrides)?;
        self.added().lock().insert(real);
        Ok(())
    }

    /// The real paths of those that [`add_directory`](Self::add_directory) has added.
    pub fn added_directories(&self) -> BTreeSet<PathBuf> {
        self.added().lock().clone()
    }
}
