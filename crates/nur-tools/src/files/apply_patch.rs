use std::{
    fs,
    path::{Path, PathBuf},
};

use nur_model::{
    Arguments, Effect, FileDiff, Intent, Tool, ToolContext, ToolError, ToolOutput, ToolSpec, async_trait,
};
use serde_json::{Value, json};

use super::change::{Change, ChangeSet};
use crate::{
    edit::{self, Action, Section},
    seen::identity,
    task::blocking,
    workspace::Workspace,
};

/// The `apply_patch` tool.
pub struct ApplyPatch(Workspace);

impl ApplyPatch {
    pub fn new(workspace: &Workspace) -> Self {
        Self(workspace.clone())
    }

    /// Whether a model was trained on this format, and edits better with it than with `edit_file`.
    pub fn suits(model: &str) -> bool {
        let name = model.rsplit('/').next().unwrap_or(model).to_lowercase();
        let version = name.strip_prefix("gpt-").and_then(|rest| rest.split('-').next()?.parse::<f32>().ok());
        // Azure spells 3.5 as 35.
        version.is_some_and(|version| (4.1..35.0).contains(&version)) || name.contains("codex")
    }

    async fn plan(&self, arguments: &Value) -> Result<ChangeSet, ToolError> {
        let mut draft = Draft { workspace: &self.0, changes: Vec::new() };
        let mut report = Vec::new();
        for section in parse(arguments)? {
            let line = draft.apply(section).await;
            report.push(line.map_err(|why| ToolError::Failed(format!("The patch changed no file. {why}")))?);
        }
        let changes = draft.changes.into_iter().map(|(_, change)| change);
        self.0.plan(changes.filter(|change| change.before != change.after).collect(), report.join("\n")).await
    }
}

fn parse(arguments: &Value) -> Result<Vec<Section>, ToolError> {
    edit::parse_patch(Arguments(arguments).required(&["patch", "input", "patchText", "diff"])?)
        .map_err(ToolError::Invalid)
}

/// The files as the sections so far have left them, each under its real name.
struct Draft<'a> {
    workspace: &'a Workspace,
    changes: Vec<(PathBuf, Change)>,
}

impl Draft<'_> {
    async fn apply(&mut self, Section { path: name, action }: Section) -> Result<String, ToolError> {
        let workspace = self.workspace;
        let path = workspace.resolve(&name);
        let removes = matches!(action, Action::Delete | Action::Update { move_to: Some(_), .. });
        let file = self.file(&path, removes).await?;
        match action {
            Action::Add(content) => {
                let replaces = file.after.take();
                file.after = Some(edit::in_style_of(replaces.as_deref().unwrap_or_default(), &content));
                if replaces.is_some() {
                    workspace.check_was_read(file)?;
                }
                Ok(format!("Added {name}"))
            }
            Action::Delete => {
                file.after.take().ok_or_else(|| workspace.not_found(&path))?;
                Ok(format!("Deleted {name}"))
            }
            Action::Update { move_to: None, hunks } if hunks.is_empty() => {
                Err(ToolError::Invalid(format!("It has no hunk for {name}. Add its changes.")))
            }
            Action::Update { move_to, hunks } => {
                let content = file.after.take().ok_or_else(|| workspace.not_found(&path))?;
                let edited =
                    blocking(move || edit::apply_hunks(&content, &hunks).map_err(ToolError::Failed)).await;
                let edited = Some(edited.map_err(|why| ToolError::Failed(format!("In {name}, {why}")))?);
                let Some(target) = move_to.filter(|target| workspace.resolve(target) != path) else {
                    file.after = edited;
                    return Ok(format!("Updated {name}"));
                };
                let moved = self.file(&workspace.resolve(&target), false).await?;
                if moved.after.is_some() {
                    return Err(ToolError::Failed(format!(
                        "{target} exists. Delete it first, or choose another name."
                    )));
                }
                moved.after = edited;
                moved.permissions = fs::metadata(&path).ok().map(|old| old.permissions());
                Ok(format!("Moved {name} to {target}"))
            }
        }
    }

    /// Removing a link removes the link, where other actions reach what it points to.
    async fn file(&mut self, path: &Path, removes: bool) -> Result<&mut Change, ToolError> {
        let key = if removes && path.is_symlink() { path.into() } else { identity(path) };
        let index =
            match self.changes.iter().position(|(other, change)| *other == key || change.path == *path) {
                Some(index) => index,
                None => {
                    let content = self.workspace.load(path).await?;
                    self.changes.push((key, Change::new(path.into(), content.clone(), content)));
                    self.changes.len() - 1
                }
            };
        Ok(&mut self.changes[index].1)
    }
}

#[async_trait]
impl Tool for ApplyPatch {
    fn spec(&self) -> ToolSpec {
        ToolSpec::new(
            "apply_patch",
            "Edit files, all or none:\n*** Begin Patch\n*** Update File: path\n@@ a line above (optional)\n \
             context\n-old\n+new\n*** Add File: path\n+line\n*** Delete File: path\n*** End Patch\nGive about 3 lines \
             of context. `*** Move to: path` may follow Update.",
            json!({"type": "object", "required": ["patch"], "properties": {"patch": {"type": "string"}}}),
        )
    }

    fn intent(&self, arguments: &Value) -> Result<Intent, ToolError> {
        let sections = parse(arguments)?;
        let mut written = Vec::new();
        let mut read = Vec::new();
        for Section { path, action } in &sections {
            written.push(path.as_str());
            if let Action::Update { move_to, .. } = action {
                written.extend(move_to.as_deref());
                // A miss shows lines of the file, and a move puts them under another name.
                read.push(Effect::Read(self.0.resolve(path)));
            }
        }
        let mut intent = self.0.intent_to_write(&written);
        intent.effects.extend(read);
        Ok(intent)
    }

    async fn preview(&self, arguments: &Value) -> Result<Vec<FileDiff>, ToolError> {
        Ok(self.plan(arguments).await?.diffs)
    }

    async fn run(&self, arguments: Value, _: ToolContext) -> Result<ToolOutput, ToolError> {
        self.0.commit(self.plan(&arguments).await?).await
    }
}
