//! How many tokens a conversation holds.

use std::sync::Arc;

use nur_model::{Content, Message, Part, ToolSpec, UserKind};

pub(crate) const BYTES_PER_TOKEN: u64 = 4;
/// A message this small is never what fills a window.
pub(crate) const SMALL_MESSAGE_TOKENS: u64 = 250;
const TOKENS_PER_IMAGE: u64 = 1_500;
const TOKENS_PER_MESSAGE: u64 = 4;

/// The size at which a conversation is compacted. The rest of the window is for the reply.
pub fn threshold(window: u64) -> u64 {
    window / 5 * 4
}

/// The size past which a request is not worth sending.
pub(crate) fn hard_limit(window: u64) -> u64 {
    window / 20 * 19
}

/// Follows one conversation while it only grows, and looks at each message once.
#[derive(Clone, Debug)]
pub struct Gauge {
    fixed: u64,
    carried_over: usize,
    counted: usize,
    /// The estimated tokens of the messages that were carried over.
    baseline: u64,
    /// The estimated tokens of every message counted so far.
    estimate: u64,
    reported: Option<Reported>,
}

/// The provider's last count of tokens.
#[derive(Clone, Copy, Debug)]
struct Reported {
    tokens: u64,
    /// What [`Gauge::estimate`] was at that moment.
    estimate: u64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Reading {
    /// The provider's last figure plus an estimate for what came after it.
    pub tokens: u64,
    /// The system prompt and the tools.
    pub(crate) fixed: u64,
    /// What the last compaction left.
    baseline: u64,
    /// Real tokens for each estimated one, in this conversation.
    pub(crate) scale: f64,
}

impl Gauge {
    /// The first `carried_over` messages came through a compaction, so their figures are stale.
    pub fn new(system: &str, tools: &[ToolSpec], carried_over: usize) -> Self {
        let fixed = text_tokens(system) + tool_tokens(tools);
        Self { fixed, carried_over, counted: 0, baseline: 0, estimate: 0, reported: None }
    }

    pub fn read(&mut self, messages: &[Arc<Message>]) -> Reading {
        for message in messages.iter().skip(self.counted) {
            self.count(message);
        }
        let reported = self.reported.unwrap_or(Reported { tokens: self.fixed, estimate: 0 });
        let ratio = reported.tokens.saturating_sub(self.fixed) as f64 / reported.estimate.max(1) as f64;
        let scale = if self.reported.is_some() { ratio.clamp(1.0, 2.0) } else { 1.0 };
        let tokens = reported.tokens.saturating_add(self.estimate - reported.estimate);
        Reading { tokens, fixed: self.fixed, baseline: self.fixed + self.baseline, scale }
    }

    fn count(&mut self, message: &Message) {
        self.estimate += message_tokens(message);
        self.counted += 1;
        if self.counted <= self.carried_over {
            self.baseline = self.estimate;
        } else if let Message::Assistant(reply) = message {
            // A server that silently cuts the prompt reports only the part that it kept.
            let reported = reply.usage.input_tokens.saturating_add(reply.usage.output_tokens);
            if reply.usage.input_tokens > 0 && reported >= (self.fixed + self.estimate) / 3 {
                self.reported = Some(Reported { tokens: reported, estimate: self.estimate });
            }
        }
    }
}

impl Reading {
    /// A conversation that would not shrink far is given room to grow before the next try.
    pub fn is_under_pressure(&self, window: u64) -> bool {
        let limit = self
            .baseline
            .midpoint(window)
            .clamp(threshold(window), hard_limit(window).max(threshold(window)));
        self.tokens > limit
    }
}

/// Estimated tokens, by what holds them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Breakdown {
    /// The system prompt, and instructions that came later.
    pub instructions: u64,
    pub tools: u64,
    pub summary: u64,
    pub prompts: u64,
    pub replies: u64,
    pub results: u64,
}

impl Breakdown {
    /// What no compaction shrinks.
    pub fn fixed(&self) -> u64 {
        self.instructions + self.tools
    }

    pub fn of(system: &str, tools: &[ToolSpec], messages: &[Arc<Message>]) -> Self {
        let mut parts =
            Self { instructions: text_tokens(system), tools: tool_tokens(tools), ..Self::default() };
        for message in messages {
            *match &**message {
                Message::User(user) if user.kind == UserKind::Instructions => &mut parts.instructions,
                Message::User(user) if user.kind == UserKind::Summary => &mut parts.summary,
                Message::User(_) => &mut parts.prompts,
                Message::Assistant(_) => &mut parts.replies,
                Message::Tool(_) => &mut parts.results,
            } += message_tokens(message);
        }
        parts
    }
}

pub(crate) fn text_tokens(text: &str) -> u64 {
    (text.len() as u64).div_ceil(BYTES_PER_TOKEN)
}

fn tool_tokens(tools: &[ToolSpec]) -> u64 {
    let texts = |tool: &ToolSpec| {
        [&tool.name, &tool.description, &tool.parameters.to_string()].map(|text| text_tokens(text))
    };
    tools.iter().flat_map(texts).sum()
}

pub(crate) fn message_tokens(message: &Message) -> u64 {
    let content = |content: &Content| content.as_text().map_or(TOKENS_PER_IMAGE, text_tokens);
    let part = |part: &Part| match part {
        Part::Text { text, .. } | Part::Reasoning { text, .. } => text_tokens(text),
        Part::ToolCall(call) => TOKENS_PER_MESSAGE + text_tokens(&call.name) + text_tokens(&call.arguments),
    };
    let body: u64 = match message {
        Message::User(user) => user.content.iter().map(content).sum(),
        Message::Assistant(reply) => reply.parts.iter().map(part).sum(),
        Message::Tool(result) => result.content.iter().map(content).sum(),
    };
    TOKENS_PER_MESSAGE + body
}

pub(crate) fn tokens_of<'a>(messages: impl IntoIterator<Item = &'a Arc<Message>>) -> u64 {
    messages.into_iter().map(|message| message_tokens(message)).sum()
}
