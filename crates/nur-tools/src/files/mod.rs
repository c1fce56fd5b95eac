//! The tools that read and change files.

mod apply_patch;
mod cells;
mod change;
mod disk;
mod edit_file;
mod edit_request;
mod page;
mod pdf;
mod read_file;

mod write_file;

use std::{fs, io, path::Path};

use nur_model::{Effect, Intent, OutputClass, ToolError};

pub use self::{apply_patch::ApplyPatch, edit_file::EditFile, read_file::ReadFile, write_file::WriteFile};
use crate::{task::blocking, workspace::Workspace};

/// Larger files can be read a page at a time, but not changed.
const MAX_LOADED_BYTES: u64 = 128 << 20;

impl Workspace {
    /// The size of a regular file. Anything else could block a reader for ever.
    fn size_of(&self, path: &Path) -> Result<Option<u64>, ToolError> {
        let refuse = |what: &str| Err(ToolError::Failed(format!("{} is {what}", self.show(path))));
        match fs::metadata(path) {
            Ok(metadata) if metadata.is_file() => Ok(Some(metadata.len())),
            Ok(metadata) if metadata.is_dir() => refuse("a directory. See its files with list_dir."),
            Ok(_) => refuse("a device, pipe or socket, not a file. Use bash if you need it."),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(self.cannot_read(path, &error)),
        }
    }

    /// A file's content as the user sees it, or `None` if there is no such file.
    async fn load(&self, path: &Path) -> Result<Option<Vec<u8>>, ToolError> {
        let size = self.size_of(path)?;
        if size > Some(MAX_LOADED_BYTES) {
            return Err(ToolError::Failed(format!(
                "{} is over 128 MB. Change it with bash.",
                self.show(path)
            )));
        }
        let on_disk = match size {
            Some(_) => {
                let workspace = self.clone();
                let path = path.to_owned();
                Some(
                    blocking(move || fs::read(&path).map_err(|error| workspace.cannot_read(&path, &error)))
                        .await?,
                )
            }
            None => None,
        };
        let unsaved = match &self.editor {
            Some(editor) if change::suits_an_editor(on_disk.as_deref().unwrap_or_default()) => {
                editor.read(path).await
            }
            _ => None,
        };
        // Some editors answer with an empty buffer for a file that does not exist.
        let unsaved = unsaved.filter(|text| on_disk.is_some() || !text.is_empty());
        Ok(unsaved
            .map(|text| crate::edit::in_style_of(on_disk.as_deref().unwrap_or_default(), &text))
            .or(on_disk))
    }

    fn not_found(&self, path: &Path) -> ToolError {
        self.cannot_read(path, &io::ErrorKind::NotFound.into())
    }

    fn intent_to_write(&self, paths: &[&str]) -> Intent {
        let effects = paths.iter().map(|path| Effect::Write(self.resolve(path))).collect();
        Intent { subject: paths.join(", "), effects, class: OutputClass::Edit, parallel: false }
    }
}
