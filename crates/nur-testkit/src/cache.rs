//! A prompt cache that expires and is billed as Anthropic documents, on a clock that the test gives.

use std::{
    collections::HashMap,
    hash::{DefaultHasher, Hash, Hasher},
    time::Duration,
};

use parking_lot::Mutex;
use serde_json::Value;

use crate::{
    reply::Reply,
    request::{Request, list, unmarked},
};

/// Claude Sonnet 5.5's, in dollars per million tokens.
const INPUT: f64 = 2.0;
const CACHE_READ: f64 = 0.1;
const CACHE_WRITES: [f64; 2] = [2.5, 4.0];
const OUTPUT: f64 = 10.0;
const LIFETIMES: [Duration; 2] = [Duration::from_secs(300), Duration::from_secs(3600)];
/// How many blocks before a marker are searched for an entry.
const LOOKBACK: usize = 20;
const OUTPUT_TOKENS: u64 = 200;

pub struct PricedCache {
    clock: Box<dyn Fn() -> Duration + Send + Sync>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// By the hash of a prefix: when it was last used, and its lifetime.
    entries: HashMap<u64, (Duration, Duration)>,
    dollars: f64,
}

/// A prompt up to the end of one of its blocks.
struct Prefix {
    hash: u64,
    tokens: u64,
    marker: Value,
}

impl PricedCache {
    pub fn new(clock: impl Fn() -> Duration + Send + Sync + 'static) -> Self {
        Self { clock: Box::new(clock), state: Mutex::default() }
    }

    /// All that has been billed.
    pub fn dollars(&self) -> f64 {
        self.state.lock().dollars
    }

    /// The reply with this request's usage, which is added to the bill.
    pub fn bill(&self, request: &Request, reply: Reply) -> Reply {
        let body = request.body();
        let prefixes = prefixes(&body);
        let now = (self.clock)();
        let mut state = self.state.lock();
        state.entries.retain(|_, (used, lifetime)| now <= *used + *lifetime);
        let marked: Vec<_> =
            (0..prefixes.len()).filter(|place| prefixes[*place].marker.is_object()).collect();
        let searched = marked.iter().flat_map(|place| place.saturating_sub(LOOKBACK)..=*place);
        let hit = searched.filter(|place| state.entries.contains_key(&prefixes[*place].hash)).max();
        let cached = hit.map_or(0, |place| prefixes[place].tokens);
        for prefix in &prefixes[..hit.map_or(0, |place| place + 1)] {
            state.entries.entry(prefix.hash).and_modify(|(used, _)| *used = now);
        }
        let mut cache_writes = [0; 2];
        for prefix in marked.iter().map(|place| &prefixes[*place]).filter(|prefix| prefix.tokens > cached) {
            let kind = usize::from(prefix.marker["ttl"] == "1h");
            cache_writes[kind] += prefix.tokens - cached - cache_writes.iter().sum::<u64>();
            state.entries.insert(prefix.hash, (now, LIFETIMES[kind]));
        }
        let input = prefixes.last().map_or(0, |prefix| prefix.tokens);
        let output = body["max_tokens"].as_u64().map_or(OUTPUT_TOKENS, |limit| limit.min(OUTPUT_TOKENS));
        let fresh = input - cached - cache_writes.iter().sum::<u64>();
        let writes: f64 =
            cache_writes.iter().zip(CACHE_WRITES).map(|(tokens, rate)| *tokens as f64 * rate).sum();
        state.dollars +=
            (fresh as f64 * INPUT + cached as f64 * CACHE_READ + writes + output as f64 * OUTPUT) / 1e6;
        Reply { cache_writes, ..reply.usage(input, output).cached(cached) }
    }
}

fn prefixes(body: &Value) -> Vec<Prefix> {
    let mut hasher = DefaultHasher::new();
    for setting in ["model", "thinking", "output_config"] {
        body[setting].to_string().hash(&mut hasher);
    }
    let blocks_of = |message| match Value::get(message, "content") {
        Some(Value::Array(blocks)) => blocks.as_slice(),
        _ => std::slice::from_ref(message),
    };
    let messages = list(&body["messages"]).iter().flat_map(blocks_of);
    let mut tokens = 0;
    let mut prefixes: Vec<_> = (list(&body["tools"]).iter().chain(list(&body["system"])).chain(messages))
        .map(|block| {
            let text = unmarked(&block.to_string());
            text.hash(&mut hasher);
            tokens += text.len() as u64 / 4;
            Prefix { hash: hasher.finish(), tokens, marker: block["cache_control"].clone() }
        })
        .collect();
    if let Some(last) = prefixes.last_mut().filter(|_| body["cache_control"].is_object()) {
        last.marker = body["cache_control"].clone();
    }
    prefixes
}
