//! What other programs depend on, whole: request bodies, the event stream, the journal and `--help`.

use std::fs;

use nur_testkit::{Context, Reply, Wire};
use serde_json::{Value, json};

/// A prompt that reads, edits, runs a command, is refused one, and answers.
fn work(wire: Wire, output: &str) -> (Context, nur_testkit::Output) {
    let test = Context::new().wire(wire);
    test.write("a.txt", "one\n");
    test.write("AGENTS.md", "Use tabs.\n");
    test.write("~/.nur/permissions.toml", "deny = ['bash:rm *']");
    let test = test.git();
    let edit = json!({ "path": "a.txt", "old_string": "one", "new_string": "two" });
    test.script(
        [
            Reply::call("read_file", json!({ "path": "a.txt" })).reasoning("Look first."),
            Reply::call("edit_file", edit),
            Reply::bash("grep -q one a.txt").and_call("bash", json!({ "command": "rm a.txt" })),
            Reply::text("It says two."),
        ]
        .map(|reply| reply.usage(100, 10)),
    );
    let output = test.run(&["-p", "Make it say two", "-y", "--output", output]).success();
    (test, output)
}

fn filters(test: &Context) -> insta::Settings {
    let mut settings = test.insta();
    settings.add_filter(r"\d{4}-\d\d-\d\d(T[\d:.]+Z)?", "[DATE]");
    settings.add_filter(r#""duration_ms":\d+"#, r#""duration_ms":0"#);
    settings.add_filter(r#""version":"[^"]+""#, r#""version":"[VERSION]""#);
    settings.add_filter(r#""context_tokens":\d+"#, r#""context_tokens":0"#);
    settings.add_filter(&format!("{}_", test.port()), "[PORT]_");
    settings.add_filter(r"System: \w+", "System: [SYSTEM]");
    settings.add_filter(r"Shell: bash [\d.]+", "Shell: bash [VERSION]");
    settings.add_filter(r"Git branch: \w+", "Git branch: [BRANCH]");
    settings.add_filter(r#""[0-9a-f]{16,}""#, r#""[HASH]""#);
    settings
}

#[test]
fn request_bodies_on_each_wire() {
    for wire in Wire::ALL {
        let (test, _) = work(wire, "text");
        let mut body = test.requests().pop().unwrap().body();
        // These have a snapshot of their own, so one tool is enough to show each wire's form.
        body["tools"].as_array_mut().unwrap().truncate(1);
        let system = Value::from(test.requests()[0].system()).to_string();
        let body = format!("{body:#}").replace(&system, "\"[SYSTEM PROMPT]\"");

        let _guard = filters(&test).bind_to_scope();
        insta::assert_snapshot!(format!("request_{}", wire.as_str()), body);
    }
}

#[test]
fn system_prompt_and_tool_schemas() {
    let (test, _) = work(Wire::Chat, "text");
    let request = &test.requests()[0];
    let tools = request.body()["tools"].as_array().unwrap().clone();
    let tools: Vec<_> = tools.iter().map(|tool| tool["function"].to_string()).collect();

    let _guard = filters(&test).bind_to_scope();
    insta::assert_snapshot!("system_prompt", request.system());
    insta::assert_snapshot!("tool_schemas", tools.join("\n"));
}

#[test]
fn event_stream() {
    let (test, output) = work(Wire::Chat, "ndjson");
    let events = output.ndjson();
    // Each status replaces the last, so how many there are means nothing.
    let last_status = events.iter().rposition(|event| event["type"] == "status");
    let mut lines: Vec<String> = Vec::new();
    for (index, event) in events.iter().enumerate() {
        if event["type"] != "status" || Some(index) == last_status {
            lines.push(event.to_string());
        }
    }

    let _guard = filters(&test).bind_to_scope();
    insta::assert_snapshot!("ndjson", lines.join("\n"));
}

#[test]
fn journal() {
    let (test, output) = work(Wire::Chat, "json");
    let id = output.json()["session_id"].as_str().unwrap().to_owned();
    let text = fs::read_to_string(test.path(format!("~/.nur/sessions/{id}.jsonl"))).unwrap();
    let is_setup = |line: &&str| line.contains(r#""tools":["#);
    assert_eq!(text.lines().filter(is_setup).count(), 1);
    let lines: Vec<_> = text.lines().filter(|line| !is_setup(line)).collect();

    let _guard = filters(&test).bind_to_scope();
    insta::assert_snapshot!("journal", lines.join("\n"));
}

#[test]
fn help() {
    insta::assert_snapshot!("help", Context::new().run(&["--help"]).success().stdout);
}
