//! Changing text, as pure functions from bytes to bytes.

mod find;
mod nearest;
mod numbered;
mod patch;
mod rewrite;

use std::ops::Range;

use memchr::{memchr_iter, memmem};

use self::find::{Finder, Tolerance};
pub(crate) use self::patch::{Action, Hunk, Section, apply_hunks, parse_patch};

pub(crate) const BOM: &str = "\u{feff}";

#[derive(Debug)]
pub(crate) struct Replaced {
    pub content: Vec<u8>,
    pub count: usize,
    /// Where the first replacement starts.
    pub line: usize,
    pub loose: bool,
    /// The texts came with line numbers.
    pub was_numbered: bool,
    /// A match changes a byte that, in some encodings, belongs to the character before it.
    pub may_split_character: bool,
}

/// Replaces the one place where `old` occurs, or every place. The error is for the model.
pub(crate) fn replace(content: &[u8], old: &str, new: &str, all: bool) -> Result<Replaced, String> {
    let (bom, text) = split_bom(content);
    let plain_old = plain(old);
    let plain_new = plain(new);
    if plain_old.is_empty() {
        return Err("old_string is empty. Quote the text to replace, or use write_file.".into());
    }
    // Texts that differ in their line endings alone are meant byte for byte.
    let verbatim = plain_old == plain_new;
    let (spans, tolerance) = if verbatim {
        (memmem::find_iter(text, old).map(|at| at..at + old.len()).collect(), Tolerance::Exact)
    } else {
        search(text, &plain_old, all)?
    };
    if spans.is_empty()
        && let Some((old, new)) = numbered::strip(&plain_old, &plain_new)
        && starts_a_line(text, &old)
    {
        return Ok(Replaced { was_numbered: true, ..replace(content, &old, &new, all)? });
    }
    let miss = || format!("old_string was not found. {}", nearest::explain(text, &plain_old));
    let first = spans.first().ok_or_else(miss)?.start;
    if spans.len() > 1 && !all {
        return Err(format!(
            "old_string matches {} places ({}). Add lines around it to make it unique, or set replace_all.",
            spans.len(),
            lines_of(text, &spans)
        ));
    }
    let mut edited = Vec::with_capacity(content.len() + new.len());
    edited.extend_from_slice(bom);
    let mut copied = 0;
    let mut endings = rewrite::Endings::default();
    for span in &spans {
        edited.extend_from_slice(&text[copied..span.start]);
        if verbatim {
            edited.extend_from_slice(new.as_bytes());
        } else {
            let ending = endings.at(text, span.start);
            edited.extend(
                rewrite::rewrite(&text[span.clone()], &plain_old, &plain_new, ending).ok_or_else(miss)?,
            );
        }
        copied = span.end;
    }
    edited.extend_from_slice(&text[copied..]);
    Ok(Replaced {
        content: edited,
        count: spans.len(),
        line: line_at(text, first),
        loose: tolerance != Tolerance::Exact,
        was_numbered: false,
        may_split_character: old.bytes().next() != new.bytes().next()
            && spans
                .iter()
                .any(|span| span.start > 0 && !text[span.start - 1].is_ascii() && text[span.start] >= b'@'),
    })
}

/// Numbers that are data, as in a table, must not be taken for those of lines.
fn starts_a_line(text: &[u8], old: &str) -> bool {
    let first = old.trim_start().lines().next().unwrap_or_default().trim();
    text.split(|&byte| byte == b'\n').any(|line| line.trim_ascii_start().starts_with(first.as_bytes()))
}

/// Adds whole lines below one, or at the top for 0. The error is for the model.
pub(crate) fn insert(content: &[u8], after_line: usize, lines: &str) -> Result<Vec<u8>, String> {
    let (bom, text) = split_bom(content);
    let lengths: Vec<_> =
        text.split_inclusive(|&byte| byte == b'\n').take(after_line).map(<[u8]>::len).collect();
    if lengths.len() < after_line {
        return Err(format!("it has only {} lines.", lengths.len()));
    }
    let (above, below) = content.split_at(bom.len() + lengths.iter().sum::<usize>());
    let lines = lines.strip_suffix('\n').unwrap_or(lines);
    let is_unfinished = after_line > 0 && !above.ends_with(b"\n");
    let added = if is_unfinished { format!("\n{lines}") } else { format!("{lines}\n") };
    Ok([above, &in_style_of(text, &added), below].concat())
}

pub(crate) fn append(content: &[u8], more: &str) -> Vec<u8> {
    [content, &in_style_of(split_bom(content).1, more)].concat()
}

/// The matches at the strictest level that has any.
fn search(text: &[u8], old: &str, all: bool) -> Result<(Vec<Range<usize>>, Tolerance), String> {
    for tolerance in Tolerance::levels(old) {
        let finder = Finder::new(old, tolerance, false)?;
        let mut spans = finder.find_all(text);
        if !all && let [only] = spans.as_slice() {
            spans.extend(finder.overlapping(text, only));
        }
        if !spans.is_empty() {
            return Ok((spans, tolerance));
        }
    }
    Ok((Vec::new(), Tolerance::Exact))
}

/// Gives whole new content the byte-order mark and line endings of the file that it replaces,
/// since the model was shown neither.
pub(crate) fn in_style_of(before: &[u8], content: &str) -> Vec<u8> {
    let (bom, text) = split_bom(before);
    let bom = if content.starts_with(BOM) { b"" } else { bom };
    let crlf = memmem::find_iter(text, "\r\n").count() * 2 > memchr_iter(b'\n', text).count();
    if crlf && !content.contains('\r') {
        [bom, content.replace('\n', "\r\n").as_bytes()].concat()
    } else {
        [bom, content.as_bytes()].concat()
    }
}

fn split_bom(content: &[u8]) -> (&[u8], &[u8]) {
    content.split_at(if content.starts_with(BOM.as_bytes()) { BOM.len() } else { 0 })
}

fn plain(text: &str) -> String {
    text.strip_prefix(BOM).unwrap_or(text).replace("\r\n", "\n")
}

fn line_at(text: &[u8], offset: usize) -> usize {
    memchr_iter(b'\n', &text[..offset]).count() + 1
}

fn lines_of(text: &[u8], spans: &[Range<usize>]) -> String {
    const SHOWN: usize = 8;
    let lines: Vec<_> = spans.iter().take(SHOWN).map(|span| line_at(text, span.start).to_string()).collect();
    format!("lines {}{}", lines.join(", "), if spans.len() > SHOWN { ", …" } else { "" })
}

#[cfg(test)]
mod tests;
