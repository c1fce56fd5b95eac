//! The small, fixed pieces of a conversation.

use nur_model::{Todo, TodoStatus};
use nur_protocol::{Level, SessionInfo};

use crate::{
    places::Places,
    text::{Line, Style, count},
};

pub(super) fn header(session: &SessionInfo, places: &Places) -> Vec<Line> {
    let name = Line::new("nur", Style::ACCENT.bold()).with(&format!(" {} · ", session.version), Style::DIM);
    let mut lines = vec![name.with(&places.show(&session.cwd), Style::PLAIN).hanging(0)];
    if !session.files.is_empty() {
        let files: Vec<_> = session.files.iter().map(|file| places.show(file)).collect();
        lines.push(Line::new(&format!("Using {}", files.join(", ")), Style::DIM).hanging(0));
    }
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
    let (mark, mark_style, style) = match item.status {
        TodoStatus::Completed => ("  ✓ ", Style::GREEN, Style::DIM),
        TodoStatus::InProgress => ("  ▸ ", Style::ACCENT, Style::BOLD),
        TodoStatus::Pending => ("  ○ ", Style::DIM, Style::PLAIN),
    };
    Line::new(mark, mark_style).with(&item.content.replace('\n', " "), style).hanging(4)
}

pub(super) fn tasks(items: &[Todo]) -> Vec<Line> {
    [tasks_title(items)].into_iter().chain(items.iter().map(task)).collect()
}

/// Keeps the first `head` and the last `tail` lines, with a count of those between.
pub(super) fn fold(lines: &[Line], head: usize, tail: usize) -> Vec<Line> {
    if lines.len() <= head + tail + 1 {
        return lines.to_vec();
    }
    let hidden = count(lines.len() - head - tail, "more line");
    let note = Line::new(&format!("  … {hidden} (ctrl+o)"), Style::DIM);
    [&lines[..head], &[note], &lines[lines.len() - tail..]].concat()
}
