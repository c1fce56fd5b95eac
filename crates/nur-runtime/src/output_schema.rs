//! Holding the final answer to a JSON Schema.

use nur_agent::Halt;
use nur_model::Content;
use serde_json::Value;

use crate::session::Session;

const MAX_CORRECTIONS: u32 = 3;

/// A JSON Schema that the final answer must match.
pub struct OutputSchema {
    source: Value,
    schemas: boon::Schemas,
    root: boon::SchemaIndex,
}

impl OutputSchema {
    pub fn parse(text: &str) -> Result<Self, String> {
        const LOCATION: &str = "output-schema.json";
        let source: Value = serde_json::from_str(text).map_err(|error| format!("not JSON: {error}"))?;
        let (mut compiler, mut schemas) = (boon::Compiler::new(), boon::Schemas::new());
        let invalid = |error| format!("not a JSON Schema: {error:#}");
        compiler.add_resource(LOCATION, source.clone()).map_err(invalid)?;
        let root = compiler.compile(LOCATION, &mut schemas).map_err(invalid)?;
        Ok(Self { source, schemas, root })
    }

    pub(crate) fn instructions(&self) -> Content {
        Content::text(format!(
            "Your final message must be one JSON value that matches this schema, and nothing else:\n{}",
            self.source
        ))
    }

    /// Models often fence JSON even when told not to.
    fn read(&self, answer: &str) -> Result<Value, String> {
        let fenced =
            answer.split_once("```").and_then(|(_, rest)| rest.split_once('\n')?.1.rsplit_once("```"));
        let value = serde_json::from_str(answer)
            .or_else(|error| fenced.map_or(Err(error), |(json, _)| serde_json::from_str(json)));
        let value = value.map_err(|error| format!("it is not JSON ({error})"))?;
        self.schemas
            .validate(&value, self.root)
            .map_err(|error| error.causes.iter().map(ToString::to_string).collect::<Vec<_>>().join("; "))?;
        Ok(value)
    }
}

#[derive(Default)]
pub(crate) struct SchemaCheck {
    corrections: u32,
}

impl SchemaCheck {
    /// What to send the model back with, if the answer does not match.
    pub(crate) fn complaint(&mut self, session: &Session, answer: &str) -> Result<Option<String>, Halt> {
        let Some(schema) = &session.output_schema else { return Ok(None) };
        let outcome = &mut session.work.lock().outcome;
        match schema.read(answer) {
            Ok(value) => {
                (outcome.result, outcome.structured_output) = (value.to_string(), Some(value));
                Ok(None)
            }
            Err(fault) if self.corrections < MAX_CORRECTIONS => {
                self.corrections += 1;
                Ok(Some(format!(
                    "Your answer does not match the schema: {fault}. Send the corrected JSON alone."
                )))
            }
            Err(fault) => {
                outcome.result.clear();
                Err(Halt::error(format!("The model's answer does not match --output-schema: {fault}")))
            }
        }
    }
}
