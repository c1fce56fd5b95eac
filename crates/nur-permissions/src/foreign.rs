//! Paths in the rules of other products, which are globs as in `.gitignore`.

use std::{
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
};

use globset::{GlobBuilder, GlobMatcher};
use nur_rule::PathGlob;

/// Narrows a pattern of nur's own, whose `*` crosses directories, to just what the glob matches.
#[derive(Clone, Debug)]
pub(crate) struct ExactGlob {
    /// The spellings of the directory that the glob starts in.
    bases: Vec<PathBuf>,
    glob: String,
    /// Compiled at first need, since few paths get past the wider pattern.
    matcher: Arc<OnceLock<Option<GlobMatcher>>>,
}

impl ExactGlob {
    pub(crate) fn new(glob: &str, bases: Vec<PathBuf>) -> Self {
        Self { bases, glob: glob.into(), matcher: Arc::default() }
    }

    pub(crate) fn covers(&self, path: &Path) -> bool {
        let compile = || {
            // Braces are plain characters in `.gitignore`.
            let glob = self.glob.replace('{', "[{]").replace('}', "[}]");
            let mut builder = GlobBuilder::new(&glob);
            let glob = builder.literal_separator(true).case_insensitive(true).allow_unclosed_class(true);
            glob.build().ok().map(|glob| glob.compile_matcher())
        };
        let Some(matcher) = self.matcher.get_or_init(compile) else { return true };
        let mut inside = self.bases.iter().filter_map(|base| below(path, base));
        inside.any(|rest| rest.ancestors().any(|ancestor| matcher.is_match(ancestor)))
    }
}

/// What is left of `path` below `base`. The wider pattern has already compared their spellings.
fn below(path: &Path, base: &Path) -> Option<PathBuf> {
    let mut names = path.components();
    names.nth(base.components().count() - 1)?;
    Some(names.as_path().into())
}

/// Splits off the names at the start of a glob that have no wildcard, so that links among them can
/// be resolved. Returns the directory or file that they name, and the rest of the glob.
pub(crate) fn split_fixed(PathGlob { base, glob }: &PathGlob) -> (PathBuf, &str) {
    let wild = glob.find(['*', '?', '[', '\\']);
    let end = wild.map_or(glob.len(), |at| glob[..at].rfind('/').map_or(0, |slash| slash + 1));
    (base.join(&glob[..end]), &glob[end..])
}

/// A pattern of nur's own that matches all that `glob` does.
pub(crate) fn widen(glob: &str) -> String {
    let mut wide = String::new();
    let mut rest = glob;
    while let Some(first) = rest.chars().next() {
        let (next, length) = match first {
            '*' if rest.starts_with("**/") => ('*', 3),
            '[' => ('*', rest.find(']').map_or(1, |end| end + 1)),
            '?' => ('*', 1),
            '\\' => rest[1..].chars().next().map_or(('*', 1), |escaped| (escaped, 1 + escaped.len_utf8())),
            other => (other, other.len_utf8()),
        };
        if next != '*' || !wide.ends_with('*') {
            wide.push(next);
        }
        rest = &rest[length..];
    }
    wide
}
