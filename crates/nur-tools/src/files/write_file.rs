use nur_model::{
    Arguments, FileDiff, Intent, Names, Tool, ToolContext, ToolError, ToolOutput, ToolSpec, async_trait,
};
use serde_json::{Value, json};

use super::change::{Change, ChangeSet};
use crate::{
    edit,
    encoding::{Codec, ENCODING, Editable},
    plural::counted,
    workspace::{PATH, Workspace},
};

const CONTENT: Names = &["content", "contents", "text", "file_text", "data"];
const APPEND: Names = &["append"];
/// These add nothing to what the tool does anyway.
const REDUNDANT: Names = &["line_count", "overwrite", "create_dirs"];

/// The `write_file` tool.
pub struct WriteFile(Workspace);

struct Request<'a> {
    path: &'a str,
    content: String,
    appends: bool,
    encoding: Option<Codec>,
}

impl<'a> Request<'a> {
    fn parse(arguments: Arguments<'a>) -> Result<Self, ToolError> {
        let path = arguments.required(PATH)?;
        if path.ends_with('/') {
            return Err(ToolError::wrong(
                PATH,
                "a file's name, not a directory's (parents are made for you)",
            ));
        }
        let content = match arguments.get(CONTENT).ok_or_else(|| ToolError::missing(CONTENT))? {
            Value::String(text) => text.clone(),
            Value::Array(lines) if !path.ends_with(".json") && lines.iter().all(Value::is_string) => lines
                .iter()
                .filter_map(Value::as_str)
                .flat_map(|line| [line.trim_end_matches('\n'), "\n"])
                .collect(),
            // A server that parses arguments turns the text of a JSON file into the value itself.
            value => format!("{value:#}\n"),
        };
        arguments.refuse_unknown(&[PATH, CONTENT, APPEND, ENCODING, REDUNDANT])?;
        Ok(Self { path, content, appends: arguments.flag(APPEND)?, encoding: Codec::named(arguments)? })
    }
}

impl WriteFile {
    pub fn new(workspace: &Workspace) -> Self {
        Self(workspace.clone())
    }

    async fn plan(&self, request: &Request<'_>) -> Result<ChangeSet, ToolError> {
        let path = self.0.resolve(request.path);
        let shown = self.0.show(&path);
        let refuse = |why| ToolError::Failed(format!("{shown} was not changed: {why}"));
        let before = self.0.load(&path).await?;
        let mut change = Change::new(path, before, None, Codec::UTF8);
        let verb = match &change.before {
            Some(before) if request.appends => {
                let file = Editable::new(before, request.encoding).map_err(refuse)?;
                file.admit(&request.content).map_err(refuse)?;
                change.after = Some(edit::append(&file.text, &request.content));
                change.codec = file.codec;
                "Appended to"
            }
            before => {
                let verb = if before.is_some() { "Replaced" } else { "Created" };
                self.0.check_was_read(&change, &request.content)?;
                change.replace_all(&request.content, request.encoding).map_err(refuse)?;
                verb
            }
        };
        let is_notable = request.encoding.is_some() || change.codec != Codec::UTF8;
        let encoding = if is_notable { format!(", {}", change.codec.name()) } else { String::new() };
        let report =
            format!("{verb} {shown} ({}{encoding}).", counted(request.content.lines().count(), "line"));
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
                "encoding": {"type": "string"},
            }}),
        )
    }

    fn intent(&self, arguments: &Value) -> Result<Intent, ToolError> {
        let request = Request::parse(Arguments(arguments))?;
        let mut intent = self.0.intent_to_write(&[request.path]);
        // A syntax error may quote a line that was already there.
        intent.effects.extend(request.appends.then(|| nur_model::Effect::Read(self.0.resolve(request.path))));
        Ok(intent)
    }

    async fn preview(&self, arguments: &Value) -> Result<Vec<FileDiff>, ToolError> {
        Ok(self.plan(&Request::parse(Arguments(arguments))?).await?.diffs)
    }

    async fn run(&self, arguments: Value, _: ToolContext) -> Result<ToolOutput, ToolError> {
        let request = Request::parse(Arguments(&arguments))?;
        let result = async { self.0.commit(self.plan(&request).await?).await }.await;
        self.0.say_where(request.path, result)
    }
}
