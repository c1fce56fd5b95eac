use nur_model::{Arguments, Intent, Tool, ToolContext, ToolError, ToolOutput, ToolSpec, async_trait};
use nur_protocol::Mode;
use nur_settings::LiveSettings;
use serde_json::{Value, json};

use crate::notes::{self, item};

const MAX_FOUND: usize = 10;

/// The `memory` tool. Only the person can make a note global or delete one, so text that misleads the
/// model in one project cannot reach another.
pub struct MemoryTool(pub LiveSettings);

enum Action<'a> {
    Append(&'a str),
    Search(&'a str),
    Read,
}

impl<'a> Action<'a> {
    /// Models guess at the action's name when they have not looked the tool up.
    fn parse(arguments: Arguments<'a>) -> Result<Self, ToolError> {
        let action = arguments.optional(&["action"])?.map(str::to_lowercase);
        match (action.as_deref(), arguments.optional(&["note", "query", "text"])?) {
            (None | Some("append" | "add" | "save" | "write" | "remember" | "store"), Some(note)) => {
                Ok(Self::Append(note))
            }
            (Some("search" | "recall" | "read"), Some(words)) => Ok(Self::Search(words)),
            (None | Some("read" | "recall"), None) | (Some("list"), _) => Ok(Self::Read),
            _ => Err(ToolError::Invalid(
                "Use the action `append` or `search` with a `note`, or `read` alone.".into(),
            )),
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
        let subject = match Action::parse(Arguments(arguments))? {
            Action::Append(_) => "append",
            Action::Search(_) => "search",
            Action::Read => "read",
        };
        Ok(Intent { subject: subject.into(), ..Intent::default() })
    }

    async fn run(&self, arguments: Value, call: ToolContext) -> Result<ToolOutput, ToolError> {
        let resolved = self.0.current();
        let list = |notes: Vec<_>| match notes.as_slice() {
            [] => "No notes were found.".into(),
            notes => notes.iter().map(item).collect::<Vec<_>>().join("\n"),
        };
        let answer = match Action::parse(Arguments(&arguments))? {
            Action::Append(_) if call.clearance.read_only || self.0.mode() == Mode::Never => {
                let refusal = "No note may be saved in this mode. If it matters, put it in your answer: the user \
                    saves a note by starting a line with `#`.";
                return Err(ToolError::Denied(refusal.into()));
            }
            Action::Append(note) => notes::save(&resolved, note, false).map(String::from),
            Action::Search(words) => notes::search(&resolved, words, MAX_FOUND).await.map(list),
            Action::Read => notes::shared(&resolved).list().map(list).map_err(notes::to_halt),
        };
        answer.map(ToolOutput::text).map_err(|halt| ToolError::Failed(halt.message))
    }
}
