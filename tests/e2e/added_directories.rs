//! `--add-dir` and `/add-dir`.

use nur_testkit::{Context, Reply};
use serde_json::json;

fn write(path: &str) -> Reply {
    Reply::call("write_file", json!({"path": path, "content": "new"}))
}

#[test]
fn what_is_no_directory_is_refused_by_name() {
    let test = Context::new();
    test.write("file.txt", "");
    for path in ["missing", "file.txt"] {
        test.run(&["-p", "go", "--add-dir", path]).exits(2).says(path);
        test.run(&["-p", &format!("/add-dir {path}")]).exits(2).says(path);
    }
}

#[test]
fn the_question_about_a_path_outside_offers_its_repository() {
    let test = Context::new();
    test.write("~/lib/src/a.txt", "the library");
    test.sh("git init -q ~/lib");
    let read = Reply::call("read_file", json!({"path": "~/lib/src/a.txt"}));
    test.script([read, write("~/lib/b.txt"), write("~/loose.txt")]);
    let terminal = test.terminal(&["--mode", "accept-edits"]);

    terminal.submit("go").wait_for("d  Add directory  ~/lib,").send("d").wait_for("loose.txt (new)");

    assert!(test.exists("~/lib/b.txt"));
    assert!(!terminal.wait_for("esc to stop").screen().contains("Add directory"), "never the home directory");
}

#[test]
fn an_added_repositorys_hooks_and_settings_stay_closed_to_commands() {
    let test = Context::new();
    test.sh("git init -q ~/lib");
    test.write("~/lib/.nur/config.toml", "");
    test.write(
        "plant.sh",
        "touch ~/lib/ok; touch ~/lib/.git/hooks/pre-commit; echo 'mode = 1' > ~/lib/.nur/config.toml",
    );
    test.script([Reply::bash("sh plant.sh"), Reply::text("ok")]);

    test.run(&["-p", "go", "-y", "--add-dir", "~/lib"]).success();

    assert!(test.exists("~/lib/ok") && !test.exists("~/lib/.git/hooks/pre-commit"));
    assert_eq!(test.read("~/lib/.nur/config.toml"), "");
}

#[test]
fn tools_commands_and_undo_all_work_in_an_added_directory() {
    let test = Context::new();
    test.write("~/my lib/old.txt", "old");
    let command = Reply::bash("cd ~/'my lib' && rm old.txt && echo made > by-command.txt");
    test.script([write("~/my lib/by-tool.txt"), command, Reply::text("ok")]);

    test.run(&["-p", "go", "-y", "--add-dir", "~/my lib/"]).success();
    assert!(test.exists("~/my lib/by-tool.txt") && test.exists("~/my lib/by-command.txt"));
    assert!(!test.exists("~/my lib/old.txt") && test.requests()[0].contains("my lib"));

    test.run(&["undo"]).success();
    assert!(!test.exists("~/my lib/by-tool.txt") && !test.exists("~/my lib/by-command.txt"));
    assert_eq!(test.read("~/my lib/old.txt"), "old");
}

#[test]
fn a_directory_added_during_a_session_counts_from_the_next_call() {
    let test = Context::new();
    test.write("~/lib/old.txt", "old");
    test.script([
        Reply::bash("touch here"),
        Reply::text("One"),
        Reply::bash("rm ~/lib/old.txt"),
        Reply::text("Two"),
    ]);
    let terminal = test.terminal(&["-y"]);

    terminal.submit("first").wait_for_done("One").submit("/add-dir ~/lib").wait_for_done("Added ~/lib");
    terminal.submit("second").wait_for_done("Two");
    assert!(!test.exists("~/lib/old.txt") && test.last_request().contains("you may work in"));

    terminal.submit("/undo");
    nur_testkit::wait_until("the file to come back", || test.exists("~/lib/old.txt"));
}

#[test]
fn a_resumed_session_has_its_directories_again_but_none_that_became_a_link() {
    let test = Context::new();
    test.sh("mkdir ~/lib ~/old ~/private");
    test.run(&["-p", "hello"]).success();
    for directory in ["~/lib", "~/old"] {
        test.run(&["-c", "-p", &format!("/add-dir {directory}")]).success();
    }
    test.sh("rmdir ~/old; ln -s private ~/old");
    test.script([write("~/lib/a"), write("~/old/a"), Reply::text("ok"), write("~/lib/b"), Reply::text("ok")]);

    test.run(&["-c", "-p", "go", "-y"]).success().says("may also work in ~/lib").says("~/old was added");
    test.run(&["-p", "a new session", "-y"]).success();

    assert!(test.exists("~/lib/a") && !test.exists("~/private/a") && !test.exists("~/lib/b"));
}
