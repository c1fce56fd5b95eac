use std::path::Path;

use nur_model::{
    Arguments, Details, Intent, Names, OutputClass, Tool, ToolContext, ToolError, ToolOutput, ToolSpec,
    async_trait,
};
use serde_json::{Value, json};

use super::{hits::Hits, intent_to_read, walk::interrupted};
use crate::{
    task::blocking,
    workspace::{PATH, Workspace},
};

const DEPTH: Names = &["depth", "max_depth"];
const RECURSIVE: Names = &["recursive"];

/// The `list_dir` tool.
pub struct ListDir(Workspace);

impl ListDir {
    pub fn new(workspace: &Workspace) -> Self {
        Self(workspace.clone())
    }
}

#[async_trait]
impl Tool for ListDir {
    fn spec(&self) -> ToolSpec {
        ToolSpec::new(
            "list_dir",
            "List a directory, depth levels down (default 1).",
            json!({"type": "object", "properties": {"path": {"type": "string"}, "depth": {"type": "integer"}}}),
        )
    }

    fn intent(&self, arguments: &Value) -> Result<Intent, ToolError> {
        let root = self.0.search_root(Arguments(arguments))?;
        Ok(intent_to_read(&self.0.show(&root), root, OutputClass::List))
    }

    async fn run(&self, arguments: Value, context: ToolContext) -> Result<ToolOutput, ToolError> {
        let arguments = Arguments(&arguments);
        let result = self
            .list(arguments, context)
            .await
            .map(|output| arguments.note_unknown(&[PATH, DEPTH, RECURSIVE], output));
        self.0.say_where(arguments.optional(PATH)?.unwrap_or("."), result)
    }
}

impl ListDir {
    async fn list(&self, arguments: Arguments<'_>, context: ToolContext) -> Result<ToolOutput, ToolError> {
        let workspace = self.0.clone();
        let root = self.0.search_root(arguments)?;
        let depth =
            arguments.positive(DEPTH)?.unwrap_or(if arguments.flag(RECURSIVE)? { usize::MAX } else { 1 });
        if !workspace.is_directory(&root)? {
            return Err(ToolError::Invalid(format!(
                "{} is a file. Open it with read_file.",
                workspace.show(&root)
            )));
        }
        blocking(move || {
            let mut hits = Hits::default();
            let mut add = |path: &Path| hits.add(path, describe(path, &root));
            // The first level is shown whole, so that the model knows what is there.
            let entries = root.read_dir().map_err(|error| workspace.cannot_read(&root, &error))?;
            for entry in entries.flatten() {
                add(&entry.path());
            }
            let deeper = (depth > 1)
                .then(|| workspace.walker(&root).max_depth(Some(depth)).build())
                .into_iter()
                .flatten();
            for entry in deeper.flatten().filter(|entry| entry.depth() > 1) {
                if context.cancel.is_cancelled() {
                    return Err(interrupted());
                } else if context.host.may_search(entry.path()) {
                    add(entry.path());
                }
            }
            let empty = || {
                ToolOutput::text("[The directory is empty.]")
                    .with_details(Details::Summary { text: "empty".into() })
            };
            Ok(hits.finish().unwrap_or_else(empty))
        })
        .await
    }
}

fn describe(path: &Path, root: &Path) -> String {
    let name = path.strip_prefix(root).unwrap_or(path).display();
    match path.read_link() {
        Ok(target) => format!("{name} -> {}\n", target.display()),
        Err(_) => format!("{name}{}\n", if path.is_dir() { "/" } else { "" }),
    }
}
