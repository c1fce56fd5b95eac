//! Replies as servers really send them.

use nur_model::{Delta, ModelError, Stop, Usage};
use nur_providers::Wire;
use nur_testkit::Reply;
use serde_json::{Value, json};

use crate::Talk;

pub(crate) fn chat(deltas: impl IntoIterator<Item = Value>) -> Reply {
    let chunks = deltas.into_iter().map(|delta| json!({ "choices": [{ "delta": delta }] }));
    Reply::events(chunks.chain([json!({ "choices": [{ "finish_reason": "stop" }] })]))
}

pub(crate) async fn decode(wire: Wire, reply: Reply) -> nur_model::Reply {
    let mut talk = Talk::on(wire);
    talk.server.script([reply]);
    talk.ask().await.unwrap()
}

pub(crate) fn arguments(reply: &nur_model::Reply) -> Vec<&str> {
    reply.calls().map(|call| call.arguments.as_str()).collect()
}

#[tokio::test]
async fn a_reply_is_the_same_streamed_or_not() {
    for (wire, stream) in Wire::ALL.into_iter().flat_map(|wire| [(wire, true), (wire, false)]) {
        let mut talk = Talk::new("custom", "mock", |options| {
            options.wire = wire;
            options.stream = stream;
        });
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
async fn a_call_cut_off_before_its_arguments_does_not_look_whole() {
    for (wire, stream) in Wire::ALL.into_iter().flat_map(|wire| [(wire, true), (wire, false)]) {
        let mut talk = Talk::new("custom", "mock", |options| {
            options.wire = wire;
            options.stream = stream;
        });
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
async fn only_a_known_reason_for_finishing_passes_as_an_answer() {
    let ending = |text: &str, fields: Value| {
        let mut choice = fields;
        choice["delta"] = json!({ "content": text });
        Reply::raw(200, format!("data: {}\n\ndata: [DONE]\n\n", json!({ "choices": [choice] })))
    };
    let finish = |reason: &str| ending("half", json!({ "finish_reason": reason }));
    let messages = json!({ "type": "message_delta", "delta": { "stop_reason": "brand_new" } });
    let responses = json!({ "type": "response.incomplete", "response": { "status": "cancelled" } });
    let retried = [
        (Wire::Chat, finish("function_call_filter: MALFORMED_FUNCTION_CALL")),
        (Wire::Chat, finish("abort")),
        (
            Wire::Chat,
            ending("", json!({ "finish_reason": "stop", "native_finish_reason": "MALFORMED_RESPONSE" })),
        ),
        (Wire::Chat, ending("half", json!({}))),
        (Wire::Messages, Reply::events([messages])),
        (Wire::Responses, Reply::events([responses])),
    ];
    let retry = async |(wire, reply)| {
        let mut talk = Talk::on(wire);
        talk.server.script([reply, Reply::text("whole")]);
        assert_eq!(talk.ask().await.unwrap().text(), "whole");
    };
    futures_util::future::join_all(retried.map(retry)).await;

    for (reason, stop) in [
        ("STOP", Stop::Complete),
        ("max_tokens", Stop::Length),
        ("content_filter: RECITATION", Stop::Refusal),
        ("sensitive", Stop::Refusal),
    ] {
        assert_eq!(decode(Wire::Chat, finish(reason)).await.stop, stop, "{reason}");
    }
    let mut talk = Talk::on(Wire::Chat);
    talk.server.script([finish("model_context_window_exceeded")]);
    assert!(matches!(talk.ask().await, Err(ModelError::Overflow { .. })));
}

#[tokio::test]
async fn a_refusal_comes_with_the_providers_reason_and_thinking_is_counted() {
    let details = json!({ "category": "cyber", "explanation": "Not this." });
    let usage =
        json!({ "input_tokens": 9, "output_tokens": 8, "output_tokens_details": { "thinking_tokens": 7 } });
    let delta = json!({ "stop_reason": "refusal", "stop_details": details });
    let mut talk = Talk::on(Wire::Messages);
    talk.server.script([Reply::events([json!({ "type": "message_delta", "delta": delta, "usage": usage })])]);

    let reply = talk.step().await;

    assert_eq!((reply.stop, reply.usage.reasoning_tokens), (Stop::Refusal, 7));
    assert_eq!(talk.warnings(), ["The provider's reason for the refusal: cyber: Not this."]);
}

#[tokio::test]
async fn minimaxs_error_inside_a_200_is_an_error() {
    for wire in [Wire::Chat, Wire::Messages] {
        let mut talk = Talk::on(wire);
        talk.server.script([Reply::json(
            200,
            json!({ "base_resp": { "status_code": 1008, "status_msg": "no money" } }),
        )]);
        assert!(matches!(talk.ask().await, Err(ModelError::Quota(line)) if line.contains("no money")));
    }
}

#[tokio::test]
async fn reasoning_and_a_call_in_the_text_are_read_on_each_wire() {
    let text = "<think>hm</think>So.\n<tool_call>{\"name\": \"look\", \"arguments\": {\"a\": 1}}</tool_call>";
    for wire in Wire::ALL {
        let mut talk = Talk::on(wire);
        talk.server.script([Reply::text(text).deltas(text.len()), Reply::text("Use <tool_call> tags.")]);

        let reply = talk.step().await;
        talk.step().await;

        assert_eq!((reply.text().as_str(), arguments(&reply)), ("So.", vec![r#"{"a":1}"#]));
        let shown = talk
            .deltas
            .iter()
            .filter_map(|delta| if let Delta::Text(text) = delta { Some(text.as_str()) } else { None });
        assert_eq!(shown.collect::<String>(), "So.\nUse <tool_call> tags.");
        assert!(!talk.server.last_request().contains("<tool_call>"));
    }
}
