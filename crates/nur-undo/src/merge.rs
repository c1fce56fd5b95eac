//! The three-way merge of one file's text.

use crate::entry::count_lines;

/// The text that has both sides' changes to `base`. `None` if they touch the same or adjacent lines,
/// or if both changed a binary file.
pub fn merge(base: &[u8], ours: &[u8], theirs: &[u8]) -> Option<Vec<u8>> {
    if ours == base {
        Some(theirs.into())
    } else if theirs == base || theirs == ours {
        Some(ours.into())
    } else if [base, ours, theirs].iter().any(|bytes| count_lines(bytes).is_none()) {
        None
    } else {
        diffy::merge_bytes(base, ours, theirs).ok()
    }
}

#[cfg(test)]
mod tests {
    use super::merge;

    #[test]
    fn later_edits_are_kept_unless_they_touch_the_same_lines() {
        let cases = [
            ("a\nb\nc\n", "A\nb\nc\n", "A\nb\nC\n", Some("a\nb\nC\n")),
            ("a\r\nb\r\nc", "A\r\nb\r\nc", "A\r\nb\r\nC", Some("a\r\nb\r\nC")),
            ("a\nb\nc\n", "new\na\nb\nc\n", "new\na\nb\nc\nmine\n", Some("a\nb\nc\nmine\n")),
            ("a\nb\nc\n", "A\nb\nc\n", "a\nb\nC\n", Some("a\nb\nC\n")),
            ("a\nb\nc\n", "A\nb\nc\n", "mine\nb\nc\n", None),
            ("a\n\0\nc\n", "A\n\0\nc\n", "A\n\0\nC\n", None),
        ];
        for (before, after, now, expected) in cases {
            let merged = merge(after.as_bytes(), now.as_bytes(), before.as_bytes());
            assert_eq!(merged.as_deref(), expected.map(str::as_bytes), "{now:?}");
        }
    }
}
