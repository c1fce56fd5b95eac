//! Lifts here-documents out of a line before the grammar sees it, because it misreads many common
//! ones. This takes every `<<WORD` that has a closing line for an operator, with no regard for
//! quotes, so the caller checks each against the tree.

use std::collections::BTreeMap;

/// What stands in for the operator and its word.
const PLACEHOLDER: &str = "</dev/stdin ";
/// Each `<<` with no closing line costs a search of the rest, so only this many are tried.
const MAX_MISSES: usize = 64;

pub(super) struct Lifted {
    pub(super) source: String,
    /// By the offset of their placeholder.
    pub(super) documents: BTreeMap<usize, Document>,
}

pub(super) struct Document {
    pub(super) body: String,
    /// Its word had no quotes, so the shell expands what is in it.
    pub(super) expands: bool,
    /// The offset of the line break after which its body began.
    pub(super) line_end: usize,
}

pub(super) fn lift(mut rest: &str) -> Lifted {
    let mut source = String::new();
    let mut documents = BTreeMap::<usize, Document>::new();
    let mut misses = 0;
    while let Some((mut line, below)) = rest.split_once('\n') {
        rest = below;
        let line_start = source.len();
        while let Some((before, after)) = line.split_once("<<").filter(|_| misses < MAX_MISSES) {
            source.push_str(before);
            let found = Operator::read(after)
                .and_then(|(operator, after)| Some((operator.body(rest)?, operator.expands, after)));
            if let Some(((body, below), expands, after)) = found {
                documents.insert(source.len(), Document { body, expands, line_end: 0 });
                source.push_str(PLACEHOLDER);
                line = after;
                rest = below;
            } else {
                let more = after.len() - after.trim_start_matches('<').len();
                source.push_str(&line[before.len()..before.len() + 2 + more]);
                line = &after[more..];
                misses += 1;
            }
        }
        source.push_str(line);
        documents.range_mut(line_start..).for_each(|(_, document)| document.line_end = source.len());
        source.push('\n');
    }
    Lifted { source: source + rest, documents }
}

struct Operator<'a> {
    delimiter: &'a str,
    expands: bool,
    strips_tabs: bool,
}

impl<'a> Operator<'a> {
    /// Reads what follows `<<`, and returns the rest of the line too.
    fn read(text: &'a str) -> Option<(Self, &'a str)> {
        let strips_tabs = text.starts_with('-');
        let text = text[usize::from(strips_tabs)..].trim_start_matches([' ', '\t']);
        let (delimiter, after) = match text.chars().next()? {
            quote @ ('\'' | '"') => text[1..].split_once(quote)?,
            first => {
                let word = &text[usize::from(first == '\\')..];
                word.split_at(
                    word.find(|c: char| !c.is_alphanumeric() && !"_-.".contains(c)).unwrap_or(word.len()),
                )
            }
        };
        let is_whole_word = after.is_empty() || after.starts_with([' ', '\t', ';', '&', '|', '<', '>', ')']);
        let expands = !text.starts_with(['\'', '"', '\\']);
        (is_whole_word && !delimiter.is_empty() && !delimiter.contains('\\'))
            .then_some((Self { delimiter, expands, strips_tabs }, after))
    }

    /// The body, and the text after its closing line.
    fn body<'t>(&self, text: &'t str) -> Option<(String, &'t str)> {
        let mut body = String::new();
        let mut line_start = 0;
        let mut offset = 0;
        for piece in text.split_inclusive('\n') {
            offset += piece.len();
            let piece = if self.strips_tabs && body.len() == line_start {
                piece.trim_start_matches('\t')
            } else {
                piece
            };
            let content = piece.strip_suffix('\n').unwrap_or(piece);
            let backslashes = content.len() - content.trim_end_matches('\\').len();
            if self.expands && backslashes % 2 == 1 {
                body.push_str(&content[..content.len() - 1]);
                continue;
            }
            body.push_str(content);
            match body[line_start..].strip_prefix(self.delimiter) {
                Some("") => return Some((body[..line_start].into(), &text[offset..])),
                // Inside `$(…)`, bash lets the closing bracket share the line.
                Some(tail) if tail.trim_start().starts_with(')') => {
                    let kept = tail.len().min(content.len()) + piece.len() - content.len();
                    return Some((body[..line_start].into(), &text[offset - kept..]));
                }
                _ => body.push('\n'),
            }
            line_start = body.len();
        }
        None
    }
}
