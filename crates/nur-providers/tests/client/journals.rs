//! Properties that hold of any history, however broken.

use std::sync::Arc;

use nur_model::{Content, Image, Message, Origin, Part, Reply, ToolCall, ToolResult, UserKind, UserMessage};
use nur_providers::Wire;
use nur_testkit::Reply as Scripted;
use serde_json::json;

use crate::Talk;

fn pick<'a>(random: &mut fastrand::Rng, choices: &[&'a str]) -> &'a str {
    random.choice(choices).unwrap()
}

fn id(random: &mut fastrand::Rng) -> String {
    pick(random, &["", "a", "b", "call_0_0", "functions.look:0", "fc_1|call_1", &"x".repeat(80)]).into()
}

fn text(random: &mut fastrand::Rng) -> String {
    pick(random, &["", " \n", "plain", "\"quoted\" \\ \u{0} 世界", &"long ".repeat(4000)]).into()
}

fn content(random: &mut fastrand::Rng) -> Vec<Content> {
    let image = Content::Image(Image { media_type: "image/png".into(), data: "AAAA".into() });
    (0..random.usize(..3))
        .map(|_| if random.u8(..4) == 0 { image.clone() } else { Content::text(text(random)) })
        .collect()
}

fn foreign_part(random: &mut fastrand::Rng) -> Part {
    let raw = Some(json!({ "type": "foreign", "extra_content": "foreign", "encrypted_content": "foreign" }));
    match random.u8(..4) {
        0 => Part::Text { text: text(random), raw },
        1 => Part::Reasoning { text: "foreign".into(), raw },
        _ => Part::ToolCall(ToolCall {
            id: id(random),
            name: pick(random, &["look", "", "no such.tool", &"n".repeat(99)]).into(),
            arguments: pick(random, &["{}", r#"{"a":[1]}"#, r#"{"a":"cut"#, "", "[]", r#"{"a":"\ud800"}"#])
                .into(),
            raw,
        }),
    }
}

fn message(random: &mut fastrand::Rng) -> Message {
    match random.u8(..3) {
        0 => Message::User(UserMessage { kind: UserKind::Prompt, content: content(random) }),
        1 => Message::Tool(ToolResult {
            call_id: id(random),
            content: content(random),
            is_error: random.bool(),
            details: None,
        }),
        _ => Message::Assistant(Reply {
            parts: (0..random.usize(..4)).map(|_| foreign_part(random)).collect(),
            origin: Origin {
                provider: "custom".into(),
                model: "another".into(),
                wire: pick(random, &["chat", "responses", "messages"]).into(),
            },
            ..Reply::default()
        }),
    }
}

#[tokio::test]
async fn any_journal_gives_a_request_that_the_strict_server_accepts() {
    for (wire, seed) in Wire::ALL.into_iter().flat_map(|wire| (0..12).map(move |seed| (wire, seed))) {
        let mut talk = Talk::on(wire);
        let mut random = fastrand::Rng::with_seed(seed);
        talk.messages.clear();
        talk.server.respond(|request| match request.index % 3 {
            0 => Scripted::text("so")
                .reasoning("own")
                .and_raw_call("look", "{\"cut")
                .and_call("look", json!({})),
            1 => Scripted::default().reasoning("only reasoning"),
            _ => Scripted::text("fine").reasoning("own"),
        });
        for _ in 0..8 {
            let reply = talk.ask().await.unwrap_or_else(|error| panic!("{wire:?}, seed {seed}: {error}"));
            assert!(!talk.server.last_request().contains("foreign"), "{wire:?}, seed {seed}");
            talk.messages.push(Message::Assistant(reply).into());
            talk.messages.extend((0..random.usize(..4)).map(|_| Arc::new(message(&mut random))));
            if random.u8(..5) == 0 {
                talk.messages.remove(random.usize(..talk.messages.len()));
            }
        }

        // What was kept from step to step is what a resumed session builds afresh.
        talk.ask().await.unwrap();
        let kept = talk.server.last_request().raw;
        talk.resume();
        talk.ask().await.unwrap();
        assert!(kept == talk.server.last_request().raw, "{wire:?}, seed {seed}");
    }
}

#[tokio::test]
async fn each_body_starts_with_the_bytes_of_the_last() {
    for wire in Wire::ALL {
        let mut talk = Talk::on(wire);
        talk.server.respond(|_| {
            Scripted::text("so").reasoning("hm").and_call("look", json!({ "a": "x".repeat(9000) }))
        });
        for _ in 0..10 {
            talk.step().await;
            talk.messages.push(Message::user(UserKind::Note, "a note").into());
        }
        for pair in talk.server.requests().windows(2) {
            assert!(pair[1].raw.starts_with(pair[0].raw.strip_suffix("]}").unwrap()), "{wire:?}");
        }
    }
}
