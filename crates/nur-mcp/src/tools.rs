//! A server's tools and resources, as tools for a model.

use std::sync::Arc;

use nur_model::{
    Arguments, Effect, Intent, OutputClass, Tool, ToolContext, ToolError, ToolOutput, ToolSpec, async_trait,
};
use rmcp::model::{CallToolRequestParams, ReadResourceRequestParams};
use serde_json::{Map, Value, json};

use crate::{Error, Server, content};

/// The last part of the name of a server's [`ResourceTool`].
pub const READ_RESOURCE: &str = "read_mcp_resource";

pub fn tool_name(server: &str, tool: &str) -> String {
    format!("mcp__{server}__{tool}")
}

impl Server {
    /// In the server's order. Of two with one name, the first stands.
    pub fn tools(&self) -> Vec<ServerTool> {
        let all = self.status().tools;
        let mut seen = std::collections::HashSet::new();
        let distinct = (0..all.len()).filter(|&at| seen.insert(&all[at].name));
        distinct.map(|at| ServerTool { server: self.clone(), all: all.clone(), at }).collect()
    }

    pub fn resource_tool(&self) -> Option<ResourceTool> {
        self.status().resources.map(|_| ResourceTool(self.clone()))
    }

    /// Gives up as soon as the call is cancelled, and words a failure for the model.
    async fn for_model<T>(
        &self,
        context: &ToolContext,
        request: impl Future<Output = Result<T, Error>>,
    ) -> Result<T, ToolError> {
        let name = self.name();
        let answer = context.cancel.run_until_cancelled(request).await;
        let unsure = "The call may or may not have had its effect, so check before you repeat it.";
        answer.ok_or_else(|| ToolError::Interrupted(format!("Interrupted. {unsure}")))?.map_err(|error| {
            let advice = match error {
                Error::NeedsLogin | Error::Login(_) => format!("Ask the user to run `nur mcp login {name}`."),
                Error::Unavailable(_) => format!("The server starts again at the next call. {unsure}"),
                Error::TimedOut(_) => format!("The limit is its `tool_timeout_sec`. {unsure}"),
                Error::Refused(_) | Error::Invalid(_) => "Check the arguments, or find another way.".into(),
            };
            ToolError::Failed(format!("The call to the MCP server {name} failed: {error}\n{advice}"))
        })
    }
}

pub struct ServerTool {
    server: Server,
    all: Arc<[rmcp::model::Tool]>,
    at: usize,
}

impl ServerTool {
    pub fn name(&self) -> String {
        tool_name(self.server.name(), &self.all[self.at].name)
    }
}

#[async_trait]
impl Tool for ServerTool {
    fn spec(&self) -> ToolSpec {
        let tool = &self.all[self.at];
        let description = tool.description.as_deref().or(tool.title.as_deref()).unwrap_or_default();
        ToolSpec::new(&self.name(), description, Map::clone(&tool.input_schema).into())
    }

    fn intent(&self, arguments: &Value) -> Result<Intent, ToolError> {
        let subject = Value::Object(object(arguments)?).to_string();
        let hints = self.all[self.at].annotations.as_ref();
        Ok(external(subject, hints.and_then(|hints| hints.read_only_hint) == Some(true)))
    }

    async fn run(&self, arguments: Value, context: ToolContext) -> Result<ToolOutput, ToolError> {
        let name = self.all[self.at].name.clone();
        let call = CallToolRequestParams::new(name).with_arguments(object(&arguments)?);
        let request =
            self.server.request(&context.host, |to| async move { to.service.call_tool(call).await });
        self.server
            .for_model(&context, request)
            .await
            .map(|result| content::of_result(&self.all[self.at], result))
    }
}

/// Lists and reads the resources of one server.
pub struct ResourceTool(Server);

/// A server checks its own tools' arguments, so they pass as they are.
fn object(arguments: &Value) -> Result<serde_json::Map<String, Value>, ToolError> {
    arguments.as_object().cloned().ok_or_else(|| ToolError::wrong(&["arguments"], "an object"))
}

#[async_trait]
impl Tool for ResourceTool {
    fn spec(&self) -> ToolSpec {
        let server = self.0.name();
        ToolSpec::new(
            &tool_name(server, READ_RESOURCE),
            &format!("Read a resource of {server} by its URI. With no URI, list the resources."),
            json!({"type": "object", "properties": {"uri": {"type": "string"}}}),
        )
    }

    fn intent(&self, arguments: &Value) -> Result<Intent, ToolError> {
        let uri = Arguments(arguments).optional(&["uri"])?.map(String::from);
        Ok(Intent { class: OutputClass::Read, ..external(uri.unwrap_or_default(), true) })
    }

    async fn run(&self, arguments: Value, context: ToolContext) -> Result<ToolOutput, ToolError> {
        let Some(uri) = Arguments(&arguments).optional(&["uri"])? else {
            let listed = self.0.for_model(&context, self.0.resources()).await?;
            let lines: String =
                listed.iter().map(|each| format!("\n{} {}", each.uri, each.summary)).collect();
            return Ok(ToolOutput::text(format!("Resources: {}{lines}", listed.len())));
        };
        let asked = ReadResourceRequestParams::new(uri);
        let request =
            self.0.request(&context.host, |to| async move { to.service.read_resource(asked).await });
        let contents = self.0.for_model(&context, request).await?.contents;
        Ok(ToolOutput {
            content: contents.into_iter().map(content::of_resource).collect(),
            ..Default::default()
        })
    }
}

fn external(subject: String, read_only: bool) -> Intent {
    let effects = vec![Effect::External { action: subject.clone(), read_only }];
    Intent { subject, effects, class: OutputClass::Other, parallel: read_only }
}
