use std::{
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

pub use nur_model::ChangeKind;

/// A file or link that differs from the baseline.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    /// Relative to the root.
    pub path: PathBuf,
    pub kind: ChangeKind,
    /// Tells what the path holds now from anything else that it might hold.
    pub digest: String,
}

/// How a tree differs from a baseline. Each list is sorted by path.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Changes {
    pub sources: Vec<Change>,
    /// Ignored files that lie in no ignored directory, such as `.env`.
    pub ignored: Vec<Change>,
    /// The ignored directories that the tree has now. Nothing in them was looked at.
    pub ignored_directories: Vec<PathBuf>,
}

impl Changes {
    /// The same for two trees only if their sources are the same.
    pub fn fingerprint(&self) -> String {
        let mut hasher = blake3::Hasher::new();
        for change in &self.sources {
            hasher.update(change.path.as_os_str().as_bytes()).update(&[0]).update(change.digest.as_bytes());
        }
        hasher.finalize().to_string()
    }

    /// Whether a relative path is an ignored file that has changed, or lies in an ignored directory.
    pub fn is_ignored(&self, path: &Path) -> bool {
        self.ignored.iter().any(|change| change.path == path)
            || self.ignored_directories.iter().any(|directory| path.starts_with(directory))
    }

    /// The sources that differ between two trees that were compared with one baseline.
    pub fn differences(&self, other: &Self) -> Vec<PathBuf> {
        let only_in = |these: &Self, those: &Self| -> Vec<PathBuf> {
            let is_shared = |change: &Change| {
                let position = those.sources.binary_search_by(|other| other.path.cmp(&change.path));
                position.is_ok_and(|position| those.sources[position] == *change)
            };
            these
                .sources
                .iter()
                .filter(|change| !is_shared(change))
                .map(|change| change.path.clone())
                .collect()
        };
        let mut paths = [only_in(self, other), only_in(other, self)].concat();
        paths.sort();
        paths.dedup();
        paths
    }
}
