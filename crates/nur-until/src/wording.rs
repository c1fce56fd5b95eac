//! What the model and the person are told.

use std::path::PathBuf;

use nur_checks::CheckResult;

pub(crate) const WAITING: &str =
    "The check waits for an answer from the user. Go on with what you can, or end your turn to wait.";
const BLOCKED: &str = "BLOCKED:";
const MAX_NAMED: usize = 10;

pub(crate) const FIRST_RUN_FOLLOWS: &str =
    "nur is running it now, and its result follows your first step, so begin by looking at the code.";

pub(crate) fn first_run(result: &CheckResult) -> String {
    match result.exit_code {
        _ if !result.ran => "The check could not be run yet.".into(),
        Some(0) => "The check passed before your work, and must still pass after it.".into(),
        _ => format!("The check failed before your work:\n\n{}", result.output),
    }
}

pub(crate) fn briefing(command: &str, so_far: &str) -> String {
    format!(
        "The work counts as done only if this command passes when you finish:\n\n$ {command}\n\n\
         nur runs it itself, and again with the present tests and their configuration put back, so editing, \
         skipping or deleting them cannot help. You may add tests. {}\n\n{so_far}",
        way_out()
    )
}

pub(crate) fn in_a_copy(root: &std::path::Path, project: &std::path::Path) -> String {
    let place = if root == project {
        String::new()
    } else {
        format!(" The project at {} is out of reach; its copy is {}.", project.display(), root.display())
    };
    format!(
        "You work in a private copy of the project.{place} The user merges your changes later, so leave them \
         here and push nothing. Ignored files are not merged."
    )
}

fn way_out() -> String {
    format!(
        "If it cannot honestly be made to pass, end with a line that starts with `{BLOCKED}` and gives the reason."
    )
}

/// The reason, if an answer says that the model is blocked.
pub(crate) fn blocked_reason(answer: &str) -> Option<String> {
    let is_markup = |c: char| c.is_whitespace() || "*_#>`".contains(c);
    let mut lines = answer.lines().map(|line| line.trim_start_matches(is_markup));
    let rest = lines.find_map(|line| {
        let (word, rest) = line.split_once(':')?;
        word.trim_end_matches(is_markup).eq_ignore_ascii_case(BLOCKED.trim_end_matches(':')).then_some(rest)
    })?;
    let reason = std::iter::once(rest.trim_matches(is_markup)).chain(lines).find(|line| !line.is_empty());
    Some(reason.unwrap_or("it gave no reason").into())
}

/// Why work is not verified.
pub(crate) enum Fault {
    Refused,
    Fails(CheckResult),
    KeepsChanging,
    /// It fails once the edits to these tests and ignored files are taken back.
    RestsOnEdits {
        tests: Vec<PathBuf>,
        ignored: Vec<PathBuf>,
        output: String,
    },
}

impl Fault {
    /// As the end of a sentence.
    pub(crate) fn summary(&self, command: &str) -> String {
        match self {
            Self::Refused => format!("`{command}` was not allowed to run"),
            Self::Fails(CheckResult { exit_code: Some(code), .. }) => {
                format!("`{command}` fails with exit code {code}")
            }
            Self::Fails(_) => format!("`{command}` timed out or was killed"),
            Self::KeepsChanging => format!("files changed each time that `{command}` ran"),
            Self::RestsOnEdits { tests, ignored, .. } => {
                let kinds = [
                    ("edited or deleted tests", tests),
                    ("edits to ignored files, which do not land", ignored),
                ];
                let needs: Vec<_> = kinds
                    .into_iter()
                    .filter(|(_, files)| !files.is_empty())
                    .map(|(kind, files)| format!("{kind} ({})", names(files)))
                    .collect();
                format!("`{command}` passes only with {}", needs.join(" or "))
            }
        }
    }

    /// `is_repeat` if nothing has happened since the model was last told.
    pub(crate) fn complaint(&self, command: &str, is_repeat: bool) -> String {
        let (advice, output) = match self {
            _ if is_repeat => ("Nothing has changed since it last ran. Fix the cause.", ""),
            Self::RestsOnEdits { output, .. } => (
                "Put those files back as they were, and fix the project's own code. This is the run without those edits:",
                output.as_str(),
            ),
            Self::Fails(result) => ("Fix the cause.", result.output.as_str()),
            Self::Refused | Self::KeepsChanging => ("Stop any job that writes to the project.", ""),
        };
        format!("The work is not done: {}. {} {advice}\n\n{output}", self.summary(command), way_out())
            .trim_end()
            .into()
    }
}

fn names(files: &[PathBuf]) -> String {
    let mut names: Vec<_> = files.iter().take(MAX_NAMED).map(|path| path.display().to_string()).collect();
    names.extend((files.len() > MAX_NAMED).then(|| format!("and {} more", files.len() - MAX_NAMED)));
    names.join(", ")
}

#[cfg(test)]
mod tests {
    use super::blocked_reason;

    #[test]
    fn a_model_says_that_it_is_blocked_at_the_start_of_a_line() {
        let cases = [
            ("I tried.\nBLOCKED: the server is down.", Some("the server is down.")),
            ("**Blocked:** no key", Some("no key")),
            ("**BLOCKED**:\n\nThe spec is unclear", Some("The spec is unclear")),
            ("The call was blocked: I used another way.", None),
        ];
        for (answer, reason) in cases {
            assert_eq!(blocked_reason(answer).as_deref(), reason, "{answer}");
        }
    }
}
