use std::{
    ops::Range,
    path::Path,
    time::{Duration, Instant},
};

use memchr::{memchr, memchr_iter, memrchr_iter};
use nur_model::{ChangeKind, FileDiff, Hunk};
use similar::{Algorithm, DiffOp};

use crate::encoding::Codec;

const CONTEXT: usize = 3;
/// Past this a diff is still right, but no longer the shortest.
const TIMEOUT: Duration = Duration::from_millis(500);

/// The difference between two states of a file, where `None` is a file that does not exist.
/// Binary content has no hunks.
pub fn file_diff(path: &Path, before: Option<&[u8]>, after: Option<&[u8]>) -> FileDiff {
    let kind = match (before, after) {
        (None, _) => ChangeKind::Added,
        (_, None) => ChangeKind::Deleted,
        _ => ChangeKind::Modified,
    };
    let [before, after] =
        [before, after].map(Option::unwrap_or_default).map(|bytes| Codec::of(bytes, None).decode(bytes).0);
    let hunks = if is_binary(&before) || is_binary(&after) { Vec::new() } else { hunks(&before, &after) };
    FileDiff { path: path.into(), kind, hunks }
}

pub(crate) fn is_binary(bytes: &[u8]) -> bool {
    memchr(0, &bytes[..bytes.len().min(8192)]).is_some()
}

pub(crate) fn common_prefix(a: &[u8], b: &[u8]) -> usize {
    let blocks = a.chunks_exact(256).zip(b.chunks_exact(256)).take_while(|(a, b)| a == b).count() * 256;
    blocks + a[blocks..].iter().zip(&b[blocks..]).take_while(|(a, b)| a == b).count()
}

fn common_suffix(a: &[u8], b: &[u8]) -> usize {
    let blocks = a.rchunks_exact(256).zip(b.rchunks_exact(256)).take_while(|(a, b)| a == b).count() * 256;
    let rest = a.iter().rev().skip(blocks).zip(b.iter().rev().skip(blocks));
    blocks + rest.take_while(|(a, b)| a == b).count()
}

pub(crate) fn line_diff<T: Eq + std::hash::Hash + Ord>(before: &[T], after: &[T]) -> Vec<DiffOp> {
    similar::capture_diff_slices_deadline(Algorithm::Myers, before, after, Some(Instant::now() + TIMEOUT))
}

/// Only the part that differs is split into lines, so a small edit of a large file is cheap.
fn hunks(before: &[u8], after: &[u8]) -> Vec<Hunk> {
    let prefix = common_prefix(before, after);
    let suffix = common_suffix(&before[prefix..], &after[prefix..]);
    let start = memrchr_iter(b'\n', &before[..prefix]).nth(CONTEXT).map_or(0, |at| at + 1);
    let unread =
        memchr_iter(b'\n', &before[before.len() - suffix..]).nth(CONTEXT).map_or(0, |at| suffix - at - 1);
    let first_line = memchr_iter(b'\n', &before[..start]).count() + 1;
    let [before, after] = [before, after].map(|text| {
        text[start..text.len() - unread].split_inclusive(|&byte| byte == b'\n').collect::<Vec<_>>()
    });
    let text =
        |lines: &[&[u8]], range: Range<usize>| String::from_utf8_lossy(&lines[range].concat()).into_owned();
    let hunk = |ops: Vec<DiffOp>| {
        let first = ops.first()?;
        let last = ops.last()?;
        Some(Hunk {
            before_line: first_line + first.old_range().start,
            after_line: first_line + first.new_range().start,
            before: text(&before, first.old_range().start..last.old_range().end),
            after: text(&after, first.new_range().start..last.new_range().end),
        })
    };
    similar::group_diff_ops(line_diff(&before, &after), CONTEXT).into_iter().filter_map(hunk).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hunk_has_its_context_and_true_line_numbers() {
        let before: String = (1..=500).map(|n| format!("{n}\n")).collect();
        let after = before.replace("\n250\n", "\nx\ny\n");
        let diff = file_diff(Path::new("/f"), Some(before.as_bytes()), Some(after.as_bytes()));
        assert_eq!(
            diff.unified().join("\n") + "\n",
            "@@ -247,7 +247,8 @@\n 247\n 248\n 249\n-250\n+x\n+y\n 251\n 252\n 253\n"
        );
    }
}
