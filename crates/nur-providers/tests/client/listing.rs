//! What a server says of itself.

use nur_providers::{Provider, Wire, discover};
use nur_testkit::{Reply, Server};
use serde_json::json;

use crate::Talk;

#[tokio::test]
async fn each_server_tells_its_window_in_its_own_place() {
    let instance = json!({ "id": "mock", "config": { "context_length": 4096 } });
    for (path, document, window) in [
        ("/props", json!({ "default_generation_settings": { "n_ctx": 4096 } }), Some(4096)),
        ("/api/ps", json!({ "models": [{ "name": "mock:latest", "context_length": 4096 }] }), Some(4096)),
        ("/api/ps", json!({ "models": [{ "name": "other", "context_length": 4096 }] }), None),
        (
            "/api/v1/models",
            json!({ "models": [{ "max_context_length": 9, "loaded_instances": [instance] }] }),
            Some(4096),
        ),
        ("/v1/models", json!({ "data": [{ "id": "mock", "max_model_len": 4096 }] }), Some(4096)),
        ("/v1/models", json!({ "data": [{ "id": "mock", "meta": { "n_ctx_train": 8192 } }] }), None),
    ] {
        let talk = Talk::on(Wire::Chat);
        talk.server.serve(path, document);
        assert_eq!(talk.client.served_window().await, window, "{path}");
    }
}

#[tokio::test]
async fn discovery_finds_only_servers_that_have_a_model() {
    let [serving, empty, other] = std::array::from_fn(|_| Server::start());
    empty.serve("/v1/models", json!({ "data": null }));
    other.serve("/v1/models", json!("some other program"));
    let row = Provider::find("ollama").unwrap();

    let found = discover([&empty, &serving, &other].map(|server| (row, server.url())).into()).await;

    assert_eq!(found.iter().map(|server| &server.base_url).collect::<Vec<_>>(), [&serving.url()]);
    assert_eq!(found[0].models[0].id, "mock");
}

#[tokio::test]
async fn the_probe_names_a_fix_for_each_check_that_fails() {
    let talk = Talk::new("ollama", "mock", |_| {});
    let failed = async || -> Vec<_> {
        let findings = talk.client.probe(|served| served.unwrap_or(128_000)).await;
        findings.into_iter().map(|finding| finding.fix).filter(|fix| !fix.is_empty()).collect()
    };
    talk.server.script([Reply::text("one"), Reply::call("get_code", json!({})), Reply::text("4817")]);
    assert_eq!(failed().await, [""; 0]);

    talk.server.script([Reply::text("one"), Reply::text("I would rather not")]);
    talk.server.serve("/api/ps", json!({ "models": [{ "name": "mock", "context_length": 4096 }] }));
    let fixes = failed().await;
    assert!(fixes[0].contains("call tools") && fixes[1].contains("OLLAMA_CONTEXT_LENGTH"), "{fixes:?}");
}

#[tokio::test]
async fn the_probe_checks_the_cache_and_the_replay_of_reasoning() {
    let talk = Talk::on(Wire::Messages);
    let call = || Reply::call("get_code", json!({})).reasoning("hm");
    let advised = async || -> Vec<_> {
        let findings = talk.client.probe(|_| 128_000).await;
        findings.into_iter().filter(|finding| !finding.fix.is_empty()).map(|finding| finding.check).collect()
    };
    talk.server.script([Reply::text("one"), call(), Reply::text("4817").cached(5000)]);
    assert_eq!(advised().await, [""; 0]);
    assert!(talk.server.last_request().system().len() > 4 * 4096);

    talk.server.script([Reply::text("one"), call(), Reply::error(400, "bad signature"), Reply::text("4817")]);
    assert_eq!(advised().await, ["reasoning", "caching"]);
}

#[tokio::test]
async fn a_chatgpt_plan_lists_its_models_by_slug() {
    let talk = Talk::new("chatgpt", "mock", |_| {});
    let models = [json!({ "slug": "a", "visibility": "list" }), json!({ "slug": "b", "visibility": "hide" })];
    talk.server.serve("/v1/models", json!({ "models": models }));
    assert_eq!(talk.client.models().await.unwrap().iter().map(|model| &model.id).collect::<Vec<_>>(), ["a"]);
}
