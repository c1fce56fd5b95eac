//! Diffs, with the changed words picked out.

use std::time::{Duration, Instant};

use nur_model::{ChangeKind, FileDiff, Hunk};
use similar::{ChangeTag, InlineChange, TextDiff};

use crate::{
    places::Places,
    text::{Line, Style},
};

/// Past this, a diff is still right, but coarser.
const EFFORT: Duration = Duration::from_millis(200);

pub(crate) struct Diff {
    /// The file's name, with the count of lines added and removed.
    pub(crate) title: Line,
    pub(crate) lines: Vec<Line>,
}

impl Diff {
    pub(crate) fn new(file: &FileDiff, places: &Places) -> Self {
        let end = |hunk: &Hunk| {
            (hunk.before_line + hunk.before.lines().count()).max(hunk.after_line + hunk.after.lines().count())
        };
        let digits = file.hunks.last().map_or(1, |hunk| end(hunk).saturating_sub(1).to_string().len());
        let deadline = Instant::now() + EFFORT;
        let (mut lines, mut added, mut removed) = (Vec::new(), 0, 0);
        for hunk in &file.hunks {
            if !lines.is_empty() {
                lines.push(Line::new(&format!("  {:>digits$}", "⋮"), Style::DIM));
            }
            let diff = TextDiff::configure().deadline(deadline).diff_lines(&hunk.before, &hunk.after);
            for change in diff.iter_all_inline_changes_deadline(Some(deadline)) {
                added += usize::from(change.tag() == ChangeTag::Insert);
                removed += usize::from(change.tag() == ChangeTag::Delete);
                lines.push(line(hunk, &change, digits));
            }
        }
        let mut title = Line::new(&places.show(&file.path), Style::PLAIN);
        match file.kind {
            ChangeKind::Added => title.push(" (new)", Style::DIM),
            ChangeKind::Deleted => title.push(" (deleted)", Style::DIM),
            ChangeKind::Modified => {}
        }
        for (number, sign, style) in [(added, '+', Style::GREEN), (removed, '-', Style::RED)] {
            if number > 0 {
                title.push(&format!(" {sign}{number}"), style);
            }
        }
        Self { title, lines }
    }

    /// Each file's title and lines.
    pub(crate) fn all(files: &[FileDiff], places: &Places) -> Vec<Line> {
        let file = |file| {
            let Self { title, lines } = Self::new(file, places);
            [vec![title], lines].concat()
        };
        files.iter().map(file).collect::<Vec<_>>().join(&Line::default())
    }
}

fn line(hunk: &Hunk, change: &InlineChange<str>, digits: usize) -> Line {
    let (sign, style) = match change.tag() {
        ChangeTag::Equal => (' ', Style::PLAIN),
        ChangeTag::Delete => ('-', Style::RED),
        ChangeTag::Insert => ('+', Style::GREEN),
    };
    let number = match change.new_index() {
        Some(index) => hunk.after_line + index,
        None => hunk.before_line + change.old_index().unwrap_or(0),
    };
    let mut line = Line::new(&format!("  {number:>digits$} "), Style::DIM).with(&format!("{sign} "), style);
    for &(changed, text) in change.values() {
        line.push(text.trim_end_matches(['\r', '\n']), if changed { style.reversed() } else { style });
    }
    let gutter = digits + 5;
    let indent = line.text().bytes().skip(gutter).take_while(|&byte| byte == b' ').count();
    line.hanging(gutter + indent.min(8) + 2)
}
