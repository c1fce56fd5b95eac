use std::{borrow::Cow, ops::Range, sync::LazyLock};

use regex::{Regex, bytes};

/// A control sequence, a title or link, any other escape, a return, or a backspace. None passes the
/// end of a line, so a stray escape in binary data hides nothing.
static CONTROL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)|\x1b[ -/]*[0-~]|\r+|\x08")
        .expect("the pattern is valid")
});

/// The text without escape codes, and with only the last state of each line that was drawn again.
pub fn clean(text: &str) -> Cow<'_, str> {
    if memchr::memchr3(0x1b, b'\r', 0x08, text.as_bytes()).is_none() {
        return text.into();
    }
    let mut page = Page::default();
    let mut copied = 0;
    for control in CONTROL.find_iter(text) {
        page.write(&text[copied..control.start()]);
        copied = control.end();
        let code = control.as_str();
        match code.strip_prefix("\x1b[").map(|rest| rest.split_at(rest.len().saturating_sub(1))) {
            None if code.starts_with('\r') && text[copied..].starts_with('\n') => page.text.push('\r'),
            None if code.starts_with('\r') => page.is_at_margin = true,
            None if code == "\x08" && page.text.len() > page.line_start => _ = page.text.pop(),
            Some(("" | "0" | "1", "G")) => page.is_at_margin = true,
            Some((mode, "K")) if page.is_at_margin || mode == "2" => page.text.truncate(page.line_start),
            Some((count, "A" | "F")) => page.go_up(count.parse().unwrap_or(1)),
            _ => {}
        }
    }
    page.write(&text[copied..]);
    page.text.into()
}

/// The text without escape codes. It suits a piece of a stream, whose earlier lines cannot be taken back.
pub fn strip_escapes(text: &str) -> Cow<'_, str> {
    if !text.contains('\x1b') {
        return text.into();
    }
    between_escapes(text).map(|piece| &text[piece]).collect()
}

/// Where the pieces are that [`strip_escapes`] joins. Some may be empty.
pub fn between_escapes(text: &str) -> impl Iterator<Item = Range<usize>> {
    let escapes = CONTROL.find_iter(text).filter(|control| control.as_str().starts_with('\x1b'));
    let end = std::iter::once(text.len()..text.len());
    let mut start = 0;
    (escapes.map(|escape| escape.range()).chain(end))
        .map(move |escape| std::mem::replace(&mut start, escape.end)..escape.start)
}

/// Where the escape code starts that a piece of a stream ends in the middle of.
pub fn unfinished_escape(piece: &[u8]) -> Option<usize> {
    static UNFINISHED: LazyLock<bytes::Regex> = LazyLock::new(|| {
        bytes::Regex::new(r"(?-u)\x1b(?:\[[ -?]*|\][^\x07\x1b\n]*\x1b?|[ -/]*)$")
            .expect("the pattern is valid")
    });
    let first = memchr::memchr(0x1b, piece)?;
    UNFINISHED.find_at(piece, first).map(|escape| escape.start())
}

#[derive(Default)]
struct Page {
    text: String,
    line_start: usize,
    /// The next text replaces the last line.
    is_at_margin: bool,
}

impl Page {
    fn write(&mut self, text: &str) {
        if text.is_empty() {
            return;
        }
        if std::mem::take(&mut self.is_at_margin) && !text.starts_with('\n') {
            self.text.truncate(self.line_start);
        }
        if let Some(at) = text.rfind('\n') {
            self.line_start = self.text.len() + at + 1;
        }
        self.text += text;
    }

    /// A program goes up only to draw those lines again.
    fn go_up(&mut self, count: usize) {
        const SCREEN_ROWS: usize = 100;
        let above = memchr::memrchr_iter(b'\n', self.text.as_bytes()).nth(count.clamp(1, SCREEN_ROWS));
        self.line_start = above.map_or(0, |at| at + 1);
        self.text.truncate(self.line_start);
    }
}
