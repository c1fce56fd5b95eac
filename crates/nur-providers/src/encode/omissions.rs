//! What a provider has refused in a history, and so is left out of it.

use std::{ops::Range, sync::Arc};

use nur_model::{Message, Omission, Origin, UserKind};

/// Each omission, with the places of the messages that it covers.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Omissions(Vec<(Omission, Range<usize>)>);

impl Omissions {
    /// Those that this model's replies record, and those of the request at hand.
    pub(super) fn of(messages: &[Arc<Message>], origin: &Origin, pending: &[Omission]) -> Self {
        let recorded = messages.iter().enumerate().filter_map(|(place, message)| match &**message {
            Message::Assistant(reply) if !reply.omitted.is_empty() && reply.origin == *origin => {
                Some((place, reply.omitted.as_slice()))
            }
            _ => None,
        });
        let mut all = Vec::new();
        for (place, omissions) in recorded.chain([(messages.len(), pending)]) {
            all.extend(omissions.iter().map(|omission| (*omission, span(*omission, &messages[..place]))));
        }
        Self(all)
    }

    fn covers(&self, place: usize, kinds: &[Omission]) -> bool {
        self.0.iter().any(|(omission, span)| kinds.contains(omission) && span.contains(&place))
    }

    pub(super) fn reasoning(&self, place: usize) -> bool {
        self.covers(place, &[Omission::Reasoning])
    }

    pub(super) fn images(&self, place: usize) -> bool {
        self.covers(place, &[Omission::RecentImages, Omission::Images])
    }

    pub(super) fn content(&self, place: usize, message: &Message) -> bool {
        match message {
            Message::Tool(_) => {
                self.covers(place, &[Omission::RecentResults, Omission::Results, Omission::Messages])
            }
            Message::User(user) if matches!(user.kind, UserKind::Instructions | UserKind::Summary) => false,
            Message::User(_) | Message::Assistant(_) => {
                self.covers(place, &[Omission::RecentMessages, Omission::Messages])
            }
        }
    }
}

fn span(omission: Omission, before: &[Arc<Message>]) -> Range<usize> {
    let last_reply =
        before.iter().rposition(|message| matches!(**message, Message::Assistant(_))).unwrap_or(0);
    let prompt = before.iter().rposition(|message| message.is_prompt());
    match omission {
        Omission::Messages => 0..prompt.unwrap_or(0),
        Omission::Reasoning | Omission::Images | Omission::Results => 0..before.len(),
        Omission::RecentImages | Omission::RecentResults => last_reply..before.len(),
        Omission::RecentMessages => {
            last_reply..prompt.filter(|prompt| *prompt >= last_reply).unwrap_or(before.len())
        }
    }
}
