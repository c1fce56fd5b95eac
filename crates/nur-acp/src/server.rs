//! The editor's requests. Each is answered at once or handed to its session's task, so that a
//! cancel is never stuck behind a prompt.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError},
};

use agent_client_protocol::{
    Agent, ByteStreams, Error, ErrorCode, Result, on_receive_notification, on_receive_request,
    schema::ProtocolVersion,
    v1::{Responder, schema::*},
};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_util::compat::{TokioAsyncReadCompatExt, TokioAsyncWriteCompatExt};

use crate::{
    Link, Opening, Refusal, Sessions,
    buffers::Buffers,
    input,
    thread::{Handle, Order, Thread},
};

struct Server {
    sessions: Box<dyn Sessions>,
    client: OnceLock<ClientCapabilities>,
    threads: Mutex<HashMap<SessionId, Handle>>,
}

/// Serves one editor until it closes `input`, and then closes every session.
pub async fn serve(
    sessions: impl Sessions,
    input: impl AsyncRead + Send + 'static,
    output: impl AsyncWrite + Send + 'static,
) -> Result<()> {
    let server =
        Arc::new(Server { sessions: Box::new(sessions), client: OnceLock::new(), threads: Mutex::default() });
    macro_rules! agent {
        ($($request:ty => $method:ident,)*) => {
            Agent.v1().name("nur")$(.on_receive_request(
                async |request: $request, responder, link| server.$method(request, responder, link),
                on_receive_request!(),
            ))*
        };
    }
    let agent = agent! {
        InitializeRequest => initialize,
        AuthenticateRequest => authenticate,
        NewSessionRequest => new_session,
        LoadSessionRequest => load_session,
        ListSessionsRequest => list_sessions,
        CloseSessionRequest => close_session,
        SetSessionModeRequest => set_mode,
        PromptRequest => prompt,
    };
    let cancel = async |notice: CancelNotification, _| {
        server.thread(&notice.session_id).iter().for_each(|thread| thread.order(Order::Cancel));
        Ok(())
    };
    let transport = ByteStreams::new(output.compat_write(), input.compat());
    let served =
        agent.on_receive_notification(cancel, on_receive_notification!()).connect_to(transport).await;
    let open = std::mem::take(&mut *server.threads());
    for thread in open.into_values() {
        thread.close().await;
    }
    served
}

impl Server {
    fn initialize(
        &self,
        request: InitializeRequest,
        responder: Responder<InitializeResponse>,
        _: Link,
    ) -> Result<()> {
        let client = self.client.get_or_init(|| request.client_capabilities);
        let sessions = SessionCapabilities::new()
            .list(SessionListCapabilities::new())
            .close(SessionCloseCapabilities::new());
        let capabilities = AgentCapabilities::new()
            .load_session(true)
            .prompt_capabilities(PromptCapabilities::new().image(true).embedded_context(true))
            .mcp_capabilities(McpCapabilities::new().http(true).sse(true))
            .session_capabilities(sessions);
        let login =
            AuthMethodTerminal::new("login", "Log in to a provider").args(self.sessions.login_arguments());
        responder.respond(
            InitializeResponse::new(ProtocolVersion::V1)
                .agent_info(Implementation::new("nur", env!("CARGO_PKG_VERSION")))
                .agent_capabilities(capabilities)
                .auth_methods(
                    client.auth.terminal.then_some(AuthMethod::Terminal(login)).into_iter().collect(),
                ),
        )
    }

    /// Logging in happens in a terminal, and the next session finds out how it went.
    fn authenticate(
        &self,
        _: AuthenticateRequest,
        responder: Responder<AuthenticateResponse>,
        _: Link,
    ) -> Result<()> {
        responder.respond(AuthenticateResponse::new())
    }

    fn new_session(
        self: &Arc<Self>,
        request: NewSessionRequest,
        responder: Responder<NewSessionResponse>,
        link: Link,
    ) -> Result<()> {
        let opening = Opening {
            cwd: request.cwd,
            resume: None,
            mcp_servers: input::servers(request.mcp_servers),
            editor: None,
        };
        self.run_thread(opening, link, responder, |id, modes| NewSessionResponse::new(id).modes(modes))
    }

    fn load_session(
        self: &Arc<Self>,
        request: LoadSessionRequest,
        responder: Responder<LoadSessionResponse>,
        link: Link,
    ) -> Result<()> {
        let (resume, mcp_servers) =
            (Some(request.session_id.to_string()), input::servers(request.mcp_servers));
        let opening = Opening { cwd: request.cwd, resume, mcp_servers, editor: None };
        self.run_thread(opening, link, responder, |_, modes| LoadSessionResponse::new().modes(modes))
    }

    fn run_thread<T: agent_client_protocol::JsonRpcResponse>(
        self: &Arc<Self>,
        opening: Opening,
        link: Link,
        responder: Responder<T>,
        response: fn(SessionId, SessionModeState) -> T,
    ) -> Result<()> {
        let server = self.clone();
        tokio::spawn(async move {
            match server.open(opening, link).await {
                Ok((thread, handle)) => {
                    server.threads().insert(thread.id(), handle);
                    let _ = responder.respond(response(thread.id(), thread.modes()));
                    thread.run().await;
                }
                Err(error) => drop(responder.respond_with_error(error)),
            }
        });
        Ok(())
    }

    async fn open(&self, mut opening: Opening, link: Link) -> Result<(Thread, Handle)> {
        let loaded = opening.resume.clone().map(SessionId::new);
        // A session has one writer, so one that is loaded again is closed first.
        let earlier = loaded.as_ref().and_then(|id| self.threads().remove(id));
        if let Some(thread) = earlier {
            thread.close().await;
        }
        let client = self.client.get().cloned().unwrap_or_default();
        let buffers =
            Arc::new(Buffers { link: link.clone(), can: client.fs.clone(), session: OnceLock::new() });
        opening.editor = client.fs.read_text_file.then(|| buffers.clone() as _);
        let (thread, handle) =
            Thread::open(self.sessions.open(opening).map_err(refused)?, loaded, link, &client).await?;
        buffers.session.get_or_init(|| thread.id());
        Ok((thread, handle))
    }

    fn list_sessions(
        &self,
        request: ListSessionsRequest,
        responder: Responder<ListSessionsResponse>,
        _: Link,
    ) -> Result<()> {
        let cwd = request.cwd.map(|cwd| cwd.canonicalize().unwrap_or(cwd));
        responder.respond_with_result(self.sessions.list().map_err(refused).map(|stored| {
            let here =
                stored.into_iter().filter(|session| cwd.as_ref().is_none_or(|cwd| *cwd == session.cwd));
            ListSessionsResponse::new(
                here.map(|session| {
                    SessionInfo::new(session.id, session.cwd)
                        .title(session.title)
                        .updated_at(session.updated_at)
                })
                .collect(),
            )
        }))
    }

    fn close_session(
        &self,
        request: CloseSessionRequest,
        responder: Responder<CloseSessionResponse>,
        _: Link,
    ) -> Result<()> {
        let Some(thread) = self.threads().remove(&request.session_id) else {
            return responder.respond_with_error(unknown(&request.session_id));
        };
        tokio::spawn(async move {
            thread.close().await;
            responder.respond(CloseSessionResponse::new())
        });
        Ok(())
    }

    fn set_mode(
        &self,
        request: SetSessionModeRequest,
        responder: Responder<SetSessionModeResponse>,
        _: Link,
    ) -> Result<()> {
        match self.thread(&request.session_id) {
            Ok(thread) => thread.order(Order::SetMode(request.mode_id, responder)),
            Err(error) => responder.respond_with_error(error)?,
        }
        Ok(())
    }

    fn prompt(&self, request: PromptRequest, responder: Responder<PromptResponse>, _: Link) -> Result<()> {
        match self.thread(&request.session_id) {
            Ok(thread) => thread.order(Order::Prompt(input::prompt(request.prompt), responder)),
            Err(error) => responder.respond_with_error(error)?,
        }
        Ok(())
    }

    fn thread(&self, id: &SessionId) -> Result<Handle> {
        self.threads().get(id).filter(|thread| thread.is_open()).cloned().ok_or_else(|| unknown(id))
    }

    fn threads(&self) -> MutexGuard<'_, HashMap<SessionId, Handle>> {
        self.threads.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn unknown(id: &SessionId) -> Error {
    Error::new(ErrorCode::INVALID_PARAMS, format!("The session {id} is not open; load it first."))
}

fn refused(refusal: Refusal) -> Error {
    match refusal {
        Refusal::NotLoggedIn(message) => Error::new(ErrorCode::AUTH_REQUIRED, message),
        Refusal::Failed(message) => Error::new(ErrorCode::INTERNAL_ERROR, message),
    }
}
