//! Ceilings on spend, and work that should cost nothing.

use nur_testkit::{Context, Reply, wait_until};

/// With this, each request of `endless` costs $0.10.
const PRICED: &str = "[pricing.mock]\ninput = 10.0\noutput = 100.0\n";

fn endless(test: &Context) {
    test.respond(|request| Reply::bash(&format!("echo {}", request.index)).usage(9_000, 100));
}

#[test]
fn no_request_starts_once_a_ceiling_is_reached_in_this_run_or_a_resumed_one() {
    for (key, ceiling, higher) in
        [("max_session_cost_usd", "0.3", "0.35"), ("max_session_tokens", "27300", "27301")]
    {
        let test = Context::new();
        test.config(&format!("{key} = {ceiling}\n{PRICED}"));
        endless(&test);
        let outcome = test.run(&["-p", "work", "-y", "--output", "json"]).exits(3).says(key).json();
        assert_eq!((&outcome["stop_reason"], test.requests().len()), (&"budget".into(), 3));

        test.run(&["-p", "more", "-c", "-y"]).exits(3).says(key);
        test.run(&["-p", "/compact", "-c"]).exits(3);
        assert_eq!(test.requests().len(), 3);
        test.run(&["-p", "more", "-c", "-y", "--set", &format!("{key}={higher}")]).exits(3);
        assert_eq!(test.requests().len(), 4);
    }
}

#[test]
fn compaction_is_paid_for_from_the_same_budget() {
    let test = Context::new();
    test.config(&format!("max_session_tokens = 18000\n{PRICED}"));
    test.respond(|_| Reply::text("words").usage(9_000, 100));
    test.run(&["-p", "first"]).success();
    let outcome = test.run(&["-p", "/compact", "-c", "--output", "json"]).success().json();
    assert_eq!(outcome["usage"]["total_tokens"], 9_100);
    test.run(&["-p", "/cost", "-c"]).success().says("Compaction").says("$0.20");
    test.run(&["-p", "second", "-c"]).exits(3);
}

#[test]
fn a_cost_ceiling_with_an_unknown_price_is_an_error_that_names_the_setting() {
    let test = Context::new();
    test.config("provider = \"openai\"\nmax_session_cost_usd = 1.0\n");
    test.run(&["-p", "work"]).exits(2).says("[pricing.").says("max_session_cost_usd");
    assert!(test.requests().is_empty());
}

#[test]
fn the_budget_command_shows_sets_and_refuses() {
    let test = Context::new();
    test.config(&format!("max_session_tokens = 500000\n{PRICED}"));
    test.run(&["-p", "/budget"]).success().says("500,000");
    test.run(&["-p", "/budget cost $2.5"]).success().says("$2.50").says("500,000");
    for bad in ["/budget cost -1", "/budget cost NaN", "/budget tokens many", "/budget pounds 3"] {
        test.run(&["-p", bad]).exits(2).says("/budget");
    }
}

#[test]
fn a_ceiling_set_in_the_ui_holds_until_it_is_cleared_and_can_be_saved() {
    let test = Context::new();
    test.config(&format!("# mine\n{PRICED}"));
    test.respond(|request| Reply::text(format!("answer {}", request.index)).usage(9_000, 100));
    let terminal = test.terminal(&[]);
    terminal.submit("/budget cost 0.1").wait_for_done("$0.10");
    terminal.submit("one").wait_for_done("answer 0");
    terminal.submit("two").wait_for_done("Stopped at the budget");
    terminal.submit("/budget save").wait_for_done("Saved");
    assert_eq!(test.run(&["config", "get", "max_session_cost_usd"]).success().stdout, "0.1\n");
    terminal.submit("/budget clear").submit("three").wait_for_done("answer 1");
    assert!(test.read("~/.nur/config.toml").contains("# mine"));
}

#[test]
fn waiting_for_a_command_makes_no_request() {
    let test = Context::new();
    test.script([Reply::bash("touch started; until [ -e go ]; do sleep 0.02; done"), Reply::text("done")]);
    let running = test.spawn(&["-p", "build", "-y"]);
    wait_until("the command to start", || test.exists("started"));
    assert_eq!(test.requests().len(), 1);
    test.write("go", "");
    running.wait().success();
    assert_eq!(test.requests().len(), 2);
}
