use std::{fs::File, path::Path};

use nur_changes::{Error, OnPath};

/// It goes with its process, however that ends.
#[derive(Debug)]
pub(crate) struct Lock {
    _file: File,
}

impl Lock {
    /// Waits for whoever holds it.
    pub(crate) fn take(path: &Path) -> Result<Self, Error> {
        let file = File::options().create(true).append(true).open(path).on("lock", path)?;
        file.lock().on("lock", path)?;
        Ok(Self { _file: file })
    }

    pub(crate) fn is_held(path: &Path) -> bool {
        File::open(path).is_ok_and(|file| file.try_lock_shared().is_err())
    }

    pub(crate) fn wait_until_free(path: &Path) {
        let _ = File::open(path).and_then(|file| file.lock_shared());
    }
}
