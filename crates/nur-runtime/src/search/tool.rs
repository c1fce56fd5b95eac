use std::{path::PathBuf, sync::Weak, time::Duration};

use nur_agent::Halt;
use nur_index::Query;
use nur_model::{
    Effect, Intent, OutputClass, Tool, ToolContext, ToolError, ToolOutput, ToolSpec, async_trait,
    parse_arguments,
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{check_indexing, describe_hits, off_thread};
use crate::session::{Session, upgrade};

const DEFAULT_LIMIT: usize = 8;
const MAX_LIMIT: usize = 50;
/// Enough to load the model from disk and embed what an edit changed.
const PATIENCE: Duration = Duration::from_secs(2);

pub(crate) struct CodeSearch(pub Weak<Session>);

#[derive(Deserialize)]
struct Arguments {
    query: String,
    path: Option<String>,
    limit: Option<usize>,
}

/// From the project's root.
fn scope(session: &Session, path: Option<&str>) -> Result<PathBuf, ToolError> {
    let Some(path) = path else { return Ok(PathBuf::new()) };
    let inside = session
        .resolve(path)
        .canonicalize()
        .ok()
        .and_then(|real| Some(real.strip_prefix(session.root()).ok()?.into()));
    inside.ok_or_else(|| {
        ToolError(format!("{path} is not a folder or file of the project. Leave `path` out, or use grep."))
    })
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
        let (Arguments { query, path, .. }, session) = (parse_arguments(arguments)?, upgrade(&self.0)?);
        if query.trim().is_empty() {
            return Err(ToolError("`query` is empty. Say what to look for.".into()));
        }
        let effects = vec![Effect::Read(session.root().join(scope(&session, path.as_deref())?))];
        Ok(Intent { subject: query, effects, class: OutputClass::Search, parallel: true })
    }

    async fn run(&self, arguments: Value, call: ToolContext) -> Result<ToolOutput, ToolError> {
        let (Arguments { query, path, limit }, session) = (parse_arguments(&arguments)?, upgrade(&self.0)?);
        let (config, refusal) =
            (session.config(), |halt: Halt| ToolError(format!("{halt}\nUse grep instead.")));
        let index = check_indexing(&config).and_then(|()| session.code_index()).map_err(refusal)?;
        let (under, limit) =
            (scope(&session, path.as_deref())?, limit.unwrap_or(DEFAULT_LIMIT).clamp(1, MAX_LIMIT));
        let search =
            off_thread(move || index.search(&Query { text: query, under, limit, patience: PATIENCE }));
        let found = call
            .cancel
            .run_until_cancelled(search)
            .await
            .ok_or_else(|| ToolError("Interrupted.".into()))?
            .map_err(refusal)?;
        let caveat = found.without_meaning.as_ref().map(|why| format!("Ranked by keyword alone: {why}.\n\n"));
        Ok(ToolOutput::text(caveat.unwrap_or_default() + &describe_hits(&config, &found)))
    }
}
