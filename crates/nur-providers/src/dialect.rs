//! Everything but the conversation that decides the bytes of a request.

use nur_model::Origin;

use crate::{Effort, Facts, Options, Provider, Wire, catalog::Quirk};

/// Something that a request can do without, if the server refuses it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Extra {
    ReasoningEcho,
    ReasoningSummary,
    Effort,
    Temperature,
    StreamOptions,
    CacheHints,
    Images,
    NewVersion,
}

impl Extra {
    /// With the words by which a refusal names each. The more exact come first.
    const NAMES: [(Self, &'static [&'static str]); 8] = [
        (Self::ReasoningEcho, &["reasoning_content", "reasoning_details"]),
        (Self::ReasoningSummary, &["reasoning.summary", "reasoning summaries", "thinking.display"]),
        (Self::Effort, &["effort", "reasoning", "thinking", "output_config", "encrypted content"]),
        (Self::Temperature, &["temperature"]),
        (Self::StreamOptions, &["stream_options", "include_usage"]),
        (Self::CacheHints, &["cache_control", "prompt_cache_key"]),
        (Self::Images, &["image", "vision", "multimodal"]),
        (Self::NewVersion, &["anthropic-version"]),
    ];

    /// What to tell the user, where they would notice the difference.
    pub(crate) fn notice(self) -> Option<&'static str> {
        match self {
            Self::Effort => Some("the reasoning effort"),
            Self::Temperature => Some("the temperature"),
            Self::Images => Some("images"),
            _ => None,
        }
    }
}

#[derive(Clone)]
pub(crate) struct Dialect {
    pub(crate) options: Options,
    pub(crate) facts: Facts,
    pub(crate) origin: Origin,
    pub(crate) refused: Vec<Extra>,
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
            (facts.text_only, Extra::Images),
            (facts.fixed_sampling || options.wire == Wire::Messages, Extra::Temperature),
            (options.provider.has(Quirk::NoStreamOptions), Extra::StreamOptions),
            (options.provider.has(Quirk::NeverEchoReasoning), Extra::ReasoningEcho),
        ];
        let refused = unwanted.into_iter().filter_map(|(is, extra)| is.then_some(extra)).collect();
        Self { options, facts, origin, refused }
    }

    pub(crate) fn has(&self, quirk: Quirk) -> bool {
        self.options.provider.has(quirk)
    }

    pub(crate) fn takes(&self, extra: Extra) -> bool {
        !self.refused.contains(&extra)
    }

    /// The extras still in use that an error's lower-case text names.
    pub(crate) fn named_in(&self, error: &str) -> impl Iterator<Item = Extra> {
        let named =
            Extra::NAMES.into_iter().filter(|(_, words)| words.iter().any(|word| error.contains(word)));
        named.map(|(extra, _)| extra).filter(|extra| self.takes(*extra))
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
            Wire::Chat => known && !self.facts.prefers_apply_patch || self.has(Quirk::Router),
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
