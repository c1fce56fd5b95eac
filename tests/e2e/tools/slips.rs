//! Other agents' calls, under nur's rules.

use nur_testkit::{Context, Reply};
use serde_json::json;

use super::{assert_has, results};

#[test]
fn a_call_under_another_name_meets_the_rules_of_the_tool_that_it_means() {
    let test = Context::new();
    test.write("locked.txt", "old\n");
    test.write("open.txt", "old\n");
    test.config("[permissions]\ndeny = ['edit_file:locked.txt', 'bash:touch *']\n");
    let patch = |path| {
        Reply::bash(&format!(
            "apply_patch <<'E'\n*** Begin Patch\n*** Update File: {path}\n-old\n+new\n*** End Patch\nE"
        ))
    };
    let [refused @ .., applied, unknown] = results(
        &test,
        [
            Reply::call(
                "MultiEdit",
                json!({"file_path": "locked.txt", "edits": [{"old_string": "old", "new_string": "new"}]}),
            ),
            Reply::call(
                "str_replace_editor",
                json!({"command": "insert", "path": "locked.txt", "insert_line": 0, "new_str": "x"}),
            ),
            Reply::call("run_shell_command", json!({"command": "touch made"})),
            patch("locked.txt"),
            patch("open.txt"),
            Reply::call("web_serch", json!({})),
        ],
    );
    for said in refused {
        assert_has(&said, "Permission denied");
    }
    assert_eq!(applied, "Updated open.txt");
    assert_has(&unknown, "The nearest is `web_search`");
    test.run(&["undo"]).success();
    assert_eq!(test.read("open.txt") + &test.read("locked.txt"), "old\nold\n");
}
