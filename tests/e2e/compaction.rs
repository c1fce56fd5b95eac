//! Long work through a small window.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use nur_testkit::{Context, Reply, Request, Wire, nur_binary, soak};
use serde_json::json;

use crate::sessions::{file, session};

const SMALL_WINDOW: &str = "context_window = 16000\n";

fn summaries(test: &Context) -> Vec<Request> {
    test.requests().into_iter().filter(|request| request.purpose() == "compaction").collect()
}

/// Plays the turns in order, and answers every request for a summary with `summary`.
fn script(test: &Context, turns: impl IntoIterator<Item = Reply>, summary: Reply) {
    let turns = Vec::from_iter(turns);
    let next = AtomicUsize::new(0);
    test.respond(move |request| match request.purpose() {
        "compaction" => summary.clone(),
        _ => turns.get(next.fetch_add(1, SeqCst)).cloned().unwrap_or(Reply::text("done")),
    });
}

fn summary() -> Reply {
    Reply::text("THE SUMMARY")
}

/// About 14,000 tokens that no shortening of results can win back.
fn long_answer() -> Reply {
    Reply::text("LONG ANSWER ".repeat(4_700))
}

#[test]
fn instructions_the_task_list_and_the_current_request_survive_and_earlier_requests_are_done() {
    for wire in Wire::ALL {
        let test = Context::new().wire(wire);
        test.config(SMALL_WINDOW);
        test.write("AGENTS.md", "Always hum while you work.");
        let tasks = Reply::call(
            "todo_write",
            json!({"todos": [{"content": "Rename the parser", "status": "pending"}]}),
        );
        let long_step = long_answer().reasoning("Think.").and_call("bash", json!({"command": "true"}));
        script(&test, [Reply::text("pushed"), tasks, long_step], summary());
        let id = session(&test, &["-p", "push the branch", "-y"]);
        test.run(&["-p", "now tidy up", "-c", "-y"]).success();

        let request = test.last_request();
        assert!(
            ["Always hum while you work.", "Rename the parser", "THE SUMMARY"]
                .iter()
                .all(|text| request.contains(text))
        );
        assert!(!request.contains("LONG ANSWER"));
        let said = request.user_texts().join("\n");
        let order = ["already done", "push the branch", "Current request", "now tidy up"]
            .map(|text| said.find(text).unwrap());
        assert!(order.is_sorted(), "{said}");
        assert!(file(&test, &id, ".precompact.bak").exists());

        test.run(&["-p", "and then?", "-c", "-y"]).success();
        assert!(test.last_request().extends(&request));
    }
}

#[test]
fn old_results_are_shortened_before_anything_is_summarised() {
    let test = Context::new();
    test.config("context_window = 16000\ncompact_tool_body_max_chars = 300\n");
    script(&test, (0..6).map(|step| Reply::bash(&format!("echo {step}; seq 2000"))), summary());
    test.run(&["-p", "count", "-y"]).success();
    let results = test.last_request().results();
    assert!(summaries(&test).is_empty() && results[0].chars().count() == 300 && results[5].len() > 4_000);
}

#[test]
fn the_providers_own_count_starts_a_compaction_and_the_last_turns_are_kept() {
    let test = Context::new();
    test.config("context_window = 100000\ncompact_keep_user_turns = 2\nutility_model = \"cheap\"\n");
    script(&test, [Reply::text("answer one"), Reply::text("answer two").usage(90_000, 10)], summary());
    test.run(&["-p", "prompt one"]).success();
    test.run(&["-p", "prompt two", "-c"]).success();
    test.run(&["-p", "prompt three", "-c"]).success();

    let request = test.last_request();
    assert!(request.contains("answer two") && !request.contains("prompt one"));
    assert_eq!([summaries(&test)[0].model(), request.model()], ["cheap", "mock"]);
}

#[test]
fn instructions_that_fill_the_window_are_named_and_the_session_goes_on_once_they_are_shorter() {
    let test = Context::new();
    test.config("context_window = 6000\n");
    test.write("AGENTS.md", "A rule that goes on and on.\n".repeat(800));
    test.run(&["-p", "work", "--mode", "plan"])
        .exits(3)
        .says("AGENTS.md")
        .says("tool schemas")
        .says("context_window");
    assert!(test.requests().is_empty());

    test.write("AGENTS.md", "A short rule.");
    test.run(&["-p", "again", "-c", "--mode", "plan"]).success();
    assert!(test.last_request().contains("Plan mode is on"));
    assert!(
        test.last_request().system().contains("A short rule.") && !test.last_request().contains("on and on")
    );
}

#[test]
fn an_overflow_that_nothing_can_mend_ends_after_two_tries() {
    let test = Context::new();
    test.respond(|_| Reply::overflow());
    test.run(&["-p", "work"]).exits(1).says("instructions").says("tool schemas");
    assert_eq!(test.requests().len(), 2);
}

#[test]
fn an_overflow_compacts_and_retries_even_when_the_summary_overflows_or_fails() {
    for summary in [summary(), Reply::overflow(), Reply::error(400, "no summaries today"), Reply::text("")] {
        let test = Context::new();
        script(&test, [long_answer(), Reply::overflow(), Reply::text("went on")], summary);
        test.run(&["-p", "first"]).success();
        test.run(&["-p", "second", "-c"]).success().says("went on");
        assert!(test.last_request().raw.len() < 20_000 && test.last_request().contains("second"));
    }
}

#[test]
fn a_window_smaller_than_the_setting_is_learned_from_the_server() {
    let test = Context::new();
    test.respond(|request| match request.raw.len() / 4 {
        tokens @ 8_193.. => Reply::json(400, json!({"error": {
            "code": 400, "type": "exceed_context_size_error", "n_prompt_tokens": tokens, "n_ctx": 8192,
            "message": format!("request ({tokens} tokens) exceeds the available context size (8192 tokens), try increasing it"),
        }})),
        _ if request.purpose() == "compaction" || request.index > 25 => summary(),
        _ => Reply::bash(&format!("echo {}; seq 1000", request.index)),
    });
    test.run(&["-p", "count", "-y"]).success();
    assert_eq!(test.requests().iter().filter(|request| request.raw.len() / 4 > 8_192).count(), 1);
}

#[test]
fn a_prompt_longer_than_the_window_goes_on_and_can_be_read_whole() {
    let test = Context::new();
    test.config(SMALL_WINDOW);
    let log = format!("{0}THE MIDDLE\n{0}", "a line of the log\n".repeat(10_000));
    test.run_with_input(&["-p", "what failed?"], &log).success().says("middle");
    assert!(test.last_request().contains("what failed?") && test.last_request().contains("tool-results"));
    assert!(test.sh("cat ~/.nur/tool-results/*/*").contains(log.trim()));
}

#[test]
fn compacting_on_request_takes_a_focus_runs_the_hook_and_can_be_undone() {
    let test = Context::new();
    test.config("[[hooks]]\nevent = \"PreCompact\"\ncommand = \"cat > hook.json\"\n");
    script(&test, [Reply::text("FIRST ANSWER")], summary());
    test.run(&["-p", "first"]).success();
    test.run(&["-p", "/compact the parser", "-c"]).success();
    assert!(summaries(&test)[0].contains("the parser") && test.read("hook.json").contains("PreCompact"));
    test.run(&["-p", "second", "-c"]).success();
    assert!(!test.last_request().contains("FIRST ANSWER"));

    test.run(&["-p", "/compact undo", "-c"]).success();
    test.run(&["-p", "third", "-c"]).success();
    let request = test.last_request();
    assert!(
        request.contains("FIRST ANSWER") && request.contains("second") && !request.contains("THE SUMMARY")
    );
    test.run(&["-p", "/context", "-c"]).success().says("Tool schemas").says("128,000");
}

#[test]
fn the_journal_grows_only_with_new_content() {
    let test = Context::new();
    script(&test, [], summary());
    let id = session(&test, &["-p", &"KEPT ".repeat(5_000)]);
    for _ in 0..3 {
        test.run(&["-p", "more", "-c"]).success();
        test.run(&["-p", "/compact", "-c"]).success();
    }
    assert!(test.last_request().contains("KEPT"));
    assert_eq!(test.read(file(&test, &id, ".jsonl")).matches(&"KEPT ".repeat(4_000)).count(), 1);
}

#[test]
fn a_subagent_compacts_its_own_history() {
    let test = Context::new();
    test.config(SMALL_WINDOW);
    let turns = [
        Reply::call("agent", json!({"prompt": "THE ERRAND"})),
        long_answer().and_call("bash", json!({"command": "true"})),
        Reply::text("THE REPORT"),
    ];
    script(&test, turns, summary());
    test.run(&["-p", "delegate", "-y"]).success();
    let request = test.requests().into_iter().rfind(|request| request.purpose() == "subagent").unwrap();
    assert!(
        request.contains("THE SUMMARY") && request.contains("THE ERRAND") && !request.contains("LONG ANSWER")
    );
    assert!(test.last_request().contains("THE REPORT") && !test.last_request().contains("THE SUMMARY"));
}

#[test]
fn a_long_session_stays_within_a_small_window() {
    let stretches = soak::long_session(&nur_binary(), 2, 45);
    assert!(stretches.iter().any(|stretch| stretch.compactions > 0));
}
