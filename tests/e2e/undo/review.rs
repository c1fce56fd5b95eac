//! Looking at changes, and taking back a part.

use nur_testkit::{Context, Reply};

use super::{LINES, prompt, replace, write};

#[test]
fn a_prompt_ends_with_its_totals_and_diff_shows_only_the_name_of_a_secret_file() {
    let test = Context::new();
    test.write("a.txt", LINES);
    test.write(".env", "PASSWORD=old-value\n");
    test.write("~/script", "sed -i s/old/new/ .env; printf '\\0' > b.bin");
    test.run(&["diff"]).success().says("No file has been changed.");
    let calls = [replace("a.txt", "two", "2"), Reply::bash("sh ~/script")];
    prompt(&test, "edit", calls).says("3 files changed, +2 -2");

    insta::assert_snapshot!(test.run(&["diff"]).success().stdout, @r"
    --- a/.env
    +++ b/.env
    (secret, not shown)
    --- a/a.txt
    +++ b/a.txt
    @@ -1,5 +1,5 @@
     one
    -two
    +2
     three
     four
     five
    --- /dev/null
    +++ b/b.bin
    (not compared)
    ");
    insta::assert_snapshot!(test.run(&["diff", "--stat"]).success().stdout, @r"
    .env  | +1 -1
    a.txt | +1 -1
    b.bin | not compared
    3 files changed, +2 -2
    ");
}

#[test]
fn undo_takes_back_only_the_paths_that_it_is_given() {
    let test = Context::new().git();
    prompt(&test, "write", [write("src/a b", ""), write("src/c", ""), write("d", ""), write("e", "")]);
    let files = || test.sh("find . -name .git -prune -o -type f -print | sort | xargs -d '\\n'");

    test.run(&["undo", "--cwd", "src", "../d", "nothing"]).exits(1).says("Undid part of").says("- nothing");
    test.run(&["-c", "-p", "/undo src/a b"]).success();
    assert_eq!(files(), "./e ./src/c\n");
    test.run(&["redo"]).success();
    test.run(&["undo", "src/"]).success();
    assert_eq!(files(), "./e\n");
    test.run(&["undo", "src"]).exits(1);
    test.run(&["undo"]).success();
    assert_eq!(files(), "\n");
}

#[test]
fn a_database_that_was_in_use_is_restored_by_name_once_it_is_closed() {
    let test = Context::new();
    test.write("app.db", "old\0");
    prompt(&test, "earlier", [write("earlier", "")]);
    prompt(&test, "migrate", [Reply::bash("printf 'new\\0' | tee app.db app.db-wal > other")]);
    let mut server = test.program("sh");
    server.args(["-c", "exec 3>> app.db; touch ~/up; exec sleep 300"]);
    let server = nur_testkit::Running::start(&mut server, None);
    nur_testkit::wait_until("the server", || test.exists("~/up"));

    test.run(&["undo"]).exits(1).says("nur undo app.db");
    test.run(&["undo", "app.db"]).exits(1).says("open for writing");
    server.kill();
    test.run(&["undo", "app.db"]).success();

    assert!(test.read("app.db") == "old\0" && !test.exists("app.db-wal") && !test.exists("other"));
    test.run(&["undo", "app.db"]).exits(1).says("Not among");
    test.run(&["undo"]).success().says("earlier");
}

#[test]
fn the_work_of_an_open_session_is_undone_only_by_a_person_who_says_so() {
    let test = Context::new();
    test.script([write("made.txt", ""), Reply::text("Made.")]);
    let session = test.terminal(&["-y"]);
    session.submit("make it").wait_for_done("Made.");

    test.run(&["undo"]).exits(1).says("still open");
    test.run(&["-p", "/undo"]).exits(1).says("still open");
    for (answer, code) in [("n\r", 1), ("y\r", 0)] {
        assert!(test.exists("made.txt"));
        let mut terminal = test.terminal(&["undo"]);
        terminal.wait_for("[y/N]").send(answer);
        assert_eq!(terminal.wait(), code);
    }
    assert!(!test.exists("made.txt"));
}

#[test]
fn an_export_shows_only_the_name_of_a_secret_file() {
    let test = Context::new();
    test.script([write(".env", "COLOUR=mauve\n"), Reply::text("Done.")]);
    test.run(&["-p", "set it", "--mode", "yolo"]).success();
    let export = test.run(&["sessions", "export"]).success().stdout;
    assert!(export.contains(".env") && !export.contains("mauve"), "{export}");
}

#[test]
fn saved_results_are_bounded_and_go_with_their_session() {
    let test = Context::new();
    test.sh("mkdir -p ~/.nur/tool-results; truncate -s 1G ~/.nur/tool-results/old.txt");
    let id =
        prompt(&test, "count", [Reply::bash("seq 100000")]).json()["session_id"].as_str().unwrap().to_owned();
    assert_eq!(test.sh("ls ~/.nur/tool-results").trim(), id);
    test.run(&["sessions", "rm", &id]).success();
    assert_eq!(test.sh("ls ~/.nur/tool-results"), "");
}

#[test]
fn the_review_reverts_a_hunk_and_a_file_and_redoes_them() {
    let test = Context::new();
    test.sh("seq 30 > a.txt");
    test.write("~/edit.sed", "s/^2$/two/; s/^29$/twenty-nine/");
    test.script([Reply::bash("sed -i -f ~/edit.sed a.txt"), Reply::text("Edited.")]);
    let terminal = test.terminal(&["-y"]);
    terminal.submit("edit").wait_for_done("1 file changed, +2 -2");
    terminal.submit("/diff").wait_for("two");
    for (key, expected) in
        [("r", [false, true]), ("R", [false, false]), ("u", [false, true]), ("u", [true, true])]
    {
        let has = |text: &str| ["two", "twenty-nine"].map(|word| text.contains(word));
        terminal.send(key).wait_until("the review", |screen| has(&screen.contents()) == expected);
        assert_eq!(has(&test.read("a.txt")), expected);
    }
}

#[test]
fn a_diff_shows_no_secret_of_a_file_that_is_there_or_has_gone() {
    let test = Context::new().git();
    test.write(".env", "API_KEY=Zq81xLp0Aa11\n");
    test.write(".npmrc", "//registry.test/:_authToken=Zq81xLp0Bb22\n");
    test.write("tidy.sh", "cp .env env.bak; rm .npmrc");
    prompt(&test, "tidy", [Reply::bash("sh tidy.sh")]);
    let diff = test.run(&["diff"]).success().stdout;
    assert!(diff.matches("[masked]").count() == 2 && !diff.contains("Zq81"), "{diff}");
}
