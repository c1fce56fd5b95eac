use nur_model::{
    Arguments, Effect, FileDiff, Intent, Tool, ToolContext, ToolError, ToolOutput, ToolSpec, async_trait,
};
use serde_json::{Value, json};

use super::change::{Change, ChangeSet};
use crate::{
    edit::{self, Replaced},
    task::blocking,
    workspace::PATH,
    workspace::Workspace,
};

/// The `edit_file` tool.
pub struct EditFile(Workspace);

struct Request {
    path: String,
    old: String,
    new: String,
    all: bool,
}

impl Request {
    fn parse(arguments: Arguments<'_>) -> Result<Self, ToolError> {
        Ok(Self {
            path: arguments.required(PATH)?.into(),
            old: arguments
                .text(&["old_string", "oldString", "old_str", "old_text", "oldText", "old"])?
                .into(),
            new: arguments
                .text(&["new_string", "newString", "new_str", "new_text", "newText", "new"])?
                .into(),
            all: arguments.flag(&["replace_all", "replaceAll"])?,
        })
    }
}

impl EditFile {
    pub fn new(workspace: &Workspace) -> Self {
        Self(workspace.clone())
    }

    async fn plan(&self, arguments: &Value) -> Result<ChangeSet, ToolError> {
        let Request { path, old, new, all } = Request::parse(Arguments(arguments))?;
        if old == new {
            return Err(ToolError::Failed(
                "old_string and new_string are the same. Put the change in new_string.".into(),
            ));
        }
        let path = self.0.resolve(&path);
        let shown = self.0.show(&path);
        let before = self.0.load(&path).await?;
        if old.is_empty() && before.as_ref().is_none_or(Vec::is_empty) {
            return self
                .0
                .plan(vec![Change::new(path, before, Some(new.into()))], format!("Created {shown}."))
                .await;
        }
        let before = before.ok_or_else(|| self.0.not_found(&path))?;
        let (change, report) = blocking(move || {
            let replaced = edit::replace(&before, &old, &new, all);
            let replaced =
                replaced.map_err(|why| ToolError::Failed(format!("{shown} was not changed: {why}")))?;
            let report = report(&shown, &replaced);
            Ok((Change::new(path, Some(before), Some(replaced.content)), report))
        })
        .await?;
        self.0.plan(vec![change], report).await
    }
}

fn report(shown: &str, &Replaced { count, line, loose, .. }: &Replaced) -> String {
    let place =
        if count == 1 { format!("at line {line}") } else { format!("in {count} places, from line {line}") };
    let caveat = if loose { " old_string differed from the file in whitespace or punctuation." } else { "" };
    format!("Edited {shown} {place}.{caveat}")
}

#[async_trait]
impl Tool for EditFile {
    fn spec(&self) -> ToolSpec {
        ToolSpec::new(
            "edit_file",
            "Replace text in a file. Copy old_string exactly, without line numbers, and just long enough to be \
             unique (or set replace_all).",
            json!({"type": "object", "required": ["path", "old_string", "new_string"], "properties": {
                "path": {"type": "string"},
                "old_string": {"type": "string"},
                "new_string": {"type": "string"},
                "replace_all": {"type": "boolean"},
            }}),
        )
    }

    fn intent(&self, arguments: &Value) -> Result<Intent, ToolError> {
        let path = Request::parse(Arguments(arguments))?.path;
        let mut intent = self.0.intent_to_write(&[&path]);
        // A miss shows lines of the file.
        intent.effects.push(Effect::Read(self.0.resolve(&path)));
        Ok(intent)
    }

    async fn preview(&self, arguments: &Value) -> Result<Vec<FileDiff>, ToolError> {
        Ok(self.plan(arguments).await?.diffs)
    }

    async fn run(&self, arguments: Value, _: ToolContext) -> Result<ToolOutput, ToolError> {
        self.0.commit(self.plan(&arguments).await?).await
    }
}
