use std::{
    fs,
    path::{Path, PathBuf},
};

use nur_model::{
    Arguments, Effect, FileDiff, Intent, Names, Tool, ToolContext, ToolError, ToolOutput, ToolSpec,
    async_trait,
};
use serde_json::{Value, json};

use super::{
    cells,
    change::{Change, ChangeSet, Original},
};
use crate::{
    edit::{self, Action, Hunk, Section},
    encoding::{Codec, ENCODING, Editable},
    notebook::Notebook,
    seen::identity,
    task::blocking,
    workspace::Workspace,
};

const PATCH: Names = &["patch", "input", "patchText", "diff"];
/// Where the patch's relative paths start, if it came in a command.
const DIRECTORY: Names = &["workdir"];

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
        let mut draft =
            Draft { workspace: &self.0, encoding: Codec::named(Arguments(arguments))?, changes: Vec::new() };
        let mut report = Vec::new();
        for section in self.parse(arguments)? {
            let line = draft.apply(section).await;
            report.push(line.map_err(|why| ToolError::Failed(format!("The patch changed no file. {why}")))?);
        }
        let changes = draft.changes.into_iter().map(|(_, change)| change);
        self.0.plan(changes.collect(), report.join("\n")).await
    }

    fn parse(&self, arguments: &Value) -> Result<Vec<Section>, ToolError> {
        let arguments = Arguments(arguments);
        let mut sections = edit::parse_patch(arguments.required(PATCH)?).map_err(ToolError::Invalid)?;
        arguments.refuse_unknown(&[PATCH, DIRECTORY, ENCODING])?;
        let Some(directory) = arguments.optional(DIRECTORY)? else { return Ok(sections) };
        for Section { path, action } in &mut sections {
            let moved = if let Action::Update { move_to, .. } = action { move_to.as_mut() } else { None };
            for name in [path].into_iter().chain(moved).filter(|name| !name.starts_with('~')) {
                *name = self.0.show(&self.0.resolve(directory).join(&*name));
            }
        }
        Ok(sections)
    }
}

/// The error is for the model.
fn update(path: &Path, file: &Editable, hunks: &[Hunk]) -> Result<Vec<u8>, String> {
    hunks.iter().try_for_each(|hunk| file.admit(hunk.new_text()))?;
    let in_cells =
        Notebook::parse(path, &file.text).map(|notebook| cells::apply_hunks(&notebook, hunks)).transpose()?;
    in_cells.flatten().map_or_else(|| edit::apply_hunks(&file.text, hunks), Ok)
}

/// The files as the sections so far have left them, each under its real name.
struct Draft<'a> {
    workspace: &'a Workspace,
    encoding: Option<Codec>,
    changes: Vec<(PathBuf, Change)>,
}

impl Draft<'_> {
    async fn apply(&mut self, Section { path: name, action }: Section) -> Result<String, ToolError> {
        let workspace = self.workspace;
        let encoding = self.encoding;
        let failed = |why| ToolError::Failed(format!("In {name}, {why}"));
        let path = workspace.resolve(&name);
        let removes = matches!(action, Action::Delete | Action::Update { move_to: Some(_), .. });
        let file = self.file(&path, removes).await?;
        match action {
            Action::Add(content) => {
                if file.after.is_some() {
                    workspace.check_was_read(file, &content)?;
                }
                file.replace_all(&content, encoding).map_err(failed)?;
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
                let original = file.before.clone().filter(|_| move_to.is_some()).unwrap_or_default();
                let edited = if hunks.is_empty() {
                    content
                } else {
                    // An earlier section may have decoded it already.
                    let text = if file.codec == Codec::UTF8 {
                        Editable::new(&content, encoding).map_err(failed)?
                    } else {
                        Editable { codec: file.codec, text: content, is_opaque: false }
                    };
                    file.codec = text.codec;
                    let path = path.clone();
                    blocking(move || Ok(update(&path, &text, &hunks))).await?.map_err(failed)?
                };
                let codec = file.codec;
                let Some(target) = move_to.filter(|target| workspace.resolve(target) != path) else {
                    file.after = Some(edited);
                    return Ok(format!("Updated {name}"));
                };
                let moved = self.file(&workspace.resolve(&target), false).await?;
                if moved.after.is_some() {
                    return Err(ToolError::Failed(format!(
                        "{target} exists. Delete it first, or choose another name."
                    )));
                }
                moved.after = Some(edited);
                moved.codec = codec;
                moved.moved_from = Some(Original {
                    content: original,
                    permissions: fs::metadata(&path).ok().map(|old| old.permissions()),
                });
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
                    self.changes.push((key, Change::new(path.into(), content.clone(), content, Codec::UTF8)));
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
            json!({"type": "object", "required": ["patch"], "properties": {
                "patch": {"type": "string"},
                "encoding": {"type": "string"},
            }}),
        )
    }

    fn intent(&self, arguments: &Value) -> Result<Intent, ToolError> {
        let sections = self.parse(arguments)?;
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
        let result = async { self.0.commit(self.plan(&arguments).await?).await }.await;
        match self.parse(&arguments)?.first().filter(|_| Arguments(&arguments).get(DIRECTORY).is_none()) {
            Some(first) => self.0.say_where(&first.path, result),
            None => result,
        }
    }
}
