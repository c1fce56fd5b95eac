//! However a gateway splits, repeats and pads a call, it is there once.

use std::collections::HashSet;

use nur_providers::Wire;
use nur_testkit::Reply;
use serde_json::{Value, json};

use crate::streams::{arguments, chat, decode};

const ONE: &str = r#"{"n":1}"#;
const TWO: &str = r#"{"n":2}"#;

/// An index below zero, and an empty id or name, are left out.
fn piece(index: i8, id: &str, name: &str, arguments: impl Into<Value>) -> Value {
    let given = |text: &str| Some(text.to_owned()).filter(|text| !text.is_empty());
    let function = json!({ "name": given(name), "arguments": arguments.into() });
    json!({ "tool_calls": [{ "index": (index >= 0).then_some(index), "id": given(id), "function": function }] })
}

#[tokio::test]
async fn pieces_of_calls_find_their_call() {
    let head = || piece(0, "a", "look", "");
    let more = |arguments: &str| piece(0, "", "", arguments);
    let whole = |index, id, arguments: &str| piece(index, id, "look", arguments);
    #[rustfmt::skip]
    let cases: Vec<(&str, Vec<Value>, &[&str])> = vec![
        ("one index", vec![whole(0, "a", ONE), whole(0, "b", TWO)], &[ONE, TWO]),
        ("one id", vec![whole(0, "a", ONE), whole(1, "a", TWO)], &[ONE, TWO]),
        ("one index and id", vec![whole(0, "a", ONE), whole(0, "a", TWO)], &[ONE, TWO]),
        ("neither", vec![whole(-1, "", ONE), whole(-1, "", TWO)], &[ONE, TWO]),
        ("twins", vec![whole(0, "a", ONE), whole(1, "b", ONE)], &[ONE, ONE]),
        ("twins at one index", vec![whole(0, "a", ONE), whole(0, "b", ONE)], &[ONE, ONE]),
        ("twins with no id", vec![whole(0, "", ONE), whole(1, "", ONE)], &[ONE, ONE]),
        ("interleaved", vec![whole(0, "a", "{\"n\":"), whole(1, "b", "{\"n\":"), more("1}"), piece(1, "", "", "2}")], &[ONE, TWO]),
        ("name repeated", vec![whole(0, "a", "{\"n\":"), whole(0, "a", "1}")], &[ONE]),
        ("name in pieces", vec![piece(0, "a", "lo", ""), piece(0, "", "ok", ""), more(ONE)], &[ONE]),
        ("name last", vec![piece(0, "a", "", ONE), piece(0, "", "look", "")], &[ONE]),
        ("id last", vec![whole(0, "", "{\"n\":"), piece(0, "a", "", "1}")], &[ONE]),
        ("id changes", vec![whole(0, "a", "{\"n\":"), piece(0, "b", "", "1}")], &[ONE]),
        ("id changes, with the name", vec![head(), whole(0, "b", "{\"n\":"), whole(0, "c", "1}")], &[ONE]),
        ("index counts pieces", vec![head(), piece(1, "", "", "{\"n\":"), piece(2, "", "", "1}")], &[ONE]),
        ("an object", vec![piece(0, "a", "look", json!({ "n": 1 }))], &[ONE]),
        ("encoded twice", vec![whole(0, "a", &json!(ONE).to_string())], &[ONE]),
        ("no arguments", vec![head()], &["{}"]),
        ("no arguments, twice", vec![whole(0, "a", "{}"), whole(0, "a", "{}")], &["{}"]),
        ("repeated", vec![head(), more(ONE), whole(0, "a", ONE)], &[ONE]),
        ("repeated, respaced", vec![head(), more(ONE), whole(0, "a", "{ \"n\": 1 }")], &[ONE]),
        ("repeated, with no name", vec![head(), more(ONE), more(ONE)], &[ONE]),
        ("repeated, with no id", vec![head(), more(ONE), whole(0, "", ONE)], &[ONE]),
        ("repeated, with a new id", vec![head(), more(ONE), whole(0, "b", ONE)], &[ONE]),
        ("repeated, with no index", vec![head(), more(ONE), whole(-1, "a", ONE)], &[ONE]),
        ("repeated, with a new index", vec![head(), more(ONE), whole(1, "a", ONE)], &[ONE]),
        ("repeated, with a new index and no id", vec![head(), more(ONE), whole(1, "", ONE)], &[ONE]),
        ("repeated in pieces", vec![head(), more("{\"n\":"), more("1}"), head(), more("{\"n\":"), more("1}")], &[ONE]),
        ("head repeated", vec![head(), more(ONE), head(), whole(1, "a", "")], &[ONE]),
        ("both repeated", vec![whole(0, "a", ONE), whole(1, "b", TWO), whole(0, "a", ONE), whole(0, "b", TWO)], &[ONE, TWO]),
        ("both repeated bare", vec![whole(0, "a", ONE), whole(1, "b", TWO), whole(-1, "", ONE), whole(-1, "", TWO)], &[ONE, TWO]),
        ("cumulative", vec![head(), more("{"), more("{\"n\":"), more(ONE)], &[ONE]),
        ("half, then whole", vec![head(), more("{\"n\""), more(":"), whole(0, "a", ONE)], &[ONE]),
        ("nested, not cumulative", vec![head(), more("{\"n\":"), more(ONE), more("}")], &[r#"{"n":{"n":1}}"#]),
        ("padded before", vec![whole(0, "a", "{}"), more("{\"n\":"), more("1}")], &[ONE]),
        ("padded after", vec![whole(0, "a", ONE), more("{}"), more(" "), more("null"), more("\"\"")], &[ONE]),
        ("padded with an empty call", vec![whole(0, "a", ONE), piece(1, "", "", "{}"), piece(2, "", "", "")], &[ONE]),
        ("broken", vec![whole(0, "a", ONE), more("}")], &[r#"{"n":1}}"#]),
    ];
    for (name, deltas, expected) in cases {
        let reply = decode(Wire::Chat, chat(deltas)).await;
        assert_eq!(arguments(&reply), expected, "{name}");
        assert!(reply.calls().all(|call| call.name == "look" && !call.id.is_empty()), "{name}");
        assert_eq!(
            reply.calls().map(|call| &call.id).collect::<HashSet<_>>().len(),
            expected.len(),
            "{name}"
        );
    }
}

#[tokio::test]
async fn calls_that_are_split_repeated_and_padded_at_random_come_out_as_they_went_in() {
    let mut random = fastrand::Rng::with_seed(7);
    for round in 0..150 {
        let calls: Vec<_> = (0..random.i8(1..4))
            .map(|n| (n, format!("c{n}"), json!({ "a": { "a": n }, "b": "}{" }).to_string()))
            .collect();
        let has_index = random.bool();
        let repeats_head = random.bool();
        let is_cumulative = random.bool();
        let mut deltas = Vec::new();
        for (index, id, whole) in &calls {
            let index = if has_index { *index } else { -1 };
            deltas.push(piece(index, id, "look", *random.choice(&["", "{}"]).unwrap()));
            let mut start = 0;
            while start < whole.len() {
                let end = random.usize(start + 1..=whole.len());
                let text = &whole[if is_cumulative { 0 } else { start }..end];
                deltas.push(if repeats_head {
                    piece(index, id, "look", text)
                } else {
                    piece(index, "", "", text)
                });
                start = end;
            }
        }
        for (index, id, whole) in calls.iter().filter(|_| round % 2 == 0) {
            deltas.push(piece(*random.choice(&[*index, -1, 9]).unwrap(), id, "look", whole.as_str()));
        }
        let expected: Vec<_> = calls.iter().map(|(.., whole)| whole.as_str()).collect();
        assert_eq!(arguments(&decode(Wire::Chat, chat(deltas.clone())).await), expected, "{deltas:#?}");
    }
}

#[tokio::test]
async fn a_call_that_comes_again_at_the_end_under_a_new_id_adds_nothing() {
    let first = json!({ "delta": piece(0, "a", "look", ONE) });
    let finish = json!({ "finish_reason": "tool_calls" });
    let again = piece(0, "b", "look", ONE);
    for choices in [
        [first.clone(), finish.clone(), json!({ "delta": again })],
        [first, json!({ "message": again, "finish_reason": "tool_calls" }), finish],
    ] {
        let events = Reply::events(choices.map(|choice| json!({ "choices": [choice] })));
        assert_eq!(arguments(&decode(Wire::Chat, events).await), [ONE]);
    }
}

#[tokio::test]
async fn a_whole_message_after_its_deltas_adds_nothing() {
    let mut message = piece(-1, "a", "look", ONE);
    message["content"] = "so".into();
    let choices = [json!({ "delta": message }), json!({ "message": message, "finish_reason": "tool_calls" })];
    let reply = decode(Wire::Chat, Reply::events(choices.map(|choice| json!({ "choices": [choice] })))).await;
    assert_eq!((reply.text().as_str(), arguments(&reply)), ("so", vec![ONE]));
}

#[tokio::test]
async fn a_repeated_item_or_block_is_one_call() {
    let item = |id: &str| json!({ "type": "function_call", "id": id, "call_id": "a", "name": "look", "arguments": ONE });
    let event = |kind: &str, id| json!({ "type": format!("response.output_item.{kind}"), "item": item(id) });
    let completed = json!({ "type": "response.completed" });
    let events = [
        event("added", "1"),
        event("added", "1"),
        event("done", "1"),
        event("done", "1"),
        event("done", "2"),
        completed,
    ];
    assert_eq!(arguments(&decode(Wire::Responses, Reply::events(events)).await), [ONE]);

    let start = |index: u8, id: &str| json!({ "type": "content_block_start", "index": index, "content_block": { "type": "tool_use", "id": id, "name": "look", "input": {} } });
    let more = |index: u8, json: &str| json!({ "type": "content_block_delta", "index": index, "delta": { "partial_json": json } });
    let stop = json!({ "type": "message_stop" });
    let events = [
        start(0, "a"),
        more(0, ONE),
        more(0, ONE),
        start(0, "b"),
        more(0, TWO),
        start(1, "b"),
        more(1, TWO),
        start(1, "b"),
        stop,
    ];
    assert_eq!(arguments(&decode(Wire::Messages, Reply::events(events)).await), [ONE, TWO]);
}
