//! The client against the strict scripted server.

mod hosts;
mod journals;
mod listing;
mod snapshots;
mod streams;

use std::sync::Arc;

use nur_model::{
    Delta, Message, Model, ModelError, Purpose, Reply, Request, ToolOutput, ToolResult, ToolSpec, UserKind,
};
use nur_providers::{Client, Options, Provider, Wire};
use nur_testkit::Server;
use serde_json::json;

/// A conversation with one client.
struct Talk {
    server: Server,
    client: Client,
    tools: Vec<ToolSpec>,
    messages: Vec<Arc<Message>>,
    deltas: Vec<Delta>,
}

impl Talk {
    fn new(provider: &str, model: &str, change: impl FnOnce(&mut Options)) -> Self {
        let server = Server::start();
        let mut options = Options::new(Provider::find(provider).unwrap_or(Provider::CUSTOM), model);
        (options.base_url, options.key, options.session_id) =
            (server.url(), Some("secret-key".into()), "s1".into());
        change(&mut options);
        Self {
            server,
            client: Client::new(options).unwrap(),
            tools: vec![ToolSpec::new("look", "Looks.", json!({ "type": "object" }))],
            messages: vec![Message::user(UserKind::Prompt, "hello").into()],
            deltas: Vec::new(),
        }
    }

    fn on(wire: Wire) -> Self {
        Self::new("custom", "mock", |options| options.wire = wire)
    }

    async fn ask(&mut self) -> Result<Reply, ModelError> {
        let request = Request {
            system: "Be brief.",
            tools: &self.tools,
            messages: &self.messages,
            purpose: Purpose::Turn,
        };
        self.client.reply(request, &mut |delta| self.deltas.push(delta)).await
    }

    /// Asks, and adds the reply and a result for each of its calls to the history.
    async fn step(&mut self) -> Reply {
        let reply = self.ask().await.unwrap();
        self.messages.push(Message::Assistant(reply.clone()).into());
        let result =
            |call: &nur_model::ToolCall| Message::Tool(ToolResult::new(&call.id, ToolOutput::text("seen")));
        self.messages.extend(reply.calls().map(result).map(Arc::new));
        reply
    }
}
