//! The tools that find files and text.

mod filter;
mod glob;
mod grep;
mod hits;
mod list_dir;
mod matches;
mod query;
mod ripgrep;
mod walk;

use std::path::{Path, PathBuf};

use nur_model::{Arguments, Effect, Intent, OutputClass, ToolError};

pub use self::{glob::Glob, grep::Grep, list_dir::ListDir};
use crate::{workspace::PATH, workspace::Workspace};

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
