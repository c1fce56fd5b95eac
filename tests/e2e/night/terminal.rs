//! Leaving a terminal, and coming back to one.

use nur_testkit::Terminal;

use super::*;

fn at_work(test: &Context, args: &[&str]) -> Terminal {
    test.script([held_command(), Reply::text("All done")]);
    let terminal = test.terminal(args);
    terminal.wait_for_done("mock").submit("the long job");
    wait_for_file(test, "began");
    terminal
}

#[test]
fn a_sandboxed_prompt_outlives_its_terminal_and_the_footer_says_so() {
    let test = Context::new();
    let mut terminal = at_work(&test, &["-y"]);
    terminal.wait_for("goes on if you close");

    terminal.hang_up();
    terminal.wait();

    let session = test.only_session();
    test.write("go", "");
    session.wait_for_state("done");
    test.terminal(&[]).wait_for("has finished");
    assert_eq!(session.wait().success().stdout, "All done\n");
}

#[test]
fn detach_gives_the_shell_back_and_attach_shows_the_past_and_steers() {
    let test = Context::new();
    let mut terminal = at_work(&test, &["-y"]);
    terminal.submit("/detach");
    assert_eq!(terminal.wait(), 0);
    assert!(terminal.is_restored() && terminal.screen().contains("nur attach"), "{}", terminal.screen());
    let session = test.only_session();

    let mut attached = test.terminal(&["attach"]);
    attached.wait_for("› the long job").wait_for("echo once").submit("and be brief").send("\x04");
    assert_eq!(attached.wait(), 0);
    assert_eq!(session.listed()["state"], "working");

    let attached = test.terminal(&["attach"]);
    attached.wait_for("› the long job");
    test.write("go", "");
    attached.wait_for_done("All done");
    assert!(test.last_request().contains("and be brief"));
}

#[test]
fn attach_shows_an_open_question() {
    let test = Context::new();
    test.script([
        Reply::bash("touch made"),
        Reply::text("Waiting"),
        Reply::bash("touch made"),
        Reply::text("Made it"),
    ]);
    let session = test.detach("go", &[]);
    session.wait().exits(5);
    let terminal = test.terminal(&["attach"]);
    terminal.wait_for("Run this command?").send("y").wait_for_done("Made it");
    let history = terminal.history();
    assert!(
        test.exists("made") && history.contains("not run, waiting for you") && !history.contains('✗'),
        "{history}"
    );
}

#[test]
fn a_crashed_session_goes_on_at_attach_and_repeats_no_call() {
    let test = Context::new();
    let (job, watcher) = watched_job(&test);
    test.script([job, held_command(), Reply::text("Recovered")]);
    let session = test.detach("go", &["-y"]);
    wait_for_file(&test, "began");

    session.crash();

    wait_until("the job to end", || watcher.is_finished());
    session.wait().exits(1).says("nur attach");
    test.terminal(&["attach", &session.id]).wait_for_done("Recovered");
    let told = test.last_request();
    assert!(told.last_result().contains("nur itself was killed") && told.contains("Every background job"));
    assert_eq!(test.read("began"), "once\n");
}

#[test]
fn a_crashed_session_goes_on_with_the_settings_that_were_last_in_force() {
    let test = Context::new();
    test.write("kept", "");
    test.script([
        Reply::bash("true"),
        Reply::text("never").stall(),
        Reply::bash("rm kept"),
        Reply::text("Recovered").stall(),
    ]);
    let terminal = test.terminal(&["-y"]);
    terminal
        .wait_for_done("mock")
        .submit("/model other")
        .wait_for_done("other")
        .submit("/mode plan")
        .wait_for_done("plan")
        .submit("/budget tokens 777777")
        .wait_for_done("777,777")
        .submit("go");
    wait_until("the second request", || test.requests().len() == 2 && !test.ps().is_empty());
    let session = test.only_session();

    session.crash();

    let terminal = test.terminal(&["attach", &session.id]);
    terminal.wait_for("Recovered").submit("/budget").wait_for("777,777");
    assert!(test.exists("kept") && test.last_request().model() == "other");
}

#[test]
fn a_crashed_session_is_not_sent_to_another_server() {
    let test = Context::new();
    test.script([held_command()]);
    let session = test.detach("go", &["-y"]);
    wait_for_file(&test, "began");
    session.crash();
    let other = Context::new();
    let elsewhere = other.server.url();

    let mut terminal =
        Terminal::start(test.command(&["attach", &session.id]).env("NUR_BASE_URL", elsewhere), 300, 30);

    terminal.wait_for("this terminal's settings lead to");
    assert!(terminal.wait() == 1 && other.requests().is_empty());
}

#[test]
fn a_suspended_session_can_be_stopped() {
    let test = Context::new();
    test.script([held_command()]);
    let session = test.detach("go", &["-y"]);
    wait_for_file(&test, "began");
    test.sh(&format!("kill -STOP {}", session.pid()));

    test.run(&["stop", &session.id]).success();

    assert!(test.ps().iter().all(|listed| listed["state"] == "stopped"));
}

#[test]
fn an_ignored_hangup_stays_ignored() {
    let test = Context::new();
    test.script([held_command(), Reply::text("All done")]);
    let mut nohup = test.program("nohup");
    let running =
        nur_testkit::Running::start(nohup.arg(nur_testkit::nur_binary()).args(["-p", "go", "-y"]), None);
    wait_for_file(&test, "began");
    test.sh(&format!("kill -HUP {}; touch go", running.id()));
    assert_eq!(running.wait().success().stdout, "All done\n");
}

#[test]
fn the_first_auto_prompt_in_a_project_with_a_manifest_asks_once_about_registries() {
    let test = Context::new().git();
    test.write("package.json", "{}");
    test.respond(|request| Reply::text(format!("Answer {}", request.index)));
    let terminal = test.terminal(&["-y"]);
    terminal.wait_for("download packages").choose("No");
    terminal.submit("go").wait_for_done("Answer 0").submit("again").wait_for_done("Answer 1");
    test.terminal(&["-y"]).wait_for_done("mock").submit("go").wait_for_done("Answer 2");
}

#[test]
fn a_short_night_finishes_and_runs_no_call_twice() {
    let night = nur_testkit::soak::night(&nur_testkit::nur_binary(), 24, std::time::Duration::from_millis(1));
    assert!(night.refused_requests > 0 && night.fallback_requests > 0, "{night:?}");
}

#[test]
fn attach_to_a_long_session_shows_its_end_and_says_where_the_rest_is() {
    let test = Context::new();
    let look = |reply: Reply, step| reply.and_call("glob", json!({ "pattern": format!("*.{step}") }));
    let batches = (0..11).map(|batch| (batch * 100..batch * 100 + 100).fold(Reply::text("Looking"), look));
    test.script(batches.chain([held_command()]));
    let _session = test.detach("the long job", &["-y"]);
    wait_for_file(&test, "began");
    let shown = test.terminal(&["attach"]).wait_for("echo once").output();
    assert!(shown.contains("nur sessions export") && !shown.contains("› the long job"));
}
