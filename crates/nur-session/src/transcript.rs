//! Everything that was said in a session, read one message at a time.

use std::{collections::BTreeMap, sync::Arc};

use nur_model::{Message, UserKind};
use regex::{Regex, RegexBuilder, bytes};
use serde::de::DeserializeOwned;

use crate::{
    Change, Error, Head, Key, Store,
    files::JOURNAL,
    legacy::Legacy,
    record::{Record, title},
    replay::Reader,
    store::Found,
};

const SNIPPET_LEAD_CHARS: usize = 25;

/// One item of a session's whole history, which compaction does not shorten.
#[derive(Clone, Debug, PartialEq)]
pub enum Entry {
    Message(Arc<Message>),
    Change(Change),
}

impl Entry {
    pub fn into_message(self) -> Option<Arc<Message>> {
        if let Self::Message(message) = self { Some(message) } else { None }
    }
}

/// A session that holds the text searched for.
#[derive(Clone, Debug, PartialEq)]
pub struct Hit {
    pub head: Head,
    /// The first match, with a little of what is around it, on one line.
    pub snippet: String,
}

type Records<'a> = Box<dyn Iterator<Item = Result<Record, Error>> + 'a>;

impl Store {
    pub fn transcript(&self, id: &str) -> Result<impl Iterator<Item = Result<Entry, Error>> + use<>, Error> {
        entries(&self.find(id)?, |_| true)
    }

    /// Every message that stands: those that were compacted too, but none that a rewind took back.
    pub fn conversation(&self, id: &str) -> Result<Vec<Arc<Message>>, Error> {
        let found = self.find(id)?;
        if !found.has_journal {
            return Ok(Legacy::read(&found.files)?.transcript());
        }
        let path = found.files.path(JOURNAL);
        let mut reader = Reader::open(&path)?;
        let mut by_offset = BTreeMap::new();
        loop {
            let offset = reader.position();
            let Some(line) = reader.next_line().map_err(Error::reading(&path))? else { break };
            match serde_json::from_slice(line) {
                Ok(Record::Message { message, .. }) => drop(by_offset.insert(offset, message)),
                Ok(Record::Checkpoint(checkpoint)) if checkpoint.change == Change::Rewind => {
                    by_offset.split_off(&checkpoint.messages.iter().max().map_or(0, |newest| newest + 1));
                }
                _ => {}
            }
        }
        Ok(by_offset.into_values().collect())
    }

    /// What a value was last set to, read without opening the session.
    pub(crate) fn last_value<T: DeserializeOwned>(&self, id: &str, key: Key<T>) -> Result<Option<T>, Error> {
        let found = self.find(id)?;
        if !found.has_journal {
            return Ok(None);
        }
        let path = found.files.path(JOURNAL);
        let mut reader = Reader::open(&path)?;
        let mut last = None;
        while let Some(line) = reader.next_line().map_err(Error::reading(&path))? {
            if line.starts_with(br#"{"type":"value""#)
                && let Ok(Record::Value { name, value }) = serde_json::from_slice(line)
                && name == key.name
            {
                last = serde_json::from_value(value).ok();
            }
        }
        Ok(last)
    }

    pub(crate) fn records(&self, id: &str) -> Result<Records<'static>, Error> {
        records(&self.find(id)?, |_| true)
    }

    /// The sessions whose prompts, replies, calls or results hold `text`, in any letter case.
    pub fn search(&self, text: &str) -> Result<Vec<Hit>, Error> {
        // Looking for the text as JSON spells it saves parsing the lines that lack it.
        let json = serde_json::Value::from(text).to_string();
        let in_line =
            bytes::RegexBuilder::new(&regex::escape(&json[1..json.len() - 1])).case_insensitive(true).build();
        let in_text = RegexBuilder::new(&regex::escape(text)).case_insensitive(true).build();
        let in_line = in_line.map_err(|_| Error::QueryTooLong)?;
        let in_text = in_text.map_err(|_| Error::QueryTooLong)?;
        let hits = self.all()?.into_iter().filter_map(|found| {
            let mut entries = entries(&found, |line| in_line.is_match(line)).ok()?.map_while(Result::ok);
            let snippet = entries.find_map(|entry| snippet(&entry, &in_text))?;
            Some(Hit { head: found.head().ok()?, snippet })
        });
        let mut hits: Vec<_> = hits.collect();
        hits.sort_by_key(|hit| std::cmp::Reverse(hit.head.updated_at));
        Ok(hits)
    }
}

fn entries<'a, F: Fn(&[u8]) -> bool + 'a>(
    found: &Found,
    wanted: F,
) -> Result<impl Iterator<Item = Result<Entry, Error>> + use<'a, F>, Error> {
    Ok(records(found, wanted)?.filter_map(|record| match record {
        Ok(Record::Message { message, .. }) => Some(Ok(Entry::Message(message))),
        Ok(Record::Checkpoint(checkpoint)) => Some(Ok(Entry::Change(checkpoint.change))),
        Ok(_) => None,
        Err(error) => Some(Err(error)),
    }))
}

fn records<'a>(found: &Found, wanted: impl Fn(&[u8]) -> bool + 'a) -> Result<Records<'a>, Error> {
    if !found.has_journal {
        let at = found.head()?.created_at;
        let messages = Legacy::read(&found.files)?.transcript().into_iter();
        return Ok(Box::new(messages.map(move |message| Ok(Record::Message { at, message }))));
    }
    let path = found.files.path(JOURNAL);
    let mut reader = Reader::open(&path)?;
    Ok(Box::new(std::iter::from_fn(move || {
        loop {
            let line = match reader.next_line().transpose()? {
                Ok(line) if wanted(line) => line,
                Ok(_) => continue,
                Err(cause) => return Some(Err(Error::reading(&path)(cause))),
            };
            if let Ok(record) = serde_json::from_slice(line) {
                return Some(Ok(record));
            }
        }
    })))
}

fn snippet(entry: &Entry, pattern: &Regex) -> Option<String> {
    let Entry::Message(message) = entry else { return None };
    let mut text = message.text();
    match &**message {
        Message::User(user) if !matches!(user.kind, UserKind::Prompt | UserKind::Steer) => return None,
        Message::Assistant(reply) => text.extend(reply.calls().flat_map(|call| ["\n", &call.arguments])),
        _ => {}
    }
    let start = pattern.find(&text)?.start();
    let lead =
        text[..start].char_indices().rev().take_while(|(_, char)| *char != '\n').take(SNIPPET_LEAD_CHARS);
    Some(title(&text[lead.last().map_or(start, |(index, _)| index)..]))
}
