//! The editor's requests. Each is answered at once or handed to its session's task, so that a
//! cancel is never stuck behind a prompt.

use std::{
    collections::HashMap,
    path::Path,
    sync::{Arc, OnceLock},
};

use agent_client_protocol::{
    Agent, ByteStreams, Error, ErrorCode, JsonRpcResponse, Result, on_receive_notification,
    on_receive_request,
    schema::ProtocolVersion,
    v1::{Responder, schema::*},
};
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_util::compat::{TokioAsyncReadCompatExt, TokioAsyncWriteCompatExt};

use crate::{
    auth,
    buffers::Buffers,
    client::Client,
    input,
    sessions::{OpenRequest, Sessions},
    task::{Handle, Request, SessionTask, Start},
};

const SESSIONS_PER_PAGE: usize = 100;

struct Server {
    sessions: Box<dyn Sessions>,
    capabilities: OnceLock<ClientCapabilities>,
    tasks: Mutex<HashMap<SessionId, Handle>>,
}

/// The part that the requests for a new, a loaded and a resumed session have in common.
macro_rules! open_request {
    ($request:ident) => {
        OpenRequest {
            cwd: $request.cwd,
            directories: $request.additional_directories,
            resume: None,
            mcp_servers: input::servers($request.mcp_servers),
            editor: None,
        }
    };
}

/// Serves one editor until it closes `input`, and then closes every session.
pub async fn serve(
    sessions: impl Sessions,
    input: impl AsyncRead + Send + 'static,
    output: impl AsyncWrite + Send + 'static,
) -> Result<()> {
    let server = Arc::new(Server {
        sessions: Box::new(sessions),
        capabilities: OnceLock::new(),
        tasks: Mutex::default(),
    });
    macro_rules! agent {
        ($($request:ty => $method:ident,)*) => {
            Agent.v1().name("nur")$(.on_receive_request(
                async |request: $request, responder, client| server.$method(request, responder, client),
                on_receive_request!(),
            ))*
        };
    }
    let agent = agent! {
        InitializeRequest => initialize,
        AuthenticateRequest => authenticate,
        NewSessionRequest => new_session,
        LoadSessionRequest => load_session,
        ResumeSessionRequest => resume_session,
        ListSessionsRequest => list_sessions,
        CloseSessionRequest => close_session,
        SetSessionModeRequest => set_mode,
        SetSessionConfigOptionRequest => set_option,
        PromptRequest => prompt,
    };
    let cancel = async |notice: CancelNotification, _| {
        if let Ok(task) = server.task(&notice.session_id) {
            task.send(Request::Cancel).await;
        }
        Ok(())
    };
    let transport = ByteStreams::new(output.compat_write(), input.compat());
    let served =
        agent.on_receive_notification(cancel, on_receive_notification!()).connect_to(transport).await;
    let open = std::mem::take(&mut *server.tasks.lock());
    for task in open.into_values() {
        task.close().await;
    }
    served
}

impl Server {
    fn initialize(
        &self,
        request: InitializeRequest,
        responder: Responder<InitializeResponse>,
        _: Client,
    ) -> Result<()> {
        let can = self.capabilities.get_or_init(|| request.client_capabilities);
        let sessions = SessionCapabilities::new()
            .list(SessionListCapabilities::new())
            .resume(SessionResumeCapabilities::new())
            .close(SessionCloseCapabilities::new())
            .additional_directories(SessionAdditionalDirectoriesCapabilities::new());
        let capabilities = AgentCapabilities::new()
            .load_session(true)
            .prompt_capabilities(PromptCapabilities::new().image(true).embedded_context(true))
            .mcp_capabilities(McpCapabilities::new().http(true).sse(true))
            .session_capabilities(sessions);
        responder.respond(
            InitializeResponse::new(ProtocolVersion::V1)
                .agent_info(Implementation::new("nur", env!("CARGO_PKG_VERSION")))
                .agent_capabilities(capabilities)
                .auth_methods(vec![auth::method(can, self.sessions.login_command())]),
        )
    }

    /// Logging in happens in a terminal, and this finds out how it went.
    fn authenticate(
        &self,
        request: AuthenticateRequest,
        responder: Responder<AuthenticateResponse>,
        _: Client,
    ) -> Result<()> {
        if request.method_id.to_string() != auth::METHOD_ID {
            let message = format!(
                "There is no way to log in named `{}`; use `{}`.",
                request.method_id,
                auth::METHOD_ID
            );
            return responder.respond_with_error(invalid(message));
        }
        responder.respond_with_result(
            self.sessions.check_login().map(|()| AuthenticateResponse::new()).map_err(Error::from),
        )
    }

    fn new_session(
        self: &Arc<Self>,
        request: NewSessionRequest,
        responder: Responder<NewSessionResponse>,
        client: Client,
    ) -> Result<()> {
        self.spawn(Start::New, open_request!(request), client, responder, |task| {
            NewSessionResponse::new(task.id())
                .modes(task.pickers.mode_state())
                .config_options(task.pickers.options())
        })
    }

    fn load_session(
        self: &Arc<Self>,
        request: LoadSessionRequest,
        responder: Responder<LoadSessionResponse>,
        client: Client,
    ) -> Result<()> {
        self.spawn(Start::Load(request.session_id), open_request!(request), client, responder, |task| {
            LoadSessionResponse::new().modes(task.pickers.mode_state()).config_options(task.pickers.options())
        })
    }

    fn resume_session(
        self: &Arc<Self>,
        request: ResumeSessionRequest,
        responder: Responder<ResumeSessionResponse>,
        client: Client,
    ) -> Result<()> {
        self.spawn(Start::Resume(request.session_id), open_request!(request), client, responder, |task| {
            ResumeSessionResponse::new()
                .modes(task.pickers.mode_state())
                .config_options(task.pickers.options())
        })
    }

    fn spawn<T: JsonRpcResponse>(
        self: &Arc<Self>,
        start: Start,
        request: OpenRequest,
        client: Client,
        responder: Responder<T>,
        response: fn(&SessionTask) -> T,
    ) -> Result<()> {
        let server = self.clone();
        tokio::spawn(async move {
            match server.open(start, request, client).await {
                Ok(task) => {
                    let _ = responder.respond(response(&task));
                    task.run().await;
                }
                Err(error) => drop(responder.respond_with_error(error)),
            }
        });
        Ok(())
    }

    async fn open(&self, start: Start, mut request: OpenRequest, client: Client) -> Result<SessionTask> {
        for directory in request.directories.iter().chain([&request.cwd]) {
            check_absolute(directory)?;
            if !directory.is_dir() {
                return Err(invalid(format!("{} is not a directory.", directory.display())));
            }
        }
        // A session has one writer, so one that is loaded again is closed first.
        let earlier = start.id().and_then(|id| self.tasks.lock().remove(id));
        if let Some(task) = earlier {
            task.close().await;
        }
        let can = self.capabilities.get().cloned().unwrap_or_default();
        let buffers =
            Arc::new(Buffers { client: client.clone(), can: can.fs.clone(), session: OnceLock::new() });
        request.resume = start.id().map(SessionId::to_string);
        request.editor = can.fs.read_text_file.then(|| buffers.clone() as _);
        let (task, handle) = SessionTask::open(self.sessions.open(request)?, &start, client, &can).await?;
        buffers.session.get_or_init(|| task.id());
        self.tasks.lock().insert(task.id(), handle);
        Ok(task)
    }

    fn list_sessions(
        &self,
        request: ListSessionsRequest,
        responder: Responder<ListSessionsResponse>,
        _: Client,
    ) -> Result<()> {
        responder.respond_with_result(self.page_of_sessions(request))
    }

    /// A cursor is the id of a page's first session, so that new sessions shift no page.
    fn page_of_sessions(&self, request: ListSessionsRequest) -> Result<ListSessionsResponse> {
        let mut stored = self.sessions.list()?;
        if let Some(cwd) = request.cwd {
            check_absolute(&cwd)?;
            let cwd = cwd.canonicalize().unwrap_or(cwd);
            stored.retain(|session| session.cwd == cwd);
        }
        let first = match request.cursor {
            Some(cursor) => stored.iter().position(|session| session.id == cursor),
            None => Some(0),
        };
        let first =
            first.ok_or_else(|| invalid("That cursor is not valid; list the sessions again without one."))?;
        let next = stored.get(first + SESSIONS_PER_PAGE).map(|session| session.id.clone());
        let page = stored.into_iter().skip(first).take(SESSIONS_PER_PAGE);
        let page = page.map(|session| {
            SessionInfo::new(session.id, session.cwd).title(session.title).updated_at(session.updated_at)
        });
        Ok(ListSessionsResponse::new(page.collect()).next_cursor(next))
    }

    fn close_session(
        &self,
        request: CloseSessionRequest,
        responder: Responder<CloseSessionResponse>,
        _: Client,
    ) -> Result<()> {
        let Some(task) = self.tasks.lock().remove(&request.session_id) else {
            return responder.respond_with_error(not_open(&request.session_id));
        };
        tokio::spawn(async move {
            task.close().await;
            responder.respond(CloseSessionResponse::new())
        });
        Ok(())
    }

    fn set_mode(
        &self,
        request: SetSessionModeRequest,
        responder: Responder<SetSessionModeResponse>,
        _: Client,
    ) -> Result<()> {
        self.forward(&request.session_id, responder, |responder| Request::SetMode(request.mode_id, responder))
    }

    fn set_option(
        &self,
        request: SetSessionConfigOptionRequest,
        responder: Responder<SetSessionConfigOptionResponse>,
        _: Client,
    ) -> Result<()> {
        self.forward(&request.session_id.clone(), responder, |responder| {
            Request::SetOption(request, responder)
        })
    }

    fn prompt(&self, request: PromptRequest, responder: Responder<PromptResponse>, _: Client) -> Result<()> {
        self.forward(&request.session_id, responder, |responder| {
            Request::Prompt(input::prompt(request.prompt), responder)
        })
    }

    fn forward<T: JsonRpcResponse>(
        &self,
        id: &SessionId,
        responder: Responder<T>,
        request: impl FnOnce(Responder<T>) -> Request,
    ) -> Result<()> {
        match self.task(id).and_then(|task| task.reserve()) {
            Ok(place) => _ = place.send(request(responder)),
            Err(error) => responder.respond_with_error(error)?,
        }
        Ok(())
    }

    fn task(&self, id: &SessionId) -> Result<Handle> {
        self.tasks.lock().get(id).filter(|task| task.is_open()).cloned().ok_or_else(|| not_open(id))
    }
}

fn check_absolute(path: &Path) -> Result<()> {
    if path.is_absolute() {
        Ok(())
    } else {
        Err(invalid(format!("{} is not an absolute path.", path.display())))
    }
}

fn not_open(id: &SessionId) -> Error {
    invalid(format!("The session {id} is not open; load it first."))
}

fn invalid(message: impl Into<String>) -> Error {
    Error::new(ErrorCode::INVALID_PARAMS, message)
}
