//! Cutting a file where its definitions start.

use std::ops::Range;

/// A chunk with fewer lines of content takes in the next definition too.
const MIN_LINES: usize = 2;
/// The same for a chunk of loose statements or prose, and the paragraph after it.
const MIN_LOOSE_LINES: usize = 10;
/// A definition this short stays whole, whatever is defined inside it.
const WHOLE_LINES: usize = 25;
const MAX_LINES: usize = 50;

/// Indices of lines.
#[derive(Debug)]
pub(crate) struct Span {
    pub lines: Range<usize>,
    /// The lines that name what is defined.
    pub headings: Vec<usize>,
}

/// The spans cover every line, in order.
pub(crate) fn split(lines: &[&str]) -> Vec<Span> {
    let mut spans = Vec::new();
    let mut start = 0;
    let mut headings = Vec::new();
    let mut whole_until = 0;
    for (index, line) in lines.iter().enumerate() {
        let defines = is_definition(line);
        let starts_paragraph = index > 0
            && is_blank(lines[index - 1])
            && line.starts_with(|c: char| c.is_alphabetic() || c == '#');
        let mut cut = None;
        if index >= whole_until && (defines || starts_paragraph) {
            let end = index - lines[start..index].iter().rev().take_while(|line| is_preamble(line)).count();
            let content = lines[start..end].iter().filter(|line| !is_blank(line)).count();
            let enough = if defines || !headings.is_empty() { MIN_LINES } else { MIN_LOOSE_LINES };
            cut = (content >= enough).then_some(end);
            whole_until = index + short_block(&lines[index..]).filter(|_| defines).unwrap_or_default();
        }
        let last_gap =
            || (start + MAX_LINES / 2..index).rfind(|&at| is_blank(lines[at - 1])).unwrap_or(index);
        if let Some(cut) = cut.or_else(|| (index - start >= MAX_LINES).then(last_gap)) {
            spans.push(Span {
                lines: start..cut,
                headings: headings.extract_if(.., |at| *at < cut).collect(),
            });
            start = cut;
        }
        headings.extend(defines.then_some(index));
    }
    spans.extend((start < lines.len()).then_some(Span { lines: start..lines.len(), headings }));
    spans
}

/// How many lines the block that starts `lines` has, if it is short enough to stay whole.
fn short_block(lines: &[&str]) -> Option<usize> {
    let is_outside = |line: &&str| {
        !is_blank(line) && indent(line) <= indent(lines[0]) && !line.trim_start().starts_with(')')
    };
    let length =
        lines[1..].iter().take(WHOLE_LINES).position(is_outside).map_or(lines.len(), |inside| inside + 1);
    (length <= WHOLE_LINES).then_some(length)
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

fn is_blank(line: &str) -> bool {
    line.trim_start().is_empty()
}

/// A comment, attribute or decorator, which belongs to the definition below it.
fn is_preamble(line: &str) -> bool {
    let line = line.trim_start();
    ["//", "/*", "*", "#", "@", "--"].iter().any(|mark| line.starts_with(mark))
}

#[rustfmt::skip]
fn is_definition(line: &str) -> bool {
    let code = line.trim();
    for word in code.split([' ', '(', ')', '<']).filter(|word| !word.is_empty()) {
        match word {
            "pub" | "crate" | "super" | "export" | "default" | "async" | "unsafe" | "const" | "static" | "public"
            | "private" | "protected" | "internal" | "abstract" | "final" | "override" => {}
            "fn" | "def" | "func" | "fun" | "function" | "function*" | "class" | "struct" | "enum" | "trait"
            | "impl" | "interface" | "module" | "macro_rules!" | "##" | "###" => return true,
            "if" | "else" | "for" | "while" | "switch" | "match" | "try" | "catch" | "return" | "let" => return false,
            _ => break,
        }
    }
    // A function with no keyword, as in C, Java or a JavaScript class.
    indent(line) <= 4 && code.starts_with(char::is_alphabetic) && code.ends_with('{') && (code.contains('(') || code.contains("=>") && indent(line) == 0)
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    #[test]
    fn a_chunk_starts_at_a_definition_or_the_comment_above_it() {
        for (text, starts) in [
            (
                "use a;\nuse b;\nuse c;\n\n/// Doc.\n#[inline]\npub(crate) fn one() {\n    x\n}\nfn two() {}",
                &[0, 4, 9][..],
            ),
            (
                "class A:\n    def one(self):\n        x\n\n        y\n\n    @property\n    def two(self):\n        z\n\nclass B:\n    pass",
                &[0, 10],
            ),
            ("int one(void) {\n  a;\n  b;\n  if (c) {\n  }\n}\nint two(void) {\n}", &[0, 6]),
        ] {
            let spans = split(&text.lines().collect::<Vec<_>>());
            assert_eq!(spans.iter().map(|span| span.lines.start).collect::<Vec<_>>(), starts, "{text}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), ..Default::default() })]
        #[test]
        fn every_line_is_in_one_short_chunk(
            lines in prop::collection::vec(prop::sample::select(&["", "fn a() {", "// b", "  c", "  c", "## é"][..]), 0..300),
        ) {
            let spans = split(&lines);
            prop_assert!(spans.iter().flat_map(|span| span.lines.clone()).eq(0..lines.len()));
            prop_assert!(spans.iter().all(|span| (1..=MAX_LINES).contains(&span.lines.len())));
        }
    }
}
