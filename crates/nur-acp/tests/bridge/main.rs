//! The bridge between a scripted editor and a scripted session.

mod harness;

use harness::{Editor, STORED, status};
use nur_model::{Answer, OutputClass, Question, Seeking, Widening};
use nur_protocol::{Event, Level, Mode, Op, Outcome, Status};
use serde_json::{Value, json};

fn done() -> Event {
    Event::Done(Outcome::default())
}

fn started(call_id: &str) -> Event {
    Event::ToolStarted {
        call_id: call_id.into(),
        tool: "edit_file".into(),
        verb: "Edit".into(),
        subject: "a.txt".into(),
        class: OutputClass::Edit,
        is_command: false,
        parent: None,
    }
}

fn approval(call_id: &str) -> Event {
    let question = Question::Approval {
        call_id: call_id.into(),
        tool: "edit_file".into(),
        seeking: Seeking::Call,
        subject: "a.txt".into(),
        reason: "it edits".into(),
        diffs: Vec::new(),
        rules: Vec::new(),
        widening: Some(Widening::AcceptEdits),
    };
    Event::Ask { id: 1, question }
}

fn current_values(options: &Value) -> Vec<&str> {
    options.as_array().unwrap().iter().map(|option| option["currentValue"].as_str().unwrap()).collect()
}

#[tokio::test]
async fn every_editor_is_given_a_way_to_log_in() {
    for (can, kind, command) in [
        (json!({"auth": {"terminal": true}}), json!("terminal"), Value::Null),
        (json!({"_meta": {"terminal-auth": true}}), json!("terminal"), json!("/bin/agent")),
        (json!({}), Value::Null, Value::Null),
    ] {
        let mut editor = Editor::connect();

        let response =
            editor.call("initialize", json!({"protocolVersion": 1, "clientCapabilities": can})).await;

        let method = &response["result"]["authMethods"][0];
        assert_eq!(method["type"], kind);
        assert_eq!(method["_meta"]["terminal-auth"]["command"], command);
        assert_eq!(
            editor.call("authenticate", json!({"methodId": method["id"]})).await["error"]["code"],
            -32000
        );
    }
}

#[tokio::test]
async fn a_bad_request_is_refused_with_the_code_for_its_fault() {
    let mut editor = Editor::start().await;
    for (method, params, code) in [
        ("authenticate", json!({"methodId": "other"}), -32602),
        ("session/new", json!({"cwd": ".", "mcpServers": []}), -32602),
        ("session/new", json!({"cwd": "/", "additionalDirectories": ["/no/such"], "mcpServers": []}), -32602),
        ("session/load", json!({"sessionId": "other", "cwd": "/", "mcpServers": []}), -32002),
        ("session/list", json!({"cursor": "junk"}), -32602),
        ("session/prompt", json!({"sessionId": "s", "prompt": []}), -32602),
    ] {
        assert_eq!(editor.call(method, params).await["error"]["code"], code, "{method}");
    }
}

#[tokio::test]
async fn sessions_are_listed_in_pages() {
    let mut editor = Editor::start().await;

    let first = editor.call("session/list", json!({})).await["result"].take();
    let second = editor.call("session/list", json!({"cursor": first["nextCursor"]})).await["result"].take();

    let length = |page: &Value| page["sessions"].as_array().unwrap().len();
    assert_eq!(length(&first) + length(&second), STORED);
    assert!(second["nextCursor"].is_null());
}

#[tokio::test]
async fn pickers_reach_the_session_and_follow_it() {
    let mut editor = Editor::start().await;
    let (mut session, opened) = editor.open("session/new", Vec::new()).await;
    assert_eq!(current_values(&opened["configOptions"]), ["manual", "small", "low"]);

    for (id, value, op) in [
        ("model", "large", Op::SetModel("large".into())),
        ("effort", "high", Op::SetEffort("high".into())),
        ("mode", "auto", Op::SetMode(Mode::Auto)),
    ] {
        let set = |value| json!({"sessionId": "s", "configId": id, "value": value});
        assert_eq!(editor.call("session/set_config_option", set("yolo")).await["error"]["code"], -32602);
        let response = editor.call("session/set_config_option", set(value)).await;
        assert!(current_values(&response["result"]["configOptions"]).contains(&value));
        assert_eq!(session.ops.recv().await, Some(op));
    }

    editor
        .prompt(&mut session, vec![Event::Status(Status { model: "unlisted".into(), ..status() }), done()])
        .await;
    editor.receive().await;
    assert_eq!(editor.seen("/configOptions/1/options/0/value"), ["unlisted"]);
}

#[tokio::test]
async fn a_call_is_pending_until_it_is_approved() {
    let mut editor = Editor::start().await;
    let (mut session, _) = editor.open("session/new", Vec::new()).await;
    editor.prompt(&mut session, vec![started("c"), approval("c")]).await;

    let request = editor.receive().await;
    assert_eq!(request["params"]["toolCall"]["status"], "pending");
    assert!(editor.seen("/status").iter().all(|status| *status == "pending"));
    let option = &request["params"]["options"][1]["optionId"];
    editor
        .send(
            json!({"id": request["id"], "result": {"outcome": {"outcome": "selected", "optionId": option}}}),
        )
        .await;
    assert_eq!(session.ops.recv().await, Some(Op::Answer { id: 1, answer: Answer::Widen }));

    session.events.send(Event::ToolCleared { call_id: "c".into() }).unwrap();
    session.events.send(done()).unwrap();
    editor.receive().await;
    assert!(
        editor.seen("/status").ends_with(&["in_progress", "failed"]),
        "a call that never ends is not left spinning"
    );
}

#[tokio::test]
async fn an_approval_with_no_call_gets_a_card_of_its_own() {
    let mut editor = Editor::start().await;
    let (mut session, _) = editor.open("session/new", Vec::new()).await;

    editor.prompt(&mut session, vec![approval("")]).await;

    assert_eq!(editor.receive().await["params"]["toolCall"]["toolCallId"], "question_1");
    assert_eq!(editor.seen("/toolCallId"), ["question_1"]);
}

#[tokio::test]
async fn a_load_replays_before_it_responds_and_a_resume_does_not() {
    for (method, expected) in [("session/load", &["hi", "hello"][..]), ("session/resume", &[])] {
        let mut editor = Editor::start().await;
        let events = vec![Event::User { text: "hi".into() }, Event::Text { text: "hello".into() }];

        editor.open(method, vec![Event::Replay { events }]).await;

        assert_eq!(editor.seen("/content/text"), expected);
    }
}

#[tokio::test]
async fn early_notices_wait_for_a_turn_and_an_outage_is_told_once() {
    let mut editor = Editor::start().await;
    let early = Event::Notice { level: Level::Warning, text: "Early.".into() };
    let (mut session, _) = editor.open("session/new", vec![early]).await;
    assert!(editor.updates.is_empty());
    let retry = Event::Retry {
        attempt: 1,
        max_attempts: 9,
        remaining_ms: Some(3_599_000),
        delay_ms: 1,
        reason: "Overloaded".into(),
    };

    editor.prompt(&mut session, vec![retry.clone(), retry, done()]).await;

    assert_eq!(editor.receive().await["result"]["stopReason"], "end_turn");
    assert_eq!(
        editor.seen("/content/text").concat(),
        "Early.\n\nOverloaded. nur is trying again, for up to 60 min."
    );
}
