use std::path::PathBuf;

use ignore::DirEntry;
use nur_model::{
    Arguments, Intent, Names, OutputClass, Tool, ToolContext, ToolError, ToolOutput, ToolSpec, async_trait,
};
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::{IGNORED_HINT, filter::FileFilter, hits::Hits, intent_to_read};
use crate::{
    task::blocking,
    workspace::{PATH, Workspace},
};

const PATTERN: Names = &["pattern", "glob", "query", "glob_pattern"];

/// The `glob` tool.
pub struct Glob(Workspace);

impl Glob {
    pub fn new(workspace: &Workspace) -> Self {
        Self(workspace.clone())
    }

    /// The plain directories that start a pattern move to the root, so that less is walked, and
    /// so that a pattern which leads elsewhere is declared as reading there.
    fn scope(&self, arguments: Arguments<'_>) -> Result<(PathBuf, String), ToolError> {
        let root = self.0.search_root(arguments)?;
        let pattern = arguments.required(PATTERN)?.trim();
        let plain = pattern.split(['*', '?', '[', '{', '!', '\\']).next().unwrap_or_default();
        let Some(slash) = plain.rfind('/') else { return Ok((root, pattern.into())) };
        let (directory, rest) = pattern.split_at(slash + 1);
        let root = if directory.starts_with("~/") { self.0.resolve(directory) } else { root.join(directory) };
        Ok((root.components().collect(), format!("./{}", if rest.is_empty() { "**" } else { rest })))
    }
}

#[async_trait]
impl Tool for Glob {
    fn spec(&self) -> ToolSpec {
        ToolSpec::new(
            "glob",
            "Find files by name, such as *.rs (any depth) or src/**/*.{ts,tsx}.",
            json!({"type": "object", "required": ["pattern"], "properties": {
                "pattern": {"type": "string"},
                "path": {"type": "string"},
            }}),
        )
    }

    fn intent(&self, arguments: &Value) -> Result<Intent, ToolError> {
        let arguments = Arguments(arguments);
        Ok(intent_to_read(arguments.required(PATTERN)?, self.scope(arguments)?.0, OutputClass::List))
    }

    async fn run(&self, arguments: Value, context: ToolContext) -> Result<ToolOutput, ToolError> {
        let workspace = self.0.clone();
        let (root, pattern) = self.scope(Arguments(&arguments))?;
        let result = blocking(move || {
            workspace.is_directory(&root)?;
            let filter = FileFilter::new(&pattern)?;
            let hits = Mutex::new(Hits::default());
            let visit = |entry: &DirEntry| {
                let path = entry.path();
                if filter.accepts(path, &[&root]) && context.host.may_search(path) {
                    hits.lock().add(path, workspace.show(path) + "\n");
                }
            };
            workspace.for_each_file(&root, &context.cancel, || visit)?;
            let found = hits.lock().finish();
            Ok(found.unwrap_or_else(|| ToolOutput::text(format!("No files match. {IGNORED_HINT}"))))
        })
        .await;
        let arguments = Arguments(&arguments);
        let given = arguments.optional(PATH)?.or(arguments.optional(PATTERN)?).unwrap_or(".");
        self.0.say_where(given, result.map(|output| arguments.note_unknown(&[PATH, PATTERN], output)))
    }
}
