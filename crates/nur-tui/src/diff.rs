//! Diffs, with the changed words picked out and the rest left for syntax colours.

use std::time::{Duration, Instant};

use nur_model::{ChangeKind, FileDiff, Hunk};
use nur_text::{Code, Line, Piece, Side, Style};
use similar::{ChangeTag, InlineChange, TextDiff};

use crate::directories::Directories;

/// Past this, a diff is still right, but coarser.
const TIMEOUT: Duration = Duration::from_millis(200);

pub(crate) struct Diff {
    /// The file's name, with the count of lines added and removed.
    pub(crate) title: Line,
    pub(crate) pieces: Vec<Piece>,
    /// Where among the pieces each hunk starts.
    pub(crate) hunk_starts: Vec<usize>,
}

impl Diff {
    pub(crate) fn new(file: &FileDiff, directories: &Directories) -> Self {
        Self::before(Instant::now() + TIMEOUT, file, directories)
    }

    /// They share one time limit, since keys wait meanwhile.
    pub(crate) fn each(files: &[FileDiff], directories: &Directories) -> Vec<Self> {
        let deadline = Instant::now() + TIMEOUT;
        files.iter().map(|file| Self::before(deadline, file, directories)).collect()
    }

    fn before(deadline: Instant, file: &FileDiff, directories: &Directories) -> Self {
        let end = |hunk: &Hunk| {
            (hunk.before_line + hunk.before.lines().count()).max(hunk.after_line + hunk.after.lines().count())
        };
        let digits = file.hunks.last().map_or(1, |hunk| end(hunk).saturating_sub(1).to_string().len());
        let mut pieces = Vec::new();
        let mut hunk_starts = Vec::new();
        for hunk in &file.hunks {
            if !pieces.is_empty() {
                pieces.push(Line::new(&format!("  {:>digits$}", "⋮"), Style::DIM).into());
            }
            hunk_starts.push(pieces.len());
            let mut opens = file.path.file_name().map(|name| name.to_string_lossy().into_owned());
            let diff = TextDiff::configure().deadline(deadline).diff_lines(&hunk.before, &hunk.after);
            for change in diff.iter_all_inline_changes_deadline(Some(deadline)) {
                pieces.push(Piece::Code(Code { opens: opens.take(), ..code(hunk, &change, digits) }));
            }
        }
        let count = |side| {
            pieces.iter().filter(|piece| matches!(piece, Piece::Code(code) if code.side == side)).count()
        };
        let title = Line::new(&directories.show(&file.path), Style::PLAIN)
            .with(note(file.kind), Style::DIM)
            .join(&totals(count(Side::After), count(Side::Before)));
        Self { title, pieces, hunk_starts }
    }

    /// Each file's title and lines.
    pub(crate) fn all(files: &[FileDiff], directories: &Directories) -> Vec<Piece> {
        let lines = |diff: Self| [vec![diff.title.into()], diff.pieces].concat();
        Self::each(files, directories)
            .into_iter()
            .map(lines)
            .collect::<Vec<_>>()
            .join(&Piece::Text(Line::default()))
    }
}

/// What follows a file's name.
pub(crate) fn note(kind: ChangeKind) -> &'static str {
    match kind {
        ChangeKind::Added => " (new)",
        ChangeKind::Deleted => " (deleted)",
        ChangeKind::Modified => "",
    }
}

/// ` +3 -1`, less any part that is zero.
pub(crate) fn totals(added: usize, removed: usize) -> Line {
    let mut line = Line::default();
    for (number, sign, style) in [(added, '+', Style::GREEN), (removed, '-', Style::RED)] {
        if number > 0 {
            line.push(&format!(" {sign}{number}"), style);
        }
    }
    line
}

/// The text takes its colours from its syntax, so a changed line is marked by a solid margin.
fn code(hunk: &Hunk, change: &InlineChange<str>, digits: usize) -> Code {
    let (side, sign, marked) = match change.tag() {
        ChangeTag::Equal => (Side::Both, ' ', Style::DIM),
        ChangeTag::Delete => (Side::Before, '-', Style::RED.reversed()),
        ChangeTag::Insert => (Side::After, '+', Style::GREEN.reversed()),
    };
    let number = match change.new_index() {
        Some(index) => hunk.after_line + index,
        None => hunk.before_line + change.old_index().unwrap_or(0),
    };
    let mut line = Line::new("  ", Style::PLAIN)
        .with(&format!("{number:>digits$} {sign}"), marked)
        .with(" ", Style::PLAIN);
    let margin = line.text().len();
    for &(is_changed, text) in change.values() {
        line.push(text.trim_end_matches(['\r', '\n']), if is_changed { marked } else { Style::PLAIN });
    }
    let indent = line.text().bytes().skip(margin).take_while(|&byte| byte == b' ').count();
    Code { line: line.hanging(margin + indent.min(8) + 2), margin, side, opens: None }
}
