use std::sync::Weak;

use nur_model::{Intent, Tool, ToolContext, ToolError, ToolOutput, ToolSpec, async_trait, parse_arguments};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{blame, item, save, search};
use crate::session::{Session, upgrade};

const MAX_FOUND: usize = 10;

/// Only the person can make a note global or delete one, so text that misleads the model in one
/// project cannot reach another.
pub(crate) struct MemoryTool(pub Weak<Session>);

#[derive(Deserialize)]
struct Arguments {
    action: Option<String>,
    #[serde(default, alias = "query", alias = "text")]
    note: String,
}

impl Arguments {
    /// Models guess at the action's name when they have not looked the tool up.
    fn action(&self) -> Result<&'static str, ToolError> {
        let has_note = !self.note.trim().is_empty();
        match (self.action.as_deref().map(str::to_lowercase).as_deref(), has_note) {
            (None | Some("append" | "add" | "save" | "write" | "remember" | "store"), true) => Ok("append"),
            (Some("search" | "recall" | "read"), true) => Ok("search"),
            (None | Some("read" | "recall"), false) | (Some("list"), _) => Ok("read"),
            _ => Err(ToolError("Use the action `append` or `search` with a `note`, or `read` alone.".into())),
        }
    }
}

#[async_trait]
impl Tool for MemoryTool {
    fn spec(&self) -> ToolSpec {
        let description = "Memory of this project across sessions. append: save a note of a lasting fact or \
            preference, in a sentence that stands alone. search: find notes by the words in `note`. read: list all.";
        let properties = json!({"action": {"type": "string", "enum": ["append", "search", "read"]}, "note": {"type": "string"}});
        ToolSpec::new(
            "memory",
            description,
            json!({"type": "object", "properties": properties, "required": ["action"]}),
        )
    }

    fn intent(&self, arguments: &Value) -> Result<Intent, ToolError> {
        Ok(Intent { subject: parse_arguments::<Arguments>(arguments)?.action()?.into(), ..Intent::default() })
    }

    async fn run(&self, arguments: Value, _: ToolContext) -> Result<ToolOutput, ToolError> {
        let (arguments, session) = (parse_arguments::<Arguments>(&arguments)?, upgrade(&self.0)?);
        let list = |notes: Vec<_>| match notes.as_slice() {
            [] => "No notes were found.".into(),
            notes => notes.iter().map(item).collect::<Vec<_>>().join("\n"),
        };
        let answer = match arguments.action()? {
            "append" => save(&session, &arguments.note, false).map(String::from),
            "search" => search(&session, &arguments.note, MAX_FOUND).await.map(list),
            _ => session.notes().list().map(list).map_err(blame),
        };
        answer.map(ToolOutput::text).map_err(|halt| ToolError(halt.message))
    }
}
