//! Copying many files at once, with their modes and times.

use std::{
    fs::{self, DirBuilder, File, Metadata, Permissions},
    io::{self, Read, Write},
    os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt, symlink},
    path::{Path, PathBuf},
    sync::atomic::{AtomicUsize, Ordering},
    thread,
};

use nur_changes::{BaselineWriter, Entry, Error, OnPath, SMALL_FILE_BYTES, Saved};
use rustix::fs::{AtFlags, CWD, Timespec, Timestamps};

use crate::relocation::Relocation;

/// Neighbours go to one thread, since threads that write in one directory wait for each other.
const BATCH: usize = 128;
const MAX_THREADS: usize = 8;

/// Entries that have the same relative paths below two directories.
#[derive(Debug)]
pub(crate) struct Transfer {
    pub(crate) from: PathBuf,
    /// Relative to the copy.
    pub(crate) to: PathBuf,
    pub(crate) entries: Vec<Entry>,
    /// Whether the text of files may be relocated.
    pub(crate) is_rewritable: bool,
    /// Whether the files go in the baseline.
    pub(crate) is_saved: bool,
}

impl Transfer {
    pub(crate) fn plain(from: PathBuf, to: PathBuf, entries: Vec<Entry>) -> Self {
        Self { from, to, entries, is_rewritable: false, is_saved: false }
    }

    pub(crate) fn of_directory(from: PathBuf, to: PathBuf) -> Self {
        let entries = Entry::all_below(&from, Path::new("")).collect();
        Self::plain(from, to, entries)
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Copier<'a> {
    pub(crate) tree: &'a Path,
    pub(crate) relocation: Option<&'a Relocation>,
    pub(crate) baseline: Option<&'a BaselineWriter>,
}

impl Copier<'_> {
    /// A file that is there already stays. One that has gone, or may not be read, is left out.
    pub(crate) fn run(self, transfer: &Transfer) -> Result<Vec<Saved>, Error> {
        let root = self.tree.join(&transfer.to);
        fs::create_dir_all(&root).on("make", &root)?;
        let (directories, files): (Vec<_>, Vec<_>) =
            transfer.entries.iter().partition(|entry| entry.metadata.is_dir());
        for directory in &directories {
            let path = root.join(&directory.path);
            let mode = directory.metadata.mode() & 0o777 | 0o700;
            DirBuilder::new().recursive(true).mode(mode).create(&path).on("make", &path)?;
        }
        let copier = Self { baseline: self.baseline.filter(|_| transfer.is_saved), ..self };
        let saved = in_parallel(&files, |entry| match copier.copy(transfer, entry) {
            Err(error)
                if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::PermissionDenied) =>
            {
                tracing::debug!(path = ?entry.path, %error, "left out of the copy");
                Ok(None)
            }
            result => result.on("copy", &transfer.to.join(&entry.path)),
        })?;
        // A build script may watch a directory's time.
        for directory in directories {
            let path = root.join(&directory.path);
            copy_times(&directory.metadata, &path).on("set the time of", &path)?;
        }
        if let Some(relocation) = self.relocation.filter(|_| transfer.is_rewritable) {
            relocation.forget_builds(&root, &transfer.entries);
        }
        Ok(saved)
    }

    fn copy(self, transfer: &Transfer, entry: &Entry) -> io::Result<Option<Saved>> {
        let from = transfer.from.join(&entry.path);
        let path = transfer.to.join(&entry.path);
        let to = self.tree.join(&path);
        let rewriter =
            self.relocation.filter(|relocation| transfer.is_rewritable && relocation.applies_to(&path));
        let is_read =
            entry.metadata.len() <= SMALL_FILE_BYTES && (self.baseline.is_some() || rewriter.is_some());
        let copied = if entry.metadata.is_symlink() {
            self.copy_link(&from, &path, &entry.metadata).map(|()| None)
        } else if is_read {
            copy_small_file(&from, &to, entry.metadata.mode() & 0o777, rewriter).map(Some)
        } else {
            clone_file(&from, &to, &entry.metadata).map(|()| None)
        };
        let written = match copied {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => None,
            copied => copied?,
        };
        let Some(baseline) = self.baseline else { return Ok(None) };
        Ok(Some(match written {
            Some(Written { bytes, metadata }) => baseline.save_bytes(entry, &bytes)?.also_in(&metadata),
            None if transfer.is_rewritable && entry.metadata.len() > SMALL_FILE_BYTES => {
                baseline.note(entry).also_in(&fs::symlink_metadata(&to)?)
            }
            None => baseline.save_file(entry, &to)?.also_in(&fs::symlink_metadata(&to)?),
        }))
    }

    fn copy_link(self, from: &Path, path: &Path, metadata: &Metadata) -> io::Result<()> {
        let mut target = fs::read_link(from)?;
        if let Some(relocation) = self.relocation {
            target = relocation.link(path, target);
        }
        let to = self.tree.join(path);
        symlink(target, &to)?;
        copy_times(metadata, &to)
    }
}

struct Written {
    bytes: Vec<u8>,
    metadata: Metadata,
}

fn copy_small_file(from: &Path, to: &Path, mode: u32, rewriter: Option<&Relocation>) -> io::Result<Written> {
    let source = File::open(from)?;
    let original = source.metadata()?;
    let mut bytes = Vec::with_capacity(original.len() as usize + 1);
    // Through `take`, which spares two system calls that ask for the size again.
    (&source).take(u64::MAX).read_to_end(&mut bytes)?;
    let bytes = rewriter.and_then(|relocation| relocation.text(&bytes)).unwrap_or(bytes);
    let mut copy = File::options().write(true).create_new(true).mode(mode).open(to)?;
    copy.write_all(&bytes)?;
    copy.set_modified(original.modified()?)?;
    let mut metadata = copy.metadata()?;
    if metadata.mode() & 0o777 != mode {
        copy.set_permissions(Permissions::from_mode(mode))?;
        metadata = copy.metadata()?;
    }
    Ok(Written { bytes, metadata })
}

/// The standard library clones where the file system can.
fn clone_file(from: &Path, to: &Path, metadata: &Metadata) -> io::Result<()> {
    if fs::symlink_metadata(to).is_ok() {
        return Err(io::ErrorKind::AlreadyExists.into());
    }
    fs::copy(from, to)?;
    copy_times(metadata, to)
}

fn copy_times(metadata: &Metadata, to: &Path) -> io::Result<()> {
    let time = Timespec { tv_sec: metadata.mtime(), tv_nsec: metadata.mtime_nsec() };
    let times = Timestamps { last_access: time, last_modification: time };
    Ok(rustix::fs::utimensat(CWD, to, &times, AtFlags::SYMLINK_NOFOLLOW)?)
}

/// Gathers what `work` returns for each item, in no order. The first error stops the rest.
fn in_parallel<T: Sync, R: Send>(
    items: &[T],
    work: impl Fn(&T) -> Result<Option<R>, Error> + Sync,
) -> Result<Vec<R>, Error> {
    let batches: Vec<_> = items.chunks(BATCH).collect();
    let next = AtomicUsize::new(0);
    let take_batches = || {
        let mut results = Vec::new();
        while let Some(batch) = batches.get(next.fetch_add(1, Ordering::Relaxed)) {
            for item in *batch {
                results.extend(work(item).inspect_err(|_| next.store(batches.len(), Ordering::Relaxed))?);
            }
        }
        Ok(results)
    };
    if batches.len() <= 1 {
        return take_batches();
    }
    let threads = thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
    thread::scope(|scope| {
        let helpers: Vec<_> = (1..threads).map(|_| scope.spawn(take_batches)).collect();
        let mut results = take_batches()?;
        for helper in helpers {
            results.extend(helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?);
        }
        Ok(results)
    })
}
