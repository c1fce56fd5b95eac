//! Which files there are, and whether any may have changed.

use std::{
    fs::Metadata,
    os::unix::fs::MetadataExt,
    path::Path,
    time::{Duration, Instant, SystemTime},
};

use ignore::{DirEntry, WalkBuilder, WalkState};
use nur_fs::Watcher;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::CodeOptions;

/// A larger file is data or generated.
const MAX_FILE_BYTES: u64 = 1 << 20;
/// A watch misses changes to ignore files outside the tree.
const WATCH_TRUSTED_FOR: Duration = Duration::from_secs(30);
/// File times advance in ticks, so a second write this soon may leave them as they were.
const CLOCK_TICK: Duration = Duration::from_millis(12);
const SKIPPED_NAMES: &[&str] =
    &[".git", ".hg", ".jj", ".svn", "node_modules", "package-lock.json", "pnpm-lock.yaml", "go.sum"];
const SKIPPED_ENDINGS: &[&str] = &[".lock", ".map", ".min.js", ".min.css", ".svg"];

/// Differs once a file has been written, whatever is done to its modification time.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) struct Stamp {
    inode: u64,
    bytes: u64,
    changed: Duration,
}

impl Stamp {
    fn of(metadata: &Metadata) -> Self {
        let changed = Duration::new(metadata.ctime() as u64, metadata.ctime_nsec() as u32);
        Self { inode: metadata.ino(), bytes: metadata.len(), changed }
    }

    /// How long to wait before reading the file, so that any later write changes its stamp.
    pub(super) fn time_to_settle(self) -> Duration {
        CLOCK_TICK.saturating_sub(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().abs_diff(self.changed))
    }

    pub(super) fn bytes(self) -> u64 {
        self.bytes
    }
}

/// By path from the root.
pub(super) type Listing = FxHashMap<String, Stamp>;

/// Says whether a listing still holds.
pub(super) struct Scan {
    started: Instant,
    watcher: Watcher,
    is_stale: bool,
}

impl Scan {
    pub(super) fn is_current(&mut self) -> bool {
        self.is_stale |= self.watcher.drain().is_none_or(|paths| !paths.is_empty());
        self.started.elapsed() < WATCH_TRUSTED_FOR && !self.is_stale
    }
}

/// Lists the files to index. Links are not followed, so nothing outside the root is reached.
pub(super) fn scan(options: &CodeOptions, last: Option<Scan>) -> (Listing, Scan) {
    let root = &options.root;
    let started = Instant::now();
    let mut watcher = last.map_or_else(Watcher::new, |last| last.watcher);
    watcher.drain();
    let watcher = Mutex::new(watcher);
    let listing = Mutex::new(Listing::default());
    let mut walker = WalkBuilder::new(root);
    walker.hidden(false).require_git(root.ancestors().any(|folder| folder.join(".git").exists()));
    let store = options.store.clone();
    walker.filter_entry(move |entry| !is_skipped(entry, &store));
    walker.build_parallel().run(|| {
        Box::new(|entry| {
            match entry {
                Ok(entry) if entry.file_type().is_some_and(|kind| kind.is_dir()) => {
                    // The slash leads through a root that is a link.
                    watcher.lock().add(&entry.path().join(""));
                }
                Ok(entry) => {
                    let file = describe(&entry, options);
                    listing.lock().extend(file);
                }
                Err(_) => {}
            }
            WalkState::Continue
        })
    });
    (listing.into_inner(), Scan { started, watcher: watcher.into_inner(), is_stale: false })
}

fn is_skipped(entry: &DirEntry, store: &Path) -> bool {
    let name = entry.file_name().to_string_lossy();
    SKIPPED_NAMES.contains(&&*name)
        || SKIPPED_ENDINGS.iter().any(|ending| name.ends_with(ending))
        || entry.path().as_os_str() == store.as_os_str()
}

fn describe(entry: &DirEntry, options: &CodeOptions) -> Option<(String, Stamp)> {
    let metadata = entry.metadata().ok().filter(|file| file.is_file() && file.len() <= MAX_FILE_BYTES)?;
    let path = entry.path().strip_prefix(&options.root).ok()?.to_str()?;
    (options.allows)(entry.path()).then(|| (path.into(), Stamp::of(&metadata)))
}
