//! Planned changes to files: checked, shown, and made all or not at all.

use std::{
    borrow::Cow,
    fs::Permissions,
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use nur_model::{Details, FileDiff, ToolError, ToolOutput};
use nur_syntax::Checker;

use super::disk::{self, Failure, Update};
use crate::{
    diff::{file_diff, is_binary},
    edit::{self, BOM},
    encoding::{Codec, needs_encoding},
    notebook::Notebook,
    seen::ReadState,
    task::{blocking, crashed},
    workspace::Workspace,
};

/// The one that comes with macOS is too old for many scripts.
const BASH: [&str; 3] = ["/opt/homebrew/bin/bash", "/usr/local/bin/bash", "/bin/bash"];

/// `None` is a file that does not exist.
pub(super) struct Change {
    pub path: PathBuf,
    pub before: Option<Vec<u8>>,
    /// Text, until [`Workspace::plan`] encodes it.
    pub after: Option<Vec<u8>>,
    pub codec: Codec,
    pub moved_from: Option<Original>,
}

pub(super) struct Original {
    pub content: Vec<u8>,
    pub permissions: Option<Permissions>,
}

impl Change {
    pub(super) fn new(path: PathBuf, before: Option<Vec<u8>>, after: Option<Vec<u8>>, codec: Codec) -> Self {
        Self { path, before, after, codec, moved_from: None }
    }

    /// Gives a file new content, in its own style and encoding unless the call names another.
    /// The error is for the model.
    pub(super) fn replace_all(&mut self, content: &str, named: Option<Codec>) -> Result<(), String> {
        let before = self.before.as_deref().unwrap_or_default();
        let marked = Codec::from_mark(before);
        if named.is_none() && marked.is_none() && !is_binary(before) && str::from_utf8(before).is_err() {
            return Err(needs_encoding(
                "writing it as UTF-8 would change that (to convert it, give `encoding: utf-8`)",
            ));
        }
        if Notebook::parse(&self.path, before).is_some()
            && Notebook::parse(&self.path, content.as_bytes()).is_none()
        {
            return Err("it is a notebook, and the content is not a notebook's JSON. Change its cells with edit_file.".into());
        }
        // Plain `utf-16` does not ask for the other byte order.
        self.codec = marked.filter(|_| named.is_none_or(Codec::is_utf16)).or(named).unwrap_or(Codec::UTF8);
        let mut text = edit::in_style_of(&self.text_before(), content);
        let had_mark = text.starts_with(BOM.as_bytes());
        if self.codec.is_utf16() && !had_mark && !is_binary(before) {
            text.splice(..0, BOM.bytes());
        } else if had_mark && !self.codec.is_utf16() && (marked.is_some() || self.codec != Codec::UTF8) {
            text.drain(..BOM.len());
        }
        self.after = Some(text);
        Ok(())
    }

    /// What the file held, or what the one did that it was moved from.
    fn text_before(&self) -> Cow<'_, [u8]> {
        let bytes = self.moved_from.as_ref().map(|original| &original.content).or(self.before.as_ref());
        let bytes = bytes.map_or(&[][..], Vec::as_slice);
        let is_plain = !is_binary(bytes) && str::from_utf8(bytes).is_ok();
        Codec::of(bytes, Some(self.codec).filter(|_| !is_plain)).decode(bytes).0
    }

    /// Whether the stand-in that the model saw for an invalid byte is about to be written.
    fn damages_encoding(&self) -> bool {
        let count = |content: &[u8]| memchr::memmem::find_iter(content, "\u{fffd}").count();
        let (Some(before), Some(after)) = (&self.before, &self.after) else { return false };
        count(after) > count(before) && !Codec::of(before, Some(self.codec)).decode(before).1
    }
}

pub(super) struct ChangeSet {
    changes: Vec<Change>,
    pub diffs: Vec<FileDiff>,
    /// What the model is told afterwards.
    report: String,
}

impl Workspace {
    pub(super) async fn plan(
        &self,
        mut changes: Vec<Change>,
        report: String,
    ) -> Result<ChangeSet, ToolError> {
        let workspace = self.clone();
        blocking(move || {
            let mut diffs = Vec::new();
            for change in &mut changes {
                let diff = workspace.finish(change)?;
                diffs.extend((change.before != change.after).then_some(diff));
            }
            Ok(ChangeSet { changes, diffs, report })
        })
        .await
    }

    /// Turns a change's text into the bytes to write.
    fn finish(&self, change: &mut Change) -> Result<FileDiff, ToolError> {
        let shown = self.show(&change.path);
        if change.damages_encoding() {
            let why = needs_encoding("writing `\u{fffd}` would destroy the bytes that it stands for");
            return Err(ToolError::Failed(format!("{shown} was not changed: {why}")));
        }
        let text = change.after.take();
        let before = change.text_before();
        let text = text.map(|text| (self.write_filter)(&change.path, &before, text)).transpose()?;
        let diff = file_diff(&change.path, change.before.as_ref().map(|_| &*before), text.as_deref());
        let original =
            change.moved_from.as_ref().map(|original| &original.content).or(change.before.as_ref());
        let encoded =
            text.map(|text| change.codec.encode(text, original.map_or(&[], Vec::as_slice))).transpose();
        change.after = encoded.map_err(|missing| {
            ToolError::Failed(format!(
                "{shown} was not changed: {} has no `{missing}`. Use another character.",
                change.codec.name()
            ))
        })?;
        Ok(diff)
    }

    /// Refuses to replace content that the model does not know.
    pub(super) fn check_was_read(&self, change: &Change, content: &str) -> Result<(), ToolError> {
        const SHOWN: usize = 6_000;
        let Some(now) = change.before.as_deref().filter(|now| *now != content.as_bytes()) else {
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

    pub(super) async fn commit(&self, plan: ChangeSet) -> Result<ToolOutput, ToolError> {
        let ChangeSet { changes, diffs, mut report } = plan;
        let changes: Arc<[Change]> = changes.into();
        // A task of its own, so that dropping the call cannot leave it half done.
        tokio::spawn(self.clone().make_all(changes.clone())).await.map_err(crashed)??;
        let workspace = self.clone();
        report += &blocking(move || {
            Ok(changes.iter().filter_map(|change| workspace.syntax_note(change)).collect::<String>())
        })
        .await?;
        Ok(ToolOutput::text(report).with_details(Details::Diff { files: diffs }))
    }

    fn syntax_note(&self, change: &Change) -> Option<String> {
        const LINE_CHARS: usize = 160;
        let after = change.codec.decode(change.after.as_ref()?).0;
        let after = String::from_utf8_lossy(&after);
        let checker =
            Checker { bash: BASH.iter().map(Path::new).find(|path| path.exists()).map(Path::to_owned) };
        let error =
            checker.added_error(&change.path, &String::from_utf8_lossy(&change.text_before()), &after)?;
        let line: String =
            after.lines().nth(error.line - 1).unwrap_or_default().chars().take(LINE_CHARS).collect();
        let shown = self.show(&change.path);
        Some(format!(
            "\n[The change stands, but it adds a syntax error to {shown}, at {error}]\n{}\t{line}",
            error.line
        ))
    }

    async fn make_all(self, changes: Arc<[Change]>) -> Result<(), ToolError> {
        let mut in_editor = Vec::new();
        let mut on_disk = Vec::new();
        let mut made = Ok(());
        for (index, change) in changes.iter().enumerate().filter(|(_, change)| change.before != change.after)
        {
            match self.write_in_editor(&change.path, &change.before, &change.after).await {
                Ok(true) => in_editor.push(change),
                Ok(false) => on_disk.push(index),
                Err(error) => {
                    made = Err(Failure { path: change.path.clone(), error, restored: Ok(()) });
                    break;
                }
            }
        }
        if made.is_ok() {
            let workspace = self.clone();
            let changes = changes.clone();
            made = blocking(move || Ok(workspace.make_on_disk(&changes, &on_disk))).await?;
        }
        let Err(Failure { path, error, mut restored }) = made else { return Ok(()) };
        for earlier in in_editor {
            restored = restored
                .and(self.write_in_editor(&earlier.path, &earlier.after, &earlier.before).await.map(drop));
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

    fn make_on_disk(&self, changes: &[Change], indices: &[usize]) -> Result<(), Failure> {
        let updates = indices.iter().map(|&index| &changes[index]).map(|change| Update {
            path: &change.path,
            content: change.after.as_deref(),
            permissions: change.moved_from.as_ref().and_then(|original| original.permissions.as_ref()),
        });
        disk::apply(&updates.collect::<Vec<_>>(), &self.is_pinned)?;
        for change in changes {
            self.remember(change);
        }
        Ok(())
    }

    /// Whether an editor made the change. It does not create or delete files.
    async fn write_in_editor(
        &self,
        path: &Path,
        from: &Option<Vec<u8>>,
        to: &Option<Vec<u8>>,
    ) -> io::Result<bool> {
        match (&self.editor, from, to) {
            (Some(editor), Some(from), Some(to)) if suits_an_editor(from) && suits_an_editor(to) => {
                editor.write(path, &String::from_utf8_lossy(to)).await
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
