use std::path::PathBuf;

const MIB: u64 = 1 << 20;

/// What to record, where to keep it, and how much of it.
#[derive(Clone, Debug)]
pub struct Options {
    /// The project, which names its part of the store. Absolute, with no link in it.
    pub root: PathBuf,
    /// A directory that any number of projects and processes may share.
    pub store: PathBuf,
    /// Paths that are never looked at, unless a root lies in one. The store is one already.
    pub excluded: Vec<PathBuf>,
    /// Whether the kernel may be asked what changed. If not, each unobserved command costs two scans.
    pub watch: bool,
    /// The most files and directories that are ever scanned. Zero scans nothing.
    pub max_entries: usize,
    /// The bound on the whole store. One baseline may take half of it.
    pub max_store_bytes: u64,
    /// A rename of more than this is recorded by names alone. Below it the contents are saved too,
    /// so that they come back even if they are edited or deleted under their new names.
    pub max_copied_rename_bytes: u64,
}

impl Options {
    pub fn new(root: impl Into<PathBuf>, store: impl Into<PathBuf>) -> Self {
        Self {
            root: root.into(),
            store: store.into(),
            excluded: Vec::new(),
            watch: true,
            max_entries: 500_000,
            max_store_bytes: 4096 * MIB,
            max_copied_rename_bytes: MIB,
        }
    }
}
