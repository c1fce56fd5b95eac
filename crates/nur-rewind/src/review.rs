//! Changes as diffs, each with its totals.

use std::path::Path;

use nur_model::{ChangeKind, FileDiff, Hunk};
use nur_undo::{Comparison, Error, History, Lines, Prompt, Side};

use crate::wording;

#[derive(Clone, Debug, PartialEq)]
pub struct FileChange {
    pub diff: FileDiff,
    pub added: usize,
    pub removed: usize,
    /// Why the diff has no hunks, though the content has changed.
    pub withheld: Option<Withheld>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Withheld {
    Secret,
    /// It is not text, or is too large to compare, or was only renamed.
    Binary,
}

impl FileChange {
    pub fn of(Comparison { path, before, now }: &Comparison) -> Self {
        fn content(side: &Side) -> Option<&[u8]> {
            match side {
                Side::Absent => None,
                Side::Content(bytes) => Some(bytes),
                Side::Unread => Some(b"\0"),
            }
        }
        let mut diff = nur_tools::file_diff(path, content(before), content(now));
        let lines = diff.unified();
        let count = |mark: char| lines.iter().filter(|line| line.starts_with(mark)).count();
        let withheld =
            if path.file_name().is_some_and(|name| nur_rule::is_secret_name(&name.to_string_lossy())) {
                diff.hunks.clear();
                Some(Withheld::Secret)
            } else {
                let is_binary = |side| content(side).is_some_and(|bytes| bytes.contains(&0));
                (diff.hunks.is_empty() && (is_binary(before) || is_binary(now))).then_some(Withheld::Binary)
            };
        Self { added: count('+'), removed: count('-'), diff, withheld }
    }
}

/// Each file that the prompts changed, from before them to now.
pub fn changes(history: &History, prompts: &[Prompt]) -> Result<Vec<FileChange>, Error> {
    let mut files = Vec::new();
    history.compare(prompts, None, |comparison| files.push(FileChange::of(&comparison)))?;
    Ok(files)
}

/// The lines that a hunk stands for.
pub fn lines_of(hunk: &Hunk) -> Lines {
    let range = |first: usize, text: &str| {
        let start = first.saturating_sub(1);
        start..start + text.split_inclusive('\n').count()
    };
    Lines { before: range(hunk.before_line, &hunk.before), now: range(hunk.after_line, &hunk.after) }
}

/// A unified diff, or with `stat` a line for each file, and then the totals.
pub fn text(files: &[FileChange], cwd: &Path, stat: bool) -> String {
    if files.is_empty() {
        return wording::NO_CHANGES.into();
    }
    let name = |file: &FileChange| wording::relative(&file.diff.path, cwd).replace('\n', "\\n");
    let width = files.iter().map(|file| name(file).chars().count()).max().unwrap_or_default().min(60);
    let mut lines = Vec::new();
    for file in files {
        let name = name(file);
        let note = file.withheld.map(|withheld| match withheld {
            Withheld::Secret => "secret, not shown",
            Withheld::Binary => "not compared",
        });
        if stat {
            let counts = format!("+{} -{}", file.added, file.removed);
            lines.push(format!(
                "{name:width$} | {}",
                note.filter(|_| file.withheld == Some(Withheld::Binary)).unwrap_or(&counts)
            ));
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
        let sum = |count: fn(&FileChange) -> usize| files.iter().map(count).sum::<usize>() as u64;
        lines.push(wording::totals(files.len(), sum(|file| file.added), sum(|file| file.removed)));
    }
    lines.join("\n")
}
