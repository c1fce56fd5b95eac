//! An append-only file of changes, with every content that they name.
//!
//! Each record is its length as four bytes, then its postcard encoding. A content's bytes follow
//! its record. A torn end is left out when reading.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    ffi::OsString,
    fs::File,
    io::{self, BufReader, Read, Write},
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use crate::{
    Error, Gap, Reason,
    entry::{Digest, Entry, Span, Version},
    error::At,
    store::{Locked, private},
};

const BUFFER_BYTES: usize = 1 << 16;

/// What the caller knows a prompt by.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Label {
    pub session: String,
    /// Tells the prompts of a session apart.
    pub key: String,
    pub title: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Header {
    /// The prompt that made these changes, or the prompts that they take back.
    pub labels: Vec<Label>,
    /// The file names of the logs that these changes take back.
    pub reverts: Vec<OsString>,
    pub head: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Change {
    /// Absolute. Not a `PathBuf`, which serde refuses unless it is UTF-8.
    pub path: OsString,
    pub before: Entry,
    pub after: Entry,
    pub during_command: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Record {
    Header(Header),
    Content {
        digest: Digest,
        len: u64,
    },
    Change(Change),
    OutOfReach {
        path: OsString,
        reason: Reason,
    },
    CommandBegan,
    /// What the command changed has been recorded.
    CommandEnded,
    /// What a running command has done to a path so far. It counts only if nothing later settles it.
    Glimpsed(Change),
}

/// Holds the log's lock while it lives.
#[derive(Debug)]
pub(crate) struct Writer {
    pub path: PathBuf,
    /// Of the file, once flushed.
    pub len: u64,
    file: Locked,
    buffer: Vec<u8>,
    contents: HashSet<Digest>,
}

impl Writer {
    pub(crate) fn create(path: PathBuf, header: Header) -> Result<Self, Error> {
        let file = private().create_new(true).open(&path).at(&path)?;
        file.lock().at(&path)?;
        let mut writer =
            Self { path, len: 0, file: Locked(file), buffer: Vec::new(), contents: HashSet::new() };
        writer.write(&Record::Header(header))?;
        Ok(writer)
    }

    pub(crate) fn write(&mut self, record: &Record) -> Result<(), Error> {
        let bytes = postcard::to_stdvec(record).map_err(io::Error::other).at(&self.path)?;
        self.append(&(bytes.len() as u32).to_le_bytes())?;
        self.append(&bytes)
    }

    pub(crate) fn save(&mut self, version: &Version) -> Result<(), Error> {
        let Some(digest) = version.entry.digest().filter(|digest| self.contents.insert(*digest)) else {
            return Ok(());
        };
        self.write(&Record::Content { digest, len: version.bytes.len() as u64 })?;
        self.append(&version.bytes)
    }

    fn append(&mut self, bytes: &[u8]) -> Result<(), Error> {
        self.buffer.extend_from_slice(bytes);
        self.len += bytes.len() as u64;
        if self.buffer.len() < BUFFER_BYTES { Ok(()) } else { self.flush() }
    }

    pub(crate) fn flush(&mut self) -> Result<(), Error> {
        self.file.0.write_all(&std::mem::take(&mut self.buffer)).at(&self.path)
    }

    pub(crate) fn sync(&mut self) -> Result<(), Error> {
        self.flush()?;
        self.file.0.sync_all().at(&self.path)
    }
}

#[derive(Debug)]
pub(crate) struct Log {
    pub header: Header,
    pub changes: Vec<Change>,
    pub gaps: BTreeSet<Gap>,
    file: File,
    contents: HashMap<Digest, Span>,
}

impl Log {
    /// `None` for a log that was cut short before it held anything.
    pub(crate) fn read_header(path: &Path) -> Option<Header> {
        match Records::new(&File::open(path).ok()?).ok()?.next()? {
            Record::Header(header) => Some(header),
            _ => None,
        }
    }

    pub(crate) fn read(path: &Path) -> Result<Self, Error> {
        let file = File::open(path).at(path)?;
        let (mut header, mut changes, mut gaps, mut contents) =
            (Header::default(), Vec::new(), BTreeSet::new(), HashMap::new());
        let (mut unfinished, mut glimpsed) = (0, HashMap::new());
        let mut records = Records::new(&file).at(path)?;
        while let Some(record) = records.next() {
            match record {
                Record::Header(found) => header = found,
                Record::Content { digest, len } => {
                    contents.extend(records.skip(len).map(|span| (digest, span)))
                }
                Record::Change(change) => {
                    glimpsed.remove(&change.path);
                    changes.push(change);
                }
                Record::Glimpsed(change) => drop(glimpsed.insert(change.path.clone(), change)),
                Record::OutOfReach { path, reason } => gaps.extend([Gap::File { path: path.into(), reason }]),
                Record::CommandBegan => unfinished += 1,
                Record::CommandEnded => {
                    unfinished -= 1;
                    glimpsed.clear();
                    gaps.insert(Gap::CommandsRan);
                }
            }
        }
        changes.extend(glimpsed.into_values());
        gaps.extend((unfinished > 0).then_some(Gap::UnrecordedCommand));
        Ok(Self { header, changes, gaps, file, contents })
    }

    pub(crate) fn load(&self, entry: Entry) -> io::Result<Version> {
        let Some(digest) = entry.digest() else { return Ok(Version::bare(entry)) };
        let span = self.contents.get(&digest).ok_or_else(|| io::Error::other("its saved copy is missing"))?;
        Ok(Version { entry, bytes: span.read(&self.file, digest)? })
    }
}

struct Records<'a> {
    reader: BufReader<&'a File>,
    position: u64,
    end: u64,
}

impl<'a> Records<'a> {
    fn new(file: &'a File) -> io::Result<Self> {
        Ok(Self { reader: BufReader::new(file), position: 0, end: file.metadata()?.len() })
    }

    fn next(&mut self) -> Option<Record> {
        let len = u32::from_le_bytes(self.take(4)?.try_into().ok()?);
        postcard::from_bytes(&self.take(len.into())?).ok()
    }

    fn take(&mut self, len: u64) -> Option<Vec<u8>> {
        let mut bytes = vec![0; self.advance(len)?.len as usize];
        self.reader.read_exact(&mut bytes).ok()?;
        Some(bytes)
    }

    fn skip(&mut self, len: u64) -> Option<Span> {
        let span = self.advance(len)?;
        self.reader.seek_relative(len as i64).ok()?;
        Some(span)
    }

    /// A length that runs past the end is never trusted, and ends the reading.
    fn advance(&mut self, len: u64) -> Option<Span> {
        let span = Span { offset: self.position, len };
        self.position = self.position.saturating_add(len);
        (self.position <= self.end).then_some(span)
    }
}
