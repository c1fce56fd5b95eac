//! One connection to a server: the handshake, its lists, and what its errors mean.

use std::{sync::Arc, time::Duration};

use nur_model::CancellationToken;
use rmcp::{
    RoleClient, ServiceError,
    model::{ProtocolVersion, ServerCapabilities, ServerNotification, SubscriptionFilter, Tool},
    service::{
        ClientCacheConfig, ClientInitializeError, ClientLifecycleMode, ClientServiceExt, RunningService,
    },
    transport::IntoTransport,
};
use tokio::time::timeout;

use crate::{
    Error, Options, Prompt, Resource, ToolFilter, Transport, flood::FloodGuard, handler::Handler, http,
    stdio::Process, transport::Checked,
};

/// How long a remote server is given to hear that its session is over.
const CLOSE_TIMEOUT: Duration = Duration::from_millis(300);
/// Some servers never answer a request for their templates.
const TEMPLATES_TIMEOUT: Duration = Duration::from_secs(3);

pub(crate) struct Connection {
    pub service: RunningService<RoleClient, Handler>,
    /// Fires when a stream that the connection depends on ends.
    hung_up: CancellationToken,
    process: Option<Process>,
    guard: FloodGuard,
    tool_filter: ToolFilter,
}

/// What lasts through the attempts to open a connection.
pub(crate) struct Connector<'a> {
    pub options: &'a Options,
    /// The latest child, whose standard error may explain a failure.
    pub process: Option<Process>,
    pub guard: FloodGuard,
}

impl Connector<'_> {
    pub(crate) async fn open(&mut self) -> Result<Connection, Error> {
        let discover = ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::LATEST] };
        let first = match self.attempt(ClientLifecycleMode::Initialize).await {
            Ok(connection) => return Ok(connection),
            Err(error) => error,
        };
        if matches!(first, Error::Refused(_)) {
            match self.attempt(discover).await {
                Err(error) if error != Error::NeedsLogin => {}
                outcome => return outcome,
            }
        }
        let remote = match &self.options.transport {
            Transport::Http(remote) if first != Error::NeedsLogin => remote,
            _ => return Err(first),
        };
        let hung_up = CancellationToken::new();
        match http::sse::connect(remote, hung_up.clone()).await {
            Ok(transport) => Ok(Connection {
                hung_up,
                ..self.handshake(transport, ClientLifecycleMode::Initialize).await?
            }),
            Err(Error::NeedsLogin) => Err(Error::NeedsLogin),
            Err(_) => Err(first),
        }
    }

    async fn attempt(&mut self, lifecycle: ClientLifecycleMode) -> Result<Connection, Error> {
        match &self.options.transport {
            Transport::Stdio { supervisor, command } => {
                let (process, pipes) = Process::spawn(supervisor, command, &self.guard).await?;
                self.process = Some(process);
                self.handshake(pipes, lifecycle).await
            }
            Transport::Http(remote) => self.handshake(remote.streamable(), lifecycle).await,
        }
    }

    async fn handshake<E: std::error::Error + Send + Sync + 'static, A>(
        &self,
        transport: impl IntoTransport<RoleClient, E, A>,
        lifecycle: ClientLifecycleMode,
    ) -> Result<Connection, Error> {
        let handler = Handler::new(&self.options.name, &self.options.roots);
        let transport = Checked { inner: transport.into_transport(), guard: self.guard.clone() };
        let service =
            handler.serve_with_lifecycle(transport, lifecycle).await.map_err(|error| match error {
                ClientInitializeError::JsonRpcError(error) => Error::Refused(error.message.into()),
                ClientInitializeError::TransportError { error, .. } => http::explain(&*error.error),
                ClientInitializeError::ConnectionClosed(_) => Error::Unavailable("it hung up".into()),
                other => Error::Refused(other.to_string()),
            })?;
        service.set_response_cache_config(ClientCacheConfig::disabled()).await;
        Ok(Connection {
            service,
            hung_up: CancellationToken::new(),
            process: self.process.clone(),
            guard: self.guard.clone(),
            tool_filter: self.options.tools.clone(),
        })
    }
}

impl Connection {
    pub(crate) fn handler(&self) -> &Handler {
        self.service.service()
    }

    pub(crate) fn capabilities(&self) -> ServerCapabilities {
        self.service.peer_info().map(|info| info.capabilities.clone()).unwrap_or_default()
    }

    /// A server that declares nothing at all is asked too, since some forget to.
    pub(crate) async fn tools(&self) -> Result<Arc<[Tool]>, Error> {
        let _busy = self.process.as_ref().map(Process::busy);
        let ServerCapabilities { tools, prompts, resources, .. } = self.capabilities();
        if tools.is_none() && (prompts.is_some() || resources.is_some()) {
            return Ok(Arc::default());
        }
        match self.service.list_all_tools().await.map_err(Error::of_request) {
            Err(Error::Refused(_)) if tools.is_none() => Ok(Arc::default()),
            listed => Ok(listed?.into_iter().filter(|tool| self.tool_filter.admits(&tool.name)).collect()),
        }
    }

    pub(crate) async fn prompts(&self) -> Result<Arc<[Prompt]>, Error> {
        if self.capabilities().prompts.is_none() {
            return Ok(Arc::default());
        }
        let listed = self.service.list_all_prompts().await.map_err(Error::of_request)?;
        Ok(listed.into_iter().map(Prompt::from).collect())
    }

    /// With the templates. A server may have either kind and refuse to list the other.
    pub(crate) async fn resources(&self) -> Result<Arc<[Resource]>, ServiceError> {
        // These futures are large, and side by side would strain a thread's stack.
        let fixed = Box::pin(self.service.list_all_resources());
        let templates = timeout(TEMPLATES_TIMEOUT, Box::pin(self.service.list_all_resource_templates()));
        let (fixed, templates) = tokio::join!(fixed, templates);
        let templates = templates.ok().and_then(Result::ok).unwrap_or_default();
        let fixed = if templates.is_empty() { fixed? } else { fixed.unwrap_or_default() };
        Ok(fixed.into_iter().map(Resource::from).chain(templates.into_iter().map(Resource::from)).collect())
    }

    /// A flood ends a request at once, where `rmcp` would first wait for the answers that it owes.
    pub(crate) async fn unless_flooded<T>(
        &self,
        request: impl Future<Output = Result<T, ServiceError>>,
    ) -> Result<T, ServiceError> {
        let _busy = self.process.as_ref().map(Process::busy);
        self.guard.tripped().run_until_cancelled(request).await.unwrap_or(Err(ServiceError::TransportClosed))
    }

    /// Waits for the server to go away, and says why it did.
    pub(crate) async fn ended(&self) -> Error {
        let gone = async {
            match &self.process {
                Some(process) => process.exited().await,
                None => self.hung_up.cancelled().await,
            }
        };
        self.guard.tripped().run_until_cancelled(gone).await;
        self.explain(Error::Unavailable("it hung up".into())).await
    }

    pub(crate) async fn explain(&self, error: Error) -> Error {
        match (self.guard.error(), &self.process, &error) {
            (Some(flood), ..) => flood,
            (None, Some(process), Error::Unavailable(_)) => process.explain(error).await,
            _ => error,
        }
    }

    /// Tells the server that the session is over, and gives a child time to finish by itself.
    pub(crate) async fn close(self: Arc<Self>) {
        let process = self.process.clone();
        self.service.cancellation_token().cancel();
        if let Some(mut connection) = Arc::into_inner(self) {
            let _ = connection.service.close_with_timeout(CLOSE_TIMEOUT).await;
        }
        if let Some(process) = process {
            process.finish().await;
        }
    }

    /// On the newest protocol, a server tells of changed lists only if asked to.
    pub(crate) async fn listen(&self) {
        let is_needed = self.service.peer_info().is_some_and(|info| !info.protocol_version.has_initialize());
        let offered = self.capabilities();
        let mut filter = SubscriptionFilter::default();
        filter.tools_list_changed = offered.tools.and_then(|tools| tools.list_changed);
        filter.prompts_list_changed = offered.prompts.and_then(|prompts| prompts.list_changed);
        filter.resources_list_changed = offered.resources.and_then(|resources| resources.list_changed);
        if !is_needed || filter == SubscriptionFilter::default() {
            return;
        }
        let Ok(mut subscription) = self.service.listen(filter).await else { return };
        while let Ok(Some(notification)) = subscription.next().await {
            self.handler().stale.send_modify(|stale| match notification {
                ServerNotification::ToolListChangedNotification(_) => stale.tools += 1,
                ServerNotification::PromptListChangedNotification(_) => stale.prompts += 1,
                ServerNotification::ResourceListChangedNotification(_) => stale.resources += 1,
                _ => {}
            });
        }
    }
}

impl Error {
    pub(crate) fn of_request(error: ServiceError) -> Self {
        match error {
            ServiceError::McpError(error) => Self::Refused(error.message.into()),
            ServiceError::TransportSend(error) => http::explain(&*error.error),
            ServiceError::TransportClosed => Self::Unavailable("it hung up".into()),
            ServiceError::ResponseTooLarge { max_line_length } => {
                Self::Unavailable(format!("it sent a message of over {} MB", max_line_length >> 20))
            }
            other => Self::Refused(other.to_string()),
        }
    }
}
