//! The bytes that take the place of a match.

use memchr::{memchr, memrchr};
use similar::DiffOp;

use crate::diff::line_diff;

/// Finds the line ending in use at offsets that only grow, looking at each byte once.
#[derive(Default)]
pub(super) struct Endings {
    good_until: usize,
    crlf: bool,
}

impl Endings {
    pub(super) fn at(&mut self, text: &[u8], offset: usize) -> &'static [u8] {
        if offset >= self.good_until {
            let next = memchr(b'\n', &text[offset..]).map(|at| offset + at);
            self.crlf = next.or_else(|| memrchr(b'\n', text)).is_some_and(|at| text[..at].ends_with(b"\r"));
            self.good_until = next.map_or(usize::MAX, |at| at + 1);
        }
        if self.crlf { b"\r\n" } else { b"\n" }
    }
}

/// `matched` is what the file has for `old`. Lines that `new` leaves alone keep the file's bytes,
/// and the others take its indentation. `None` if the two indentations cannot be reconciled.
pub(super) fn rewrite(matched: &[u8], old: &str, new: &str, ending: &[u8]) -> Option<Vec<u8>> {
    let file = split(matched);
    let [old, new] = [old, new].map(|text| text.split('\n').map(str::as_bytes).collect::<Vec<_>>());
    // Such a first line may be the end of a longer one, so it says nothing about indentation.
    let partial = indent(old[0]).is_empty() && indent(file[0].0).is_empty();
    let pairs = old.iter().zip(&file).skip(partial.into()).filter(|(line, _)| !line.trim_ascii().is_empty());
    let style =
        Indentation::infer(&pairs.map(|(old, file)| (indent(old), indent(file.0))).collect::<Vec<_>>())?;

    let mut bytes = Vec::new();
    for op in line_diff(&old, &new) {
        for (step, at) in op.new_range().enumerate() {
            let from = op.old_range().nth(step);
            let is_first = at == 0;
            let is_last = at + 1 == new.len();
            let same_edges =
                |&from: &usize| (!partial || is_first == (from == 0)) && (!is_last || from + 1 == old.len());
            match from.filter(|_| matches!(op, DiffOp::Equal { .. })).filter(same_edges) {
                Some(from) => bytes.extend_from_slice(file[from].0),
                None if partial && is_first => bytes.extend_from_slice(new[at]),
                None => style.push(new[at], &mut bytes),
            }
            if !is_last {
                bytes.extend_from_slice(
                    from.map(|from| file[from].1).filter(|own| !own.is_empty()).unwrap_or(ending),
                );
            }
        }
    }
    Some(bytes)
}

/// Each line and its ending. The last has none, and may be empty.
fn split(mut text: &[u8]) -> Vec<(&[u8], &[u8])> {
    let mut lines = Vec::new();
    while let Some(at) = memchr(b'\n', text) {
        let (line, rest) = text.split_at(at + 1);
        lines.push(line.split_at(if line.ends_with(b"\r\n") { at - 1 } else { at }));
        text = rest;
    }
    lines.push((text, b""));
    lines
}

fn indent(line: &[u8]) -> &[u8] {
    &line[..line.iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count()]
}

/// How the model's indentation maps to the file's.
enum Indentation {
    Same,
    Shifted { tab_width: usize, shift: isize, tabs: bool },
}

impl Indentation {
    /// Looks for a tab width at which every line is off by the same amount, the less the better.
    fn infer(pairs: &[(&[u8], &[u8])]) -> Option<Self> {
        if pairs.iter().all(|(model, file)| model == file) {
            return Some(Self::Same);
        }
        let fit = |tab_width| {
            let mut shifts =
                pairs.iter().map(|(model, file)| width(file, tab_width) - width(model, tab_width));
            let shift = shifts.next()?;
            shifts.all(|other| other == shift).then_some((tab_width, shift))
        };
        let (tab_width, shift) =
            [4, 2, 8, 3].into_iter().filter_map(fit).min_by_key(|(_, shift)| shift.abs())?;
        Some(Self::Shifted { tab_width, shift, tabs: pairs.iter().any(|(_, file)| file.contains(&b'\t')) })
    }

    fn push(&self, line: &[u8], bytes: &mut Vec<u8>) {
        let (given, rest) = line.split_at(indent(line).len());
        match *self {
            Self::Same => bytes.extend_from_slice(given),
            Self::Shifted { .. } if rest.is_empty() => {}
            Self::Shifted { tab_width, shift, tabs } => {
                let columns = (width(given, tab_width) + shift).max(0).unsigned_abs();
                let tab_count = if tabs { columns / tab_width } else { 0 };
                bytes.extend(std::iter::repeat_n(b'\t', tab_count));
                bytes.extend(std::iter::repeat_n(b' ', columns - tab_count * tab_width));
            }
        }
        bytes.extend_from_slice(rest);
    }
}

fn width(indent: &[u8], tab_width: usize) -> isize {
    indent.iter().map(|&byte| if byte == b'\t' { tab_width } else { 1 }).sum::<usize>() as isize
}
