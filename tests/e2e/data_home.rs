//! The files that host programs read, and filling in from `~/.muse`.

use std::{
    fs,
    os::unix::fs::PermissionsExt,
    sync::atomic::{AtomicBool, Ordering},
    thread,
};

use nur_testkit::{Context, Reply};
use serde_json::{Value, json};

fn parsed(test: &Context, file: &str) -> Value {
    serde_json::from_str(&test.read(file)).unwrap()
}

#[test]
fn the_host_files_describe_the_session_and_hold_no_key() {
    let test = Context::new();
    test.config("[pricing.mock]\ninput = 1\noutput = 10");
    test.script([
        Reply::bash("echo $NUR_SESSION_ID $META_STATUS_PATH").usage(1000, 100),
        Reply::text("ok").usage(2000, 100),
    ]);
    let id = test.run(&["-p", "two\nlines", "-y", "--output", "json"]).success().json()["session_id"].clone();
    let name = id.as_str().unwrap();

    let status = parsed(&test, "~/.nur/status.json");
    assert_eq!(status, parsed(&test, &format!("~/.nur/sessions/{name}.status.json")));
    assert_eq!(
        [&status["schema_version"], &status["session_id"], &status["state"], &status["turn"]],
        [&json!(1), &id, &json!("idle"), &json!(2)]
    );
    assert_eq!(
        (&status["usage_session"]["total_tokens"], &status["usage_last_request"]["total_tokens"]),
        (&json!(3200), &json!(2100))
    );
    assert_eq!(
        (&status["estimated_cost_usd_last"], &status["pricing"]["output_per_mtok_usd"]),
        (&json!(0.003), &json!(10.0))
    );
    assert!(test.exists(parsed(&test, "~/.nur/ade.json")["latest_session_path"].as_str().unwrap()));
    assert_eq!(test.read("~/.nur/history.jsonl"), "\"two\\nlines\"\n");
    assert!(
        test.last_request()
            .last_result()
            .contains(&format!("{name} {}", status["status_path"].as_str().unwrap()))
    );
    assert_eq!(test.sh("grep -rl test-key ~/.nur || true"), "");
    assert_eq!(test.path("~/.nur").metadata().unwrap().permissions().mode() & 0o777, 0o700);
}

#[test]
fn a_host_that_polls_through_eight_parallel_runs_never_reads_a_part() {
    let test = Context::new();
    test.respond(|request| match request.results().len() {
        5 => Reply::text("ok"),
        step => Reply::bash(&format!("echo {step}")),
    });
    test.run(&["-p", "first", "-y"]).success();
    let ended = AtomicBool::new(false);
    thread::scope(|scope| {
        scope.spawn(|| {
            while !ended.load(Ordering::Relaxed) {
                assert_eq!(parsed(&test, "~/.nur/status.json")["schema_version"], 1);
                thread::yield_now();
            }
        });
        let runs = [(); 8].map(|()| test.spawn(&["-p", "go", "-y"])).map(|run| run.wait());
        ended.store(true, Ordering::Relaxed);
        assert_eq!(runs.map(|run| run.code), [0; 8]);
    });
    let log = test.read("~/.nur/usage.jsonl");
    assert!(log.lines().all(|line| serde_json::from_str::<Value>(line).unwrap()["model"] == "mock"));
    assert_eq!(log.lines().count(), 9 * 6);
}

#[test]
fn usage_adds_up_old_lines_and_new_and_steps_over_a_torn_one() {
    let test = Context::new();
    let line = |day, cost: Value| json!({"ts": format!("2026-03-0{day}T12:00:00Z"), "session_id": "a", "model": "old", "response_id": null, "usage": {"total_tokens": 500}, "estimated_cost_usd": cost, "turn": 1});
    test.write(
        "~/.nur/usage.jsonl",
        format!(
            "\u{feff}{}\r\n{}\n{}\n{{\"ts\": \"20",
            line(1, json!(2.0)),
            line(2, json!(0.5)),
            line(2, Value::Null)
        ),
    );
    test.script([Reply::text("ok").usage(90, 10)]);
    test.run(&["-p", "go"]).success();

    let mut settings = test.insta();
    settings.add_filter(r"(\$0.00 +1 +100  )\d{4}-\d\d-\d\d", "${1}[TODAY]");
    settings.bind(|| insta::assert_snapshot!(test.run(&["usage"]).success().stdout));
    assert_eq!(
        test.run(&["usage", "--days", "1", "--output", "json"]).success().json()["total"]["requests"],
        1
    );
}

#[test]
fn the_log_is_bounded() {
    let test = Context::new();
    test.write("~/.nur/nur.log", "old line\n".repeat(200_000));
    test.script([Reply::error(401, "bad key")]);
    test.run(&["-p", "go"]).exits(1);
    assert!(test.read("~/.nur/nur.log").len() < 1000 && test.exists("~/.nur/nur.log.1"));
}

#[test]
fn no_key_of_a_build_tool_or_a_request_body_is_logged() {
    let test = Context::new().env("NUR_LOG", "trace");
    test.write("~/.m2/settings.xml", "<server><password>Zq81maven2</password></server>");
    test.write("show.sh", "cat ~/.m2/settings.xml");
    test.script([Reply::bash("sh show.sh"), Reply::text("Done.")]);
    test.run(&["-p", "go", "-y"]).success();
    assert!(test.last_request().last_result().contains("<password>[masked]<"));

    let test = test.env_remove("NUR_BASE_URL");
    let gateway = nur_testkit::Site::serve(|_, answer| answer.send(401, "text/plain", "who are you"));
    test.config(&format!(
        "provider = 'own'\n[providers.own]\nbase_url = '{}'\napi = 'chat'\napi_key = 'x'\n\
         body = {{ extra = {{ Authorization = 'Bearer Zq81xLpT7vB2' }} }}",
        gateway.url("/v1")
    ));
    test.run(&["-p", "go"]).exits(1);
    let log = test.read("~/.nur/debug.log");
    assert!(log.contains("Bearer [masked]") && !log.contains("Zq81"));
}

#[test]
fn gaps_are_filled_from_muse_once_and_nothing_is_overwritten() {
    let test = Context::new();
    let session = |tokens| json!({"id": "a", "messages": [], "usage": {"total_tokens": tokens}}).to_string();
    test.write("~/.muse/config.toml", "max_turns = 7");
    test.write("~/.muse/memory.md", "theirs");
    test.write("~/.nur/memory.md", "ours");
    for (name, theirs, ours) in [("a", 9, 1), ("b", 1, 9)] {
        test.write(format!("~/.muse/sessions/{name}.json"), session(theirs));
        test.write(format!("~/.nur/sessions/{name}.json"), session(ours));
    }
    assert_eq!(test.run(&["config", "get", "max_turns"]).success().stdout, "7\n");
    assert_eq!(test.read("~/.nur/memory.md"), "ours");
    assert_eq!(
        ["a.json", "a.json.replaced", "b.json"].map(|name| test.read(format!("~/.nur/sessions/{name}"))),
        [9, 1, 9].map(session)
    );

    fs::remove_file(test.path("~/.nur/memory.md")).unwrap();
    test.write("~/.muse/skills/new/SKILL.md", "later");
    test.run(&["usage"]).success();
    assert!(!test.exists("~/.nur/memory.md") && test.exists("~/.nur/skills/new/SKILL.md"));
}

#[test]
fn a_data_home_of_any_name_and_a_key_filled_into_it_are_private() {
    let test = Context::new().env("NUR_HOME", "~/data");
    test.write("~/data/config.toml", "");
    test.write("~/.muse/auth.json", r#"{"api_key": "old"}"#);
    test.run(&["auth", "status"]).success();
    let mode = |path| test.path(path).metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!(["~/data", "~/data/auth.json"].map(mode), [0o700, 0o600]);
}
