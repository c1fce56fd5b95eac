//! Holding the final answer to a JSON Schema.

use nur_agent::{Ending, FinishCheck, Halt};
use nur_model::{Content, async_trait};
use serde_json::Value;

const MAX_CORRECTIONS: u32 = 3;

#[derive(Debug, thiserror::Error)]
pub enum SchemaError {
    #[error("not JSON: {0}")]
    NotJson(#[from] serde_json::Error),
    #[error("not a JSON Schema: {0}")]
    NotSchema(String),
}

/// A JSON Schema that the final answer must match.
pub struct OutputSchema {
    source: Value,
    schemas: boon::Schemas,
    root: boon::SchemaIndex,
}

impl OutputSchema {
    pub fn parse(text: &str) -> Result<Self, SchemaError> {
        const LOCATION: &str = "output-schema.json";
        let source: Value = serde_json::from_str(text)?;
        let mut compiler = boon::Compiler::new();
        let mut schemas = boon::Schemas::new();
        let invalid = |error| SchemaError::NotSchema(format!("{error:#}"));
        compiler.add_resource(LOCATION, source.clone()).map_err(invalid)?;
        let root = compiler.compile(LOCATION, &mut schemas).map_err(invalid)?;
        Ok(Self { source, schemas, root })
    }

    pub fn instructions(&self) -> Content {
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

/// Holds one prompt's answer to a schema.
pub struct SchemaCheck<'a> {
    schema: &'a OutputSchema,
    corrections: u32,
}

impl<'a> SchemaCheck<'a> {
    pub fn new(schema: &'a OutputSchema) -> Self {
        Self { schema, corrections: 0 }
    }
}

#[async_trait]
impl FinishCheck for SchemaCheck<'_> {
    async fn complaint(&mut self, ending: &mut Ending) -> Result<Option<String>, Halt> {
        match self.schema.read(&ending.answer) {
            Ok(value) => {
                ending.answer = value.to_string();
                ending.structured = Some(value);
                Ok(None)
            }
            Err(fault) if self.corrections < MAX_CORRECTIONS => {
                self.corrections += 1;
                Ok(Some(format!(
                    "Your answer does not match the schema: {fault}. Send the corrected JSON alone."
                )))
            }
            Err(fault) => {
                ending.answer.clear();
                Err(Halt::error(format!("The model's answer does not match --output-schema: {fault}")))
            }
        }
    }
}
