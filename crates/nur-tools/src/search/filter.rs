use std::path::Path;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use nur_model::ToolError;

/// Each doubles the number of globs.
const MAX_BRACKETED_PARTS: usize = 6;

/// A glob as ripgrep reads one: without a slash it matches names at any depth, and `!` negates.
/// Brackets also stand for themselves, as in the routes of web frameworks.
pub(super) struct FileFilter {
    globs: GlobSet,
    by_name: bool,
    negated: bool,
}

impl FileFilter {
    pub(super) fn new(pattern: &str) -> Result<Self, ToolError> {
        let positive = pattern.trim().strip_prefix('!');
        let pattern = positive.unwrap_or(pattern.trim());
        let invalid = |error| ToolError::Invalid(format!("{error}. A glob looks like src/**/*.{{ts,tsx}}."));
        let build = |text: &String| GlobBuilder::new(text).literal_separator(true).build();
        let (valid, broken): (Vec<_>, Vec<_>) =
            readings(pattern.trim_start_matches("./")).iter().map(build).partition(Result::is_ok);
        let mut globs = GlobSetBuilder::new();
        for glob in if valid.is_empty() { broken } else { valid } {
            globs.add(glob.map_err(invalid)?);
        }
        Ok(Self {
            globs: globs.build().map_err(invalid)?,
            by_name: !pattern.contains('/'),
            negated: positive.is_some(),
        })
    }

    pub(super) fn negated(self) -> Self {
        Self { negated: true, ..self }
    }

    /// The glob may start at any of `bases`.
    pub(super) fn accepts(&self, path: &Path, bases: &[&Path]) -> bool {
        let matches = if self.by_name {
            path.file_name().is_some_and(|name| self.globs.is_match(name))
        } else {
            bases.iter().any(|base| path.strip_prefix(base).is_ok_and(|rest| self.globs.is_match(rest)))
        };
        matches != self.negated
    }
}

/// The pattern with the brackets of each part taken as a class, and as text.
fn readings(pattern: &str) -> Vec<String> {
    let mut readings = vec![String::new()];
    for part in pattern.split_inclusive('/') {
        let literal = part.replace('[', "\\[").replace(']', "\\]");
        let forms = if !part.contains('[') || part.contains('\\') {
            vec![part]
        } else if readings.len() < 1 << MAX_BRACKETED_PARTS {
            vec![part, &literal]
        } else {
            vec![literal.as_str()]
        };
        readings = readings
            .iter()
            .flat_map(|start| forms.iter().map(move |form| format!("{start}{form}")))
            .collect();
    }
    readings
}
