use proptest::{prelude::*, test_runner::RngSeed};

use super::*;

fn edit(file: &str, old: &str, new: &str) -> Result<String, String> {
    replace(file.as_bytes(), old, new, false).map(|replaced| String::from_utf8(replaced.content).unwrap())
}

fn patch(file: &str, hunks: &str) -> Result<String, String> {
    let sections = parse_patch(&format!("*** Begin Patch\n*** Update File: f\n{hunks}\n*** End Patch"))?;
    let Action::Update { hunks, .. } = &sections[0].action else { panic!("not an update") };
    apply_hunks(file.as_bytes(), hunks).map(|content| String::from_utf8(content).unwrap())
}

#[test]
fn edits_keep_the_files_own_style() {
    for (file, old, new, expected) in [
        ("a\r\nb\r\n", "a", "a\nx", "a\r\nx\r\nb\r\n"),
        ("a\r\nb", "b", "b\nc", "a\r\nb\r\nc"),
        ("a\r\nb\nc\r\nd\n", "a\nb\nc\n", "a\nB\nc\n", "a\r\nB\nc\r\nd\n"),
        ("a\r\nb\r\n", "\nb", "", "a\r\n"),
        ("a\r\nb\r\n", "a\r\n", "a\n", "a\nb\r\n"),
        ("a\nb\n", "a\r\nb", "a\r\nc", "a\nc\n"),
        ("\u{feff}a\n", "\u{feff}a", "\u{feff}b", "\u{feff}b\n"),
        (
            "\tif x {\n\t\ty\n\t}\n",
            "    if x {\n        y",
            "    if x {\n        y\n        z",
            "\tif x {\n\t\ty\n\t\tz\n\t}\n",
        ),
        ("\tif x {\n\t\ty\n\t}\n", "if x {\n    y\n  }", "if w {\n    z\n  }", "\tif w {\n\t\tz\n\t}\n"),
        ("    if x:\n        y\n", "if x:\n    y", "w\nif x:\n    z", "    w\n    if x:\n        z\n"),
        ("    y\n", "\ty", "\tif x:\n\t\ty", "    if x:\n        y\n"),
        ("“a”  \nb \n“c” \n", "\"a\"\nb", "\"a\"\nB", "“a”  \nB \n“c” \n"),
        ("a\n  \nb\n", "a\n\nb\n", "a\n", "a\n"),
        ("cost: $1 (a|b)", "$1 (a|b)", "$0\\1", "cost: $0\\1"),
        ("“x” \"x\"", "\"x\"", "y", "“x” y"),
    ] {
        assert_eq!(edit(file, old, new).as_deref(), Ok(expected), "{file:?} {old:?}");
    }
}

#[test]
fn doubtful_edits_are_refused_with_the_reason() {
    for (file, old, expected) in [
        ("x\ny\nx\n", "x", "2 places (lines 1, 3)"),
        ("aaa", "aa", "2 places"),
        ("\tx\n\t\tx\n", "  x", "2 places"),
        ("foobar\n", "foo ", "not found"),
        ("if a:\n  b\n  c\nd\n", "if a:\n  b\nc", "3\t··c"),
        ("one\n\tlet total = 1; \n", "let totl = 1;", "2\t→let total = 1;·"),
        ("abc", "", "empty"),
        ("abc", "xyz", "Nothing in the file"),
    ] {
        let error = edit(file, old, "new").unwrap_err();
        assert!(error.contains(expected), "{old:?}: {error}");
    }
}

#[test]
fn patches_apply_in_order_and_in_the_files_style() {
    for (file, hunks, expected) in [
        ("a\r\nb\r\nc", "@@\n b\n-c\n+d\n+e", "a\r\nb\r\nd\r\ne"),
        ("f\n x\ng\n x\n", "@@ g\n- x\n+ y", "f\n x\ng\n y\n"),
        ("x\nx\n", "@@\n-x\n+1\n@@\n-x\n+2", "1\n2\n"),
        ("x\nx\n", "-x\n+y\n*** End of File", "x\ny\n"),
        ("a\n\nb\n", "@@ -1,3 +1,3 @@\n a\n\n-b\n+c\n", "a\n\nc\n"),
        ("a\nb\n", "@@ a\n+new", "a\nnew\nb\n"),
        ("a\n", "+b", "a\nb\n"),
        ("", "+b", "b\n"),
        ("ba\na\n", "-a", "ba\n"),
        ("f {\n\tx\n}\n", " f {\n-    x\n+    y\n }", "f {\n\ty\n}\n"),
    ] {
        assert_eq!(patch(file, hunks).as_deref(), Ok(expected), "{hunks:?}");
    }
    for (hunks, expected) in [("-x\n+y", "more than one"), ("-z", "hunk 1 was not found"), ("x", "Line 3")] {
        assert!(patch("x\nx\n", hunks).unwrap_err().contains(expected), "{hunks:?}");
    }
}

fn messy_bytes() -> impl Strategy<Value = Vec<u8>> {
    const PIECES: &[&[u8]] =
        &[b"\n", b"\r\n", b"\r", b" ", b"\t", b"a", b"\x99", b"\xff", "“".as_bytes(), "語".as_bytes()];
    prop::collection::vec(prop::sample::select(PIECES), 0..30).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 128, rng_seed: RngSeed::Fixed(7), ..ProptestConfig::default() })]

    #[test]
    fn an_edit_changes_no_byte_outside_its_span(
        before in messy_bytes(),
        after in messy_bytes(),
        middle in "[b\"\t\n ]{0,12}",
        new in "[c\t\n é]{0,12}",
        (bom, crlf, curly, tabs) in any::<(bool, bool, bool, bool)>(),
    ) {
        let old = format!("<{middle}>");
        let mut span = old.clone();
        for (wanted, from, to) in [(curly, "\"", "”"), (tabs, "\n ", "\n\t"), (crlf, "\n", "\r\n")] {
            span = if wanted { span.replace(from, to) } else { span };
        }
        let head = [if bom { BOM.as_bytes() } else { b"" }, &before].concat();
        let file = [&head, span.as_bytes(), &after].concat();
        match replace(&file, &old, &new, false) {
            Ok(Replaced { content, .. }) => {
                let written = content.strip_prefix(&head[..]).and_then(|rest| rest.strip_suffix(&after[..])).unwrap();
                let visible = |text: &str| text.split_whitespace().collect::<String>();
                prop_assert_eq!(visible(str::from_utf8(written).unwrap()), visible(&new));
            }
            Err(error) => prop_assert!(tabs, "{error}"),
        }
    }

    #[test]
    fn no_edit_or_patch_panics(file in messy_bytes(), old in "[a\"\t\r\n 語]{0,5}", new in "[a\t\r\n ]{0,5}", all: bool, hunks in "([-+ @語]@?[a\t ]{0,2}\n){0,5}") {
        let _ = replace(&file, &old, &new, all);
        let sections = parse_patch(&format!("*** Begin Patch\n*** Update File: f\n{hunks}*** End Patch"));
        if let Ok([Section { action: Action::Update { hunks, .. }, .. }]) = sections.as_deref() {
            let _ = apply_hunks(&file, hunks);
        }
    }
}
