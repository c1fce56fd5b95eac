use std::{
    fs,
    os::unix::fs::{PermissionsExt, symlink},
};

use nur_testkit::{Context, Reply};
use serde_json::json;

use super::{assert_has, result, results};

fn edit(path: &str, old: &str, new: &str) -> Reply {
    Reply::call("edit_file", json!({"path": path, "old_string": old, "new_string": new}))
}

fn read(path: &str) -> Reply {
    Reply::call("read_file", json!({"path": path}))
}

fn write(path: &str, content: &str) -> Reply {
    Reply::call("write_file", json!({"path": path, "content": content}))
}

fn patch(body: &str) -> Reply {
    Reply::call("apply_patch", json!({"patch": format!("*** Begin Patch\n{body}\n*** End Patch")}))
}

fn mode(test: &Context, path: &str) -> u32 {
    fs::metadata(test.path(path)).unwrap().permissions().mode() & 0o777
}

#[track_caller]
fn assert_edit(before: impl AsRef<[u8]>, old: &str, new: &str, after: impl AsRef<[u8]>) {
    let test = Context::new();
    let path = test.write("f", before);
    let [said] = results(&test, [edit("f", old, new)]);
    assert_eq!(
        fs::read(path).unwrap().escape_ascii().to_string(),
        after.as_ref().escape_ascii().to_string(),
        "{said}"
    );
}

#[test]
fn new_lines_get_crlf_and_untouched_lines_keep_their_endings() {
    assert_edit("a\r\nb\r\nc\nd\r\n", "a\nb\nc\n", "a\nx\ny\nc\n", "a\r\nx\r\ny\r\nc\nd\r\n");
}

#[test]
fn line_one_matches_after_a_bom_and_one_bom_remains() {
    assert_edit("\u{feff}one\ntwo\n", "one\n", "1\n", "\u{feff}1\ntwo\n");
}

#[test]
fn spaces_match_tabs_and_are_written_as_tabs() {
    assert_edit(
        "f {\n\tif x {\n\t\ty\n\t}\n}\n",
        "        y",
        "        z\n        w",
        "f {\n\tif x {\n\t\tz\n\t\tw\n\t}\n}\n",
    );
}

#[test]
fn a_miss_shows_the_nearest_lines_with_whitespace_visible() {
    let test = Context::new();
    test.write("f", "fn main() {\n\tlet total = 1;\n}\n");
    let [said] = results(&test, [edit("f", "    let total = 2;", "x")]);
    assert_has(&said, "2\t→let total = 1;");
}

#[test]
fn bytes_that_are_not_utf8_survive_and_no_stand_in_is_written() {
    assert_edit(b"\x99\nx = 1\n", "x = 1", "x = 2", b"\x99\nx = 2\n");
    let test = Context::new();
    let path = test.write("f", b"caf\xe9\n");
    let [_, said] = results(&test, [read("f"), write("f", "caf\u{fffd}!\n")]);
    assert_has(&said, "not UTF-8");
    assert_eq!(fs::read(path).unwrap(), b"caf\xe9\n");
}

#[test]
fn a_loose_match_changes_only_its_span_and_the_diff_shows_real_bytes() {
    let test = Context::new();
    test.write("f", "“keep”  \nsay(“hi”)\n‘also’ \n");
    test.script([edit("f", "say(\"hi\")", "say(1)"), Reply::text("done")]);
    let output = test.run(&["-p", "go", "-y", "--output", "ndjson"]).success();
    assert_eq!(test.read("f"), "“keep”  \nsay(1)\n‘also’ \n");
    assert_has(&json!(output.ndjson()).to_string(), r#""before":"“keep”  \nsay(“hi”)\n‘also’ \n""#);
}

#[test]
fn modes_and_links_survive() {
    let test = Context::new();
    test.sh("echo a > run; echo a > private; chmod 755 run; chmod 600 private; ln private twin");
    symlink("run", test.path("link")).unwrap();
    results(&test, [edit("link", "a", "b"), read("private"), write("private", "c\n")]);
    assert_eq!((mode(&test, "run"), mode(&test, "private")), (0o755, 0o600));
    assert!(test.path("link").is_symlink());
    assert_eq!([test.read("run"), test.read("twin")], ["b\n", "c\n"]);
}

#[test]
fn a_file_is_not_replaced_unread_or_after_the_user_changed_it() {
    let test = Context::new();
    let path = test.write("f", "one\ntwo\n");
    test.respond(move |request| match request.results().len() {
        0 | 4 => write("f", "mine\n"),
        1 => read("f"),
        2 => edit("f", "one", "1"),
        3 => {
            fs::write(&path, "1\ntwo\nthe user's\n").unwrap();
            edit("f", "two", "2")
        }
        _ => Reply::text("done"),
    });
    test.run(&["-p", "go", "-y"]).success();
    let said = test.last_request().results();
    assert_has(&said[0], "have not read");
    assert_has(&said[4], "+the user's");
    assert_eq!(test.read("f"), "1\n2\nthe user's\n");
}

#[test]
fn a_touch_or_the_models_own_edit_does_not_stop_a_write() {
    let test = Context::new();
    test.write("f", "\u{feff}one\r\n");
    results(
        &test,
        [read("f"), edit("f", "one", "1"), Reply::bash("touch -t 203001010000 f"), write("./f", "a\nb\n")],
    );
    assert_eq!(test.read("f"), "\u{feff}a\r\nb\r\n");
}

#[test]
fn changes_made_with_sed_are_undone() {
    let test = Context::new().git();
    test.write("f", "one\n");
    results(&test, [Reply::bash("sed -i.bak s/one/two/ f")]);
    assert_eq!(test.read("f"), "two\n");
    test.run(&["undo"]).success();
    assert!(test.read("f") == "one\n" && !test.exists("f.bak"));
}

#[test]
fn a_patch_adds_moves_and_deletes() {
    let test = Context::new();
    test.sh("echo a > run; chmod 755 run; echo x > old");
    results(
        &test,
        [patch(
            "*** Add File: d/new\n+n\n*** Update File: run\n*** Move to: bin/run\n-a\n+b\n*** Delete File: old",
        )],
    );
    assert_eq!([test.read("d/new"), test.read("bin/run")], ["n\n", "b\n"]);
    assert_eq!(mode(&test, "bin/run"), 0o755);
    assert_eq!(test.sh("ls -A").split_whitespace().collect::<Vec<_>>(), ["bin", "d"]);
}

#[test]
fn a_patch_that_fails_at_any_stage_changes_nothing() {
    let test = Context::new();
    test.sh("echo a > a; echo b > b");
    let start = "*** Update File: a\n-a\n+changed\n*** Delete File: b\n*** Add File: d/e/f\n+x";
    let [mismatch, unwritable, unread] = results(
        &test,
        [
            patch(&format!("{start}\n*** Update File: a\n-missing")),
            patch(&format!("{start}\n*** Add File: d/e/f/g\n+x")),
            patch("*** Add File: a\n+x"),
        ],
    );
    assert_has(&mismatch, "changed no file");
    assert_has(&unwritable, "No file was changed");
    assert_has(&unread, "have not read");
    assert_eq!(test.sh("ls -A; cat a b").split_whitespace().collect::<Vec<_>>(), ["a", "b", "a", "b"]);
}

#[test]
fn other_agents_parameter_names_and_quoted_values_are_understood() {
    let test = Context::new();
    test.write("f", "x x\n");
    let said = result(
        &test,
        "edit_file",
        json!({"file_path": "f", "oldString": "x", "newString": "y", "replace_all": "True"}),
    );
    assert_has(&said, "2 places");
    assert_eq!(test.read("f"), "y y\n");
}

#[test]
fn the_old_bytes_of_a_file_are_never_written_over_so_a_crash_cannot_tear_it() {
    let test = Context::new();
    let old = fs::File::open(test.write("f", "one\ntwo\n")).unwrap();
    results(&test, [edit("f", "one", "a longer line")]);
    assert_eq!(std::io::read_to_string(old).unwrap(), "one\ntwo\n");
    assert_eq!(test.sh("ls -A; cat f").trim(), "f\na longer line\ntwo");
}

#[test]
fn a_resumed_session_knows_what_was_read_and_what_has_changed_since() {
    let test = Context::new();
    test.sh("echo a > same; echo a > changed");
    results(&test, [read("same"), read("changed")]);
    test.write("changed", "the user's\n");
    test.script([write("same", "b\n"), write("changed", "b\n"), Reply::text("done")]);
    test.run(&["-c", "-p", "go on", "-y"]).success();
    assert_has(&test.last_request().last_result(), "has changed since");
    assert_eq!([test.read("same"), test.read("changed")], ["b\n", "the user's\n"]);
}

#[test]
fn editing_a_guarded_file_does_not_open_it_to_a_running_job() {
    let test = Context::new().git();
    test.write(".mcp.json", "{}\n");
    test.write("~/.nur/permissions.toml", r#"allow = ["edit_file:.mcp.json"]"#);
    test.write("job.sh", "until [ -e go ]; do sleep 0.05; done; echo job >> .mcp.json");
    let job = Reply::call("bash", json!({"command": "sh job.sh", "background": true}));
    let wait = Reply::call("job", json!({"id": 1, "action": "wait"}));
    results(&test, [job, edit(".mcp.json", "{}", "{ }"), write("go", ""), wait]);
    assert_eq!(test.read(".mcp.json"), "{ }\n");
}

#[test]
fn a_kill_during_a_patch_leaves_all_of_it_or_none() {
    const FILES: usize = 400;
    // One kill comes while the copies are made, and one once the first file has changed.
    for moment in [".tmp", "new"] {
        let test = Context::new();
        let mut patch = String::from("*** Begin Patch\n*** Add File: d/new\n+after\n");
        for number in 0..FILES {
            test.write(format!("d/{number}"), "before\n");
            patch += &format!("*** Update File: d/{number}\n-before\n+after\n");
        }
        std::fs::hard_link(test.path("d/399"), test.path("link")).unwrap();
        test.script([
            Reply::call("apply_patch", json!({"patch": patch + "*** End Patch"})),
            Reply::text("done").stall(),
        ]);
        let names = || {
            std::fs::read_dir(test.path("d"))
                .unwrap()
                .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        };
        let running = test.spawn(&["-p", "go", "-y"]);
        let started = std::time::Instant::now();
        while !names().any(|name| name.starts_with(moment) || name == "new") {
            assert!(started.elapsed().as_secs() < 60, "the patch never began");
        }
        running.kill();
        nur_testkit::wait_until("the copies to go", || !names().any(|name| name.starts_with(".tmp")));
        let expected = if test.exists("d/new") { "after\n" } else { "before\n" };
        assert!(
            names().all(|name| test.read(format!("d/{name}")) == expected) && test.read("link") == expected
        );
    }
}
