//! Everything but the conversation that decides the bytes of a request.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
};

use nur_model::{Message, Origin};

use crate::{Effort, Facts, Options, Provider, Wire, catalog::Quirk};

/// Something that a request can do without, if the server refuses it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Extra {
    /// Assistant messages that have no `reasoning_content`.
    BareReplies,
    /// Calls that have no thought signature.
    UnsignedCalls,
    ReasoningEcho,
    ReasoningSummary,
    Effort,
    Temperature,
    StreamOptions,
    CacheHints,
    LongOutput,
    NewVersion,
    /// These two are given up only for the messages so far, since later ones may be fine.
    PastReasoning,
    PastImages,
}

/// The words by which a refusal names each extra. The more exact come first.
const NAMES: &[(Extra, &[&str])] = &[
    (
        Extra::BareReplies,
        &["must be passed back", "reasoning_content is missing", "missing `reasoning_content"],
    ),
    (Extra::UnsignedCalls, &["missing a thought_signature"]),
    (Extra::ReasoningEcho, &["reasoning_content", "reasoning_details"]),
    (Extra::ReasoningSummary, &["reasoning.summary", "reasoning summaries", "thinking.display"]),
    (Extra::Temperature, &["temperature"]),
    (Extra::Effort, &["effort", "reasoning", "thinking", "output_config", "encrypted content"]),
    (Extra::StreamOptions, &["stream_options", "include_usage"]),
    (Extra::CacheHints, &["cache_control", "prompt_cache_key"]),
    (Extra::LongOutput, &["max_tokens"]),
    (Extra::NewVersion, &["anthropic-version"]),
    (Extra::PastImages, &["image", "vision", "multimodal"]),
];

impl Extra {
    pub(crate) fn named_in(error: &str) -> Vec<Self> {
        let error = error.to_lowercase();
        let named = NAMES.iter().filter(|(_, words)| words.iter().any(|word| error.contains(word)));
        named.map(|(extra, _)| *extra).collect()
    }

    /// What to tell the user, where they would notice the difference.
    pub(crate) fn notice(self) -> Option<&'static str> {
        match self {
            Self::Effort => Some("the reasoning effort"),
            Self::Temperature => Some("the temperature"),
            Self::PastImages => Some("the images so far"),
            _ => None,
        }
    }
}

/// Messages by identity. Each `Weak` keeps its address from being used again.
#[derive(Clone, Default)]
struct MessageSet(HashMap<usize, Weak<Message>>);

impl MessageSet {
    fn add(&mut self, messages: &[Arc<Message>]) {
        self.0.retain(|_, message| message.strong_count() > 0);
        self.0.extend(messages.iter().map(|message| (Arc::as_ptr(message).addr(), Arc::downgrade(message))));
    }

    fn contains(&self, message: &Message) -> bool {
        self.0.contains_key(&std::ptr::from_ref(message).addr())
    }
}

#[derive(Clone)]
pub(crate) struct Dialect {
    pub(crate) options: Options,
    pub(crate) facts: Facts,
    pub(crate) origin: Origin,
    refused: Vec<Extra>,
    refused_reasoning: MessageSet,
    refused_images: MessageSet,
}

impl Dialect {
    pub(crate) fn new(options: Options) -> Self {
        let facts = Facts::of(&options);
        let is_custom = options.provider == Provider::CUSTOM;
        let origin = Origin {
            provider: if is_custom { &options.provider_id } else { options.provider.vendor() }.into(),
            model: options.model.clone(),
            wire: options.wire.as_str().into(),
        };
        let unwanted = [
            (options.provider.has(Quirk::AlwaysEchoReasoning), Extra::BareReplies),
            (facts.fixed_sampling || options.wire == Wire::Messages, Extra::Temperature),
            (options.provider.has(Quirk::SignedCalls), Extra::UnsignedCalls),
            (options.provider.has(Quirk::NoStreamOptions), Extra::StreamOptions),
            (options.provider.has(Quirk::NeverEchoReasoning), Extra::ReasoningEcho),
        ];
        let refused = unwanted.into_iter().filter_map(|(is, extra)| is.then_some(extra)).collect();
        let (refused_reasoning, refused_images) = Default::default();
        Self { options, facts, origin, refused, refused_reasoning, refused_images }
    }

    pub(crate) fn has(&self, quirk: Quirk) -> bool {
        self.options.provider.has(quirk)
    }

    pub(crate) fn takes(&self, extra: Extra) -> bool {
        !self.refused.contains(&extra)
    }

    pub(crate) fn takes_reasoning_of(&self, message: &Message) -> bool {
        matches!(message, Message::Assistant(reply) if reply.origin == self.origin)
            && !self.refused_reasoning.contains(message)
    }

    pub(crate) fn takes_images_of(&self, message: &Message) -> bool {
        !self.facts.text_only && !self.refused_images.contains(message)
    }

    pub(crate) fn without(&self, extra: Extra, so_far: &[Arc<Message>]) -> Self {
        let mut dialect = self.clone();
        match extra {
            Extra::PastReasoning => dialect.refused_reasoning.add(so_far),
            Extra::PastImages => dialect.refused_images.add(so_far),
            _ => dialect.refused.push(extra),
        }
        dialect
    }

    pub(crate) fn is_claude(&self) -> bool {
        self.options.model.to_lowercase().contains("claude")
    }

    /// The effort to send, which is the nearest that the model has.
    pub(crate) fn effort(&self) -> Option<Effort> {
        let wanted = self.options.effort.or_else(|| self.reasons_by_default().then_some(Effort::High));
        let wanted = wanted.filter(|_| self.takes(Extra::Effort))?;
        self.facts.efforts.as_deref().map_or(Some(wanted), |levels| wanted.nearest(levels))
    }

    fn reasons_by_default(&self) -> bool {
        let known = self.facts.efforts.is_some();
        let likely = match self.options.wire {
            Wire::Responses => !self.options.provider.local,
            // OpenAI's newer models refuse tools together with an effort on this wire.
            Wire::Chat => known && !self.facts.recent_gpt || self.has(Quirk::Router),
            Wire::Messages => known || self.is_claude(),
        };
        likely && !self.has(Quirk::NoDefaultEffort)
    }

    pub(crate) fn temperature(&self) -> Option<f64> {
        self.options.temperature.filter(|_| self.takes(Extra::Temperature))
    }

    pub(crate) fn cache_key(&self) -> Option<String> {
        let key = if self.has(Quirk::SharedCacheKey) { "nur" } else { &self.options.session_id };
        (!key.is_empty() && self.takes(Extra::CacheHints)).then(|| key.chars().take(64).collect())
    }
}
