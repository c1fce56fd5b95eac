mod review;
#[cfg(target_os = "linux")]
mod sandboxed;

use std::fs;

use nur_testkit::{Context, Output, Reply, wait_until};
use serde_json::json;

const LINES: &str = "one\ntwo\nthree\nfour\nfive\n";

/// Every path but git's own, with its type, mode, link target and checksum.
fn tree(test: &Context) -> String {
    test.sh("find . -name .git -prune -o -type f -exec cksum {} + | sort
        find . -name .git -prune -o -exec ls -ld {} + | awk '{ $2 = $3 = $4 = $5 = $6 = $7 = $8 = \"\"; print }' | sort")
}

fn prompt(test: &Context, text: &str, calls: impl IntoIterator<Item = Reply>) -> Output {
    test.script(calls.into_iter().chain([Reply::text("Done.")]));
    test.run(&["-p", text, "-y", "--output", "json"]).success()
}

fn go_on(test: &Context, text: &str, call: Reply) {
    test.script([call, Reply::text("Done.")]);
    test.run(&["-c", "-p", text, "-y"]).success();
}

fn write(path: &str, content: &str) -> Reply {
    Reply::call("write_file", json!({ "path": path, "content": content }))
}

fn replace(path: &str, old: &str, new: &str) -> Reply {
    Reply::bash(&format!("sed -i.bak s/{old}/{new}/ {path} && rm {path}.bak"))
}

/// A command that runs until the file `go` exists.
const UNTIL_GO: &str = "touch started; until [ -e go ]; do sleep 0.01; done";

#[test]
fn undo_and_redo_restore_a_tree_byte_for_byte_with_and_without_git() {
    for git in [false, true] {
        let test = Context::new();
        test.write("a.txt", LINES);
        test.write("src/main.rs", "fn main(  ){ }");
        test.write("old/deep/data.bin", [0, 159, 146, 150]);
        test.write("crlf.txt", "\u{feff}one\r\ntwo\r\n");
        test.sh("mkdir old/empty; touch run.sh; chmod 755 run.sh; chmod 700 old/deep; ln -s a.txt link");
        let test = if git { test.git() } else { test };
        let git_state = || test.sh("find .git -type f -exec cksum {} + 2>/dev/null | sort");
        let before = tree(&test);
        prompt(
            &test,
            "change everything",
            [
                Reply::call("read_file", json!({ "path": "crlf.txt" })),
                Reply::call(
                    "edit_file",
                    json!({ "path": "crlf.txt", "old_string": "two", "new_string": "2" }),
                ),
                write("new/dir/file.txt", "new"),
                replace("a.txt", "two", "TWO"),
                Reply::bash(
                    "rm -r old; mv a.txt b.txt; chmod 600 run.sh; ln -sf b.txt link; ln -s src other",
                ),
                Reply::bash("rustfmt src/main.rs || tr -s ' ' < src/main.rs > tidy && mv tidy src/main.rs"),
                Reply::bash("mkdir -p gen/api; for n in $(seq 50); do echo $n > gen/api/$n.rs; done"),
            ],
        );
        let after = tree(&test);
        let repository = git_state();
        assert!(test.exists("gen/api/50.rs") && test.exists("new/dir/file.txt") && !test.exists("old"));

        test.run(&["undo"]).success().says("change everything").says("restored a.txt");
        assert_eq!(tree(&test), before);
        test.run(&["undo"]).success().says("nothing to undo");
        test.run(&["redo"]).success();
        assert_eq!(tree(&test), after);
        test.run(&["redo"]).success().says("nothing to redo");
        assert_eq!(git_state(), repository);
    }
}

#[test]
fn the_outcome_names_the_files_that_the_prompt_left_changed() {
    let test = Context::new();
    test.write("gone", "");
    let run = prompt(
        &test,
        "work",
        [write("src/a", "a"), Reply::bash("touch b scratch; rm gone"), Reply::bash("rm scratch")],
    );
    assert_eq!(run.json()["changed_files"], json!(["b", "gone", "src/a"]));
}

#[test]
fn the_users_edits_are_kept_in_the_same_file_too() {
    let test = Context::new();
    let file = test.write("a.txt", LINES);
    let between = test.path("between.txt");
    test.respond(move |request| match request.results().len() {
        0 => replace("a.txt", "one", "ONE"),
        1 => {
            fs::write(&between, "mine").unwrap();
            fs::write(&file, fs::read_to_string(&file).unwrap().replace("three", "between")).unwrap();
            Reply::bash("touch made")
        }
        _ => Reply::text("Done."),
    });
    test.run(&["-p", "edit", "-y"]).success();
    test.write("a.txt", test.read("a.txt").replace("five", "afterwards"));

    test.run(&["undo"]).success();

    assert_eq!(test.read("a.txt"), "one\ntwo\nbetween\nfour\nafterwards\n");
    assert!(test.exists("between.txt") && !test.exists("made"));
}

#[test]
fn with_no_sandbox_an_edit_made_while_a_command_ran_is_listed_apart_and_redo_brings_it_back() {
    let test = Context::new();
    test.write("mine.txt", "before");
    test.script([write("tool.txt", ""), Reply::bash(UNTIL_GO), Reply::text("Done.")]);
    let run = test.spawn(&["-p", "wait", "-y", "--sandbox", "off"]);
    wait_until("the command", || test.exists("started"));
    test.write("mine.txt", "during");
    test.write("go", "");
    run.wait().success();

    let report = test.run(&["undo"]).success().stdout;

    let (certain, apart) = report.split_once("while a command ran").expect(&report);
    assert!(certain.contains("tool.txt") && apart.contains("mine.txt"), "{report}");
    test.run(&["redo"]).success();
    assert_eq!(test.read("mine.txt"), "during");
}

#[test]
fn a_conflict_overwrites_nothing_and_names_the_file_and_its_earlier_version() {
    let test = Context::new();
    test.write("a.txt", LINES);
    prompt(
        &test,
        "edit",
        [replace("a.txt", "two", "agent"), write("made.txt", "agent"), write("clean.txt", "")],
    );
    test.write("a.txt", LINES.replace("two", "user"));
    test.write("made.txt", "user");

    let report = test.run(&["undo"]).exits(1).says("conflict").says("a.txt").says("made.txt").stdout;

    assert_eq!([test.read("a.txt"), test.read("made.txt")], [LINES.replace("two", "user"), "user".into()]);
    assert!(!test.exists("clean.txt"));
    assert_eq!(test.read(report.split_whitespace().find(|word| word.ends_with(".copy")).unwrap()), LINES);
}

#[test]
fn a_kill_in_the_middle_of_an_undo_loses_nothing() {
    let test = Context::new();
    for number in 1000..1600 {
        test.write(format!("files/{number}"), LINES);
    }
    prompt(&test, "earlier", [write("earlier.txt", "")]);
    let before = tree(&test);
    prompt(&test, "append", [Reply::bash("for file in files/*; do echo more >> $file; done")]);
    let after = tree(&test);
    for (next, expected) in [("redo", after), ("undo", before)] {
        // On a busy machine the undo may finish before the kill, and is then tried again.
        wait_until("a kill midway", || {
            let undo = test.spawn(&["undo"]);
            wait_until("the first file", || test.read("files/1000") == LINES);
            undo.kill();
            let midway = test.read("files/1599") != LINES;
            if !midway {
                test.run(&["redo"]).success();
            }
            midway
        });
        test.run(&[next]).success();
        assert_eq!(tree(&test), expected, "{next}");
    }
}

#[test]
fn with_no_sandbox_ignored_files_and_refs_come_back_and_dependencies_are_left_in_one_line() {
    let test = Context::new();
    test.write(".gitignore", "*.log\nnode_modules\n");
    test.write("build.log", "old");
    test.write("node_modules/a/index.js", "");
    let test = test.git();
    test.sh("git branch side");
    test.script([Reply::bash("rm -r build.log node_modules; git branch -D side"), Reply::text("Done.")]);
    test.run(&["-p", "work", "--mode", "yolo"]).success();

    let report = test.run(&["undo"]).success().says("restored branch side").says("can be rebuilt").stdout;
    assert!(test.read("build.log") == "old" && !report.contains("index.js"), "{report}");
}

#[test]
fn a_commit_goes_back_unless_the_user_has_built_on_it() {
    let test = Context::new().git();
    let commit =
        || prompt(&test, "commit", [Reply::bash("echo a > a.txt && git add a.txt && git commit -qm work")]);
    let start = test.sh("git rev-parse HEAD");
    commit();
    test.run(&["undo"]).success().says("restored branch").says("restored the index");
    assert_eq!(test.sh("git rev-parse HEAD; git status --porcelain"), start);

    commit();
    test.sh("git commit -q --allow-empty -m mine");
    test.run(&["undo"]).success().says("it has moved since");
    assert_eq!(test.sh("git log -2 --format=%s"), "mine\nwork\n");
}

#[test]
fn an_interrupted_command_is_undone_and_so_is_one_that_a_crash_cut_short() {
    let test = Context::new();
    let start = || {
        test.script([write("tool.txt", ""), Reply::bash(UNTIL_GO)]);
        let run = test.spawn(&["-p", "wait", "-y"]);
        wait_until("the command", || test.exists("started"));
        run
    };
    let run = start();
    run.interrupt();
    run.wait().exits(130);
    test.run(&["undo"]).success();
    assert!(!test.exists("started"));

    let run = start();
    run.kill();
    test.write("mine.txt", "");
    test.run(&["undo"]).success();
    assert!(!test.exists("tool.txt") && !test.exists("started") && test.exists("mine.txt"));
}

#[test]
fn the_model_hears_once_of_an_undo_and_the_cache_prefix_holds() {
    let test = Context::new();
    prompt(&test, "write", [write("made.txt", "")]);
    let earlier = test.last_request();
    test.run(&["undo"]).success();
    go_on(&test, "next", Reply::bash("true"));
    go_on(&test, "again", Reply::bash("true"));

    let notes = test.last_request().user_texts().into_iter().filter(|text| text.contains("ran undo"));
    assert_eq!(notes.map(|note| note.contains("made.txt")).collect::<Vec<_>>(), [true]);
    assert!(test.last_request().extends(&earlier));
}

#[test]
fn rewind_restores_files_that_a_script_changed_the_conversation_or_both() {
    for (scope, files, conversation) in
        [("both", true, true), ("files", true, false), ("conversation", false, true)]
    {
        let test = Context::new();
        test.write("a.txt", LINES);
        prompt(&test, "first task", [replace("a.txt", "one", "1")]);
        go_on(&test, "second task", replace("a.txt", "two", "2"));
        go_on(&test, "third task", write("made.txt", ""));

        test.run(&["-c", "-p", &format!("/rewind 2 {scope}")]).success();

        assert_eq!(
            test.read("a.txt") == LINES.replace("one", "1") && !test.exists("made.txt"),
            files,
            "{scope}"
        );
        go_on(&test, "fourth task", Reply::bash("true"));
        assert!(test.last_request().contains("first task"));
        assert_eq!(!test.last_request().contains("second task"), conversation, "{scope}");
    }
}

#[test]
fn a_fork_can_undo_a_prompt_that_it_inherited() {
    let test = Context::new();
    prompt(&test, "write", [write("made.txt", "")]);
    test.run(&["-c", "-p", "/fork"]).success();
    test.run(&["-c", "-p", "/undo"]).success().says("Undid");
    assert!(!test.exists("made.txt"));
}

#[test]
fn what_parallel_subagents_changed_is_undone_with_the_prompt() {
    let test = Context::new();
    let before = tree(&test);
    test.respond(|request| match (request.purpose(), request.results().len()) {
        ("turn", 0) => Reply::call("agent", json!({ "type": "general", "prompt": "run the command" }))
            .and_call("agent", json!({ "type": "general", "prompt": "write the file" })),
        ("subagent", 0) if request.contains("run the command") => Reply::bash(UNTIL_GO),
        ("subagent", 0) => write("go", ""),
        _ => Reply::text("Done."),
    });
    let run = test.run(&["-p", "split the work", "-y", "--output", "json"]).success();
    assert_eq!(run.json()["changed_files"], json!(["go", "started"]));
    test.run(&["undo"]).success();
    assert_eq!(tree(&test), before);
}

#[test]
fn the_ui_shows_the_diff_and_lets_the_user_keep_a_file_before_undoing() {
    let test = Context::new();
    test.script([
        Reply::bash("echo first | tr a-z A-Z > a.txt; echo second > b.txt"),
        Reply::text("All made."),
    ]);
    let terminal = test.terminal(&["-y", "--sandbox", "off"]);
    terminal.submit("make two files").wait_for_done("All made.");
    terminal.submit("/diff").wait_for("FIRST").send("q");

    terminal.submit("/undo").wait_for("Keep any of these?").send(" ").send("\r").wait_for_done("Undid");
    assert!(test.exists("a.txt") && !test.exists("b.txt"));

    terminal.submit("/redo").wait_for_done("Redid");
    assert_eq!(test.read("b.txt"), "second\n");
}

#[test]
fn in_the_home_directory_nothing_is_scanned_and_file_tools_are_still_undone() {
    let test = Context::new();
    test.write("~/diary.txt", "private words");
    test.script([write("made.txt", ""), Reply::bash("touch other"), Reply::text("Done.")]);
    let home = test.home.to_str().unwrap();
    test.run(&["--cwd", home, "--mode", "yolo", "-p", "work"]).success().says("cannot be undone");

    assert_eq!(test.sh("grep -rl 'private words' ~/.nur || true"), "");
    test.run(&["undo", "--cwd", home]).success();
    assert!(!test.exists("~/made.txt"));
}
