//! Everything but the conversation that decides the bytes of a request.

mod downgrade;
mod limit;

use std::sync::Arc;

use nur_catalog::{Effort, ModelInfo, Provider, Quirk, Wire};
use nur_model::{Omission, Origin};

pub(crate) use self::{
    downgrade::{Downgrade, Feature},
    limit::LIMIT_FIELDS,
};
use crate::options::Options;

/// How requests ask for the provider's cache.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Caching {
    /// The provider caches without being asked, or not at all.
    Unasked,
    /// One field, by which the server moves a marker to the newest message.
    Automatic,
    /// A marker on the newest message.
    Markers,
}

#[derive(Clone)]
pub(crate) struct Dialect {
    pub(crate) options: Arc<Options>,
    pub(crate) info: Arc<ModelInfo>,
    pub(crate) wire: Wire,
    pub(crate) output_limit: Option<u64>,
    /// The server has refused a higher limit.
    limit_is_ceiling: bool,
    dropped: Vec<Feature>,
    /// Left out of the request at hand. Its reply records them for the requests after it.
    pub(crate) omitted: Vec<Omission>,
}

impl Dialect {
    pub(crate) fn new(options: Arc<Options>, info: Arc<ModelInfo>) -> Self {
        let has = |quirk| options.provider.has(quirk);
        let wire = options.wire;
        let gzip = options.gzip.unwrap_or(has(Quirk::Gzip) && options.provider.is_at(&options.base_url));
        let unwanted = [
            (has(Quirk::AlwaysEchoReasoning), Feature::BareReplies),
            (info.fixed_sampling || wire == Wire::Messages || has(Quirk::Subscription), Feature::Temperature),
            (has(Quirk::SignedCalls), Feature::UnsignedCalls),
            (has(Quirk::NoStreamOptions), Feature::StreamOptions),
            (has(Quirk::NeverEchoReasoning), Feature::ReasoningEcho),
            (has(Quirk::Subscription), Feature::LongCache),
            (info.is_claude, Feature::HugeImages),
            (!gzip, Feature::Gzip),
        ];
        Self {
            dropped: unwanted.into_iter().filter_map(|(is, feature)| is.then_some(feature)).collect(),
            output_limit: limit::initial(&options, &info),
            limit_is_ceiling: false,
            omitted: Vec::new(),
            wire,
            options,
            info,
        }
    }

    pub(crate) fn origin(&self) -> Origin {
        let Options { provider, provider_id, model, .. } = &*self.options;
        Origin {
            provider: if *provider == Provider::CUSTOM { provider_id } else { provider.vendor() }.into(),
            model: model.clone(),
            wire: self.wire.as_str().into(),
        }
    }

    pub(crate) fn has(&self, quirk: Quirk) -> bool {
        self.options.provider.has(quirk)
    }

    pub(crate) fn takes(&self, feature: Feature) -> bool {
        !self.dropped.contains(&feature)
    }

    /// Whether to send the fields of this quirk.
    pub(crate) fn takes_fields_of(&self, quirk: Quirk) -> bool {
        self.has(quirk) && self.takes(Feature::HostFields)
    }

    pub(crate) fn streams(&self) -> bool {
        self.options.stream || self.has(Quirk::Subscription)
    }

    /// The effort to send, which is the nearest that the model has.
    pub(crate) fn effort(&self) -> Option<Effort> {
        let wanted = self.options.effort.or_else(|| self.reasons_by_default().then_some(Effort::High));
        let wanted = wanted.filter(|_| self.takes(Feature::Effort))?;
        self.info.efforts.as_deref().map_or(Some(wanted), |levels| wanted.nearest(levels))
    }

    fn reasons_by_default(&self) -> bool {
        let is_known = self.info.efforts.is_some();
        match self.wire {
            Wire::Responses => is_known || !(self.options.provider.local || self.has(Quirk::NoDefaultEffort)),
            // OpenAI's newer models refuse tools together with an effort on this wire.
            Wire::Chat => is_known && !self.info.is_recent_gpt || self.has(Quirk::Router),
            Wire::Messages => is_known || self.info.is_claude,
        }
    }

    pub(crate) fn temperature(&self) -> Option<f64> {
        self.options.temperature.filter(|_| self.takes(Feature::Temperature))
    }

    pub(crate) fn cache_key(&self) -> Option<String> {
        let key = if self.has(Quirk::SharedCacheKey) { "nur" } else { &self.options.session_id };
        (!key.is_empty() && self.takes(Feature::CacheKey)).then(|| key.chars().take(64).collect())
    }

    pub(crate) fn caching(&self) -> Caching {
        let is_marked = self.wire == Wire::Messages || (self.wire == Wire::Chat && self.info.is_claude);
        // Other makers' models pass over the one field in silence, and so do other Chat gateways.
        let has_field = match self.wire {
            Wire::Chat => self.has(Quirk::Router),
            _ => {
                self.info.is_claude && !self.has(Quirk::Gateway) || self.options.provider == Provider::CUSTOM
            }
        };
        if !is_marked || !self.takes(Feature::CacheMarkers) {
            Caching::Unasked
        } else if has_field && self.takes(Feature::AutomaticCaching) {
            Caching::Automatic
        } else {
            Caching::Markers
        }
    }

    /// Whether it takes `prompt_cache_options`, as the GPT models that charge for cache writes do.
    pub(crate) fn takes_cache_options(&self) -> bool {
        let charges =
            self.info.price.as_ref().is_some_and(|price| price.rates.cache_write > price.rates.input);
        self.wire == Wire::Responses && self.info.is_recent_gpt && charges && self.takes(Feature::LongCache)
    }

    /// Moonshot refuses a property that has no type.
    pub(crate) fn needs_typed_schemas(&self) -> bool {
        self.options.provider.id == "moonshot" || self.options.model.to_lowercase().contains("kimi")
    }

    /// The base URL's path for a request for a reply.
    pub(crate) fn path(&self) -> String {
        if !self.has(Quirk::Vertex) || self.wire != Wire::Messages {
            return self.wire.path().into();
        }
        let method = if self.streams() { "streamRawPredict" } else { "rawPredict" };
        format!("publishers/anthropic/models/{}:{method}", self.options.model)
    }

    pub(crate) fn anthropic_version(&self) -> &'static str {
        match (self.takes(Feature::NewVersion), self.has(Quirk::Vertex)) {
            (true, _) => "2026-10-21",
            (false, true) => "vertex-2023-10-16",
            (false, false) => "2023-06-01",
        }
    }
}
