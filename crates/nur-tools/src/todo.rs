use nur_model::{
    Arguments, Details, Intent, Names, Todo, TodoStatus, Tool, ToolContext, ToolError, ToolOutput, ToolSpec,
    async_trait,
};
use serde_json::{Value, json};

const TODOS: Names = &["todos", "items", "tasks", "plan"];
const STATUS: Names = &["status", "state"];

/// The `todo_write` tool. It keeps nothing: the list is in the details of its latest result.
pub struct TodoWrite;

#[async_trait]
impl Tool for TodoWrite {
    fn spec(&self) -> ToolSpec {
        ToolSpec::new(
            "todo_write",
            "Replace the task list that the user sees. For work of 3+ steps; keep one in_progress.",
            json!({"type": "object", "required": ["todos"], "properties": {"todos": {"type": "array", "items": {
                "type": "object",
                "properties": {
                    "content": {"type": "string"},
                    "status": {"type": "string", "enum": ["pending", "in_progress", "completed"]},
                },
            }}}}),
        )
    }

    fn intent(&self, arguments: &Value) -> Result<Intent, ToolError> {
        Ok(Intent { subject: progress(&parse(arguments)?), ..Intent::default() })
    }

    async fn run(&self, arguments: Value, _: ToolContext) -> Result<ToolOutput, ToolError> {
        let items = parse(&arguments)?;
        let text = format!("Task list updated: {}.", progress(&items));
        Ok(Arguments(&arguments)
            .note_unknown(&[TODOS], ToolOutput::text(text).with_details(Details::Todos { items })))
    }
}

fn progress(items: &[Todo]) -> String {
    let done = items.iter().filter(|item| item.status == TodoStatus::Completed).count();
    format!("{done} of {} done", items.len())
}

fn parse(arguments: &Value) -> Result<Vec<Todo>, ToolError> {
    let list = Arguments(arguments).structure(TODOS)?.ok_or_else(|| ToolError::missing(TODOS))?;
    list.as_array()
        .ok_or_else(|| ToolError::wrong(TODOS, "an array of {content, status}"))?
        .iter()
        .map(parse_item)
        .collect()
}

fn parse_item(item: &Value) -> Result<Todo, ToolError> {
    let content = match item.as_str() {
        Some(content) => content,
        None => Arguments(item).required(&["content", "text", "title", "task", "step", "description"])?,
    };
    let status = Arguments(item).optional(STATUS)?.unwrap_or("pending");
    let status = match status.trim().to_lowercase().replace([' ', '-'], "_").as_str() {
        "pending" | "todo" | "not_started" => TodoStatus::Pending,
        "in_progress" | "active" | "doing" => TodoStatus::InProgress,
        "completed" | "complete" | "done" | "cancelled" => TodoStatus::Completed,
        _ => return Err(ToolError::wrong(STATUS, "pending, in_progress or completed")),
    };
    Ok(Todo { content: content.trim().into(), status })
}
