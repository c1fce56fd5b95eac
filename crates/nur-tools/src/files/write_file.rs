use nur_model::{
    Arguments, FileDiff, Intent, Names, Tool, ToolContext, ToolError, ToolOutput, ToolSpec, async_trait,
};
use serde_json::{Value, json};

use super::change::{Change, ChangeSet};
use crate::{edit, plural::counted, workspace::PATH, workspace::Workspace};

const CONTENT: Names = &["content", "contents", "text", "file_text"];

/// The `write_file` tool.
pub struct WriteFile(Workspace);

impl WriteFile {
    pub fn new(workspace: &Workspace) -> Self {
        Self(workspace.clone())
    }

    async fn plan(&self, arguments: Arguments<'_>) -> Result<ChangeSet, ToolError> {
        let path = self.0.resolve(arguments.required(PATH)?);
        let content = arguments.text(CONTENT)?;
        let before = self.0.load(&path).await?;
        let after = edit::in_style_of(before.as_deref().unwrap_or_default(), content);
        let verb = if before.is_some() { "Replaced" } else { "Created" };
        let report = format!("{verb} {} ({}).", self.0.show(&path), counted(content.lines().count(), "line"));
        let change = Change::new(path, before, Some(after));
        self.0.check_was_read(&change)?;
        self.0.plan(vec![change], report).await
    }
}

#[async_trait]
impl Tool for WriteFile {
    fn spec(&self) -> ToolSpec {
        ToolSpec::new(
            "write_file",
            "Create a file and its parents, or replace all of one that you have read.",
            json!({"type": "object", "required": ["path", "content"], "properties": {
                "path": {"type": "string"},
                "content": {"type": "string"},
            }}),
        )
    }

    fn intent(&self, arguments: &Value) -> Result<Intent, ToolError> {
        let path = Arguments(arguments).required(PATH)?;
        if path.ends_with('/') {
            return Err(ToolError::wrong(
                PATH,
                "a file's name, not a directory's (parents are made for you)",
            ));
        }
        Arguments(arguments).text(CONTENT)?;
        Ok(self.0.intent_to_write(&[path]))
    }

    async fn preview(&self, arguments: &Value) -> Result<Vec<FileDiff>, ToolError> {
        Ok(self.plan(Arguments(arguments)).await?.diffs)
    }

    async fn run(&self, arguments: Value, _: ToolContext) -> Result<ToolOutput, ToolError> {
        self.0.commit(self.plan(Arguments(&arguments)).await?).await
    }
}
