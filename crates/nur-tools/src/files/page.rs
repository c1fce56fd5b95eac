//! One page of numbered lines, in memory that does not depend on the size of the file.

use std::io::{self, BufRead, Read};

use crate::{edit::BOM, plural::counted};

/// Lines and columns count from 1, and columns are bytes.
#[derive(Clone, Copy)]
pub(super) struct Window {
    pub line: usize,
    pub column: usize,
    pub max_lines: usize,
    pub max_bytes: usize,
}

pub(super) struct Page {
    pub text: String,
    pub lines: usize,
}

pub(super) fn read_page(mut reader: impl BufRead, window: Window) -> io::Result<Page> {
    if reader.fill_buf()?.starts_with(BOM.as_bytes()) {
        reader.consume(BOM.len());
    }
    let skipped = skip_lines(&mut reader, window.line - 1)?;
    if reader.fill_buf()?.is_empty() {
        let text = match skipped {
            0 => "[The file is empty.]".into(),
            _ => format!("[The file has only {}. Use a smaller offset.]", counted(skipped, "line")),
        };
        return Ok(Page { text, lines: 0 });
    }
    skip_columns(&mut reader, window.column - 1)?;
    let mut page = Page { text: String::new(), lines: 0 };
    let mut line = Vec::new();
    loop {
        let number = window.line + page.lines;
        line.clear();
        if reader.by_ref().take(window.max_bytes as u64 + 1).read_until(b'\n', &mut line)? == 0 {
            return Ok(page);
        }
        let numbered = format!("{number}\t{}\n", String::from_utf8_lossy(without_ending(&line)));
        let fits = line.len() <= window.max_bytes && page.text.len() + numbered.len() <= window.max_bytes;
        if page.lines == 0 && line.len() > window.max_bytes {
            return Ok(part_of_line(&line, window));
        }
        if page.lines == window.max_lines || (page.lines > 0 && !fits) {
            let total = number - 1 + skip_lines(&mut line.chain(reader), usize::MAX)?;
            page.text +=
                &format!("[Lines {}-{} of {total}. Continue with offset={number}.]", window.line, number - 1);
            return Ok(page);
        }
        page.text += &numbered;
        page.lines += 1;
    }
}

fn part_of_line(line: &[u8], Window { line: number, column, max_bytes, .. }: Window) -> Page {
    let starts_character = |&at: &usize| line[at] & 0xc0 != 0x80;
    let end = (1..=max_bytes).rev().take(4).find(starts_character).unwrap_or(max_bytes);
    let end = crate::cut::word_start(line, end).unwrap_or(end);
    let part = String::from_utf8_lossy(&line[..end]);
    let next = column + end;
    Page {
        text: format!("{number}\t{part}\n[The line goes on. Continue with offset={number}, column={next}.]"),
        lines: 1,
    }
}

fn without_ending(line: &[u8]) -> &[u8] {
    line.strip_suffix(b"\r\n").or(line.strip_suffix(b"\n")).unwrap_or(line)
}

/// Returns how many lines there were to skip.
fn skip_lines(reader: &mut impl BufRead, most: usize) -> io::Result<usize> {
    let mut count = 0;
    while count < most && reader.skip_until(b'\n')? > 0 {
        count += 1;
    }
    Ok(count)
}

/// Stops at the end of the line.
fn skip_columns(reader: &mut impl BufRead, mut count: usize) -> io::Result<()> {
    loop {
        let step = reader.fill_buf()?.iter().take(count).take_while(|&&byte| byte != b'\n').count();
        if step == 0 {
            return Ok(());
        }
        reader.consume(step);
        count -= step;
    }
}
