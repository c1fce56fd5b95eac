//! One open session.

use std::{
    collections::BTreeMap,
    collections::HashMap,
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use jiff::Timestamp;
use nur_model::{Charge, Message, MissCause, Purpose};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{
    Change, Error, Head, Setup, Spend, VERSION,
    files::{Files, HEAD, JOURNAL, PRECOMPACT_HEAD},
    log::Log,
    record::{Checkpoint, Facts, Record, Subagent},
    replay::{self, State},
};

/// A moment in a session that it can be rewound to. It stays valid across resumes and in forks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Mark(u64);

/// A session that this process alone may write. Nothing is on disk until its first message.
///
/// When a write fails, a message or a change of context is refused and leaves no trace. Anything
/// else takes effect, and goes to disk with the next write that succeeds.
#[derive(Debug)]
pub struct Journal {
    files: Files,
    log: Log,
    state: State,
    was_left_open: bool,
}

impl Journal {
    pub(crate) fn new(files: Files) -> Self {
        Self { files, log: Log::default(), state: State::default(), was_left_open: false }
    }

    pub(crate) fn open(files: Files) -> Result<Self, Error> {
        let log = Log::open(&files)?;
        let state = replay::load(&files.path(JOURNAL), None)?;
        let was_left_open = Head::stored(&files).is_some_and(|head| head.pid.is_some());
        let journal = Self { files, log, state, was_left_open };
        journal.publish_head();
        Ok(journal)
    }

    pub fn id(&self) -> &str {
        &self.files.id
    }

    /// Where the head is, or will be.
    pub fn head_path(&self) -> PathBuf {
        self.files.path(HEAD)
    }

    pub fn head(&self) -> Head {
        Head::of(self.id(), &self.state)
    }

    /// Whether the session is on disk, and so can be resumed.
    pub fn is_stored(&self) -> bool {
        self.log.exists()
    }

    /// Whether the last process that had this session died without closing it. True only once.
    pub fn take_crash(&mut self) -> bool {
        std::mem::take(&mut self.was_left_open)
    }

    /// How many lines could not be read when the session was resumed. Torn ones do not count.
    pub fn damaged_lines(&self) -> usize {
        self.state.damaged
    }

    /// The live context.
    pub fn messages(&self) -> &[Arc<Message>] {
        &self.state.messages
    }

    /// How many of the live messages came through a compaction or its undoing. Their token counts
    /// describe a context that is gone, and so did their signatures, which [`Self::messages`] omits.
    pub fn carried_over(&self) -> usize {
        self.state.facts.carried_over
    }

    pub fn append(&mut self, message: Arc<Message>) -> Result<(), Error> {
        let is_first = self.state.facts.prompts == 0;
        let offset = self.log.end();
        let record = Record::Message { at: Timestamp::now(), message };
        self.all_or_nothing(|log| log.queue(&record))?;
        self.state.apply(offset, record);
        if is_first {
            self.publish_head();
        }
        Ok(())
    }

    /// Keeps a subagent's message for exports. It enters no context.
    pub fn append_for(&mut self, subagent: Subagent, message: Arc<Message>) -> Result<(), Error> {
        let record = Record::Staged { message, subagent: Some(subagent), at: Some(Timestamp::now()) };
        self.all_or_nothing(|log| log.queue(&record)).map(drop)
    }

    pub fn setup(&self) -> Option<&Arc<Setup>> {
        self.state.setup.as_ref()
    }

    /// Fixes the system prompt and the tools. A different setup loses the provider's cache.
    pub fn set_setup(&mut self, setup: Arc<Setup>) -> Result<(), Error> {
        if self.setup() == Some(&setup) { Ok(()) } else { self.record(Record::Setup(setup)) }
    }

    /// A small named piece of state, such as the task list.
    pub fn value<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        T::deserialize(self.state.facts.values.get(name)?).ok()
    }

    /// Writes nothing if the value is unchanged. Every checkpoint repeats the values.
    pub fn set_value(&mut self, name: &str, value: &impl Serialize) -> Result<(), Error> {
        let value = serde_json::to_value(value).map_err(|error| self.failure(error.into()))?;
        if self.state.facts.values.get(name) == Some(&value) {
            return Ok(());
        }
        self.record(Record::Value { name: name.into(), value })
    }

    /// Of every request so far, earlier runs included. No rewind takes it back.
    pub fn spend(&self) -> Spend {
        self.state.facts.total_spend()
    }

    pub fn spend_on(&self, purpose: Purpose) -> Spend {
        self.state.facts.spend.get(purpose.as_str()).copied().unwrap_or_default()
    }

    /// What the provider's cache missed, by cause.
    pub fn cache_misses(&self) -> BTreeMap<MissCause, Spend> {
        self.state.facts.cache_misses.clone()
    }

    pub fn add_request(&mut self, purpose: Purpose, model: &str, charge: &Charge) -> Result<(), Error> {
        self.record(Record::Request {
            purpose: purpose.as_str().into(),
            model: model.into(),
            usage: charge.usage,
            cost_usd: charge.cost_usd,
            cache_miss: charge.cache_miss,
        })
    }

    /// Files the session under another directory.
    pub fn move_to(&mut self, cwd: &Path) -> Result<(), Error> {
        if self.state.facts.cwd == cwd.to_string_lossy() { Ok(()) } else { self.begin(cwd, None) }
    }

    /// Replaces the live context. Messages that are the same `Arc` as before are not stored again.
    pub fn compact(&mut self, messages: Vec<Arc<Message>>) -> Result<(), Error> {
        let before = self.head();
        let stored: HashMap<_, _> =
            self.stored_messages().map(|(at, message)| (Arc::as_ptr(message), at)).collect();
        let messages =
            messages.into_iter().map(|message| (stored.get(&Arc::as_ptr(&message)).copied(), message));
        self.checkpoint(Change::Compaction, messages.collect(), self.state.facts.clone())?;
        before.write(&self.files, PRECOMPACT_HEAD).map_err(Error::writing(&self.files.path(PRECOMPACT_HEAD)))
    }

    /// Brings back what the last compaction replaced, and keeps all that was said since.
    /// Returns whether there was one.
    pub fn undo_compaction(&mut self) -> Result<bool, Error> {
        let Some(compaction) = self.state.facts.compaction else { return Ok(false) };
        let before = replay::load(&self.files.path(JOURNAL), Some(compaction))?;
        let since = self.stored_messages().filter(|(offset, _)| *offset > compaction);
        let messages = (before.offsets.into_iter().map(Some).zip(before.messages))
            .chain(since.map(|(offset, message)| (Some(offset), message.clone())));
        let facts = Facts { compaction: before.facts.compaction, ..self.state.facts.clone() };
        self.checkpoint(Change::CompactionUndone, messages.collect(), facts)?;
        Ok(true)
    }

    /// The moment of the last compaction or rewind. Since then, the context has only grown.
    pub fn context_start(&self) -> Mark {
        Mark(self.state.context_start)
    }

    /// The present moment.
    pub fn mark(&self) -> Mark {
        Mark(self.log.end())
    }

    /// The prompts in the live context, each with the moment just before it.
    pub fn prompts(&self) -> impl Iterator<Item = (Mark, &Arc<Message>)> {
        self.stored_messages()
            .filter(|(_, message)| message.is_prompt())
            .map(|(at, message)| (Mark(at), message))
    }

    /// Makes the context and the values what they were at `mark`, even if it has been compacted away.
    pub fn rewind(&mut self, mark: Mark) -> Result<(), Error> {
        if !self.is_stored() {
            return Ok(());
        }
        let then = replay::load(&self.files.path(JOURNAL), Some(mark.0))?;
        let Facts { values, compaction, carried_over, .. } = then.facts;
        let messages = then.offsets.into_iter().map(Some).zip(then.messages).collect();
        self.checkpoint(
            Change::Rewind,
            messages,
            Facts { values, compaction, carried_over, ..self.state.facts.clone() },
        )
    }

    /// Brings the head up to date, for the end of a prompt. Dropping the journal does so too.
    pub fn save(&mut self) -> Result<(), Error> {
        if !self.is_stored() {
            return Ok(());
        }
        self.log.flush(&self.files).map_err(|cause| self.failure(cause))?;
        self.store_open_head().map_err(Error::writing(&self.head_path()))
    }

    pub(crate) fn begin(&mut self, cwd: &Path, forked_from: Option<String>) -> Result<(), Error> {
        let cwd = cwd.to_string_lossy().into();
        self.record(Record::Session { version: VERSION, at: Timestamp::now(), cwd, forked_from })
    }

    fn record(&mut self, record: Record) -> Result<(), Error> {
        let offset = self.log.queue(&record).map_err(|cause| self.failure(cause))?;
        self.state.apply(offset, record);
        if self.is_stored() {
            self.log.flush(&self.files).map_err(|cause| self.failure(cause))
        } else {
            Ok(())
        }
    }

    /// Takes each message with its offset, or `None` for one that is new.
    fn checkpoint(
        &mut self,
        change: Change,
        context: Vec<(Option<u64>, Arc<Message>)>,
        mut facts: Facts,
    ) -> Result<(), Error> {
        if change != Change::Rewind {
            facts.carried_over = context.len();
        }
        let (offsets, context_start) = self.all_or_nothing(|log| {
            let offsets = context.iter().map(|(offset, message)| match offset {
                Some(offset) => Ok(*offset),
                None => log.queue(&Record::Staged { message: message.clone(), subagent: None, at: None }),
            });
            let offsets = offsets.collect::<io::Result<Vec<_>>>()?;
            if change == Change::Compaction {
                facts.compaction = Some(log.end());
            }
            let checkpoint = Checkpoint { change, messages: offsets.clone(), facts: facts.clone() };
            Ok((offsets, log.queue(&Record::Checkpoint(checkpoint.into()))?))
        })?;
        let messages = context.into_iter().map(|(_, message)| message).collect();
        self.state =
            State { facts, setup: self.state.setup.take(), messages, offsets, context_start, damaged: 0 };
        self.state.drop_stale_signatures();
        self.publish_head();
        Ok(())
    }

    fn all_or_nothing<T>(&mut self, queue: impl FnOnce(&mut Log) -> io::Result<T>) -> Result<T, Error> {
        let start = self.log.end();
        queue(&mut self.log).and_then(|value| self.log.flush(&self.files).map(|()| value)).map_err(|cause| {
            self.log.discard_from(start);
            self.failure(cause)
        })
    }

    fn stored_messages(&self) -> impl Iterator<Item = (u64, &Arc<Message>)> {
        self.state.offsets.iter().copied().zip(&self.state.messages)
    }

    fn store_open_head(&self) -> io::Result<()> {
        Head { pid: Some(std::process::id()), ..self.head() }.store(&self.files)
    }

    /// Tells other processes of the session. The head is a cache, so only `save` reports a failure.
    fn publish_head(&self) {
        self.store_open_head().ok();
    }

    fn failure(&self, cause: io::Error) -> Error {
        Error::Write { path: self.files.path(JOURNAL), cause }
    }
}

impl Drop for Journal {
    fn drop(&mut self) {
        if self.is_stored() && self.log.flush(&self.files).is_ok() {
            self.head().store(&self.files).ok();
        }
    }
}
