//! Copying many files at once, with their modes and times.

use std::{
    ffi::OsStr,
    fs::{self, DirBuilder, File, Metadata, Permissions},
    io::{self, Read, Write},
    os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt, symlink},
    path::{Path, PathBuf},
};

use nur_changes::{BaselineWriter, Entry, Error, OnPath, SMALL_FILE_BYTES, Saved, in_batches};
use rustix::fs::{AtFlags, CWD, Mode, OFlags, Timespec, Timestamps};

use crate::relocation::Relocation;

/// Neighbours go to one thread, since threads that write in one directory wait for each other.
const BATCH: usize = 128;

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
        let saved = in_batches(&files, BATCH, |batch| copier.copy_batch(transfer, batch))?;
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

    fn copy_batch(self, transfer: &Transfer, batch: &[&Entry]) -> Result<Vec<Saved>, Error> {
        let mut saved = Vec::new();
        let mut folder = None;
        for entry in batch {
            match self.copy(transfer, entry, &mut folder) {
                Err(error)
                    if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::PermissionDenied) =>
                {
                    tracing::debug!(path = ?entry.path, %error, "left out of the copy");
                }
                result => saved.extend(result.on("copy", &transfer.to.join(&entry.path))?),
            }
        }
        Ok(saved)
    }

    /// `last` is the folder of the file before, which is likely to be this one's too.
    fn copy(
        self,
        transfer: &Transfer,
        entry: &Entry,
        last: &mut Option<Folder>,
    ) -> io::Result<Option<Saved>> {
        let from = transfer.from.join(&entry.path);
        let path = transfer.to.join(&entry.path);
        let to = self.tree.join(&path);
        let rewriter =
            self.relocation.filter(|relocation| transfer.is_rewritable && relocation.applies_to(&path));
        let copied = if entry.metadata.is_symlink() {
            self.copy_link(&from, &path, &entry.metadata).map(|()| None)
        } else if entry.metadata.len() <= SMALL_FILE_BYTES {
            let folder = Folder::of(&from, &to, last.take())?;
            let name = entry.path.file_name().unwrap_or_default();
            last.insert(folder).copy_small_file(name, entry.metadata.mode() & 0o777, rewriter).map(Some)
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

/// A directory and its copy, held open, since looking up whole paths takes a sixth of the time.
struct Folder {
    path: PathBuf,
    from: File,
    to: File,
}

impl Folder {
    /// For a file and its copy.
    fn of(from: &Path, to: &Path, last: Option<Self>) -> io::Result<Self> {
        let [from, to] = [from, to].map(|file| file.parent().unwrap_or(file));
        match last.filter(|last| last.path.as_os_str() == from.as_os_str()) {
            Some(last) => Ok(last),
            None => Ok(Self { path: from.into(), from: File::open(from)?, to: File::open(to)? }),
        }
    }

    fn copy_small_file(&self, name: &OsStr, mode: u32, rewriter: Option<&Relocation>) -> io::Result<Written> {
        let open = |folder: &File, flags: OFlags| {
            let mode = Mode::from_bits_truncate(mode as _);
            rustix::fs::openat(folder, name, flags | OFlags::CLOEXEC, mode).map(File::from)
        };
        let source = open(&self.from, OFlags::RDONLY)?;
        let original = source.metadata()?;
        let mut bytes = Vec::with_capacity(original.len() as usize + 1);
        // Through `take`, which spares two system calls that ask for the size again.
        (&source).take(u64::MAX).read_to_end(&mut bytes)?;
        let bytes = rewriter.and_then(|relocation| relocation.text(&bytes)).unwrap_or(bytes);
        let mut copy = open(&self.to, OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL)?;
        copy.write_all(&bytes)?;
        copy.set_modified(original.modified()?)?;
        let mut metadata = copy.metadata()?;
        if metadata.mode() & 0o777 != mode {
            copy.set_permissions(Permissions::from_mode(mode))?;
            metadata = copy.metadata()?;
        }
        Ok(Written { bytes, metadata })
    }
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
