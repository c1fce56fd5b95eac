//! Answering questions.

use std::sync::{Mutex, mpsc};

use serde_json::json;

use super::*;

#[test]
fn keys_meant_for_a_draft_approve_nothing() {
    let test = context();
    let (release, released) = mpsc::channel();
    let released = Mutex::new(released);
    test.respond(move |_| match released.lock().unwrap().recv() {
        Ok(()) => Reply::bash("touch made"),
        Err(_) => Reply::text("Bye"),
    });
    let terminal = ready(&test, &[]);
    terminal.submit("go").send("my draft").wait_for("› my draft");
    release.send(()).unwrap();
    drop(release);

    terminal.wait_for("Run this command?").send_now(ENTER);
    terminal.wait_until("the pause in typing", |screen| screen.hide_cursor()).send(ENTER);
    terminal.send(UP).wait_for("❯ n");

    assert!(terminal.screen().contains("› my draft") && !test.exists("made"));
    terminal.send("y").wait_for("Bye").wait_for("› my draft");
    assert!(test.exists("made"));
}

#[test]
fn a_message_begun_over_an_approval_goes_to_the_draft() {
    let test = context();
    test.script([Reply::bash("touch made")]);
    let terminal = ready(&test, &[]);

    terminal
        .submit("go")
        .wait_for("Run this command?")
        .send_now("wait, not yet\r")
        .wait_for("› wait, not yet");

    assert!(terminal.screen().contains("Run this command?") && !test.exists("made"));
}

#[test]
fn a_word_that_starts_with_an_answer_goes_to_the_draft_whole() {
    let question = json!({ "question": "Which one?", "choices": ["This", "That"] });
    for (reply, title, word) in [
        (Reply::bash("touch made"), "Run this command?", "you should"),
        (Reply::bash("touch made"), "Run this command?", "also this"),
        (Reply::call("ask_user", question), "Which one?", "1st of all"),
    ] {
        let test = context();
        test.script([reply]);
        let terminal = ready(&test, &[]);

        terminal.submit("go").wait_for(title).send(word).wait_for(&format!("› {word}"));

        assert!(terminal.screen().contains(title) && test.requests().len() == 1 && !test.exists("made"));
    }
}

#[test]
fn the_rule_that_always_saves_can_be_edited_first() {
    let test = context();
    test.script([Reply::bash("touch one"), Reply::bash("mkdir two"), Reply::text("Bye")]);
    let terminal = ready(&test, &[]);

    terminal.submit("go").wait_for("Run this command?").send(DOWN).send("a").wait_for("❯ bash:touch");
    assert!(terminal.output().contains('\x07'), "the bell rings");
    terminal.send("\nbash:mkdir *").wait_for("bash:mkdir *").send(ENTER).wait_for_done("Bye");

    assert!(test.exists("one") && test.exists("two"));
}

#[test]
fn no_carries_a_message_to_the_model() {
    let test = context();
    test.script([Reply::bash("touch made"), Reply::text("Bye")]);
    let terminal = ready(&test, &[]);

    terminal.submit("go").wait_for("Run this command?").send("n").wait_for("instead?");
    terminal.send("use make\r").wait_for_done("Bye");

    assert!(test.last_request().last_result().contains("use make") && !test.exists("made"));
}

#[test]
fn esc_on_an_approval_stops_the_turn() {
    let test = context();
    test.script([Reply::bash("touch made")]);
    let terminal = ready(&test, &[]);

    terminal.submit("go").wait_for("Run this command?").send(ESC).wait_for_done("Interrupted");

    assert!(test.requests().len() == 1 && !test.exists("made"));
}

#[test]
fn a_change_too_tall_for_the_window_is_still_shown_whole() {
    let content: String = (1..=100).map(|n| format!("entry {n}\n")).collect();
    let test = context();
    test.script([Reply::call("write_file", json!({ "path": "list.txt", "content": content }))]);
    let terminal = ready(&test, &[]);

    terminal.submit("go").wait_for("Make this change?");

    assert_eq!(terminal.history().matches("+ entry").count(), 100);
}

#[test]
fn a_long_list_filters_as_one_types() {
    let test = context();
    let models: Vec<_> = (0..300).map(|n| json!({ "id": format!("model-{n}") })).collect();
    test.serve("/v1/models", json!({ "data": models }));
    let terminal = ready(&test, &[]);

    terminal.submit("/model").wait_for("type to filter").send("m217").wait_for("❯ model-217");

    terminal.send(ENTER).wait_for_done("· model-217");
}

#[test]
fn an_approval_gives_its_reason_once_and_each_rule_whole() {
    let test = context();
    test.script([Reply::bash(
        "cargo test && npm run integration-tests && go test ./... && pytest -q && make check",
    )]);
    let terminal = ready(&test, &[]);

    let screen = terminal
        .submit("go")
        .wait_for("esc to stop")
        .screen()
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ");

    assert_eq!(screen.matches("needs approval").count(), 1, "{screen}");
    assert!(screen.contains("bash:make check") && !screen.contains('…'), "{screen}");
}

#[test]
fn accepting_edits_from_a_question_lets_the_next_edits_run_and_no_command() {
    let write = |path| Reply::call("write_file", json!({ "path": path, "content": "text" }));
    let test = context();
    test.script([write("a.txt"), write("src/b.txt"), Reply::bash("touch c.txt"), Reply::text("Bye")]);
    let terminal = ready(&test, &[]);

    terminal.submit("go").wait_for("e  Accept edits").send("e").wait_for("Run this command?");

    assert!(test.exists("a.txt") && test.exists("src/b.txt") && !terminal.screen().contains("e  Accept"));
    terminal.send("y").wait_for_done("Bye").wait_for("accept-edits ·");
}
