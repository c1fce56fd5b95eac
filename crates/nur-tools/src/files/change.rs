//! Planned changes to files: checked, shown, and made all or not at all.

use std::{fs::Permissions, io, path::PathBuf};

use nur_model::{Details, FileDiff, ToolError, ToolOutput};

use super::disk::Transaction;
use crate::{
    diff::file_diff, diff::is_binary, edit::BOM, seen::ReadState, task::blocking, task::crashed,
    workspace::Workspace,
};

/// `None` is a file that does not exist.
pub(super) struct Change {
    pub path: PathBuf,
    pub before: Option<Vec<u8>>,
    pub after: Option<Vec<u8>>,
    /// Those of the file that this one was moved from.
    pub permissions: Option<Permissions>,
}

impl Change {
    pub(super) fn new(path: PathBuf, before: Option<Vec<u8>>, after: Option<Vec<u8>>) -> Self {
        Self { path, before, after, permissions: None }
    }

    /// Whether the stand-in that the model saw for an invalid byte is about to be written.
    fn damages_encoding(&self) -> bool {
        let replacement_characters = |content: &[u8]| memchr::memmem::find_iter(content, "\u{fffd}").count();
        let (Some(before), Some(after)) = (&self.before, &self.after) else { return false };
        replacement_characters(after) > replacement_characters(before) && str::from_utf8(before).is_err()
    }
}

pub(super) struct ChangeSet {
    changes: Vec<Change>,
    pub diffs: Vec<FileDiff>,
    /// What the model is told afterwards.
    report: String,
}

/// A write that failed, and whether the writes before it were taken back.
struct Failure {
    path: PathBuf,
    error: io::Error,
    restored: io::Result<()>,
}

impl Workspace {
    pub(super) async fn plan(&self, changes: Vec<Change>, report: String) -> Result<ChangeSet, ToolError> {
        if let Some(change) = changes.iter().find(|change| change.damages_encoding()) {
            return Err(ToolError::Failed(format!(
                "{} is not UTF-8, and writing `\u{fffd}` would destroy the bytes that it stands for. Edit only the \
                 text beside them.",
                self.show(&change.path)
            )));
        }
        let diff =
            |change: &Change| file_diff(&change.path, change.before.as_deref(), change.after.as_deref());
        blocking(move || Ok(ChangeSet { diffs: changes.iter().map(diff).collect(), changes, report })).await
    }

    /// Refuses to replace content that the model does not know.
    pub(super) fn check_was_read(&self, change: &Change) -> Result<(), ToolError> {
        const SHOWN: usize = 6_000;
        let Some(now) = change.before.as_deref().filter(|_| change.before != change.after) else {
            return Ok(());
        };
        let shown = self.show(&change.path);
        Err(ToolError::Stale(match self.seen.lock().read_state(&change.path, now) {
            ReadState::Current => return Ok(()),
            ReadState::Unread => {
                format!("Not written: {shown} exists and you have not read it. Read it with read_file first.")
            }
            ReadState::Stale(then) => {
                let diff = then
                    .map(|then| file_diff(&change.path, Some(then), Some(now)).unified().join("\n") + "\n");
                let diff = diff.unwrap_or_default();
                format!(
                    "Not written: {shown} has changed since you read it. Read it again, and keep those changes.\n{}",
                    &diff[..diff.floor_char_boundary(SHOWN)]
                )
            }
        }))
    }

    /// Runs as a task of its own, so that dropping the call cannot leave it half done.
    pub(super) async fn commit(&self, plan: ChangeSet) -> Result<ToolOutput, ToolError> {
        let workspace = self.clone();
        let ChangeSet { changes, diffs, report } = plan;
        tokio::spawn(async move { workspace.make_all(changes).await }).await.map_err(crashed)??;
        Ok(ToolOutput::text(report).with_details(Details::Diff { files: diffs }))
    }

    async fn make_all(&self, changes: Vec<Change>) -> Result<(), ToolError> {
        let mut in_editor = Vec::new();
        let mut on_disk = Vec::new();
        let mut made = Ok(());
        for change in changes {
            match self.offer_to_editor(&change).await {
                Ok(true) => in_editor.push(change),
                Ok(false) => on_disk.push(change),
                Err(error) => {
                    made = Err(Failure { path: change.path, error, restored: Ok(()) });
                    break;
                }
            }
        }
        if made.is_ok() {
            let workspace = self.clone();
            made = blocking(move || Ok(workspace.make_on_disk(&on_disk))).await?;
        }
        let Err(Failure { path, error, mut restored }) = made else {
            for change in &in_editor {
                self.remember(change);
            }
            return Ok(());
        };
        for earlier in &in_editor {
            restored = restored.and(self.write_in_editor(earlier, &earlier.before).await.map(drop));
        }
        let state = match restored {
            Ok(()) => "No file was changed.".into(),
            Err(error) => format!("Putting the files back failed too ({error}), so check them."),
        };
        let shown = self.show(&path);
        Err(ToolError::Failed(format!(
            "Cannot write {shown}: {error}. {state} Fix the cause or tell the user."
        )))
    }

    fn make_on_disk(&self, changes: &[Change]) -> Result<(), Failure> {
        let mut transaction = Transaction::new(self.is_pinned.clone());
        let staged = changes.iter().filter(|change| change.before != change.after).try_for_each(|change| {
            let staged = match &change.after {
                Some(after) => transaction.write(&change.path, after, change.permissions.as_ref()),
                None => transaction.remove(&change.path),
            };
            staged.map_err(|error| (change.path.clone(), error))
        });
        if let Err((path, error)) = staged.and_then(|()| transaction.finish()) {
            return Err(Failure { path, error, restored: transaction.roll_back() });
        }
        for change in changes {
            self.remember(change);
        }
        Ok(())
    }

    /// Whether the editor made the change. It takes only changes to files that exist.
    async fn offer_to_editor(&self, change: &Change) -> io::Result<bool> {
        if change.before.is_none() || change.before == change.after {
            return Ok(false);
        }
        self.write_in_editor(change, &change.after).await
    }

    async fn write_in_editor(&self, change: &Change, content: &Option<Vec<u8>>) -> io::Result<bool> {
        match (&self.editor, content) {
            (Some(editor), Some(content)) if suits_an_editor(content) => {
                editor.write(&change.path, &String::from_utf8_lossy(content)).await
            }
            _ => Ok(false),
        }
    }

    /// The model knows a file after its own change only if it knew it before.
    fn remember(&self, Change { path, before, after, .. }: &Change) {
        let mut seen = self.seen.lock();
        let knew = matches!(seen.read_state(path, before.as_deref().unwrap_or_default()), ReadState::Current);
        if let Some(after) = after.as_ref().filter(|_| knew) {
            seen.record(path, after);
        }
    }
}

/// Editors deal in text, and would lose a byte-order mark or bytes that are not UTF-8.
pub(super) fn suits_an_editor(content: &[u8]) -> bool {
    !is_binary(content) && !content.starts_with(BOM.as_bytes()) && str::from_utf8(content).is_ok()
}
