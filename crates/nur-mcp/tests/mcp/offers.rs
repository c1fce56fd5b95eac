//! Tools, prompts and resources.

use std::sync::Arc;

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
