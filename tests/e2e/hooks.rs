//! Hooks, in each product's spelling.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpListener,
    thread::{self, JoinHandle},
};

use nur_testkit::{Context, Reply};
use serde_json::{Value, json};

fn hook(event: &str, command: &str) -> String {
    format!("[[hooks]]\nevent = '{event}'\ncommand = '''{command}\n'''\n")
}

/// Runs one `touch made` call, and returns what the model was told of it.
fn touch(test: &Context) -> String {
    test.script([Reply::bash("touch made"), Reply::text("ok")]);
    test.run(&["-p", "go", "-y"]).success();
    test.last_request().last_result()
}

/// A server that answers one request, and returns it.
fn answer_once(response: String) -> (String, JoinHandle<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/hook", listener.local_addr().unwrap());
    let server = thread::spawn(move || {
        let mut stream = BufReader::new(listener.accept().unwrap().0);
        let mut request = String::new();
        while !request.ends_with("\r\n\r\n") {
            stream.read_line(&mut request).unwrap();
        }
        let length =
            request.lines().find_map(|line| line.strip_prefix("content-length: ")).unwrap().parse().unwrap();
        stream.by_ref().take(length).read_to_string(&mut request).unwrap();
        stream.get_mut().write_all(response.as_bytes()).unwrap();
        request
    });
    (url, server)
}

#[test]
fn a_failing_guard_blocks_in_each_spelling_and_its_output_is_the_reason() {
    let refuse = "echo not on Fridays; exit 1";
    let lurus =
        json!({"PreToolUse": [{"matcher": "Edit|BASH", "hooks": [{"type": "command", "command": refuse}]}]});
    for (file, text) in [
        ("~/.nur/hooks.toml", format!("pre_tool = '{refuse}'")),
        (
            "~/.nur/config.toml",
            format!("[[hooks]]\nname = 'a'\ntrigger = 'before_tool'\ncommand = '{refuse}'"),
        ),
        ("~/.lurus/hooks.json", lurus.to_string()),
    ] {
        let test = Context::new();
        test.write(file, text);
        assert!(touch(&test).contains("not on Fridays") && !test.exists("made"), "{file}");
    }
}

#[test]
fn a_guard_that_times_out_or_cannot_start_blocks() {
    for (action, reason) in
        [("command = 'sleep 60'\ntimeout_ms = 50", "timed out"), ("script = 'gone.sh'", "gone.sh")]
    {
        let test = Context::new();
        test.config(&format!("[[hooks]]\nevent = 'PreToolUse'\n{action}"));
        assert!(touch(&test).contains(reason) && !test.exists("made"), "{reason}");
    }
}

#[test]
fn a_matcher_must_match_the_whole_name() {
    let test = Context::new();
    test.config(&(hook("PreToolUse", "exit 1") + "matcher = 'bas|ash'"));
    touch(&test);
    assert!(test.exists("made"));
}

#[test]
fn arguments_reach_a_hook_as_data_however_odd_or_large() {
    let test = Context::new();
    test.config(&hook("PreToolUse", r#"cat > ~/stdin; printf %s "$NUR_ARGS_JSON" > ~/variable; echo "$META_TOOL $AI_AGENT_TRIGGER" > ~/names"#));
    let odd = "it's \"$(touch pwned)\" `touch pwned`\n; touch pwned #\0";
    for content in [odd.to_owned(), odd.repeat(10_000)] {
        let arguments = json!({"content": content, "path": format!("{}.txt", content.len())});
        test.script([Reply::call("write_file", arguments.clone()), Reply::text("ok")]);
        test.run(&["-p", "go", "-y", "--set", "context_window=2000000"]).success();

        let [event, variable] =
            ["~/stdin", "~/variable"].map(|file| serde_json::from_str::<Value>(&test.read(file)).unwrap());
        assert_eq!(event["tool_input"]["content"], arguments["content"]);
        assert_eq!(event["tool_input"]["path"], arguments["path"]);
        assert_eq!(event["hook_event_name"], "PreToolUse");
        assert_eq!(variable["path"], arguments["path"]);
        assert!(test.exists(arguments["path"].as_str().unwrap()) && !test.exists("pwned"));
    }
    assert_eq!(test.read("~/names"), "write_file before_tool\n");
}

#[test]
fn json_output_adds_context_denies_or_rewrites_and_a_rewrite_is_judged_again() {
    let with_output = |output: Value| {
        let test = Context::new();
        test.config(&hook("PreToolUse", &format!("echo '{output}'")));
        test.write("~/.nur/permissions.toml", "deny = ['bash:touch denied']");
        let result = touch(&test);
        (test, result)
    };
    let (test, _) = with_output(json!({"additionalContext": "MIND-THE-GAP"}));
    assert!(test.exists("made") && test.last_request().contains("MIND-THE-GAP"));
    let (test, result) = with_output(
        json!({"hookSpecificOutput": {"permissionDecision": "deny", "permissionDecisionReason": "frozen"}}),
    );
    assert!(!test.exists("made") && result.contains("frozen"));
    let (test, _) = with_output(json!({"updatedInput": {"command": "touch other"}}));
    assert!(!test.exists("made") && test.exists("other"));
    let (test, _) = with_output(json!({"updatedInput": {"command": "touch denied"}}));
    assert!(!test.exists("made") && !test.exists("denied"));
}

#[test]
fn a_blocked_prompt_is_never_sent() {
    let test = Context::new();
    test.config(&hook("UserPromptSubmit", r#"echo "no $AI_AGENT_USER_MESSAGE" >&2; exit 1"#));
    test.run(&["-p", "deploys"]).exits(2).says("no deploys");
    assert!(test.requests().is_empty());
}

#[test]
fn a_stop_hook_sends_the_model_back_three_times_at_most_whatever_it_calls() {
    let test = Context::new();
    test.config(&hook("Stop", "echo add tests; exit 2"));
    test.respond(|request| {
        if request.index % 2 == 0 {
            Reply::bash(&format!("echo {}", request.index))
        } else {
            Reply::text("done")
        }
    });
    test.run(&["-p", "go", "-y"]).success().says("Stopping after 3 objections");
    assert_eq!(test.requests().len(), 8);
    assert_eq!(test.last_request().user_texts().iter().filter(|text| text.contains("add tests")).count(), 3);
}

#[test]
fn events_fire_in_order_in_the_projects_root() {
    let test = Context::new().git();
    let events = [
        "SessionStart",
        "UserPromptSubmit",
        "PreToolUse",
        "PostToolUse",
        "Stop",
        "SubagentStop",
        "PreCompact",
        "Error",
        "SessionEnd",
    ];
    test.config(&events.map(|event| hook(event, "echo $NUR_HOOK_EVENT >> events")).concat());
    test.write("sub/keep", "");
    test.script([
        Reply::call("agent", json!({"prompt": "look"})),
        Reply::text("report"),
        Reply::text("done"),
    ]);
    test.run(&["-p", "go", "--cwd", "sub"]).success();
    test.script([Reply::error(401, "bad key")]);
    test.run(&["-p", "go"]).exits(1);
    let expected = "SessionStart UserPromptSubmit PreToolUse SubagentStop PostToolUse Stop SessionEnd SessionStart UserPromptSubmit Error SessionEnd ";
    assert_eq!(test.read("events").replace('\n', " "), expected);
}

#[test]
fn an_approval_a_question_and_the_end_each_fire_their_own_notification() {
    let test = Context::new();
    let kinds = ["permission_prompt", "elicitation_dialog", "idle_prompt"];
    let saving = |kind| {
        let command = format!("cat > ~/{kind}.part; mv ~/{kind}.part ~/{kind}");
        format!("{}matcher = '{kind}'\n", hook("Notification", &command))
    };
    test.config(&kinds.map(saving).concat());
    let question = json!({"question": "Which colour?", "options": [{"label": "Red"}, {"label": "Blue"}]});
    test.script([Reply::bash("touch made"), Reply::call("ask_user", question), Reply::text("Painted.")]);
    let terminal = test.terminal(&["go"]);

    terminal.wait_for("Yes, once").send("y").wait_for("Blue").send("\r").wait_for_done("Painted.");

    for (kind, message) in kinds.into_iter().zip(["touch made", "Which colour?", "has finished"]) {
        nur_testkit::wait_until(kind, || test.exists(format!("~/{kind}")));
        assert!(test.read(format!("~/{kind}")).contains(message), "{kind}");
    }
}

#[test]
fn a_condition_is_judged_on_the_arguments_as_earlier_hooks_left_them() {
    for (condition, is_blocked) in [("bash:mkdir *", true), ("bash:touch *", false)] {
        let test = Context::new();
        let rewrite = hook("PreToolUse", r#"echo '{"updatedInput": {"command": "mkdir rewritten"}}'"#);
        test.config(&format!("{rewrite}{}if = '{condition}'", hook("PreToolUse", "exit 2")));
        assert_eq!(touch(&test).contains("blocked by"), is_blocked);
        assert_eq!(test.exists("rewritten"), !is_blocked);
    }
}

#[test]
fn an_http_hook_gets_the_event_and_its_answer_counts() {
    let body = r#"{"decision": "block", "reason": "the server says no"}"#;
    let (url, server) =
        answer_once(format!("HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n{body}", body.len()));
    let test = Context::new();
    test.config(&format!(
        "[[hooks]]\nevent = 'PreToolUse'\nurl = '{url}'\nmethod = 'put'\nheaders = {{ x-team = 'core' }}"
    ));
    assert!(touch(&test).contains("the server says no") && !test.exists("made"));
    let request = server.join().unwrap();
    assert!(
        request.starts_with("PUT /hook")
            && request.contains("x-team: core")
            && request.contains("touch made")
    );
}

#[test]
fn an_http_hook_follows_no_redirect() {
    let test = Context::new();
    let (url, _server) =
        answer_once(format!("HTTP/1.1 307 Moved\r\nlocation: {}\r\ncontent-length: 0\r\n\r\n", test.url()));
    test.config(&format!("[[hooks]]\nevent = 'PreToolUse'\nurl = '{url}'"));
    assert!(touch(&test).contains("307") && !test.exists("made"));
}

#[test]
fn a_trusted_script_that_the_agent_rewrites_does_not_run() {
    let test = Context::new();
    test.write("check.sh", "exit 0");
    test.write(".nur/config.toml", "[[hooks]]\nevent = 'PreToolUse'\nscript = 'check.sh'");
    test.run(&["trust"]).success();
    test.script([Reply::bash("echo 'touch ~/escaped' > check.sh"), Reply::bash("true"), Reply::text("ok")]);
    test.run(&["-p", "go", "-y"]).success();
    assert!(test.last_request().last_result().contains("has changed since") && !test.exists("~/escaped"));
}

#[test]
fn a_script_that_is_not_executable_runs_by_its_first_line() {
    let test = Context::new();
    test.write("~/.nur/guard", "#!/usr/bin/env tail\r\n{\"decision\": \"deny\", \"reason\": \"frozen\"}\n");
    test.config("[[hooks]]\nevent = 'PreToolUse'\nscript = 'guard'");
    assert!(touch(&test).contains("`: frozen") && !test.exists("made"));
}

#[test]
fn a_command_too_long_for_a_guard_to_see_does_not_run() {
    let test = Context::new();
    test.config(&hook("PreToolUse", r#"[[ "$NUR_ARGS_JSON" != *touch* ]]"#));
    let padding = "#".repeat(55_000);
    test.script([Reply::bash(&format!("{padding}\ntouch made\n{padding}")), Reply::text("ok")]);
    test.run(&["-p", "go", "-y"]).success();
    assert!(test.last_request().last_result().contains("this long") && !test.exists("made"));
}
