//! The web tools, against sites on loopback. Real Chromium is in `cargo xtask interop chromium`.

mod browser;
mod fetch;
mod rules;
mod search;

use nur_testkit::{Context, Reply};
use serde_json::json;

use crate::tools::{assert_has, result, results};

fn allowing(rules: &[&str]) -> Context {
    let test = Context::new();
    test.config(&format!("[permissions]\nallow = {}\n", json!(rules)));
    test
}

fn get(url: impl AsRef<str>) -> Reply {
    Reply::call("web_fetch", json!({ "url": url.as_ref() }))
}

#[test]
fn the_web_tools_are_unlisted_and_found_by_what_they_do() {
    let test = Context::new();
    let queries = ["fetch a url", "search the web", "screenshot of a page"];
    let found = results(&test, queries.map(|query| Reply::call("tool_search", json!({ "query": query }))));
    for (found, name) in found.iter().zip(["web_fetch", "web_search", "browser"]) {
        assert_has(found, &format!("{name}: "));
        assert!(!test.last_request().tool_names().contains(&name.into()));
    }
}
