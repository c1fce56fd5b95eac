use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use parking_lot::Mutex;

/// Where an agent started, and where its shell is now. Clones share the second.
#[derive(Clone, Debug)]
pub struct WorkingDirectory {
    start: PathBuf,
    current: Arc<Mutex<PathBuf>>,
}

impl WorkingDirectory {
    /// `start` is absolute.
    pub fn new(start: impl Into<PathBuf>) -> Self {
        let start = start.into();
        Self { current: Arc::new(Mutex::new(start.clone())), start }
    }

    pub fn start(&self) -> &Path {
        &self.start
    }

    /// Where the shell is, if that is not the start.
    pub fn elsewhere(&self) -> Option<PathBuf> {
        Some(self.current()).filter(|current| *current != self.start)
    }

    pub(crate) fn current(&self) -> PathBuf {
        self.current.lock().clone()
    }

    /// Follows the shell, and says where it went. An empty path means that its directory is gone.
    pub(crate) fn move_to(&self, to: PathBuf) -> String {
        let start = self.start.display();
        let note = if !to.is_absolute() {
            format!("The shell's directory is gone. It is back in {start}.")
        } else if to == self.start {
            format!("The shell is now in {start}.")
        } else {
            format!("The shell is now in {}. Other tools still start at {start}.", to.display())
        };
        *self.current.lock() = if to.is_absolute() { to } else { self.start.clone() };
        note
    }
}

impl AsRef<Self> for WorkingDirectory {
    fn as_ref(&self) -> &Self {
        self
    }
}
