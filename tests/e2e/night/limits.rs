//! What stops a prompt, and what must not.

use super::*;

fn look(step: usize) -> Reply {
    Reply::call("glob", json!({ "pattern": format!("*.{step}") }))
}

fn plan(status: &str) -> Reply {
    Reply::call("todo_write", json!({ "todos": [{ "content": "mend the lexer", "status": status }] }))
}

#[test]
fn the_turn_limit_is_forty_only_in_a_mode_that_asks() {
    for (args, code, requests) in [(&["-y"][..], 0, 46), (&[], 3, 40), (&["--max-turns", "0"], 0, 46)] {
        let test = Context::new();
        test.respond(|request| if request.index < 45 { look(request.index) } else { Reply::text("Done") });
        test.run(&[&["-p", "go"], args].concat()).exits(code);
        assert_eq!(test.requests().len(), requests, "{args:?}");
    }
}

#[test]
fn a_run_that_a_limit_stops_gives_its_last_words_and_its_tasks() {
    let test = Context::new();
    test.script([
        plan("in_progress"),
        Reply::text("Half way.").and_call("glob", json!({ "pattern": "*" })),
        look(1),
    ]);
    let output = test.run(&["-p", "go", "--max-turns", "3"]).exits(3);
    assert!(output.stdout.contains("Half way.") && output.stdout.contains("mend the lexer"), "{output}");
    assert_eq!(test.requests().len(), 3);
}

#[test]
fn a_prompt_stops_before_it_passes_its_cost_unless_the_user_has_set_a_bound() {
    let run = |user: &str, project: &str| {
        let test = Context::new().git();
        test.config(&format!("{user}\n[pricing.mock]\ninput = 0\noutput = 1000\n"));
        test.write(".nur/config.toml", project);
        test.respond(|request| match request.index {
            ..5 => look(request.index).usage(10, 10_000),
            _ => Reply::text("Done"),
        });
        (test.run(&["-p", "go", "-y"]).code, test.requests().len())
    };
    assert_eq!(run("", ""), (3, 2));
    assert_eq!(run("max_prompt_cost_usd = 35", ""), (3, 3));
    assert_eq!(run("max_prompt_cost_usd = 0", ""), (0, 6));
    assert_eq!(run("max_turns = 100", ""), (0, 6));
    assert_eq!(run("", "max_prompt_cost_usd = 0\nmax_turns = 0"), (3, 2));
    assert_eq!(run("", "max_turns = 30"), (3, 2));
}

#[test]
fn an_empty_reply_is_asked_for_again_and_is_never_done() {
    let test = Context::new();
    test.script([Reply::text(""), Reply::text(" \n"), Reply::text("Here")]);
    assert_eq!(test.run(&["-p", "go"]).success().stdout, "Here\n");

    let test = Context::new();
    test.respond(|_| Reply::text(""));
    test.run(&["-p", "go"]).exits(1).says("empty replies");
    assert_eq!(test.requests().len(), 4);
}

#[test]
fn open_tasks_get_one_nudge() {
    let test = Context::new();
    test.script([plan("pending"), Reply::text("Enough"), Reply::text("Really enough")]);
    assert_eq!(test.run(&["-p", "go"]).success().stdout, "Really enough\n");
    assert!(test.last_request().contains("still open"));

    let test = Context::new();
    test.script([plan("completed"), Reply::text("Done")]);
    assert_eq!(test.run(&["-p", "go"]).success().stdout, "Done\n");
}

#[test]
fn a_short_cycle_is_stopped() {
    let test = Context::new();
    test.respond(|request| look(request.index % 2));
    let output = test.run(&["-p", "go", "-y", "--output", "json"]).exits(3);
    assert_eq!((output.json()["stop_reason"].clone(), test.requests().len()), (json!("repetition"), 10));
}
