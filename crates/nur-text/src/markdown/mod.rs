//! Markdown, drawn as it streams.
//!
//! A line that has reached the scrollback cannot be changed, so each is drawn when its newline
//! arrives, knowing only what came before. Tables alone wait for their end, to size their columns.

mod literal;
mod prose;
mod table;

use crate::{
    line::Line,
    piece::{Code, Piece, Side},
    style::Style,
    units::tail,
};

/// A paragraph is broken at a sentence past this size, to bound the work of a frame.
const LONGEST_PARAGRAPH: usize = 2_048;
/// The rows of an unfinished table that are shown.
const PREVIEWED_ROWS: usize = 40;

/// A document that arrives in parts.
#[derive(Default)]
pub struct Stream {
    /// The source since the last newline.
    partial: String,
    fence: Option<Fence>,
    table: Vec<String>,
    in_list: bool,
    /// Blank lines are kept back, so that there are none at either end and never two together.
    owes_gap: bool,
    started: bool,
    finished: Vec<Piece>,
}

struct Fence {
    marker: String,
    indent: usize,
    /// Taken by the first line.
    language: Option<String>,
}

/// A whole document.
pub fn render(source: &str, columns: usize) -> Vec<Piece> {
    let mut stream = Stream::default();
    let mut pieces = stream.push(source, columns);
    pieces.extend(stream.finish(columns));
    pieces
}

impl Stream {
    pub fn push(&mut self, text: &str, columns: usize) -> Vec<Piece> {
        for part in text.split_inclusive('\n') {
            self.partial.push_str(part);
            if let Some(end) = self.line_end(part) {
                let rest = self.partial.split_off(end);
                let line = std::mem::replace(&mut self.partial, rest);
                self.line(line.trim_end_matches(['\n', '\r']), columns);
            }
        }
        std::mem::take(&mut self.finished)
    }

    fn line_end(&self, added: &str) -> Option<usize> {
        if added.ends_with('\n') {
            return Some(self.partial.len());
        }
        if self.partial.len() < LONGEST_PARAGRAPH || self.fence.is_some() || self.partial.starts_with('|') {
            return None;
        }
        let recent = tail(&self.partial, added.len() + 1);
        let separator = if self.partial.len() < 2 * LONGEST_PARAGRAPH { ". " } else { " " };
        let end = self.partial.len() - recent.len() + recent.rfind(separator)? + separator.len();
        let closed = |mark| self.partial[..end].matches(mark).count().is_multiple_of(2);
        (separator == " " || (closed("`") && closed("**"))).then_some(end)
    }

    pub fn finish(mut self, columns: usize) -> Vec<Piece> {
        let last = std::mem::take(&mut self.partial);
        if !last.is_empty() {
            self.line(&last, columns);
        }
        self.end_table(columns);
        self.finished
    }

    /// How the unfinished part looks so far.
    pub fn preview(&self, columns: usize) -> Vec<Line> {
        let (head, body) = self.table.split_at(self.table.len().min(2));
        let rest = Self {
            partial: tail(&self.partial, 4 * LONGEST_PARAGRAPH).to_owned(),
            fence: self.fence.as_ref().map(|f| Fence { marker: f.marker.clone(), language: None, ..*f }),
            table: [head, &body[body.len().saturating_sub(PREVIEWED_ROWS)..]].concat(),
            finished: Vec::new(),
            ..*self
        };
        rest.finish(columns).into_iter().map(Piece::into_line).collect()
    }

    fn line(&mut self, source: &str, columns: usize) {
        let text = source.trim_start_matches([' ', '\t']);
        let indent = source.len() - text.len();
        if let Some(fence) = &mut self.fence {
            let closes = text.starts_with(&fence.marker) && indent < fence.indent + 4;
            if closes && text.trim_end().chars().all(|c| fence.marker.starts_with(c)) {
                self.fence = None;
                self.owes_gap = true;
            } else {
                let line = Line::new(&source[indent.min(fence.indent)..], Style::PLAIN);
                let opens = fence.language.take();
                self.emit(Piece::Code(Code { line, margin: 0, side: Side::Both, opens }));
            }
            return;
        }
        if text.starts_with('|') || (text.contains('|') && (text.contains(" | ") || !self.table.is_empty())) {
            return self.table_row(source, columns);
        }
        self.end_table(columns);
        if text.is_empty() {
            self.owes_gap = true;
        } else if let Some(fence) = Fence::opened_by(text, indent) {
            self.fence = Some(fence);
            self.owes_gap = true;
        } else {
            self.prose(source, columns);
        }
    }

    fn prose(&mut self, source: &str, columns: usize) {
        let text = source.trim_start_matches([' ', '\t']);
        let margin = &source[..source.len() - text.len()];
        if !self.in_list && (margin.len() >= 4 || margin.contains('\t')) {
            return self.emit(Piece::Text(Line::new(source, Style::PLAIN)));
        }
        let prose::Prose { line, is_item } = prose::line(margin, text, columns);
        self.in_list = is_item || (self.in_list && !margin.is_empty());
        self.emit(Piece::Text(line));
    }

    /// A line with bars heads a table only if a row of dashes follows it.
    fn table_row(&mut self, source: &str, columns: usize) {
        if self.table.len() == 1 && !source.chars().all(|c| "|-: \t".contains(c)) {
            self.end_table(columns);
        }
        self.table.push(source.to_owned());
    }

    fn end_table(&mut self, columns: usize) {
        let rows = std::mem::take(&mut self.table);
        if let Some(lines) = table::render(&rows, columns) {
            for line in lines {
                self.emit(Piece::Text(line));
            }
        } else {
            for row in &rows {
                self.prose(row, columns);
            }
        }
    }

    fn emit(&mut self, piece: Piece) {
        if std::mem::take(&mut self.owes_gap) && self.started {
            self.finished.push(Piece::Text(Line::default()));
        }
        self.started = true;
        self.finished.push(piece);
    }
}

impl Fence {
    fn opened_by(text: &str, indent: usize) -> Option<Self> {
        let mark = text.chars().next().filter(|c| matches!(c, '`' | '~'))?;
        let info = text.trim_start_matches(mark);
        let marker = &text[..text.len() - info.len()];
        let language = info.trim().split([' ', ',', ':', '{']).next().map(str::to_owned);
        (marker.len() >= 3 && !info.contains('`')).then(|| Self { marker: marker.into(), indent, language })
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;
    use crate::wrap::rows;

    fn shown(source: &str) -> String {
        let rows = render(source, 24).into_iter().flat_map(|piece| rows(&piece.into_line(), 24));
        rows.map(|row| row.line.text().to_owned()).collect::<Vec<_>>().join("\n")
    }

    #[test]
    fn documents_read_well_at_24_columns() {
        for (source, expected) in [
            ("\n# Title\n\n\n**bold** `a*b*c`\r\n\n", "Title\n\nbold a*b*c"),
            ("- one two three four five six\n  - [x] done", "• one two three four\n  five six\n  ✓ done"),
            ("9. nine\n10. ten", "9. nine\n10. ten"),
            ("> one two three four five six", "│ one two three four\n│ five six"),
            ("[a](http://b) <http://c>", "a (http://b) http://c"),
            ("Vec<String> and <div>", "Vec<String> and <div>"),
            ("[1]: http://a", "[1]: http://a"),
            ("1. run\n   ```sh\n   # *x*\n   ```\nnext", "1. run\n\n# *x*\n\nnext"),
            ("````\n```\n````", "```"),
            ("text\n\n    __init__", "text\n\n    __init__"),
            ("| a | b |\n|---|--:|\n| one | 22 |", "a     b\n───  ──\none  22"),
            ("a | b\nc | d", "a | b\nc | d"),
            (
                "|Key|Use|\n|-|-|\n|k|one two three four five|",
                "Key  Use\n───  ───────────────────\nk    one two three four\n     five",
            ),
            ("|a|b|\n|-|-|\n|abcdefghijklmnop|qrstuvwxyzabcdef|", "a: abcdefghijklmnop\nb: qrstuvwxyzabcdef"),
        ] {
            assert_eq!(shown(source), expected, "{source:?}");
        }
    }

    fn drawn(source: &str) -> Line {
        render(source, 200).pop().unwrap().into_line()
    }

    #[test]
    fn paths_globs_and_code_keep_their_characters() {
        for source in [
            "Edit pkg/__init__.py, then src/*.rs and lib/*.rs.",
            "__init__.py, __main__ and obj.__dict__; __pycache__/ and __tests__/a.ts",
            "*.rs, *.py and foo.*",
            "**/*.rs and **/*.py, src/**/*.ts and lib/**/*.ts, **/tests/** and \"src/**\", \"lib/**\"",
            "test_*.py or *_test.go, a/*/b and c/*/d",
            "2*3*4, x**2 + y**2, (a+b)*(c+d)*e, f(*args, **kwargs), COUNT(*) and COUNT(*)",
            "*args, **kwargs and *ptr = a*b",
            "~/a and ~/b~, _posts/a_.md",
            r"C:\Users\_me\.venv and \\host\share and \.rs$",
            "修改__init__.py和src/*.rs以及lib/*.rs",
        ] {
            assert_eq!(drawn(source).text(), source);
            assert_eq!(drawn(&format!("|a|\n|-|\n|{source}|")).text(), source);
        }
    }

    #[test]
    fn emphasis_is_still_emphasis() {
        for (source, text, style) in [
            ("a *word*.", "word", Style::PLAIN.italic()),
            ("(_word_)", "word", Style::PLAIN.italic()),
            ("__two words__", "two words", Style::BOLD),
            ("**__init__.py**", "__init__.py", Style::BOLD),
            ("**Edit src/*.rs**", "Edit src/*.rs", Style::BOLD),
            ("**src/** and", "src/", Style::BOLD),
            ("**.env**", ".env", Style::BOLD),
            ("**/help**", "/help", Style::BOLD),
            ("**`*.rs`**", "*.rs", Style::BOLD.code()),
            ("* ***both***", "both", Style::BOLD.italic()),
            ("**a *b***", "b", Style::BOLD.italic()),
            ("这是**重点**内容", "重点", Style::BOLD),
            ("~~old~~", "old", Style::PLAIN.struck()),
            (r"\_\_init\_\_", "__init__", Style::PLAIN),
        ] {
            let line = drawn(source);
            assert!(line.spans().any(|span| span == (text, style)), "{source}: {line:?}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn how_the_text_was_split_changes_nothing(source in "(a|한| |\n|\n\\|-\\|-\\|\n|\\||```|\\*|- |> |#){0,40}") {
            let mut stream = Stream::default();
            let mut pieces = Vec::new();
            for c in source.chars() {
                pieces.extend(stream.push(&c.to_string(), 20));
                stream.preview(20);
            }
            pieces.extend(stream.finish(20));
            prop_assert_eq!(pieces, render(&source, 20));
        }
    }
}
