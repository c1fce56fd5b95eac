//! A session's MCP servers: keeping them in step with the settings, and offering their tools.

pub(crate) mod command;
mod offers;
mod setup;

use std::{
    collections::BTreeMap,
    sync::{
        Arc, Weak,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use futures_util::future::join_all;
use nur_agent::{Call, Halt};
use nur_config::McpServer;
use nur_mcp::{Error, Owner, READ_RESOURCE, Server, ServerTool, State, tool_name};
use nur_model::{CancellationToken, Tool};
pub(crate) use offers::{attach_resources, expand_prompt};
use parking_lot::Mutex;
pub use setup::{McpReport, mcp_log_in, mcp_log_out, mcp_reports};
use tokio::time::{Instant, timeout_at};

use crate::{session::Session, toolbox::Entry};

/// How long from its start an optional server may hold up a request.
const PATIENCE: Duration = Duration::from_secs(2);
/// How long `tool_search` waits for servers that are still starting.
const SEARCH_PATIENCE: Duration = Duration::from_secs(5);
/// The bytes of schemas that a request lists, for all servers together.
const LISTED_BYTES: usize = 8_000;

#[derive(Default)]
pub(crate) struct Servers(Mutex<BTreeMap<String, Running>>);

#[derive(Clone)]
struct Running {
    settings: McpServer,
    server: Server,
    started: Instant,
}

impl Servers {
    fn all(&self) -> Vec<Running> {
        self.0.lock().values().cloned().collect()
    }

    fn get(&self, name: &str) -> Option<Server> {
        self.0.lock().get(name).map(|running| running.server.clone())
    }

    pub(crate) async fn stop(&self) {
        let all = std::mem::take(&mut *self.0.lock());
        join_all(all.values().map(|running| running.server.stop())).await;
    }
}

impl Session {
    /// Starts the servers that are new in the settings, and stops those that have changed or gone.
    pub(crate) async fn update_servers(&self) {
        let config = self.config();
        let wanted = &config.settings.mcp_servers;
        let is_outdated = |name: &String, running: &mut Running| {
            let settings = &running.settings;
            wanted
                .get(name)
                .is_none_or(|new| McpServer { origin: settings.origin.clone(), ..new.clone() } != *settings)
        };
        let outdated: Vec<_> = self.mcp.0.lock().extract_if(.., is_outdated).collect();
        for (name, running) in &outdated {
            self.tools.provide(&source(name), Vec::new());
            running.server.stop().await;
        }
        if !outdated.is_empty() {
            self.offer_servers();
        }
        for (name, settings) in wanted.iter().filter(|(name, _)| self.mcp.get(name).is_none()) {
            match setup::options(&config, name, &self.children, &self.child_environment()) {
                Ok(Some(options)) => {
                    let server = Server::start(options, Watcher::new(self, name, settings));
                    let running = Running { settings: settings.clone(), server, started: Instant::now() };
                    self.mcp.0.lock().insert(name.clone(), running);
                }
                Ok(None) => {}
                Err(error) => self.warn_once(failure(name, &error)),
            }
        }
    }

    /// Before a prompt's first request.
    pub(crate) async fn wait_for_servers(&self) -> Result<(), Halt> {
        // The person may have logged in from another terminal.
        for Running { server, .. } in self.mcp.all() {
            let status = server.status();
            if status.state == State::Down && status.last_error == Some(Error::NeedsLogin) {
                server.restart();
            }
        }
        self.update_servers().await;
        let wait = async {
            for Running { settings, server, started } in self.mcp.all() {
                if settings.required {
                    server.settled().await;
                } else if started.elapsed() < PATIENCE {
                    let _ = timeout_at(started + PATIENCE, server.settled()).await;
                }
            }
        };
        self.cancel().run_until_cancelled(wait).await.ok_or_else(Halt::interrupted)
    }

    /// The model may search for a tool, or know one from before a resume, whose server is still starting.
    pub(crate) async fn wait_for_server_of(&self, call: &Call, cancel: &CancellationToken) {
        let inner = call.arguments["name"].as_str().filter(|_| call.name == nur_tools::TOOL_CALL);
        let name = inner.unwrap_or(&call.name);
        let search_deadline = tokio::time::Instant::now() + SEARCH_PATIENCE;
        for Running { server, .. } in self.mcp.all() {
            if name.starts_with(&tool_name(server.name(), "")) {
                cancel.run_until_cancelled(server.settled()).await;
            } else if name == "tool_search" {
                cancel.run_until_cancelled(tokio::time::timeout_at(search_deadline, server.settled())).await;
            }
        }
    }

    /// A server's tools are listed all together, or all left to `tool_search`.
    fn offer_servers(&self) {
        let mut room = LISTED_BYTES;
        for Running { server, .. } in self.mcp.all() {
            let tools = server.tools();
            let size = |tool: &ServerTool| serde_json::to_string(&tool.spec()).map_or(0, |spec| spec.len());
            let left = tools.iter().try_fold(room, |room, tool| room.checked_sub(size(tool)));
            room = left.unwrap_or(room);
            let entry = |tool: ServerTool| match left {
                Some(_) => Entry::listed(tool.name(), tool),
                None => Entry::unlisted(tool.name(), tool),
            };
            let reader = server
                .resource_tool()
                .map(|tool| Entry::unlisted(tool_name(server.name(), READ_RESOURCE), tool));
            self.tools.provide(&source(server.name()), tools.into_iter().map(entry).chain(reader).collect());
        }
        if self.attended {
            self.announce_completions();
        }
    }

    /// The list of tools is fixed for a conversation, so the model is told of a server that missed it.
    fn introduce_if_late(&self, name: &str) {
        let prefix = tool_name(name, "");
        let is_late = self.journal.lock().setup().is_some_and(|setup| {
            !setup.tools.iter().any(|tool| tool.name.starts_with(&prefix))
                && !setup.system.contains(&source(name))
        });
        if is_late {
            self.inbox.note(format!("The MCP server {name} is now ready. Find its tools with tool_search."));
        }
    }
}

/// What the system prompt calls the tools of a server.
fn source(name: &str) -> String {
    tool_name(name, "*")
}

fn failure(name: &str, error: &Error) -> String {
    match error {
        Error::NeedsLogin => {
            format!("The MCP server {name} needs a login: /mcp login {name}, or `nur mcp login {name}`.")
        }
        _ => format!("The MCP server {name} is down: {error}"),
    }
}

/// Passes one server's news to the session.
struct Watcher {
    session: Weak<Session>,
    name: String,
    from_project: bool,
    introduced: AtomicBool,
}

impl Watcher {
    fn new(session: &Session, name: &str, settings: &McpServer) -> Self {
        let (session, from_project) = (Arc::downgrade(&session.shared()), settings.origin.in_project());
        Self { session, name: name.into(), from_project, introduced: AtomicBool::default() }
    }
}

impl Owner for Watcher {
    fn may_start(&self) -> Result<(), String> {
        match self.session.upgrade() {
            Some(session) if !self.from_project || session.config().scripts_unchanged() => Ok(()),
            _ => Err("the project's scripts have changed since they were trusted".into()),
        }
    }

    fn changed(&self, error: Option<&Error>) {
        let Some(session) = self.session.upgrade() else { return };
        if let Some(error) = error {
            let text = session.mask(&failure(&self.name, error));
            return if *error == Error::NeedsLogin { session.warn_once(text) } else { session.warn(text) };
        }
        session.offer_servers();
        let status = session.mcp.get(&self.name).map(|server| server.status());
        let has_tools = status.is_some_and(|status| status.state == State::Ready && status.tool_count() > 0);
        if has_tools && !self.introduced.swap(true, Ordering::Relaxed) {
            session.introduce_if_late(&self.name);
        }
    }
}
