use nur_testkit::{Context, Reply};
use serde_json::json;

use super::{assert_has, result, results};

fn project() -> Context {
    let test = Context::new().git();
    test.write(".gitignore", "target/\n");
    test.write(".env", "needle=hunter2hunter2\n");
    test.write(".ci/run", "needle\r\n");
    test.write("blob", "needle\0");
    test.write("src/a.rs", "one\nNeedle(\nthree\n");
    test.write("src/deep/b.rs", "needle\n");
    test.write("target/c.rs", "needle\n");
    test
}

#[test]
fn grep_skips_ignored_binary_and_secret_files() {
    let grep = |arguments| Reply::call("grep", arguments);
    let [all, narrow, files, ignored, literal, none] = results(
        &project(),
        [
            grep(json!({"pattern": "needle(=.*)?$"})),
            grep(json!({"pattern": "needle", "glob": "src/*.rs", "ignore_case": true, "context": 1})),
            grep(json!({"pattern": "eedle", "glob": "*.rs", "files_only": true})),
            grep(json!({"pattern": "needle", "path": "target"})),
            grep(json!({"pattern": "Needle("})),
            grep(json!({"pattern": "hunter"})),
        ],
    );
    assert_eq!(all, ".ci/run\n1:needle\n\nsrc/deep/b.rs\n1:needle\n");
    assert_eq!(narrow, "src/a.rs\n1-one\n2:Needle(\n3-three\n");
    assert_eq!(files, "src/a.rs\nsrc/deep/b.rs\n");
    assert_eq!(ignored, "target/c.rs\n1:needle\n");
    assert!(literal.contains("src/a.rs\n2:") && literal.contains("plain text"), "{literal}");
    assert_has(&none, "No matches");
}

#[test]
fn a_match_in_a_minified_file_shows_only_its_surroundings() {
    let test = Context::new();
    test.write("min.js", format!("{0}needle{0}", "語".repeat(9_000)));
    let said = result(&test, "grep", json!({"pattern": "needle"}));
    assert!(said.contains("語needle語") && said.len() < 500, "{said}");
}

#[test]
fn the_installed_ripgrep_is_used_on_request_and_obeys_the_same_rules() {
    let test = project().env("USE_BUILTIN_RIPGREP", "0");
    let records = |name: &str| {
        let data =
            json!({"path": {"text": test.path(name)}, "lines": {"text": "from rg\n"}, "line_number": 7});
        ["begin", "match", "end"].map(|kind| format!("{}\n", json!({"type": kind, "data": data}))).concat()
    };
    test.write("bin/rg", format!("#!/bin/sh\ncat <<'END'\n{}{}END\n", records(".env"), records("src/a.rs")));
    test.sh("chmod +x bin/rg");
    let path = format!("{}:/usr/bin:/bin", test.path("bin").display());
    assert_eq!(result(&test.env("PATH", path), "grep", json!({"pattern": "x"})), "src/a.rs\n7:from rg\n");
}

#[test]
fn glob_and_list_dir_show_sorted_names() {
    let [anywhere, one_level, listing, deep] = results(
        &project(),
        [
            Reply::call("glob", json!({"pattern": "*.rs"})),
            Reply::call("glob", json!({"pattern": "src/*.{rs,py}"})),
            Reply::call("list_dir", json!({})),
            Reply::call("list_dir", json!({"path": "src", "depth": 2})),
        ],
    );
    assert_eq!(anywhere, "src/a.rs\nsrc/deep/b.rs\n");
    assert_eq!(one_level, "src/a.rs\n");
    assert_has(&listing, "blob\nsrc/\ntarget/\n");
    assert_eq!(deep, "a.rs\ndeep/\ndeep/b.rs\n");
}

#[test]
fn a_filter_may_list_several_globs() {
    let test = Context::new();
    for name in ["a.py", "b.ts", "c.rs", "d.go"] {
        test.write(name, "needle\n");
    }
    let [found] = results(
        &test,
        [Reply::call("grep", json!({"pattern": "needle", "glob": "*.py, *.{ts,go}", "files_only": true}))],
    );
    assert_eq!(found.lines().collect::<Vec<_>>(), ["a.py", "b.ts", "d.go"]);
}

#[test]
fn a_long_line_is_not_cut_in_the_middle_of_a_secret() {
    const KEY: &str = "Zq81xLpT7vB2mN4kR9sW3yH6cD0fG5jA";
    let test = Context::new();
    test.write(".env", format!("API_KEY={KEY}"));
    test.write("log", format!("hit {}", format!("{KEY},").repeat(3000)));
    let calls =
        [Reply::call("grep", json!({"pattern": "hit"})), Reply::call("read_file", json!({"path": "log"}))];
    for shown in results(&test, calls) {
        assert!(shown.contains("[masked]") && !shown.contains("Zq"), "{shown}");
    }
}

#[test]
fn a_glob_that_leads_out_of_the_project_needs_approval() {
    let test = project();
    test.write(test.project.parent().unwrap().join("outside.txt"), "");
    test.script([Reply::call("glob", json!({"pattern": "../*.txt"})), Reply::text("done")]);
    test.run(&["-p", "go"]);
    assert!(!test.last_request().last_result().contains("outside.txt"));
}
