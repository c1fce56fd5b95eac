//! What servers offer the person: prompts as slash commands, and resources as mentions.

use std::sync::Arc;

use nur_agent::Halt;
use nur_mcp::{Error, Prompt, READ_RESOURCE, Server, tool_name};
use nur_model::{Answer, Content, Host, Question, async_trait};
use nur_protocol::{CommandInfo, Input, Mention};
use serde_json::json;

use super::{Running, Servers};
use crate::{
    attachments::{SENTENCE_ENDS, call_for_user, mentions},
    commands::invalid,
    session::Session,
};

impl Servers {
    pub(crate) fn commands(&self) -> Vec<CommandInfo> {
        let mut commands = Vec::new();
        for Running { server, .. } in self.all() {
            commands.extend(server.status().prompts.iter().map(|prompt| CommandInfo {
                name: typable(&format!("{}:{}", server.name(), prompt.name)),
                usage: prompt.usage(),
                summary: prompt.description.clone(),
            }));
        }
        commands
    }

    pub(crate) fn mentions(&self) -> Vec<Mention> {
        let mut mentions = Vec::new();
        for Running { server, .. } in self.all() {
            mentions.extend(server.status().resources.unwrap_or_default().iter().map(|resource| Mention {
                name: format!("{}:{}", server.name(), resource.uri),
                summary: resource.summary.clone(),
            }));
        }
        mentions
    }

    /// By `server:prompt` or `mcp__server__prompt`, which wait for that server, or by the prompt's own name.
    async fn prompt(&self, typed: &str) -> Option<(Server, Prompt)> {
        for Running { server, .. } in self.all() {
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
        for Running { server, .. } in self.all() {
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

/// Adds the messages of the prompt that `/name arguments` stands for, and says whether there is one.
pub(crate) async fn expand_prompt(
    session: &Arc<Session>,
    name: &str,
    arguments: &str,
    input: &mut Input,
) -> Result<bool, Halt> {
    session.wait_for_servers().await?;
    let host: Arc<dyn Host> = Arc::new(Person(session.clone()));
    let fetch = async {
        let (server, prompt) = session.mcp.prompt(name).await?;
        Some(server.prompt(&prompt, arguments, &host).await)
    };
    let Some(fetched) = session.cancel().run_until_cancelled(fetch).await.ok_or_else(Halt::interrupted)?
    else {
        return Ok(false);
    };
    let failed = |error| match error {
        Error::Invalid(_) => invalid(format!("/{name}: {error}")),
        _ => Halt::error(format!("/{name} failed: {error}")),
    };
    for content in fetched.map_err(failed)? {
        match content {
            Content::Text { text } => input.attached.push(text),
            Content::Image(image) => input.images.push(image),
        }
    }
    Ok(true)
}

/// The resources that `text` mentions. They are read through the gate, so deny rules and limits hold.
pub(crate) async fn attach_resources(session: &Arc<Session>, text: &str) -> Vec<Content> {
    let mut named: Vec<_> = mentions(text).map(|name| name.trim_end_matches(SENTENCE_ENDS)).collect();
    named.dedup();
    let mut content = Vec::new();
    for mention in named {
        let found = session.cancel().run_until_cancelled(session.mcp.resource(mention)).await;
        if let Some((server, uri)) = found.flatten() {
            let tool = tool_name(server.name(), READ_RESOURCE);
            content.push(Content::text(format!("The user attached {uri}. What {tool} gave for it:")));
            content.extend(call_for_user(session, &tool, json!({ "uri": uri })).await.content);
        }
    }
    content
}

struct Person(Arc<Session>);

#[async_trait]
impl Host for Person {
    async fn ask(&self, question: Question) -> Answer {
        self.0.ask(question).await
    }
}
