use std::{fmt, path::PathBuf, time::Duration};

use serde::{Deserialize, Serialize};
use similar::TextDiff;

/// Past this a diff is still right, but no longer the shortest.
const DIFF_TIMEOUT: Duration = Duration::from_millis(500);

/// What a view can draw of a tool's result, beyond its text.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Details {
    Diff {
        files: Vec<FileDiff>,
    },
    /// A command that has ended. There is no code when a signal or its time limit ended it.
    Command {
        exit_code: Option<i32>,
    },
    /// A job that is still running. Waiting on one is not repetition.
    LiveJob {
        id: u32,
    },
    /// The call has not run, since its question waits for the person.
    Parked,
    Todos {
        items: Vec<Todo>,
    },
    /// One line that stands for the whole result, such as `120 lines`.
    Summary {
        text: String,
    },
}

impl Details {
    /// How a result tells the model of an exit code, on a line of its own in brackets.
    pub fn exit_note(code: i32) -> String {
        format!("exit code {code}")
    }

    /// The lines of a result, less the one that only repeats its exit code.
    pub fn output_lines<'a>(
        details: Option<&Self>,
        text: &'a str,
    ) -> impl DoubleEndedIterator<Item = &'a str> + use<'a> {
        let repeated = match details {
            Some(Self::Command { exit_code: Some(code) }) => Some(format!("[{}", Self::exit_note(*code))),
            _ => None,
        };
        let is_note = move |line: &str| {
            let rest = repeated.as_ref().and_then(|note| line.strip_prefix(note));
            matches!(rest, Some("]" | ", no output]"))
        };
        text.trim_end().lines().filter(move |line| !is_note(line))
    }

    /// Whether these are the details of a command that did not succeed.
    pub fn is_failed_command(&self) -> bool {
        matches!(self, Self::Command { exit_code } if *exit_code != Some(0))
    }
}

/// As plain text, for a view that draws nothing.
impl fmt::Display for Details {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Diff { files } => files.iter().try_for_each(|file| {
                writeln!(out, "--- {0}\n+++ {0}\n{1}", file.path.display(), file.unified().join("\n"))
            }),
            Self::Todos { items } => items.iter().try_for_each(|Todo { content, status }| match status {
                TodoStatus::Pending => writeln!(out, "- [ ] {content}"),
                TodoStatus::InProgress => writeln!(out, "- [>] {content}"),
                TodoStatus::Completed => writeln!(out, "- [x] {content}"),
            }),
            Self::Summary { text } => writeln!(out, "{text}"),
            Self::Command { .. } | Self::LiveJob { .. } | Self::Parked => Ok(()),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileDiff {
    /// Absolute.
    pub path: PathBuf,
    pub kind: ChangeKind,
    pub hunks: Vec<Hunk>,
}

impl FileDiff {
    /// The lines of a unified diff, without the file's name.
    pub fn unified(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for hunk in &self.hunks {
            let (before, after) = (hunk.before.lines().count(), hunk.after.lines().count());
            lines.push(format!("@@ -{},{before} +{},{after} @@", hunk.before_line, hunk.after_line));
            let diff = TextDiff::configure().timeout(DIFF_TIMEOUT).diff_lines(&hunk.before, &hunk.after);
            for change in diff.iter_all_changes() {
                lines.push(format!("{}{}", change.tag(), change.value().trim_end_matches(['\r', '\n'])));
                lines.extend(change.missing_newline().then(|| r"\ No newline at end of file".into()));
            }
        }
        lines
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ChangeKind {
    Added,
    Modified,
    Deleted,
}

/// A run of whole lines before and after a change, with its context. Lines count from 1.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Hunk {
    pub before_line: usize,
    pub after_line: usize,
    pub before: String,
    pub after: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Todo {
    pub content: String,
    pub status: TodoStatus,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TodoStatus {
    Pending,
    InProgress,
    Completed,
}
