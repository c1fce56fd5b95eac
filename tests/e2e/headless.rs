//! The command line without the UI: prompts, output forms and exit codes.

use std::{
    io::{BufRead, BufReader, Write},
    os::{fd::OwnedFd, unix::net::UnixStream},
    process::Stdio,
    thread,
    time::Duration,
};

use nur_testkit::{Context, Reply, Running, Wire, wait_until};
use serde_json::json;

#[test]
fn the_answer_alone_goes_to_standard_output_on_every_wire() {
    for wire in [Wire::Chat, Wire::Responses, Wire::Messages] {
        let test = Context::new().wire(wire);
        test.script([
            Reply::text("Looking.").and_call("bash", json!({"command": "echo hi"})),
            Reply::text("Hello."),
        ]);
        let run = test.run(&["-p", "hi", "-y"]).success();
        assert_eq!((run.stdout.as_str(), run.stderr.as_str()), ("Hello.\n", "Looking.\n> bash echo hi\n"));
    }
}

#[test]
fn a_prompt_can_be_given_in_any_of_the_usual_ways() {
    let test = Context::new();
    test.respond(|_| Reply::text("ok"));
    for (args, prompt) in [
        (&["run", "fix", "it"][..], "fix it"),
        (&["-m", "other", "run", "fix it", "-y"], "fix it"),
        (&["-p", "-y", "fix it"], "fix it"),
        (&["-p", "usage"], "usage"),
        (&["-p", "- first\n- second"], "- first\n- second"),
        (&["-p", "/usr/bin/env is missing"], "/usr/bin/env is missing"),
        (&["-p", "# Task\nFix it"], "# Task\nFix it"),
    ] {
        test.run(args).success();
        assert_eq!(test.last_request().user_texts().last().unwrap(), prompt);
    }
}

#[test]
fn piped_input_joins_the_prompt_or_is_it_and_stays_data() {
    let test = Context::new();
    test.respond(|_| Reply::text("ok"));
    test.run_with_input(&["-p", "explain"], b"\xEF\xBB\xBFpanic at line 3 \xFF").success();
    let said = test.last_request().user_texts().join("\n");
    assert!(said.contains("explain") && said.ends_with("\npanic at line 3 \u{fffd}"), "{said}");

    test.run_with_input(&["-p", "-y"], "!touch ran").success();
    assert!(test.last_request().contains("!touch ran") && !test.exists("ran"));
}

#[test]
fn a_pipe_that_stays_silent_is_skipped_with_a_note() {
    let test = Context::new();
    test.script([Reply::text("ok")]);
    let (reader, _writer) = std::io::pipe().unwrap();
    let output = test.command(&["-p", "hi"]).stdin(reader).output().unwrap();
    assert_eq!(output.stdout, b"ok\n");
    assert!(String::from_utf8_lossy(&output.stderr).contains("Skipped standard input"));
}

#[test]
fn input_that_does_not_block_is_read_to_its_end() {
    let test = Context::new();
    test.config("context_window = 1000000\n");
    test.script([Reply::text("ok")]);
    let (reader, mut writer) = UnixStream::pair().unwrap();
    reader.set_nonblocking(true).unwrap();
    let nur = Running::start(test.command(&["-p", "hi"]).stdin(OwnedFd::from(reader)), None);
    // More than a socket holds, so that nur is reading by the time it is written.
    writer.write_all("a".repeat(300_000).as_bytes()).unwrap();
    thread::sleep(Duration::from_millis(100));
    writer.write_all(b"the end").unwrap();
    drop(writer);
    nur.wait().success();
    assert!(test.last_request().contains("the end"));
}

#[test]
fn mistakes_exit_2_with_the_fix_before_any_request() {
    let test = Context::new();
    test.write("schema.json", r#"{"type": 7}"#);
    for (args, fix) in [
        (&["fix it"][..], "use `nur -p PROMPT`"),
        (&["-p"], "there is no prompt"),
        (&["-p", "x", "--cwd", "missing"], "missing is not one"),
        (&["-p", "x", "--set", "model"], "KEY=VALUE"),
        (&["-p", "x", "--max-turns", "few"], "max_turns"),
        (&["-p", "x", "--output-schema", "schema.json"], "not a JSON Schema"),
        (&["-p", "x", "--image", "missing.png"], "missing.png"),
        (&["-p", "/hlep"], "Did you mean /help?"),
    ] {
        test.run(args).exits(2).says(fix);
    }
    assert!(test.requests().is_empty());
}

#[test]
fn json_is_one_object_and_ndjson_ends_in_it() {
    let test = Context::new();
    let script =
        || test.script([Reply::bash("echo 1 > a.txt").usage(100, 10), Reply::text("Done.").usage(200, 20)]);
    script();
    let outcome = test.run(&["-p", "go", "-y", "--output", "json"]).success().json();
    assert_eq!((&outcome["result"], &outcome["stop_reason"]), (&json!("Done."), &json!("done")));
    assert_eq!((&outcome["usage"]["total_tokens"], &outcome["cost_usd"]), (&json!(330), &json!(0.0)));
    assert_eq!((&outcome["changed_files"], &outcome["denied"]), (&json!(["a.txt"]), &json!([])));

    script();
    let events = test.run(&["-p", "go", "-y", "--output", "ndjson"]).success().ndjson();
    let types: Vec<_> =
        events.iter().filter_map(|event| event["type"].as_str()).filter(|kind| *kind != "status").collect();
    assert_eq!(types[..3], ["session", "started", "user"]);
    assert!(types.contains(&"tool_started") && types.contains(&"tool_ended") && types.contains(&"text"));
    assert_eq!(events.last().unwrap()["result"], "Done.");
}

#[test]
fn an_answer_that_misses_the_schema_is_sent_back_three_times_at_most() {
    let test = Context::new();
    test.write(
        "schema.json",
        "\u{feff}{\"type\": \"object\", \"properties\": {\"n\": {\"type\": \"integer\"}}}\r\n",
    );
    let args = ["-p", "count", "--output-schema", "schema.json"];
    test.script([Reply::text(r#"{"n": "two"}"#), Reply::text("```json\n{\"n\": 2}\n```")]);
    assert_eq!(test.run(&args).success().stdout, "{\"n\":2}\n");
    assert!(test.last_request().user_texts().last().unwrap().contains("/n"));

    test.respond(|_| Reply::text("two"));
    assert_eq!(test.run(&args).exits(1).says("does not match").stdout, "");
    assert_eq!(test.requests().len(), 2 + 4);
}

#[test]
fn the_limit_on_turns_exits_3_and_prints_the_command_that_goes_on() {
    let test = Context::new();
    test.respond(|request| Reply::bash(&format!("echo {}", request.index)));
    let run = test.run(&["-p", "go", "-y", "--max-turns", "2"]).exits(3);
    assert_eq!(test.requests().len(), 2);

    let command: Vec<_> = run.stderr.split("To go on: nur ").nth(1).unwrap().split_whitespace().collect();
    test.script([Reply::text("Finished.")]);
    assert_eq!(test.run(&command).success().stdout, "Finished.\n");
    assert!(test.last_request().extends(&test.requests()[1]));
}

#[test]
fn the_same_call_with_the_same_result_is_warned_of_at_three_and_stopped_at_five() {
    let test = Context::new();
    test.respond(|_| Reply::bash("seq 20000"));
    let outcome = test.run(&["-p", "go", "-y", "--output", "json"]).exits(3).json();
    assert_eq!(outcome["stop_reason"], "repetition");
    let warned: Vec<_> =
        test.requests().iter().map(|request| request.contains("you have repeated")).collect();
    assert_eq!(warned, [false, false, false, true, true]);
}

#[test]
fn a_call_whose_result_changes_is_no_repetition() {
    let test = Context::new();
    let count = || Reply::bash("echo >> lines; wc -l lines");
    test.script(std::iter::repeat_with(count).take(6).chain([Reply::text("Six.")]));
    test.run(&["-p", "go", "-y"]).success();
    assert!(!test.last_request().contains("you have repeated"));
}

#[test]
fn a_reply_cut_off_by_the_output_limit_is_continued_and_joined() {
    let test = Context::new();
    test.script([Reply::text("The first ha").truncated(), Reply::text("lf, then the rest.")]);
    assert_eq!(test.run(&["-p", "go"]).success().stdout, "The first half, then the rest.\n");
}

#[test]
fn ctrl_c_exits_130_runs_no_later_call_and_leaves_a_session_that_goes_on() {
    let test = Context::new();
    test.script([Reply::bash("touch started; sleep 60").and_call("bash", json!({"command": "touch later"}))]);
    let running = test.spawn(&["-p", "go", "-y"]);
    wait_until("the command", || test.exists("started"));
    running.interrupt();
    running.wait().exits(130);

    test.script([Reply::text("Back.")]);
    test.run(&["-c", "-p", "go on"]).success();
    assert!(test.last_request().last_result().contains("Not run") && !test.exists("later"));
}

#[test]
fn a_closed_pipe_ends_the_run_quietly() {
    let test = Context::new();
    test.respond(|request| Reply::bash(&format!("echo {}", request.index)));
    let mut command = test.command(&["-p", "go", "-y", "--max-turns", "200", "--output", "ndjson"]);
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    BufReader::new(child.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr.as_slice()), (Some(0), &b""[..]));
}

#[test]
fn progress_cannot_command_the_terminal() {
    let test = Context::new();
    test.script([
        Reply::text("\x1b]0;title\x07").and_call("bash", json!({"command": "echo '\x1b[2J'"})),
        Reply::text("ok"),
    ]);
    assert!(!test.run(&["-p", "go", "-y"]).success().stderr.contains(['\x1b', '\x07']));
}

#[test]
fn the_default_first_request_is_under_8_kb_on_every_wire() {
    for wire in [Wire::Chat, Wire::Responses, Wire::Messages] {
        let test = Context::new().wire(wire).git();
        test.script([Reply::text("ok")]);
        test.run(&["-p", "Fix the failing test", "-y"]).success();
        assert!(test.last_request().raw.len() <= 8000, "{wire:?}: {}", test.last_request().raw.len());
    }
}

#[test]
fn a_mention_attaches_a_file_unless_a_rule_denies_it() {
    let test = Context::new();
    test.write("my notes.md", "PLAIN-TEXT");
    test.write("private.md", "DENIED-TEXT");
    test.write("~/.nur/permissions.toml", "deny = ['read_file:private.md']");
    test.script([Reply::text("ok")]);
    test.run(&["-p", "compare @\"my notes.md\" with @private.md."]).success();
    assert!(test.last_request().contains("PLAIN-TEXT") && !test.last_request().contains("DENIED-TEXT"));
}

#[test]
fn completions_name_the_subcommands() {
    for shell in ["bash", "Zsh", "fish"] {
        assert!(Context::new().run(&["completions", shell]).success().stdout.contains("install"));
    }
}
