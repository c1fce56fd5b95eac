//! A compaction, from what is asked to what comes of it.

use std::{path::PathBuf, sync::Arc};

use nur_model::{Message, Model, ModelError, Todo, ToolSpec};

use crate::{
    Breakdown, Reading,
    gauge::{BYTES_PER_TOKEN, threshold, tokens_of},
    layout::{Cut, is_from_person},
    summary::Summariser,
    transcript,
};

const MIN_SUMMARY_TOKENS: u64 = 150;
const MAX_SUMMARY_TOKENS: u64 = 4_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Options {
    pub window: u64,
    /// How many of the latest prompts survive word for word, with their work if it fits.
    pub keep_user_turns: usize,
    /// What old tool results are cut to. With 0 they are left intact.
    pub tool_body_max_chars: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause<'a> {
    Pressure,
    /// The provider refused the request as too long. `earlier` counts its refusals just before this one.
    Overflow {
        earlier: u32,
    },
    /// The person asked, between prompts.
    Asked {
        focus: Option<&'a str>,
    },
}

/// A conversation to compact.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub options: Options,
    pub cause: Cause<'a>,
    pub reading: Reading,
    pub system: &'a str,
    pub tools: &'a [ToolSpec],
    pub messages: &'a [Arc<Message>],
    pub tasks: &'a [Todo],
    /// Saves a request that is too long for the window, and says where the model can read it.
    pub save_whole: &'a (dyn Fn(&str) -> Option<PathBuf> + Sync),
}

/// What no compaction can mend.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "the system prompt and instructions (about {instructions} tokens) and the tool schemas (about {tools}) \
     fill the context window of {window} tokens, and compaction cannot shrink them"
)]
pub struct WindowFull {
    pub instructions: u64,
    pub tools: u64,
    pub window: u64,
}

pub struct Plan<'a> {
    pub(crate) job: Job<'a>,
    /// The job's messages, with those that the plan shortens already shortened.
    pub(crate) messages: Vec<Arc<Message>>,
    /// `None` when shortening is enough.
    pub(crate) cut: Option<Cut>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Compacted {
    pub messages: Vec<Arc<Message>>,
    pub method: Method,
    /// Whether a request lost its middle, being longer than the window.
    pub clipped_request: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Method {
    Shortened,
    Summarised,
    /// The model gave no summary, for this reason, so a list of the steps stands in.
    Digested(ModelError),
}

impl<'a> Job<'a> {
    /// `None` when there is nothing to give up.
    pub fn plan(self) -> Result<Option<Plan<'a>>, WindowFull> {
        let parts @ Breakdown { instructions, tools, .. } =
            Breakdown::of(self.system, self.tools, self.messages);
        if parts.fixed() >= threshold(self.options.window) {
            return Err(WindowFull { instructions, tools, window: self.options.window });
        }
        let mut plan = Plan { job: self, messages: self.messages.to_vec(), cut: None };
        plan.choose_stage();
        Ok((plan.cut.is_some() || plan.has_shortened(|_| true)).then_some(plan))
    }

    /// The estimated tokens that the messages may have, for the whole to be `tokens`.
    pub(crate) fn room_within(&self, tokens: u64) -> u64 {
        (tokens.saturating_sub(self.reading.fixed) as f64 / self.reading.scale) as u64
    }

    /// The estimated tokens that the messages must fit in.
    pub(crate) fn limit(&self) -> u64 {
        let limit = self.room_within(threshold(self.options.window));
        match self.cause {
            // The real window is smaller than these messages, whatever the options say of it.
            Cause::Overflow { earlier } => limit.min((tokens_of(self.messages) / 4 * 3) >> earlier.min(8)),
            _ => limit,
        }
    }

    /// What to aim for, so that the next compaction is a good way off.
    pub(crate) fn target(&self) -> u64 {
        self.limit() / 2
    }

    pub(crate) fn summary_tokens(&self) -> u64 {
        (self.room_within(threshold(self.options.window)) / 6).clamp(MIN_SUMMARY_TOKENS, MAX_SUMMARY_TOKENS)
    }

    /// The index of the `count`th prompt from the end, or of the first if there are fewer.
    pub(crate) fn latest_prompts(&self, count: usize) -> usize {
        let prompts = self.messages.iter().enumerate().rev().filter(|(_, message)| message.is_prompt());
        prompts.take(count).last().map_or(self.messages.len(), |(index, _)| index)
    }

    pub(crate) fn current(&self) -> Option<usize> {
        let between_prompts = matches!(self.cause, Cause::Asked { .. });
        self.messages.iter().rposition(|message| message.is_prompt()).filter(|_| !between_prompts)
    }
}

impl Plan<'_> {
    /// If the model gives no summary, a digest stands in. Two failures are returned instead: a spent
    /// budget, and any failure of a compaction that the user asked for, since that one can wait.
    pub async fn carry_out(self, model: &dyn Model) -> Result<Compacted, ModelError> {
        let clipped_request = self.has_shortened(is_from_person);
        let Self { job, messages, cut } = self;
        let Some(cut) = cut else {
            return Ok(Compacted { messages, method: Method::Shortened, clipped_request });
        };
        let asked = matches!(job.cause, Cause::Asked { .. });
        let focus = if let Cause::Asked { focus } = job.cause { focus } else { None };
        let max_bytes = (job.summary_tokens() * BYTES_PER_TOKEN) as usize;
        let summariser = Summariser { model, window: job.options.window, max_bytes, focus };
        let head = &messages[..cut.tail];
        let (summary, method) = match summariser.summarise(&transcript::render(head)).await {
            Ok(summary) => (summary, Method::Summarised),
            Err(error @ ModelError::Budget(_)) => return Err(error),
            Err(error) if asked && !matches!(error, ModelError::Overflow { .. }) => return Err(error),
            Err(error) => (transcript::digest(head, max_bytes), Method::Digested(error)),
        };
        Ok(Compacted { messages: cut.assemble(&messages, &summary, job.tasks), method, clipped_request })
    }
}
