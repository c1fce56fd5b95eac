use std::{
    fs::{self, File, Metadata},
    io::{self, BufWriter, Write},
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    sync::atomic::{AtomicU64, Ordering},
};

use parking_lot::Mutex;

use crate::{
    error::{Error, OnPath},
    ignores::Ignores,
    index::{Content, Index, Record, Stamp, apart_path, pack_path, rules_path},
    listing::{Entry, Listing},
    version::mode_of,
};

/// A file up to this size is cheaper to read and write than to clone.
pub const SMALL_FILE_BYTES: u64 = 256 << 10;
const PACK_BUFFER_BYTES: usize = 256 << 10;

/// Builds a [`Baseline`](crate::Baseline) file by file, from any number of threads. It is for a
/// caller that reads the files anyway.
#[derive(Debug)]
pub struct BaselineWriter {
    store: PathBuf,
    pack: Mutex<Pack>,
    kept_apart: AtomicU64,
}

#[derive(Debug)]
struct Pack {
    file: BufWriter<File>,
    length: u64,
}

/// A file that has been saved, to be handed to [`BaselineWriter::finish`].
#[derive(Debug)]
pub struct Saved(Record);

impl Saved {
    /// Notes another file that holds the same, so that it need not be read while it is unchanged.
    pub fn also_in(mut self, twin: &Metadata) -> Self {
        self.0.stamps.push(twin.into());
        self
    }
}

impl BaselineWriter {
    /// `store` is a directory for this baseline alone.
    pub fn new(store: &Path) -> Result<Self, Error> {
        fs::create_dir_all(store).on("make", store)?;
        let file = File::create(pack_path(store)).on("write in", store)?;
        let pack = Pack { file: BufWriter::with_capacity(PACK_BUFFER_BYTES, file), length: 0 };
        Ok(Self { store: store.into(), pack: pack.into(), kept_apart: 0.into() })
    }

    /// Saves a file's content or a link's target.
    pub fn save_bytes(&self, entry: &Entry, bytes: &[u8]) -> io::Result<Saved> {
        let length = bytes.len() as u64;
        let mut pack = self.pack.lock();
        let offset = pack.length;
        pack.file.write_all(bytes)?;
        pack.length += length;
        Ok(saved(entry, Content::Packed { offset, length }))
    }

    /// Saves an entry from `file`, which is the entry itself or a copy of it.
    pub fn save_file(&self, entry: &Entry, file: &Path) -> io::Result<Saved> {
        if entry.metadata.is_symlink() {
            return self.save_bytes(entry, fs::read_link(file)?.as_os_str().as_bytes());
        }
        if entry.metadata.len() <= SMALL_FILE_BYTES {
            return self.save_bytes(entry, &fs::read(file)?);
        }
        let number = self.kept_apart.fetch_add(1, Ordering::Relaxed);
        fs::copy(file, apart_path(&self.store, number))?;
        Ok(saved(entry, Content::Apart { number }))
    }

    /// Records a file without its content. It counts as changed once it has been touched.
    pub fn note(&self, entry: &Entry) -> Saved {
        saved(entry, Content::NotSaved)
    }

    /// Makes the baseline whole. Until then it cannot be opened.
    pub fn finish(self, listing: &Listing, ignores: &Ignores, saved: Vec<Saved>) -> Result<(), Error> {
        self.pack.into_inner().file.flush().on("write in", &self.store)?;
        let mut index = Index {
            files: saved.into_iter().map(|saved| saved.0).collect(),
            ignored_directories: Vec::new(),
        };
        index.files.sort_unstable_by(|left, right| left.path.cmp(&right.path));
        for entry in &listing.ignored {
            let path = entry.path.as_os_str();
            match index.files.binary_search_by(|record| record.path.as_os_str().cmp(path)) {
                Ok(position) => index.files[position].is_ignored = true,
                Err(_) if entry.metadata.is_dir() => index.ignored_directories.push(path.into()),
                Err(_) => {}
            }
        }
        let rules: Vec<_> = ignores.files.iter().filter_map(|file| fs::read(file).ok()).collect();
        fs::write(rules_path(&self.store), rules.join(&b'\n')).on("write in", &self.store)?;
        index.write(&self.store)
    }
}

fn saved(entry: &Entry, content: Content) -> Saved {
    Saved(Record {
        path: entry.path.clone().into(),
        is_ignored: false,
        mode: entry.metadata.is_file().then(|| mode_of(&entry.metadata)),
        content,
        stamps: vec![Stamp::from(&entry.metadata)],
    })
}
