//! A review from top to bottom: its totals, the files, one diff, and the keys.

use nur_protocol::FileKind;
use nur_text::{Line, Style, count, width};

use super::{File, ReviewScreen};
use crate::{
    diff,
    terminal::{Frame, Size},
};

const KEYS: [&str; 8] = [
    "↑↓ file",
    "←→ hunk",
    "r revert hunk",
    "R revert file",
    "u redo",
    "q close",
    "/ filter",
    "space b j k scroll",
];
/// The columns that a file's totals and notes may take.
const FACTS_COLUMNS: usize = 26;

impl ReviewScreen {
    pub(crate) fn view(&mut self, Size { columns, rows }: Size) -> Frame {
        let mut frame = Frame::default();
        frame.push(&self.summary().clipped(), columns);
        frame.extend(&self.list(columns, (rows / 4).max(1)), columns);
        let bottom = self.bottom(columns);
        let room = rows.saturating_sub(frame.rows.len() + 1 + bottom.rows.len());
        let mut body = self.pane().view(columns, room);
        if body.rows.is_empty() {
            body.push(&Line::new(&format!("  {}", self.why_no_diff()), Style::DIM).hanging(2), columns);
        }
        frame.push(&self.rule(columns), columns);
        frame.append(body);
        frame.fill(rows.saturating_sub(bottom.rows.len()));
        frame.append(bottom);
        frame.limit(rows);
        frame
    }

    /// The totals as they now stand, which is also what a closed review leaves in the scrollback.
    pub(crate) fn summary(&self) -> Line {
        let changes = || self.files.iter().filter(|file| !file.is_reverted).map(|file| &file.change);
        let totals =
            diff::totals(changes().map(|file| file.added).sum(), changes().map(|file| file.removed).sum());
        let mut line = Line::new(&self.title, Style::BOLD)
            .with(&format!(" · {}", count(changes().count(), "file")), Style::PLAIN)
            .join(&totals);
        if !self.reverted.is_empty() {
            line.push(&format!(" · {}", count(self.reverted.len(), "revert")), Style::YELLOW);
        }
        line
    }

    fn list(&self, columns: usize, height: usize) -> Vec<Line> {
        let cursor = self.menu.cursor.unwrap_or(0);
        let first = cursor.saturating_sub(height / 2).min(self.listed.len().saturating_sub(height));
        let shown = || self.listed.iter().map(|&at| &self.files[at]).enumerate().skip(first).take(height);
        let widest = shown().map(|(_, file)| width(&file.name)).max().unwrap_or(0);
        let names = widest.min(columns.saturating_sub(FACTS_COLUMNS).max(columns / 2));
        shown().map(|(row, file)| file_line(file, row == cursor, names)).collect()
    }

    fn rule(&mut self, columns: usize) -> Line {
        let mut line = Line::new("──", Style::DIM);
        if let Some(row) = self.menu.cursor.filter(|_| !self.listed.is_empty()) {
            let mut place = format!(" file {}/{} ", row + 1, self.listed.len());
            let pane = self.pane();
            if pane.hunks() > 0 {
                place += &format!("· hunk {}/{} ", pane.hunk + 1, pane.hunks());
            }
            line.push(&place, Style::PLAIN);
            line.push(if pane.has_more_below() { "· space for more " } else { "" }, Style::DIM);
        }
        let rest = "─".repeat(columns.saturating_sub(line.width()));
        line.with(&rest, Style::DIM).clipped()
    }

    fn why_no_diff(&self) -> &'static str {
        let Some(file) = self.current() else { return "No file matches. Esc clears the filter." };
        match file.change.kind {
            _ if file.is_reverted => "Reverted: this file is as it was before.",
            FileKind::Secret => "This file holds secrets, so only its name is shown.",
            FileKind::Binary => "This file is not text, or is too large to compare.",
            _ if file.change.diff.hunks.is_empty() => "No line of this file changed.",
            _ => "Folded. Enter shows its diff.",
        }
    }

    fn bottom(&self, columns: usize) -> Frame {
        if self.is_filtering {
            return self.filter.view_or("part of a file's name", Line::new("/ ", Style::ACCENT), columns, 1);
        }
        let mut frame = Frame::default();
        frame
            .push(&self.message.clone().map_or_else(|| keys(columns), |message| message.hanging(1)), columns);
        frame
    }
}

/// As many as fit.
fn keys(columns: usize) -> Line {
    let mut line = Line::new(&format!(" {}", KEYS[0]), Style::DIM);
    for key in KEYS[1..].iter().map(|key| format!(" · {key}")) {
        if line.width() + width(&key) <= columns {
            line.push(&key, Style::DIM);
        }
    }
    line.clipped()
}

fn file_line(file: &File, is_current: bool, name_columns: usize) -> Line {
    let style = if is_current {
        Style::ACCENT.bold()
    } else if file.is_folded || file.is_reverted {
        Style::DIM
    } else {
        Style::PLAIN
    };
    let name = ending(&file.name, name_columns);
    let line =
        Line::new(if is_current { "❯ " } else { "  " }, style).with(&name, style).padded(name_columns + 3);
    if file.is_reverted {
        return line.with(" reverted", Style::YELLOW).clipped();
    }
    let kind = match file.change.kind {
        FileKind::Text => "",
        FileKind::Lock => " lock file",
        FileKind::Generated => " generated",
        FileKind::Secret => " secret",
        FileKind::Binary => " binary",
    };
    line.join(&diff::totals(file.change.added, file.change.removed))
        .with(diff::note(file.change.diff.kind), Style::DIM)
        .with(kind, Style::DIM)
        .clipped()
}

/// A path that is too long keeps its end, which names the file.
fn ending(path: &str, columns: usize) -> String {
    if width(path) <= columns {
        return path.into();
    }
    let ends = path.char_indices().rev().map(|(at, _)| &path[at..]);
    format!("…{}", ends.take_while(|end| width(end) < columns).last().unwrap_or_default())
}
