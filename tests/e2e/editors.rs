//! `nur acp`.

use nur_testkit::{Context, Editor, Reply, wait_until};
use serde_json::{Value, json};

/// Presses the first button of a kind, and returns the next message.
fn press(editor: &mut Editor, request: &Value, kind: &str) -> Value {
    assert_eq!(request["method"], "session/request_permission", "{request}");
    let options = request["params"]["options"].as_array().unwrap();
    let option = options.iter().find(|option| option["kind"] == kind).unwrap();
    editor.answer(request, json!({"outcome": {"outcome": "selected", "optionId": option["optionId"]}}))
}

fn edit() -> Reply {
    Reply::call("edit_file", json!({"path": "a.txt", "old_string": "old", "new_string": "new"}))
}

#[test]
fn a_task_streams_with_its_plan_and_asks_with_the_diff() {
    let test = Context::new();
    let file = test.write("a.txt", "old\n");
    let plan =
        |status| Reply::call("todo_write", json!({"todos": [{"content": "Edit it", "status": status}]}));
    test.script([
        plan("in_progress").reasoning("Hmm."),
        edit(),
        Reply::bash("touch refused"),
        plan("completed"),
        Reply::text("All done.").deltas(3),
    ]);
    let mut editor = test.editor(&[], json!({}));
    let session = editor.new_session(&test);

    let request = editor.prompt(&session, "fix it");
    let diff = json!({"type": "diff", "path": file, "oldText": "old\n", "newText": "new\n"});
    assert_eq!(request["params"]["toolCall"]["content"][0], diff);
    assert_eq!(test.read("a.txt"), "old\n");
    let request = press(&mut editor, &request, "allow_once");
    assert_eq!(press(&mut editor, &request, "reject_once")["result"]["stopReason"], "end_turn");

    assert!(test.read("a.txt") == "new\n" && !test.exists("refused"));
    assert_eq!(editor.said(), "All done.\n\n1 file changed, +1 -1");
    assert_eq!(editor.updates_of("agent_thought_chunk")[0]["content"]["text"], "Hmm.");
    assert_eq!(editor.updates_of("plan")[0]["entries"][0]["status"], "in_progress");
    let ends: Vec<_> =
        editor.updates_of("tool_call_update").iter().filter_map(|update| update["status"].as_str()).collect();
    assert_eq!(
        ends,
        ["in_progress", "completed", "in_progress", "completed", "failed", "in_progress", "completed"]
    );
}

#[test]
fn a_cancel_ends_the_turn_and_a_load_replays_it() {
    let test = Context::new();
    test.script([
        Reply::text("Starting.").and_call("bash", json!({"command": "touch started; sleep 60"})),
        Reply::text("Back."),
    ]);
    let mut editor = test.editor(&["-y"], json!({}));
    let session = editor.new_session(&test);
    editor.request(
        "session/prompt",
        json!({"sessionId": session, "prompt": [{"type": "text", "text": "wait"}]}),
    );
    wait_until("the command", || test.exists("started"));
    editor.send(json!({"method": "session/cancel", "params": {"sessionId": session}}));
    assert_eq!(editor.receive()["result"]["stopReason"], "cancelled");

    let load = json!({"sessionId": session, "cwd": test.project, "mcpServers": []});
    assert!(editor.call("session/load", load.clone())["result"].is_object());
    drop(editor);
    let mut editor = test.editor(&[], json!({}));
    assert_eq!(
        editor.call("session/list", json!({"cwd": test.project}))["result"]["sessions"][0]["sessionId"],
        session
    );
    assert!(editor.call("session/load", load)["result"].is_object());
    assert_eq!(editor.updates[0]["content"]["text"], "wait");
    assert_eq!(editor.said(), "Starting.");
    assert_eq!(editor.prompt(&session, "go on")["result"]["stopReason"], "end_turn");
    assert!(test.last_request().extends(&test.requests()[0]));
}

#[test]
fn a_load_replays_what_was_compacted_too() {
    let test = Context::new();
    test.respond(|_| Reply::text("A long answer. ".repeat(500)));
    let mut editor = test.editor(&["--set", "context_window=40000"], json!({}));
    let session = editor.new_session(&test);
    let prompts: Vec<_> = (1..=9).map(|n| format!("prompt {n}")).collect();
    for prompt in &prompts {
        editor.prompt(&session, prompt);
    }
    editor.prompt(&session, "/compact");
    editor.prompt(&session, "last");
    assert!(test.last_request().raw.len() < test.requests()[8].raw.len(), "it was compacted");
    editor.prompt(&session, "taken back");
    editor.prompt(&session, "/rewind 1");
    editor.updates.clear();

    editor.call("session/load", json!({"sessionId": session, "cwd": test.project, "mcpServers": []}));

    let replayed: Vec<_> = editor
        .updates_of("user_message_chunk")
        .iter()
        .map(|chunk| chunk["content"]["text"].as_str().unwrap())
        .collect();
    assert_eq!(replayed, [&prompts[..], &["last".into()]].concat());
}

#[test]
fn the_pickers_set_the_model_and_effort_of_the_next_request() {
    let test = Context::new();
    test.serve("/v1/models", json!({"data": [{"id": "mock"}, {"id": "gpt-5"}]}));
    test.script([Reply::text("ok"), Reply::text("ok")]);
    let mut editor = test.editor(&[], json!({}));
    let session = editor.new_session(&test);
    let mut set = |id, value| {
        editor
            .call("session/set_config_option", json!({"sessionId": session, "configId": id, "value": value}))
    };

    wait_until("the list of models", || set("model", "gpt-5")["result"].is_object());
    assert_eq!(set("effort", "low")["result"]["configOptions"][2]["currentValue"], "low");
    editor.prompt(&session, "hi");

    assert_eq!(test.last_request().body()["model"], "gpt-5");
    assert_eq!(test.last_request().body()["reasoning_effort"], "low");
}

/// In a network of its own, where the search for local servers finds nothing.
#[test]
#[cfg(target_os = "linux")]
fn the_login_that_an_editor_runs_ends_by_itself_and_says_whether_nur_is_logged_in() {
    let logged_out = || Context::new().env_remove("NUR_API_KEY").env_remove("NUR_BASE_URL");
    for (test, args, code) in [(logged_out(), &["--login"][..], 1), (Context::new(), &["acp", "--login"], 0)]
    {
        let mut command = test.program("unshare");
        command.args(["--map-root-user", "--net"]).arg(nur_testkit::nur_binary()).args(args);
        let mut terminal = nur_testkit::Terminal::start(&command, 80, 24);

        terminal.wait_for("Which provider").send("\x1b");

        assert_eq!(terminal.wait(), code);
    }
}

/// In a network of its own, where nothing answers, so the key is saved in spite of its trial.
#[test]
#[cfg(target_os = "linux")]
fn the_login_saves_a_key_that_the_next_session_uses() {
    let test = Context::new().env_remove("NUR_API_KEY").env_remove("NUR_BASE_URL").env_remove("NUR_MODEL");
    test.config("retry_for_sec = 0");
    let mut command = test.program("unshare");
    command.args(["--map-root-user", "--net"]).arg(nur_testkit::nur_binary()).arg("--login");
    let mut terminal = nur_testkit::Terminal::start(&command, 80, 24);

    terminal.wait_for("Which provider").send(&format!("{}\r", test.url()));
    terminal.wait_for("The model's id").send("mine\r").choose("Enter a key");
    terminal.wait_for("The API key for").send("sk-typed-0123456789\r");
    terminal.wait_for("❯ mine").send("\r").choose("Save it anyway");

    assert_eq!(terminal.wait(), 0);
    test.run(&["-p", "go"]).success();
    assert_eq!(test.last_request().key(), Some("sk-typed-0123456789"));
    assert_eq!(test.last_request().model(), "mine");
}

#[test]
fn modes_and_slash_commands_are_the_sessions_own() {
    let test = Context::new();
    test.script([Reply::call("write_file", json!({"path": "made", "content": ""})), Reply::text("ok")]);
    let mut editor = test.editor(&[], json!({}));
    let session = editor.new_session(&test);
    assert!(
        editor.call("session/set_mode", json!({"sessionId": session, "modeId": "wild"}))["error"].is_object()
    );
    editor.call("session/set_mode", json!({"sessionId": session, "modeId": "plan"}));
    editor.prompt(&session, "write it");
    assert!(!test.exists("made"));

    editor.prompt(&session, "/mode auto");
    assert_eq!(editor.updates_of("current_mode_update").last().unwrap()["currentModeId"], "auto");
    assert!(editor.updates_of("available_commands_update")[0].to_string().contains(r#""name":"compact""#));
    assert!(editor.prompt(&session, "/nonsense")["error"]["message"].as_str().unwrap().contains("/help"));
}

#[test]
fn an_edit_reads_and_writes_the_editors_unsaved_buffer() {
    let test = Context::new();
    test.write("a.txt", "saved\n");
    test.script([edit(), Reply::text("ok")]);
    let mut editor = test.editor(&["-y"], json!({"fs": {"readTextFile": true, "writeTextFile": true}}));
    let session = editor.new_session(&test);
    let mut message = editor.prompt(&session, "fix it");
    while message["method"] == "fs/read_text_file" {
        message = editor.answer(&message, json!({"content": "unsaved and old\n"}));
    }
    assert_eq!(message["method"], "fs/write_text_file");
    assert_eq!(message["params"]["content"], "unsaved and new\n");
    assert_eq!(editor.answer(&message, json!({}))["result"]["stopReason"], "end_turn");
}

#[test]
fn each_of_a_flood_of_requests_is_answered_and_the_session_goes_on() {
    const IDS: std::ops::Range<u64> = 10_000..13_000;
    let test = Context::new();
    test.script([Reply::text("ok")]);
    let mut editor = test.editor(&[], json!({}));
    let session = editor.new_session(&test);
    let params = json!({"sessionId": session, "modeId": "plan"});

    for id in IDS {
        editor.send(json!({"id": id, "method": "session/set_mode", "params": params}));
    }

    let mut answered: Vec<_> = IDS.map(|_| editor.receive()["id"].as_u64().unwrap()).collect();
    answered.sort_unstable();
    assert!(answered.into_iter().eq(IDS));
    assert_eq!(editor.prompt(&session, "hi")["result"]["stopReason"], "end_turn");
}

#[test]
fn attached_files_and_selections_reach_the_model() {
    let test = Context::new();
    let file = test.write("my notes.md", "ON-DISK");
    test.script([Reply::text("ok")]);
    let mut editor = test.editor(&[], json!({}));
    let session = editor.new_session(&test);
    let link = json!({"type": "resource_link", "name": "notes", "uri": format!("file://{}", file.display()).replace(' ', "%20")});
    let selection = json!({"type": "resource", "resource": {"uri": "file:///b.rs#L1", "text": "SELECTED"}});
    editor.call(
        "session/prompt",
        json!({"sessionId": session, "prompt": [{"type": "text", "text": "compare"}, link, selection]}),
    );
    assert!(test.last_request().contains("ON-DISK") && test.last_request().contains("SELECTED"));
}

#[test]
fn an_attachment_gives_away_no_secret() {
    let test = Context::new().git();
    let files = [(".env", "API_KEY=Zq81xLp0Aa11\nNOTE=private"), ("a.py", "SHOWN = 'Zq81xLp0Aa11'")];
    let blocks = files.map(|(name, text)| {
        let uri = format!("file://{}", test.write(name, text).display());
        json!({"type": "resource", "resource": {"uri": uri, "text": text}})
    });
    test.script([Reply::text("ok")]);
    let mut editor = test.editor(&[], json!({}));
    let session = editor.new_session(&test);
    editor.call("session/prompt", json!({"sessionId": session, "prompt": blocks}));
    let request = test.last_request();
    assert!(
        request.contains("SHOWN = '[masked]'") && !request.contains("Zq81") && !request.contains("NOTE=")
    );
}

#[test]
fn trust_is_asked_with_the_first_prompt_and_nothing_runs_before() {
    let test = Context::new();
    test.write(".nur/config.toml", "[[hooks]]\nevent = 'UserPromptSubmit'\ncommand = 'touch ran'");
    test.script([Reply::text("ok")]);
    let mut editor = test.editor(&[], json!({}));
    let session = editor.new_session(&test);
    let request = editor.prompt(&session, "hi");
    assert!(request.to_string().contains("touch ran"), "{request}");
    assert_eq!(press(&mut editor, &request, "reject_once")["result"]["stopReason"], "end_turn");
    assert!(!test.exists("ran"));
}

#[test]
fn failures_are_errors_that_name_the_cause() {
    let test = Context::new();
    test.script([Reply::error(401, "bad key")]);
    let mut editor = test.editor(&[], json!({}));
    let session = editor.new_session(&test);
    assert!(editor.prompt(&session, "hi")["error"]["message"].as_str().unwrap().contains("key"));
    assert!(editor.prompt(&json!("other"), "hi")["error"]["message"].as_str().unwrap().contains("not open"));

    let test = Context::new().env_remove("NUR_BASE_URL").env_remove("NUR_API_KEY");
    let response =
        test.editor(&[], json!({})).call("session/new", json!({"cwd": test.project, "mcpServers": []}));
    assert_eq!(response["error"]["code"], -32000);
}

#[test]
fn an_editors_mcp_values_are_taken_as_they_are() {
    let test = Context::new();
    test.script([Reply::text("ok")]);
    let script = r#"printf %s "${WORD}" > seen"#;
    let server = json!({"name": "s", "command": "/bin/sh", "args": ["-c", script], "env": [{"name": "WORD", "value": "${HOME}"}]});
    let mut editor = test.editor(&[], json!({}));

    let opened = editor.call("session/new", json!({"cwd": test.project, "mcpServers": [server]}));
    editor.prompt(&opened["result"]["sessionId"], "hi");

    wait_until("the server", || test.exists("seen") && test.read("seen") == "${HOME}");
}
