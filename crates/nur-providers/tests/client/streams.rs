//! Replies as servers really send them.

use std::time::Duration;

use nur_model::{Delta, ModelError, Stop, Usage};
use nur_providers::Wire;
use nur_testkit::Reply;
use serde_json::{Value, json};

use crate::Talk;

pub(crate) fn chat(deltas: impl IntoIterator<Item = Value>) -> Reply {
    let chunks = deltas.into_iter().map(|delta| json!({ "choices": [{ "delta": delta }] }));
    Reply::events(chunks.chain([json!({ "choices": [{ "finish_reason": "stop" }] })]))
}

async fn decode(wire: Wire, reply: Reply) -> nur_model::Reply {
    let mut talk = Talk::on(wire);
    talk.server.script([reply]);
    talk.ask().await.unwrap()
}

fn arguments(reply: &nur_model::Reply) -> Vec<&str> {
    reply.calls().map(|call| call.arguments.as_str()).collect()
}

#[tokio::test]
async fn a_reply_is_the_same_streamed_or_not() {
    for (wire, stream) in Wire::ALL.into_iter().flat_map(|wire| [(wire, true), (wire, false)]) {
        let mut talk = Talk::new("custom", "mock", |options| (options.wire, options.stream) = (wire, stream));
        let scripted = Reply::text("so").reasoning("hm").and_call("look", json!({ "a": 1 }));
        talk.server.script([scripted.usage(100, 7).cached(60), Reply::text("end").truncated()]);

        let reply = talk.step().await;

        assert_eq!((reply.text().as_str(), arguments(&reply)), ("so", vec![r#"{"a":1}"#]));
        let usage = Usage {
            input_tokens: 100,
            output_tokens: 7,
            total_tokens: 107,
            cached_tokens: 60,
            ..Usage::default()
        };
        assert_eq!(reply.usage, usage);
        assert!(talk.deltas.contains(&Delta::Text("so".into())), "{wire:?} {stream}: {:?}", talk.deltas);
        assert_eq!(talk.step().await.stop, Stop::Length);
        assert!(talk.server.last_request().items().contains(&nur_testkit::Item::Reasoning("hm".into())));
    }
}

#[tokio::test]
async fn pieces_of_calls_find_their_call() {
    let piece = |index: Option<u8>, id: Option<&str>, name: Option<&str>, arguments: Value| json!({ "tool_calls": [{ "index": index, "id": id, "function": { "name": name, "arguments": arguments } }] });
    let (a, b, look) = (Some("a"), Some("b"), Some("look"));
    let (one, two, open) = (json!("{\"n\":1}"), json!("{\"n\":2}"), json!("{\"n\":"));
    let both = [r#"{"n":1}"#, r#"{"n":2}"#];
    #[rustfmt::skip]
    let cases: [(&str, Vec<Value>, &[&str]); 8] = [
        ("one index", vec![piece(Some(0), a, look, one.clone()), piece(Some(0), b, look, two.clone())], &both),
        ("one id", vec![piece(Some(0), a, look, one.clone()), piece(Some(1), a, look, two.clone())], &both),
        ("neither", vec![piece(None, None, look, one), piece(None, None, look, two)], &both),
        ("interleaved", vec![
            piece(Some(0), a, look, open.clone()), piece(Some(1), b, look, open.clone()),
            piece(Some(0), None, None, json!("1}")), piece(Some(1), None, None, json!("2}")),
        ], &both),
        ("name repeated", vec![piece(Some(0), a, look, open.clone()), piece(Some(0), a, look, json!("1}"))], &both[..1]),
        ("id changes", vec![piece(Some(0), a, look, open), piece(Some(0), b, None, json!("1}"))], &both[..1]),
        ("an object", vec![piece(Some(0), a, look, json!({ "n": 1 }))], &both[..1]),
        ("no arguments", vec![piece(Some(0), a, look, json!(""))], &["{}"]),
    ];
    for (name, deltas, expected) in cases {
        let reply = decode(Wire::Chat, chat(deltas)).await;
        assert_eq!(arguments(&reply), expected, "{name}");
        let ids: std::collections::HashSet<_> =
            reply.calls().map(|call| &call.id).filter(|id| !id.is_empty()).collect();
        assert_eq!(ids.len(), expected.len(), "{name}");
    }
}

#[tokio::test]
async fn a_call_cut_off_before_its_arguments_does_not_look_whole() {
    for (wire, stream) in Wire::ALL.into_iter().flat_map(|wire| [(wire, true), (wire, false)]) {
        let mut talk = Talk::new("custom", "mock", |options| (options.wire, options.stream) = (wire, stream));
        talk.server.script([Reply::default().and_raw_call("look", "").truncated()]);
        assert_eq!(arguments(&talk.step().await), ["{"], "{wire:?} {stream}");
    }
}

#[tokio::test]
async fn blocks_that_overlap_and_start_without_input_are_read() {
    let start =
        |index: u8, block| json!({ "type": "content_block_start", "index": index, "content_block": block });
    let delta = |index: u8, delta| json!({ "type": "content_block_delta", "index": index, "delta": delta });
    let events = [
        start(0, json!({ "type": "text", "text": "" })),
        start(1, json!({ "type": "tool_use", "id": "a", "name": "look" })),
        delta(1, json!({ "partial_json": "{}" })),
        delta(0, json!({ "text": "so" })),
        json!({ "type": "message_stop" }),
    ];
    let reply = decode(Wire::Messages, Reply::events(events)).await;
    assert_eq!((reply.text().as_str(), arguments(&reply)), ("so", vec!["{}"]));
}

#[tokio::test]
async fn usage_is_found_wherever_a_host_puts_it() {
    let choice = json!({ "delta": { "content": "12345678" }, "finish_reason": "stop" });
    let usage = |key: &str, value: u64| json!({ "prompt_tokens": 10, "completion_tokens": 2, key: value });
    for (chunk, expected) in [
        (json!({ "choices": [choice], "usage": usage("prompt_cache_hit_tokens", 8) }), (10, 8, 2)),
        (json!({ "choices": [choice], "x_groq": { "usage": usage("total_tokens", 12) } }), (10, 0, 2)),
        (json!({ "choices": [choice], "usage": usage("total_tokens", 17) }), (10, 0, 7)),
        (json!({ "choices": [{ "finish_reason": "stop", "usage": usage("cached_tokens", 4) }] }), (10, 4, 2)),
        (json!({ "choices": [choice], "usage": null }), (4, 0, 2)),
    ] {
        let usage = decode(Wire::Chat, Reply::events([chunk.clone()])).await.usage;
        assert_eq!((usage.input_tokens, usage.cached_tokens, usage.output_tokens), expected, "{chunk}");
    }
}

#[tokio::test]
async fn an_error_inside_a_stream_is_retried_only_if_it_may_pass() {
    let busy = json!({ "type": "overloaded_error", "message": "try again in 1ms" });
    for (wire, event) in [
        (Wire::Chat, json!({ "error": { "code": 502, "message": "try again in 1ms" } })),
        (Wire::Messages, json!({ "type": "error", "error": busy })),
        (Wire::Responses, json!({ "type": "response.failed", "response": { "error": busy } })),
        (
            Wire::Responses,
            json!({ "type": "error", "code": "server_shutting_down", "message": "try again in 1ms" }),
        ),
    ] {
        let mut talk = Talk::on(wire);
        let error =
            |code| Reply::events([json!({ "type": "error", "error": { "code": code, "message": "no" } })]);
        talk.server.script([
            Reply::events([event]),
            Reply::text("ok"),
            error("insufficient_quota"),
            error("context_length_exceeded"),
        ]);

        assert_eq!(talk.ask().await.unwrap().text(), "ok");
        assert!(talk.ask().await.unwrap_err().to_string().contains("out of credit"));
        assert!(matches!(talk.ask().await, Err(ModelError::Overflow { .. })));
    }
}

#[tokio::test]
async fn comments_keep_a_slow_stream_alive() {
    let mut talk = Talk::new("custom", "mock", |options| options.idle_timeout = Some(Duration::from_secs(1)));
    let end = json!({ "choices": [{ "delta": { "content": "ok" }, "finish_reason": "stop" }] });
    let stream = format!("{}data: {end}\n\n", ": keep-alive\n\n".repeat(60));
    talk.server.respond(move |_| Reply::raw(200, stream.clone()).pace(Duration::from_millis(25)));
    assert_eq!(talk.ask().await.unwrap().text(), "ok");
}
