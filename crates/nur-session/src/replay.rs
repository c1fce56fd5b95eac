//! From a journal's bytes to the session that they describe.

use std::{
    fs::File,
    io::{self, BufRead, BufReader},
    os::unix::fs::FileExt,
    path::Path,
    sync::Arc,
};

use nur_model::Message;
use serde::Deserialize;

use crate::{
    Error, Setup, Spend, VERSION,
    record::{CHECKPOINT_START, Checkpoint, Facts, Record},
};

const BLOCK: usize = 64 * 1024;

#[derive(Debug, Default)]
pub(crate) struct State {
    pub(crate) facts: Facts,
    pub(crate) setup: Option<Arc<Setup>>,
    pub(crate) messages: Vec<Arc<Message>>,
    /// Where each of `messages` is stored.
    pub(crate) offsets: Vec<u64>,
    /// The offset of the checkpoint that the live context starts from, or 0.
    pub(crate) context_start: u64,
    /// Lines that were passed over, other than those that a crash cut short.
    pub(crate) damaged: usize,
}

impl State {
    /// Drops the signatures of carried-over messages, which were made for a context that is gone.
    pub(crate) fn drop_stale_signatures(&mut self) {
        for message in self.messages.iter_mut().take(self.facts.carried_over) {
            *message = message.clone().with_new_prefix();
        }
    }

    pub(crate) fn apply(&mut self, offset: u64, record: Record) {
        let facts = &mut self.facts;
        match record {
            Record::Session { at, cwd, forked_from, .. } => {
                if offset == 0 || forked_from.is_some() {
                    facts.created_at = at;
                    facts.forked_from = forked_from;
                }
                facts.updated_at = at;
                facts.cwd = cwd;
            }
            Record::Setup(setup) => {
                facts.setup = Some(offset);
                self.setup = Some(setup);
            }
            Record::Message { at, message } => {
                facts.note_message(at, &message);
                self.messages.push(message);
                self.offsets.push(offset);
            }
            Record::Request { purpose, usage, cost_usd, cache_miss, .. } => {
                *facts.spend.entry(purpose).or_default() += Spend::of_request(usage, cost_usd);
                if let Some(miss) = cache_miss {
                    *facts.cache_misses.entry(miss.cause).or_default() += Spend::of_miss(miss);
                }
            }
            Record::Value { name, value } => {
                facts.values.insert(name, value);
            }
            Record::Staged { .. } => {}
            // A replay starts after the last sound checkpoint.
            Record::Checkpoint(_) => self.damaged += 1,
        }
    }
}

pub(crate) struct Reader {
    file: BufReader<File>,
    position: u64,
    line: Vec<u8>,
}

impl Reader {
    /// Refuses a journal of a newer version.
    pub(crate) fn open(path: &Path) -> Result<Self, Error> {
        let file = File::open(path).map_err(Error::reading(path))?;
        let mut reader = Self { file: BufReader::with_capacity(BLOCK, file), position: 0, line: Vec::new() };
        let first = reader.next_line().map_err(Error::reading(path))?;
        check_version(path, first.unwrap_or_default())?;
        reader.seek(0).map_err(Error::reading(path))?;
        Ok(reader)
    }

    pub(crate) fn position(&self) -> u64 {
        self.position
    }

    pub(crate) fn next_line(&mut self) -> io::Result<Option<&[u8]>> {
        self.line.clear();
        self.position += self.file.read_until(b'\n', &mut self.line)? as u64;
        Ok((!self.line.is_empty()).then_some(&self.line))
    }

    fn seek(&mut self, offset: u64) -> io::Result<()> {
        // A relative seek keeps the buffer, and the messages of a context mostly lie together.
        self.file.seek_relative(offset as i64 - self.position as i64)?;
        self.position = offset;
        Ok(())
    }

    fn record_at(&mut self, offset: u64) -> io::Result<Option<Record>> {
        self.seek(offset)?;
        Ok(self.next_line()?.and_then(|line| serde_json::from_slice(line).ok()))
    }

    /// The session as it was when the journal was `end` bytes long.
    fn replay(&mut self, end: u64) -> io::Result<State> {
        let end = end.min(self.file.get_ref().metadata()?.len());
        let mut state = self.last_checkpoint(end)?;
        while self.position < end {
            let offset = self.position;
            let Some(line) = self.next_line()? else { break };
            match serde_json::from_slice(line.trim_ascii_end()) {
                Ok(record) => state.apply(offset, record),
                Err(error) => state.damaged += usize::from(!error.is_eof()),
            }
        }
        Ok(state)
    }

    /// The state at the last sound checkpoint, with the reader just past it.
    fn last_checkpoint(&mut self, mut end: u64) -> io::Result<State> {
        while let Some(offset) = self.find_checkpoint(end)? {
            if let Some(Record::Checkpoint(checkpoint)) = self.record_at(offset)? {
                let next = self.position;
                if let Some(state) = self.restore(offset, *checkpoint)? {
                    self.seek(next)?;
                    return Ok(state);
                }
            }
            end = offset;
        }
        self.seek(0)?;
        Ok(State::default())
    }

    fn find_checkpoint(&self, mut end: u64) -> io::Result<Option<u64>> {
        let mut block = vec![0; end.min(BLOCK as u64) as usize];
        loop {
            let start = end.saturating_sub(BLOCK as u64);
            let block = &mut block[..(end - start) as usize];
            self.file.get_ref().read_exact_at(block, start)?;
            match memchr::memmem::find_iter(block, CHECKPOINT_START).last() {
                Some(index) => return Ok(Some(start + index as u64 + 1)),
                None if start == 0 => return Ok(None),
                None => end = start + CHECKPOINT_START.len() as u64,
            }
        }
    }

    /// `None` when the checkpoint names a line that is not there, as after an edit by hand.
    fn restore(&mut self, context_start: u64, checkpoint: Checkpoint) -> io::Result<Option<State>> {
        let Checkpoint { messages: offsets, facts, .. } = checkpoint;
        if offsets.iter().chain(&facts.setup).any(|offset| *offset >= context_start) {
            return Ok(None);
        }
        let mut state = State { context_start, ..State::default() };
        if let Some(offset) = facts.setup {
            let Some(Record::Setup(setup)) = self.record_at(offset)? else { return Ok(None) };
            state.setup = Some(setup);
        }
        for offset in &offsets {
            match self.record_at(*offset)? {
                Some(Record::Message { message, .. } | Record::Staged { message, .. }) => {
                    state.messages.push(message)
                }
                _ => return Ok(None),
            }
        }
        state.facts = facts;
        state.offsets = offsets;
        state.drop_stale_signatures();
        Ok(Some(state))
    }
}

/// The session as it was when the journal at `path` was `end` bytes long, or as it is now.
pub(crate) fn load(path: &Path, end: Option<u64>) -> Result<State, Error> {
    Reader::open(path)?.replay(end.unwrap_or(u64::MAX)).map_err(Error::reading(path))
}

/// Looks at `version` alone, since a newer format may have changed all the rest.
pub(crate) fn check_version(path: &Path, json: &[u8]) -> Result<(), Error> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }
    match serde_json::from_slice(json) {
        Ok(Versioned { version }) if version > VERSION => Err(Error::Newer { path: path.into(), version }),
        _ => Ok(()),
    }
}
