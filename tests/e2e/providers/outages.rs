//! Outages and fallback through the binary. nur-providers' own tests have the long waits.

use nur_testkit::{Context, Reply, Server};
use serde_json::json;

use super::{ask, read, with_files};

fn no_quota() -> Reply {
    Reply::json(429, json!({ "error": { "message": "No credit", "code": "insufficient_quota" } }))
}

fn with_fallback(more: &str) -> (Context, Server) {
    let test = with_files();
    let other = Server::start();
    test.config(&format!(
        "{more}\nfallback = [{{ model = 'keyless', provider = 'openai' }}, {{ model = 'spare', provider = 'other' }}]\n\
         pricing.spare = {{ input = 1, output = 1 }}\n[providers.other]\nbase_url = '{}'\napi = 'messages'",
        other.url()
    ));
    test.respond(|_| no_quota());
    (test, other)
}

#[test]
fn an_outage_is_one_line_however_many_attempts_it_takes() {
    let test = with_files();
    let down = Reply::error(503, "Down. Try again in 1ms.");
    test.script([read("a.txt")].into_iter().chain(vec![down; 6]).chain([Reply::text("done")]));
    let output = ask(&test).success();
    assert_eq!(output.stderr.matches("Down").count(), 1, "{output}");
}

#[test]
fn a_fallback_takes_over_for_the_rest_of_the_prompt_and_the_next_goes_back() {
    let (test, other) = with_fallback("");
    other.script([read("a.txt"), Reply::text("from the spare")]);
    let terminal = test.terminal(&[]);

    terminal.submit("go").wait_for("Going on with spare").wait_for_done("from the spare");
    assert_eq!((test.requests().len(), other.last_request().key()), (1, None));

    test.script([Reply::text("from the first")]);
    terminal.submit("again").wait_for_done("from the first");
    assert!(test.last_request().contains("apple"));
    assert!(test.read("~/.nur/usage.jsonl").contains(r#""provider":"other","model":"spare""#));
}

#[test]
fn a_fallback_keeps_to_the_budget() {
    let (test, other) = with_fallback("max_session_cost_usd = 1.5");
    other.respond(|request| read(["a.txt", "b.txt"][request.index % 2]).usage(1_000_000, 0).cached(0));
    test.run(&["-p", "go", "-y", "--set", "context_window=2000000"]).says("Stopped at the budget");
    assert_eq!(other.requests().len(), 2);
}

#[test]
fn a_fallback_with_no_model_is_refused() {
    let test = Context::new();
    test.config("[[fallback]]\nprovider = 'openai'");
    ask(&test).exits(2).says("needs a `model`");
}
