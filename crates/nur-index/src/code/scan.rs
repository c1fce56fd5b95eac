//! Which files there are, and whether any may have changed.

use std::{
    fs::Metadata,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::{Duration, Instant, SystemTime},
};

use ignore::{DirEntry, WalkBuilder, WalkState};
use nur_fs::Watcher;
use nur_walk::Walk;
use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::CodeOptions;

/// A larger file is data or generated.
const MAX_FILE_BYTES: u64 = 1 << 20;
/// A watch misses changes to the rules that a linked worktree shares with its repository.
const WATCH_TRUSTED_FOR: Duration = Duration::from_secs(300);
/// With changes in more folders than this, one walk of the tree is quicker.
const MAX_CHANGED_FOLDERS: usize = 64;
const IGNORE_FILES: [&str; 2] = [".gitignore", ".ignore"];
/// File times advance in ticks, so a second write this soon may leave them as they were.
const CLOCK_TICK: Duration = Duration::from_millis(12);
const SKIPPED_NAMES: &[&str] = &["node_modules", "package-lock.json", "pnpm-lock.yaml", "go.sum"];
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

    /// Saves that wait where a watch tells of later writes: the result matches no file, so the
    /// next full scan reads this one again.
    fn without_waiting(self) -> Self {
        if self.time_to_settle().is_zero() { self } else { Self { changed: Duration::ZERO, ..self } }
    }

    pub(super) fn bytes(self) -> u64 {
        self.bytes
    }
}

/// By path from the root.
pub(super) type Listing = FxHashMap<String, Stamp>;

/// Keeps up with what has changed since a listing was made.
pub(super) struct Scan {
    started: Instant,
    watcher: Watcher,
    /// From the root.
    folders: FxHashSet<PathBuf>,
    /// Of `.git/info/exclude`, which no watch covers.
    excludes: Option<Stamp>,
}

/// The files that may have changed, each with its stamp if it is still to be indexed.
pub(super) type Changes = FxHashMap<String, Option<Stamp>>;

impl Scan {
    /// What has changed since the last call. `None` if only a new scan can tell.
    pub(super) fn changes(&mut self, options: &CodeOptions) -> Option<Changes> {
        let root = &options.root;
        let paths = self.watcher.drain().filter(|_| self.started.elapsed() < WATCH_TRUSTED_FOR)?;
        if self.excludes != excludes(root) {
            return None;
        }
        let mut changes = Changes::default();
        let mut by_folder = FxHashMap::<&Path, FxHashSet<PathBuf>>::default();
        for path in &paths {
            let relative = path.strip_prefix(root).ok()?;
            if self.folders.contains(relative) || IGNORE_FILES.iter().any(|name| path.ends_with(name)) {
                return None;
            }
            // A folder that has come to be ignored still has its watch.
            if self.folders.contains(relative.parent()?) {
                by_folder.entry(path.parent()?).or_default().insert(path.clone());
                changes.extend(relative.to_str().map(|path| (path.into(), None)));
            }
        }
        if by_folder.len() > MAX_CHANGED_FOLDERS {
            return None;
        }
        for (folder, changed) in by_folder {
            let walk = walker(folder, options, move |path| changed.contains(path)).max_depth(Some(1)).build();
            for entry in walk.flatten().filter(|entry| entry.depth() > 0) {
                if is_folder(&entry) {
                    return None;
                }
                changes.extend(
                    describe(&entry, options).map(|(path, stamp)| (path, Some(stamp.without_waiting()))),
                );
            }
        }
        Some(changes)
    }
}

/// Lists the files to index. Links are not followed, so nothing outside the root is reached.
pub(super) fn scan(options: &CodeOptions, last: Option<Scan>) -> (Listing, Scan) {
    let root = &options.root;
    let mut watcher = last.map_or_else(Watcher::new, |last| last.watcher);
    watcher.drain();
    let scan = Mutex::new(Scan {
        started: Instant::now(),
        watcher,
        folders: FxHashSet::default(),
        excludes: excludes(root),
    });
    let listing = Mutex::new(Listing::default());
    walker(root, options, |_| true).build_parallel().run(|| {
        Box::new(|entry| {
            match entry {
                Ok(entry) if is_folder(&entry) => {
                    let mut scan = scan.lock();
                    // The slash leads through a root that is a link.
                    scan.watcher.add(&entry.path().join(""));
                    scan.folders.extend(entry.path().strip_prefix(root).map(Path::to_owned));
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
    (listing.into_inner(), scan.into_inner())
}

/// Walks `start`, under the project's ignore files at and above it.
fn walker(
    start: &Path,
    options: &CodeOptions,
    is_wanted: impl Fn(&Path) -> bool + Send + Sync + 'static,
) -> WalkBuilder {
    let store = options.store.clone();
    Walk::in_project(start, &options.root)
        .builder(move |entry| is_wanted(entry.path()) && !is_skipped(entry, &store))
}

fn excludes(root: &Path) -> Option<Stamp> {
    root.join(".git/info/exclude").metadata().ok().as_ref().map(Stamp::of)
}

fn is_folder(entry: &DirEntry) -> bool {
    entry.file_type().is_some_and(|kind| kind.is_dir())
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
