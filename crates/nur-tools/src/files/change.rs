//! Planned changes to files: checked, shown, and made all or not at all.

use std::{fs::Permissions, io, path::PathBuf};

use nur_model::{Details, FileDiff, ToolError, ToolOutput};

use super::{disk::Transaction, seen::Knowledge};
use crate::{Workspace, blocking, crashed, diff::is_binary, edit::BOM, file_diff, lock};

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
        let stand_ins = |content: &[u8]| memchr::memmem::find_iter(content, "\u{fffd}").count();
        let (Some(before), Some(after)) = (&self.before, &self.after) else { return false };
        stand_ins(after) > stand_ins(before) && str::from_utf8(before).is_err()
    }
}

pub(super) struct Plan {
    changes: Vec<Change>,
    pub diffs: Vec<FileDiff>,
    /// What the model is told afterwards.
    report: String,
}

impl Workspace {
    pub(super) async fn plan(&self, changes: Vec<Change>, report: String) -> Result<Plan, ToolError> {
        if let Some(change) = changes.iter().find(|change| change.damages_encoding()) {
            return Err(ToolError::Failed(format!(
                "{} is not UTF-8, and writing `\u{fffd}` would destroy the bytes that it stands for. Edit only the \
                 text beside them.",
                self.show(&change.path)
            )));
        }
        let diff =
            |change: &Change| file_diff(&change.path, change.before.as_deref(), change.after.as_deref());
        blocking(move || Ok(Plan { diffs: changes.iter().map(diff).collect(), changes, report })).await
    }

    /// Refuses to replace content that the model does not know.
    pub(super) fn check_known(&self, change: &Change) -> Result<(), ToolError> {
        const SHOWN: usize = 6_000;
        let Some(now) = change.before.as_deref().filter(|_| change.before != change.after) else {
            return Ok(());
        };
        let shown = self.show(&change.path);
        Err(ToolError::Stale(match lock(&self.seen).knowledge(&change.path, now) {
            Knowledge::Current => return Ok(()),
            Knowledge::Unread => {
                format!("Not written: {shown} exists and you have not read it. Read it with read_file first.")
            }
            Knowledge::Stale(then) => {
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
    pub(super) async fn commit(&self, plan: Plan) -> Result<ToolOutput, ToolError> {
        let (workspace, Plan { changes, diffs, report }) = (self.clone(), plan);
        tokio::spawn(async move { workspace.make_all(&changes).await }).await.map_err(crashed)??;
        Ok(ToolOutput::text(report).with_details(Details::Diff { files: diffs }))
    }

    async fn make_all(&self, changes: &[Change]) -> Result<(), ToolError> {
        let mut transaction = Transaction::new(self.is_pinned.clone());
        let mut in_editor = Vec::new();
        let made = async {
            for change in changes.iter().filter(|change| change.before != change.after) {
                let made = self.make(change, &mut transaction, &mut in_editor).await;
                made.map_err(|error| (change.path.clone(), error))?;
            }
            transaction.finish()
        };
        if let Err((path, error)) = made.await {
            let mut restored = transaction.roll_back();
            for earlier in in_editor {
                restored = restored.and(self.write_in_editor(earlier, &earlier.before).await.map(drop));
            }
            let state = match restored {
                Ok(()) => "No file was changed.".into(),
                Err(error) => format!("Putting the files back failed too ({error}), so check them."),
            };
            let shown = self.show(&path);
            return Err(ToolError::Failed(format!(
                "Cannot write {shown}: {error}. {state} Fix the cause or tell the user."
            )));
        }
        changes.iter().for_each(|change| self.remember(change));
        Ok(())
    }

    async fn make<'a>(
        &self,
        change: &'a Change,
        disk: &mut Transaction,
        in_editor: &mut Vec<&'a Change>,
    ) -> io::Result<()> {
        let Some(after) = &change.after else { return disk.remove(&change.path) };
        if change.before.is_none() {
            return disk.write(&change.path, after, change.permissions.as_ref());
        }
        if self.write_in_editor(change, &change.after).await? {
            in_editor.push(change);
            return Ok(());
        }
        disk.write(&change.path, after, None)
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
        let mut seen = lock(&self.seen);
        let knew = matches!(seen.knowledge(path, before.as_deref().unwrap_or_default()), Knowledge::Current);
        if let Some(after) = after.as_ref().filter(|_| knew) {
            seen.record(path, after);
        }
    }
}

/// Editors deal in text, and would lose a byte-order mark or bytes that are not UTF-8.
pub(super) fn suits_an_editor(content: &[u8]) -> bool {
    !is_binary(content) && !content.starts_with(BOM.as_bytes()) && str::from_utf8(content).is_ok()
}
