//! Keeps the rounds that are already encoded, so that a step pays only for what is new.

use std::{
    collections::HashSet,
    sync::{Arc, Weak},
};

use bytes::Bytes;
use nur_catalog::Wire;
use nur_model::{Message, Request, ToolSpec};
use serde_json::{Value, json};

use super::{
    CLOSE, Form, entries, head,
    omissions::Omissions,
    repair::{Block, Repairer, Round, Speaker},
};
use crate::dialect::{Caching, Dialect, Feature};

/// Rounds are gathered into blocks of about this size, which are shared and never copied again.
const BLOCK: usize = 32 * 1024;
/// Room for a session and all its subagents.
const MAX_HISTORIES: usize = 16;

pub(crate) struct Body {
    /// The first is the head, up to the bracket that opens the history.
    pub(crate) chunks: Vec<Bytes>,
    /// The entries after the last reply, and the closing brackets, if that reply is sent back as
    /// the server made it.
    pub(crate) after_reply: Option<Bytes>,
    /// The size of the prompt's plain text, without images, reasoning and markup.
    pub(crate) text_bytes: usize,
}

/// Makes the bodies of one dialect.
pub(crate) struct Encoder {
    dialect: Arc<Dialect>,
    /// One for each conversation under way, the most recently used last.
    histories: Vec<EncodedHistory>,
}

impl Encoder {
    pub(crate) fn new(dialect: Dialect) -> Self {
        Self { dialect: Arc::new(dialect), histories: Vec::new() }
    }

    pub(crate) fn dialect(&self) -> &Arc<Dialect> {
        &self.dialect
    }

    pub(crate) fn body(&mut self, request: &Request<'_>, form: Form) -> Body {
        let omissions = Omissions::of(request.messages, &self.dialect.origin(), &self.dialect.omitted);
        let known =
            self.histories.iter().rposition(|known| known.omissions == omissions && known.starts(request));
        let mut history = match known {
            Some(index) => self.histories.remove(index),
            None => {
                self.histories.retain(EncodedHistory::is_live);
                self.histories.drain(..self.histories.len().saturating_sub(MAX_HISTORIES - 1));
                EncodedHistory::new(&self.dialect, request, omissions, form)
            }
        };
        let body = history.extend(&self.dialect, request, form);
        self.histories.push(history);
        body
    }
}

fn is_reply(message: &Message) -> bool {
    matches!(message, Message::Assistant(_))
}

struct EncodedHistory {
    system: String,
    tools: Vec<ToolSpec>,
    omissions: Omissions,
    form: Form,
    head: Bytes,
    /// The messages of the rounds that are over.
    source: Vec<Weak<Message>>,
    ids: HashSet<String>,
    blocks: Vec<Bytes>,
    tail: Tail,
}

/// What follows the full blocks.
#[derive(Clone, Default)]
struct Tail {
    bytes: Vec<u8>,
    needs_comma: bool,
    last_speaker: Option<Speaker>,
    /// The last entry was a result or a message of the user's.
    awaits_reply: bool,
    text_bytes: usize,
}

impl EncodedHistory {
    fn new(dialect: &Dialect, request: &Request<'_>, omissions: Omissions, form: Form) -> Self {
        let head = head(dialect, request, form);
        let tail =
            Tail { needs_comma: !head.ends_with(b"["), text_bytes: request.system.len(), ..Tail::default() };
        Self {
            system: request.system.into(),
            tools: request.tools.into(),
            omissions,
            form,
            head: head.into(),
            source: Vec::new(),
            ids: HashSet::new(),
            blocks: Vec::new(),
            tail,
        }
    }

    fn is_live(&self) -> bool {
        self.source.iter().all(|message| message.strong_count() > 0)
    }

    /// Whether the request begins with these very rounds.
    fn starts(&self, request: &Request<'_>) -> bool {
        let same = |(ours, theirs): (&Weak<Message>, &Arc<Message>)| ours.as_ptr() == Arc::as_ptr(theirs);
        let next = request.messages.get(self.source.len());
        (self.source.is_empty() || next.is_some_and(|next| is_reply(next)))
            && self.source.iter().zip(request.messages).all(same)
            && self.system == request.system
            && self.tools == request.tools
    }

    fn repair<'a>(&self, dialect: &Dialect, messages: &'a [Arc<Message>]) -> Round<'a> {
        Repairer { dialect, omissions: &self.omissions, earlier_ids: &self.ids }
            .round(messages, self.source.len())
    }

    fn extend(&mut self, dialect: &Dialect, request: &Request<'_>, form: Form) -> Body {
        if std::mem::replace(&mut self.form, form) != form {
            self.head = head(dialect, request, form).into();
        }
        let mut rounds = request.messages[self.source.len()..].chunk_by(|_, next| !is_reply(next));
        let last = rounds.next_back().unwrap_or_default();
        for messages in rounds {
            let round = self.repair(dialect, messages);
            self.tail.write(dialect, &round, None);
            self.ids.extend(round.results.into_iter().map(|result| result.id));
            self.source.extend(messages.iter().map(Arc::downgrade));
            if self.tail.bytes.len() >= BLOCK {
                self.blocks.push(std::mem::take(&mut self.tail.bytes).into_boxed_slice().into());
            }
        }
        let mut round = self.repair(dialect, last);
        // Some servers would take the model's last words for a prefill, and others refuse them.
        if round.last_speaker().or(self.tail.last_speaker) != Some(Speaker::User) {
            round.said = go_on().said;
        }
        let marker = (dialect.caching() == Caching::Markers).then(|| form.cache_marker());
        let mut tail = self.tail.clone();
        let reply_end = tail.write(dialect, &round, marker);
        tail.bytes.extend_from_slice(CLOSE);
        let bytes = Bytes::from(tail.bytes);
        let is_continuable = round.is_verbatim && !round.pieces.is_empty();
        Body {
            after_reply: is_continuable.then(|| bytes.slice(reply_end + ",".len()..)),
            chunks: [self.head.clone()]
                .into_iter()
                .chain(self.blocks.iter().cloned())
                .chain([bytes])
                .collect(),
            text_bytes: tail.text_bytes,
        }
    }
}

impl Tail {
    /// Puts the marker on the round's last block, and returns where its reply ends.
    fn write(&mut self, dialect: &Dialect, round: &Round<'_>, marker: Option<Value>) -> usize {
        if self.last_speaker != Some(Speaker::User) && !round.pieces.is_empty() {
            self.write(dialect, &go_on(), None);
        }
        let [reply, mut answers] = entries(dialect, round);
        for entry in &reply {
            self.push(entry);
            self.awaits_reply = false;
        }
        let reply_end = self.bytes.len();
        let last_block =
            answers.last_mut().and_then(|entry| entry.get_mut("content")?.as_array_mut()?.last_mut());
        if let Some((block, marker)) = last_block.zip(marker) {
            block["cache_control"] = marker;
        }
        let must_alternate = dialect.wire == Wire::Chat && !dialect.takes(Feature::UserOutOfTurn);
        for entry in &answers {
            if must_alternate && self.awaits_reply && entry["role"] == "user" {
                self.push(&json!({ "role": "assistant", "content": "Noted." }));
            }
            self.push(entry);
            self.awaits_reply = true;
        }
        self.last_speaker = round.last_speaker().or(self.last_speaker);
        self.text_bytes += round.text_bytes();
        reply_end
    }

    fn push(&mut self, entry: &Value) {
        if std::mem::replace(&mut self.needs_comma, true) {
            self.bytes.push(b',');
        }
        serde_json::to_writer(&mut self.bytes, entry).expect("a value can be written to memory");
    }
}

/// Said for the user where an API needs them to speak and the history has them silent.
fn go_on() -> Round<'static> {
    Round { said: vec![vec![Block::Text("Continue.")]], ..Round::default() }
}
