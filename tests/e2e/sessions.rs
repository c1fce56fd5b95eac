//! The journal as people meet it: crashes, resuming, two terminals, and `nur sessions`.

use std::{
    fs::{self, File},
    io::Write,
    os::unix::fs::PermissionsExt,
    path::PathBuf,
    time::{Duration, SystemTime},
};

use nur_testkit::{Context, Reply, Running, Wire, nur_binary, soak, wait_until};
use serde_json::json;

/// Runs a prompt, and returns the id of its session.
pub(crate) fn session(test: &Context, args: &[&str]) -> String {
    let outcome = test.run(&[args, &["--output", "json"]].concat()).success().json();
    outcome["session_id"].as_str().unwrap().into()
}

pub(crate) fn file(test: &Context, id: &str, suffix: &str) -> PathBuf {
    test.path(format!("~/.nur/sessions/{id}{suffix}"))
}

#[test]
fn a_call_cut_short_by_a_crash_is_answered_and_not_run_again() {
    for wire in Wire::ALL {
        let test = Context::new().wire(wire);
        test.script([Reply::bash("echo ran >> log; sleep 300"), Reply::text("going on")]);
        let running = test.spawn(&["-p", "work", "-y"]);
        wait_until("the command to start", || test.exists("log") && !test.read("log").is_empty());
        running.kill();

        test.run(&["-p", "continue", "-c", "-y"]).success().says("going on");
        let result = test.last_request().last_result().to_lowercase();
        assert!(result.contains("killed or crashed") && result.contains("not repeated"), "{result}");
        assert_eq!(test.read("log"), "ran\n");
    }
}

#[test]
fn a_torn_record_is_never_joined_to_the_next() {
    let test = Context::new();
    let id = session(&test, &["-p", "first"]);
    let mut journal = File::options().append(true).open(file(&test, &id, ".jsonl")).unwrap();
    journal.write_all(br#"{"type":"message","at":"20"#).unwrap();

    test.run(&["-p", "second", "-c"]).success();
    test.run(&["-p", "third", "-r", &id[..8]]).success();
    assert!(["first", "second", "third"].iter().all(|prompt| test.last_request().contains(prompt)));
}

#[test]
fn a_second_instance_is_told_who_holds_the_session_until_the_holder_dies() {
    let test = Context::new();
    let id = session(&test, &["-p", "first"]);
    test.script([Reply::text("…").stall(), Reply::text("in the fork"), Reply::text("free again")]);
    let holder = test.spawn(&["-p", "second", "-c"]);
    test.wait_for_requests(2);

    test.run(&["-p", "third", "-r", &id]).exits(2).says(&holder.id().to_string()).says("nur sessions fork");
    test.run(&["sessions", "rm", &id]).exits(2).says("in use");
    let fork = test.run(&["sessions", "fork", &id]).success().stdout;
    test.run(&["-p", "third", "-r", fork.trim()]).success().says("in the fork");
    holder.kill();
    test.run(&["-p", "fourth", "-r", &id]).success().says("free again");
    assert!(test.last_request().contains("second") && !test.last_request().contains("third"));
}

#[test]
fn a_save_that_fails_is_reported_and_leaves_the_session_intact() {
    let test = Context::new();
    let id = session(&test, &["-p", "first"]);
    let before = fs::read(file(&test, &id, ".jsonl")).unwrap();
    test.script([Reply::bash(&format!("touch ran # {}", "x".repeat(200_000))), Reply::text("saved again")]);

    // A limit on the size of files fails a write part of the way through, as a full disk does.
    let script = "trap '' XFSZ; ulimit -f 100; exec \"$0\" -p second -c -y";
    let run = Running::start(test.program("sh").args(["-c", script]).arg(nur_binary()), None).wait();
    run.exits(1).says("cannot save the session");
    assert!(!test.exists("ran"), "nothing runs before it is recorded");
    let after = fs::read(file(&test, &id, ".jsonl")).unwrap();
    assert!(after.starts_with(&before) && after.ends_with(b"\n"));
    test.run(&["-p", "third", "-c"]).success().says("saved again");
}

#[test]
fn old_sessions_are_never_deleted() {
    let test = Context::new();
    let id = session(&test, &["-p", "from long ago"]);
    for suffix in [".json", ".jsonl"] {
        let long_ago = SystemTime::now() - Duration::from_secs(400 * 24 * 3600);
        File::open(file(&test, &id, suffix)).unwrap().set_modified(long_ago).unwrap();
    }
    session(&test, &["-p", "today"]);
    test.run(&["sessions"]).success().says("from long ago");
    test.run(&["-p", "again", "-r", &id]).success();
}

#[test]
fn a_resumed_request_extends_the_last_whatever_changed_meanwhile() {
    for wire in Wire::ALL {
        let test = Context::new().wire(wire).git();
        test.write("AGENTS.md", "The old rule.");
        test.script([
            Reply::bash("git status").reasoning("Look first."),
            Reply::text("clean"),
            Reply::text("ok"),
        ]);
        test.run(&["-p", "first", "-y"]).success();
        let earlier = test.last_request();
        test.write("AGENTS.md", "The new rule.");
        test.sh("git checkout -qb other; touch new.txt");

        test.run(&["-p", "second", "-c", "--mode", "plan"]).success();
        assert!(test.last_request().extends(&earlier), "{wire:?}");
        assert!(test.last_request().contains("The new rule."));
    }
}

#[test]
fn a_session_resumes_without_its_head_and_only_its_owner_reads_it() {
    let test = Context::new();
    let id = session(&test, &["-p", "first"]);
    fs::remove_file(file(&test, &id, ".json")).unwrap();
    assert_eq!(session(&test, &["-p", "second", "-c"]), id);
    for suffix in [".jsonl", ".json", ".json.bak"] {
        assert_eq!(fs::metadata(file(&test, &id, suffix)).unwrap().permissions().mode() & 0o777, 0o600);
    }
}

#[test]
fn continuing_takes_the_latest_session_of_this_directory() {
    let test = Context::new();
    test.write("other/file", "");
    let here = session(&test, &["-p", "here"]);
    session(&test, &["-p", "there", "--cwd", "other"]);
    assert_eq!(session(&test, &["-p", "again", "-c"]), here);
}

#[test]
fn resuming_what_is_not_there_is_bad_usage() {
    let test = Context::new();
    test.run(&["-p", "go", "-r", "ffff"]).exits(2).says("ffff").says("nur sessions");
    test.run(&["-p", "go", "-c"]).exits(2).says("no session");
    assert!(test.requests().is_empty());
}

#[test]
fn a_nurcli_session_resumes_as_a_fork() {
    let test = Context::new().wire(Wire::Messages);
    let id = "0a1b2c3d-0000-4000-8000-000000000000";
    let at = "2026-07-01T10:00:00Z";
    let saved = json!({
        "id": id, "created_at": at, "updated_at": at, "model": "muse-spark-1.1", "cwd": test.project, "usage": {},
        "messages": [{"role": "user", "content": "old question", "ts": at}, {"role": "assistant", "content": "old answer", "ts": at}],
    })
    .to_string();
    test.write(file(&test, id, ".json"), &saved);

    test.run(&["sessions"]).success().says(id).says("old question");
    test.run(&["sessions", "show", "0a1b"]).success().says("old answer");
    assert_ne!(session(&test, &["-p", "new question", "-r", "0a1b"]), id);
    assert!(test.last_request().contains("old answer"));
    assert_eq!(test.read(file(&test, id, ".json")), saved);
}

#[test]
fn sessions_can_be_searched_shown_exported_and_removed() {
    let test = Context::new();
    test.script([Reply::bash("echo '<b>'needle"), Reply::text("Found **it**."), Reply::text("ok")]);
    let id = session(&test, &["-p", "look around", "-y"]);
    let other = session(&test, &["-p", "something else"]);

    let found = test.run(&["sessions", "search", "NEEDLE"]).success().stdout;
    assert!(found.contains(&id) && !found.contains(&other), "{found}");
    test.run(&["sessions", "show", &id[..8]]).success().says("look around").says("Found **it**.");
    test.run(&["sessions", "export", &id, "--format", "html"]).success().says("&lt;b&gt;needle");
    test.run(&["sessions", "export", &id, "page.html"]).success();
    assert!(test.read("page.html").contains("<strong>it</strong>"));
    test.run(&["sessions", "export", &other, "page.html"]).exits(2).says("already exists");
    assert_eq!(test.run(&["sessions", "--output", "json"]).success().json()[1]["title"], "look around");

    test.run(&["sessions", "rm", &id]).success();
    assert!(!test.sh("ls ~/.nur/sessions").contains(&id));
}

#[test]
fn in_the_ui_a_session_can_be_left_resumed_forked_and_exported() {
    let test = Context::new();
    test.script(["answer one", "answer two", "answer three"].map(Reply::text));
    let terminal = test.terminal(&[]);
    terminal.submit("prompt one").wait_for_done("answer one");
    terminal.submit("/new").wait_for_done("Started a new session");
    terminal.submit("prompt two").wait_for_done("answer two");
    assert!(!test.last_request().contains("prompt one"));

    let first = test.run(&["sessions", "--output", "json"]).success().json()[1]["id"].take();
    terminal.submit(&format!("/resume {}", &first.as_str().unwrap()[..8]));
    wait_until("the replay", || terminal.history().matches("answer one").count() == 2);
    terminal.submit("/fork").wait_for_done("This is a fork");
    terminal.submit("prompt three").wait_for_done("answer three");
    assert!(test.last_request().extends(&test.requests()[0]) && !test.last_request().contains("prompt two"));
    assert!(
        !test.run(&["sessions", "show", first.as_str().unwrap()]).success().stdout.contains("prompt three")
    );

    terminal.submit("/export notes.html").wait_for_done("Wrote notes.html");
    assert!(test.read("notes.html").contains("<p>answer three</p>"));
}

#[test]
fn a_second_terminal_is_offered_a_fork() {
    let test = Context::new();
    test.script(["answer one", "answer two"].map(Reply::text));
    let first = test.terminal(&[]);
    first.submit("prompt one").wait_for_done("answer one");

    let second = test.terminal(&["-c"]);
    let holder = test.sh(&format!("pgrep -P {}", first.id()));
    second.wait_for(holder.trim()).wait_for("Fork it");
    // A dialog ignores keys for a moment after it appears.
    wait_until("the fork", || second.send("\r").screen().contains("answer one"));
    second.submit("prompt two").wait_for_done("answer two");
    assert!(test.last_request().extends(&test.requests()[0]));
    assert_eq!(test.run(&["sessions"]).success().stdout.lines().count(), 2);
}

#[test]
fn random_kills_lose_nothing_and_repeat_nothing() {
    assert!(soak::kills(&nur_binary(), 12, 1).calls_run > 0);
}
