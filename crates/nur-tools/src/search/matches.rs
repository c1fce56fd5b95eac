//! What a `grep` found, grouped by file.

use std::{
    collections::BTreeMap,
    fmt::Write,
    path::{Path, PathBuf},
};

use nur_model::{Details, ToolOutput};

use super::query::{Mode, Query};
use crate::plural::counted;

pub(super) struct Line {
    pub number: u64,
    pub is_match: bool,
    pub text: String,
}

impl Line {
    /// With its number and ending.
    pub(super) fn size(&self) -> usize {
        self.text.len() + 8
    }
}

/// Every file keeps its name and count. When there are too many lines, those of the last paths go,
/// so the result does not depend on which thread came first.
#[derive(Default)]
pub(super) struct Matches {
    counts: BTreeMap<PathBuf, usize>,
    lines: BTreeMap<PathBuf, Vec<Line>>,
    bytes: usize,
    first_dropped: Option<PathBuf>,
}

impl Matches {
    /// No model reads more than this of a search, even from a spilled file.
    pub(super) const MAX_BYTES: usize = 2 << 20;

    pub(super) fn add(&mut self, path: &Path, lines: Vec<Line>, count: usize) {
        let size = |lines: &[Line]| lines.iter().map(Line::size).sum::<usize>();
        self.counts.insert(path.into(), count);
        if lines.is_empty() || self.first_dropped.as_deref().is_some_and(|dropped| path > dropped) {
            return;
        }
        self.bytes += size(&lines);
        self.lines.insert(path.into(), lines);
        while self.bytes > Self::MAX_BYTES
            && self.lines.len() > 1
            && let Some((path, lines)) = self.lines.pop_last()
        {
            self.bytes -= size(&lines);
            self.first_dropped = Some(path);
        }
    }

    /// `None` if nothing was found.
    pub(super) fn render(&self, query: &Query, show: impl Fn(&Path) -> String) -> Option<ToolOutput> {
        self.counts.first_key_value()?;
        let files = counted(self.counts.len(), "file");
        let total = self.counts.values().sum();
        let summary =
            if query.mode == Mode::Files { files } else { format!("{} in {files}", counted(total, "line")) };
        // The matches, or files, that are asked for.
        let wanted = query.skip..query.skip.saturating_add(query.limit.unwrap_or(usize::MAX));
        let mut text = String::new();
        let mut passed = 0;
        for (path, &count) in &self.counts {
            let first = passed;
            passed += if query.mode == Mode::Lines { count } else { 1 };
            if passed <= wanted.start || first >= wanted.end {
                continue;
            }
            let lines = self.lines.get(path).map_or(&[][..], Vec::as_slice);
            text += &show(path);
            if query.mode != Mode::Files && lines.iter().filter(|line| line.is_match).count() < count {
                let _ = write!(text, " ({count} {})", if count == 1 { "match" } else { "matches" });
            }
            text.push('\n');
            let numbers = lines.iter().filter(|line| line.is_match).map(|line| line.number);
            let mut numbers = numbers.take(wanted.end - first).skip(wanted.start.saturating_sub(first));
            if let Some(from) = numbers.next() {
                let to = numbers.last().unwrap_or(from);
                let span = from.saturating_sub(query.lines_before as u64)..=to + query.lines_after as u64;
                write_lines(&mut text, lines.iter().filter(|line| span.contains(&line.number)), query);
            }
        }
        text.truncate(text.trim_end_matches('\n').len() + usize::from(!text.is_empty()));
        if self.bytes > Self::MAX_BYTES || self.first_dropped.is_some() {
            text += &format!("[Found {summary}, too many to list. Narrow the pattern or the path.]");
        } else if passed > wanted.end || wanted.start > 0 {
            text += &format!("[Found {summary} in all.]");
        }
        Some(ToolOutput::text(text).with_details(Details::Summary { text: summary }))
    }
}

fn write_lines<'a>(text: &mut String, lines: impl Iterator<Item = &'a Line>, query: &Query) {
    let mut next = None;
    for Line { number, is_match, text: line } in lines {
        if query.lines_before + query.lines_after > 0 && next.is_some_and(|next| *number > next) {
            *text += "--\n";
        }
        let _ = writeln!(text, "{number}{}{line}", if *is_match { ':' } else { '-' });
        next = Some(number + 1);
    }
    text.push('\n');
}
