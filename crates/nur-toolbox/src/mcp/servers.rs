use std::{
    collections::BTreeMap,
    sync::{
        Arc, Weak,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use futures_util::future::join_all;
use nur_agent::Halt;
use nur_config::McpServer;
use nur_hub::Hub;
use nur_mcp::{Error, Owner, READ_RESOURCE, Server, ServerTool, State, tool_name};
use nur_model::Tool;
use nur_process::Supervisor;
use nur_settings::LiveSettings;
use parking_lot::Mutex;
use tokio::{
    sync::Notify,
    time::{Instant, timeout_at},
};

use super::setup;
use crate::entry::Entry;

/// How long from its start an optional server may hold up a request.
const START_TIMEOUT: Duration = Duration::from_secs(2);
/// The bytes of schemas that a request lists, for all servers together.
const LISTED_BYTES: usize = 8_000;

/// Cheap to clone.
#[derive(Clone)]
pub struct Servers(Arc<Shared>);

struct Shared {
    settings: LiveSettings,
    hub: Hub,
    children: Supervisor,
    running: Mutex<BTreeMap<String, Running>>,
    offers: Mutex<Arc<[Offer]>>,
    changed: Notify,
}

#[derive(Clone)]
struct Running {
    settings: McpServer,
    server: Server,
    started: Instant,
    /// Whether a prompt has already waited for it.
    was_awaited: bool,
}

/// A server's tool.
pub(crate) struct Offer {
    pub entry: Entry,
    pub is_listed: bool,
    /// What the system prompt calls all of the server's tools.
    pub group: String,
}

impl Servers {
    pub fn new(settings: LiveSettings, hub: Hub, children: Supervisor) -> Self {
        let shared = Shared {
            settings,
            hub,
            children,
            running: Mutex::default(),
            offers: Mutex::default(),
            changed: Notify::new(),
        };
        Self(Arc::new(shared))
    }

    pub fn get(&self, name: &str) -> Option<Server> {
        self.0.running.lock().get(name).map(|running| running.server.clone())
    }

    pub(crate) fn all(&self) -> Vec<Server> {
        self.0.running.lock().values().map(|running| running.server.clone()).collect()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.running.lock().is_empty()
    }

    pub(crate) fn hub(&self) -> &Hub {
        &self.0.hub
    }

    pub(crate) fn offers(&self) -> Arc<[Offer]> {
        self.0.offers.lock().clone()
    }

    /// Returns when what the servers offer has changed. It is for one listener.
    pub async fn changed(&self) {
        self.0.changed.notified().await;
    }

    /// The names of the servers whose tools can be called now.
    pub fn with_tools(&self) -> Vec<String> {
        let has_tools = |server: &Server| {
            let status = server.status();
            status.state == State::Ready && status.tool_count() > 0
        };
        self.all().into_iter().filter(has_tools).map(|server| server.name().into()).collect()
    }

    /// Starts the servers that are new in the settings, and stops those that have changed or gone.
    /// Fails if a required one cannot even be started.
    pub async fn update(&self, session_id: &str) -> Result<(), Halt> {
        let Shared { settings, hub, children, running, .. } = &*self.0;
        let config = &settings.current().config;
        let wanted = &config.settings.mcp_servers;
        let is_outdated = |name: &String, Running { settings: old, .. }: &mut Running| {
            wanted.get(name).is_none_or(|new| McpServer { origin: old.origin.clone(), ..new.clone() } != *old)
        };
        let outdated: Vec<_> = running.lock().extract_if(.., is_outdated).collect();
        if !outdated.is_empty() {
            self.renew_offers();
            join_all(outdated.iter().map(|(_, running)| running.server.stop())).await;
        }
        let mut outcome = Ok(());
        for (name, wanted) in wanted.iter().filter(|(name, _)| self.get(name).is_none()) {
            match setup::options(config, name, children, &settings.child_environment(session_id)) {
                Ok(Some(options)) => {
                    let servers = Arc::downgrade(&self.0);
                    let watcher = Watcher { servers, name: name.clone(), is_up: AtomicBool::new(false) };
                    let server = Server::start(options, watcher);
                    running.lock().insert(
                        name.clone(),
                        Running {
                            settings: wanted.clone(),
                            server,
                            started: Instant::now(),
                            was_awaited: false,
                        },
                    );
                }
                Ok(None) => {}
                Err(error) if wanted.required => outcome = Err(missed(name, &error)),
                Err(error) => hub.warn_once(failure(name, &error)),
            }
        }
        outcome
    }

    /// Before a prompt's first request: updates the servers, and gives them time to start. Fails if a
    /// required one is down.
    pub async fn prepare(&self, session_id: &str) -> Result<(), Halt> {
        let running = || self.0.running.lock().values().cloned().collect::<Vec<_>>();
        for Running { settings, server, was_awaited, .. } in running() {
            let status = server.status();
            // The person may have logged in from another terminal, or mended what stopped the last prompt.
            let may_work_now =
                status.last_error == Some(Error::NeedsLogin) || (settings.required && was_awaited);
            if status.state == State::Down && may_work_now {
                server.restart();
            }
        }
        self.update(session_id).await?;
        for running in self.0.running.lock().values_mut() {
            running.was_awaited = true;
        }
        for Running { settings, server, started, .. } in running() {
            if settings.required {
                let status = server.settled().await;
                if let Some(error) = status.last_error.filter(|_| status.state == State::Down) {
                    return Err(missed(server.name(), &error));
                }
            } else if started.elapsed() < START_TIMEOUT {
                let _ = timeout_at(started + START_TIMEOUT, server.settled()).await;
            }
        }
        Ok(())
    }

    /// Returns when no server is still starting.
    pub async fn all_settled(&self) {
        for server in self.all() {
            server.settled().await;
        }
    }

    pub(crate) async fn wait_for_server_of(&self, tool: &str) {
        for server in self.all().into_iter().filter(|server| tool.starts_with(&tool_name(server.name(), "")))
        {
            server.settled().await;
        }
    }

    pub async fn stop(&self) {
        let all = std::mem::take(&mut *self.0.running.lock());
        join_all(all.values().map(|running| running.server.stop())).await;
    }

    /// Whether a prompt is about to stop, and say why, if this server fails to start.
    fn prompt_reports(&self, name: &str) -> bool {
        let is_required =
            self.0.settings.current().settings().mcp_servers.get(name).is_some_and(|it| it.required);
        let was_awaited = || self.0.running.lock().get(name).is_some_and(|running| running.was_awaited);
        is_required && (!self.hub().is_watched() || was_awaited())
    }

    /// A server's tools are listed all together, or all left to `tool_search`.
    fn renew_offers(&self) {
        let mut offers = Vec::new();
        let mut room = LISTED_BYTES;
        for server in self.all() {
            let tools = server.tools();
            let size = |tool: &ServerTool| serde_json::to_string(&tool.spec()).map_or(0, |spec| spec.len());
            let left = tools.iter().try_fold(room, |room, tool| room.checked_sub(size(tool)));
            room = left.unwrap_or(room);
            let offer = |entry, is_listed| Offer { entry, is_listed, group: tool_name(server.name(), "*") };
            offers.extend(tools.into_iter().map(|tool| offer(Entry::new(tool.name(), tool), left.is_some())));
            let reader =
                server.resource_tool().map(|tool| Entry::new(tool_name(server.name(), READ_RESOURCE), tool));
            offers.extend(reader.map(|entry| offer(entry, false)));
        }
        *self.0.offers.lock() = offers.into();
        self.0.changed.notify_one();
    }
}

fn failure(name: &str, error: &Error) -> String {
    match error {
        Error::NeedsLogin => {
            format!("The MCP server {name} needs a login: /mcp login {name}, or `nur mcp login {name}`.")
        }
        _ => format!("The MCP server {name} is down: {error}"),
    }
}

fn missed(name: &str, error: &Error) -> Halt {
    Halt::error(format!(
        "The prompt was not sent, since a server with `required = true` is missing. {}",
        failure(name, error)
    ))
}

/// Hears one server's news.
struct Watcher {
    servers: Weak<Shared>,
    name: String,
    is_up: AtomicBool,
}

impl Owner for Watcher {
    fn may_start(&self) -> Result<(), String> {
        match self.servers.upgrade() {
            Some(shared) if shared.settings.current().config.server_is_unchanged(&self.name) => Ok(()),
            _ => Err("its scripts have changed since they were trusted".into()),
        }
    }

    fn changed(&self, error: Option<&Error>) {
        let Some(servers) = self.servers.upgrade().map(Servers) else { return };
        let was_up = self.is_up.swap(error.is_none(), Relaxed);
        match error {
            Some(_) if !was_up && servers.prompt_reports(&self.name) => {}
            Some(error @ Error::NeedsLogin) => servers.hub().warn_once(failure(&self.name, error)),
            Some(error) => servers.hub().warn(failure(&self.name, error)),
            None => servers.renew_offers(),
        }
    }
}
