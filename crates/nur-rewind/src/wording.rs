//! What the person and the model are told of an undo.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use nur_model::{Content, Message, markdown::code};
use nur_undo::{Action, Cause, Changed, Conflict, Error, Gap, Ref, Report};

pub const NO_CHANGES: &str = "No file has been changed.";
const MAX_LISTED: usize = 100;
const TITLE_CHARS: usize = 60;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Undo,
    Redo,
}

/// How paths, titles and commands are written.
#[derive(Clone, Copy, Debug)]
pub struct Style<'a> {
    cwd: &'a Path,
    /// In a session, where the text is Markdown and the commands start with a slash.
    is_session: bool,
}

impl<'a> Style<'a> {
    pub fn plain(cwd: &'a Path) -> Self {
        Self { cwd, is_session: false }
    }

    pub fn markdown(cwd: &'a Path) -> Self {
        Self { cwd, is_session: true }
    }

    fn quote(self, text: String) -> String {
        if self.is_session { code(text) } else { text }
    }

    fn undo(self, arguments: &str) -> String {
        self.quote(format!("{}undo {arguments}", if self.is_session { "/" } else { "nur " }))
    }

    fn path(self, path: &Path) -> String {
        self.quote(relative(path, self.cwd))
    }

    fn reference(self, Ref { repository, name, .. }: &Ref) -> String {
        let name = match (name.strip_prefix("refs/heads/"), name.strip_prefix("refs/tags/")) {
            (Some(branch), _) => format!("branch {}", self.quote(branch.into())),
            (_, Some(tag)) => format!("tag {}", self.quote(tag.into())),
            _ if name == "refs/stash" => "the stash".into(),
            _ if name == "index" || name == "config" => format!("the {name}"),
            _ => self.quote(name.clone()),
        };
        let work_tree = repository.parent().filter(|_| repository.ends_with(".git")).unwrap_or(repository);
        if self.cwd.starts_with(work_tree) { name } else { format!("{name} in {}", self.path(work_tree)) }
    }
}

pub(crate) fn describe(report: Option<Report>, direction: Direction, style: Style) -> String {
    let (command, verb) = if direction == Direction::Undo { ("undo", "Undid") } else { ("redo", "Redid") };
    let Some(report) = report else { return format!("There is nothing to {command}.") };
    let what = match report.labels.as_slice() {
        [label] => style.quote(format!("\"{}\"", label.title)),
        labels => format!("{} prompts", labels.len()),
    };
    let (apart, certain): (Vec<_>, Vec<_>) =
        report.changed.iter().partition(|changed| changed.during_command && direction == Direction::Undo);
    let conflicting: HashSet<_> = report.conflicts.iter().map(|conflict| &conflict.path).collect();
    let changed = |Changed { path, action, .. }: &Changed| {
        let extent = if conflicting.contains(path) { "partly " } else { "" };
        format!("{extent}{} {}", outcome(*action), style.path(path))
    };
    let conflict = |Conflict { path, cause, copy }: &Conflict| {
        let copy = if *cause == Cause::OpenForWriting && direction == Direction::Undo {
            Some(format!(" Once that has closed it, run {}", style.undo(&relative(path, style.cwd))))
        } else {
            copy.as_ref().map(|copy| format!(" The version to merge by hand is in {}", style.path(copy)))
        };
        format!("{}: {cause}.{}", style.path(path), copy.unwrap_or_default())
    };
    let moved: Vec<_> = report
        .refs
        .iter()
        .filter(|found| found.stays.is_none())
        .map(|found| {
            format!("{} {}", if found.is_removed { "removed" } else { "restored" }, style.reference(found))
        })
        .collect();
    let held = report
        .refs
        .iter()
        .filter_map(|found| Some(format!("{}: {}.", style.reference(found), found.stays.as_ref()?)));
    let out_of_reach = report.gaps.iter().filter_map(|gap| match gap {
        Gap::File { path, reason } => Some(format!("{} ({reason})", style.path(path))),
        _ => None,
    });
    let heading = if report.changed.is_empty() && moved.is_empty() {
        format!("No file was restored for {what}.")
    } else if report.conflicts.is_empty() && !report.is_partial {
        format!("{verb} {what}.")
    } else {
        format!("{verb} part of {what}.")
    };
    let lists = [
        list("", certain.into_iter().map(changed).collect(), MAX_LISTED),
        list(
            "These changed while a command ran. If a change was yours, redo brings it back:",
            apart.into_iter().map(changed).collect(),
            MAX_LISTED,
        ),
        list("In git:", moved, MAX_LISTED),
        list("In git, these stay:", held.collect(), usize::MAX),
        list(
            "Left as they are, because of a conflict:",
            report.conflicts.iter().map(conflict).collect(),
            usize::MAX,
        ),
        list("Changed, but out of reach and not restored:", out_of_reach.collect(), MAX_LISTED),
    ];
    let caveats = report.gaps.iter().filter_map(caveat).map(String::from);
    [heading].into_iter().chain(lists.into_iter().flatten()).chain(caveats).collect::<Vec<_>>().join("\n\n")
}

fn caveat(gap: &Gap) -> Option<&'static str> {
    Some(match gap {
        Gap::File { .. } => return None,
        Gap::Rebuildable => {
            "Caches and build or dependency directories are left as they are, since they can be rebuilt."
        }
        Gap::CommandsRan => "What commands outside the sandbox did outside the project is out of reach.",
        Gap::UnrecordedCommand => "A command was not recorded to its end, so some of its changes may remain.",
        Gap::NoRedo => "The disk was too full to keep what was removed, so redo cannot bring it all back.",
    })
}

/// The paragraphs that follow an undo's report.
pub(crate) fn leftovers(
    unchanged: &[PathBuf],
    by_jobs: &[Changed],
    is_incomplete: bool,
    style: Style,
) -> impl Iterator<Item = String> {
    let command = style.undo("--jobs");
    let lists = [
        list(
            "Not among these changes, and left as they are:",
            unchanged.iter().map(|path| style.path(path)).collect(),
            MAX_LISTED,
        ),
        list(
            &format!("Background jobs changed these later. They are kept, and {command} takes them back:"),
            by_jobs.iter().map(|changed| style.path(&changed.path)).collect(),
            MAX_LISTED,
        ),
        (is_incomplete && !by_jobs.is_empty())
            .then(|| format!("After that, {} tries again with a file that was left.", style.undo("PATH"))),
        (!style.is_session && unchanged.len() > 1 && !unchanged.iter().any(|path| path.exists()))
            .then(|| "If you meant that as a prompt, put it in quotes.".into()),
    ];
    lists.into_iter().flatten().map(|list| format!("\n\n{list}"))
}

pub(crate) fn totals(files: usize, added: u64, removed: u64) -> String {
    format!("{files} {} changed, +{added} -{removed}", if files == 1 { "file" } else { "files" })
}

/// A sentence without its end.
pub(crate) fn unsaved(error: &Error, cwd: &Path) -> String {
    match error {
        Error::Unsaved { path, reason } => {
            Error::Unsaved { path: relative(path, cwd).into(), reason: *reason }.to_string()
        }
        other => other.to_string(),
    }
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
    path.strip_prefix(cwd)
        .ok()
        .filter(|rest| !rest.as_os_str().is_empty())
        .unwrap_or(path)
        .to_string_lossy()
        .into()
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
