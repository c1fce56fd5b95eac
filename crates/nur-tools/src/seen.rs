use std::{
    collections::{BTreeMap, HashMap, VecDeque},
    path::{Path, PathBuf},
};

/// How much content is kept, of one file and of all, to show what changed.
const KEPT_PER_FILE: usize = 1 << 20;
const KEPT_IN_ALL: usize = 16 << 20;
/// How many files a later run is told of.
const SAVED_READS: usize = 50;

/// The files that the model has read, as they were then. Content decides, not times, so a bare
/// `touch` changes nothing.
#[derive(Default)]
pub(crate) struct ReadLog {
    files: HashMap<PathBuf, (blake3::Hash, Option<Vec<u8>>)>,
    kept: usize,
    latest: VecDeque<PathBuf>,
}

pub(crate) enum ReadState<'a> {
    Unread,
    Current,
    /// With the content that the model saw, if that was kept.
    Stale(Option<&'a [u8]>),
}

impl ReadLog {
    pub(crate) fn record(&mut self, path: &Path, content: &[u8]) {
        let key = identity(path);
        self.put_last(&key);
        self.kept -= self.files.remove(&key).and_then(|(_, copy)| copy).map_or(0, |copy| copy.len());
        let fits = content.len() <= KEPT_PER_FILE && self.kept + content.len() <= KEPT_IN_ALL;
        self.kept += if fits { content.len() } else { 0 };
        self.files.insert(key, (blake3::hash(content), fits.then(|| content.to_vec())));
    }

    pub(crate) fn latest(&self) -> BTreeMap<String, String> {
        let entry = |path: &PathBuf| Some((path.to_str()?.into(), self.files.get(path)?.0.to_string()));
        self.latest.iter().filter_map(entry).collect()
    }

    pub(crate) fn recall(&mut self, reads: BTreeMap<String, String>) {
        for (path, hash) in reads {
            let path = PathBuf::from(path);
            if !self.files.contains_key(&path)
                && let Ok(hash) = hash.parse()
            {
                self.put_last(&path);
                self.files.insert(path, (hash, None));
            }
        }
    }

    fn put_last(&mut self, key: &Path) {
        self.latest.retain(|other| other != key);
        self.latest.push_back(key.into());
        if self.latest.len() > SAVED_READS {
            self.latest.pop_front();
        }
    }

    pub(crate) fn read_state(&self, path: &Path, content: &[u8]) -> ReadState<'_> {
        match self.files.get(&identity(path)) {
            _ if content.is_empty() => ReadState::Current,
            None => ReadState::Unread,
            Some((hash, _)) if *hash == blake3::hash(content) => ReadState::Current,
            Some((_, copy)) => ReadState::Stale(copy.as_deref()),
        }
    }
}

/// One name for a file, however it is reached.
pub(crate) fn identity(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.into())
}
