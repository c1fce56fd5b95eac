use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

/// How much content is kept, of one file and of all, to show what changed.
const KEPT_PER_FILE: usize = 1 << 20;
const KEPT_IN_ALL: usize = 16 << 20;

/// The files that the model has read, as they were then. Content decides, not times, so a bare
/// `touch` changes nothing.
#[derive(Default)]
pub(crate) struct Seen {
    files: HashMap<PathBuf, (blake3::Hash, Option<Vec<u8>>)>,
    kept: usize,
}

pub(super) enum Knowledge<'a> {
    Unread,
    Current,
    /// With the content that the model saw, if that was kept.
    Stale(Option<&'a [u8]>),
}

impl Seen {
    pub(super) fn record(&mut self, path: &Path, content: &[u8]) {
        let key = identity(path);
        self.kept -= self.files.remove(&key).and_then(|(_, copy)| copy).map_or(0, |copy| copy.len());
        let fits = content.len() <= KEPT_PER_FILE && self.kept + content.len() <= KEPT_IN_ALL;
        self.kept += if fits { content.len() } else { 0 };
        self.files.insert(key, (blake3::hash(content), fits.then(|| content.to_vec())));
    }

    pub(super) fn knowledge(&self, path: &Path, content: &[u8]) -> Knowledge<'_> {
        match self.files.get(&identity(path)) {
            _ if content.is_empty() => Knowledge::Current,
            None => Knowledge::Unread,
            Some((hash, _)) if *hash == blake3::hash(content) => Knowledge::Current,
            Some((_, copy)) => Knowledge::Stale(copy.as_deref()),
        }
    }
}

/// One name for a file, however it is reached.
pub(super) fn identity(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.into())
}
