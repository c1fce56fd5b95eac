//! Whole request bodies and decoded replies, so that any change to a wire is seen in review.

use nur_model::{Content, Image, Message, UserKind, UserMessage};
use nur_providers::Wire;
use nur_testkit::Reply;
use serde_json::json;

use crate::Talk;

fn scripted() -> Reply {
    Reply::text("Looking.")
        .deltas(2)
        .reasoning("Where is it?")
        .and_call("look", json!({ "path": "a.txt" }))
        .and_raw_call("look", "{\"cut")
        .usage(100, 7)
        .cached(60)
}

/// The mock puts its port into ids, and signs reasoning with a hash that Rust may change.
fn assert_stable_snapshot(name: &str, talk: &Talk, value: &impl serde::Serialize) {
    let text = serde_json::to_string_pretty(value).unwrap().replace(&talk.server.port().to_string(), "PORT");
    insta::with_settings!({ filters => vec![("\"[0-9a-f]{14,16}\"", "\"[SIGNATURE]\"")], omit_expression => true }, {
        insta::assert_snapshot!(name, text);
    });
}

#[tokio::test]
async fn the_body_after_a_round_of_calls() {
    for (provider, model) in [
        ("openai", "gpt-5.5"),
        ("anthropic", "claude-opus-5-5"),
        ("openrouter", "anthropic/claude-sonnet-5.5"),
        ("deepseek", "deepseek-v4-pro"),
        ("ollama", "qwen3"),
    ] {
        let mut talk = Talk::new(provider, model, |_| {});
        let image = Content::Image(Image { media_type: "image/png".into(), data: "AAAA".into() });
        let content = vec![Content::text("What is this?"), image];
        talk.messages = vec![Message::User(UserMessage { kind: UserKind::Prompt, content }).into()];
        talk.server.script([scripted(), Reply::text("Done.")]);

        talk.step().await;
        talk.step().await;

        assert_stable_snapshot(&format!("body_{provider}"), &talk, &talk.server.last_request().body());
    }
}

#[tokio::test]
async fn the_reply_that_a_stream_decodes_to() {
    for wire in Wire::ALL {
        let mut talk = Talk::on(wire);
        talk.server.script([scripted()]);

        let reply = talk.step().await;

        assert_stable_snapshot(&format!("reply_{}", wire.as_str()), &talk, &reply);
    }
}
