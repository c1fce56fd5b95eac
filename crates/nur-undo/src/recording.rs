use std::{
    collections::{BTreeMap, HashSet},
    fs,
    path::PathBuf,
    time::SystemTime,
};

use crate::{
    Error, Label, Options, Reason,
    entry::{Entry, Version},
    head,
    log::{Change, Header, Record, Writer},
    store::Store,
};

/// One prompt's log, which is only kept if there is something in it to tell.
#[derive(Debug)]
pub(crate) struct Recording {
    pub options: Options,
    label: Label,
    pub started: SystemTime,
    log: Option<Writer>,
    /// The first and last state of each path.
    net: BTreeMap<PathBuf, (Entry, Entry)>,
    out_of_reach: HashSet<PathBuf>,
    /// Commands that have begun, and whose changes are not in the log.
    pub unfinished: usize,
    trimmed_at: u64,
}

impl Recording {
    pub(crate) fn new(options: Options, label: Label) -> Self {
        let (net, out_of_reach) = Default::default();
        Self {
            options,
            label,
            started: SystemTime::now(),
            log: None,
            net,
            out_of_reach,
            unfinished: 0,
            trimmed_at: 0,
        }
    }

    /// A log that a write has failed on may be torn, so the next write starts another.
    pub(crate) fn write(
        &mut self,
        write: impl FnOnce(&mut Writer) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let mut log = self.log.take().map_or_else(|| self.create(), Ok)?;
        write(&mut log)?;
        self.log = Some(log);
        Ok(())
    }

    pub(crate) fn changed_files(&self) -> Vec<PathBuf> {
        let is_file = |entry: &Entry| entry.digest().is_some();
        let net = self.net.iter();
        net.filter(|(_, (before, after))| before != after && (is_file(before) || is_file(after)))
            .map(|(path, _)| path.clone())
            .collect()
    }

    fn create(&self) -> Result<Writer, Error> {
        let store = Store::new(&self.options);
        store.create()?;
        let head = head::position(&self.options.root);
        Writer::create(
            store.new_path("prompt"),
            Header { labels: vec![self.label.clone()], reverts: Vec::new(), head },
        )
    }

    fn len(&self) -> u64 {
        self.log.as_ref().map_or(0, |log| log.len)
    }

    pub(crate) fn record(
        &mut self,
        path: PathBuf,
        versions: Result<(Version, Version), Reason>,
        during_command: bool,
    ) -> Result<(), Error> {
        let (before, after) = match versions {
            Ok(versions) => versions,
            Err(reason) => return self.skip(path, reason),
        };
        if before.entry == after.entry {
            return Ok(());
        }
        self.net.entry(path.clone()).or_insert((before.entry, after.entry)).1 = after.entry;
        if self.len() + before.bytes.len() as u64 > self.options.share_bytes() {
            return self.skip(path, Reason::StoreFull);
        }
        let change = Change { path: path.into(), before: before.entry, after: after.entry, during_command };
        self.save(&before, &after, &Record::Change(change))
    }

    /// Half of the log's room is kept for what is final.
    pub(crate) fn glimpse(
        &mut self,
        path: PathBuf,
        (before, after): (Version, Version),
    ) -> Result<(), Error> {
        if self.len() + (before.bytes.len() + after.bytes.len()) as u64 > self.options.share_bytes() / 2 {
            return Ok(());
        }
        let change =
            Change { path: path.into(), before: before.entry, after: after.entry, during_command: true };
        self.save(&before, &after, &Record::Glimpsed(change))
    }

    fn save(&mut self, before: &Version, after: &Version, record: &Record) -> Result<(), Error> {
        self.write(|log| {
            log.save(before)?;
            // Only a merge needs the later content, and there is no merging into a file that was not there.
            if before.entry != Entry::Absent {
                log.save(after)?;
            }
            log.write(record)
        })
    }

    fn skip(&mut self, path: PathBuf, reason: Reason) -> Result<(), Error> {
        if !self.out_of_reach.insert(path.clone()) {
            return Ok(());
        }
        self.write(|log| log.write(&Record::OutOfReach { path: path.into(), reason }))
    }

    pub(crate) fn flush(&mut self) -> Result<(), Error> {
        self.write(Writer::flush)?;
        if self.len() > self.trimmed_at + self.options.max_store_bytes / 256 {
            self.trimmed_at = self.len();
            Store::new(&self.options).trim()?;
        }
        Ok(())
    }
}

impl Drop for Recording {
    fn drop(&mut self) {
        let unchanged = self.net.values().all(|(before, after)| before == after);
        if let Some(log) = self.log.take()
            && unchanged
            && self.out_of_reach.is_empty()
            && self.unfinished == 0
        {
            let _ = fs::remove_file(&log.path);
        }
    }
}
