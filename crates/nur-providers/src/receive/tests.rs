use std::convert::Infallible;

use nur_catalog::Provider;
use nur_model::Purpose;
use nur_testkit::{Reply as Scripted, Server};
use serde_json::json;

use super::*;

/// A real stream from the scripted server, with reasoning, text and two calls.
async fn recording(wire: Wire) -> String {
    let server = Server::start();
    server.lenient();
    let reply = Scripted::text("héllo 世界 🦀\nend").deltas(4).reasoning("hmm…");
    server.script([reply.and_call("a", json!({ "x": "ü\"" })).and_call("b", json!({}))]);
    let http = nur_http::builder().no_proxy().build().unwrap();
    let request = http.post(format!("{}/{}", server.url(), wire.path())).json(&json!({ "stream": true }));
    request.send().await.unwrap().text().await.unwrap()
}

/// The reply, and the text and reasoning that were shown on the way.
async fn receive(wire: Wire, chunks: impl Stream<Item = Bytes>) -> Result<(Reply, String, String), Failure> {
    let mut text = String::new();
    let mut reasoning = String::new();
    let mut show = |delta| match delta {
        Delta::Text(piece) => text.push_str(&piece),
        Delta::Reasoning(piece) => reasoning.push_str(&piece),
        other => panic!("{other:?}"),
    };
    let timeouts = Timeouts::new(&Options::new(Provider::CUSTOM, "m"), 0);
    let mut receiver = Receiver::new(wire, true, timeouts, &mut show);
    receiver.sse(chunks.map(Ok::<_, Infallible>)).await?;
    let reply =
        receiver.finish(&Request { system: "", tools: &[], messages: &[], purpose: Purpose::Turn })?;
    drop(receiver);
    Ok((reply, text, reasoning))
}

async fn decode(wire: Wire, chunks: &[&[u8]]) -> Result<(Reply, String, String), Failure> {
    receive(wire, stream::iter(chunks.iter().map(|chunk| Bytes::copy_from_slice(chunk)))).await
}

/// Each event comes this many seconds after the last.
fn paced(events: impl IntoIterator<Item = (u64, String)>) -> impl Stream<Item = Bytes> {
    stream::iter(events).then(async |(seconds, event)| {
        sleep(Duration::from_secs(seconds)).await;
        Bytes::from(event + "\n\n")
    })
}

fn chunk(delta: serde_json::Value, finish: Option<&str>) -> String {
    format!("data: {}", json!({ "choices": [{ "delta": delta, "finish_reason": finish }] }))
}

#[tokio::test]
async fn a_stream_split_at_any_byte_gives_the_same_reply() {
    for wire in Wire::ALL {
        let plain = recording(wire).await;
        let whole = decode(wire, &[plain.as_bytes()]).await.unwrap();
        assert_eq!((whole.1.as_str(), whole.2.as_str()), ("héllo 世界 🦀\nend", "hmm…"));
        assert_eq!(whole.0.calls().count(), 2);

        let noisy = format!(
            "\u{feff}: hello\n\nwho: knows\ndata: ping\n\ndata: {{\"type\":\"new\"}}\n\n{}",
            plain.trim_end()
        );
        let noisy = noisy.replace('\n', "\r\n").into_bytes();
        assert_eq!(decode(wire, &noisy.chunks(1).collect::<Vec<_>>()).await.unwrap(), whole);
        for at in 0..noisy.len() {
            assert_eq!(decode(wire, &[&noisy[..at], &noisy[at..]]).await.unwrap(), whole, "{wire:?} at {at}");
        }
    }
}

#[tokio::test]
async fn a_stream_that_ends_at_any_byte_is_whole_or_is_retried() {
    for wire in Wire::ALL {
        let stream = recording(wire).await.into_bytes();
        let (whole, ..) = decode(wire, &[&stream]).await.unwrap();
        for at in 0..stream.len() {
            match decode(wire, &[&stream[..at]]).await {
                Ok((reply, ..)) => assert_eq!(reply.parts, whole.parts, "{wire:?} at {at}"),
                Err(failure) => {
                    assert!(matches!(failure.kind, Kind::Dropped | Kind::BadReply), "{wire:?} at {at}")
                }
            }
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_stream_of_nothing_but_keep_alives_ends() {
    for (wire, keep_alive) in [
        (Wire::Chat, ": keep-alive".into()),
        (Wire::Chat, chunk(json!({ "content": "" }), None)),
        (Wire::Messages, r#"data: {"type":"ping"}"#.into()),
        (Wire::Responses, r#"data: {"type":"response.in_progress"}"#.into()),
    ] {
        let started = Instant::now();
        let failure = receive(wire, paced(std::iter::repeat((15, keep_alive)))).await.unwrap_err();
        assert_eq!((failure.kind, started.elapsed().as_secs() / 60), (Kind::Silence, 25));
    }
}

#[tokio::test(start_paused = true)]
async fn keep_alives_carry_a_queued_request_for_ten_minutes() {
    let queue = std::iter::repeat_n((15, ": keep-alive".to_owned()), 40);
    let events = queue.chain([(1, chunk(json!({ "content": "ok" }), Some("stop")))]);
    assert_eq!(receive(Wire::Chat, paced(events)).await.unwrap().1, "ok");
}

#[tokio::test(start_paused = true)]
async fn a_call_that_the_server_holds_back_after_a_line_of_text_is_waited_for() {
    let call = json!({ "tool_calls": [{ "id": "a", "function": { "name": "write", "arguments": "{}" } }] });
    let events =
        [(0, chunk(json!({ "content": "Writing it." }), None)), (200, chunk(call, Some("tool_calls")))];
    assert_eq!(receive(Wire::Chat, paced(events)).await.unwrap().0.calls().count(), 1);
}
