//! The rounds that are already encoded, so that a step pays only for what is new.

use std::{
    collections::HashSet,
    sync::{Arc, Weak},
};

use bytes::Bytes;
use nur_model::{Message, Request, ToolSpec};

use super::{
    CLOSE, entries, head,
    repair::{Block, Round, Speaker},
};
use crate::dialect::Dialect;

/// Rounds are gathered into blocks of about this size, which are shared and never copied again.
const BLOCK: usize = 32 * 1024;
/// Room for a session and all its subagents.
const MAX_TRANSCRIPTS: usize = 16;

pub(crate) struct Body {
    pub(crate) chunks: Vec<Bytes>,
    /// The size of the prompt's plain text, without images, reasoning and markup.
    pub(crate) text_bytes: usize,
}

/// One transcript for each conversation under way, the most recently used last.
#[derive(Default)]
pub(crate) struct Transcripts {
    live: Vec<Transcript>,
}

impl Transcripts {
    pub(crate) fn body(&mut self, dialect: &Dialect, request: &Request<'_>) -> Body {
        let mut transcript = match self.live.iter().rposition(|transcript| transcript.starts(request)) {
            Some(index) => self.live.remove(index),
            None => {
                self.live.retain(Transcript::is_live);
                self.live.drain(..self.live.len().saturating_sub(MAX_TRANSCRIPTS - 1));
                Transcript::new(dialect, request)
            }
        };
        let body = transcript.extend(dialect, request.messages);
        self.live.push(transcript);
        body
    }
}

fn is_reply(message: &Message) -> bool {
    matches!(message, Message::Assistant(_))
}

struct Transcript {
    system: String,
    tools: Vec<ToolSpec>,
    /// The messages of the rounds that are over.
    source: Vec<Weak<Message>>,
    ids: HashSet<String>,
    blocks: Vec<Bytes>,
    tail: Tail,
}

/// What follows the full blocks.
#[derive(Clone)]
struct Tail {
    bytes: Vec<u8>,
    needs_comma: bool,
    last_speaker: Option<Speaker>,
    text_bytes: usize,
}

impl Transcript {
    fn new(dialect: &Dialect, request: &Request<'_>) -> Self {
        let (head, needs_comma) = head(dialect, request);
        let text_bytes = request.system.len();
        Self {
            system: request.system.into(),
            tools: request.tools.into(),
            source: Vec::new(),
            ids: HashSet::new(),
            blocks: vec![head.into()],
            tail: Tail { bytes: Vec::new(), needs_comma, last_speaker: None, text_bytes },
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

    fn extend(&mut self, dialect: &Dialect, messages: &[Arc<Message>]) -> Body {
        let mut rounds = messages[self.source.len()..].chunk_by(|_, next| !is_reply(next));
        let last = rounds.next_back().unwrap_or_default();
        for messages in rounds {
            let round = Round::repair(dialect, messages, &self.ids);
            self.tail.write(dialect, &round);
            self.ids.extend(round.results.into_iter().map(|result| result.id));
            self.source.extend(messages.iter().map(Arc::downgrade));
            if self.tail.bytes.len() >= BLOCK {
                self.blocks.push(std::mem::take(&mut self.tail.bytes).into_boxed_slice().into());
            }
        }
        let round = Round::repair(dialect, last, &self.ids);
        let mut tail = self.tail.clone();
        tail.write(dialect, &round);
        // Some servers would take the model's last words for a prefill, and others refuse them.
        if tail.last_speaker != Some(Speaker::User) {
            tail.write(dialect, &go_on());
        }
        tail.bytes.extend_from_slice(CLOSE);
        let chunks = self.blocks.iter().cloned().chain([tail.bytes.into()]).collect();
        Body { chunks, text_bytes: tail.text_bytes }
    }
}

impl Tail {
    fn write(&mut self, dialect: &Dialect, round: &Round<'_>) {
        if self.last_speaker != Some(Speaker::User) && !round.pieces.is_empty() {
            self.write(dialect, &go_on());
        }
        for entry in entries(dialect, round) {
            if std::mem::replace(&mut self.needs_comma, true) {
                self.bytes.push(b',');
            }
            serde_json::to_writer(&mut self.bytes, &entry).expect("a value can be written to memory");
        }
        self.last_speaker = round.last_speaker().or(self.last_speaker);
        self.text_bytes += round.text_bytes();
    }
}

/// Said for the user where an API needs them to speak and the history has them silent.
fn go_on() -> Round<'static> {
    Round { said: vec![vec![Block::Text("Continue.")]], ..Round::default() }
}
