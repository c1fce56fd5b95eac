use nur_testkit::Reply;

use super::{CHECK, done, fingerprint, fix, project, run, work_in_copy};
use crate::sandbox::everywhere;

#[test]
fn a_landing_merges_with_later_edits_and_is_one_step_to_undo() {
    let test = project();
    let id = work_in_copy(
        &test,
        "sed -i s/one/ONE/ notes; mkdir -p a/b; echo new > a/b/c; chmod +x check.sh; rm -r tests; ln -s notes link",
        &[],
    );
    test.sh("sed -i s/five/FIVE/ notes");
    let before = fingerprint(&test);

    test.run(&["land", &id]).success().says("5 files").says("not verified");

    assert_eq!(test.read("link"), "ONE\ntwo\nthree\nfour\nFIVE\n");
    test.sh("test -x check.sh && test ! -e tests && test -s a/b/c");
    test.run(&["undo"]).success();
    assert_eq!(fingerprint(&test), before);
    test.run(&["land", &id]).success().says("5 files");
}

#[test]
fn a_file_and_a_directory_can_take_each_others_place() {
    let test = project();
    let id =
        work_in_copy(&test, "rm -r tests notes; echo file > tests; mkdir notes; echo inside > notes/a", &[]);
    let before = fingerprint(&test);
    test.run(&["land", &id]).success();
    assert_eq!(test.sh("cat tests notes/a"), "file\ninside\n");
    test.run(&["undo"]).success();
    assert_eq!(fingerprint(&test), before);
}

#[test]
fn a_conflict_changes_nothing_and_names_the_files() {
    let test = project();
    let id = work_in_copy(&test, "echo 42 > answer; echo more >> notes", &[]);
    test.write("answer", "43\n");
    let before = fingerprint(&test);

    test.run(&["land", &id]).exits(1).says("- answer").says("--redo");

    assert_eq!(fingerprint(&test), before);
}

#[test]
fn a_project_that_has_moved_on_is_checked_with_the_work_merged() {
    everywhere(|setup| {
        let test = project();
        test.script([fix(), done()]);
        let result = run(setup, &test, &["-w", "-p", "work", "-y", "--output", "json", "--until", CHECK])
            .success()
            .json();
        let id = result["session_id"].as_str().unwrap();

        test.write("tests/answer.sh", "grep -qx 43 answer || { echo another answer; exit 1; }");
        run(setup, &test, &["land", id]).exits(4).says("another answer");
        assert_eq!(test.read("answer"), "41\n");

        test.write("tests/answer.sh", "touch litter; grep -q 42 answer");
        run(setup, &test, &["land", id]).success().says("is verified").says("passes");
        assert_eq!((test.read("answer").as_str(), test.exists("litter")), ("42\n", false));
    });
}

#[test]
fn work_that_changed_after_its_pass_lands_as_not_verified() {
    let test = project();
    let id = work_in_copy(&test, "echo 42 > answer", &["--until", CHECK]);
    test.sh("echo 0 | tee ~/.nur/tasks/*/copy-1/copy/project/answer");
    test.run(&["land", &id]).success().says("not verified").says("changed after");
}

#[test]
fn paths_land_a_part_and_ignored_files() {
    let test = project();
    test.sh("echo A=1 > .env");
    let id = work_in_copy(
        &test,
        "echo 42 > answer; echo true > tests/more.sh; echo B=2 >> .en[v]; mkdir deps; echo 1 > deps/a",
        &[],
    );

    test.run(&["land", &id, "check.sh"]).exits(2).says("check.sh");
    test.run(&["land", &id, "../elsewhere"]).exits(2);
    test.run(&["land", &id, "./tests/"]).success().says("only a part").says("- deps");
    assert_eq!((test.read("answer").as_str(), test.exists("tests/more.sh")), ("41\n", true));

    test.run(&["land", &id]).success();
    assert_eq!((test.read("answer").as_str(), test.exists("deps")), ("42\n", false));
    test.run(&["land", &id, "deps/a"]).success();
    assert_eq!(test.read("deps/a"), "1\n");
}

#[test]
fn work_can_go_on_after_a_landing() {
    let test = project();
    let id = work_in_copy(&test, "echo 42 > answer", &[]);
    test.run(&["land", &id]).success();
    test.script([Reply::bash("echo 43 > answer"), done()]);
    test.run(&["-c", "-p", "more", "-y"]).success();

    test.run(&["land", &id]).success();

    assert_eq!(test.read("answer"), "43\n");
}

#[test]
fn a_branch_has_the_commits_and_touches_no_file() {
    everywhere(|setup| {
        let test = project();
        test.sh(
            "mkdir many; cd many; for n in $(seq 600); do echo $n > $n; done; git add .; git commit -qm many",
        );
        test.sh("echo mine >> notes");
        test.script([
            Reply::bash("echo 42 > answer; git commit -qm 'Fix it' answer; echo new > rest"),
            done(),
        ]);
        let result =
            run(setup, &test, &["-w", "-p", "Find the answer", "-y", "--output", "json"]).success().json();
        let id = result["session_id"].as_str().unwrap();

        run(setup, &test, &["land", id, "--branch", "main"]).exits(2).says("already exists");
        run(setup, &test, &["land", id, "--branch", "work"]).success().says("uncommitted").says("- notes");
        run(setup, &test, &["drop", id]).success();

        let state = test.sh(
            "git fsck --no-dangling; git status --short; git log -3 --format=%s work; git show work:rest",
        );
        assert_eq!(state, " M notes\nFind the answer\nFix it\nmany\nnew\n");
    });
}

#[test]
fn kills_while_copying_and_landing_lose_nothing() {
    nur_testkit::task_kills(&nur_testkit::nur_binary(), 6, 1);
}

#[test]
fn a_copy_goes_a_week_after_its_landing_unless_it_holds_ignored_work() {
    let test = project();
    let [built, kept] = ["target", "deps"].map(|folder| {
        work_in_copy(&test, &format!("touch made-{folder}; mkdir {folder}; touch {folder}/a"), &[])
    });
    for id in [&built, &kept] {
        test.run(&["land", id]).success();
    }
    test.sh(r#"perl -pi -e 's/("at": ?")\d{4}/${1}2001/' ~/.nur/tasks/*/landing.json"#);

    let other = work_in_copy(&test, "touch other", &[]);
    test.run(&["drop", &other]).success();

    test.run(&["diff", &built]).exits(2).says("no task");
    test.run(&["land", &kept, "deps"]).success();
    assert!(test.exists("deps/a"));
}

#[test]
fn a_stash_or_a_side_branch_in_the_copy_loses_nobodys_work() {
    let test = project();
    test.sh("echo mine >> notes; echo draft > untracked");
    let script = "git stash -qu; git switch -qc side; touch aside; git add .; git commit -qm aside; git switch -q -; echo 42 > answer";
    let id = work_in_copy(&test, script, &[]);

    let said = test.run(&["land", &id]).success().says("refs/heads/side").says("refs/stash").stdout;

    assert_eq!(test.sh("tail -qn1 notes untracked answer"), "mine\ndraft\n42\n");
    test.run(&["ps"]).success().says(&id[..8]);
    test.sh(said.split("To get them: ").nth(1).and_then(|rest| rest.lines().next()).unwrap());
    assert_eq!(test.sh("git log -1 --format=%s FETCH_HEAD"), "aside\n");
    test.run(&["land", &id]).success();
    assert_eq!(test.sh("tail -qn1 notes untracked"), "mine\ndraft\n");
    test.run(&["drop", &format!("{id}.1")]).exits(2).says("one try");
}

#[test]
fn a_second_landing_takes_back_what_the_task_took_back() {
    let test = project();
    let id = work_in_copy(&test, "echo 42 > answer; rm notes; touch made", &[]);
    test.run(&["land", &id]).success();
    test.script([Reply::bash("git checkout -q .; rm made; touch other"), done()]);
    test.run(&["-r", &id, "-p", "again", "-y"]).success();

    test.run(&["land", &id]).success();

    assert_eq!(test.sh("git status --short"), "?? other\n");
}

#[test]
fn a_branch_gets_the_commits_that_were_made_in_a_submodule() {
    let test = project();
    let commit = "git -c user.name=test -c user.email=test@example.com commit -q --allow-empty -m";
    test.sh(&format!("git init -q ../library; (cd ../library; {commit} old)"));
    test.sh("git -c protocol.file.allow=always submodule -q add ../library lib; git commit -qm lib");
    let id = work_in_copy(&test, &format!("cd lib; touch a; git add a; {commit} new"), &[]);

    test.run(&["land", &id, "--branch", "work"]).success();

    assert_eq!(test.sh("git -C lib log -1 --format=%s $(git rev-parse work:lib)"), "new\n");
}

#[test]
fn uncommitted_work_stays_whether_the_task_built_on_it_or_set_it_aside() {
    for (script, expected) in [
        ("git stash -q; git stash apply -q; echo more >> notes", "mine\nmore\n"),
        ("git switch -qc wip; git commit -qam wip; git switch -q -; touch new", "five\nmine\n"),
    ] {
        let test = project();
        test.sh("echo mine >> notes");
        test.run(&["land", &work_in_copy(&test, script, &[])]).success();
        assert_eq!(test.sh("tail -n2 notes"), expected, "{script}");
    }
}
