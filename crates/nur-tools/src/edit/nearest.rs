//! After a miss, the lines that the model most likely meant.

/// One bit each, in a `u32`.
const COMPARED_LINES: usize = 32;
const LINE_CHARS: usize = 200;

pub(super) fn explain(text: &[u8], wanted: &str) -> String {
    if wanted.contains('\u{fffd}') && str::from_utf8(text).is_err() {
        return "`\u{fffd}` stands for bytes that are not UTF-8: quote only text beside them, or give `encoding`.".into();
    }
    let wanted: Vec<_> = wanted.lines().take(COMPARED_LINES).collect();
    let lines: Vec<_> = text.split_inclusive(|&byte| byte == b'\n').collect();
    let Some(start) = best_start(&lines, &wanted) else {
        return "Nothing in the file is like it. Read the file again, and check the path.".into();
    };
    let mut message = String::from("The nearest lines, with → for a tab and · for a space at either end:\n");
    for (index, line) in lines.iter().enumerate().take(start + wanted.len() + 2).skip(start.saturating_sub(1))
    {
        message += &format!("{}\t{}\n", index + 1, visible(&String::from_utf8_lossy(line)));
    }
    message + "Copy the text from the file exactly, without line numbers or these marks, and try again."
}

/// Each line of the file votes for the starts that would put a similar wanted line on it.
fn best_start(lines: &[&[u8]], wanted: &[&str]) -> Option<usize> {
    let mut holders = vec![0_u32; 1 << 16];
    for (index, line) in wanted.iter().enumerate() {
        for triple in line.trim().as_bytes().windows(3) {
            holders[slot(triple)] |= 1 << index;
        }
    }
    let mut votes = vec![0.0_f32; lines.len()];
    for (at, line) in lines.iter().map(|line| line.trim_ascii()).enumerate() {
        let mut shared = [0; COMPARED_LINES];
        for mut bits in line.windows(3).map(|triple| holders[slot(triple)]) {
            while bits != 0 {
                shared[bits.trailing_zeros() as usize] += 1;
                bits &= bits - 1;
            }
        }
        for (index, other) in wanted.iter().map(|other| other.trim()).enumerate().take(at + 1) {
            let likeness = shared[index].min(other.len()) as f32 / (line.len() + other.len() + 1) as f32;
            votes[at - index] += likeness * likeness;
        }
    }
    let (start, vote) = votes.into_iter().enumerate().rev().max_by(|a, b| a.1.total_cmp(&b.1))?;
    (vote > 0.0).then_some(start)
}

/// A 16-bit hash. The rare collision only blurs a vote.
fn slot(triple: &[u8]) -> usize {
    (u32::from_le_bytes([triple[0], triple[1], triple[2], 0]).wrapping_mul(0x9e37_79b1) >> 16) as usize
}

fn visible(line: &str) -> String {
    let line = line.trim_end_matches(['\r', '\n']);
    let start = line.len() - line.trim_start().len();
    let end = line.trim_end().len();
    let marked = line.char_indices().take(LINE_CHARS).map(|(at, c)| match c {
        '\t' => '→',
        ' ' if at < start || at >= end => '·',
        c => c,
    });
    marked.chain(line.chars().nth(LINE_CHARS).map(|_| '…')).collect()
}
