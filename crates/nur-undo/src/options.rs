use std::path::PathBuf;

const MIB: u64 = 1 << 20;

/// What to record, where to keep it, and how much of it.
#[derive(Clone, Debug)]
pub struct Options {
    /// The project. Absolute, with no link in it.
    pub root: PathBuf,
    /// A directory that any number of projects and processes may share.
    pub store: PathBuf,
    /// Paths that are never looked at. The store is one already.
    pub excluded: Vec<PathBuf>,
    /// Whether the kernel may be asked what changed. If not, each command costs two scans.
    pub watch: bool,
    /// A larger file is out of reach.
    pub max_file_bytes: u64,
    /// With more files and directories than this, only named files are recorded. Zero scans nothing.
    pub max_entries: usize,
    /// The bound on the whole store. One baseline, or one prompt, may take a quarter of it.
    pub max_store_bytes: u64,
}

impl Options {
    pub fn new(root: impl Into<PathBuf>, store: impl Into<PathBuf>) -> Self {
        Self {
            root: root.into(),
            store: store.into(),
            excluded: Vec::new(),
            watch: true,
            max_file_bytes: 16 * MIB,
            max_entries: 500_000,
            max_store_bytes: 4096 * MIB,
        }
    }

    pub(crate) fn share_bytes(&self) -> u64 {
        self.max_store_bytes / 4
    }
}
