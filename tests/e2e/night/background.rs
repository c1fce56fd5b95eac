//! `--detach`, `--keep-jobs`, `ps`, `wait` and `stop`.

use super::*;

#[test]
fn a_detached_run_is_listed_until_its_end_is_seen() {
    let test = Context::new();
    test.script([held_command(), Reply::text("All done")]);
    let session = test.detach("the long job", &["-y"]);
    wait_for_file(&test, "began");
    assert_eq!(session.listed()["state"], "working");
    assert!(test.run(&["ps"]).success().stdout.contains("the long job"));
    let elsewhere = test.root.to_str().unwrap();
    assert_eq!(test.run(&["ps", "--cwd", elsewhere, "--output", "json"]).json(), json!([]));
    assert!(test.run(&["ps", "--all", "--cwd", elsewhere]).stdout.contains(&session.id[..8]));

    test.write("go", "");
    session.wait_for_state("done");
    test.run(&["-p", "/status"]).says("has finished");

    assert_eq!(test.run(&["wait", &session.id[..6]]).success().stdout, "All done\n");
    assert!(test.ps().is_empty());
}

#[test]
fn waiting_exits_as_the_run_would_and_ending_it_leaves_the_session_alone() {
    let test = Context::new();
    test.script([held_command(), Reply::error(401, "bad key")]);
    let session = test.detach("go", &["-y"]);
    wait_for_file(&test, "began");
    test.spawn(&["wait"]).kill();
    assert_eq!(session.listed()["state"], "working");

    let waiting = test.spawn(&["wait", &session.id, "--output", "json"]);
    test.write("go", "");
    assert_eq!(waiting.wait().exits(1).json()["stop_reason"], "error");
}

#[test]
fn stopping_ends_the_session_and_its_jobs() {
    let test = Context::new();
    let (job, watcher) = watched_job(&test);
    test.script([job, held_command()]);
    let session = test.detach("go", &["-y"]);
    wait_for_file(&test, "began");

    test.run(&["stop"]).success();

    wait_until("the job to end", || watcher.is_finished());
    session.wait().exits(130);
}

#[test]
fn kept_jobs_outlive_the_run_until_it_is_stopped() {
    let test = Context::new();
    let (job, watcher) = watched_job(&test);
    test.script([job, Reply::text("It is up")]);

    assert_eq!(test.run(&["-p", "serve", "-y", "--keep-jobs"]).success().stdout, "It is up\n");

    let session = test.only_session();
    assert!(session.listed()["state"] == "done" && !watcher.is_finished());
    assert!(!test.last_request().contains("--keep-jobs"));
    test.run(&["stop"]).success();
    wait_until("the job to end", || watcher.is_finished());
}

#[test]
fn jobs_that_will_die_are_named_to_the_model_and_the_user() {
    let test = Context::new();
    let (job, watcher) = watched_job(&test);
    test.script([job, Reply::text("It is up")]);
    test.run(&["-p", "serve", "-y"]).success().says("sleep 300").says("--keep-jobs");
    assert!(test.last_request().contains("--keep-jobs"));
    wait_until("the job to end", || watcher.is_finished());
    assert!(test.ps().is_empty());
}

#[test]
fn mistakes_are_explained_before_anything_detaches() {
    let test = Context::new();
    test.run(&["wait"]).exits(2).says("session");
    test.run(&["stop", "the", "server"]).exits(2).says("quote");
    test.run(&["wait", "forever"]).exits(2).says("quote");
    test.run(&["-p", "go", "--detach", "--set", "max_turns=many"]).exits(2).says("max_turns");
    assert!(test.ps().is_empty() && test.requests().is_empty());
}

#[test]
fn the_hook_hears_of_a_question_and_of_the_end() {
    let test = Context::new();
    test.config("[[hooks]]\nevent = 'Notification'\ncommand = 'cat >> ~/heard'\n");
    test.script([Reply::bash("touch made"), Reply::text("Waiting"), Reply::text("Left it")]);
    let session = test.detach("go", &[]);
    session.wait().exits(5);
    session.answer("no").success();
    session.wait().success();
    wait_until("both notifications", || {
        test.exists("~/heard")
            && ["touch made", "finished"].iter().all(|word| test.read("~/heard").contains(word))
    });
}
