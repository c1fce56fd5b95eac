//! What must hold for every tool and every view: undo, masking, and a process that can be stopped.

use std::{fs::File, process::Stdio};

use nur_testkit::{Context, Reply, wait_until};
use serde_json::json;

/// No part of it can turn up in a time or a port by chance.
const KEY: &str = "sk-live-q7Zx4Wk9Jv2Ym8Rb";

fn everything_stored(test: &Context) -> String {
    test.sh("cat ~/.nur/sessions/* ~/.nur/*.log ~/.nur/*.jsonl")
}

#[test]
fn an_argument_that_a_tool_does_not_take_cannot_keep_it_from_undo() {
    let test = Context::new();
    test.write("a.txt", "mine");
    let write = json!({ "path": "a.txt", "content": "theirs", "background": true });
    test.script([
        Reply::call("read_file", json!({ "path": "a.txt" })),
        Reply::call("write_file", write),
        Reply::call("write_file", json!({ "path": "a.txt", "content": "theirs" })),
        Reply::text("Done"),
    ]);

    let output = test.run(&["-p", "go", "-y", "--output", "json"]).success();
    assert!(test.last_request().results()[1].contains("no argument `background`"));
    assert_eq!(output.json()["changed_files"], json!(["a.txt"]));

    test.run(&["undo"]).success();
    assert_eq!(test.read("a.txt"), "mine");
}

#[test]
fn a_key_reaches_no_event_record_export_or_log_and_undo_keeps_it_exact() {
    let test = Context::new().env("NUR_API_KEY", KEY).env("NUR_LOG", "trace");
    let before = format!("key = {KEY}\nport = 1\n");
    test.write("app.conf", &before);
    test.script([
        Reply::call(
            "edit_file",
            json!({ "path": "app.conf", "old_string": "port = 1", "new_string": "port = 2" }),
        ),
        Reply::bash(&format!("test -n {KEY}")),
        Reply::text(format!("The key is {KEY}.")).deltas(9),
    ]);

    let events = test.run(&["-p", "go", "-y", "--output", "ndjson"]).success();
    let typed = test.run(&["-c", "-p", &format!("!echo {KEY}")]).success();
    test.run(&["-c", "-p", "/export markdown"]).success();
    test.run(&["-c", "-p", "/export html"]).success();

    let all =
        [events.to_string(), typed.to_string(), everything_stored(&test), test.sh("cat nur-*")].concat();
    assert!(all.contains("key = [masked]") && !all.contains(KEY), "{all}");
    let log = test.read("~/.nur/debug.log");
    let mut pieces = (0..KEY.len() - 3).map(|start| &KEY[start..start + 4]);
    let events: String = log.lines().filter(|line| line.contains(" event data=")).collect();
    assert!(!events.is_empty() && !pieces.any(|piece| events.contains(piece)), "{events}");
    test.run(&["undo"]).success();
    assert_eq!(test.read("app.conf"), before);
}

#[test]
fn the_debug_log_has_decisions_and_is_written_only_when_asked_for() {
    let test = Context::new();
    test.run(&["-p", "go"]).success();
    assert!(!test.exists("~/.nur/debug.log"));

    let test = test.env("NUR_LOG", "debug");
    test.script([Reply::bash("touch made"), Reply::text("Done")]);
    test.run(&["-p", "go"]).success();
    let log = test.read("~/.nur/debug.log");
    assert!(log.lines().any(|line| line.contains("judged") && line.contains("touch made")), "{log}");

    test.env("NUR_LOG", "loud").run(&["-p", "go"]).exits(2).says("NUR_LOG: use `debug`, `trace` or `off`");
}

#[test]
fn a_rule_on_any_tool_is_not_called_ineffective() {
    let test = Context::new().git();
    test.write("~/.nur/permissions.toml", "deny = ['code_search']");

    let output = test.run(&["permissions", "check", "code_search", "x"]).success();

    assert!(output.stdout.starts_with("deny") && output.stderr.is_empty(), "{output}");
}

#[test]
fn a_command_that_is_refused_starts_no_sandbox() {
    let test = Context::new().env("NUR_LOG", "debug");
    test.write("~/.nur/permissions.toml", "deny = ['bash:rm *']");
    let starts_one = |command| {
        test.script([Reply::bash(command), Reply::text("Done")]);
        test.run(&["-p", "go", "-y"]).success();
        test.read("~/.nur/debug.log").contains("starting a sandbox")
    };

    assert!(!starts_one("rm x"));
    assert!(starts_one("touch x"));
}

#[test]
fn a_lock_on_a_shared_file_holds_nothing_up() {
    let test = Context::new();
    let _locks = ["history.jsonl", "usage.jsonl", "nur.log"].map(|name| {
        let file = File::open(test.write(format!("~/.nur/{name}"), "")).unwrap();
        file.lock().unwrap();
        file
    });

    test.run(&["-p", "go"]).success();

    assert_eq!(test.read("~/.nur/history.jsonl"), "\"go\"\n");
    assert_eq!(test.read("~/.nur/usage.jsonl").lines().count(), 1);
}

#[test]
fn a_signal_ends_the_work_even_if_nobody_reads_the_output() {
    let test = Context::new();
    let flood = Reply::text("word ".repeat(100_000))
        .and_call("bash", json!({ "command": "echo $$ > pid; sleep 600" }));
    test.script([flood]);
    let mut command = test.command(&["-p", "go", "-y", "--sandbox", "off", "--output", "ndjson"]);
    let mut nur = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    wait_until("the command", || test.exists("pid") && test.read("pid").ends_with('\n'));

    test.sh(&format!("kill {}", nur.id()));

    wait_until("its end", || test.sh("kill -0 $(cat pid) 2>&- || echo gone") == "gone\n");
    drop(nur.stdout.take());
    nur.wait().unwrap();
}

#[test]
fn the_model_saves_no_note_where_nothing_may_change() {
    let test = Context::new();
    test.script([Reply::call("memory", json!({ "action": "append", "note": "tabs" })), Reply::text("Done")]);

    test.run(&["-p", "go", "--mode", "plan"]).success();

    assert!(!test.exists("~/.nur/memory.md"));
}

#[test]
fn an_unknown_setting_is_only_an_error() {
    assert_eq!(Context::new().run(&["-p", "/config get nosuch"]).exits(2).stdout, "");
}

#[test]
fn a_signal_ends_the_ui_even_if_its_terminal_has_stalled() {
    let test = Context::new();
    test.script([Reply::text("A line of the answer.\n\n".repeat(20_000))]);
    let terminal = test.terminal(&[]);
    terminal.wait_for("›");

    // Nothing is read from the terminal while its screen is being looked at.
    terminal.with_screen(|_| {
        terminal.send_now("go\r");
        test.wait_for_requests(1);
        terminal.signal(libc::SIGTERM);
        let state = format!("ps -o stat= -p {} || true", terminal.id());
        nur_testkit::wait_until("nur to exit", || test.sh(&state).trim_start().starts_with('Z'));
    });
}
