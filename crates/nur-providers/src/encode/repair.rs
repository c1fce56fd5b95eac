//! Makes one round of any history into one that every vendor accepts.

use std::{
    borrow::Cow,
    collections::{HashMap, HashSet, VecDeque},
    sync::Arc,
};

use base64::{Engine, engine::general_purpose::STANDARD};
use nur_catalog::{Quirk, Wire};
use nur_model::{Content, Image, Message, Part, Reply, Stop, ToolCall, ToolResult};
use serde_json::{Map, Value};

use super::{
    names::{ID_LENGTH, derived_id, is_plain, portable_name},
    omissions::Omissions,
};
use crate::dialect::{Dialect, Feature};

const NO_RESULT: &str = "The call was interrupted, and its outcome is unknown.";
const NO_OUTPUT: &str = "(no output)";
const NO_IMAGES: &str = "[An image was left out, because this model does not take images.]";
const REFUSED_IMAGE: &str = "[An image was left out, because the provider refused it.]";
const LARGE_IMAGE: &str =
    "[An image was left out, because it is too large. Scale it to 2,000 pixels a side.]";
const REFUSED_CONTENT: &str = "[This was left out, because the provider refused the request that held it.]";
const MAX_FOREIGN_ID: usize = 40;

/// A reply, a result for each of its calls, and then what was said in the user's role.
#[derive(Default)]
pub(super) struct Round<'a> {
    pub(super) pieces: Vec<Piece<'a>>,
    pub(super) results: Vec<CallResult<'a>>,
    pub(super) said: Vec<Vec<Block<'a>>>,
    /// The reply goes back just as the server made it.
    pub(super) is_verbatim: bool,
}

/// A part of a reply. Only a model's own reply keeps its reasoning and its `raw` data.
pub(super) enum Piece<'a> {
    Text { text: &'a str, raw: Option<&'a Value> },
    Reasoning { text: &'a str, raw: Option<&'a Value> },
    Call(RepairedCall<'a>),
}

pub(super) struct RepairedCall<'a> {
    pub(super) id: String,
    pub(super) name: Cow<'a, str>,
    /// Always a JSON object.
    pub(super) arguments: &'a str,
    pub(super) raw: Option<&'a Value>,
}

pub(super) struct CallResult<'a> {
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

/// What a round is repaired for.
pub(super) struct Repairer<'a> {
    pub(super) dialect: &'a Dialect,
    pub(super) omissions: &'a Omissions,
    pub(super) earlier_ids: &'a HashSet<String>,
}

type Results<'a> = HashMap<&'a str, VecDeque<CallResult<'a>>>;

impl Repairer<'_> {
    /// Only the first message may be a reply. A result that answers none of its calls is dropped.
    /// `start` is the round's place in the history.
    pub(super) fn round<'a>(&self, messages: &'a [Arc<Message>], start: usize) -> Round<'a> {
        let mut round = Round::default();
        let mut results = Results::new();
        for (place, message) in (start..).zip(messages) {
            match &**message {
                Message::User(user) => round.said.push(self.blocks(&user.content, message, place)),
                Message::Tool(result) => {
                    let blocks = self.blocks(&result.content, message, place);
                    results.entry(&result.call_id).or_default().push_back(call_result(result, blocks));
                }
                Message::Assistant(_) => {}
            }
        }
        round.said.retain(|blocks| !blocks.is_empty());
        if let Some(first @ Message::Assistant(reply)) = messages.first().map(|message| &**message) {
            let is_refused = self.omissions.content(start, first);
            let is_own =
                reply.origin == self.dialect.origin() && !self.omissions.reasoning(start) && !is_refused;
            self.add_reply(&mut round, reply, is_own, results);
            if is_refused {
                round.withhold_reply();
            }
        }
        round
    }

    fn add_reply<'a>(&self, round: &mut Round<'a>, reply: &'a Reply, is_own: bool, mut results: Results<'a>) {
        let dialect = self.dialect;
        let own_raw = |raw: &'a Option<Value>| raw.as_ref().filter(|_| is_own);
        // Signed reasoning is bound to its prefix, though Chat's other servers insist on having it back.
        let is_void = reply.prefix_changed && (dialect.wire != Wire::Chat || dialect.info.is_claude);
        let mut ids = HashSet::new();
        round.is_verbatim = is_own && !is_void && reply.stop == Stop::Complete;
        for (index, part) in reply.parts.iter().enumerate() {
            match part {
                Part::Text { text, raw } if !text.trim().is_empty() => {
                    round.is_verbatim &= raw.is_some();
                    round.pieces.push(Piece::Text { text, raw: own_raw(raw) });
                }
                // Signatures cover the places of their blocks, and no block may be empty.
                Part::Text { text, .. }
                    if is_own
                        && !is_void
                        && dialect.wire == Wire::Messages
                        && parts_signed_blocks(reply, index) =>
                {
                    round
                        .pieces
                        .push(Piece::Text { text: if text.is_empty() { " " } else { text }, raw: None });
                }
                Part::Reasoning { text, raw } if is_own => {
                    round.pieces.push(Piece::Reasoning { text, raw: raw.as_ref().filter(|_| !is_void) });
                }
                Part::ToolCall(call) => {
                    let id = self.call_id(call, is_own, &ids);
                    round.is_verbatim &= id == call.id && call.raw.is_some();
                    ids.insert(id.clone());
                    let result = results.get_mut(call.id.as_str()).and_then(VecDeque::pop_front);
                    round.results.push(CallResult { id: id.clone(), ..result.unwrap_or_else(interrupted) });
                    let valid = serde_json::from_str::<Map<String, Value>>(&call.arguments).is_ok();
                    let arguments = if valid { &call.arguments } else { "{}" };
                    let name = portable_name(&call.name);
                    round.pieces.push(Piece::Call(RepairedCall {
                        id,
                        name,
                        arguments,
                        raw: own_raw(&call.raw),
                    }));
                }
                Part::Text { .. } | Part::Reasoning { .. } => {}
            }
        }
        // A model that is asked to go on from the middle of its reasoning has to see it.
        if let [Piece::Reasoning { text, .. }] = round.pieces[..]
            && reply.stop == Stop::Length
            && dialect.wire == Wire::Chat
            && !text.trim().is_empty()
        {
            round.pieces = vec![Piece::Text { text, raw: None }];
        }
        // Reasoning is valid only with what it led to.
        while round.pieces.pop_if(|piece| !piece.is_visible()).is_some() {
            round.is_verbatim = false;
        }
    }

    /// The call's own id wherever the server can take it, else one that is derived from it.
    fn call_id(&self, call: &ToolCall, is_own: bool, in_reply: &HashSet<String>) -> String {
        let is_portable = if self.dialect.has(Quirk::NineCharacterIds) {
            call.id.len() == ID_LENGTH && call.id.chars().all(|c| c.is_ascii_alphanumeric())
        } else {
            call.id.len() <= MAX_FOREIGN_ID && call.id.chars().all(is_plain)
        };
        // Some Chat Completions servers number their calls afresh in each reply.
        let may_repeat = is_own && self.dialect.wire == Wire::Chat;
        let unused = |id: &str| !in_reply.contains(id) && (may_repeat || !self.earlier_ids.contains(id));
        if !call.id.is_empty() && (is_own || is_portable) && unused(&call.id) {
            return call.id.clone();
        }
        let mut id = derived_id(&format!("{} {}", call.id, self.earlier_ids.len() + in_reply.len()));
        while !unused(&id) {
            id = derived_id(&id);
        }
        id
    }

    fn blocks<'a>(&self, content: &'a [Content], message: &Message, place: usize) -> Vec<Block<'a>> {
        if self.omissions.content(place, message) {
            return vec![Block::Text(REFUSED_CONTENT)];
        }
        let block = |content: &'a Content| match content {
            Content::Text { text } => (!text.trim().is_empty()).then_some(Block::Text(text)),
            Content::Image(_) if self.dialect.info.text_only => Some(Block::Text(NO_IMAGES)),
            Content::Image(_) if self.omissions.images(place) => Some(Block::Text(REFUSED_IMAGE)),
            Content::Image(image) if self.is_too_large(image) => Some(Block::Text(LARGE_IMAGE)),
            Content::Image(image) => Some(Block::Image(image)),
        };
        content.iter().filter_map(block).collect()
    }

    fn is_too_large(&self, image: &Image) -> bool {
        let limits = [(Feature::LargeImages, 2000), (Feature::HugeImages, 8000)];
        let Some((_, limit)) = limits.into_iter().find(|(feature, _)| !self.dialect.takes(*feature)) else {
            return false;
        };
        let size = STANDARD.decode(&image.data).ok().and_then(|bytes| imagesize::blob_size(&bytes).ok());
        size.is_some_and(|size| size.width.max(size.height) > limit)
    }
}

/// Whether the part at `index` stands between two blocks of signed reasoning.
fn parts_signed_blocks(reply: &Reply, index: usize) -> bool {
    let is_signed = |part: &Part| matches!(part, Part::Reasoning { raw: Some(_), .. });
    reply.parts[..index].iter().any(is_signed) && reply.parts[index..].iter().any(is_signed)
}

impl Piece<'_> {
    fn is_visible(&self) -> bool {
        match self {
            Self::Text { text, .. } => !text.trim().is_empty(),
            Self::Reasoning { .. } => false,
            Self::Call(_) => true,
        }
    }
}

impl<'a> Round<'a> {
    pub(super) fn calls(&self) -> impl Iterator<Item = &RepairedCall<'a>> {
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

    fn withhold_reply(&mut self) {
        for piece in &mut self.pieces {
            match piece {
                Piece::Text { text, .. } | Piece::Reasoning { text, .. } => *text = REFUSED_CONTENT,
                Piece::Call(call) => call.arguments = "{}",
            }
        }
    }
}

fn interrupted<'a>() -> CallResult<'a> {
    CallResult { id: String::new(), text: NO_RESULT.into(), images: Vec::new(), is_error: true }
}

fn call_result<'a>(result: &ToolResult, blocks: Vec<Block<'a>>) -> CallResult<'a> {
    let mut texts = Vec::new();
    let mut images = Vec::new();
    for block in blocks {
        match block {
            Block::Text(text) => texts.push(text),
            Block::Image(image) => images.push(image),
        }
    }
    if texts.is_empty() {
        texts.push(if images.is_empty() { NO_OUTPUT } else { "(image)" });
    }
    CallResult { id: result.call_id.clone(), text: texts.join("\n"), images, is_error: result.is_error }
}
