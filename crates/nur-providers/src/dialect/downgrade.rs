//! What to try without, when a server refuses a request.

use std::sync::Arc;

use nur_catalog::Wire;
use nur_model::{Message, Omission};

use super::{Dialect, LIMIT_FIELDS};
use crate::failure::{Failure, Kind};

/// Something that requests can do without.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Feature {
    /// Assistant messages that have no `reasoning_content`.
    BareReplies,
    /// An empty `reasoning_content` where there was none, in place of a space.
    EmptyReasoning,
    /// Calls that have no thought signature.
    UnsignedCalls,
    /// A user's message straight after a result or another of the user's.
    UserOutOfTurn,
    ReasoningEcho,
    ReasoningSummary,
    Effort,
    Phase,
    Temperature,
    StreamOptions,
    /// The fields that only one host knows.
    HostFields,
    LongCache,
    AutomaticCaching,
    CacheMarkers,
    CacheKey,
    UsualLimitField,
    /// Schemas with more than types, descriptions and lists of strings.
    RichSchemas,
    /// Images with a side over 8,000 pixels.
    HugeImages,
    /// Images with a side over 2,000 pixels.
    LargeImages,
    NewVersion,
    /// The `/v1` that is added to a base URL for Messages.
    AddedVersionPath,
    ResponsesApi,
    Gzip,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Downgrade {
    Drop(Feature),
    Omit(Omission),
    Limit(Option<u64>),
}

use Downgrade::{Drop, Limit, Omit};

const DEMANDS_REASONING: &[&str] =
    &["must be passed back", "reasoning_content is missing", "missing `reasoning_content"];
const IMAGES: &[&str] = &["image", "vision", "multimodal"];
const IMAGE_SIZE: &[&str] = &["dimension", "pixels", "image_too_large", "resolution"];

/// The words by which a refusal names each thing. The more exact come first.
const NAMES: &[(Downgrade, &[&str])] = &[
    (Drop(Feature::Gzip), &["content-encoding", "encoding_unsupported", "gzip", "not valid json"]),
    (Drop(Feature::BareReplies), DEMANDS_REASONING),
    (Drop(Feature::EmptyReasoning), DEMANDS_REASONING),
    (Drop(Feature::UnsignedCalls), &["missing a thought_signature"]),
    (
        Drop(Feature::UserOutOfTurn),
        &["after role", "must alternate", "last role", "after tool", "message order"],
    ),
    (Drop(Feature::ReasoningEcho), &["reasoning_content", "reasoning_details", "thinking_blocks"]),
    (Omit(Omission::Reasoning), &["thinking block", "thinking` block", "signature", "reasoning item"]),
    (Drop(Feature::ReasoningSummary), &["reasoning.summary", "reasoning summaries", "thinking.display"]),
    (
        Drop(Feature::HostFields),
        &[
            "tool_stream",
            "clear_thinking",
            "preserve_thinking",
            "reasoning_split",
            "tool_validation",
            "plugins",
        ],
    ),
    (Drop(Feature::Temperature), &["temperature"]),
    (Drop(Feature::Effort), &["effort", "reasoning", "thinking", "output_config", "encrypted content"]),
    (Drop(Feature::ReasoningEcho), &["reasoning"]),
    (Drop(Feature::HostFields), &["thinking"]),
    (Drop(Feature::Phase), &["phase"]),
    (Drop(Feature::StreamOptions), &["stream_options", "include_usage"]),
    (Drop(Feature::LongCache), &["ttl", "prompt_cache_options"]),
    (Drop(Feature::AutomaticCaching), &["cache_control"]),
    (
        Drop(Feature::CacheMarkers),
        &["cache_control", "prompt caching", "content must be a string", "valid string"],
    ),
    (Drop(Feature::CacheKey), &["prompt_cache_key", "session_id"]),
    (Drop(Feature::NewVersion), &["anthropic-version", "anthropic_version"]),
    (Drop(Feature::RichSchemas), &["schema", "parameters", "function_declarations"]),
    (Drop(Feature::HugeImages), IMAGE_SIZE),
    (Drop(Feature::LargeImages), IMAGE_SIZE),
    (Omit(Omission::RecentImages), IMAGES),
    (Omit(Omission::Images), IMAGES),
];

impl Downgrade {
    /// What to tell the user that requests now lack, where they would notice the difference.
    pub(crate) fn notice(self) -> Option<String> {
        let what = match self {
            Drop(Feature::Effort) => "the reasoning effort",
            Drop(Feature::Temperature) => "the temperature",
            Drop(Feature::CacheMarkers) => "prompt caching",
            Drop(Feature::RichSchemas) => "the details of the tools' schemas",
            Drop(Feature::HugeImages) => "images over 8,000 pixels a side",
            Drop(Feature::LargeImages) => "images over 2,000 pixels a side",
            Omit(Omission::RecentImages) => "the newest images",
            Omit(Omission::Images) => "the images so far",
            Omit(Omission::RecentResults) => "the newest tool results",
            Omit(Omission::RecentMessages) => "the messages just before the newest prompt",
            Omit(Omission::Messages) => "all that came before the newest prompt",
            Omit(Omission::Results) => "the tool results so far",
            Limit(Some(limit)) => return Some(format!("replies over {limit} tokens")),
            Drop(_) | Omit(Omission::Reasoning) | Limit(None) => return None,
        };
        Some(what.into())
    }

    /// Whether it changes how a request travels, and maybe nothing in its body.
    pub(crate) fn is_outside_body(self) -> bool {
        matches!(self, Drop(Feature::NewVersion | Feature::AddedVersionPath | Feature::Gzip))
    }
}

impl Dialect {
    pub(crate) fn apply(&mut self, downgrade: Downgrade) {
        match downgrade {
            Drop(feature) => {
                self.dropped.push(feature);
                if feature == Feature::ResponsesApi {
                    self.wire = Wire::Chat;
                }
            }
            Omit(omission) => self.omitted.push(omission),
            Limit(limit) => {
                self.output_limit = limit;
                self.limit_is_ceiling = true;
            }
        }
    }

    /// What may get a refused request through, the most likely first.
    pub(crate) fn remedies(&self, failure: &Failure, messages: &[Arc<Message>]) -> Vec<Downgrade> {
        let mut remedies = match failure.kind {
            Kind::BadReasoning => vec![Omit(Omission::Reasoning)],
            Kind::Refused => self.named_in(failure),
            Kind::Quota | Kind::Overflow { .. } => {
                self.lower_limit(failure).map(Some).map(Limit).into_iter().collect()
            }
            Kind::WrongAddress if self.wire == Wire::Messages => vec![Drop(Feature::AddedVersionPath)],
            Kind::WrongAddress if self.wire == Wire::Responses && self.options.wire_is_guess => {
                vec![Drop(Feature::ResponsesApi)]
            }
            _ => Vec::new(),
        };
        if failure.kind == Kind::Refused {
            // Servers often do not say what they object to.
            remedies.push(Drop(Feature::Gzip));
            // Chat's servers differ in their optional fields, and show that at the first request.
            if self.wire == Wire::Chat && self.options.last_reply.get().is_none() {
                remedies.extend([Feature::HostFields, Feature::CacheKey, Feature::CacheMarkers].map(Drop));
                remedies.extend(self.options.max_output_tokens.is_none().then_some(Limit(None)));
                remedies.extend(self.options.effort.is_none().then_some(Drop(Feature::Effort)));
            }
            remedies.extend([Omission::Reasoning, Omission::RecentImages, Omission::Images].map(Omit));
        }
        if failure.kind == Kind::Filtered || (failure.kind == Kind::Refused && is_asked_again(messages)) {
            remedies.extend(
                [Omission::RecentResults, Omission::RecentMessages, Omission::Results, Omission::Messages]
                    .map(Omit),
            );
        }
        let is_moot = |remedy: &Downgrade| match remedy {
            Drop(Feature::NewVersion) if self.wire != Wire::Messages => true,
            Drop(feature) => !self.takes(*feature),
            _ => false,
        };
        remedies.retain(|remedy| !is_moot(remedy));
        remedies
    }

    fn named_in(&self, failure: &Failure) -> Vec<Downgrade> {
        // A model may have a word such as "thinking" in its name.
        let text = failure.text.replace(&self.options.model.to_lowercase(), "");
        let names = |words: &[&str]| words.iter().any(|word| text.contains(word));
        let mut named = Vec::new();
        if names(&LIMIT_FIELDS) {
            if names(&["unsupported", "not supported", "unknown", "unrecognized", "not permitted", "instead"])
            {
                named.push(Drop(Feature::UsualLimitField));
            } else {
                named.extend(self.lower_limit(failure).map(Some).map(Limit));
            }
            named.extend((self.wire != Wire::Messages).then_some(Limit(None)));
        }
        named.extend(NAMES.iter().filter(|(_, words)| names(words)).map(|(downgrade, _)| *downgrade));
        named
    }
}

/// Whether a prompt follows something that got no reply, as it does when a person tries again.
fn is_asked_again(messages: &[Arc<Message>]) -> bool {
    let recent =
        messages.rsplit(|message| matches!(**message, Message::Assistant(_))).next().unwrap_or_default();
    let before_prompt = &recent[..recent.iter().rposition(|message| message.is_prompt()).unwrap_or(0)];
    before_prompt.iter().any(|message| message.is_prompt() || matches!(**message, Message::Tool(_)))
}
