//! The layout of the store, and its bound.
//!
//! ```text
//! version
//! ballast                                 room that is given up to undo on a full disk
//! PROJECT/baseline.{pack,index,blobs/}    a cache of the tree
//! PROJECT/ID.open, then ID.prompt         what a prompt is changing, then what it changed
//! PROJECT/ID.jobs, then ID.later          the same for the jobs of earlier prompts
//! PROJECT/ID.pending, then ID.undo        what an undo is changing, then what it changed
//! PROJECT/ID.redo                         what the redo of that undo replaced
//! PROJECT/ID.blobs/                       the large contents that the log with that ID names
//! PROJECT/ID.snapshot/                    the baseline that a running command is compared with
//! PROJECT/ID.copy                         a version that a conflict kept from being restored
//! PROJECT/ID.push                         the refs that a command may have pushed, one to a line
//! PROJECT/SESSION.reverted                paths that a session has yet to hear of
//! ```

use std::{
    collections::BTreeMap,
    ffi::OsStr,
    fs::{self, DirBuilder, File},
    io,
    os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt},
    path::{Path, PathBuf},
    sync::{
        Arc, Once,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    thread,
    time::{Duration, Instant, SystemTime, UNIX_EPOCH},
};

use parking_lot::Mutex;

use crate::{
    entry::Digest,
    error::{At, Error, Reason, found},
    options::Options,
};

/// Version 2 only adds to version 1, whose logs it reads as they are.
const VERSION: &str = "2";
/// Keeps listing the store quick when its records are tiny.
const MAX_RECORDS: usize = 10_000;
/// A full store is not measured again for each of a thousand files.
const REFUSAL_HOLDS: Duration = Duration::from_secs(1);
const BALLAST_BYTES: usize = 512 << 10;
/// A sixteenth of the disk is left free, within these.
const RESERVE_BYTES: (u64, u64) = (512 << 10, 128 << 20);
pub const BASELINE: &str = "baseline";
/// Marks a blob whose blocks are a live file's.
pub const CLONE: &str = "clone";

/// One project's part of the store.
#[derive(Clone, Debug)]
pub struct Store {
    base: PathBuf,
    pub directory: PathBuf,
    max_bytes: u64,
    /// How much may be added before the store is measured again.
    allowance: Arc<AtomicU64>,
    /// When it last had no room, and for how much.
    refused: Arc<Mutex<Option<(Instant, u64)>>>,
    tended: Arc<Once>,
}

/// The files that share an id, and are evicted together.
#[derive(Default)]
struct Unit {
    paths: Vec<PathBuf>,
    bytes: u64,
    /// In nanoseconds: the id, or else when it was last used.
    age: u128,
    is_cache: bool,
    is_pinned: bool,
}

impl Store {
    pub fn new(options: &Options) -> Self {
        let directory = options.store.join(Digest::of(options.root.as_os_str().as_encoded_bytes()).hex());
        let max_bytes = options.max_store_bytes;
        Self {
            base: options.store.clone(),
            directory,
            max_bytes,
            allowance: Arc::new((max_bytes / 256).into()),
            refused: Arc::default(),
            tended: Arc::new(Once::new()),
        }
    }

    /// `None` if there is no store yet. One in a newer format is an error.
    fn version(&self) -> Result<Option<String>, Error> {
        let path = self.base.join("version");
        match found(fs::read_to_string(&path)).at(&path)?.as_deref().map(str::trim) {
            None | Some("") => Ok(None),
            Some(known @ ("1" | VERSION)) => Ok(Some(known.into())),
            Some(other) => Err(Error::Version { path: self.base.clone(), found: other.into() }),
        }
    }

    pub fn create(&self) -> Result<(), Error> {
        let version = self.version()?;
        make_directory(&self.directory).at(&self.directory)?;
        let path = self.base.join("version");
        if version.as_deref() == Some(VERSION) { Ok(()) } else { nur_fs::replace(&path, VERSION).at(&path) }
    }

    /// A name that sorts after every earlier one, even if the clock has been set back.
    pub fn new_path(&self, extension: &str) -> PathBuf {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos();
        let last = children(&self.directory).unwrap_or_default().iter().filter_map(|path| number(path)).max();
        let number = now.max(last.map_or(0, |last| last + 1));
        self.directory.join(format!("{number:020}-{}.{extension}", std::process::id()))
    }

    /// The files with any of these extensions, oldest first.
    pub fn list(&self, extensions: &[&str]) -> Result<Vec<PathBuf>, Error> {
        if self.version()?.is_none() {
            return Ok(Vec::new());
        }
        let mut paths = children(&self.directory).at(&self.directory)?;
        paths.retain(|path| has_extension(path, extensions));
        paths.sort();
        Ok(paths)
    }

    /// Notes refs that are about to be pushed. It is kept apart from the logs, since it bears on
    /// earlier prompts too.
    pub fn add_pushes(&self, refs: &[String]) -> Result<(), Error> {
        self.create()?;
        let path = self.new_path("push");
        nur_fs::replace(&path, refs.join("\n")).at(&path)
    }

    /// The refs that have been noted since a log began.
    pub fn pushes_since(&self, log: &Path) -> Result<Vec<String>, Error> {
        let mut refs = Vec::new();
        for path in self.list(&["push"])?.iter().filter(|path| id(path) > id(log)) {
            refs.extend(
                found(fs::read_to_string(path)).at(path)?.unwrap_or_default().lines().map(String::from),
            );
        }
        Ok(refs)
    }

    /// Waits until no other process is undoing or redoing in this project.
    pub fn lock(&self) -> Result<Locked, Error> {
        let directory = File::open(&self.directory).at(&self.directory)?;
        directory.lock().at(&self.directory)?;
        Ok(Locked(directory))
    }

    /// Makes room within the bound for so many more bytes, by evicting if need be.
    pub fn claim(&self, bytes: u64) -> Result<(), Reason> {
        if self.allowance.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(bytes)).is_ok() {
            return Ok(());
        }
        let mut refused = self.refused.lock();
        if refused.is_some_and(|(when, least)| when.elapsed() < REFUSAL_HOLDS && bytes >= least) {
            return Err(Reason::StoreFull);
        }
        let extra = self.max_bytes / 64;
        let Some(spare) = self.trim(bytes + extra).map(|_| extra).or_else(|| self.trim(bytes)) else {
            *refused = Some((Instant::now(), bytes));
            return Err(Reason::StoreFull);
        };
        self.allowance.store(spare, Relaxed);
        Ok(())
    }

    /// Makes sure that so many more bytes leave the disk its reserve. Only caches go for that.
    pub fn claim_disk(&self, bytes: u64) -> Result<(), Reason> {
        if self.has_disk_for(bytes) {
            return Ok(());
        }
        self.evict_caches();
        if self.has_disk_for(bytes) { Ok(()) } else { Err(Reason::DiskFull) }
    }

    pub fn has_disk_for(&self, bytes: u64) -> bool {
        rustix::fs::statvfs(&self.base).map_or(true, |disk| {
            let reserve = (disk.f_blocks * disk.f_frsize / 16).clamp(RESERVE_BYTES.0, RESERVE_BYTES.1);
            // Some network file systems report no size at all.
            disk.f_blocks == 0 || disk.f_bavail * disk.f_frsize >= bytes + reserve
        })
    }

    /// Once in a process's life, and on a thread of its own, brings the store within its bound.
    pub fn tend(&self) {
        self.tended.call_once(|| {
            let store = self.clone();
            // A store that cannot be trimmed cannot be written either, and that is reported.
            let _ = thread::Builder::new().name("undo-trim".into()).spawn(move || store.trim(0));
        });
        self.add_ballast();
    }

    /// Sets aside room for the records of an undo, unless that is done or the disk is short of it.
    fn add_ballast(&self) {
        let path = self.base.join("ballast");
        let bytes = BALLAST_BYTES.min((self.max_bytes / 256) as usize);
        if !path.exists() && self.has_disk_for(4 * bytes as u64) {
            // Bytes that no file system can compress away.
            let mut noise = vec![0; bytes];
            blake3::Hasher::new().finalize_xof().fill(&mut noise);
            let _ = nur_fs::replace(&path, noise);
        }
    }

    /// Frees all the room that costs no record.
    pub fn drop_ballast(&self) {
        let _ = fs::remove_file(self.base.join("ballast"));
        self.evict_caches();
    }

    fn evict_caches(&self) {
        for project in children(&self.base).unwrap_or_default() {
            let paths =
                ["index", "pack", "blobs"].map(|extension| project.join(BASELINE).with_extension(extension));
            if !is_in_use(&paths[1]) {
                Unit { paths: paths.into(), ..Unit::default() }.evict();
            }
        }
    }

    /// Evicts from any project, caches first and then the oldest records, until `needed` more bytes
    /// fit. Returns how many more than that do, or `None`, with nothing evicted, if they never could.
    pub fn trim(&self, needed: u64) -> Option<u64> {
        let mut units = self.units();
        let pinned: u64 = units.iter().filter(|unit| unit.is_pinned).map(|unit| unit.bytes).sum();
        let limit = self.max_bytes.checked_sub(needed).filter(|limit| pinned <= *limit)?;
        let mut count = units.len();
        let mut bytes: u64 = units.iter().map(|unit| unit.bytes).sum();
        units.retain(|unit| !unit.is_pinned);
        // What an undo took out of the tree can be more than the bound, and must not push out all else.
        for unit in units.iter_mut().filter(|unit| unit.bytes > self.max_bytes && !unit.is_cache) {
            let blobs: Vec<_> = unit.paths.extract_if(.., |path| has_extension(path, &["blobs"])).collect();
            let freed: u64 = blobs.iter().map(|path| size(path)).sum();
            Unit { paths: blobs, ..Unit::default() }.evict();
            unit.bytes = unit.bytes.saturating_sub(freed);
            bytes = bytes.saturating_sub(freed);
        }
        units.sort_by_key(|unit| (!unit.is_cache, unit.age));
        for unit in units {
            if bytes <= limit && count <= MAX_RECORDS {
                break;
            }
            tracing::debug!(paths = ?unit.paths, "evicting from the undo store");
            unit.evict();
            bytes = bytes.saturating_sub(unit.bytes);
            count -= 1;
        }
        Some(limit.saturating_sub(bytes))
    }

    fn units(&self) -> Vec<Unit> {
        let mut units = BTreeMap::<PathBuf, Unit>::new();
        let projects = self.version().ok().flatten().and_then(|_| children(&self.base).ok());
        for project in projects.unwrap_or_default() {
            let paths = children(&project).unwrap_or_default();
            // An undo reads the logs that it takes back.
            let is_undoing =
                is_in_use(&project) || paths.iter().any(|path| has_extension(path, &["pending"]));
            for path in paths {
                let unit = units.entry(path.with_extension("")).or_default();
                let used = || path.symlink_metadata().ok()?.modified().ok()?.duration_since(UNIX_EPOCH).ok();
                unit.age = unit.age.max(number(&path).or_else(|| Some(used()?.as_nanos())).unwrap_or(0));
                unit.bytes += size(&path);
                unit.is_cache = id(&path) == BASELINE;
                unit.is_pinned |= is_undoing && !unit.is_cache
                    || has_extension(&path, &["open", "jobs", "draft", "pack"]) && is_in_use(&path);
                unit.paths.push(path);
            }
        }
        units.into_values().collect()
    }
}

impl Unit {
    fn evict(&self) {
        // The log goes first, so that none is left without its contents.
        let (directories, files): (Vec<_>, Vec<_>) = self.paths.iter().partition(|path| path.is_dir());
        for path in files.into_iter().chain(directories) {
            let _ = fs::remove_file(path).or_else(|_| fs::remove_dir_all(path));
        }
    }
}

/// Of a directory, the room that only it holds.
fn size(path: &Path) -> u64 {
    let Ok(metadata) = path.symlink_metadata() else { return 0 };
    if !metadata.is_dir() {
        return metadata.len();
    }
    let blobs = children(path).unwrap_or_default().into_iter().filter(|blob| !has_extension(blob, &[CLONE]));
    let owned = blobs.filter_map(|blob| blob.symlink_metadata().ok()).filter(|blob| blob.nlink() == 1);
    owned.map(|blob| room(&blob)).sum()
}

/// What a file takes on the disk, which for a sparse one is less than its length.
pub fn room(metadata: &fs::Metadata) -> u64 {
    metadata.len().min(metadata.blocks() * 512)
}

/// What a log is known by, whatever its state.
pub fn id(path: &Path) -> &OsStr {
    path.file_stem().unwrap_or_default()
}

fn number(path: &Path) -> Option<u128> {
    id(path).to_str()?.split_once('-')?.0.parse().ok()
}

pub fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|found| extensions.iter().any(|extension| found == *extension))
}

/// A file that is locked until dropped.
#[derive(Debug)]
pub struct Locked(pub File);

impl Drop for Locked {
    fn drop(&mut self) {
        // Closing would not do: a forked child may hold the descriptor too.
        let _ = self.0.unlock();
    }
}

/// Whether a process has the file locked. Readers lock only packs, so asking never makes a log seem in use.
pub fn is_in_use(path: &Path) -> bool {
    let Ok(file) = File::open(path).map(Locked) else { return false };
    let attempt = if has_extension(path, &["pack"]) { file.0.try_lock() } else { file.0.try_lock_shared() };
    matches!(attempt, Err(fs::TryLockError::WouldBlock))
}

/// Options for a file that is only appended to, and that only its owner may read.
pub fn private() -> fs::OpenOptions {
    let mut options = File::options();
    options.read(true).append(true).mode(0o600);
    options
}

pub fn make_directory(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

pub fn children(directory: &Path) -> io::Result<Vec<PathBuf>> {
    found(fs::read_dir(directory))?.into_iter().flatten().map(|entry| Ok(entry?.path())).collect()
}
