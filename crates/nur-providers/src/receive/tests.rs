use std::convert::Infallible;

use nur_testkit::{Reply as Scripted, Server};
use serde_json::json;

use super::*;
use crate::{Provider, Wire};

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
async fn decode(wire: Wire, chunks: &[&[u8]]) -> Result<(Reply, String, String), Failure> {
    let bytes = stream::iter(chunks.iter().map(|chunk| Ok::<_, Infallible>(Bytes::copy_from_slice(chunk))));
    let (mut text, mut reasoning) = (String::new(), String::new());
    let mut show = |delta| match delta {
        Delta::Text(piece) => text.push_str(&piece),
        Delta::Reasoning(piece) => reasoning.push_str(&piece),
        other => panic!("{other:?}"),
    };
    let (mut decoder, mut progress) = (decode::decoder(wire), Progress::default());
    let patience = Patience::new(&Options::new(Provider::CUSTOM, "m"), 0);
    events(bytes, &mut *decoder, &mut progress, patience, &mut show).await?;
    Ok((finish(decoder, progress, &mut show)?, text, reasoning))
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
                Err(failure) => assert_eq!(failure.kind, Kind::Passing, "{wire:?} at {at}"),
            }
        }
    }
}
