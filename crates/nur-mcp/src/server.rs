//! A server, across its starts, failures and restarts.

use std::{sync::Arc, time::Duration};

use futures_util::future::join_all;
use nur_model::{CancellationToken, Content, Host, Unattended};
use parking_lot::Mutex;
use rmcp::{ServiceError, model::GetPromptRequestParams};
use tokio::{sync::watch, task::JoinHandle, time::timeout};

use crate::{
    Error, Options, Prompt, Resource, State, Status, Transport,
    connection::{Connection, Connector},
    content,
    flood::FloodGuard,
    handler::List,
};

/// How long the result of a call is held back for a list of tools that it changed.
const RELIST_TIMEOUT: Duration = Duration::from_secs(2);
/// Keeps a server that announces a change after every listing from being asked without pause.
const RELIST_PAUSE: Duration = Duration::from_millis(50);

/// The program that a server is started for.
pub trait Owner: Send + Sync {
    /// Asked before each start. An error says why the server must stay down.
    fn may_start(&self) -> Result<(), String> {
        Ok(())
    }

    /// Told of each change of [`Status`], with the error if the server has just gone down.
    fn changed(&self, _failure: Option<&Error>) {}
}

impl Owner for () {}

/// Clones share one server, which runs until [`Server::stop`].
#[derive(Clone)]
pub struct Server(Arc<Shared>);

struct Shared {
    options: Options,
    owner: Box<dyn Owner>,
    live: watch::Sender<Live>,
    stopped: CancellationToken,
    task: Mutex<Option<JoinHandle<()>>>,
}

#[derive(Default)]
struct Live {
    status: Status,
    /// Present exactly while the state is `Ready`.
    connection: Option<Arc<Connection>>,
}

impl Server {
    /// Returns at once, and starts the server as a task of the current tokio runtime.
    pub fn start(options: Options, owner: impl Owner + 'static) -> Self {
        let server = Self(Arc::new(Shared {
            options,
            owner: Box::new(owner),
            live: watch::Sender::default(),
            stopped: CancellationToken::new(),
            task: Mutex::default(),
        }));
        let running = server.clone();
        *server.0.task.lock() = Some(tokio::spawn(async move {
            running.0.stopped.run_until_cancelled(running.supervise()).await;
        }));
        server
    }

    pub fn name(&self) -> &str {
        &self.0.options.name
    }

    pub fn status(&self) -> Status {
        self.0.live.borrow().status.clone()
    }

    /// Waits while the server is starting, which is `startup_timeout` at most.
    pub async fn settled(&self) -> Status {
        let _ = self.0.live.subscribe().wait_for(|live| live.status.state != State::Starting).await;
        self.status()
    }

    pub fn restart(&self) {
        if !self.0.stopped.is_cancelled() {
            self.0.live.send_modify(|live| {
                live.status.state = State::Starting;
                live.connection = None;
            });
        }
    }

    /// Ends the server for good. Its owner is told no more.
    pub async fn stop(&self) {
        self.0.stopped.cancel();
        let status = Status { state: State::Down, ..Status::default() };
        let connection = self.0.live.send_replace(Live { status, connection: None }).connection;
        let task = self.0.task.lock().take();
        if let Some(task) = task {
            let _ = task.await;
        }
        if let Some(connection) = connection {
            connection.close().await;
        }
    }

    /// Logs in with OAuth, and starts the server afresh. `visit` is given the address that the
    /// person must open in a browser, and this waits until they have.
    pub async fn log_in(&self, visit: impl FnOnce(&str)) -> Result<Status, Error> {
        let Transport::Http(remote) = &self.0.options.transport else {
            return Err(Error::Invalid("it is a local program, which takes its keys from `env`".into()));
        };
        self.settled().await;
        remote.log_in(visit).await?;
        self.restart();
        Ok(self.settled().await)
    }

    /// The messages of a prompt. `arguments` is what the person typed after its name.
    pub async fn prompt(
        &self,
        prompt: &Prompt,
        arguments: &str,
        host: &Arc<dyn Host>,
    ) -> Result<Vec<Content>, Error> {
        let asked = GetPromptRequestParams::new(&prompt.name).with_arguments(prompt.bind(arguments)?);
        let answer = self
            .request(host, |connection| async move { connection.service.get_prompt(asked).await })
            .await?;
        Ok(answer.messages.into_iter().map(|message| content::of_block(message.content)).collect())
    }

    /// The resources as they are now.
    pub async fn resources(&self) -> Result<Vec<Resource>, Error> {
        let host: Arc<dyn Host> = Arc::new(Unattended);
        Ok(self.request(&host, |connection| async move { connection.resources().await }).await?.to_vec())
    }

    /// Sends one request, once, to a server that is started first if it is down. Dropping the
    /// future tells the server to cancel.
    pub(crate) async fn request<T, F: Future<Output = Result<T, ServiceError>>>(
        &self,
        host: &Arc<dyn Host>,
        send: impl FnOnce(Arc<Connection>) -> F,
    ) -> Result<T, Error> {
        let connection = self.connection().await?;
        let limit = self.0.options.tool_timeout;
        let request = connection.unless_flooded(send(connection.clone()));
        let answer = connection.handler().run_request(host, limit, request).await;
        let error = match answer.ok_or(Error::TimedOut(limit))? {
            Ok(answer) => {
                // A tool that this request added must be there for the next.
                let mut stale = connection.handler().stale.subscribe();
                let _ = timeout(RELIST_TIMEOUT, stale.wait_for(|stale| stale.tools == 0)).await;
                return Ok(answer);
            }
            Err(error) => connection.explain(Error::of_request(error)).await,
        };
        if !matches!(error, Error::Refused(_)) {
            self.fail_if_current(&connection, error.clone());
        }
        Err(error)
    }

    async fn connection(&self) -> Result<Arc<Connection>, Error> {
        let is_down = match &*self.0.live.borrow() {
            Live { connection: Some(connection), .. } => connection.service.is_transport_closed(),
            Live { status, .. } => status.state == State::Down,
        };
        if is_down {
            self.restart();
        }
        let status = self.settled().await;
        let error = || status.last_error.unwrap_or_else(|| Error::Unavailable("it was stopped".into()));
        self.0.live.borrow().connection.clone().ok_or_else(error)
    }

    async fn supervise(&self) {
        loop {
            let _ = self.0.live.subscribe().wait_for(|live| live.status.state == State::Starting).await;
            match self.connect().await {
                Ok(connection) => self.serve(&connection).await,
                Err(error) => self.fail(error),
            }
        }
    }

    async fn connect(&self) -> Result<Arc<Connection>, Error> {
        self.0.owner.may_start().map_err(Error::Unavailable)?;
        let mut connector = Connector { options: &self.0.options, process: None, guard: FloodGuard::new() };
        let limit = self.0.options.startup_timeout;
        let open = async {
            let connection = connector.open().await?;
            // A slow list of prompts must not hold up the tools. It is asked for again below.
            let (tools, prompts) = tokio::join!(connection.tools(), timeout(limit / 8, connection.prompts()));
            Ok((tools?, prompts.ok(), Arc::new(connection)))
        };
        let opened = timeout(limit, open).await.unwrap_or(Err(Error::TimedOut(limit)));
        if let Some(flood) = connector.guard.error() {
            return Err(flood);
        }
        let (tools, prompts, connection) = match (opened, connector.process) {
            (Err(error), Some(process)) => return Err(process.explain(error).await),
            (opened, _) => opened?,
        };
        let has_resources = connection.capabilities().resources.is_some();
        // Resources may be slow to list, and no request to a model needs them.
        connection.handler().stale.send_modify(|stale| {
            stale.resources += usize::from(has_resources);
            stale.prompts += usize::from(prompts.is_none());
        });
        let prompts = prompts.unwrap_or_else(|| Ok(Arc::default()));
        self.0.live.send_modify(|Live { status, connection: live }| {
            status.state = State::Ready;
            status.tools = tools;
            *live = Some(connection.clone());
            status.resources = has_resources.then(Arc::default);
            status.last_error = prompts.as_ref().err().cloned().or(status.last_error.take());
            status.prompts = prompts.unwrap_or_default();
        });
        self.0.owner.changed(None);
        Ok(connection)
    }

    /// Keeps the lists current, until the connection is lost or replaced.
    async fn serve(&self, connection: &Arc<Connection>) {
        let mut live = self.0.live.subscribe();
        // Each on its own, so that a slow list holds up no other.
        let follow =
            join_all([List::Tools, List::Prompts, List::Resources].map(|list| self.follow(connection, list)));
        tokio::select! {
            error = connection.ended() => self.fail_if_current(connection, error),
            _ = async { live.wait_for(|live| live.status.state != State::Ready).await.is_ok() } => {}
            _ = async { tokio::join!(follow, connection.listen()) } => {}
        }
    }

    /// A list that cannot be read stays as it was.
    async fn follow(&self, connection: &Connection, list: List) {
        let limit = self.0.options.startup_timeout;
        let count = |mut stale| *list.changes(&mut stale);
        let mut changes = connection.handler().stale.subscribe();
        while let Ok(seen) = changes.wait_for(|stale| count(*stale) > 0).await.map(|stale| count(*stale)) {
            let read = timeout(limit, Box::pin(self.relist(connection, list))).await;
            if let Err(error) = read.unwrap_or(Err(Error::TimedOut(limit))) {
                self.update(|status| status.last_error = Some(error));
            }
            connection.handler().stale.send_modify(|stale| *list.changes(stale) -= seen);
            tokio::time::sleep(RELIST_PAUSE).await;
        }
    }

    async fn relist(&self, connection: &Connection, list: List) -> Result<(), Error> {
        match list {
            List::Tools => {
                let tools = connection.tools().await?;
                self.update(|status| status.tools = tools);
            }
            List::Prompts => {
                let prompts = connection.prompts().await?;
                self.update(|status| status.prompts = prompts);
            }
            List::Resources => {
                let resources = connection.resources().await.map_err(Error::of_request)?;
                self.update(|status| status.resources = Some(resources));
            }
        }
        Ok(())
    }

    fn update(&self, change: impl FnOnce(&mut Status)) {
        self.0.live.send_modify(|live| change(&mut live.status));
        self.0.owner.changed(None);
    }

    fn fail_if_current(&self, connection: &Arc<Connection>, error: Error) {
        if self.0.live.borrow().connection.as_ref().is_some_and(|live| Arc::ptr_eq(live, connection)) {
            self.fail(error);
        }
    }

    fn fail(&self, error: Error) {
        self.0.live.send_modify(|Live { status, connection }| {
            status.state = State::Down;
            status.last_error = Some(error.clone());
            *connection = None;
        });
        self.0.owner.changed(Some(&error));
    }
}
