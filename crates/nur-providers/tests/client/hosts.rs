//! What each host wants in a request.

use nur_model::{
    Content, Delta, Image, Message, Model, Origin, Part, Purpose, Request, ToolCall, ToolSpec, UserKind,
    UserMessage,
};
use nur_providers::{Effort, Wire};
use nur_testkit::{Item, Reply};
use serde_json::{Value, json};

use crate::{Talk, streams::chat};

fn foreign_call() -> Message {
    let call = ToolCall { id: "toolu_01".into(), name: "look".into(), arguments: "{}".into(), raw: None };
    let parts = vec![Part::Text { text: "so".into(), raw: None }, Part::ToolCall(call)];
    Message::Assistant(nur_model::Reply { parts, origin: Origin::default(), ..Default::default() })
}

#[tokio::test]
async fn each_host_gets_the_fields_that_it_takes() {
    use Effort::{High, Low, Max, Medium, Minimal};
    let signature = "/messages/2/tool_calls/0/extra_content/google/thought_signature";
    #[rustfmt::skip]
    let cases: &[(&str, &str, Option<Effort>, &str, Value)] = &[
        ("nur", "muse-spark-1.1", None, "/reasoning", json!({ "effort": "high", "summary": "auto" })),
        ("nur", "muse-spark-1.1", Some(Max), "/reasoning/effort", json!("xhigh")),
        ("nur", "muse-spark-1.1", None, "/prompt_cache_key", json!("nur")),
        ("nur", "muse-spark-1.1", None, "/input/1/phase", json!("commentary")),
        ("openai", "gpt-5.5", Some(Minimal), "/reasoning/effort", json!("low")),
        ("openai", "gpt-5.5", None, "/prompt_cache_key", json!("s1")),
        ("openai", "gpt-5.5", None, "/tools/0/strict", json!(false)),
        ("openai", "gpt-4.1", Some(High), "/reasoning", Value::Null),
        ("anthropic", "claude-opus-5-6", Some(Minimal), "/output_config/effort", json!("low")),
        ("anthropic", "claude-opus-5-5", None, "/thinking/type", json!("adaptive")),
        ("anthropic", "claude-haiku-4-5", Some(Medium), "/thinking", json!({ "type": "enabled", "budget_tokens": 4096 })),
        ("anthropic", "claude-haiku-4-5", None, "/temperature", Value::Null),
        ("openrouter", "anthropic/claude-sonnet-5.5", Some(Low), "/reasoning/effort", json!("low")),
        ("openrouter", "anthropic/claude-sonnet-5.5", None, "/cache_control/type", json!("ephemeral")),
        ("deepseek", "deepseek-v4-pro", Some(Medium), "/reasoning_effort", json!("high")),
        ("deepseek", "deepseek-v4-pro", None, "/messages/2/reasoning_content", json!("")),
        ("gemini", "gemini-pro-latest", None, signature, json!("skip_thought_signature_validator")),
        ("mistral", "mistral-large-latest", None, "/stream_options", Value::Null),
        ("ollama", "qwen3", None, "/reasoning_effort", Value::Null),
        ("ollama", "qwen3", Some(Low), "/reasoning_effort", json!("low")),
        ("ollama", "qwen3", None, "/temperature", json!(0.5)),
    ];
    for (provider, model, effort, pointer, expected) in cases {
        let mut talk = Talk::new(provider, model, |options| {
            (options.effort, options.temperature) = (*effort, Some(0.5))
        });
        talk.messages.push(foreign_call().into());
        talk.step().await;
        let body = talk.server.last_request().body();
        assert_eq!(body.pointer(pointer).unwrap_or(&Value::Null), expected, "{provider} {model} {pointer}");
    }
}

#[tokio::test]
async fn mistral_gets_foreign_ids_as_nine_letters_and_digits() {
    let mut talk = Talk::new("mistral", "mock", |_| {});
    talk.messages.push(foreign_call().into());
    talk.step().await;
    let Some(Item::Result { id, .. }) = talk.server.last_request().items().pop() else { panic!("no result") };
    assert!(id.len() == 9 && id.chars().all(|c| c.is_ascii_alphanumeric()), "{id}");
}

#[tokio::test]
async fn the_key_goes_in_one_header() {
    for (provider, wire, header) in [
        ("openai", Wire::Responses, "authorization"),
        ("azure", Wire::Responses, "api-key"),
        ("anthropic", Wire::Messages, "x-api-key"),
        ("meta", Wire::Messages, "authorization"),
    ] {
        let mut talk = Talk::new(provider, "mock", |options| options.wire = wire);
        talk.step().await;
        let headers = talk.server.last_request().headers;
        let with_key: Vec<_> =
            headers.iter().filter(|(_, value)| value.contains("secret-key")).map(|h| h.0).collect();
        assert_eq!(with_key, [header]);
    }
}

#[tokio::test]
async fn reasoning_goes_back_where_it_came_from() {
    let thinking = json!({ "type": "thinking", "thinking": [{ "type": "text", "text": "hm" }] });
    for (provider, delta, expected) in [
        ("ollama", json!({ "reasoning": "hm" }), json!({ "content": "so", "reasoning": "hm" })),
        ("groq", json!({ "reasoning": "hm" }), json!({ "content": "so" })),
        (
            "mistral",
            json!({ "content": [thinking] }),
            json!({ "content": [thinking, { "type": "text", "text": "so" }] }),
        ),
    ] {
        let mut talk = Talk::new(provider, "mock", |_| {});
        talk.server.script([chat([delta, json!({ "content": "so" })]), Reply::text("ok")]);
        talk.step().await;
        talk.step().await;
        let mut sent = talk.server.last_request().body()["messages"][2].take();
        sent.as_object_mut().unwrap().shift_remove("role");
        assert_eq!(sent, expected, "{provider}");
    }
}

#[tokio::test]
async fn what_a_server_refuses_is_left_out_from_then_on() {
    for (wire, refused, error) in [
        (Wire::Chat, "reasoning_effort", "\"mock\" does not support thinking"),
        (Wire::Chat, "stream_options", "Extra inputs are not permitted: stream_options"),
        (Wire::Chat, "image_url", "This model does not take an image"),
        (Wire::Responses, "temperature", "Unsupported parameter: 'temperature'"),
        (Wire::Messages, "cache_control", "cache_control: unknown field"),
    ] {
        let mut talk = Talk::new("custom", "mock", |options| {
            (options.wire, options.effort, options.temperature) = (wire, Some(Effort::Low), Some(0.5));
        });
        let content = vec![Content::Image(Image { media_type: "image/png".into(), data: "AAAA".into() })];
        talk.messages.push(Message::User(UserMessage { kind: UserKind::Prompt, content }).into());
        talk.server.respond(move |request| {
            if request.contains(refused) { Reply::error(400, error) } else { Reply::text("ok") }
        });

        talk.step().await;
        talk.step().await;

        assert_eq!(talk.server.requests().len(), 3, "{refused}");
        let warned = talk.deltas.iter().any(|delta| matches!(delta, Delta::Warning(_)));
        assert_eq!(warned, !["stream_options", "cache_control"].contains(&refused), "{refused}");
    }
}

#[tokio::test]
async fn requests_under_way_together_all_learn_from_one_refusal() {
    let talk = Talk::new("custom", "mock", |options| options.temperature = Some(0.5));
    let answer = |refuse| if refuse { Reply::error(400, "no temperature here") } else { Reply::text("ok") };
    talk.server.respond(move |request| answer(request.contains("temperature")));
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
async fn a_tool_with_an_invalid_name_can_still_be_called() {
    let mut talk = Talk::on(Wire::Chat);
    talk.tools = vec![ToolSpec::new("files.read/all", "", json!({ "oneOf": [] }))];
    talk.server.respond(|request| Reply::call(&request.tool_names()[0], json!({})));
    for _ in 0..2 {
        assert_eq!(talk.step().await.calls().next().unwrap().name, "files.read/all");
    }
}
