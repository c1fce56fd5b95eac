//! The line under the editor: mode, model, branch, jobs, context used, cache hits and cost.

use nur_protocol::{Mode, Status};
use nur_text::{Line, Style, count, rows, width};

const SEPARATOR: &str = " · ";
/// The share of the context window, in percent, from which it is drawn as a warning.
const CROWDED: u64 = 80;
const BRANCH_COLUMNS: usize = 32;

pub(crate) fn mode_style(mode: Mode) -> Style {
    match mode {
        Mode::Plan => Style::MAGENTA,
        Mode::Auto | Mode::OnFailure => Style::GREEN,
        Mode::AcceptEdits => Style::BLUE,
        Mode::Yolo => Style::RED,
        _ => Style::ACCENT,
    }
}

/// One line if all fits, else two.
pub(crate) fn lines(status: &Status, outlives_terminal: bool, columns: usize) -> Vec<Line> {
    let setup = setup(status);
    let mut spend = spend(status);
    if outlives_terminal {
        spend.push(Line::new("goes on if you close this", Style::DIM));
    }
    let whole = joined(setup.iter().chain(&spend));
    if whole.width() <= columns || spend.is_empty() {
        return vec![whole];
    }
    vec![joined(setup.iter()), joined(spend.iter())]
}

fn setup(status: &Status) -> Vec<Line> {
    let mut parts = vec![Line::new(&status.mode.to_string(), mode_style(status.mode))];
    if !status.sandboxed {
        parts.push(Line::new("no sandbox", Style::YELLOW));
    }
    parts.push(match status.model.as_str() {
        "" => Line::new("no model: /login", Style::YELLOW),
        model => Line::new(model, Style::DIM),
    });
    if status.jobs > 0 {
        parts.push(Line::new(&count(status.jobs, "job"), Style::ACCENT));
    }
    if let Some(branch) = &status.branch {
        let shown = rows(&Line::new(branch, Style::DIM).clipped(), BRANCH_COLUMNS);
        parts.extend(shown.into_iter().map(|row| row.line));
    }
    parts
}

fn spend(status: &Status) -> Vec<Line> {
    let percent = |part: u64, whole| part.saturating_mul(100).checked_div(whole);
    let mut parts = Vec::new();
    if status.model.is_empty() {
        return parts;
    }
    if let Some(used) = percent(status.context_tokens, status.context_window) {
        let style = if used < CROWDED { Style::DIM } else { Style::YELLOW };
        parts.push(Line::new(&format!("{used}% context"), style));
    }
    if let Some(hits) = percent(status.usage.cached_tokens, status.usage.input_tokens) {
        parts.push(Line::new(&format!("{hits}% cached"), Style::DIM));
    }
    if status.display_cost {
        let cost = match status.cost_usd {
            Some(usd) if usd > 0.0 && usd < 0.1 => format!("${usd:.4}"),
            Some(usd) => format!("${usd:.2}"),
            None => "cost unknown".into(),
        };
        parts.push(Line::new(&cost, Style::DIM));
    }
    parts
}

fn joined<'a>(parts: impl Iterator<Item = &'a Line>) -> Line {
    let margin = "  ";
    let add = |line: Line, part| {
        let first = line.width() == width(margin);
        line.with(if first { "" } else { SEPARATOR }, Style::DIM).join(part)
    };
    parts.fold(Line::new(margin, Style::PLAIN), add).clipped()
}
