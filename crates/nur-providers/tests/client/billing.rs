//! What requests cost, and keeping that low.

use std::{sync::Arc, time::Duration};

use nur_model::{Delta, Message, MissCause, Purpose, Request, UserKind};
use nur_providers::{CacheLifetime, Client, Effort, Options, Rates, Wire};
use nur_testkit::{PricedCache, Reply};
use serde_json::json;

use crate::{
    Talk,
    clock::{StillClock, stopwatch},
    look,
};

const MINUTE: Duration = Duration::from_secs(60);
const CLAUDE: &str = "claude-sonnet-5-5";

/// A conversation of 50,000 tokens with a server that bills it.
fn billed(provider: &str, change: impl FnOnce(&mut Options)) -> (Talk, Arc<PricedCache>) {
    let mut talk = Talk::new(provider, CLAUDE, |options| {
        options.price = Some(Rates::new(2.0, 0.1, 2.5, 10.0).into());
        change(options);
    });
    talk.model = Arc::new(StillClock(talk.client.clone()));
    talk.say(&"word ".repeat(40_000));
    let cache = Arc::new(PricedCache::new(stopwatch()));
    let ledger = cache.clone();
    talk.server.respond(move |request| cache.bill(request, look()));
    (talk, ledger)
}

impl Talk {
    /// A step whose call takes this long, with the cache kept as the agent's loop keeps it.
    async fn slow_step(&mut self, wait: Duration) {
        let messages = self.messages.clone();
        self.step().await;
        let request = Request {
            system: "Be brief.",
            tools: &self.tools,
            messages: &messages,
            purpose: Purpose::KeepWarm,
        };
        let keep_warm = async {
            loop {
                self.model.cache_expiring(request).await;
                self.model.reply(request, &mut |delta| self.deltas.push(delta)).await.unwrap();
            }
        };
        tokio::time::timeout(wait, keep_warm).await.ok();
    }

    fn dollars(&self) -> f64 {
        self.charges().iter().map(|charge| charge.cost_usd.unwrap()).sum()
    }

    fn misses(&self) -> Vec<MissCause> {
        self.charges().iter().filter_map(|charge| Some(charge.cache_miss?.cause)).collect()
    }

    fn refreshes(&self) -> usize {
        self.server.requests().iter().filter(|request| request.purpose() == "keep-warm").count()
    }

    fn change(&mut self, change: impl FnOnce(&mut Options)) {
        let mut options = self.client.options().clone();
        change(&mut options);
        self.model = Arc::new(StillClock(Arc::new(Client::new(options).unwrap())));
    }
}

#[tokio::test(start_paused = true)]
async fn a_day_of_twenty_minute_waits_costs_under_half_and_adds_up_to_the_servers_bill() {
    for provider in ["anthropic", "custom"] {
        let mut bills = Vec::new();
        for lifetime in [CacheLifetime::Short, CacheLifetime::Auto] {
            let (mut talk, ledger) = billed(provider, |options| options.cache_lifetime = lifetime);
            for _ in 0..24 {
                talk.slow_step(Duration::from_secs(5)).await;
                talk.slow_step(20 * MINUTE).await;
            }
            assert!(
                (talk.dollars() - ledger.dollars()).abs() < 1e-6,
                "{} {}",
                talk.dollars(),
                ledger.dollars()
            );
            assert_eq!(talk.misses().len(), if lifetime == CacheLifetime::Short { 23 } else { 0 });
            bills.push(ledger.dollars());
        }
        assert!(bills[1] < bills[0] / 2.0, "{bills:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_very_long_wait_is_given_up_once_it_has_cost_as_much_as_a_miss() {
    let (mut talk, _) = billed("anthropic", |_| {});
    talk.slow_step(600 * MINUTE).await;
    talk.step().await;
    assert!((23..=24).contains(&talk.refreshes()), "{}", talk.refreshes());
    assert_eq!(talk.misses(), [MissCause::Expiry]);
}

#[tokio::test(start_paused = true)]
async fn a_model_that_cannot_be_refreshed_gets_the_long_lifetime_after_one_miss() {
    let (mut talk, _) = billed("anthropic", |options| options.model = "claude-haiku-4-5".into());
    for _ in 0..5 {
        talk.slow_step(20 * MINUTE).await;
    }
    assert_eq!((talk.refreshes(), talk.misses()), (0, vec![MissCause::Expiry]));
}

#[tokio::test(start_paused = true)]
async fn gpt_is_kept_warm_with_its_own_field() {
    let mut talk = Talk::new("openai", "gpt-6.2-sol", |_| {});
    talk.model = Arc::new(StillClock(talk.client.clone()));
    talk.server.respond(|_| look().usage(90_000, 1).cached(90_000));
    talk.slow_step(40 * MINUTE).await;
    assert_eq!(
        (talk.refreshes(), &talk.server.last_request().body()["prompt_cache_options"]),
        (1, &json!({ "prewarm": true }))
    );
}

#[tokio::test(start_paused = true)]
async fn each_miss_has_its_cause_and_its_cost() {
    let (mut talk, _) = billed("anthropic", |options| options.cache_lifetime = CacheLifetime::Short);
    talk.slow_step(6 * MINUTE).await;
    talk.step().await;
    talk.change(|options| options.effort = Some(Effort::Low));
    talk.step().await;
    talk.change(|options| options.model = "claude-opus-5-5".into());
    talk.step().await;
    talk.messages.splice(..2, [Message::user(UserKind::Summary, "gist ".repeat(4000)).into()]);
    talk.step().await;

    assert_eq!(
        talk.misses(),
        [MissCause::Expiry, MissCause::SettingsChange, MissCause::ModelChange, MissCause::Compaction]
    );
    let expiry = talk.charges()[1].cache_miss.unwrap();
    assert_eq!(expiry.tokens, talk.charges()[0].usage.input_tokens);
    assert!((expiry.cost_usd.unwrap() - expiry.tokens as f64 * 2.4 / 1e6).abs() < 1e-9);
}

#[tokio::test]
async fn long_requests_that_are_never_cached_raise_one_warning() {
    for (input, cached, warnings) in [(50_000, 0, 1), (50_000, 49_000, 0), (3000, 0, 0)] {
        let mut talk = Talk::on(Wire::Chat);
        talk.server.respond(move |_| look().usage(input, 1).cached(cached));
        for _ in 0..8 {
            talk.step().await;
        }
        assert_eq!(talk.warnings().len(), warnings);
    }
}

#[tokio::test]
async fn the_providers_own_bill_outranks_the_table() {
    for (bill, dollars) in [
        (json!({ "cost": 0.0123 }), 0.0123),
        (json!({ "cost": 0.25, "is_byok": true, "cost_details": { "upstream_inference_cost": 0.5 } }), 0.75),
        (json!({ "cost_in_usd_ticks": 5_000_000_000_u64 }), 0.5),
        (json!({ "cost": -1 }), 2.0),
    ] {
        let mut usage = bill;
        usage["prompt_tokens"] = 1_000_000.into();
        let mut talk = Talk::new("openrouter", "anthropic/claude-sonnet-5.5", |_| {});
        talk.server
            .script([Reply::events([json!({ "choices": [{ "finish_reason": "stop" }], "usage": usage })])]);
        talk.step().await;
        assert_eq!(talk.dollars(), dollars);
    }
}

#[tokio::test]
async fn an_attempt_that_is_cut_or_interrupted_is_charged_and_a_refused_one_is_not() {
    let half = || Reply::text("half").usage(500_000, 0);
    let mut talk = Talk::new("anthropic", CLAUDE, |_| {});
    talk.server.script([Reply::error(429, "try again in 1ms"), half().end_early(), half().stall()]);
    let request = Request { system: "", tools: &[], messages: &talk.messages, purpose: Purpose::Turn };
    let interrupt = tokio::sync::Notify::new();
    let mut watch = |delta| {
        if matches!(delta, Delta::Text(_)) && talk.server.requests().len() == 3 {
            interrupt.notify_one();
        }
        talk.deltas.push(delta);
    };

    tokio::select! {
        _ = talk.model.reply(request, &mut watch) => panic!("the reply never ends"),
        () = interrupt.notified() => {}
    }

    assert_eq!(
        talk.charges().iter().map(|charge| charge.usage.input_tokens).collect::<Vec<_>>(),
        [500_000; 2]
    );
    assert!((talk.dollars() - 2.0).abs() < 0.001);
}
