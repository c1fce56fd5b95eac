use std::{
    collections::HashSet,
    ffi::{OsStr, OsString},
    fs::{self, File},
    io,
    os::unix::{ffi::OsStringExt, fs::FileExt},
    path::{Path, PathBuf},
};

use crate::{
    changes::{Change, ChangeKind, Changes},
    error::{Error, OnPath},
    ignores::Ignores,
    index::{Content, Index, Record, Stamp, apart_path, pack_path, rules_path},
    listing::{Entry, Listing},
    version::Version,
    writer::{BaselineWriter, SMALL_FILE_BYTES},
};

/// [`Baseline::capture`] only notes a larger source.
const MAX_CAPTURED_BYTES: u64 = 64 << 20;

/// A project's sources as they once were, and the small ignored files that lay among them.
#[derive(Debug)]
pub struct Baseline {
    store: PathBuf,
    index: Index,
    pack: File,
}

impl Baseline {
    /// Saves the tree at `root` in `store`, which is a directory for this baseline alone.
    pub fn capture(root: &Path, store: &Path, ignores: &Ignores) -> Result<Self, Error> {
        let listing = Listing::of(root, ignores)?;
        let writer = BaselineWriter::new(store)?;
        let mut saved = Vec::new();
        for (entries, max_bytes) in
            [(&listing.sources, MAX_CAPTURED_BYTES), (&listing.ignored, SMALL_FILE_BYTES)]
        {
            for entry in entries.iter().filter(|entry| !entry.metadata.is_dir()) {
                if entry.metadata.len() > max_bytes {
                    saved.push(writer.note(entry));
                    continue;
                }
                match writer.save_file(entry, &root.join(&entry.path)) {
                    Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                    Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
                        saved.push(writer.note(entry))
                    }
                    result => saved.push(result.on("save", &entry.path)?),
                }
            }
        }
        writer.finish(&listing, ignores, saved)?;
        Self::open(store)
    }

    pub fn open(store: &Path) -> Result<Self, Error> {
        let index = Index::read(store)?;
        let pack = File::open(pack_path(store)).on("read", &pack_path(store))?;
        Ok(Self { store: store.into(), index, pack })
    }

    /// The paths of the sources.
    pub fn sources(&self) -> impl Iterator<Item = &Path> {
        self.index.files.iter().filter(|record| !record.is_ignored).map(|record| Path::new(&record.path))
    }

    /// The ignored files that lay in no ignored directory.
    pub fn ignored_files(&self) -> impl Iterator<Item = &Path> {
        self.index.files.iter().filter(|record| record.is_ignored).map(|record| Path::new(&record.path))
    }

    pub fn ignored_directories(&self) -> impl Iterator<Item = &Path> {
        self.index.ignored_directories.iter().map(Path::new)
    }

    /// What a relative path held.
    pub fn version(&self, path: &Path) -> Result<Version, Error> {
        self.index.find(path).map_or(Ok(Version::Absent), |record| self.load(record))
    }

    /// How the tree at `root` differs. It may be the tree that was captured, or any other.
    pub fn changes(&self, root: &Path) -> Result<Changes, Error> {
        let listing = Listing::of(root, &self.ignores())?;
        let mut changes = Changes::default();
        let mut present = HashSet::<&OsStr>::new();
        for (entries, found) in
            [(&listing.sources, &mut changes.sources), (&listing.ignored, &mut changes.ignored)]
        {
            for entry in entries.iter().filter(|entry| !entry.metadata.is_dir()) {
                present.insert(entry.path.as_os_str());
                found.extend(self.change(root, entry)?);
            }
        }
        let is_out_of_sight =
            |path: &Path| listing.unreadable.iter().any(|directory| path.starts_with(directory));
        for record in self.index.files.iter().filter(|record| !present.contains(record.path.as_os_str())) {
            let path = PathBuf::from(&record.path);
            if !is_out_of_sight(&path) {
                let found = if record.is_ignored { &mut changes.ignored } else { &mut changes.sources };
                found.push(Change { path, kind: ChangeKind::Deleted, digest: Version::Absent.digest() });
            }
        }
        let directories = listing.ignored.iter().filter(|entry| entry.metadata.is_dir());
        changes.ignored_directories = directories.map(|entry| entry.path.clone()).collect();
        changes.ignored_directories.sort();
        changes.sources.sort_by(|left, right| left.path.cmp(&right.path));
        changes.ignored.sort_by(|left, right| left.path.cmp(&right.path));
        Ok(changes)
    }

    fn ignores(&self) -> Ignores {
        Ignores {
            files: vec![rules_path(&self.store)],
            sources: self.sources().map(Into::into).collect(),
            ignored: self.ignored_files().chain(self.ignored_directories()).map(Into::into).collect(),
        }
    }

    fn change(&self, root: &Path, entry: &Entry) -> Result<Option<Change>, Error> {
        let record = self.index.find(&entry.path);
        let stamp = Stamp::from(&entry.metadata);
        if record.is_some_and(|record| record.stamps.contains(&stamp)) {
            return Ok(None);
        }
        let kind = if record.is_some() { ChangeKind::Modified } else { ChangeKind::Added };
        let by_stamp = || Some(Change { path: entry.path.clone(), kind, digest: format!("{stamp:?}") });
        if entry.metadata.len() > MAX_CAPTURED_BYTES {
            return Ok(by_stamp());
        }
        let Ok(now) = Version::read(root, &entry.path) else { return Ok(by_stamp()) };
        let is_same = match record.map(|record| self.load(record)) {
            None => now == Version::Absent,
            Some(Err(Error::NotSaved(_))) => false,
            Some(before) => before? == now,
        };
        Ok((!is_same).then(|| Change { path: entry.path.clone(), kind, digest: now.digest() }))
    }

    fn load(&self, record: &Record) -> Result<Version, Error> {
        let bytes = match record.content {
            Content::Packed { offset, length } => {
                let mut bytes = vec![0; length as usize];
                self.pack.read_exact_at(&mut bytes, offset).on("read", &pack_path(&self.store))?;
                bytes
            }
            Content::Apart { number } => {
                let path = apart_path(&self.store, number);
                fs::read(&path).on("read", &path)?
            }
            Content::NotSaved => return Err(Error::NotSaved(record.path.clone().into())),
        };
        Ok(match record.mode {
            Some(mode) => Version::File { mode, bytes },
            None => Version::Link(OsString::from_vec(bytes).into()),
        })
    }
}
