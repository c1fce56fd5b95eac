//! Both ends of the bridge in the test's hands: the editor's JSON-RPC, and the session's events.

use std::time::Duration;

use nur_acp::{LoginCommand, OpenRequest, SessionError, Sessions, StoredSession};
use nur_model::Choice;
use nur_protocol::{Connection, Event, Mode, Op, SessionEnd, SessionInfo, Status};
use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream, Lines, duplex},
    sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel},
    time::timeout,
};

pub(crate) const STORED: usize = 150;
const TIMEOUT: Duration = Duration::from_secs(30);

struct Scripted(UnboundedSender<SessionEnd>);

impl Sessions for Scripted {
    fn open(&self, request: OpenRequest) -> Result<Connection, SessionError> {
        if request.resume.is_some_and(|id| id != "s") {
            return Err(SessionError::NotFound("No such session.".into()));
        }
        let (view, session) = Connection::pair();
        self.0.send(session).unwrap();
        Ok(view)
    }

    fn list(&self) -> Result<Vec<StoredSession>, SessionError> {
        let stored = |n| StoredSession {
            id: format!("s{n}"),
            cwd: "/".into(),
            title: String::new(),
            updated_at: String::new(),
        };
        Ok((0..STORED).map(stored).collect())
    }

    fn check_login(&self) -> Result<(), SessionError> {
        Err(SessionError::NotLoggedIn("Log in.".into()))
    }

    fn login_command(&self) -> LoginCommand {
        LoginCommand { program: "/bin/agent".into(), arguments: vec!["--login".into()] }
    }
}

pub(crate) struct Editor {
    pub(crate) updates: Vec<Value>,
    input: DuplexStream,
    output: Lines<BufReader<DuplexStream>>,
    opened: UnboundedReceiver<SessionEnd>,
}

pub(crate) fn status() -> Status {
    Status { model: "small".into(), effort: "low".into(), ..Status::default() }
}

impl Editor {
    pub(crate) async fn start() -> Self {
        let mut editor = Self::connect();
        editor.call("initialize", json!({"protocolVersion": 1})).await;
        editor
    }

    pub(crate) fn connect() -> Self {
        let (input, agent_input) = duplex(1 << 20);
        let (agent_output, output) = duplex(1 << 20);
        let (sessions, opened) = unbounded_channel();
        tokio::spawn(nur_acp::serve(Scripted(sessions), agent_input, agent_output));
        Self { updates: Vec::new(), input, output: BufReader::new(output).lines(), opened }
    }

    pub(crate) async fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        self.input.write_all(format!("{message}\n").as_bytes()).await.unwrap();
    }

    pub(crate) async fn request(&mut self, method: &str, params: Value) {
        self.send(json!({"id": method, "method": method, "params": params})).await;
    }

    /// The next message that is not an update.
    pub(crate) async fn receive(&mut self) -> Value {
        loop {
            let line = timeout(TIMEOUT, self.output.next_line()).await.expect("a message");
            let mut message: Value = serde_json::from_str(&line.unwrap().unwrap()).unwrap();
            if message["method"] != "session/update" {
                return message;
            }
            self.updates.push(message["params"]["update"].take());
        }
    }

    pub(crate) async fn call(&mut self, method: &str, params: Value) -> Value {
        self.request(method, params).await;
        self.receive().await
    }

    /// Opens the session `s`, which says `early` before it is ready. Gives the response's result too.
    pub(crate) async fn open(&mut self, method: &str, early: Vec<Event>) -> (SessionEnd, Value) {
        self.request(method, json!({"sessionId": "s", "cwd": "/", "mcpServers": []})).await;
        let mut session = timeout(TIMEOUT, self.opened.recv()).await.expect("a session").unwrap();
        let info = SessionInfo {
            session_id: "s".into(),
            modes: vec![Mode::Manual, Mode::Auto],
            efforts: vec!["low".into(), "high".into()],
            ..SessionInfo::default()
        };
        let models = Event::Models { models: vec![Choice::new("small", ""), Choice::new("large", "dear")] };
        for event in [vec![Event::Session(info), Event::Status(status())], early, vec![Event::Ready]].concat()
        {
            session.events.send(event).unwrap();
        }
        assert_eq!(session.ops.recv().await, Some(Op::ListModels));
        session.events.send(models).unwrap();
        (session, self.receive().await["result"].take())
    }

    /// Starts a turn, in which the session says `events`.
    pub(crate) async fn prompt(&mut self, session: &mut SessionEnd, events: Vec<Event>) {
        self.request("session/prompt", json!({"sessionId": "s", "prompt": [{"type": "text", "text": "go"}]}))
            .await;
        assert!(matches!(session.ops.recv().await, Some(Op::Submit(_))));
        for event in events {
            session.events.send(event).unwrap();
        }
    }

    /// One field of each update that has it, by its JSON pointer.
    pub(crate) fn seen(&self, pointer: &str) -> Vec<&str> {
        self.updates.iter().filter_map(|update| update.pointer(pointer)?.as_str()).collect()
    }
}
