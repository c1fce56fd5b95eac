use nur_testkit::{Context, Reply};
use serde_json::json;

use super::{done, fingerprint, project, run, work_in_copy, write_file};
use crate::sandbox::{Setup, everywhere};

const MANY_FILES: &str = "for n in $(seq 600); do echo $n > $n; done";

/// Runs a session in a copy, and returns what the model was told of each call.
fn results(setup: Setup, test: &Context, calls: impl IntoIterator<Item = Reply>) -> Vec<String> {
    test.script(calls.into_iter().chain([done()]));
    run(setup, test, &["-w", "-p", "work", "-y"]).success();
    test.last_request().results()
}

#[test]
fn a_copy_has_everything_and_the_project_is_left_alone() {
    everywhere(|setup| {
        let test = project();
        test.sh(&format!(
            "echo mine >> notes; echo new > untracked; echo A=1 > .env; mkdir deps; cd deps; {MANY_FILES}"
        ));
        test.write("AGENTS.md", "Read @docs/style.txt");
        test.write("docs/style.txt", "Be brief.");
        let before = fingerprint(&test);

        let told = results(
            setup,
            &test,
            [
                Reply::bash("tail -qn1 notes untracked deps/600; test -s .env && git status --short notes"),
                write_file("deps/new", "by a tool\n"),
                Reply::bash(
                    "cat deps/new; echo by a command > deps/7; git commit -qam work; git stash -uq; git log --format=%s",
                ),
                Reply::call("read_file", json!({ "path": "deps/7" })),
                Reply::bash(&format!(
                    "echo 0 > {}/answer; rm -rf deps && echo removed",
                    test.project.display()
                )),
            ],
        );

        assert!(told[0].contains("mine\nnew\n600\n M notes"), "{told:?}");
        assert!(told[2].contains("by a tool\nwork\nstart"), "{told:?}");
        assert!(told[3].contains("by a command") && told[4].contains("removed"), "{told:?}");
        assert!(test.requests()[0].body().to_string().contains("Read @docs"));
        assert_eq!(fingerprint(&test), before);
        run(setup, &test, &["undo"]).says("othing");
    });
}

#[test]
fn later_edits_and_builds_in_the_project_do_not_show() {
    everywhere(|setup| {
        let test = project();
        test.sh(&format!("mkdir target; cd target; {MANY_FILES}"));
        let project = test.project.clone();
        test.respond(move |request| match request.results().len() {
            0 => Reply::bash("true"),
            1 => {
                for path in ["notes", "added", "target/7"] {
                    std::fs::write(project.join(path), "later").unwrap();
                }
                Reply::bash("cat notes added target/7 target/8")
            }
            _ => done(),
        });

        run(setup, &test, &["-w", "-p", "work", "-y", "--until", "! grep -rs later notes added target"])
            .success();

        let told = test.last_request().results().remove(1);
        assert!(told.contains("five") && told.contains('8'), "{told}");
    });
}

#[test]
fn what_runs_is_the_code_of_the_copy() {
    everywhere(|setup| {
        let test = project();
        test.sh(
            "mkdir -p src .venv/bin node_modules; touch .venv/pyvenv.cfg; echo 'echo original' > src/main.sh
            echo \"sh $PWD/src/main.sh\" | tee .venv/bin/tool > absolute.sh; ln -s $PWD/src node_modules/own",
        );

        let told = results(
            setup,
            &test,
            [Reply::bash(
                "echo 'echo copy' > src/main.sh; sh .venv/bin/tool; sh node_modules/own/main.sh; sh absolute.sh",
            )],
        );

        assert!(told[0].contains("copy\ncopy\n") && !told[0].contains("original"), "{told:?}");
        assert_eq!(told[0].contains("copy\ncopy\ncopy"), setup.has_namespaces());
    });
}

#[test]
fn the_projects_consent_and_rules_hold_and_its_hooks_run_in_the_copy() {
    everywhere(|setup| {
        let test = project();
        test.write(
            ".nur/config.toml",
            "[[hooks]]\nevent = 'SessionStart'\ncommand = 'cat answer > hooked'\n",
        );
        test.config(&format!("[permissions]\ndeny = ['write_file:{}/notes']", test.project.display()));
        run(setup, &test, &["trust", "--yes"]).success();

        let told = results(setup, &test, [Reply::bash("cat hooked"), write_file("notes", "")]);

        assert!(told[0].contains("41") && told[1].contains("denied"), "{told:?}");
        assert!(!test.exists("hooked"));
    });
}

#[test]
fn a_guard_whose_script_is_in_the_project_holds_from_the_first_call() {
    everywhere(|setup| {
        let test = project();
        test.write("scripts/guard.sh", "cat notes >&2; exit 2");
        test.write(
            ".nur/config.toml",
            "[[hooks]]\nevent = 'PreToolUse'\ncommand = 'sh ./scripts/guard.sh'\n",
        );
        run(setup, &test, &["trust", "--yes"]).success();

        let told = results(setup, &test, [Reply::bash("echo ran")]);

        assert!(told[0].contains("five"), "{told:?}");
    });
}

#[test]
fn an_editor_cannot_take_a_session_out_of_its_copy() {
    let test = project();
    work_in_copy(&test, "echo 42 > answer", &[]);
    let mut editor = test.editor(&[], json!({}));
    let listed = editor.call("session/list", json!({ "cwd": test.project }));
    let session = &listed["result"]["sessions"][0]["sessionId"];

    let answer =
        editor.call("session/load", json!({ "sessionId": session, "cwd": test.project, "mcpServers": [] }));

    assert!(answer["error"]["message"].as_str().unwrap().contains("nur -r"), "{answer}");
}

#[test]
fn a_session_that_is_resumed_goes_back_to_its_copy() {
    everywhere(|setup| {
        let test = project();
        test.sh(&format!("mkdir deps; cd deps; {MANY_FILES}"));
        results(setup, &test, [Reply::bash("echo first | tee answer > deps/1")]);

        test.script([Reply::bash("cat answer deps/1 deps/2; echo again > notes"), done()]);
        run(setup, &test, &["-c", "-p", "more", "-y"]).success();

        assert!(test.last_request().last_result().contains("first\nfirst\n2"));
        assert!(test.read("notes").contains("five"));
    });
}

#[test]
fn a_project_needs_no_git_and_a_copy_that_was_never_used_goes() {
    let test = Context::new();
    test.write("a", "1");
    let id = work_in_copy(&test, "echo 2 > a", &[]);
    test.run(&["land", &id]).success();
    assert_eq!(test.read("a"), "2\n");

    test.run(&["drop", &id]).success();
    test.run(&["-w", "-p", "/help"]).success();
    assert_eq!(test.sh("ls ~/.nur/tasks | grep -v lock || true"), "");
}

#[test]
fn too_little_room_is_refused_before_any_command() {
    let test = project();
    test.write("large", vec![1; 3 << 20]);
    test.script([Reply::bash("touch ran"), done()]);
    let script = "mkdir ~/.nur && mount -t tmpfs -o size=4m small ~/.nur && exec \"$0\" -w -p work -y";
    let mut command = test.program("unshare");
    command.args(["-rm", "sh", "-c", script]).arg(nur_testkit::nur_binary());
    let output = nur_testkit::Running::start(&mut command, None).wait().exits(1).says("not enough room");
    assert!(!output.stderr.contains("> bash") && test.requests().len() <= 1);
}

#[test]
fn a_copy_outlives_a_repack_and_a_clean_in_the_project() {
    everywhere(|setup| {
        let test = project();
        test.sh(&format!("mkdir many target; (cd many; {MANY_FILES}); (cd target; {MANY_FILES}); git add .; git commit -qm many"));
        let mut tidy = test.program("sh");
        tidy.args(["-ec", "git gc -q --prune=now; rm -r target"]);
        let tidy = std::sync::Mutex::new(tidy);
        test.respond(move |request| match request.results().len() {
            0 => {
                Reply::bash("git log -p > /dev/null; echo own | tee target/own many/1; git commit -qam first")
            }
            1 => {
                assert!(tidy.lock().unwrap().status().unwrap().success());
                Reply::bash("git fsck --no-dangling && git show HEAD~1:many/600 && ls target | grep own")
            }
            _ => done(),
        });

        run(setup, &test, &["-w", "-p", "work", "-y"]).success();

        let told = test.last_request().last_result();
        assert!(told.starts_with("600\nown"), "{told}");
    });
}

#[test]
fn a_scratch_copy_of_a_copy_has_the_history_too() {
    let test = project();
    test.sh(&format!("mkdir many; cd many; {MANY_FILES}; git add .; git commit -qm many"));
    test.script([Reply::bash("echo 42 > answer; echo >> tests/answer.sh"), done()]);
    test.run(&["-w", "-p", "work", "-y", "--until", "git show HEAD:many/600 && sh check.sh"])
        .success()
        .says("earlier tests put back: passed");
}
