use std::{
    fs,
    io::{self, Write},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::SystemTime,
};

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Blob, Header, Record};
use crate::{
    disk,
    entry::{Digest, Entry, SMALL_BYTES, Source, Version},
    error::{At, Error, Reason},
    store::{self, Locked, Store, make_directory, private},
};

const BUFFER_BYTES: usize = 1 << 16;

/// How a large file may be saved.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    Copy,
    /// By a hard link if that can be made. Only for a file that nothing will write to again.
    Link,
}

/// What a log's contents must fit in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    StoreAndDisk,
    Disk,
}

/// Holds the log's lock while it lives.
#[derive(Debug)]
pub struct Writer {
    pub path: PathBuf,
    pub blobs: Blobs,
    file: Locked,
    /// Of the file, without the buffer.
    len: u64,
    buffer: Vec<u8>,
    inline: FxHashSet<Digest>,
    saved: FxHashMap<(PathBuf, Digest), Blob>,
}

/// Saves large contents for a log, and needs no access to the log meanwhile.
#[derive(Clone, Debug)]
pub struct Blobs {
    store: Store,
    limit: Limit,
    pub directory: PathBuf,
    count: Arc<AtomicU64>,
}

impl Writer {
    pub fn create(store: &Store, extension: &str, header: Header, limit: Limit) -> Result<Self, Error> {
        store.create()?;
        let path = store.new_path(extension);
        let file = private().create_new(true).open(&path).at(&path)?;
        file.lock().at(&path)?;
        let mut writer = Self::new(store, path, Locked(file), 0, limit);
        writer.write(&Record::Header(header));
        Ok(writer)
    }

    /// Carries on with a log whose writer died, from where it is whole. `None` if another has it.
    pub fn reopen(store: &Store, path: &Path, whole_len: u64) -> Option<Self> {
        let file = private().open(path).ok()?;
        file.try_lock().ok()?;
        file.set_len(whole_len).ok()?;
        let writer = Self::new(store, path.into(), Locked(file), whole_len, Limit::Disk);
        writer.blobs.count.store(u64::from(u32::MAX), Relaxed);
        Some(writer)
    }

    fn new(store: &Store, path: PathBuf, file: Locked, len: u64, limit: Limit) -> Self {
        let directory = path.with_extension("blobs");
        let blobs = Blobs { store: store.clone(), limit, directory, count: Arc::default() };
        Self {
            path,
            blobs,
            file,
            len,
            buffer: Vec::new(),
            inline: FxHashSet::default(),
            saved: FxHashMap::default(),
        }
    }

    /// The record reaches the file with the next flush that succeeds.
    pub fn write(&mut self, record: &Record) {
        let start = self.buffer.len();
        self.buffer.extend([0; 4]);
        // Encoding fails only for a sequence of unknown length, and no record holds one.
        let _ = postcard::to_io(record, &mut self.buffer);
        let len = (self.buffer.len() - start - 4) as u32;
        self.buffer[start..start + 4].copy_from_slice(&len.to_le_bytes());
    }

    /// Writes a record now, or never.
    pub fn commit(&mut self, record: &Record) -> Result<(), Error> {
        let start = self.buffer.len();
        self.write(record);
        self.flush().inspect_err(|_| self.buffer.truncate(start))
    }

    /// After an error the file is as it was, and the buffer can be flushed again.
    pub fn flush(&mut self) -> Result<(), Error> {
        self.file
            .0
            .write_all(&self.buffer)
            .inspect_err(|_| drop(self.file.0.set_len(self.len)))
            .at(&self.path)?;
        self.len += self.buffer.len() as u64;
        self.buffer.clear();
        self.buffer.shrink_to(2 * SMALL_BYTES as usize);
        Ok(())
    }

    pub fn sync(&mut self) -> Result<(), Error> {
        self.flush()?;
        self.file.0.sync_all().at(&self.path)
    }

    /// The file's time is the last sign that its writer was alive.
    pub fn set_modified(&self, time: SystemTime) {
        let _ = self.file.0.set_modified(time);
    }

    /// Whether the entry's content is saved, or it has none.
    pub fn has(&self, path: &Path, entry: Entry) -> bool {
        entry.digest().is_none_or(|digest| self.inline.contains(&digest)) || self.blob(path, entry).is_some()
    }

    pub fn blob(&self, path: &Path, entry: Entry) -> Option<&Blob> {
        self.saved.get(&(path.into(), entry.digest()?))
    }

    /// Saves a version of the file at `path`, unless it is saved already.
    pub fn save(&mut self, path: &Path, version: &Version, method: Method) -> Result<(), Error> {
        if self.has(path, version.entry) {
            return Ok(());
        }
        let is_file = matches!(version.source, Source::Blob(_) | Source::Live(_));
        let blob = match (is_file && version.extent.len > SMALL_BYTES, &version.source) {
            (true, _) => self.blobs.save(path, version, method)?,
            (false, source) => match (self.save_inline(path, version), source) {
                // A link takes no room on the disk.
                (Err(error), Source::Bytes(_) | Source::Live(_))
                    if method == Method::Link
                        && error.reason() == Reason::DiskFull
                        && matches!(version.entry, Entry::File { .. }) =>
                {
                    self.blobs.save(path, &version.clone().unloaded(path), method)?
                }
                (result, _) => return result,
            },
        };
        self.add_blob(path, version.entry, blob);
        Ok(())
    }

    pub fn save_inline(&mut self, path: &Path, version: &Version) -> Result<(), Error> {
        let len = version.extent.len;
        if len > 0 && !self.has(path, version.entry) {
            let claimed = self.blobs.store.claim_disk(len).and_then(|()| self.blobs.claim(len));
            claimed.map_err(|reason| Error::Unsaved { path: path.into(), reason })?;
        }
        self.save_regardless(path, version)
    }

    /// Saves a content inside the log, even out of the disk's reserve.
    pub fn save_regardless(&mut self, path: &Path, version: &Version) -> Result<(), Error> {
        let Some(digest) = version.entry.digest().filter(|digest| !self.inline.contains(digest)) else {
            return Ok(());
        };
        let bytes =
            version.bytes().map_err(|_| Error::Unsaved { path: path.into(), reason: Reason::Unreadable })?;
        let start = self.buffer.len();
        self.write(&Record::Content { digest, len: bytes.len() as u64 });
        self.buffer.extend_from_slice(&bytes);
        if self.buffer.len() > BUFFER_BYTES {
            self.flush().inspect_err(|_| self.buffer.truncate(start))?;
        }
        self.inline.insert(digest);
        Ok(())
    }

    pub fn add_blob(&mut self, path: &Path, entry: Entry, blob: Blob) {
        if let Some(digest) = entry.digest() {
            self.write(&Record::Blob { path: path.into(), digest, blob: blob.clone() });
            self.saved.insert((path.into(), digest), blob);
        }
    }

    /// Deletes a blob that is still a second name of a live file, and so can still change.
    pub fn drop_if_linked(&mut self, path: &Path, entry: Entry) {
        let file = self.blob(path, entry).map(|blob| self.blobs.store.directory.join(&blob.file));
        if let Some(file) = file.filter(|file| file.metadata().is_ok_and(|metadata| metadata.nlink() > 1)) {
            let _ = fs::remove_file(file);
            self.saved.retain(|(saved, digest), _| saved != path || Some(*digest) != entry.digest());
        }
    }

    /// Deletes the blobs of each path that `is_needed` refuses.
    pub fn retain_blobs(&mut self, is_needed: impl Fn(&Path) -> bool) {
        for (_, blob) in self.saved.extract_if(|(path, _), _| !is_needed(path)) {
            let _ = fs::remove_file(self.blobs.store.directory.join(blob.file));
        }
    }

    /// Gives the log its next name, and lets others at it.
    pub fn finish(mut self, destination: &Path) -> Result<(), Error> {
        self.flush()?;
        fs::rename(&self.path, destination).at(destination)
    }

    pub fn delete(self) {
        let _ = fs::remove_file(&self.path);
        let _ = fs::remove_dir_all(&self.blobs.directory);
    }
}

impl Blobs {
    fn claim(&self, bytes: u64) -> Result<(), Reason> {
        if self.limit == Limit::StoreAndDisk { self.store.claim(bytes) } else { Ok(()) }
    }

    /// For one that no record names.
    pub fn discard(&self, blob: &Blob) {
        let _ = fs::remove_file(self.store.directory.join(&blob.file));
    }

    /// `path` is only for errors: the content comes from the version's own file.
    pub fn save(&self, path: &Path, version: &Version, method: Method) -> Result<Blob, Error> {
        let unsaved = |reason| Error::Unsaved { path: path.into(), reason };
        let (Source::Blob(source) | Source::Live(source)) = &version.source else {
            return Err(unsaved(Reason::Unreadable));
        };
        let file = disk::open(source).map_err(|_| unsaved(Reason::Unreadable))?;
        let room = store::room(&file.metadata().at(source)?);
        self.claim(room).map_err(unsaved)?;
        make_directory(&self.directory).at(&self.directory)?;
        let name = self.count.fetch_add(1, Relaxed).to_string();
        let destination = self.directory.join(&name);
        let link = || -> io::Result<()> { disk::at(source, |source| fs::hard_link(source, &destination)) };
        if !(method == Method::Link && link().is_ok() || version.clone_from_file(&file, &destination)) {
            self.store.claim_disk(room).map_err(unsaved)?;
            version.write_to(&destination).at(&destination)?;
        }
        let file = Path::new(self.directory.file_name().unwrap_or_default()).join(name).into();
        Ok(Blob { file, extent: version.extent })
    }
}
