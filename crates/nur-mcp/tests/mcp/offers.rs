//! Tools, prompts and resources.

use std::{sync::Arc, time::Duration};

use nur_mcp::{Options, ToolFilter};
use nur_model::{Content, Host, Unattended};
use serde_json::json;

use crate::scripted::{Answer, Scripted, call, handshake, run, started, text, tool, tool_names};

#[tokio::test]
async fn every_page_of_tools_is_read_and_a_repeated_name_counts_once() {
    let scripted = Scripted::new(|method, parameters| match (method, parameters["cursor"].as_str()) {
        ("tools/list", None) => Answer::Result(json!({"tools": [tool("a")], "nextCursor": "2"})),
        ("tools/list", Some(_)) => Answer::Result(json!({"tools": [tool("b"), tool("a")]})),
        _ => Answer::Usual,
    });
    assert_eq!(tool_names(&started(scripted.options).await), ["mcp__demo__a", "mcp__demo__b"]);
}

#[tokio::test]
async fn a_tool_that_a_call_adds_is_there_for_the_next() {
    let mut tools = vec![tool("grow")];
    let scripted = Scripted::new(move |method, _| match method {
        "tools/list" => Answer::Result(json!({ "tools": tools })),
        "tools/call" => {
            tools.push(tool("new"));
            Answer::Notify("notifications/tools/list_changed", text("grown"))
        }
        _ => Answer::Usual,
    });
    let server = started(scripted.options).await;
    call(&server, "grow", json!({})).await;
    while server.status().tool_count() < 2 {
        tokio::task::yield_now().await;
    }
    assert_eq!(tool_names(&server), ["mcp__demo__grow", "mcp__demo__new"]);
}

#[tokio::test]
async fn what_a_model_is_shown() {
    let blocks = json!([
        {"type": "text", "text": "Two rows."},
        {"type": "audio", "mimeType": "audio/wav", "data": "AAAA"},
        {"type": "resource_link", "uri": "db://rows", "name": "rows", "description": "All of them"},
        {"type": "resource", "resource": {"uri": "db://1", "mimeType": "text/csv", "blob": "YSxi"}},
    ]);
    let scripted = Scripted::new(move |method, parameters| {
        Answer::Result(match method {
            "initialize" => handshake(json!({"tools": {}, "prompts": {}, "resources": {}})),
            "tools/call" => json!({"content": blocks, "structuredContent": {"rows": 2, "more": false}}),
            "prompts/list" => json!({"prompts": [{"name": "greet", "arguments": [{"name": "who"}]}]}),
            "prompts/get" => {
                let text = format!("Greet {}", parameters["arguments"]["who"]);
                json!({"messages": [{"role": "user", "content": {"type": "text", "text": text}}]})
            }
            "resources/list" => json!({"resources": [{"uri": "db://rows", "name": "rows"}]}),
            "resources/read" => json!({"contents": [{"uri": "db://rows", "text": "1\n2"}]}),
            _ => return Answer::Usual,
        })
    });
    let server = started(scripted.options).await;
    let host: Arc<dyn Host> = Arc::new(Unattended);
    let prompt = server.prompt(&server.status().prompts[0], "the team", &host).await.unwrap();
    let reader = server.resource_tool().unwrap();
    let shown = [
        call(&server, "echo", json!({})).await,
        Content::join_text(&prompt),
        run(&reader, json!({})).await,
        run(&reader, json!({"uri": "db://rows"})).await,
    ];
    insta::assert_snapshot!(shown.join("\n\n"));
}

#[tokio::test]
async fn a_bad_tool_or_block_costs_only_itself() {
    let tools =
        json!([tool("good"), {"name": "bare", "inputSchema": null}, {"name": "none"}, {"title": "?"}, 7]);
    let scripted = Scripted::new(move |method, _| match method {
        "tools/list" => Answer::Result(json!({ "tools": tools })),
        "tools/call" => {
            Answer::Result(json!({"content": [{"type": "hologram"}, {"type": "text", "text": "hi"}]}))
        }
        _ => Answer::Usual,
    });
    let server = started(scripted.options).await;
    assert_eq!(tool_names(&server), ["mcp__demo__good", "mcp__demo__bare", "mcp__demo__none"]);
    assert_eq!(call(&server, "bare", json!({})).await, "[Data of type hologram, which cannot be shown.]\nhi");
}

#[tokio::test]
async fn a_filter_picks_the_tools() {
    let scripted = Scripted::new(|method, _| match method {
        "tools/list" => Answer::Result(json!({"tools": [tool("a"), tool("b"), tool("c")]})),
        _ => Answer::Usual,
    });
    let tools = ToolFilter { only: Some(vec!["a".into(), "b".into()]), except: vec!["b".into()] };
    assert_eq!(tool_names(&started(Options { tools, ..scripted.options }).await), ["mcp__demo__a"]);
}

#[tokio::test]
async fn a_result_that_breaks_its_schema_is_given_with_a_note() {
    let mut counter = tool("count");
    counter["outputSchema"] = json!({"type": "object", "properties": {"n": {"type": "integer"}}});
    let scripted = Scripted::new(move |method, parameters| match method {
        "tools/list" => Answer::Result(json!({"tools": [counter]})),
        "tools/call" => Answer::Result(json!({"content": [], "structuredContent": parameters["arguments"]})),
        _ => Answer::Usual,
    });
    let server = started(scripted.options).await;
    assert_eq!(call(&server, "count", json!({"n": 1})).await, r#"{"n":1}"#);
    let noted = call(&server, "count", json!({"n": "one"})).await;
    assert!(
        noted.starts_with("{\"n\":\"one\"}\n[This result does not match") && noted.contains("/n"),
        "{noted}"
    );
}

#[tokio::test]
async fn templates_are_listed_even_if_there_are_no_other_resources() {
    let scripted = Scripted::new(|method, _| match method {
        "initialize" => Answer::Result(handshake(json!({"resources": {}}))),
        "resources/templates/list" => {
            Answer::Result(json!({"resourceTemplates": [{"uriTemplate": "db://{table}", "name": "table"}]}))
        }
        _ => Answer::Usual,
    });
    let reader = started(scripted.options).await.resource_tool().unwrap();
    assert_eq!(run(&reader, json!({})).await, "Resources: 1\ndb://{table} table");
}

#[tokio::test]
async fn prompts_that_miss_the_start_are_asked_for_again() {
    let mut has_asked = false;
    let scripted = Scripted::new(move |method, _| match method {
        "initialize" => Answer::Result(handshake(json!({"tools": {}, "prompts": {}}))),
        "prompts/list" if !std::mem::replace(&mut has_asked, true) => Answer::Silence,
        "prompts/list" => Answer::Result(json!({"prompts": [{"name": "greet"}]})),
        _ => Answer::Usual,
    });
    let server = started(Options { startup_timeout: Duration::from_secs(10), ..scripted.options }).await;
    while server.status().prompts.is_empty() {
        assert_eq!(server.status().last_error, None);
        tokio::task::yield_now().await;
    }
}
