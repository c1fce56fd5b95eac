//! What is amiss in a file.

use std::{
    fmt,
    path::{Path, PathBuf},
};

/// What could be read, and what was amiss.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Found<T> {
    pub value: T,
    pub problems: Vec<Problem>,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub struct Problem {
    pub path: PathBuf,
    pub reason: String,
    pub severity: Severity,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    /// The file was left out.
    Skipped,
    /// The file is in use, without something that its author relies on.
    Incomplete,
    /// It says something that nur has no use for. That is worth a line in a check, and no warning.
    Unsupported,
}

impl Problem {
    pub(crate) fn skipped(path: &Path, reason: impl ToString) -> Self {
        Self { path: path.into(), reason: reason.to_string(), severity: Severity::Skipped }
    }

    pub(crate) fn incomplete(path: &Path, reason: impl ToString) -> Self {
        Self { severity: Severity::Incomplete, ..Self::skipped(path, reason) }
    }

    pub(crate) fn unsupported(path: &Path, reason: impl ToString) -> Self {
        Self { severity: Severity::Unsupported, ..Self::skipped(path, reason) }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verb = if self.severity == Severity::Skipped { "Skipped " } else { "" };
        write!(out, "{verb}{}: {}", self.path.display(), self.reason)
    }
}
