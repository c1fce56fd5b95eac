//! Sending only what is new, and everything that can go wrong with that.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use nur_model::{Delta, Message, ModelError, Purpose, Request, UserKind};
use nur_providers::Wire;
use nur_testkit::{Deflating, Host, Reply, Server};
use serde_json::{Value, json};

use crate::{Talk, look};

fn on_socket(provider: &str) -> Talk {
    let talk = Talk::new(provider, "mock", |options| options.websocket = Some(true));
    talk.server.take_websockets();
    talk.server.respond(|_| look().reasoning("hm"));
    talk
}

/// How each request came: as `http`, or as the `whole` or the `new` items on a numbered socket.
fn ways(server: &Server) -> Vec<String> {
    let way = |request: nur_testkit::Request| match request.frame {
        None => "http".into(),
        Some(frame) if frame.text.contains("previous_response_id") => format!("new {}", frame.socket),
        Some(frame) => format!("whole {}", frame.socket),
    };
    server.requests().into_iter().map(way).collect()
}

fn is_unseen(talk: &Talk) -> bool {
    !talk.deltas.iter().any(|delta| matches!(delta, Delta::Retry(_) | Delta::Warning(_)))
}

#[tokio::test]
async fn each_step_sends_only_its_new_items_and_they_add_up_to_the_whole_request() {
    let mut talk = on_socket("openai");
    talk.server.script([
        look().reasoning("hm"),
        Reply::text("so").and_call("look", json!({})),
        Reply::text("done"),
        look(),
        look(),
    ]);
    for _ in 0..3 {
        talk.step().await;
    }
    talk.say("more");
    let history = talk.messages.clone();
    talk.step().await;

    assert_eq!(ways(&talk.server), ["whole 0", "new 0", "new 0", "new 0"]);
    let pieced = talk.server.last_request();
    let frame: Value = serde_json::from_str(&pieced.frame.as_ref().unwrap().text).unwrap();
    assert_eq!((frame["input"].as_array().unwrap().len(), &frame["store"]), (1, &json!(false)));
    talk.messages = history;
    talk.step().await;
    assert_eq!(ways(&talk.server)[4], "whole 0");
    assert_eq!(pieced.body(), talk.server.last_request().body());
}

#[tokio::test]
async fn frames_are_compressed_as_far_as_the_server_agrees() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut noise = |length| (0..length).map(|_| random.alphanumeric()).collect::<String>();
    for (deflating, expected) in [
        (Deflating::WithContext, 1..1000),
        (Deflating::WithoutContext, 5000..8000),
        (Deflating::Declined, 8000..10_000),
    ] {
        let mut talk = on_socket("openai");
        talk.server.deflate(deflating);
        talk.tools[0].description = noise(8000);
        talk.say(&noise(200_000));
        for _ in 0..3 {
            talk.step().await;
        }
        assert_eq!(ways(&talk.server), ["whole 0", "new 0", "new 0"]);
        let sent = talk.server.last_request().frame.unwrap().sent_bytes;
        assert!(expected.contains(&sent), "{deflating:?}: {sent}");
    }
}

#[tokio::test]
async fn a_chatgpt_plan_takes_the_same_frames() {
    let mut talk = on_socket("chatgpt");
    talk.server.play(Host::ChatGpt);
    talk.step().await;
    talk.step().await;
    assert_eq!(ways(&talk.server), ["whole 0", "new 0"]);
}

#[tokio::test]
async fn a_history_that_was_changed_is_sent_whole() {
    let mut talk = on_socket("openai");
    talk.step().await;
    talk.messages[0] = Message::user(UserKind::Summary, "the gist").into();
    talk.step().await;
    talk.server.script([Reply::text("<tool_call>{\"name\": \"look\"}</tool_call>"), look()]);
    talk.step().await;
    talk.step().await;
    assert_eq!(ways(&talk.server), ["whole 0", "whole 0", "new 0", "whole 0"]);
}

#[tokio::test]
async fn a_gateway_or_a_refused_upgrade_gets_plain_requests() {
    let gateway = Talk::new("openai", "mock", |_| {});
    gateway.server.take_websockets();
    let refusing = Talk::new("openai", "mock", |options| options.websocket = Some(true));
    let upgrades = Arc::new(AtomicUsize::new(0));
    let counter = upgrades.clone();
    refusing.server.route("/v1/responses", move |_, _| {
        counter.fetch_add(1, Relaxed);
        Reply::raw(426, "")
    });
    for mut talk in [gateway, refusing] {
        for _ in 0..3 {
            talk.step().await;
        }
        assert!(ways(&talk.server) == ["http"; 3] && is_unseen(&talk));
    }
    assert_eq!(upgrades.load(Relaxed), 1);
}

#[tokio::test]
async fn a_lost_response_or_connection_costs_one_whole_request_and_is_not_seen() {
    let mut talk = on_socket("openai");
    talk.step().await;
    talk.server.lose_responses();
    talk.step().await;
    talk.step().await;
    talk.server.drop_websockets();
    talk.step().await;
    let expired = json!({ "error": { "code": "websocket_connection_limit_reached" } });
    talk.server.script([Reply::json(400, expired), look(), look().end_early(), look(), look()]);
    for _ in 0..3 {
        assert_eq!(talk.step().await.calls().count(), 1);
    }

    let expected =
        ["whole 0", "whole 0", "new 0", "whole 1", "new 1", "whole 2", "new 2", "whole 3", "new 3"];
    assert_eq!(ways(&talk.server), expected);
    assert!(is_unseen(&talk));
}

#[tokio::test]
async fn sockets_that_never_work_are_given_up() {
    for failure in [look().end_early(), Reply::error(400, "not over a socket")] {
        let mut talk = on_socket("openai");
        talk.server.respond(move |request| if request.frame.is_some() { failure.clone() } else { look() });
        talk.step().await;
        talk.step().await;
        assert!(ways(&talk.server) == ["whole 0", "http", "http"] && is_unseen(&talk));
    }
}

#[tokio::test]
async fn an_error_over_a_socket_is_the_error_that_it_would_be_without_one() {
    let mut talk = on_socket("openai");
    talk.server.script([Reply::overflow(), Reply::error(401, "who?")]);
    assert!(matches!(talk.ask().await, Err(ModelError::Overflow { .. })));
    assert!(matches!(talk.ask().await, Err(ModelError::Authentication(_))));
}

#[tokio::test]
async fn conversations_that_take_turns_keep_a_socket_each() {
    let talk = on_socket("openai");
    let mut histories = [talk.messages.clone(), vec![Message::user(UserKind::Prompt, "other").into()]];
    for place in [0, 1, 0, 1] {
        let request = Request {
            system: "",
            tools: &talk.tools,
            messages: &histories[place],
            purpose: Purpose::Subagent,
        };
        let reply = talk.model.reply(request, &mut |_| {}).await.unwrap();
        histories[place].push(Message::Assistant(reply).into());
    }
    assert_eq!(ways(&talk.server), ["whole 0", "whole 1", "new 0", "new 1"]);
}

#[tokio::test]
async fn a_connection_that_was_opened_early_is_the_one_that_is_used() {
    for mut talk in [on_socket("openai"), Talk::on(Wire::Messages)] {
        talk.client.connect().await;
        assert!(talk.server.connections() == 1 && talk.server.requests().is_empty());
        talk.step().await;
        assert_eq!(talk.server.connections(), 1);
    }
}

#[tokio::test]
async fn a_body_is_compressed_only_where_that_is_known_to_work() {
    for (gzip, expected) in [(None, vec![None, None]), (Some(true), vec![Some("gzip"), Some("gzip"), None])] {
        let mut talk = Talk::new("cerebras", "mock", |options| options.gzip = gzip);
        talk.say(&"word ".repeat(9000));
        talk.server.respond(|request| {
            let is_refused = request.index > 0 && request.header("content-encoding").is_some();
            if is_refused { Reply::raw(415, "") } else { Reply::text("ok") }
        });
        talk.step().await;
        talk.step().await;
        let requests = talk.server.requests();
        assert_eq!(
            requests.iter().map(|request| request.header("content-encoding")).collect::<Vec<_>>(),
            expected
        );
    }
}
