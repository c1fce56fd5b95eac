//! Whatever a server refuses, a conversation has a way to go on.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering::Relaxed},
    },
    time::Duration,
};

use base64::{Engine, engine::general_purpose::STANDARD};
use nur_model::{
    Content, Image, Message, Model, ModelError, Purpose, Request, ToolOutput, ToolResult, ToolSpec, UserKind,
    UserMessage,
};
use nur_providers::{Effort, Wire};
use nur_testkit::{Item, Reply};
use serde_json::{Value, json};

use crate::{Talk, hosts::foreign_call, look};

/// A message with the header of a PNG.
fn image(width: u32, height: u32) -> Arc<Message> {
    let bytes = [&b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"[..], &width.to_be_bytes(), &height.to_be_bytes(), &[0; 9]]
        .concat();
    let content =
        vec![Content::Image(Image { media_type: "image/png".into(), data: STANDARD.encode(bytes) })];
    Message::User(UserMessage { kind: UserKind::Prompt, content }).into()
}

fn images_sent(talk: &Talk) -> usize {
    talk.server.last_request().items().iter().filter(|item| **item == Item::Image).count()
}

/// Refuses each request of which the test holds, and answers the others with a call.
fn refuse(talk: &Talk, refusal: Reply, test: impl Fn(&nur_testkit::Request) -> bool + Send + Sync + 'static) {
    talk.server.respond(move |request| if test(request) { refusal.clone() } else { look().reasoning("hm") });
}

#[tokio::test]
async fn what_a_server_refuses_is_left_out_from_then_on() {
    for (wire, refused, error) in [
        (Wire::Chat, "reasoning_effort", "\"mock\" does not support thinking"),
        (Wire::Chat, "stream_options", "Extra inputs are not permitted: stream_options"),
        (Wire::Chat, "image_url", "This model does not take an image"),
        (Wire::Responses, "temperature", "Unsupported parameter: 'temperature'"),
    ] {
        let mut talk = Talk::new("custom", "mock", |options| {
            options.wire = wire;
            options.effort = Some(Effort::Low);
            options.temperature = Some(0.5);
        });
        talk.messages.push(image(1, 1));
        talk.server.respond(move |request| {
            if request.contains(refused) { Reply::error(400, error) } else { Reply::text("ok") }
        });

        talk.step().await;
        talk.step().await;

        assert_eq!(talk.server.requests().len(), 3, "{refused}");
        assert_eq!(talk.warnings().is_empty(), refused == "stream_options", "{refused}");
    }
}

#[tokio::test]
async fn requests_under_way_together_all_learn_from_one_refusal() {
    let talk = Talk::new("custom", "mock", |options| options.temperature = Some(0.5));
    // The second refusal comes when the first request has got through.
    let refusals = AtomicU32::new(0);
    talk.server.respond(move |request| {
        if !request.contains("temperature") {
            return Reply::text("ok");
        }
        Reply::error(400, "no temperature here")
            .delay(Duration::from_millis(200) * refusals.fetch_add(1, Relaxed))
    });
    let request = Request { system: "", tools: &[], messages: &talk.messages, purpose: Purpose::Subagent };
    let ask = async || talk.client.reply(request, &mut |_| {}).await;

    let (first, second) = tokio::join!(ask(), ask());

    assert!(first.is_ok() && second.is_ok(), "{first:?} {second:?}");
}

#[tokio::test]
async fn what_was_given_up_in_vain_comes_back() {
    let mut talk = Talk::new("custom", "mock", |options| options.effort = Some(Effort::Low));
    talk.server.respond(|_| Reply::error(400, "No amount of effort will help"));
    assert!(talk.ask().await.is_err());
    assert_eq!(talk.client.effort(), Some(Effort::Low));
}

#[tokio::test]
async fn an_unknown_host_that_demands_reasoning_gets_an_empty_one() {
    let mut talk = Talk::on(Wire::Chat);
    talk.messages.push(foreign_call().into());
    let demand = "The `reasoning_content` in the thinking mode must be passed back to the API.";
    talk.server.script([Reply::error(400, demand), Reply::text("ok")]);
    talk.step().await;
    assert_eq!(talk.server.last_request().body()["messages"][2]["reasoning_content"], "");
}

#[tokio::test]
async fn reasoning_that_the_server_no_longer_accepts_is_dropped_once() {
    let mut talk = Talk::on(Wire::Messages);
    let thought = |text: &str| Reply::call("look", json!({})).reasoning(text);
    let unbound = || Reply::error(400, "This thinking block is bound to a different conversation");
    talk.server.script([thought("old"), unbound(), thought("new"), unbound(), unbound()]);

    talk.step().await;
    talk.step().await;
    assert!(talk.ask().await.is_err());

    let reasoning = |request: &nur_testkit::Request| -> Vec<_> {
        request.items().into_iter().filter(|item| matches!(item, Item::Reasoning(_))).collect()
    };
    let sent: Vec<_> = talk.server.requests().iter().map(reasoning).collect();
    assert_eq!(
        sent,
        [vec![], vec![Item::Reasoning("old".into())], vec![], vec![Item::Reasoning("new".into())], vec![]]
    );
}

#[tokio::test]
async fn thinking_that_is_refused_in_any_words_costs_neither_the_effort_nor_a_request_after_a_resume() {
    for words in ["`thinking` blocks cannot be modified", "something about thinking", "Bad request"] {
        let mut talk = Talk::new("anthropic", "claude-sonnet-5-5", |_| {});
        talk.server.script([look().reasoning("old")]);
        talk.step().await;
        refuse(&talk, Reply::error(400, words), |request| {
            request.items().contains(&Item::Reasoning("old".into()))
        });

        talk.step().await;
        assert_eq!((talk.client.effort(), talk.warnings()), (Some(Effort::High), vec![]), "{words}");

        let before = talk.server.requests();
        talk.resume();
        talk.step().await;
        assert_eq!(talk.server.requests().len(), before.len() + 1, "{words}");
        assert!(talk.server.last_request().extends(before.last().unwrap()));
    }
}

#[tokio::test]
async fn blank_text_between_signed_blocks_keeps_its_place() {
    let thinking = json!({ "type": "thinking", "thinking": "", "signature": "c2ln" });
    let text = |text: &str| json!({ "type": "text", "text": text });
    let content = json!([text(""), thinking, text("\n"), thinking, text("so")]);
    let mut talk = Talk::on(Wire::Messages);
    talk.server.lenient();
    talk.server.script([Reply::json(200, json!({ "content": content, "stop_reason": "end_turn" })), look()]);

    talk.step().await;
    talk.step().await;

    assert_eq!(
        talk.server.last_request().body()["messages"][1]["content"],
        json!(content.as_array().unwrap()[1..])
    );
}

#[tokio::test]
async fn a_refused_cache_field_gives_way_to_a_marker_and_only_then_to_no_caching() {
    for (provider, model) in
        [("anthropic", "claude-sonnet-5-5"), ("openrouter", "anthropic/claude-sonnet-5.5")]
    {
        let mut talk = Talk::new(provider, model, |_| {});
        let refusal = Reply::error(400, "cache_control: Extra inputs are not permitted");
        refuse(&talk, refusal.clone(), |request| request.body()["cache_control"].is_object());
        talk.step().await;
        let body = talk.server.last_request().body();
        assert!(
            body["messages"].as_array().unwrap().last().unwrap()["content"][0]["cache_control"].is_object()
        );
        assert_eq!(talk.warnings(), [""; 0]);

        talk.resume();
        refuse(&talk, refusal, |request| request.contains("cache_control"));
        talk.step().await;
        assert!(matches!(talk.warnings()[..], [only] if only.contains("without prompt caching")));
    }
}

#[tokio::test]
async fn a_result_that_is_refused_is_left_out_and_stays_out() {
    let filtered = Reply::json(400, json!({ "error": { "code": "content_filter" } }));
    for (refusal, goes_on_by_itself) in [(filtered, true), (Reply::error(400, "Bad request"), false)] {
        for wire in Wire::ALL {
            let mut talk = Talk::on(wire);
            refuse(&talk, refusal.clone(), |request| request.contains("poison"));
            talk.step().await;
            let id = talk.step().await.calls().next().unwrap().id.clone();
            *talk.messages.last_mut().unwrap() =
                Message::Tool(ToolResult::new(id, ToolOutput::text("poison"))).into();
            if !goes_on_by_itself {
                assert!(matches!(talk.ask().await, Err(ModelError::Refused(_))));
                talk.say("go on");
            }

            talk.step().await;
            assert!(matches!(talk.warnings()[..], [only] if only.contains("the newest tool results")));

            let asked = talk.server.requests().len();
            talk.resume();
            talk.step().await;
            assert_eq!(talk.server.requests().len(), asked + 1);
            let results = talk.server.last_request().results();
            assert!(
                results[0] == "seen" && results[1].contains("left out") && results[2] == "seen",
                "{results:?}"
            );
        }
    }
}

#[tokio::test]
async fn a_prompt_that_was_refused_does_not_block_the_next() {
    let mut talk = Talk::on(Wire::Chat);
    refuse(&talk, Reply::error(400, "Bad request"), |request| request.contains("hello"));
    assert!(talk.ask().await.is_err());
    talk.say("something else");
    talk.step().await;
    assert!(talk.server.last_request().contains("something else"));
}

#[tokio::test]
async fn a_stop_by_the_vendors_own_policy_is_not_worked_around() {
    let mut talk = Talk::on(Wire::Responses);
    talk.server
        .script([look(), Reply::json(400, json!({ "error": { "code": "misalignment_policy_violation" } }))]);
    talk.step().await;
    talk.say("go on");
    assert!(matches!(talk.ask().await, Err(ModelError::Refused(_))));
    assert_eq!(talk.server.requests().len(), 2);
}

#[tokio::test]
async fn only_the_image_that_is_too_large_is_left_out() {
    let mut talk = Talk::new("anthropic", "claude-sonnet-5-5", |_| {});
    talk.messages.extend([image(100, 100), image(1200, 9000), image(3000, 100)]);
    talk.step().await;
    assert_eq!(images_sent(&talk), 2);

    let refusal =
        Reply::error(400, "image dimensions exceed max allowed size for many-image requests: 2000 pixels");
    refuse(&talk, refusal, |request| request.items().iter().filter(|item| **item == Item::Image).count() > 1);
    talk.step().await;
    assert!(images_sent(&talk) == 1 && talk.server.last_request().contains("too large"));
}

#[tokio::test]
async fn a_refused_image_takes_no_earlier_or_later_one_with_it() {
    let mut talk = Talk::on(Wire::Responses);
    talk.messages.push(image(1, 1));
    talk.step().await;
    talk.messages.push(image(2, 2));
    let failed =
        json!({ "type": "response.failed", "response": { "error": { "code": "image_parse_error" } } });
    talk.server.script([Reply::events([failed]), look(), look()]);
    talk.step().await;

    talk.resume();
    talk.messages.push(image(3, 3));
    talk.step().await;

    assert_eq!(images_sent(&talk), 2);
}

#[tokio::test]
async fn a_server_that_wants_the_roles_to_alternate_gets_a_word_between() {
    let mut talk = Talk::new("mistral", "mock", |_| {});
    let is_out_of_turn = |pair: &[Value]| pair[0]["role"] == "tool" && pair[1]["role"] == "user";
    refuse(&talk, Reply::error(400, "Unexpected role 'user' after role 'tool'"), move |request| {
        request.body()["messages"].as_array().unwrap().windows(2).any(is_out_of_turn)
    });
    talk.step().await;
    talk.say("and this");
    talk.step().await;
    assert_eq!(talk.server.last_request().results(), ["seen"]);
}

#[tokio::test]
async fn a_schema_that_is_refused_is_made_plain() {
    let mut talk = Talk::on(Wire::Chat);
    let rich = json!({ "anyOf": [{ "type": "null" }, { "type": "string", "format": "uri" }], "description": "Where." });
    talk.tools = vec![ToolSpec::new("look", "", json!({ "properties": { "at": rich } }))];
    refuse(&talk, Reply::error(400, "not a valid json schema"), |request| request.contains("anyOf"));
    talk.step().await;
    let sent = talk.server.last_request().body();
    assert_eq!(
        sent["tools"][0]["function"]["parameters"]["properties"]["at"],
        json!({ "type": "string", "description": "Where." })
    );
}

#[tokio::test]
async fn an_output_limit_that_is_refused_comes_down() {
    let allowance = "Request too large for model on tokens per minute (TPM): Limit 8000, Requested 23845";
    for (provider, model, status, words, expected) in [
        (
            "openrouter",
            "mock",
            402,
            "This needs more credits, or fewer max_tokens. You can only afford 9000",
            json!([4500, null]),
        ),
        ("groq", "openai/gpt-oss-120b", 413, allowance, json!([null, 3000])),
        ("nvidia", "mock", 400, "max_tokens must be at most 4096, not 16384", json!([4096, null])),
        ("nvidia", "mock", 400, "max_tokens is too large", json!([8192, null])),
        ("nvidia", "mock", 400, "Unsupported parameter: 'max_tokens'", json!([null, 16_384])),
    ] {
        let mut talk = Talk::new(provider, model, |_| {});
        refuse(&talk, Reply::error(status, words), |request| request.index == 0);
        talk.step().await;
        talk.step().await;
        let body = talk.server.last_request().body();
        assert_eq!(json!([body["max_tokens"], body["max_completion_tokens"]]), expected, "{words}");
    }
}

#[tokio::test]
async fn a_reply_cut_off_in_its_reasoning_goes_on_from_there_with_more_room() {
    let mut talk = Talk::on(Wire::Chat);
    talk.server.script([Reply::default().reasoning("half a thought").usage(9, 2048).truncated(), look()]);
    talk.step().await;
    talk.step().await;
    let request = talk.server.last_request();
    assert!(request.items().contains(&Item::Assistant("half a thought".into())));
    assert_eq!(request.body()["max_tokens"], 16_384);
}

#[tokio::test]
async fn a_gateway_without_the_guessed_wire_or_path_is_asked_in_another() {
    let mut talk = Talk::new("openai", "mock", |options| options.wire_is_guess = true);
    refuse(&talk, Reply::raw(404, ""), |request| request.wire == nur_testkit::Wire::Responses);
    talk.step().await;
    talk.step().await;
    assert_eq!(talk.server.requests().len(), 3);

    let mut talk =
        Talk::new("anthropic", "mock", |options| options.base_url = options.base_url.replace("/v1", "/llm"));
    refuse(&talk, Reply::raw(404, ""), |request| request.path != "/llm/messages");
    talk.step().await;
}

#[tokio::test]
async fn an_optional_field_that_is_refused_without_a_name_is_found() {
    for refused in ["tool_stream", "max_tokens", "reasoning_effort"] {
        let mut talk = Talk::new("zai", "glm-5.4", |_| {});
        refuse(&talk, Reply::error(400, "Invalid API parameter"), move |request| request.contains(refused));
        talk.step().await;
        talk.step().await;
        let kept = ["tool_stream", "max_tokens", "reasoning_effort"]
            .map(|field| talk.server.last_request().contains(field));
        assert_eq!(kept.iter().filter(|is_kept| **is_kept).count(), 2, "{refused}");
    }
}
