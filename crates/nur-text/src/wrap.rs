use std::ops::Range;

use unicode_segmentation::UnicodeSegmentation;

use crate::{
    line::{Flow, Line},
    sanitize::{cells, width},
    style::Style,
};

/// What fits on one row of the screen.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Row {
    pub line: Line,
    /// The row is full, and runs on into the next without a line break.
    pub runs_on: bool,
}

/// The part of a text that one row takes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Break {
    pub range: Range<usize>,
    /// It had to end in the middle of a word, so the next row is not indented.
    pub runs_on: bool,
}

pub fn rows(line: &Line, columns: usize) -> Vec<Row> {
    let text = line.text();
    if text.len() <= columns || (text.len() <= 4 * columns && line.width() <= columns) {
        return vec![Row { line: line.clone(), runs_on: false }];
    }
    let margin = match &line.flow {
        Flow::Clip => return vec![Row { line: clip(line, columns), runs_on: false }],
        Flow::Words(margin) if width(margin) <= columns / 2 => margin.as_str(),
        _ => "",
    };
    let indent = width(margin);
    let may_break = |at| line.flow != Flow::Soft && at >= indent && !line.style_at(at).whole;
    let mut lead = "";
    let mut rows = Vec::new();
    for Break { range, runs_on } in breaks(text, columns, indent, may_break) {
        let end =
            if runs_on { range.end } else { range.start + text[range.clone()].trim_end_matches(' ').len() };
        let end = if line.flow == Flow::Soft { range.end } else { end };
        rows.push(Row { line: Line::new(lead, Style::DIM).join(&line.slice(range.start..end)), runs_on });
        lead = if runs_on { "" } else { margin };
    }
    rows
}

/// The last `count` rows of some lines, without wrapping those that come before them.
pub fn last_rows<'a>(
    lines: impl DoubleEndedIterator<Item = &'a Line>,
    columns: usize,
    count: usize,
) -> Vec<Row> {
    let mut last: Vec<_> =
        lines.rev().flat_map(|line| rows(line, columns).into_iter().rev()).take(count).collect();
    last.reverse();
    last
}

/// Splits a text into rows, after a space or a wide character where `may_break` allows it.
pub fn breaks(text: &str, columns: usize, indent: usize, may_break: impl Fn(usize) -> bool) -> Vec<Break> {
    let mut ranges = Vec::new();
    let mut start = 0;
    let mut used = 0;
    loop {
        let mut chance = None;
        let overflow = text[start..].grapheme_indices(true).find_map(|(offset, grapheme)| {
            let at = start + offset;
            let cells = cells(grapheme);
            used += cells;
            let fits = used <= columns || offset == 0;
            // A space may hang past the edge, since it is never drawn there.
            if (grapheme == " " || (cells == 2 && fits)) && may_break(at) {
                chance = Some(at + grapheme.len());
            }
            (!fits).then_some(at)
        });
        let Some(overflow) = overflow.filter(|_| chance != Some(text.len())) else {
            ranges.push(Break { range: start..text.len(), runs_on: false });
            return ranges;
        };
        let end = chance.unwrap_or(overflow);
        ranges.push(Break { range: start..end, runs_on: chance.is_none() });
        start = end;
        used = if chance.is_some() { indent } else { 0 };
    }
}

fn clip(line: &Line, columns: usize) -> Line {
    let mut used = 0;
    let cut = line.text().grapheme_indices(true).find(|(_, grapheme)| {
        used += cells(grapheme);
        used >= columns
    });
    line.slice(0..cut.map_or(line.text().len(), |(at, _)| at)).with("…", Style::DIM)
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn shown(line: &Line) -> String {
        let row = |row: Row| format!("{}{}", row.line.text(), if row.runs_on { "~" } else { "|" });
        rows(line, 10).into_iter().map(row).collect()
    }

    #[test]
    fn lines_fit_ten_columns() {
        let plain = |text| Line::new(text, Style::PLAIN);
        for (line, expected) in [
            (plain("one two three four").hanging(0), "one two|three four|"),
            (plain("- one two three").hanging(2), "- one two|  three|"),
            (plain("one two three four"), "one two th~ree four|"),
            (plain("run ").with("a b c d e f g", Style::PLAIN.code()).hanging(0), "run|a b c d e ~f g|"),
            (plain("한국어를 입력합니다").hanging(0), "한국어를|입력합니다|"),
            (plain("one two three").clipped(), "one two t…|"),
            (plain("\x1b]0;x\x07"), "␛]0;x␇|"),
        ] {
            assert_eq!(shown(&line), expected);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn rows_fit_and_lose_only_spaces(text in "[a-c \t\x1b한é😀]{0,80}", columns in 4..30usize, indent in 0..6usize) {
            let line = Line::new(&text, Style::PLAIN).hanging(indent);
            let rows = rows(&line, columns);
            prop_assert!(rows.iter().all(|row| row.line.width() <= columns));
            let joined: String = rows.iter().map(|row| row.line.text()).collect();
            prop_assert_eq!(joined.replace(' ', ""), line.text().replace(' ', ""));
        }
    }
}
