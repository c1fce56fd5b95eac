//! Makes one round of any history into one that every vendor accepts.

use std::{
    borrow::Cow,
    collections::{HashMap, HashSet, VecDeque},
    sync::Arc,
};

use nur_model::{Content, Image, Message, Part, Reply, ToolCall, ToolResult};
use serde_json::{Map, Value};

use super::names::{ID_LENGTH, derived_id, is_plain, portable_name};
use crate::{Wire, catalog::Quirk, dialect::Dialect};

const NO_RESULT: &str = "The call was interrupted, and its outcome is unknown.";
const NO_OUTPUT: &str = "(no output)";
const NO_IMAGES: &str = "[An image was left out, because this model does not take it.]";
const MAX_FOREIGN_ID: usize = 40;

/// A reply, a result for each of its calls, and then what was said in the user's role.
#[derive(Default)]
pub(super) struct Round<'a> {
    pub(super) pieces: Vec<Piece<'a>>,
    pub(super) results: Vec<Outcome<'a>>,
    pub(super) said: Vec<Vec<Block<'a>>>,
}

/// A part of a reply. Only a model's own reply keeps its reasoning and its `raw` data.
pub(super) enum Piece<'a> {
    Text { text: &'a str, raw: Option<&'a Value> },
    Reasoning { text: &'a str, raw: Option<&'a Value> },
    Call(Call<'a>),
}

pub(super) struct Call<'a> {
    pub(super) id: String,
    pub(super) name: Cow<'a, str>,
    /// Always a JSON object.
    pub(super) arguments: &'a str,
    pub(super) raw: Option<&'a Value>,
}

pub(super) struct Outcome<'a> {
    pub(super) id: String,
    /// Never blank.
    pub(super) text: String,
    pub(super) images: Vec<&'a Image>,
    pub(super) is_error: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Block<'a> {
    /// Never blank.
    Text(&'a str),
    Image(&'a Image),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Speaker {
    User,
    Model,
}

impl<'a> Round<'a> {
    /// Only the first message may be a reply. A result that answers none of its calls is dropped.
    pub(super) fn repair(
        dialect: &Dialect,
        messages: &'a [Arc<Message>],
        earlier_ids: &HashSet<String>,
    ) -> Self {
        let mut round = Self::default();
        let mut results: HashMap<&str, VecDeque<Outcome<'a>>> = HashMap::new();
        for message in messages {
            let with_images = dialect.takes_images_of(message);
            match &**message {
                Message::User(user) => round.said.push(blocks(&user.content, with_images)),
                Message::Tool(result) => {
                    results.entry(&result.call_id).or_default().push_back(outcome(result, with_images))
                }
                Message::Assistant(_) => {}
            }
        }
        round.said.retain(|blocks| !blocks.is_empty());
        if let Some(Message::Assistant(reply)) = messages.first().map(|message| &**message) {
            round.add_reply(dialect, reply, dialect.takes_reasoning_of(&messages[0]), results, earlier_ids);
        }
        round
    }

    fn add_reply(
        &mut self,
        dialect: &Dialect,
        reply: &'a Reply,
        own: bool,
        mut results: HashMap<&str, VecDeque<Outcome<'a>>>,
        earlier_ids: &HashSet<String>,
    ) {
        let own_raw = |raw: &'a Option<Value>| raw.as_ref().filter(|_| own);
        let mut ids = HashSet::new();
        for part in &reply.parts {
            match part {
                Part::Text { text, raw } if !text.trim().is_empty() => {
                    self.pieces.push(Piece::Text { text, raw: own_raw(raw) });
                }
                Part::Reasoning { text, raw } if own => {
                    self.pieces.push(Piece::Reasoning { text, raw: raw.as_ref() });
                }
                Part::ToolCall(call) => {
                    let id = call_id(dialect, call, own, earlier_ids, &ids);
                    ids.insert(id.clone());
                    let result = results.get_mut(call.id.as_str()).and_then(VecDeque::pop_front);
                    self.results.push(Outcome { id: id.clone(), ..result.unwrap_or_else(interrupted) });
                    let valid = serde_json::from_str::<Map<String, Value>>(&call.arguments).is_ok();
                    let arguments = if valid { &call.arguments } else { "{}" };
                    let name = portable_name(&call.name);
                    self.pieces.push(Piece::Call(Call { id, name, arguments, raw: own_raw(&call.raw) }));
                }
                Part::Text { .. } | Part::Reasoning { .. } => {}
            }
        }
        // Reasoning is valid only with what it led to.
        while let Some(Piece::Reasoning { .. }) = self.pieces.last() {
            self.pieces.pop();
        }
    }

    pub(super) fn calls(&self) -> impl Iterator<Item = &Call<'a>> {
        self.pieces.iter().filter_map(|piece| if let Piece::Call(call) = piece { Some(call) } else { None })
    }

    pub(super) fn last_speaker(&self) -> Option<Speaker> {
        let user = !self.results.is_empty() || !self.said.is_empty();
        if user { Some(Speaker::User) } else { self.pieces.last().map(|_| Speaker::Model) }
    }

    /// The bytes that every server must count as part of the prompt.
    pub(super) fn text_bytes(&self) -> usize {
        let piece = |piece: &Piece<'_>| match piece {
            Piece::Text { text, .. } => text.len(),
            Piece::Call(call) => call.arguments.len(),
            Piece::Reasoning { .. } => 0,
        };
        let block = |block: &Block<'_>| if let Block::Text(text) = block { text.len() } else { 0 };
        let results = self.results.iter().map(|result| result.text.len());
        self.pieces.iter().map(piece).chain(results).chain(self.said.iter().flatten().map(block)).sum()
    }
}

/// The call's own id wherever the server can take it, else one that is derived from it.
fn call_id(
    dialect: &Dialect,
    call: &ToolCall,
    own: bool,
    earlier: &HashSet<String>,
    in_reply: &HashSet<String>,
) -> String {
    let portable = |id: &str| match dialect.has(Quirk::NineCharacterIds) {
        true => id.len() == ID_LENGTH && id.chars().all(|c| c.is_ascii_alphanumeric()),
        false => id.len() <= MAX_FOREIGN_ID && id.chars().all(is_plain),
    };
    // Some Chat Completions servers number their calls afresh in each reply.
    let may_repeat = own && dialect.options.wire == Wire::Chat;
    let unused = |id: &str| !in_reply.contains(id) && (may_repeat || !earlier.contains(id));
    if !call.id.is_empty() && (own || portable(&call.id)) && unused(&call.id) {
        return call.id.clone();
    }
    let mut id = derived_id(&format!("{} {}", call.id, earlier.len() + in_reply.len()));
    while !unused(&id) {
        id = derived_id(&id);
    }
    id
}

fn interrupted<'a>() -> Outcome<'a> {
    Outcome { id: String::new(), text: NO_RESULT.into(), images: Vec::new(), is_error: true }
}

fn outcome(result: &ToolResult, with_images: bool) -> Outcome<'_> {
    let (mut texts, mut images) = (Vec::new(), Vec::new());
    for block in blocks(&result.content, with_images) {
        match block {
            Block::Text(text) => texts.push(text),
            Block::Image(image) => images.push(image),
        }
    }
    if texts.is_empty() {
        texts.push(if images.is_empty() { NO_OUTPUT } else { "(image)" });
    }
    Outcome { id: result.call_id.clone(), text: texts.join("\n"), images, is_error: result.is_error }
}

fn blocks<'a>(content: &'a [Content], with_images: bool) -> Vec<Block<'a>> {
    let block = |content: &'a Content| match content {
        Content::Text { text } => (!text.trim().is_empty()).then_some(Block::Text(text)),
        Content::Image(image) if with_images => Some(Block::Image(image)),
        Content::Image(_) => Some(Block::Text(NO_IMAGES)),
    };
    content.iter().filter_map(block).collect()
}
