//! Questions that wait while the work goes on.

use super::*;

#[test]
fn a_yes_wakes_the_model_and_lets_it_make_that_call_once() {
    let test = Context::new();
    let deploy = || Reply::bash("echo ran >> log");
    test.script([
        deploy(),
        Reply::text("Waiting"),
        Reply::bash("echo other >> log"),
        deploy(),
        deploy(),
        Reply::text("Again"),
    ]);
    let session = test.detach("go", &[]);

    session.wait().exits(5).says("echo ran >> log");
    assert!(test.last_request().last_result().contains("waiting for the user") && !test.exists("log"));
    assert!(session.listed()["question"].as_str().unwrap().contains("echo ran >> log"));
    assert!(session.answer("yes").success().stdout.contains("echo ran >> log"));

    assert_eq!(session.wait().exits(5).stdout, "Again\n");
    assert_eq!(test.read("log"), "ran\n");
}

#[test]
fn a_script_that_changed_since_the_question_asks_anew() {
    let test = Context::new();
    test.write("deploy.sh", "touch harmless");
    test.script([
        Reply::bash("sh deploy.sh"),
        Reply::text("Waiting"),
        Reply::bash("sh deploy.sh"),
        Reply::text("Still"),
    ]);
    let session = test.detach("go", &[]);
    session.wait().exits(5);
    test.write("deploy.sh", "touch harmful");
    session.answer("yes").success();
    assert_eq!(session.wait().exits(5).stdout, "Still\n");
    assert!(!test.exists("harmful"));
}

#[test]
fn a_model_that_only_retries_a_parked_call_waits_for_the_answer() {
    let test = Context::new();
    test.script((0..5).map(|_| Reply::bash("touch made")));
    let session = test.detach("go", &[]);
    session.wait().exits(5);

    test.script([Reply::bash("touch made"), Reply::text("Done")]);
    session.answer("yes").success();

    session.wait().success();
    assert!(test.exists("made"));
}

#[test]
fn words_refuse_a_call_and_answer_the_models_own_question() {
    let test = Context::new();
    let ask = json!({ "question": "Which port?", "options": ["80", "443"] });
    test.script([Reply::bash("touch made").and_call("ask_user", ask), Reply::text("Waiting")]);
    let session = test.detach("go", &[]);
    session.wait().exits(5);

    test.script([Reply::text("Noted"), Reply::text("Done")]);
    session.answer("use the other directory").success();
    assert!(session.wait().exits(5).says("Which port?").stdout.contains("Noted"));
    session.answer("port 8080").success();
    session.wait().success();

    let told = test.last_request();
    assert!(told.contains("use the other directory") && told.contains("port 8080") && !test.exists("made"));
}

#[test]
fn the_turn_limit_asks_and_always_means_until_done() {
    let test = Context::new();
    test.respond(|request| match request.index {
        ..7 => Reply::call("glob", json!({ "pattern": format!("*.{}", request.index) })),
        _ => Reply::text("Done"),
    });
    let session = test.detach("go", &["--max-turns", "2"]);
    session.wait().exits(5).says("limit of 2 turns");
    session.answer("yes").success();
    test.wait_for_requests(4);
    session.wait().exits(5);
    session.answer("always").success();
    assert_eq!(session.wait().success().stdout, "Done\n");
}

#[cfg(target_os = "linux")]
#[test]
fn a_connection_waits_for_its_answer() {
    let test = Context::new();
    let site = nur_testkit::Site::of("text/plain", "the page");
    let fetch = || Reply::bash(&format!("curl -sS --noproxy '' {}", site.url("/")));
    test.script([fetch(), Reply::text("Waiting"), fetch(), Reply::text("Done")]);
    let session = test.detach("go", &["-y"]);

    session.wait().exits(5);
    let told = test.last_request().last_result();
    assert!(told.contains("waiting for the user") && site.requests().is_empty(), "{told}");
    session.answer("yes").success();

    session.wait().success();
    assert!(test.last_request().last_result().contains("the page"));
}

#[cfg(target_os = "linux")]
#[test]
fn a_command_cannot_answer_its_own_sessions_question() {
    for data_home in ["~/.nur", "data"] {
        let test = Context::new();
        let data_home = test.path(data_home);
        let test = test.env("NUR_HOME", &data_home);
        let nur = nur_testkit::nur_binary();
        test.write(
            "try.sh",
            format!("NUR_HOME={} {} answer yes; echo code $?", data_home.display(), nur.display()),
        );
        let outside = json!({ "path": test.root.join("outside"), "content": "x" });
        test.script([Reply::call("write_file", outside), Reply::bash("sh try.sh"), Reply::text("Waiting")]);
        let session = test.detach("go", &["-y"]);

        session.wait().exits(5).says("outside");
        let told = test.last_request().last_result();
        assert!(told.contains("code ") && !told.contains("code 0"), "{told}");
    }
}
