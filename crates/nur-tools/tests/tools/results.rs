//! What the model reads, word for word. Each snapshot is a series of calls and their results.

use serde_json::json;

use crate::seat::Seat;

#[tokio::test]
async fn reading() {
    let mut seat =
        Seat::new(&[("notes.txt", b"one\ntwo\nthree\n"), ("empty", b""), ("blob", b"\x7fELF\0\0")]);
    for arguments in [
        json!({"path": "notes.txt"}),
        json!({"file_path": "notes.txt", "offset": "2", "limit": 1}),
        json!({"path": "notes.txt", "offset": 9}),
        json!({"path": "note.txt"}),
        json!({"path": "empty"}),
        json!({"path": "blob"}),
        json!({"path": "."}),
        json!({}),
    ] {
        seat.call("read_file", arguments).await;
    }
    insta::assert_snapshot!(seat.finish());
}

#[tokio::test]
async fn changing() {
    let mut seat = Seat::new(&[("a.txt", b"red\ngreen\nred\n"), ("old.txt", b"bye\n")]);
    seat.call("write_file", json!({"path": "a.txt", "content": "x"})).await;
    seat.call("write_file", json!({"path": "sub/b.txt", "content": "x\ny\n"})).await;
    for (old, new) in [("red", "blue"), ("greem", "blue"), ("green", "green"), ("green", "blue")] {
        seat.call("edit_file", json!({"path": "a.txt", "old_string": old, "new_string": new})).await;
    }
    for body in [
        "*** Update File: a.txt\n-blue\n+pink\n*** Delete File: old.txt\n*** Add File: c.txt\n+new",
        "*** Update File: a.txt\n-mauve\n+pink",
        "nonsense",
    ] {
        seat.call("apply_patch", json!({"patch": format!("*** Begin Patch\n{body}\n*** End Patch")})).await;
    }
    seat.call("todo_write", json!({"todos": [{"content": "Look", "status": "done"}, "Mend"]})).await;
    insta::assert_snapshot!(seat.finish());
}

#[tokio::test]
async fn searching() {
    let mut seat = Seat::new(&[
        ("src/a.rs", b"fn one() {}\n// two\nfn three() {}\n"),
        ("src/b.py", b"def one():\n    pass\n"),
        ("out/c.rs", b"fn one() {}\n"),
        (".ignore", b"out\n"),
    ]);
    for arguments in [
        json!({"pattern": "one|three"}),
        json!({"pattern": "two", "context": 1}),
        json!({"pattern": "ONE", "ignore_case": true, "files_only": true}),
        json!({"pattern": "one(", "glob": "*.py"}),
        json!({"pattern": "four"}),
    ] {
        seat.call("grep", arguments).await;
    }
    seat.call("glob", json!({"pattern": "*.rs"})).await;
    seat.call("glob", json!({"pattern": "*.go"})).await;
    seat.call("list_dir", json!({"depth": 2})).await;
    insta::assert_snapshot!(seat.finish());
}

#[tokio::test]
async fn running() {
    let mut seat = Seat::new(&[("sub/a", b"")]);
    for command in ["echo hello", "true", "echo bad >&2; exit 3", "cd sub", "ls", "cd .."] {
        seat.call("bash", json!({ "command": command })).await;
    }
    seat.call("bash", json!({"command": "sleep 60", "timeout_ms": 50})).await;
    seat.call("bash", json!({"command": "sleep 60", "background": true})).await;
    seat.call("job", json!({"id": 1, "action": "stop"})).await;
    seat.call("job", json!({"id": 7, "action": "read"})).await;
    insta::assert_snapshot!(seat.finish());
}
