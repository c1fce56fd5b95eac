//! The client against the strict scripted server.

mod billing;
mod calls;
mod clock;
mod hosts;
mod journals;
mod listing;
mod outages;
mod refusals;
mod snapshots;
mod streams;
mod upload;

use std::sync::Arc;

use nur_model::{
    Charge, Delta, Message, Model, ModelError, Purpose, Reply, Request, ToolOutput, ToolResult, ToolSpec,
    UserKind,
};
use nur_providers::{Client, Options, Provider, Wire};
use nur_testkit::Server;
use serde_json::json;

/// A conversation with one client.
struct Talk {
    server: Server,
    client: Arc<Client>,
    /// The client, unless a test has put something around it.
    model: Arc<dyn Model>,
    tools: Vec<ToolSpec>,
    messages: Vec<Arc<Message>>,
    deltas: Vec<Delta>,
}

impl Talk {
    fn new(provider: &str, model: &str, change: impl FnOnce(&mut Options)) -> Self {
        let server = Server::start();
        let mut options = Options::new(Provider::find(provider).unwrap_or(Provider::CUSTOM), model);
        options.base_url = server.url();
        options.key = Some("secret-key".into());
        options.session_id = "s1".into();
        change(&mut options);
        let client = Arc::new(Client::new(options).unwrap());
        Self {
            server,
            model: client.clone(),
            client,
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
        self.model.reply(request, &mut |delta| self.deltas.push(delta)).await
    }

    /// Goes on with a client that has learned nothing, as a resumed session does.
    fn resume(&mut self) {
        self.client =
            Client::new(Options { last_reply: Default::default(), ..self.client.options().clone() })
                .unwrap()
                .into();
        self.model = self.client.clone();
    }

    fn say(&mut self, text: &str) {
        self.messages.push(Message::user(UserKind::Prompt, text).into());
    }

    fn warnings(&self) -> Vec<&str> {
        self.deltas
            .iter()
            .filter_map(|delta| if let Delta::Warning(text) = delta { Some(text.as_str()) } else { None })
            .collect()
    }

    fn charges(&self) -> Vec<&Charge> {
        self.deltas
            .iter()
            .filter_map(|delta| if let Delta::Charge(charge) = delta { Some(charge) } else { None })
            .collect()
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

fn look() -> nur_testkit::Reply {
    nur_testkit::Reply::call("look", json!({}))
}
