//! Reaching tools that are not listed in the request, so that the list never has to change.

mod rank;

use nur_model::{
    Arguments, Details, Intent, Names, OutputClass, Tool, ToolContext, ToolError, ToolOutput, ToolSpec,
    async_trait,
};
use serde_json::{Value, json};

use crate::{plural::counted, task::blocking};

pub const TOOL_CALL: &str = "tool_call";

const QUERY: Names = &["query", "q", "search", "name"];
const WITH_SCHEMA: usize = 5;
const BY_NAME: usize = 40;

/// The `tool_search` tool.
pub struct ToolSearch(Box<dyn Fn() -> Vec<ToolSpec> + Send + Sync>);

impl ToolSearch {
    /// `catalog` is asked at each search, so tools may come and go.
    pub fn new(catalog: impl Fn() -> Vec<ToolSpec> + Send + Sync + 'static) -> Self {
        Self(Box::new(catalog))
    }
}

#[async_trait]
impl Tool for ToolSearch {
    fn spec(&self) -> ToolSpec {
        ToolSpec::new(
            "tool_search",
            "Find more tools (web, browser, MCP servers, others) by what they do.",
            json!({"type": "object", "required": ["query"], "properties": {"query": {"type": "string"}}}),
        )
    }

    fn intent(&self, arguments: &Value) -> Result<Intent, ToolError> {
        let subject = Arguments(arguments).optional(QUERY)?.unwrap_or_default().into();
        Ok(Intent { subject, effects: Vec::new(), class: OutputClass::Search, parallel: true })
    }

    async fn run(&self, arguments: Value, context: ToolContext) -> Result<ToolOutput, ToolError> {
        let query = self.intent(&arguments)?.subject;
        let catalog = self.0();
        let output =
            blocking(move || Ok(search(&query, &catalog, context.max_chars.unwrap_or(usize::MAX)))).await?;
        Ok(Arguments(&arguments).note_unknown(&[QUERY], output))
    }
}

fn search(query: &str, catalog: &[ToolSpec], max_chars: usize) -> ToolOutput {
    if catalog.is_empty() {
        return ToolOutput::text("There are no more tools. Use those that are listed.");
    }
    let ranked = rank::rank(query, catalog);
    if ranked.is_empty() {
        let count = counted(catalog.len(), "tool");
        let names = names(catalog.iter(), BY_NAME);
        return ToolOutput::text(format!(
            "Nothing matches among {count}. Try other words, or a name: {names}"
        ));
    }
    let mut text = String::from("Best first. Run one with tool_call.\n");
    let mut shown = 0;
    for spec in ranked.iter().take(WITH_SCHEMA) {
        let entry =
            format!("\n{}: {}\nParameters: {}\n", spec.name, spec.description.trim(), spec.parameters);
        if shown > 0 && text.len() + entry.len() > max_chars / 2 {
            break;
        }
        text += &entry;
        shown += 1;
    }
    if shown < ranked.len() {
        let rest = names(ranked[shown..].iter().copied(), WITH_SCHEMA);
        text += &format!("\nWeaker matches (search a name for its parameters): {rest}");
    }
    ToolOutput::text(text)
        .with_details(Details::Summary { text: names(ranked[..shown].iter().copied(), shown) })
}

fn names<'a>(specs: impl Iterator<Item = &'a ToolSpec>, most: usize) -> String {
    specs.take(most).map(|spec| spec.name.as_str()).collect::<Vec<_>>().join(", ")
}

/// `tool_call` is an envelope and not a tool: whoever checks calls opens it with
/// [`unwrap_tool_call`], and treats what is inside like any other call.
pub fn tool_call_spec() -> ToolSpec {
    ToolSpec::new(
        TOOL_CALL,
        "Run a tool that tool_search found.",
        json!({"type": "object", "required": ["name"], "properties": {
            "name": {"type": "string"},
            "arguments": {"type": "object", "additionalProperties": true},
        }}),
    )
}

/// The name and arguments of the call inside a `tool_call`, however often it was wrapped.
pub fn unwrap_tool_call(arguments: &Value) -> Result<(String, Value), ToolError> {
    const INNER: Names = &["arguments", "args", "parameters", "input"];
    const NAME: Names = &["name", "tool", "tool_name"];
    let name = Arguments(arguments).required(NAME)?.trim();
    // Without an inner object, the tool's arguments were put beside its name.
    let beside = || {
        let fields = arguments.as_object().into_iter().flatten();
        let others =
            fields.filter(|(key, _)| !NAME.contains(&key.as_str()) && !INNER.contains(&key.as_str()));
        others.map(|(key, value)| (key.clone(), value.clone())).collect()
    };
    let inner = Arguments(arguments).structure(INNER)?.unwrap_or_else(beside);
    match name {
        _ if !inner.is_object() => Err(ToolError::wrong(INNER, "an object")),
        TOOL_CALL => unwrap_tool_call(&inner),
        _ => Ok((name.into(), inner)),
    }
}
