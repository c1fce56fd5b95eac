//! What the provider's cache should be holding: when to keep it warm, which lifetime to ask for,
//! and why it missed.
//!
//! Nobody knows how long a wait will be. So each remedy is taken up to the point at which it has
//! cost what it would save, which is never more than twice the best choice in hindsight.

use std::time::Duration;

use nur_catalog::{Rates, Wire};
use nur_model::{CacheMiss, Message, MissCause, Purpose, Request, Usage, UserKind};
use tokio::time::Instant;

use crate::{
    billing::last_counted_reply,
    dialect::{Caching, Dialect, Feature},
    options::CacheLifetime,
    prefix::Prefix,
};

/// The usual lifetime, which is taken for granted only in naming the cause of a miss.
const FIVE_MINUTES: Duration = Duration::from_secs(300);
/// Time for a refresh to be uploaded.
const MARGIN: Duration = Duration::from_secs(30);
const MIN_SAVING_USD: f64 = 0.01;
/// Providers cache in blocks, and cache nothing short.
const MIN_MISSED_TOKENS: u64 = 2048;
const LONG_REQUEST_TOKENS: u64 = 8000;
const UNCACHED_BEFORE_WARNING: u32 = 3;
/// Room for a session and all its subagents.
const MAX_ENTRIES: usize = 16;

/// The lifetimes that a provider documents.
#[derive(Clone, Copy)]
struct Lifetimes {
    short: Duration,
    long: Option<Duration>,
}

impl Lifetimes {
    fn of(dialect: &Dialect) -> Option<Self> {
        if dialect.caching() != Caching::Unasked {
            let has_long = dialect.info.is_claude && dialect.takes(Feature::LongCache);
            Some(Self { short: FIVE_MINUTES, long: has_long.then_some(Duration::from_secs(3600)) })
        } else {
            let long = Some(Duration::from_secs(12 * 3600));
            dialect.takes_cache_options().then_some(Self { short: Duration::from_secs(30 * 60), long })
        }
    }

    fn get(self, is_long: bool) -> Duration {
        self.long.filter(|_| is_long).unwrap_or(self.short)
    }
}

/// The last request of a conversation.
struct Entry {
    prefix: Prefix,
    /// When it was last sent.
    used: Instant,
    tokens: u64,
    is_long: bool,
    /// What refreshes may still cost before they pass what a miss would.
    allowance_usd: f64,
    refresh_usd: f64,
    /// What a miss costs beyond a hit.
    miss_usd: f64,
    /// What the long lifetime would have cost beyond the short one.
    premium_usd: f64,
}

/// A request that got its reply.
pub(crate) struct Answered<'a> {
    pub(crate) request: &'a Request<'a>,
    pub(crate) sent: Instant,
    pub(crate) is_long: bool,
    pub(crate) usage: &'a Usage,
    pub(crate) rates: Option<Rates>,
}

#[derive(Default)]
pub(crate) struct CacheTracker {
    entries: Vec<Entry>,
    /// What refreshes and misses have cost that the long lifetime would have saved.
    wasted_usd: f64,
    prefers_long: bool,
    has_hit: bool,
    uncached_in_a_row: u32,
    has_warned: bool,
}

impl CacheTracker {
    fn place_of(&self, request: &Request<'_>) -> Option<usize> {
        self.entries.iter().rposition(|entry| entry.prefix.rest(request.messages).is_some())
    }

    pub(crate) fn wants_long(&self, dialect: &Dialect, request: &Request<'_>) -> bool {
        let Some(Lifetimes { short, long: Some(long) }) = Lifetimes::of(dialect) else { return false };
        let earlier = self.place_of(request).map(|place| &self.entries[place]);
        // The miss that this request is about to have counts too.
        let tips_over = |entry: &Entry| {
            (short..long).contains(&entry.used.elapsed())
                && self.wasted_usd + entry.miss_usd >= entry.premium_usd.max(MIN_SAVING_USD)
        };
        match (dialect.options.cache_lifetime, request.purpose) {
            (_, Purpose::Compaction) | (CacheLifetime::Short, _) => false,
            (CacheLifetime::Long, _) => true,
            (CacheLifetime::Auto, Purpose::Turn) => self.prefers_long || earlier.is_some_and(tips_over),
            (CacheLifetime::Auto, _) => earlier.is_some_and(|entry| entry.is_long),
        }
    }

    /// When to repeat this request, if that is worth its cost.
    pub(crate) fn refresh_due(&self, dialect: &Dialect, request: &Request<'_>) -> Option<Instant> {
        // A budget for thinking is a part of the cached prefix, and has to be below the output limit.
        let has_budget =
            dialect.info.thinking_budget && dialect.effort().is_some() && dialect.wire != Wire::Responses;
        let entry = &self.entries[self.place_of(request)?];
        let expiry = entry.used + Lifetimes::of(dialect)?.get(entry.is_long);
        let is_worth_it =
            entry.allowance_usd >= entry.refresh_usd.max(MIN_SAVING_USD) && Instant::now() < expiry;
        (is_worth_it && !has_budget && dialect.options.cache_lifetime != CacheLifetime::Short)
            .then(|| expiry - MARGIN)
    }

    pub(crate) fn stop_refreshing(&mut self, request: &Request<'_>) {
        if let Some(place) = self.place_of(request) {
            self.entries[place].allowance_usd = 0.0;
        }
    }

    pub(crate) fn record(&mut self, dialect: &Dialect, answered: &Answered<'_>) -> Option<CacheMiss> {
        let Answered { request, usage, rates, .. } = *answered;
        if request.purpose == Purpose::Compaction {
            return None;
        }
        let earlier = self.place_of(request).map(|place| self.entries.remove(place));
        self.has_hit |= usage.cached_tokens > 0;
        let miss = self.miss(dialect, answered, earlier.as_ref());
        let is_uncached = usage.input_tokens >= LONG_REQUEST_TOKENS
            && usage.cached_tokens == 0
            && earlier.as_ref().is_some_and(|earlier| answered.sent - earlier.used < FIVE_MINUTES);
        self.uncached_in_a_row = if is_uncached { self.uncached_in_a_row + 1 } else { 0 };

        let rates = rates.unwrap_or_default();
        let millions = usage.input_tokens as f64 / 1e6;
        let refresh_usd = millions * rates.cached_input;
        let is_cached = usage.cached_tokens > 0 || usage.cache_write_tokens > 0;
        let write = if answered.is_long { rates.long_cache_write } else { rates.cache_write };
        let miss_usd = if is_cached { millions * (write - rates.cached_input) } else { 0.0 };
        let premium_usd = millions * (rates.long_cache_write - rates.cache_write);
        let allowance_usd = match &earlier {
            Some(earlier) if request.purpose == Purpose::KeepWarm && miss.is_none() => {
                earlier.allowance_usd - refresh_usd
            }
            _ if request.purpose == Purpose::KeepWarm => 0.0,
            _ => miss_usd,
        };
        if let Some(earlier) = earlier.filter(|earlier| !earlier.is_long && is_cached) {
            let long = Lifetimes::of(dialect).and_then(|lifetimes| lifetimes.long).unwrap_or_default();
            let expired =
                miss.filter(|miss| miss.cause == MissCause::Expiry && answered.sent - earlier.used < long);
            self.wasted_usd += expired.and_then(|miss| miss.cost_usd).unwrap_or_default();
            self.wasted_usd += if request.purpose == Purpose::KeepWarm { refresh_usd } else { 0.0 };
            if !self.prefers_long && self.wasted_usd >= premium_usd.max(MIN_SAVING_USD) {
                tracing::debug!(wasted_usd = self.wasted_usd, "the long cache lifetime has become cheaper");
                self.prefers_long = true;
            }
        }
        self.entries.drain(..self.entries.len().saturating_sub(MAX_ENTRIES - 1));
        self.entries.push(Entry {
            prefix: Prefix::of(request.messages),
            used: answered.sent,
            tokens: usage.input_tokens,
            is_long: answered.is_long,
            allowance_usd,
            refresh_usd,
            miss_usd,
            premium_usd,
        });
        miss
    }

    fn miss(&self, dialect: &Dialect, answered: &Answered<'_>, earlier: Option<&Entry>) -> Option<CacheMiss> {
        let usage = answered.usage;
        let lifetime =
            |is_long| Lifetimes::of(dialect).map_or(FIVE_MINUTES, |lifetimes| lifetimes.get(is_long));
        let (sent_before, cause) = match earlier {
            Some(earlier) if answered.sent - earlier.used > lifetime(earlier.is_long) => {
                (earlier.tokens, MissCause::Expiry)
            }
            Some(earlier) => (earlier.tokens, MissCause::Provider),
            None => self.broken_prefix(dialect, answered, lifetime(answered.is_long))?,
        };
        let tokens = sent_before.min(usage.input_tokens).saturating_sub(usage.cached_tokens);
        let cost_usd = answered.rates.map(|rates| {
            let written = tokens.min(usage.cache_write_tokens);
            let write = if answered.is_long { rates.long_cache_write } else { rates.cache_write };
            let paid = written as f64 * write + (tokens - written) as f64 * rates.input;
            (paid - tokens as f64 * rates.cached_input) / 1e6
        });
        let matters = cost_usd.map_or(self.has_hit, |cost| cost > 0.0);
        (tokens >= MIN_MISSED_TOKENS && matters).then_some(CacheMiss { cause, tokens, cost_usd })
    }

    /// For a request that extends none of this client's: how much of it had been sent, and what happened since.
    fn broken_prefix(
        &self,
        dialect: &Dialect,
        answered: &Answered<'_>,
        lifetime: Duration,
    ) -> Option<(u64, MissCause)> {
        let Answered { request, usage, .. } = *answered;
        let Some(reply) = last_counted_reply(request) else {
            let is_summary =
                |message: &Message| matches!(message, Message::User(user) if user.kind == UserKind::Summary);
            return request
                .messages
                .iter()
                .any(|message| is_summary(message))
                .then_some((usage.input_tokens, MissCause::Compaction));
        };
        let was_edited = reply.prefix_changed
            || usage.input_tokens < reply.usage.input_tokens
            || self.entries.iter().any(|entry| entry.prefix.ends_in(request.messages));
        let is_recent = dialect.options.last_reply.get().is_some_and(|last| answered.sent - last <= lifetime);
        let cause = if reply.origin != dialect.origin() {
            MissCause::ModelChange
        } else if was_edited {
            MissCause::Compaction
        } else if !is_recent {
            MissCause::Expiry
        } else if self.entries.is_empty() {
            MissCause::SettingsChange
        } else {
            MissCause::Provider
        };
        Some((reply.usage.input_tokens, cause))
    }

    /// Says once that long requests keep being paid for in full.
    pub(crate) fn take_warning(&mut self, dialect: &Dialect) -> Option<String> {
        let is_due = self.uncached_in_a_row >= UNCACHED_BEFORE_WARNING && !dialect.options.provider.local;
        (is_due && !std::mem::replace(&mut self.has_warned, true)).then(|| {
            format!(
                "The last {} requests to {} reported no cached tokens, so each step may be paying for the whole \
                 conversation. `nur doctor --endpoint` checks the cache.",
                self.uncached_in_a_row, dialect.options.model
            )
        })
    }
}
