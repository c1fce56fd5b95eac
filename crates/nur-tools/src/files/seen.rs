use std::{
    collections::{BTreeMap, HashMap, VecDeque},
    path::{Path, PathBuf},
};

use crate::{Workspace, lock};

/// How much content is kept, of one file and of all, to show what changed.
const KEPT_PER_FILE: usize = 1 << 20;
const KEPT_IN_ALL: usize = 16 << 20;
/// How many files a later run is told of.
const HANDED_ON: usize = 50;

/// The files that the model has read, as they were then. Content decides, not times, so a bare
/// `touch` changes nothing.
#[derive(Default)]
pub(crate) struct Seen {
    files: HashMap<PathBuf, (blake3::Hash, Option<Vec<u8>>)>,
    kept: usize,
    latest: VecDeque<PathBuf>,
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
        self.put_last(&key);
        self.kept -= self.files.remove(&key).and_then(|(_, copy)| copy).map_or(0, |copy| copy.len());
        let fits = content.len() <= KEPT_PER_FILE && self.kept + content.len() <= KEPT_IN_ALL;
        self.kept += if fits { content.len() } else { 0 };
        self.files.insert(key, (blake3::hash(content), fits.then(|| content.to_vec())));
    }

    fn put_last(&mut self, key: &Path) {
        self.latest.retain(|other| other != key);
        self.latest.push_back(key.into());
        if self.latest.len() > HANDED_ON {
            self.latest.pop_front();
        }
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

impl Workspace {
    /// The hashes of the files that the model saw last, by path, for [`Self::recall_reads`].
    pub fn latest_reads(&self) -> BTreeMap<String, String> {
        let seen = lock(&self.seen);
        let entry = |path: &PathBuf| Some((path.to_str()?.into(), seen.files.get(path)?.0.to_string()));
        seen.latest.iter().filter_map(entry).collect()
    }

    /// Takes up what the model read in an earlier run of the same conversation.
    pub fn recall_reads(&self, reads: BTreeMap<String, String>) {
        let mut seen = lock(&self.seen);
        for (path, hash) in reads {
            let path = PathBuf::from(path);
            if let (false, Ok(hash)) = (seen.files.contains_key(&path), hash.parse()) {
                seen.put_last(&path);
                seen.files.insert(path, (hash, None));
            }
        }
    }
}

/// One name for a file, however it is reached.
pub(super) fn identity(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.into())
}
