//! The bill, and the upload.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use nur_testkit::{Context, PricedCache, Reply, Wire, wait_until};
use serde_json::json;

use super::{ask, read, resume, unconfigured, with_files};

fn claude() -> Context {
    let test = with_files().wire(Wire::Messages).env("NUR_MODEL", "claude-sonnet-5-6");
    test.config("provider = 'anthropic'");
    test
}

fn on_socket() -> Context {
    let test = unconfigured();
    test.config(&format!(
        "provider = 'far'\n[providers.far]\nbase_url = '{}'\napi = 'responses'\nmodel = 'mock'\nwebsocket = true",
        test.url()
    ));
    test.take_websockets();
    test
}

#[test]
fn an_interrupted_request_is_counted() {
    let test = claude();
    test.script([Reply::text("half").usage(500_000, 0).stall()]);
    let running = test.spawn(&["-p", "go", "--output", "ndjson"]);
    wait_until("the reply to begin", || running.stdout().contains("half"));

    running.interrupt();

    let result = running.wait().exits(130).ndjson().pop().unwrap();
    assert!((result["cost_usd"].as_f64().unwrap() - 1.0).abs() < 0.001, "{result}");
}

#[test]
fn the_billed_cost_holds_a_budget_for_a_model_with_no_price() {
    let test = Context::new();
    test.config("provider = 'openrouter'\nmax_session_cost_usd = 5");
    let choice = json!({ "delta": { "content": "ok" }, "finish_reason": "stop" });
    test.script([Reply::events([
        json!({ "choices": [choice], "usage": { "prompt_tokens": 9, "cost": 0.0123 } }),
    ])]);
    assert_eq!(test.run(&["-p", "go", "--output", "json"]).success().json()["cost_usd"], 0.0123);
}

#[test]
fn a_cache_write_has_its_own_price() {
    let test = Context::new().wire(Wire::Messages);
    test.config("pricing.mock = { input = 4, cache_write = 5, output = 0 }");
    let usage = json!({ "input_tokens": 0, "cache_creation_input_tokens": 1_000_000 });
    let message =
        json!({ "content": [{ "type": "text", "text": "ok" }], "stop_reason": "end_turn", "usage": usage });
    test.script([Reply::json(200, message)]);
    assert_eq!(test.run(&["-p", "go", "--output", "json"]).success().json()["cost_usd"], 5.0);
}

#[test]
fn cost_names_the_cause_of_each_miss_after_a_resume_too() {
    let test = claude();
    test.respond(|_| Reply::text("ok").usage(100_000, 0));
    ask(&test).success();
    resume(&test, &[]).success();
    resume(&test, &["-m", "claude-opus-5-6"]).success();

    let output = test.run(&["-c", "-p", "/cost"]).success();

    let row =
        |cause: &str| output.stdout.lines().find(|line| line.contains(cause)).unwrap_or_default().to_owned();
    assert!(row("Expiry").contains("$0.19") && row("A change of model").contains("$0.38"), "{output}");
}

#[test]
fn cost_matches_the_servers_bill_to_the_cent() {
    let test = claude().env("NUR_MODEL", "claude-sonnet-5-5");
    let minutes = Arc::new(AtomicU64::new(0));
    let clock = minutes.clone();
    let ledger = Arc::new(PricedCache::new(move || Duration::from_secs(60 * clock.load(Relaxed))));
    let cache = ledger.clone();
    test.respond(move |request| cache.bill(request, Reply::text("ok")));
    test.run_with_input(&["-p"], "word ".repeat(40_000)).success();
    for (wait, lifetime) in [(1, "auto"), (20, "auto"), (20, "long"), (20, "long"), (90, "short")] {
        minutes.fetch_add(wait, Relaxed);
        resume(&test, &["--set", &format!("cache_lifetime={lifetime}")]).success();
    }

    let output = test.run(&["-c", "-p", "/cost"]).success();

    let total = output.stdout.lines().find(|line| line.contains("Total")).unwrap_or_default();
    assert!(ledger.dollars() > 0.5 && total.contains(&format!("${:.2}", ledger.dollars())), "{output}");
}

#[test]
fn steps_over_a_socket_send_only_what_is_new_and_a_drop_runs_nothing_twice() {
    let test = on_socket();
    let append = || Reply::bash("echo x >> log");
    test.script([
        append(),
        read("log").and_call("bash", json!({ "command": "echo y >> log" })).end_early(),
        read("log"),
        Reply::text("done"),
    ]);

    let output = ask(&test).success();

    let frames: Vec<_> = test.requests().into_iter().map(|request| request.frame.unwrap().text).collect();
    assert_eq!(
        frames.iter().map(|frame| frame.contains("echo x")).collect::<Vec<_>>(),
        [false, false, true, false]
    );
    assert!(test.read("log") == "x\n" && !output.stderr.contains("retry"), "{output}");
}

#[test]
fn the_connection_is_opened_while_the_user_types() {
    let test = on_socket();
    let terminal = test.terminal(&[]);
    terminal.wait_for("mock");
    assert_eq!(test.connections(), 0);

    terminal.send("h");
    wait_until("a connection", || test.connections() == 1);

    terminal.send("ello").wait_for("hello").send("\r").wait_for_done("ok");
    assert_eq!(test.last_request().frame.unwrap().socket, 0);
}
