use std::{
    ffi::OsString,
    fs::File,
    io::{self, BufReader, Read},
    path::{Path, PathBuf},
    sync::Arc,
    time::SystemTime,
};

use rustc_hash::FxHashMap;

use super::{Blob, Change, Coverage, Header, Record, Rename, Touch};
use crate::{
    entry::{Digest, Entry, Extent, Source, Version},
    error::{At, Error, Reason},
};

/// What a log says of itself.
#[derive(Debug, Default)]
pub struct Preface {
    pub header: Header,
    pub coverage: Coverage,
}

#[derive(Debug)]
pub enum Event {
    Change {
        change: Change,
        prefix: Option<Extent>,
    },
    /// A running command's change so far, which it did not live to settle.
    Provisional(Change),
    Rename(Rename),
    /// No change followed it.
    Touch(Touch),
}

#[derive(Debug)]
pub struct Log {
    pub path: PathBuf,
    pub preface: Preface,
    /// In order, each with its offset in the file.
    pub events: Vec<(u64, Event)>,
    pub context: Vec<(PathBuf, Entry)>,
    /// With the length that was lost, where that is known.
    pub out_of_reach: Vec<(PathBuf, Reason, Option<u64>)>,
    pub left_out: bool,
    pub git_commands: Vec<String>,
    /// Unobserved commands that ended, and those that did not.
    pub commands_ended: usize,
    pub commands_unfinished: usize,
    /// The last sign that its writer was alive.
    pub modified: SystemTime,
    /// Where the last whole record ends.
    pub whole_len: u64,
    file: Arc<File>,
    /// The offset and length of each small content.
    contents: FxHashMap<Digest, (u64, u64)>,
    blobs: FxHashMap<(OsString, Digest), Blob>,
}

impl Preface {
    /// `None` for a log that was cut short before it held anything.
    pub fn read(path: &Path) -> Option<Self> {
        let file = File::open(path).ok()?;
        let mut records = Records::new(&file).ok()?;
        let Record::Header(header) = records.next()? else { return None };
        let coverage = if let Some(Record::Coverage(coverage)) = records.next() {
            coverage
        } else {
            Coverage::default()
        };
        Some(Self { header, coverage })
    }
}

impl Log {
    pub fn read(path: &Path) -> Result<Self, Error> {
        let file = Arc::new(File::open(path).at(path)?);
        let mut log = Self {
            path: path.into(),
            preface: Preface::default(),
            events: Vec::new(),
            context: Vec::new(),
            out_of_reach: Vec::new(),
            left_out: false,
            git_commands: Vec::new(),
            commands_ended: 0,
            commands_unfinished: 0,
            modified: file.metadata().and_then(|metadata| metadata.modified()).at(path)?,
            whole_len: 0,
            file: file.clone(),
            contents: FxHashMap::default(),
            blobs: FxHashMap::default(),
        };
        let mut unsettled = Unsettled::default();
        let mut records = Records::new(&file).at(path)?;
        while let Some(record) = records.next() {
            if let Record::Content { digest, len } = record {
                let Some(offset) = records.skip(len) else { break };
                log.contents.insert(digest, (offset, len));
            } else {
                log.take_in(record, &mut unsettled);
            }
            log.whole_len = records.position;
        }
        let provisional = unsettled.provisional.into_values().map(Event::Provisional);
        let last = provisional.chain(unsettled.touches.into_values().map(Event::Touch));
        log.events.extend(last.map(|event| (log.whole_len, event)));
        Ok(log)
    }

    fn take_in(&mut self, record: Record, unsettled: &mut Unsettled) {
        let offset = self.whole_len;
        match record {
            Record::Header(header) => self.preface.header = header,
            Record::Coverage(coverage) => self.preface.coverage = coverage,
            Record::Content { .. } => {}
            Record::Blob { path, digest, blob } => drop(self.blobs.insert((path, digest), blob)),
            Record::Touch(touch) => drop(unsettled.touches.insert(touch.path.clone(), touch)),
            Record::Provisional(change) => drop(unsettled.provisional.insert(change.path.clone(), change)),
            Record::Change(change) => {
                unsettled.provisional.remove(&change.path);
                let prefix = unsettled.touches.remove(&change.path).and_then(|touch| touch.prefix);
                if change.before != change.after {
                    self.events.push((offset, Event::Change { change, prefix }));
                }
            }
            Record::Rename(rename) => self.events.push((offset, Event::Rename(rename))),
            Record::RenameFailed(from) => {
                let is_it =
                    |(_, event): &(u64, Event)| matches!(event, Event::Rename(rename) if rename.from == from);
                if let Some(index) = self.events.iter().rposition(is_it) {
                    self.events.remove(index);
                }
            }
            Record::Discard(directory) => {
                let is_kept = |path: &OsString| !Path::new(path).starts_with(&directory);
                self.events.retain(
                    |(_, event)| !matches!(event, Event::Change { change, .. } if !is_kept(&change.path)),
                );
                unsettled.touches.retain(|path, _| is_kept(path));
            }
            Record::Context { path, entry } => self.context.push((path.into(), entry)),
            Record::OutOfReach { path, reason } => self.out_of_reach.push((path.into(), reason, None)),
            Record::Lost { path, len, reason } => self.out_of_reach.push((path.into(), reason, Some(len))),
            Record::LeftOut => self.left_out = true,
            Record::GitCommand(command) => self.git_commands.push(command),
            Record::CommandBegan => self.commands_unfinished += 1,
            Record::CommandEnded => {
                self.commands_unfinished = self.commands_unfinished.saturating_sub(1);
                self.commands_ended += 1;
                unsettled.provisional.clear();
            }
        }
    }

    /// `None` if this log does not hold the entry's content.
    pub fn version(&self, path: &Path, entry: Entry) -> Option<Version> {
        let bare = Version::bare(entry);
        let Some(digest) = entry.digest() else { return Some(bare) };
        if let Some(&(offset, len)) = self.contents.get(&digest) {
            let extent = Extent { len, ..bare.extent };
            return Some(Version { extent, source: Source::Packed(self.file.clone(), offset), ..bare });
        }
        let blob = self.blobs.get(&(path.into(), digest))?;
        let file = Some(self.path.with_file_name(&blob.file)).filter(|file| file.exists())?;
        Some(Version { extent: blob.extent, source: Source::Blob(file), ..bare })
    }
}

#[derive(Default)]
struct Unsettled {
    touches: FxHashMap<OsString, Touch>,
    provisional: FxHashMap<OsString, Change>,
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
        self.advance(len)?;
        let mut bytes = vec![0; len as usize];
        self.reader.read_exact(&mut bytes).ok()?;
        Some(bytes)
    }

    fn skip(&mut self, len: u64) -> Option<u64> {
        let offset = self.advance(len)?;
        self.reader.seek_relative(len as i64).ok()?;
        Some(offset)
    }

    /// A length that runs past the end is never trusted, and ends the reading.
    fn advance(&mut self, len: u64) -> Option<u64> {
        let offset = self.position;
        self.position = offset.saturating_add(len);
        (self.position <= self.end).then_some(offset)
    }
}
