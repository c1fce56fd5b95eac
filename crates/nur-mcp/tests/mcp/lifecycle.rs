//! Starting, failing and stopping.

use std::time::Duration;

use nur_mcp::{Options, Owner, Server, State};
use serde_json::json;

use crate::scripted::{Answer, Scripted, call, options, started};

#[tokio::test]
async fn what_the_client_sends() {
    let scripted = Scripted::new(|_, _| Answer::Usual);
    let server = started(scripted.options).await;
    assert_eq!(call(&server, "echo", json!({"a": 1})).await, r#"{"a":1}"#);
    let sent: Vec<_> = scripted.received.lock().iter().map(ToString::to_string).collect();
    insta::assert_snapshot!(sent.join("\n").replace(env!("CARGO_PKG_VERSION"), "VERSION"));
}

#[tokio::test]
async fn a_call_that_a_server_dies_in_is_not_repeated_and_the_next_starts_it_again() {
    let scripted =
        Scripted::new(
            |_, parameters| {
                if parameters["arguments"]["die"] == true { Answer::HangUp } else { Answer::Usual }
            },
        );
    let server = started(scripted.options).await;
    let failure = call(&server, "echo", json!({"die": true})).await;
    assert!(failure.contains("may or may not have had its effect"), "{failure}");
    assert_eq!(call(&server, "echo", json!({})).await, "{}");
    assert_eq!(scripted.received.lock().iter().filter(|sent| sent["method"] == "tools/call").count(), 2);
}

#[tokio::test]
async fn a_server_that_cannot_start_is_explained_by_its_standard_error() {
    let server = Server::start(options("/".as_ref(), "echo 'no database' >&2; exit 3"), ());
    let status = server.settled().await;
    assert_eq!(status.state, State::Down);
    assert!(status.last_error.unwrap().to_string().ends_with("Its standard error:\nno database"));
}

#[tokio::test]
async fn a_call_with_no_answer_times_out() {
    let scripted =
        Scripted::new(|method, _| if method == "tools/call" { Answer::Silence } else { Answer::Usual });
    let server = started(Options { tool_timeout: Duration::from_millis(20), ..scripted.options }).await;
    let failure = call(&server, "echo", json!({})).await;
    assert!(failure.contains("did not answer within 20ms"), "{failure}");
}

#[tokio::test]
async fn an_owner_can_keep_a_server_down() {
    struct Wary;
    impl Owner for Wary {
        fn may_start(&self) -> Result<(), String> {
            Err("its script changed".into())
        }
    }
    let scripted = Scripted::new(|_, _| Answer::Usual);
    let server = Server::start(options(scripted.directory.path(), "touch started"), Wary);
    assert_eq!(server.settled().await.last_error.unwrap().to_string(), "its script changed");
    assert!(!scripted.directory.path().join("started").exists());
}

#[tokio::test]
async fn a_server_has_time_to_save_its_state_once_its_input_ends() {
    let scripted = Scripted::new(|_, _| Answer::Usual);
    let directory = scripted.directory.path();
    let server = started(options(directory, "cat < answers & cat > requests; sleep 0.3; touch saved")).await;
    server.stop().await;
    assert!(directory.join("saved").exists());
}

#[tokio::test]
async fn a_server_that_floods_is_cut_off_and_starts_afresh() {
    for (line, what) in [
        ("{\"jsonrpc\": \"2.0\", \"id\": 5, \"method\": \"ping\"}\n", "requests"),
        ("{\"jsonrpc\": \"2.0\", \"method\": \"notifications/tools/list_changed\"}\n", "messages"),
        ("noise\n", "lines"),
    ] {
        let scripted = Scripted::new(move |_, parameters| {
            if parameters["arguments"]["flood"] == true { Answer::Flood(line) } else { Answer::Usual }
        });
        let server = started(scripted.options).await;
        let failure = call(&server, "echo", json!({"flood": true})).await;
        assert!(failure.contains(&format!("a flood of {what}, and was cut off")), "{failure}");
        assert_eq!(call(&server, "echo", json!({})).await, "{}");
    }
}
