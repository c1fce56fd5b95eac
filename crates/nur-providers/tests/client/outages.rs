//! Waiting an outage out, and falling back, on a paused clock.

use std::{sync::Arc, time::Duration};

use nur_model::{Delta, ModelError};
use nur_providers::{Candidate, Fallback, Wire};
use nur_testkit::Reply;
use serde_json::json;

use crate::{
    Talk,
    clock::{StillClock, stopwatch},
};

const MINUTE: Duration = Duration::from_secs(60);
const HOUR: Duration = Duration::from_secs(3600);

fn paused() -> Talk {
    let mut talk = Talk::on(Wire::Chat);
    talk.model = Arc::new(StillClock(talk.client.clone()));
    talk
}

fn fail_for(talk: &Talk, outage: Duration, failure: Reply) {
    let elapsed = stopwatch();
    talk.server.respond(move |_| if elapsed() < outage { failure.clone() } else { Reply::text("ok") });
}

fn no_quota() -> Reply {
    Reply::json(429, json!({ "error": { "code": "insufficient_quota" } }))
}

/// The first one's conversation, with the others to fall back on.
fn with_fallback(talks: &mut [Talk]) {
    let mut candidates = talks
        .iter()
        .enumerate()
        .map(|(place, talk)| Candidate { name: format!("model {place}"), model: talk.model.clone() });
    talks[0].model = Arc::new(Fallback::new(candidates.next().unwrap(), candidates.collect(), HOUR));
}

#[tokio::test(start_paused = true)]
async fn an_outage_is_waited_out_once_there_has_been_a_reply() {
    for failure in [Reply::error(529, "busy"), Reply::error(503, "down"), Reply::text("half").end_early()] {
        let mut talk = paused();
        talk.step().await;
        fail_for(&talk, 50 * MINUTE, failure);
        let elapsed = stopwatch();

        assert_eq!(talk.step().await.text(), "ok");

        assert!(elapsed() <= 51 * MINUTE && talk.server.requests().len() < 140);
    }
}

#[tokio::test(start_paused = true)]
async fn the_wait_ends_after_its_time() {
    let mut talk = paused();
    fail_for(&talk, 9 * HOUR, Reply::error(429, "slow down").header("retry-after", "0"));
    let elapsed = stopwatch();

    assert!(matches!(talk.ask().await, Err(ModelError::RateLimit { .. })));

    assert!((HOUR..HOUR + MINUTE).contains(&elapsed()) && talk.server.requests().len() < 160);
}

#[tokio::test(start_paused = true)]
async fn a_reset_that_the_server_names_is_waited_for_up_to_six_hours() {
    let limited = |hours: u64| Reply::error(429, "later").header("retry-after", &(hours * 3600).to_string());
    let mut talk = paused();
    talk.server.script([limited(5), Reply::error(429, "not quite"), Reply::text("ok"), limited(7)]);
    let elapsed = stopwatch();

    talk.step().await;
    let error = talk.ask().await.unwrap_err();

    assert!((5 * HOUR..5 * HOUR + MINUTE).contains(&elapsed()));
    assert!(matches!(error, ModelError::RateLimit { retry_after: Some(wait), .. } if wait == 7 * HOUR));
}

#[tokio::test(start_paused = true)]
async fn what_waiting_cannot_mend_stops_soon() {
    let unknown_ending = Reply::events([json!({ "choices": [{ "finish_reason": "abort" }] })]);
    for (has_replied, failure, most_seconds) in [
        (false, Reply::error(503, "down"), 16),
        (false, Reply::error(529, "busy"), 181),
        (true, Reply::error(401, "who?"), 0),
        (true, no_quota(), 0),
        (true, unknown_ending, 4),
    ] {
        let mut talk = paused();
        if has_replied {
            talk.step().await;
        }
        fail_for(&talk, HOUR, failure);
        let elapsed = stopwatch();
        assert!(talk.ask().await.is_err() && elapsed().as_secs() <= most_seconds, "{:?}", elapsed());
    }
}

#[tokio::test(start_paused = true)]
async fn a_resumed_conversation_counts_as_having_had_a_reply() {
    let mut talk = paused();
    talk.step().await;
    talk.resume();
    talk.model = Arc::new(StillClock(talk.client.clone()));
    fail_for(&talk, 10 * MINUTE, Reply::error(503, "down"));
    talk.step().await;
}

#[tokio::test(start_paused = true)]
async fn the_next_model_takes_over_after_thirty_seconds_or_at_once() {
    let named_wait = Reply::error(429, "later").header("retry-after", "600");
    for (failure, seconds) in [(Reply::error(529, "busy"), 30), (no_quota(), 0), (named_wait, 0)] {
        let mut talks = [paused(), paused(), paused()];
        fail_for(&talks[0], HOUR, failure);
        fail_for(&talks[1], HOUR, Reply::error(401, "who?"));
        with_fallback(&mut talks);
        let elapsed = stopwatch();

        talks[0].step().await;
        let asked_first = talks[0].server.requests().len();
        talks[0].step().await;

        assert_eq!(elapsed().as_secs(), seconds);
        assert_eq!(talks.each_ref().map(|talk| talk.server.requests().len()), [asked_first, 1, 2]);
        assert!(
            matches!(talks[0].warnings()[..], [first, second] if first.ends_with("with model 1.") && second.ends_with("with model 2."))
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_short_outage_or_a_wrong_key_brings_no_fallback() {
    for (failure, is_answered) in [(Reply::error(529, "busy"), true), (Reply::error(401, "who?"), false)] {
        let mut talks = [paused(), paused()];
        fail_for(&talks[0], Duration::from_secs(20), failure);
        with_fallback(&mut talks);
        assert_eq!(talks[0].ask().await.is_ok(), is_answered);
        assert!(talks[1].server.requests().is_empty());
    }
}

#[tokio::test(start_paused = true)]
async fn while_all_models_fail_they_take_turns_until_one_is_back_or_time_is_up() {
    for (outage, is_answered) in [(20 * MINUTE, true), (9 * HOUR, false)] {
        let mut talks = [paused(), paused()];
        fail_for(&talks[0], outage, Reply::error(429, "busy"));
        fail_for(&talks[1], 9 * HOUR, Reply::error(429, "busy"));
        with_fallback(&mut talks);
        let elapsed = stopwatch();

        assert_eq!(talks[0].ask().await.is_ok(), is_answered);

        assert!(elapsed() < outage.min(HOUR) + 2 * MINUTE);
        assert_eq!(talks[0].warnings().len(), 1);
        assert!(
            talks[0]
                .deltas
                .iter()
                .any(|delta| matches!(delta, Delta::Retry(retry) if retry.remaining.is_some()))
        );
    }
}
