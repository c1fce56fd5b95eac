//! The data home that 0.1.0 left in `tests/fixtures` opens, resumes and undoes.

use std::{
    fs::{self, File},
    path::Path,
};

use nur_testkit::{Context, Reply};

/// Stored files are named after the project's path, so the fixture works only where it was made.
const PLACE: &str = "/tmp/nur-released-0.1.0";

/// A fresh copy of the fixture, and the lock that keeps other tests out of its place.
fn released() -> (Context, File) {
    let lock = File::create(format!("{PLACE}.lock")).unwrap();
    lock.lock().unwrap();
    let _ = fs::remove_dir_all(PLACE);
    let place = Path::new(PLACE);
    let mut test = Context::new().env("HOME", place.join("home")).env_remove("NUR_API_KEY");
    let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/0.1.0");
    test.sh(&format!(
        "cp -R '{}' {PLACE} && cd {PLACE} && chmod -R u=rwX,go=rX . && chmod go= home/.nur/auth.json",
        fixture.display()
    ));
    test.home = place.join("home");
    test.project = place.join("project");
    (test, lock)
}

#[test]
fn a_compacted_session_resumes_and_its_compaction_can_be_undone() {
    let (test, _lock) = released();
    test.script([Reply::text("Going on."), Reply::text("And again.")]);

    test.run(&["-c", "-p", "go on"]).success().says("Going on.");
    let resumed = test.requests().pop().unwrap();
    assert!(resumed.contains("The greeting was made louder.") && resumed.contains("Remove the draft"));
    assert!(!resumed.contains("It is louder now."));

    test.run(&["-c", "-p", "/compact undo"]).success();
    test.run(&["-c", "-p", "once more"]).success();
    assert!(test.requests().pop().unwrap().contains("It is louder now."));
    test.run(&["sessions", "search", "louder"]).success().says("Make the greeting louder");
}

#[test]
fn its_prompts_are_undone_and_redone() {
    let (test, _lock) = released();

    test.run(&["undo"]).success();
    assert_eq!(test.read("draft.txt"), "an unsaved thought\n");
    assert!(!test.exists("made.txt"));

    test.run(&["undo"]).success();
    assert_eq!(test.read("greeting.txt"), "hello\n");

    test.run(&["redo"]).success();
    assert_eq!(test.read("greeting.txt"), "HELLO\n");
}

#[test]
fn its_consent_approvals_keys_pins_notes_and_spend_hold() {
    let (test, _lock) = released();

    test.run(&["trust", "show"]).success().says("This project is trusted");
    test.run(&["permissions", "check", "bash", "make deploy"]).success().says("allow");
    test.run(&["permissions", "check", "bash", "touch x"]).success().says("allow");
    test.run(&["auth", "status"]).success().says("Saved: openai");
    test.run(&["-p", "/memory"]).success().says("greetings end with a newline");
    test.run(&["index", "search", "HELLO"]).success().says("greeting.txt");
    assert_eq!(test.run(&["usage", "--days", "36500", "--output", "json"]).json()["total"]["requests"], 10);

    fs::remove_file(test.path("~/.nur/skills/pack/ship/SKILL.md")).unwrap();
    test.run(&["install"]).success();
    assert!(test.read("~/.nur/skills/pack/ship/SKILL.md").contains("Ship it."));
}
