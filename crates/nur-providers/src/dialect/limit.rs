//! The limit on a reply's tokens: what to ask for at first, and what to ask for after a refusal.

use nur_catalog::{ModelInfo, Provider, Quirk, Wire};

use super::{Dialect, Feature};
use crate::{
    failure::{Failure, Kind, number_after},
    options::Options,
};

pub(crate) const LIMIT_FIELDS: [&str; 3] = ["max_tokens", "max_completion_tokens", "max_output_tokens"];

/// Enough for deep thought and a large file.
const CHAT_LIMIT: u64 = 32_000;
const MESSAGES_LIMIT: u64 = 64_000;
const UNKNOWN_MODEL_LIMIT: u64 = 16_384;
/// With less, a model that reasons gets nothing said.
const MIN_LIMIT: u64 = 1024;
/// A limit counts against the window, so it gets no more than the part that compaction leaves free.
const SHARE_OF_WINDOW: u64 = 6;

pub(super) fn initial(options: &Options, info: &ModelInfo) -> Option<u64> {
    let provider = options.provider;
    if provider.has(Quirk::Subscription) {
        return None;
    }
    if let Some(chosen) = options.max_output_tokens {
        return Some(chosen.min(info.max_output.unwrap_or(chosen)));
    }
    let unknown = if info.is_claude { CHAT_LIMIT } else { UNKNOWN_MODEL_LIMIT };
    let of_model = info.max_output.unwrap_or(unknown);
    let room = info.window.map_or(u64::MAX, |window| (window / SHARE_OF_WINDOW).max(MIN_LIMIT));
    let is_own_server =
        provider.local || (provider == Provider::CUSTOM && info.window.is_none() && !info.is_claude);
    match options.wire {
        Wire::Messages => Some(of_model.min(room).min(MESSAGES_LIMIT)),
        // Such servers allow all that fits. On OpenRouter, a limit shuts out the hosts that allow less.
        Wire::Chat if is_own_server || provider.has(Quirk::Router) => None,
        Wire::Chat => Some(of_model.min(room).min(CHAT_LIMIT)),
        Wire::Responses => None,
    }
}

impl Dialect {
    pub(crate) fn limit_field(&self) -> &'static str {
        let is_newer =
            self.has(Quirk::MaxCompletionTokens) || (self.info.is_recent_gpt && !self.has(Quirk::Router));
        match self.wire {
            Wire::Responses => "max_output_tokens",
            Wire::Chat if is_newer == self.takes(Feature::UsualLimitField) => "max_completion_tokens",
            Wire::Chat | Wire::Messages => "max_tokens",
        }
    }

    /// A limit with which the server may take the request that it refused.
    pub(super) fn lower_limit(&self, failure: &Failure) -> Option<u64> {
        let text = &failure.text;
        let is_named = LIMIT_FIELDS.iter().any(|field| text.contains(field));
        let number = |marker| number_after(text, marker).map(|(number, _)| number as u64);
        let lower = match failure.kind {
            Kind::Quota if is_named => {
                let half = self.output_limit.map_or(CHAT_LIMIT, |limit| limit / 2);
                // The balance falls with each request.
                half.min(number("can only afford").map_or(half, |affordable| affordable / 2))
            }
            // The limit counts against the tokens allowed in a minute.
            Kind::Overflow { .. } if failure.is_over_allowance() => {
                let limit = self.output_limit?;
                let excess = number("requested")?.checked_sub(number("limit ")?)?;
                limit.checked_sub(excess)? / 2
            }
            Kind::Overflow { .. } if is_named || text.contains("in the completion") => self.output_limit? / 2,
            Kind::Refused if is_named => {
                let limit = self.output_limit?;
                let numbers =
                    text.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse().ok());
                numbers.filter(|allowed| (MIN_LIMIT..limit).contains(allowed)).max().unwrap_or(limit / 2)
            }
            _ => return None,
        };
        (lower >= MIN_LIMIT).then_some(lower)
    }

    /// Asks for more after a reply was cut off, and says whether it does.
    pub(crate) fn raise_limit(&mut self, output_tokens: u64) -> bool {
        let is_fixed = self.options.max_output_tokens.is_some() || self.limit_is_ceiling;
        if is_fixed || self.wire != Wire::Chat || self.options.provider.local {
            return false;
        }
        let most = self.info.max_output.unwrap_or(CHAT_LIMIT).min(MESSAGES_LIMIT);
        let wanted = self.output_limit.map_or(UNKNOWN_MODEL_LIMIT, |limit| limit * 2).min(most);
        let is_higher = wanted > self.output_limit.unwrap_or(output_tokens);
        if is_higher {
            self.output_limit = Some(wanted);
        }
        is_higher
    }
}
