//! Searching a text as a terminal shows it, since an escape code may stand inside a secret or its name.

use std::ops::Range;

/// Where in `text` the spans are that `find` gives for it without its escape codes. None may be empty.
pub(crate) fn find_as_shown(text: &str, find: impl FnOnce(&str) -> Vec<Range<usize>>) -> Vec<Range<usize>> {
    if !text.contains('\x1b') {
        return Vec::new();
    }
    let mut shown = String::with_capacity(text.len());
    // Where each piece starts in `shown`, and how many bytes of codes came before it.
    let mut pieces = Vec::new();
    for piece in nur_output::between_escapes(text) {
        pieces.push((shown.len(), piece.start - shown.len()));
        shown.push_str(&text[piece]);
    }
    let in_text = |at: usize| at + pieces[pieces.partition_point(|(start, _)| *start <= at) - 1].1;
    find(&shown).into_iter().map(|span| in_text(span.start)..in_text(span.end - 1) + 1).collect()
}
