//! The cut for text with no structure.

pub(crate) fn cut(text: &str, room: usize, advice: &str) -> String {
    let each = room / 2;
    let head = &text[..text.char_indices().nth(each).map_or(0, |(at, _)| at)];
    let tail = &text[text.char_indices().rev().take(each).last().map_or(text.len(), |(at, _)| at)..];
    // Whole lines, where that loses little.
    let head = head.rfind('\n').filter(|&at| at >= head.len() / 2).map_or(head, |at| &head[..at]);
    let tail = tail.find('\n').filter(|&at| at < tail.len() / 2).map_or(tail, |at| &tail[at + 1..]);
    let from = count_lines(head) + 1;
    let to = count_lines(&text[..text.len() - tail.len()]) + 1;
    format!("{head}\n[… Truncated from line {from} to line {to}. {advice} …]\n{tail}")
}

pub(crate) fn count_lines(text: &str) -> usize {
    memchr::memchr_iter(b'\n', text.as_bytes()).count()
}

/// A line without its ending, and without its middle if it is long.
pub(crate) fn clip(line: &str) -> String {
    const HEAD: usize = 400;
    const TAIL: usize = 200;
    let line = line.trim_end_matches(['\r', '\n']);
    if line.len() <= HEAD + TAIL + 10 {
        return line.into();
    }
    format!(
        "{} … {}",
        &line[..line.floor_char_boundary(HEAD)],
        &line[line.ceil_char_boundary(line.len() - TAIL)..]
    )
}
