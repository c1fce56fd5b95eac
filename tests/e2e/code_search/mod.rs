//! The code index, by keyword.

mod meaning;

use std::fs;

use nur_testkit::{Context, Reply};
use serde_json::json;

const HEADERS: &str = "use std::io;\n\n\nconst A: u8 = 1;\nconst B: u8 = 2;\n\n/// Reads one line.\nfn parseHttpHeader() {\n    todo\n}\n";

fn project() -> Context {
    let test = Context::new();
    test.write("src/wire.rs", HEADERS);
    test.write("src/garage.py", "def park_automobile():\n    pass\n");
    test.write("src/caller.rs", "fn main() {\n    let http = header(parse);\n    other();\n}\n");
    test
}

fn search(test: &Context, query: &str) -> String {
    test.run(&["index", "search", query]).success().stdout
}

fn code_search(query: &str) -> Reply {
    Reply::call("code_search", json!({ "query": query }))
}

#[test]
fn a_definition_is_found_by_any_spelling_of_its_name() {
    let test = project();
    for query in ["parse_http_header", "where are HTTP headers parsed?", "parseHttpHeader"] {
        assert!(search(&test, query).starts_with("src/wire.rs:7-10\n"), "{query}");
    }
    test.write("notes.txt", "\u{feff}Le caf\u{e9}\r\nest ici\r\n");
    assert_eq!(search(&test, "CAFE"), "notes.txt:1-2\n     1\tLe caf\u{e9}\n     2\test ici\n");
    test.write("long.rs", format!("fn long() {{\n{}    needle\n}}", "    hay\n".repeat(40)));
    assert!(search(&test, "needle").ends_with("    12\t    hay\n    42\t    needle\n"));
    assert!(search(&test, "\"a* OR (zebra").contains("Nothing matches"));
    test.run(&["index", "search", " "]).exits(2).says("empty");
}

#[test]
fn the_tool_is_unlisted_and_sees_each_change_in_the_next_query() {
    let test = project();
    test.script([
        code_search("zebra"),
        Reply::bash("mkdir new && echo 'fn zebra() {}' > new/zoo.rs"),
        code_search("zebra"),
        Reply::bash("echo 'fn koala() {}' > new/zoo.rs && rm src/wire.rs"),
        code_search("zebra koala reads"),
        Reply::call("code_search", json!({"query": "koala automobile", "path": "src"})),
        Reply::text("ok"),
    ]);
    test.run(&["-p", "look", "-y"]).success();
    assert!(!test.last_request().tool_names().contains(&"code_search".into()));
    let results = test.last_request().results();
    assert!(results[0].contains("Nothing matches") && results[2].contains("new/zoo.rs:1-1"), "{results:?}");
    assert_eq!(results[4].trim_end(), "new/zoo.rs:1-1\n     1\tfn koala() {}");
    assert!(results[5].contains("garage.py") && !results[5].contains("zoo.rs"));
}

#[test]
fn ignored_denied_secret_and_linked_files_are_neither_stored_nor_shown() {
    let test = project().git();
    test.write(".gitignore", "/built\n");
    for file in ["built/hush.js", "private/hush.rs", "hush/.env", "hush.pem", "~/outside.rs", "later/hush.rs"]
    {
        test.write(file, "canary");
    }
    test.sh("ln -s ~/outside.rs hush.rs && ln -s hush/.env hush.txt && mkfifo hush.pipe");
    test.config("[permissions]\ndeny = ['read_file:private/*']");
    assert_eq!(search(&test, "canary"), "later/hush.rs:1-1\n     1\tcanary\n");
    test.config("[permissions]\ndeny = ['read_file:private/*', 'read_file:later/*']");
    assert!(search(&test, "canary").contains("Nothing matches"));
    assert_eq!(test.sh("grep -rlE 'hush|canary' ~/.nur/index || true"), "");
}

#[test]
fn ignore_rules_from_outside_the_project_hide_nothing() {
    let test = project();
    test.write("lib/bird.rb", "canary");
    for file in ["../.gitignore", "../.ignore", "~/.config/git/ignore"] {
        test.write(file, "*.rb\n");
    }
    assert!(search(&test, "canary").starts_with("lib/bird.rb"));
}

#[test]
fn a_damaged_index_rebuilds_itself() {
    let test = project();
    let expected = search(&test, "automobile");
    for damage in ["truncate -s 50", "truncate -s 0", "sed -i.bak s/garage/garbage/", "rm"] {
        test.sh(&format!("LC_ALL=C {damage} ~/.nur/index/*/*.words"));
        assert_eq!(search(&test, "automobile"), expected, "{damage}");
    }
}

#[test]
fn processes_share_an_index_and_edits_do_not_pile_up_in_it() {
    let test = project();
    for round in 0..12 {
        test.write(format!("round{round}.rs"), format!("fn zebra{round}() {{}}"));
        let searches =
            [(); 3].map(|()| test.spawn(&["index", "search", &format!("zebra{round}"), "--limit", "99"]));
        for found in searches.map(|search| search.wait().success().stdout) {
            assert!(
                found.starts_with(&format!("round{round}.rs")) && found.matches("zebra").count() == round + 1,
                "{found}"
            );
        }
    }
    let store = fs::read_dir(test.path("~/.nur/index")).unwrap().next().unwrap().unwrap().path();
    assert!(fs::read_dir(store).unwrap().count() <= 11);
}

#[test]
fn status_builds_nothing_and_clear_keeps_the_setting() {
    let test = project();
    test.run(&["index", "status"]).success().says("No index is built");
    assert!(!test.exists("~/.nur/index"));
    for command in [&["index", "clear"][..], &["-p", "/indexing clear"], &["-p", "/indexing Delete"]] {
        test.run(&["index"]).success().says(" kB");
        test.run(command).success().says("Deleted");
        test.run(&["-p", "/indexing"]).success().says("by keyword").says("No index is built");
    }
    test.run(&["index", "--cwd", test.home.to_str().unwrap()]).exits(2).says("home directory");
}

#[test]
fn off_lasts_and_builds_nothing() {
    let test = project();
    test.run(&["-p", "/indexing off"]).success();
    test.run(&["index"]).exits(2).says("config.toml");
    test.run(&["index", "search", "header"]).exits(2);
    test.script([code_search("header"), Reply::text("ok")]);
    test.run(&["-p", "look"]).success();
    assert!(test.last_request().last_result().contains("Use grep") && !test.exists("~/.nur/index"));

    assert!(test.read(".nur/config.toml").contains("indexing = false"));
    test.run(&["-p", "/indexing on"]).success().says("Indexing is on");
    assert!(test.read(".nur/config.toml").contains("indexing = true"));
}
