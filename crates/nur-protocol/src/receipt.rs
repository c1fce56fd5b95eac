//! What a task did, as nur saw it. No model has a hand in it.

use std::{fmt, path::PathBuf};

use nur_model::ChangeKind;
use serde::{Deserialize, Serialize};

/// A list in the text is cut after this many entries. The JSON has them all.
const MAX_LISTED: usize = 20;

/// It covers every prompt of its conversation. Paths are relative to the project.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Receipt {
    /// What to give `nur diff` and `nur land`, if the work is in a private copy.
    pub task: Option<String>,
    /// The command of `--until`.
    pub until: Option<String>,
    pub verified: Option<bool>,
    pub files: Vec<ReceiptFile>,
    /// Ignored files and directories in which something changed.
    pub ignored: Vec<PathBuf>,
    pub checks: Vec<CheckRun>,
    /// Whether anything changed after the last check that passed.
    pub changed_after_pass: bool,
    /// The files whose tests, or test configuration, were edited or removed.
    pub tests_edited: Vec<PathBuf>,
    pub refused: Vec<Denial>,
    pub hosts: Vec<String>,
    pub duration_ms: u64,
    /// Of all the task's attempts. `None` when a price is unknown.
    pub cost_usd: Option<f64>,
    pub tokens: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ReceiptFile {
    pub path: PathBuf,
    pub kind: ChangeKind,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CheckRun {
    pub command: String,
    pub when: CheckMoment,
    /// False if it was refused.
    pub ran: bool,
    /// `None` if its time ran out or a signal ended it.
    pub exit_code: Option<i32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CheckMoment {
    /// Before the model began.
    Before,
    /// When the model had finished.
    After,
    /// In a scratch copy, with the earlier tests put back.
    EarlierTests,
    /// In a scratch copy, with edits to ignored files taken back, and the earlier tests too.
    WithoutIgnoredEdits,
}

/// A call that was refused.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Denial {
    pub tool: String,
    pub subject: String,
    pub reason: String,
}

/// As plain text, in which a path or a command may hold any character.
impl fmt::Display for Receipt {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.task {
            Some(task) => writeln!(out, "Receipt of task {task}")?,
            None => writeln!(out, "Receipt")?,
        }
        let result = match (&self.until, self.verified) {
            (Some(command), Some(true)) => format!("verified by `{command}`"),
            (Some(command), _) => format!("not verified by `{command}`"),
            (None, _) => "unchecked, since there was no --until".into(),
        };
        row(out, "Result", [result])?;
        let paths = |paths: &[PathBuf]| -> Vec<String> {
            paths.iter().map(|path| path.display().to_string()).collect()
        };
        row(out, "Files changed", self.files.iter().map(ToString::to_string))?;
        if !self.ignored.is_empty() {
            row(out, "Ignored, changed", paths(&self.ignored))?;
        }
        row(out, "Checks", self.checks.iter().map(ToString::to_string))?;
        if self.checks.iter().any(|run| run.exit_code == Some(0)) {
            row(
                out,
                "After the last pass",
                [if self.changed_after_pass { "files changed" } else { "nothing changed" }.into()],
            )?;
        }
        row(out, "Tests edited or removed", paths(&self.tests_edited))?;
        let refusal = |denial: &Denial| {
            format!("{}: {}", denial.tool, denial.subject.lines().next().unwrap_or_default())
        };
        row(out, "Refused calls", self.refused.iter().map(refusal))?;
        row(out, "Hosts reached", self.hosts.iter().cloned())?;
        let seconds = self.duration_ms / 1000;
        let time = match seconds {
            0..60 => format!("{:.1} s", self.duration_ms as f64 / 1000.0),
            _ => format!("{} min {} s", seconds / 60, seconds % 60),
        };
        row(out, "Time", [time])?;
        let cost = self.cost_usd.map_or_else(|| "price unknown".into(), |usd| format!("${usd:.4}"));
        row(out, "Cost", [format!("{cost}, {} tokens", nur_model::markdown::thousands(self.tokens))])
    }
}

fn row(out: &mut fmt::Formatter<'_>, label: &str, values: impl IntoIterator<Item = String>) -> fmt::Result {
    let mut values: Vec<_> = values.into_iter().collect();
    if values.len() > MAX_LISTED + 1 {
        // The last check is the one that counts.
        let omitted = values.len() - MAX_LISTED;
        values.splice(MAX_LISTED / 2..MAX_LISTED / 2 + omitted, [format!("({omitted} more)")]);
    } else if values.is_empty() {
        values.push("none".into());
    }
    for (position, value) in values.iter().enumerate() {
        writeln!(out, "  {:<25}{}", if position == 0 { label } else { "" }, value.replace('\n', " "))?;
    }
    Ok(())
}

impl fmt::Display for ReceiptFile {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let note = match self.kind {
            ChangeKind::Added => " (new)",
            ChangeKind::Modified => "",
            ChangeKind::Deleted => " (deleted)",
        };
        write!(out, "{}{note}", self.path.display())
    }
}

impl fmt::Display for CheckRun {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let when = match self.when {
            CheckMoment::Before => "before the work",
            CheckMoment::After => "after the work",
            CheckMoment::EarlierTests => "with the earlier tests put back",
            CheckMoment::WithoutIgnoredEdits => "without the edits to ignored files",
        };
        write!(out, "`{}` {when}: ", self.command)?;
        match self.exit_code {
            Some(0) => write!(out, "passed, exit code 0"),
            Some(code) => write!(out, "failed, exit code {code}"),
            None if self.ran => write!(out, "failed, timed out or killed"),
            None => write!(out, "did not run"),
        }
    }
}
