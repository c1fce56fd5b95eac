//! Where to cut a long line. A secret that is cut in two could not be masked.

/// No break is looked for further away than this.
const REACH: usize = 256;

fn is_break(byte: &u8) -> bool {
    byte.is_ascii_whitespace() || b"\"'`,<>".contains(byte)
}

/// The start of the word that `at` is in, if that is near.
pub(crate) fn word_start(line: &[u8], at: usize) -> Option<usize> {
    line[..at].iter().rev().take(REACH).position(is_break).map(|distance| at - distance)
}

/// Likewise its end.
pub(crate) fn word_end(line: &[u8], at: usize) -> Option<usize> {
    line[at..].iter().chain(b" ").take(REACH).position(is_break).map(|distance| at + distance)
}
