//! The small, fixed pieces of a conversation.

use nur_model::{Todo, TodoStatus};
use nur_protocol::{Level, SessionInfo};
use nur_text::{Line, Style, count};

use crate::directories::Directories;

pub(super) fn header(session: &SessionInfo, directories: &Directories) -> Vec<Line> {
    let name = Line::new("nur", Style::ACCENT.bold()).with(&format!(" {} · ", session.version), Style::DIM);
    let mut lines = vec![name.with(&directories.show(&session.cwd), Style::PLAIN).hanging(0)];
    if !session.files.is_empty() {
        let files: Vec<_> = session.files.iter().map(|file| directories.show(file)).collect();
        lines.push(Line::new(&format!("Using {}", files.join(", ")), Style::DIM).hanging(0));
    }
    lines.extend(session.imported.iter().map(|imported| Line::new(imported, Style::DIM).hanging(0)));
    lines
}

/// A text of several lines behind a mark of two columns.
pub(crate) fn marked(mark: &Line, text: &str, style: Style) -> Vec<Line> {
    let margin = Line::new("  ", Style::PLAIN);
    let line = |(index, text)| if index == 0 { mark } else { &margin }.clone().with(text, style).hanging(2);
    text.trim_end().lines().enumerate().map(line).collect()
}

pub(super) fn notice(level: Level, text: &str) -> Vec<Line> {
    match level {
        Level::Info => marked(&Line::new("• ", Style::DIM), text, Style::PLAIN),
        Level::Warning => marked(&Line::new("! ", Style::YELLOW.bold()), text, Style::PLAIN),
        Level::Error => marked(&Line::new("✗ ", Style::RED.bold()), text, Style::RED),
    }
}

pub(super) fn tasks_title(items: &[Todo]) -> Line {
    let done = items.iter().filter(|item| item.status == TodoStatus::Completed).count();
    Line::new("Tasks", Style::BOLD).with(&format!(" {done}/{}", items.len()), Style::DIM)
}

pub(super) fn task(item: &Todo) -> Line {
    let content = item.content.replace('\n', " ");
    let line = match item.status {
        TodoStatus::Completed => Line::new("  ✓ ", Style::GREEN).with(&content, Style::DIM),
        TodoStatus::InProgress => Line::new("  ▸ ", Style::ACCENT).with(&content, Style::BOLD),
        TodoStatus::Pending => Line::new("  ○ ", Style::DIM).with(&content, Style::PLAIN),
    };
    line.hanging(4)
}

pub(super) fn tasks(items: &[Todo]) -> Vec<Line> {
    [tasks_title(items)].into_iter().chain(items.iter().map(task)).collect()
}

/// Keeps the first `head` and the last `tail` lines, with a count of those between.
pub(super) fn fold(lines: &[Line], head: usize, tail: usize) -> Vec<Line> {
    if lines.len() <= head + tail + 1 {
        return lines.to_vec();
    }
    [&lines[..head], &[more_lines(lines.len() - head - tail)], &lines[lines.len() - tail..]].concat()
}

pub(super) fn more_lines(hidden: usize) -> Line {
    Line::new(&format!("  … {} (ctrl+o)", count(hidden, "more line")), Style::DIM)
}
