//! What the person and the model are told of an undo.

use std::path::{Path, PathBuf};

use nur_model::{Content, Message};
use nur_undo::{Action, Changed, Conflict, Gap, Report};

const MAX_LISTED: usize = 100;
const TITLE_CHARS: usize = 60;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Undo,
    Redo,
}

/// Reads well as plain text and as Markdown. `quote` sets off each path and title.
pub fn describe(
    report: Option<Report>,
    direction: Direction,
    cwd: &Path,
    quote: fn(String) -> String,
) -> String {
    let name = |path: &Path| quote(relative(path, cwd));
    let (command, verb) = if direction == Direction::Undo { ("undo", "Undid") } else { ("redo", "Redid") };
    let Some(report) = report else { return format!("There is nothing to {command}.") };
    let what = match report.labels.as_slice() {
        [label] => quote(format!("\"{}\"", label.title)),
        labels => format!("{} prompts", labels.len()),
    };
    let (apart, certain): (Vec<_>, Vec<_>) =
        report.changed.iter().partition(|changed| changed.during_command && direction == Direction::Undo);
    let changed = |Changed { path, action, .. }: &Changed| format!("{} {}", outcome(*action), name(path));
    let conflict = |Conflict { path, cause, copy }: &Conflict| {
        let copy = copy.as_ref().map(|copy| format!(" The version to merge by hand is in {}", name(copy)));
        format!("{}: {cause}.{}", name(path), copy.unwrap_or_default())
    };
    let out_of_reach = report.gaps.iter().filter_map(|gap| match gap {
        Gap::File { path, reason } => Some(format!("{} ({reason})", name(path))),
        Gap::CommandsRan | Gap::UnrecordedCommand => None,
    });
    let heading = match (report.changed.is_empty(), report.conflicts.is_empty()) {
        (true, _) => format!("No file was restored for {what}."),
        (false, true) => format!("{verb} {what}."),
        (false, false) => format!("{verb} part of {what}."),
    };
    let lists = [
        list("", certain.into_iter().map(changed).collect(), MAX_LISTED),
        list(
            "These changed while a command ran. If a change was yours, redo brings it back:",
            apart.into_iter().map(changed).collect(),
            MAX_LISTED,
        ),
        list(
            "Left as they are, because of a conflict:",
            report.conflicts.iter().map(conflict).collect(),
            usize::MAX,
        ),
        list("Changed, but out of reach and not restored:", out_of_reach.collect(), MAX_LISTED),
    ];
    let parts =
        [heading].into_iter().chain(lists.into_iter().flatten()).chain(caveats(&report).map(String::from));
    parts.collect::<Vec<_>>().join("\n\n")
}

fn caveats(report: &Report) -> impl Iterator<Item = &'static str> {
    let gaps = report.gaps.iter().filter_map(|gap| match gap {
        Gap::File { .. } => None,
        Gap::CommandsRan => {
            Some("What commands did to ignored files, or outside the project, is out of reach.")
        }
        Gap::UnrecordedCommand => {
            Some("A command was not recorded to its end, so some of its changes may remain.")
        }
    });
    gaps.chain(
        report
            .head_moved
            .then_some("Git's HEAD has moved since the prompt began. Commits stay: see git log."),
    )
}

fn outcome(action: Action) -> &'static str {
    match action {
        Action::Created | Action::Modified => "restored",
        Action::Deleted => "removed",
    }
}

fn list(heading: &str, items: Vec<String>, most: usize) -> Option<String> {
    let more = (items.len() > most).then(|| format!("and {} more", items.len() - most));
    let lines: String = items.into_iter().take(most).chain(more).map(|item| format!("\n- {item}")).collect();
    (!lines.is_empty()).then(|| format!("{heading}{lines}").trim_start().into())
}

pub(crate) fn note_for_model(paths: &[PathBuf], cwd: &Path) -> String {
    let heading = "The user ran undo or redo, so these files may no longer be as you left them. Read them again before \
        you rely on them, and do not repeat an undone change unless asked:";
    list(heading, paths.iter().map(|path| relative(path, cwd)).collect(), MAX_LISTED).unwrap_or_default()
}

pub fn relative(path: &Path, cwd: &Path) -> String {
    path.strip_prefix(cwd).unwrap_or(path).to_string_lossy().into()
}

/// A prompt as it was typed, without its attachments.
pub fn typed(message: &Message) -> String {
    match message {
        Message::User(user) => Content::join_text(&user.content[..user.content.len().min(1)]),
        _ => String::new(),
    }
}

pub fn title(message: &Message) -> String {
    let text = typed(message);
    let mut chars = text.trim().chars().map(|char| if char.is_whitespace() { ' ' } else { char });
    let title: String = chars.by_ref().take(TITLE_CHARS).collect();
    if chars.next().is_some() { title + "…" } else { title }
}
