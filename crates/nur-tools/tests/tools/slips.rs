//! Calls as models really make them.

use std::fs;

use serde_json::json;

use crate::seat::Seat;

const TEXT: &[u8] = b"one\ntwo\n\nfour\nfive\n";

#[tokio::test]
async fn other_agents_edits_make_the_same_change() {
    let patch = "*** Begin Patch\n*** Update File: a\n-two\n+2\n*** End Patch";
    let pair = |old, new| json!({"oldText": old, "newText": new});
    for (tool, arguments) in [
        ("Edit", json!({"file_path": "d/a", "old_string": "two", "new_string": 2})),
        ("MultiEdit", json!({"file_path": "d/a", "edits": [pair("two", "zwei"), pair("zwei", "2")]})),
        (
            "replace",
            json!({"file_path": "d/a", "old_string": "two", "new_string": "2", "expected_replacements": 1, "instruction": "Why"}),
        ),
        (
            "str_replace_editor",
            json!({"command": "str_replace", "path": "d/a", "old_str": "two", "new_str": "2"}),
        ),
        (
            "edit_file",
            json!({"path": "d/a", "old_string": "2\ttwo\n3\n4\tfour", "new_string": "2\t2\n3\t\n4\tfour"}),
        ),
        ("edit_file", json!({"path": "d/a", "old_string": "     1→one\n     2→two", "new_string": "one\n2"})),
        ("functions.editFile", json!({"arguments": {"path": "d/a", "old": "two", "new": "2"}})),
        ("tool_call", json!({"name": "Edit", "arguments": {"path": "d/a", "old": "two", "new": "2"}})),
        ("shell", json!({"command": ["apply_patch", patch], "workdir": "d"})),
        (
            "shell",
            json!({"command": ["bash", "-lc", format!("cd d && apply_patch <<'EOF'\n{patch}\nEOF\n")]}),
        ),
        ("Bash", json!({"command": format!("cd d && cat <<EOF | apply_patch\n{patch}\nEOF")})),
        ("exec_command", json!({"cmd": format!("apply_patch '{patch}'"), "workdir": "d"})),
    ] {
        let mut seat = Seat::new(&[("d/a", TEXT)]);
        let said = seat.call(tool, arguments.clone()).await;
        assert_eq!(seat.read("d/a"), b"one\n2\n\nfour\nfive\n", "{tool} {arguments}: {said}");
    }
}

#[tokio::test]
async fn no_argument_is_passed_over_in_silence() {
    let mut seat = Seat::new(&[("a.txt", TEXT), ("b.rs", b"fn two() {}\n"), ("t.tsv", b"1\tred\n2\tblue\n")]);
    for (tool, arguments) in [
        ("str_replace_editor", json!({"command": "view", "path": "a.txt", "view_range": [4, -1]})),
        ("Read", json!({"file_path": "a.txt", "view_range": [1, 2], "colour": "red"})),
        ("str_replace_editor", json!({"command": "view", "path": "."})),
        ("Grep", json!({"pattern": "two", "-B": 1, "-A": 2, "-n": true, "glob": "*.txt"})),
        ("Grep", json!({"pattern": "two", "type": "rust"})),
        ("Grep", json!({"pattern": "o", "output_mode": "count"})),
        ("Grep", json!({"pattern": "o", "head_limit": 2, "offset": 2})),
        ("Grep", json!({"pattern": "two.*four", "multiline": true})),
        ("run_shell_command", json!({"command": "echo hi", "description": "Greets", "env": {"A": "1"}})),
        ("write_file", json!({"path": "c.txt", "content": "x", "dry_run": true})),
        (
            "MultiEdit",
            json!({"path": "a.txt", "edits": [{"old": "one", "new": "1"}, {"old": "zzz", "new": "2"}]}),
        ),
        ("edit_file", json!({"path": "t.tsv", "old_string": "7\tred", "new_string": "7\tpink"})),
        (
            "str_replace_editor",
            json!({"command": "insert", "path": "a.txt", "insert_line": 1, "new_str": "and a half"}),
        ),
        ("Write", json!({"file_path": "p.json", "content": {"name": "shop"}})),
        ("bash", json!({"command": "cat p.json; head -3 a.txt"})),
        (
            "bash",
            json!({"command": "apply_patch <<E\n*** Begin Patch\n*** Delete File: a.txt\n*** End Patch\nE\nls"}),
        ),
        ("update_plan", json!({"explanation": "Why", "plan": [{"step": "Look", "status": "completed"}]})),
        ("reed_file", json!({})),
    ] {
        seat.call(tool, arguments).await;
    }
    insta::assert_snapshot!(seat.finish());
}

#[tokio::test]
async fn a_new_syntax_error_and_a_stray_path_are_pointed_out() {
    let mut seat = Seat::new(&[("sub/a.rs", b"fn a() {\n    let kind = 1;\n}\n")]);
    seat.call("edit_file", json!({"path": "sub/a.rs", "old_string": "kind", "new_string": "type"})).await;
    seat.call("edit_file", json!({"path": "sub/a.rs", "old_string": "fn a", "new_string": "fn b"})).await;
    seat.call(
        "apply_patch",
        json!({"patch": "*** Begin Patch\n*** Update File: sub/a.rs\n*** Move to: sub/b.rs\n*** End Patch"}),
    )
    .await;
    seat.call("bash", json!({"command": "cd sub"})).await;
    seat.call("read_file", json!({"path": "b.rs"})).await;
    seat.call("write_file", json!({"path": "c.json", "content": "{\n  \"a\": 1,\n}\n"})).await;
    insta::assert_snapshot!(seat.finish());
}

#[tokio::test]
async fn an_edit_of_an_installed_package_leaves_the_shared_store_alone() {
    let mut seat = Seat::new(&[
        ("store/a", TEXT),
        ("node_modules/.pnpm/p/other", b""),
        ("lib/site-packages/other", b""),
    ]);
    std::os::unix::fs::symlink(".pnpm/p", seat.path("node_modules/p")).unwrap();
    for path in ["node_modules/p/a", "lib/site-packages/a"] {
        fs::hard_link(seat.path("store/a"), seat.path(path)).unwrap();
        seat.call("edit_file", json!({"path": path, "old_string": "one", "new_string": "1"})).await;
        assert!(seat.read(path).starts_with(b"1\n"));
        assert_eq!(seat.read("store/a"), TEXT);
    }
}
