//! Changes as diffs, each with its totals, and taking back a file or a hunk of them.

use std::path::Path;

use nur_model::{ChangeKind, Hunk};
use nur_protocol::{ChangedFile, Event, FileKind, Review, ReviewAction};
use nur_secrets::{MASK, Secrets};
use nur_undo::{Comparison, Error, History, Lines, Prompt, Report, Selection, Side};

use crate::wording;

/// How much of a file's start can say that a program wrote it.
const HEADER_BYTES: usize = 2048;

pub fn changed_file(Comparison { path, before, now }: &Comparison) -> ChangedFile {
    fn content(side: &Side) -> Option<&[u8]> {
        match side {
            Side::Absent => None,
            Side::Content(bytes) => Some(bytes),
            Side::Unread => Some(b"\0"),
        }
    }
    let (before, now) = (content(before), content(now));
    let mut diff = nur_tools::file_diff(path, before, now);
    let lines = diff.unified();
    let count = |mark: char| lines.iter().filter(|line| line.starts_with(mark)).count();
    let kind = if path.file_name().is_some_and(|name| nur_rule::is_secret_name(&name.to_string_lossy())) {
        diff.hunks.clear();
        FileKind::Secret
    } else if diff.hunks.is_empty() && before.iter().chain(&now).any(|bytes| bytes.contains(&0)) {
        FileKind::Binary
    } else {
        let text = now.or(before).unwrap_or_default();
        FileKind::of(path, &String::from_utf8_lossy(&text[..text.len().min(HEADER_BYTES)]))
    };
    ChangedFile { added: count('+'), removed: count('-'), diff, kind }
}

/// Each file that the prompts changed, from before them to now.
pub fn of(history: &History, prompts: &[Prompt], title: &str) -> Result<Review, Error> {
    let mut files = Vec::new();
    // A file that has gone may be the only one to say which values are secret.
    let secrets = Secrets::default();
    history.compare(prompts, None, |comparison| {
        for side in [&comparison.before, &comparison.now] {
            if let Side::Content(content) = side {
                secrets.add_content(&comparison.path, content);
            }
        }
        files.push(changed_file(&comparison));
    })?;
    let masker = secrets.masker();
    for hunk in files.iter_mut().flat_map(|file| &mut file.diff.hunks) {
        masker.mask_in_place(&mut hunk.before);
        masker.mask_in_place(&mut hunk.after);
    }
    let ids: Vec<_> = prompts.iter().map(|prompt| prompt.id().to_string_lossy()).collect();
    Ok(Review { id: ids.join(" "), title: title.into(), files })
}

/// Does what the person chose in the review with this id, and gives the answer.
pub fn act(history: &History, id: &str, action: &ReviewAction) -> Event {
    let path = action.path();
    let done = carry_out(history, id, action);
    let now = prompts(history, id).and_then(|prompts| compare(history, &prompts, path));
    let error = match done {
        Ok(Some(report)) => {
            report.conflicts.first().map(|conflict| format!("It stays, because {}.", conflict.cause))
        }
        Ok(None) => Some("There is nothing left to take back.".into()),
        Err(error) => Some(format!("Nothing was done: {error}.")),
    };
    Event::Reviewed { path: path.into(), file: now.ok().flatten().as_ref().map(changed_file), error }
}

fn carry_out(history: &History, id: &str, action: &ReviewAction) -> Result<Option<Report>, Error> {
    let path = action.path();
    if let ReviewAction::Redo { .. } = action {
        return history.redo_path(path);
    }
    let prompts = prompts(history, id)?;
    let Some(now) = compare(history, &prompts, path)? else { return Ok(None) };
    if let ReviewAction::RevertHunk { hunk: shown, .. } = action {
        let diff = changed_file(&now).diff;
        let hunk = diff
            .hunks
            .iter()
            .find(|hunk| is_shown_as(hunk, shown))
            .ok_or(Error::StaleDiff { path: path.into() })?;
        if diff.kind == ChangeKind::Modified && !path.is_symlink() {
            return history.revert_lines(&prompts, &now, &lines_of(hunk)).map(Some);
        }
    }
    history.undo(&prompts, &Selection::Only(vec![path.into()])).map(Some)
}

/// Those of a review that have not been undone since.
fn prompts(history: &History, id: &str) -> Result<Vec<Prompt>, Error> {
    let mut prompts = history.prompts()?;
    prompts.retain(|prompt| id.split(' ').any(|id| id == prompt.id()));
    Ok(prompts)
}

fn compare(history: &History, prompts: &[Prompt], path: &Path) -> Result<Option<Comparison>, Error> {
    let mut found = None;
    history.compare(prompts, Some(path), |comparison| found = Some(comparison))?;
    Ok(found)
}

/// A line may have been shown with a secret masked.
pub fn is_shown_as(hunk: &Hunk, shown: &Hunk) -> bool {
    let is_same = |text: &str, shown: &str| {
        text.lines().zip(shown.lines()).all(|(line, shown)| line == shown || shown.contains(MASK))
    };
    lines_of(hunk) == lines_of(shown)
        && is_same(&hunk.before, &shown.before)
        && is_same(&hunk.after, &shown.after)
}

pub fn lines_of(hunk: &Hunk) -> Lines {
    let range = |first: usize, text: &str| {
        let start = first.saturating_sub(1);
        start..start + text.split_inclusive('\n').count()
    };
    Lines { before: range(hunk.before_line, &hunk.before), now: range(hunk.after_line, &hunk.after) }
}

/// A unified diff, or with `stat` a line for each file, and then the totals.
pub fn text(files: &[ChangedFile], cwd: &Path, stat: bool) -> String {
    if files.is_empty() {
        return wording::NO_CHANGES.into();
    }
    let name = |file: &ChangedFile| wording::relative(&file.diff.path, cwd).replace('\n', "\\n");
    let width = files.iter().map(|file| name(file).chars().count()).max().unwrap_or_default().min(60);
    let mut lines = Vec::new();
    for file in files {
        let name = name(file);
        let note = match file.kind {
            FileKind::Secret => Some("secret, not shown"),
            FileKind::Binary => Some("not compared"),
            FileKind::Text | FileKind::Lock | FileKind::Generated => None,
        };
        if stat {
            let counts = format!("+{} -{}", file.added, file.removed);
            let counts = note.filter(|_| file.kind == FileKind::Binary).unwrap_or(&counts);
            lines.push(format!("{name:width$} | {counts}"));
            continue;
        }
        let side = |absent_if: ChangeKind, prefix: &str| {
            if file.diff.kind == absent_if {
                "/dev/null".into()
            } else {
                format!("{prefix}/{}", name.trim_start_matches('/'))
            }
        };
        lines.extend([
            format!("--- {}", side(ChangeKind::Added, "a")),
            format!("+++ {}", side(ChangeKind::Deleted, "b")),
        ]);
        lines.extend(note.map(|note| format!("({note})")));
        lines.extend(file.diff.unified());
    }
    if stat {
        let sum = |count: fn(&ChangedFile) -> usize| files.iter().map(count).sum::<usize>() as u64;
        lines.push(wording::totals(files.len(), sum(|file| file.added), sum(|file| file.removed)));
    }
    lines.join("\n")
}
