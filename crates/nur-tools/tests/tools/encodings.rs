use serde_json::{Value, json};

use crate::seat::Seat;

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes).collect()
}

fn edit(old: &str, new: &str, encoding: &str) -> Value {
    json!({"path": "a", "old_string": old, "new_string": new, "encoding": encoding})
}

#[tokio::test]
async fn utf16_is_read_edited_patched_moved_and_rewritten_as_itself() {
    for bytes in [u16::to_le_bytes, u16::to_be_bytes] {
        let mut seat = Seat::new(&[("a", &utf16("\u{feff}one 🙂\r\ntwo\r\n", bytes))]);
        assert_eq!(seat.call("read_file", json!({"path": "a"})).await, "1\tone 🙂\n2\ttwo");
        seat.call("edit_file", edit("two", "deux\né", "")).await;
        let patch = "*** Begin Patch\n*** Update File: a\n-deux\n+2\n*** Update File: a\n*** Move to: b\n-é\n+3\n*** End Patch";
        seat.call("apply_patch", json!({ "patch": patch })).await;
        assert_eq!(seat.read("b"), utf16("\u{feff}one 🙂\r\n2\r\n3\r\n", bytes));
        seat.call("read_file", json!({"path": "b"})).await;
        seat.call("write_file", json!({"path": "b", "content": "new\n"})).await;
        assert_eq!(seat.read("b"), utf16("\u{feff}new\r\n", bytes));
        seat.call("write_file", json!({"path": "b", "content": "new\n", "encoding": "utf8"})).await;
        assert_eq!(seat.read("b"), b"new\r\n");
    }
}

#[tokio::test]
async fn another_encoding_is_named_and_never_mixed() {
    // The first character has a second spelling, and the last ends in the byte of a backslash.
    let before = b"// \x87\x90\x95\\\nint n = 1;\n";
    let mut seat = Seat::new(&[("a", before), ("plain", "é".as_bytes())]);
    seat.call("read_file", json!({"path": "a"})).await;
    seat.call("read_file", json!({"path": "a", "encoding": "cp932"})).await;
    for (tool, arguments) in [
        ("edit_file", edit("1;", "2; // 個", "")),
        ("edit_file", edit("1;", "2; // 個", "utf-8")),
        ("edit_file", edit("1;", "2; // 🙂", "shift_jis")),
        ("edit_file", edit("\\", "/", "")),
        ("edit_file", edit("1;", "2;", "klingon")),
        ("edit_file", json!({"path": "plain", "old_string": "Ã©", "new_string": "à", "encoding": "latin-1"})),
        ("write_file", json!({"path": "a", "content": "int n;\n"})),
        ("write_file", json!({"path": "a", "content": "// \u{fffd}\n", "encoding": "utf-8"})),
        ("write_file", json!({"path": "a", "content": "é", "append": true})),
        ("apply_patch", json!({"patch": "*** Begin Patch\n*** Update File: a\n+é\n*** End Patch"})),
    ] {
        assert!(seat.call(tool, arguments).await.starts_with("error: "));
        assert_eq!(seat.read("a"), before);
    }
    seat.call("edit_file", edit("int", "long", "")).await;
    seat.call("edit_file", edit("1;", "2; // 個", "Shift-JIS")).await;
    assert_eq!(seat.read("a"), b"// \x87\x90\x95\\\nlong n = 2; // \x8c\xc2\n");
    insta::assert_snapshot!(seat.finish());
}

#[tokio::test]
async fn a_refused_read_is_no_read() {
    let mut seat = Seat::new(&[
        ("blob", b"\0\x01"),
        ("a.png", b"\x89PNG\r\n\x1a\n"),
        ("a.pdf", b"%PDF-1.4"),
        ("short", b"a\n"),
    ]);
    for (path, offset) in [("blob", 1), ("a.png", 1), ("a.pdf", 1), ("short", 9)] {
        seat.call("read_file", json!({"path": path, "offset": offset})).await;
        assert!(
            seat.call("write_file", json!({"path": path, "content": "x"})).await.contains("have not read it"),
            "{path}"
        );
    }
}
