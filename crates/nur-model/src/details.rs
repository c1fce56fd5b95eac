use std::path::PathBuf;

use serde::{Deserialize, Serialize};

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
    Todos {
        items: Vec<Todo>,
    },
    /// One line that stands for the whole result, such as `120 lines`.
    Summary {
        text: String,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileDiff {
    /// Absolute.
    pub path: PathBuf,
    pub kind: ChangeKind,
    pub hunks: Vec<Hunk>,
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
