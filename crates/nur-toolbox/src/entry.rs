use std::sync::Arc;

use nur_model::{
    Arguments, FileDiff, Intent, Tool, ToolContext, ToolError, ToolOutput, ToolSpec, async_trait,
};
use serde_json::Value;

/// A tool under its name, which is kept here since a spec can be slow to make.
#[derive(Clone)]
pub struct Entry {
    pub(crate) name: String,
    pub(crate) tool: Arc<dyn Tool>,
}

impl Entry {
    pub fn new(name: impl Into<String>, tool: impl Tool + 'static) -> Self {
        let name = name.into();
        match nur_registry::find(&name).and_then(|info| info.unlisted_arguments) {
            Some(unlisted) => Self { name, tool: Arc::new(Noting { tool, unlisted }) },
            None => Self { name, tool: Arc::new(tool) },
        }
    }
}

/// Names the arguments that a tool passes over.
struct Noting<T> {
    tool: T,
    unlisted: &'static [&'static str],
}

#[async_trait]
impl<T: Tool> Tool for Noting<T> {
    fn spec(&self) -> ToolSpec {
        self.tool.spec()
    }

    fn intent(&self, arguments: &Value) -> Result<Intent, ToolError> {
        self.tool.intent(arguments)
    }

    async fn preview(&self, arguments: &Value) -> Result<Vec<FileDiff>, ToolError> {
        self.tool.preview(arguments).await
    }

    async fn run(&self, arguments: Value, context: ToolContext) -> Result<ToolOutput, ToolError> {
        let output = self.tool.run(arguments.clone(), context).await?;
        let schema = self.tool.spec().parameters;
        let listed: Vec<_> = schema["properties"]
            .as_object()
            .into_iter()
            .flat_map(|fields| fields.keys())
            .map(String::as_str)
            .collect();
        Ok(Arguments(&arguments).note_unknown(&[&listed, self.unlisted], output))
    }
}
