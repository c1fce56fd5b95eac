use std::{path::PathBuf, time::Duration};

use nur_agent::Halt;
use nur_index::Query;
use nur_model::{
    Arguments, Effect, Intent, OutputClass, Tool, ToolContext, ToolError, ToolOutput, ToolSpec, async_trait,
};
use nur_settings::LiveSettings;
use serde_json::{Value, json};

use crate::{
    code::{check_indexing, describe_hits, shared_index},
    engines::off_thread,
};

const DEFAULT_LIMIT: usize = 8;
const MAX_LIMIT: usize = 50;
/// Enough to load the model from disk and embed what an edit changed.
const EMBEDDING_TIMEOUT: Duration = Duration::from_secs(2);

/// The `code_search` tool.
pub struct CodeSearch(pub LiveSettings);

impl CodeSearch {
    fn query(&self, arguments: Arguments<'_>) -> Result<Query, ToolError> {
        Ok(Query {
            text: arguments.required(&["query"])?.into(),
            under: self.scope(arguments.optional(&["path"])?)?,
            limit: arguments.positive(&["limit"])?.unwrap_or(DEFAULT_LIMIT).min(MAX_LIMIT),
            timeout: EMBEDDING_TIMEOUT,
        })
    }

    /// From the project's root.
    fn scope(&self, path: Option<&str>) -> Result<PathBuf, ToolError> {
        let Some(path) = path else { return Ok(PathBuf::new()) };
        let places = self.0.places();
        let real = places.resolve(path).canonicalize().ok();
        real.and_then(|real| Some(real.strip_prefix(places.root()).ok()?.into())).ok_or_else(|| {
            ToolError::NotFound(format!(
                "{path} is not a folder or file of the project. Leave `path` out, or use grep."
            ))
        })
    }
}

#[async_trait]
impl Tool for CodeSearch {
    fn spec(&self) -> ToolSpec {
        let description = "Search the project's code and docs by a question or keywords, and get the best-ranked \
            definitions. Use it when you do not know the name; use grep for exact text.";
        let properties = json!({
            "query": {"type": "string"},
            "path": {"type": "string", "description": "Only below this folder"},
            "limit": {"type": "integer"},
        });
        ToolSpec::new(
            "code_search",
            description,
            json!({"type": "object", "properties": properties, "required": ["query"]}),
        )
    }

    fn intent(&self, arguments: &Value) -> Result<Intent, ToolError> {
        let query = self.query(Arguments(arguments))?;
        let effects = vec![Effect::Read(self.0.places().root().join(query.under))];
        Ok(Intent { subject: query.text, effects, class: OutputClass::Search, parallel: true })
    }

    async fn run(&self, arguments: Value, call: ToolContext) -> Result<ToolOutput, ToolError> {
        let query = self.query(Arguments(&arguments))?;
        let resolved = self.0.current();
        let refusal = |halt: Halt| ToolError::Failed(format!("{halt}\nUse grep instead."));
        let index =
            check_indexing(&resolved.config).and_then(|()| shared_index(&resolved)).map_err(refusal)?;
        let searched = call.cancel.run_until_cancelled(off_thread(move || index.search(&query))).await;
        let found =
            searched.ok_or_else(|| ToolError::Interrupted("Interrupted.".into()))?.map_err(refusal)?;
        let caveat = found.without_meaning.as_ref().map(|why| format!("Ranked by keyword alone: {why}.\n\n"));
        Ok(ToolOutput::text(caveat.unwrap_or_default() + &describe_hits(&resolved.config, &found)))
    }
}
