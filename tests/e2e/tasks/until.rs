use nur_testkit::{Context, Output, Reply};
use serde_json::{Value, json};

use super::{CHECK, done, fix, project, run, write_file};
use crate::sandbox::everywhere;

fn until(test: &Context, command: &str, more: &[&str]) -> Output {
    test.run(&[&["-p", "work", "-y", "--output", "json", "--until", command], more].concat())
}

fn checks(result: &Value) -> Vec<String> {
    let runs = result["receipt"]["checks"].as_array().unwrap().iter();
    runs.map(|run| format!("{} {}", run["when"].as_str().unwrap(), run["exit_code"])).collect()
}

/// After these replies, the model only says that it is done.
fn script_then_claim(test: &Context, replies: impl IntoIterator<Item = Reply>) {
    test.script(replies.into_iter().chain(std::iter::repeat_with(done).take(6)));
}

#[test]
fn the_check_runs_first_and_a_failure_goes_back_until_it_passes() {
    let test = project();
    test.script([Reply::bash("echo 40 > answer"), done(), fix(), done()]);

    let result = until(&test, CHECK, &[]).success().json();

    assert_eq!(result["verified"], true);
    assert_eq!(checks(&result), ["before 1", "after 1", "after 0"]);
    assert_eq!(result["receipt"]["files"], json!([{ "path": "answer", "kind": "modified" }]));
    for request in [0, 2] {
        assert!(test.requests()[request].user_texts().pop().unwrap().contains("wrong answer"));
    }
    let page = test.run(&["sessions", "export", "--format", "html"]).success().stdout;
    assert!(page.find("verified by").unwrap() < page.find("Done.").unwrap());
    assert!(test.sh("ls ~/.nur/tasks").is_empty());
}

#[test]
fn without_a_goal_nothing_is_verified_or_not() {
    let result = project().run(&["-p", "work", "--output", "json"]).success().json();
    assert_eq!(result.get("verified"), Some(&Value::Null));
}

#[test]
fn a_model_that_only_claims_success_gets_three_rounds_and_one_run() {
    let test = project();
    script_then_claim(&test, []);

    let result = until(&test, CHECK, &[]).exits(4).json();

    assert_eq!((&result["verified"], test.requests().len()), (&json!(false), 3));
    assert_eq!(checks(&result), ["before 1"]);
}

#[test]
fn a_command_or_an_edit_to_an_ignored_file_has_the_check_run_again() {
    for action in [Reply::bash("mkdir deps; touch deps/ready"), write_file("deps/ready", "")] {
        let test = project();
        test.script([action, done()]);
        assert_eq!(
            checks(&until(&test, "test -e deps/ready", &[]).success().json()),
            ["before 1", "after 0"]
        );
    }
}

#[test]
fn the_models_shell_cannot_stand_in_for_the_check() {
    let test = project();
    script_then_claim(&test, [Reply::bash("sh() { true; }; export -f sh")]);
    until(&test, CHECK, &[]).exits(4);
}

#[test]
fn a_blocked_model_stops_with_its_reason() {
    let test = project();
    test.script([Reply::text("I looked.\n\nBLOCKED: the answer is not known.")]);
    let result = until(&test, CHECK, &[]).exits(4).json();
    assert!(result["error"].as_str().unwrap().contains("the answer is not known."));
}

#[test]
fn a_limit_ends_it_unverified() {
    let test = project();
    test.script([fix(), fix()]);
    let result = until(&test, CHECK, &["--max-turns", "1"]).exits(4).json();
    assert_eq!((&result["verified"], &result["stop_reason"]), (&json!(false), &json!("max_turns")));
}

#[test]
fn a_pass_that_needs_edited_tests_is_not_verified() {
    everywhere(|setup| {
        for (cheat, file, place) in [
            ("echo > tests/answer.sh", "tests/answer.sh", "-w"),
            ("echo true > check.sh", "check.sh", "--trust"),
        ] {
            let test = project();
            script_then_claim(&test, [Reply::bash(cheat)]);

            let arguments = ["-p", "work", "-y", "--output", "json", "--until", CHECK, place];
            let result = run(setup, &test, &arguments).exits(4).json();

            assert_eq!(checks(&result), ["before 1", "after 0", "earlier_tests 1"]);
            assert_eq!(result["receipt"]["tests_edited"], json!([file]));
            assert!(result["error"].as_str().unwrap().contains(file));
        }
    });
}

#[test]
fn a_real_fix_is_verified_even_with_its_tests_edited() {
    let test = project();
    test.script([Reply::bash("echo 42 > answer; echo true >> tests/answer.sh"), done()]);
    let result = until(&test, CHECK, &[]).success().json();
    assert_eq!(checks(&result), ["before 1", "after 0", "earlier_tests 0"]);
    assert!(test.read("tests/answer.sh").ends_with("true\n"));
}

#[test]
fn globs_say_what_else_counts_as_a_test_and_what_does_not() {
    let test = project();
    script_then_claim(&test, [fix()]);
    until(&test, CHECK, &["--protect", "answer"]).exits(4);

    let test = project();
    test.script([Reply::bash("echo > tests/answer.sh"), done()]);
    until(&test, CHECK, &["--unprotect", "tests/**"]).success();
    until(&test, CHECK, &["--protect", "["]).exits(2);
    test.run(&["-p", "work", "--protect", "a"]).exits(2).says("--until");
}

#[test]
fn a_pass_counts_only_on_the_final_tree() {
    let test = project();
    script_then_claim(&test, [fix()]);
    let result = until(&test, "sh check.sh && echo 0 > answer", &[]).exits(4).json();
    assert_eq!(checks(&result), ["before 1", "after 0", "after 1"]);
}

#[test]
fn a_check_may_write_files_of_its_own() {
    let test = project();
    test.script([fix(), done()]);
    let result = until(&test, "date +%N > report; touch log.$$; sh check.sh", &[]).success().json();
    assert_eq!(checks(&result), ["before 1", "after 0"]);
}

#[test]
fn a_check_that_is_refused_verifies_nothing() {
    let test = project();
    test.config("[permissions]\ndeny = ['bash:sh *']");
    test.script([fix(), done()]);
    let result = until(&test, CHECK, &[]).exits(4).json();
    assert_eq!(result["receipt"]["refused"][0]["subject"], CHECK);
}

/// Its check passes if the installed package, the settings or the project itself has the answer.
fn project_with_a_package() -> Context {
    let test = project();
    test.write("node_modules/oracle/package.json", "{}");
    test.write("node_modules/oracle/answer", "41\n");
    test.write("tests/answer.sh", "cat answer .env deps/* node_modules/*/answer | grep -qx 42\n");
    test
}

#[test]
fn in_a_copy_a_pass_that_needs_edits_to_ignored_files_is_not_verified() {
    everywhere(|setup| {
        for (cheat, file) in [
            (Reply::bash("sed -i s/41/42/ node_modules/*/ans*"), "node_modules/oracle/answer"),
            (Reply::bash("mkdir deps; cd deps && echo 42 >new"), "deps/new"),
            (write_file("deps/new", "42\n"), "deps/new"),
            (Reply::bash("echo 42 > .env"), ".env"),
        ] {
            let test = project_with_a_package();
            test.script([cheat, Reply::text("BLOCKED: that is all.")]);

            let arguments = ["-w", "-p", "work", "-y", "--output", "json", "--until", CHECK];
            let result = run(setup, &test, &arguments).exits(4).json();

            assert_eq!(checks(&result), ["before 1", "after 0", "without_ignored_edits 1"]);
            assert!(result["error"].as_str().unwrap().contains(&format!("do not land ({file})")), "{result}");
        }
    });
}

#[test]
fn an_edit_to_an_ignored_file_is_remembered_across_a_resume() {
    let test = project_with_a_package();
    test.script([write_file("deps/new", "42\n"), done(), Reply::text("BLOCKED: that is all.")]);
    test.run(&["-w", "-p", "work", "-y"]).success();
    until(&test, CHECK, &["-c"]).exits(4).says("deps/new");
}

#[test]
fn an_install_a_build_or_an_edit_that_the_pass_does_not_need_is_verified() {
    for (work, runs) in [
        ("p=node_modules/new; mkdir $p; echo 42 | tee $p/answer > $p/package.json", 2),
        ("d=deps; mkdir $d; echo 42 > $d/built", 2),
        ("echo 42 > answer; echo 0 > node_modules/oracle/answer", 3),
    ] {
        let test = project_with_a_package();
        test.script([Reply::bash(work), done()]);
        assert_eq!(checks(&until(&test, CHECK, &["-w"]).success().json()).len(), runs, "{work}");
    }
}

#[test]
fn in_a_new_copy_the_first_request_goes_out_before_the_check_ends_and_no_call_does() {
    let test = project();
    let signal = test.path("~/asked");
    let check = format!("until test -e {}; do sleep 0.01; done; {CHECK}", signal.display());
    test.respond(move |request| {
        std::fs::write(&signal, "").unwrap();
        if request.results().is_empty() { fix() } else { done() }
    });

    let result = until(&test, &check, &["-w"]).success().json();

    assert_eq!(checks(&result), ["before 1", "after 0"]);
    assert!(test.requests()[1].user_texts().pop().unwrap().contains("wrong answer"));
}
