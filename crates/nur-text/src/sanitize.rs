//! The one place where outside text is made safe for a terminal.

use nur_protocol::stand_in;
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

const TAB: &str = "    ";

pub(crate) fn push_sanitized(out: &mut String, text: &str) {
    for c in text.chars() {
        match c {
            '\t' => out.push_str(TAB),
            _ => out.push(stand_in(c).unwrap_or(c)),
        }
    }
}

/// The columns that one grapheme takes once it is sanitized.
pub fn cells(grapheme: &str) -> usize {
    match grapheme {
        "\t" => TAB.len(),
        _ if grapheme.len() == 1 || grapheme.chars().any(|c| stand_in(c).is_some()) => 1,
        _ => grapheme.width(),
    }
}

pub fn width(text: &str) -> usize {
    text.graphemes(true).map(cells).sum()
}

/// What a terminal would show of a line of a program's output: the last state of a progress
/// bar, without colour codes.
pub fn printed(line: &str) -> String {
    let last = line.trim_end_matches('\r').rsplit('\r').next().unwrap_or_default();
    let mut pieces = last.split("\x1b[");
    let mut out = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match piece.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';').strip_prefix(['m', 'K']) {
            Some(text) => out.push_str(text),
            None => out.extend(["\x1b[", piece]),
        }
    }
    out
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn output_loses_colours_and_overwritten_text_only() {
        for (line, shown) in [
            ("\x1b[1;32mok\x1b[0m done", "ok done"),
            ("10%\r50%\r\x1b[K100%\r", "100%"),
            ("\x1b[2Jgone", "\x1b[2Jgone"),
        ] {
            assert_eq!(printed(line), shown);
        }
    }
}
