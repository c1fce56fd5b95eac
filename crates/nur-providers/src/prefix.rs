use std::{
    hash::{DefaultHasher, Hasher},
    sync::{Arc, Weak},
};

use nur_model::Message;

/// The messages of a request, by identity, so that a later request can be seen to extend it.
pub(crate) struct Prefix {
    len: usize,
    hash: u64,
    /// Keeps its address from being used again.
    last: Weak<Message>,
}

impl Prefix {
    pub(crate) fn of(messages: &[Arc<Message>]) -> Self {
        Self {
            len: messages.len(),
            hash: hash(messages),
            last: messages.last().map(Arc::downgrade).unwrap_or_default(),
        }
    }

    /// What follows it in these messages, if they start with it.
    pub(crate) fn rest<'a>(&self, messages: &'a [Arc<Message>]) -> Option<&'a [Arc<Message>]> {
        let (start, rest) = messages.split_at_checked(self.len)?;
        (self.ends_in(start) && hash(start) == self.hash).then_some(rest)
    }

    /// Whether its last message is among these, whatever became of those before it.
    pub(crate) fn ends_in(&self, messages: &[Arc<Message>]) -> bool {
        messages.iter().rev().any(|message| Arc::as_ptr(message) == self.last.as_ptr())
    }
}

fn hash(messages: &[Arc<Message>]) -> u64 {
    let mut hasher = DefaultHasher::new();
    for message in messages {
        hasher.write_usize(Arc::as_ptr(message).addr());
    }
    hasher.finish()
}
