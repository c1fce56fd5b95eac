//! The tools that find files and text.

mod glob;
mod grep;
mod hits;
mod list_dir;
mod ripgrep;

use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};
use ignore::{DirEntry, WalkBuilder, WalkState};
use nur_model::{Arguments, CancellationToken, Effect, Intent, OutputClass, ToolError};

pub use self::{glob::Glob, grep::Grep, list_dir::ListDir};
use crate::{workspace::PATH, workspace::Workspace};

const VERSION_CONTROL: [&str; 4] = [".git", ".hg", ".svn", ".jj"];
const IGNORED_HINT: &str = "Ignored files are skipped unless `path` names them or their directory.";

impl Workspace {
    fn search_root(&self, arguments: Arguments<'_>) -> Result<PathBuf, ToolError> {
        Ok(self.resolve(arguments.optional(PATH)?.unwrap_or(".")))
    }

    /// Whether the root of a search is a directory. It must be that, or a regular file.
    fn is_directory(&self, root: &Path) -> Result<bool, ToolError> {
        match root.metadata().map_err(|error| self.cannot_read(root, &error))? {
            metadata if metadata.is_dir() || metadata.is_file() => Ok(metadata.is_dir()),
            _ => Err(ToolError::Failed(format!(
                "{} is a device, pipe or socket. Name a file or directory.",
                self.show(root)
            ))),
        }
    }
}

fn intent_to_read(subject: &str, root: PathBuf, class: OutputClass) -> Intent {
    Intent { subject: subject.into(), effects: vec![Effect::Read(root)], class, parallel: true }
}

/// Dot files are part of a project; what it ignores, and its version control's data, are not.
fn walker(root: &Path) -> WalkBuilder {
    let mut walker = WalkBuilder::new(root);
    walker.hidden(false).require_git(root.ancestors().any(|directory| directory.join(".git").exists()));
    walker.filter_entry(|entry| !VERSION_CONTROL.iter().any(|name| entry.file_name() == *name));
    walker
}

/// Visits everything but directories, on several threads, each with a visitor of its own.
fn for_each_file<V: FnMut(&DirEntry) + Send>(
    root: &Path,
    cancel: &CancellationToken,
    mut new_visitor: impl FnMut() -> V,
) -> Result<(), ToolError> {
    walker(root).build_parallel().run(|| {
        let mut visit = new_visitor();
        Box::new(move |entry| match entry {
            Ok(entry) if entry.file_type().is_some_and(|kind| !kind.is_dir()) => {
                visit(&entry);
                WalkState::Continue
            }
            _ if cancel.is_cancelled() => WalkState::Quit,
            _ => WalkState::Continue,
        })
    });
    if cancel.is_cancelled() { Err(interrupted()) } else { Ok(()) }
}

fn interrupted() -> ToolError {
    ToolError::Interrupted("The search was interrupted.".into())
}

/// A glob as ripgrep reads one: without a slash it matches names at any depth, and `!` negates.
struct FileFilter {
    matcher: GlobMatcher,
    by_name: bool,
    negated: bool,
}

impl FileFilter {
    fn new(pattern: &str) -> Result<Self, ToolError> {
        let positive = pattern.trim().strip_prefix('!');
        let pattern = positive.unwrap_or(pattern.trim());
        let glob = GlobBuilder::new(pattern.trim_start_matches("./")).literal_separator(true).build();
        let glob = glob.map_err(|error| {
            ToolError::Invalid(format!("{error}. A glob looks like src/**/*.{{ts,tsx}}."))
        })?;
        Ok(Self {
            matcher: glob.compile_matcher(),
            by_name: !pattern.contains('/'),
            negated: positive.is_some(),
        })
    }

    /// The glob may start at any of `bases`.
    fn accepts(&self, path: &Path, bases: &[&Path]) -> bool {
        let matches = if self.by_name {
            path.file_name().is_some_and(|name| self.matcher.is_match(name))
        } else {
            bases.iter().any(|base| path.strip_prefix(base).is_ok_and(|rest| self.matcher.is_match(rest)))
        };
        matches != self.negated
    }
}
