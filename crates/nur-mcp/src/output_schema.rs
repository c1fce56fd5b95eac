//! Checking a structured result against the schema that its tool declares.

use boon::{Compiler, Schemas, SchemeUrlLoader};
use rmcp::model::{CallToolResult, Tool};
use serde_json::Value;

const LOCATION: &str = "urn:mcp:output-schema";
const MAX_FAULT_CHARS: usize = 500;

/// A note for the model, if the result is not what the tool promised. The call has had its effect,
/// so the result is still given. A schema that cannot be used is no fault of the result's.
pub(crate) fn mismatch(tool: &Tool, result: &CallToolResult) -> Option<String> {
    let schema = tool.output_schema.as_deref().filter(|_| result.is_error != Some(true))?;
    let value = result.structured_content.as_ref()?;
    let mut compiler = Compiler::new();
    // With no loader, a `$ref` reaches no file or host.
    compiler.use_loader(Box::new(SchemeUrlLoader::new()));
    compiler.add_resource(LOCATION, Value::Object(schema.clone())).ok()?;
    let mut schemas = Schemas::new();
    let root = compiler.compile(LOCATION, &mut schemas).ok()?;
    let fault = schemas.validate(value, root).err()?.to_string();
    let fault: String = fault
        .lines()
        .skip(1)
        .map(str::trim)
        .collect::<Vec<_>>()
        .join(" ")
        .chars()
        .take(MAX_FAULT_CHARS)
        .collect();
    Some(format!("[This result does not match the tool's output schema: {fault}]"))
}
