//! What each host wants in a request.

use std::sync::Arc;

use nur_model::{Message, ModelError, Origin, Part, ToolCall, ToolSpec, async_trait};
use nur_providers::{Client, Credentials, CredentialsError, Effort, Options, OptionsError, Wire};
use nur_testkit::{Host, Item, Reply};
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::{Talk, look, streams::chat};

pub(crate) fn foreign_call() -> Message {
    let call = ToolCall { id: "toolu_01".into(), name: "look".into(), arguments: "{}".into(), raw: None };
    let parts = vec![Part::Text { text: "so".into(), raw: None }, Part::ToolCall(call)];
    Message::Assistant(nur_model::Reply { parts, origin: Origin::default(), ..Default::default() })
}

#[tokio::test]
async fn each_host_gets_the_fields_that_it_takes() {
    use Effort::{High, Low, Max, Medium, Minimal, XHigh};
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
        ("ollama", "qwen3", None, "/max_tokens", Value::Null),
        ("xai", "grok-4.7", Some(XHigh), "/reasoning/effort", json!("xhigh")),
        ("xai", "grok-unheard-of", None, "/reasoning", Value::Null),
        ("openrouter", "openai/gpt-6.2-sol", Some(XHigh), "/reasoning/effort", json!("xhigh")),
        ("anthropic", "claude-sonnet-5-6", Some(Max), "/output_config/effort", json!("max")),
        ("anthropic", "claude-sonnet-5-6", None, "/max_tokens", json!(64_000)),
        ("groq", "openai/gpt-oss-120b", None, "/reasoning_effort", json!("high")),
        ("groq", "openai/gpt-oss-120b", None, "/max_completion_tokens", json!(21_845)),
        ("zai", "glm-5.4", None, "/max_tokens", json!(32_000)),
        ("zai", "glm-5.4", None, "/reasoning_effort", json!("high")),
        ("nvidia", "unheard-of", None, "/max_tokens", json!(16_384)),
        ("custom", "gpt-5.5", None, "/max_completion_tokens", json!(32_000)),
        ("custom", "unheard-of", None, "/max_tokens", Value::Null),
    ];
    for (provider, model, effort, pointer, expected) in cases {
        let mut talk = Talk::new(provider, model, |options| {
            options.effort = *effort;
            options.temperature = Some(0.5);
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
    let signature = json!({ "google": { "thought_signature": "c2ln" } });
    for (provider, delta, expected) in [
        ("ollama", json!({ "reasoning": "hm" }), json!({ "content": "so", "reasoning": "hm" })),
        ("groq", json!({ "reasoning": "hm" }), json!({ "content": "so", "reasoning": "hm" })),
        (
            "gemini",
            json!({ "extra_content": signature }),
            json!({ "content": "so", "extra_content": signature }),
        ),
        (
            "vllm",
            json!({ "content": "<think>hm</think>" }),
            json!({ "content": "<think>\nhm\n</think>\n\nso" }),
        ),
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
async fn a_tool_with_an_invalid_name_can_still_be_called() {
    let mut talk = Talk::on(Wire::Chat);
    talk.tools = vec![ToolSpec::new("files.read/all", "", json!({ "oneOf": [] }))];
    talk.server.respond(|request| Reply::call(&request.tool_names()[0], json!({})));
    for _ in 0..2 {
        assert_eq!(talk.step().await.calls().next().unwrap().name, "files.read/all");
    }
}

#[tokio::test]
async fn each_hosts_own_contract_holds_through_a_conversation() {
    let untyped = json!({ "a": { "enum": ["x"] }, "b": { "const": 1 }, "c": {}, "d": { "type": "array" } });
    for (host, provider, model, path, wire) in [
        (Host::Azure, "azure", "gpt-5.5", "", None),
        (Host::Bedrock, "bedrock", "anthropic.claude-sonnet-5-5", "/anthropic", None),
        (Host::Bedrock, "bedrock-openai", "openai.gpt-6.2-sol", "/openai/v1", None),
        (Host::Cerebras, "cerebras", "gpt-oss-120b", "/v1", None),
        (Host::ChatGpt, "chatgpt", "gpt-6.2-sol", "/v1", None),
        (Host::ClaudeGateway, "custom", "claude-sonnet-5-5", "/v1", None),
        (Host::ClaudeGateway, "custom", "team-sonnet", "/v1", None),
        (Host::DashScope, "dashscope", "qwen4-max", "/v1", None),
        (Host::Fireworks, "fireworks", "any", "/v1", None),
        (Host::Foundry, "foundry", "claude-sonnet-5-5", "/anthropic/", None),
        (Host::Groq, "groq", "openai/gpt-oss-120b", "/v1", None),
        (Host::MiniMax, "minimax", "MiniMax-M3", "/anthropic", None),
        (Host::MiniMax, "minimax", "MiniMax-M3", "/v1", Some(Wire::Chat)),
        (Host::Mistral, "mistral", "mistral-large-latest", "/v1", None),
        (Host::Moonshot, "moonshot", "kimi-k3", "/v1", None),
        (Host::OpenRouter, "openrouter", "anthropic/claude-sonnet-5.5", "/v1", None),
        (Host::Vercel, "vercel", "anthropic/claude-sonnet-5.5", "/v1", None),
        (Host::Vercel, "vercel", "anthropic/claude-sonnet-5.5", "/v1", Some(Wire::Chat)),
        (Host::Vertex, "vertex", "claude-sonnet-5-5", "/v1/projects/p/locations/global", None),
        (Host::Zai, "zai", "glm-5.4", "/v4", None),
    ] {
        let mut talk = Talk::new(provider, model, |options| {
            options.base_url = options.base_url.replace("/v1", path);
            options.wire = wire.unwrap_or(options.wire);
            options.temperature = Some(0.5);
        });
        talk.tools = vec![ToolSpec::new("look", "Looks.", json!({ "properties": untyped }))];
        talk.messages.push(foreign_call().into());
        talk.server.play(host);
        talk.server.respond(|_| look());

        for _ in 0..3 {
            talk.step().await;
        }

        assert_eq!(talk.server.take_rejections(), [""; 0], "{host:?}");
        assert!(talk.server.requests().windows(2).all(|pair| pair[1].extends(&pair[0])), "{host:?}");
    }
}

#[tokio::test]
async fn signed_thinking_blocks_go_back_through_a_chat_gateway() {
    let piece = |text: &str, signature: &str| json!({ "thinking_blocks": [{ "type": "thinking", "thinking": text, "signature": signature, "index": 0 }] });
    let sealed = json!({ "type": "redacted_thinking", "data": "AAAA" });
    let mut talk = Talk::new("custom", "claude-sonnet-5-5", |_| {});
    let deltas = [
        piece("h", ""),
        piece("m", ""),
        piece("", "c2ln"),
        json!({ "thinking_blocks": [sealed], "content": "so" }),
    ];
    talk.server.script([chat(deltas), Reply::text("ok"), Reply::text("ok")]);
    let sent_back = |talk: &Talk| talk.server.last_request().body()["messages"][2]["thinking_blocks"].take();

    talk.step().await;
    talk.step().await;
    assert_eq!(
        sent_back(&talk),
        json!([{ "type": "thinking", "thinking": "hm", "signature": "c2ln" }, sealed])
    );

    talk.messages = talk.messages.into_iter().map(Message::with_new_prefix).collect();
    talk.step().await;
    assert_eq!(sent_back(&talk), Value::Null);
}

#[tokio::test]
async fn reasoning_outlives_its_prefix_only_where_it_is_not_bound_to_it() {
    for wire in Wire::ALL {
        let mut talk = Talk::on(wire);
        talk.server.respond(|_| look().reasoning("private"));
        talk.step().await;
        talk.messages = talk.messages.into_iter().map(Message::with_new_prefix).collect();
        talk.step().await;
        assert_eq!(talk.server.last_request().contains("private"), wire == Wire::Chat);
    }
}

#[tokio::test]
async fn extra_fields_are_merged_over_the_clients_own() {
    let body = json!({ "provider": { "sort": "price" }, "reasoning": { "exclude": true }, "max_tokens": 9 });
    let mut talk =
        Talk::new("openrouter", "mock", |options| options.body = body.as_object().unwrap().clone());
    talk.server.lenient();
    talk.step().await;

    let sent = talk.server.last_request().body();
    assert_eq!((&sent["provider"], &sent["max_tokens"]), (&body["provider"], &json!(9)));
    assert_eq!(sent["reasoning"], json!({ "effort": "high", "exclude": true }));
    let body = json!({ "messages": [] }).as_object().unwrap().clone();
    let refused = Client::new(Options { body, ..talk.client.options().clone() }).err();
    assert_eq!(refused, Some(OptionsError::BodyField("messages".into())));
}

/// Gives the next key each time that one is rejected.
#[derive(Default)]
struct Counting(Mutex<u32>);

#[async_trait]
impl Credentials for Counting {
    async fn key(&self, rejected: Option<&str>) -> Result<String, CredentialsError> {
        *self.0.lock() += u32::from(rejected.is_some());
        Ok(format!("rotating-{}", self.0.lock()))
    }

    fn fix(&self) -> String {
        "Count higher.".into()
    }
}

#[tokio::test]
async fn a_rejected_key_is_replaced_once_and_the_request_stays_the_same() {
    let mut talk =
        Talk::new("custom", "mock", |options| options.credentials = Some(Arc::new(Counting::default())));
    let rejected = || Reply::error(401, "no rotating-1 or rotating-2");
    talk.server.script([rejected(), look(), rejected(), rejected()]);

    talk.step().await;
    let error = talk.ask().await.unwrap_err();

    let requests = talk.server.requests();
    let keys: Vec<_> = requests.iter().filter_map(|request| request.key()).collect();
    assert_eq!(keys, ["rotating-0", "rotating-1", "rotating-1", "rotating-2"]);
    assert_eq!(requests[0].raw, requests[1].raw);
    assert!(
        matches!(error, ModelError::Authentication(line) if line.ends_with("no [key] or [key]). Count higher."))
    );
}
