use nur_testkit::{Context, Incoming, Site};
use serde_json::{Value, json};

use super::{assert_has, result};

const FOUND: &str = "1. Vec & slice\nhttps://docs.test/vec?a=1\nA growable array.";

fn search(site: &Site, settings: &str) -> String {
    let test = Context::new();
    test.config(&format!("[web_search]\nurl = '{}'\n{settings}\n", site.url("/")));
    result(&test, "web_search", json!({ "query": " vec & é " }))
}

/// The request that a service gets, having checked that its answer is understood.
#[track_caller]
fn exchange(settings: &str, answer: impl ToString) -> Incoming {
    let site = Site::of("text/plain", answer.to_string());
    assert_eq!(search(&site, settings), FOUND);
    site.requests().remove(0)
}

fn results_with_content() -> Value {
    json!({ "results": [{ "title": "Vec & slice", "url": "https://docs.test/vec?a=1", "content": "A growable\narray." }] })
}

#[test]
fn an_address_alone_means_searxng() {
    let request = exchange("", results_with_content());
    assert_eq!((&*request.method, &*request.path), ("GET", "/search?q=vec+%26+%C3%A9&format=json"));
}

#[test]
fn brave_gets_its_token_and_its_markup_is_removed() {
    let hit = json!({ "title": "Vec &amp; slice", "url": "https://docs.test/vec?a=1", "description": "A <strong>growable</strong> array." });
    let request =
        exchange("backend = 'brave'\napi_key = 'brave-key'", json!({ "web": { "results": [hit] } }));
    assert_eq!((&*request.method, &*request.path), ("GET", "/res/v1/web/search?q=vec+%26+%C3%A9&count=10"));
    assert_eq!(request.headers["x-subscription-token"], "brave-key");
    assert_eq!(request.headers["accept"], "application/json");
}

#[test]
fn tavily_gets_json_and_a_bearer_key() {
    let request = exchange("backend = 'Tavily'\napi_key = 'tavily-key'", results_with_content());
    assert_eq!((&*request.method, &*request.path), ("POST", "/search"));
    assert_eq!(request.headers["authorization"], "Bearer tavily-key");
    assert_eq!(
        serde_json::from_slice::<Value>(&request.body).unwrap(),
        json!({ "query": "vec & é", "max_results": 10 })
    );
}

#[test]
fn duckduckgo_gets_a_form_and_its_advertisements_are_left_out() {
    let page = r#"<a class="result__a" href="https://duckduckgo.com/y.js?ad=1">Buy</a><a class="result__snippet">Now</a>
        <h2><a class="result__a" href="//duckduckgo.com/l/?uddg=https%3A%2F%2Fdocs.test%2Fvec%3Fa%3D1&amp;rut=0">Vec &amp; slice</a></h2>
        <a class="result__snippet">A <b>growable</b> array.</a>"#;
    let request = exchange("backend = 'duckduckgo'\napi_key = 'not-for-it'", page);
    assert_eq!(
        (&*request.method, &*request.path, &*request.body),
        ("POST", "/html/", &b"q=vec+%26+%C3%A9&b="[..])
    );
    assert!(!request.headers.values().any(|value| value.contains("not-for-it")));
}

#[test]
fn a_search_that_fails_says_what_to_change() {
    for (settings, status, body, advice) in [
        ("", 403, "", "search.formats"),
        ("", 200, "<html>", "did not answer in JSON"),
        ("", 200, r#"{"results": []}"#, "No results"),
        ("backend = 'brave'", 200, "", "needs web_search.api_key"),
        ("backend = 'tavily'\napi_key = 'old-key'", 401, "", "check web_search.api_key"),
        (
            "backend = 'brave'\napi_key = 'old-key'",
            422,
            "SUBSCRIPTION_TOKEN_INVALID",
            "check web_search.api_key",
        ),
        ("backend = 'brave'\napi_key = 'old-key'", 422, "VALIDATION", "shorter"),
        ("backend = 'duckduckgo'", 202, "<form id=challenge-form>", "took this for a robot"),
    ] {
        let site = Site::serve(move |_, answer| answer.send(status, "text/html", body));
        assert_has(&search(&site, settings), advice);
    }
}

#[test]
fn a_key_follows_no_redirect() {
    let other = Site::of("application/json", "{}");
    let away = other.url("/");
    let site = Site::serve(move |_, answer| answer.redirect(&away));
    assert_has(&search(&site, "backend = 'brave'\napi_key = 'brave-key'"), "check web_search.url");
    assert!(other.requests().is_empty());
}
