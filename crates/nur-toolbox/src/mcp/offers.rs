//! What servers offer the person: prompts as slash commands, and resources as mentions.

use std::{path::Path, sync::Arc};

use nur_agent::{Call, Halt};
use nur_hub::Hub;
use nur_mcp::{Error, Prompt, READ_RESOURCE, Server, tool_name};
use nur_model::{Answer, Content, Effect, Host, Question, ToolError, async_trait};
use nur_protocol::{CommandInfo, Mention};
use serde_json::json;

use super::servers::Servers;

impl Servers {
    pub fn commands(&self) -> Vec<CommandInfo> {
        let mut commands = Vec::new();
        for server in self.all() {
            commands.extend(server.status().prompts.iter().map(|prompt| CommandInfo {
                name: typable(&format!("{}:{}", server.name(), prompt.name)),
                usage: prompt.usage(),
                summary: prompt.description.clone(),
            }));
        }
        commands
    }

    pub fn mentions(&self) -> Vec<Mention> {
        let mut mentions = Vec::new();
        for server in self.all() {
            let resources = server.status().resources.unwrap_or_default();
            mentions.extend(resources.iter().filter(|resource| !resource.is_template).map(|resource| {
                Mention {
                    name: format!("{}:{}", server.name(), resource.uri),
                    summary: resource.summary.clone(),
                }
            }));
        }
        mentions
    }

    /// The messages of the prompt that `/name arguments` stands for, if there is one.
    pub async fn expand_prompt(&self, name: &str, arguments: &str) -> Option<Result<Vec<Content>, Halt>> {
        let (server, prompt) = self.prompt(name).await?;
        let host: Arc<dyn Host> = Arc::new(Person(self.hub().clone()));
        Some(server.prompt(&prompt, arguments, &host).await.map_err(|error| match error {
            Error::Invalid(_) => Halt::invalid(format!("/{name}: {error}")),
            _ => Halt::error(format!("/{name} failed: {error}")),
        }))
    }

    /// The URI of the resource that a mention names, and the call that reads it.
    pub async fn resource_call<'a>(&self, mention: &'a str) -> Option<(&'a str, Call)> {
        let (server, uri) = self.resource(mention).await?;
        Some((uri, Call::made_by("user", &tool_name(server.name(), READ_RESOURCE), json!({ "uri": uri }))))
    }

    /// By `server:prompt` or `mcp__server__prompt`, which wait for that server, or by the prompt's own name.
    async fn prompt(&self, typed: &str) -> Option<(Server, Prompt)> {
        for server in self.all() {
            let prefixes = [format!("{}:", server.name()), tool_name(server.name(), "")];
            let (name, status) = match prefixes.iter().find_map(|prefix| typed.strip_prefix(&typable(prefix)))
            {
                Some(name) => (name, server.settled().await),
                None => (typed, server.status()),
            };
            if let Some(prompt) = status.prompts.iter().find(|prompt| typable(&prompt.name) == name) {
                return Some((server, prompt.clone()));
            }
        }
        None
    }

    /// The server and URI of `server:uri`, or of a URI that a server lists.
    async fn resource<'a>(&self, mention: &'a str) -> Option<(Server, &'a str)> {
        let (name, uri) = mention.split_once(':')?;
        if let Some(server) = self.get(name).filter(|_| !uri.is_empty() && !uri.starts_with("//")) {
            server.settled().await;
            return Some((server, uri));
        }
        for server in self.all() {
            let lists = |all: Vec<nur_mcp::Resource>| all.iter().any(|resource| resource.uri == mention);
            if server.status().resources.is_some() && server.resources().await.is_ok_and(lists) {
                return Some((server, mention));
            }
        }
        None
    }
}

/// A name as it can follow a slash.
fn typable(name: &str) -> String {
    name.to_lowercase().replace(|c: char| !c.is_alphanumeric() && !matches!(c, '_' | ':'), "-")
}

/// For a server that asks the person to fill in a prompt. That is no call, so it may do nothing else.
struct Person(Hub);

#[async_trait]
impl Host for Person {
    fn may_search(&self, _: &Path) -> bool {
        false
    }

    async fn permit(&self, _: Effect) -> Result<(), ToolError> {
        Err(ToolError::Denied("A prompt may do nothing but ask.".into()))
    }

    async fn ask(&self, question: Question) -> Answer {
        self.0.ask(question).await
    }
}
