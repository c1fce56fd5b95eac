//! The scripted server over HTTP: `/open` and `/sse` for anyone, and `/mcp` behind OAuth.

use std::{
    io::{self, BufReader},
    net::{TcpListener, TcpStream},
    sync::{Arc, Mutex, MutexGuard},
    thread,
    time::Duration,
};

use serde_json::{Value, json};

use super::Script;
use crate::http::{self, Incoming};

pub struct Remote {
    base: String,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    /// Only the newest tokens are good, so a refresh token serves once.
    generation: usize,
    expired: bool,
    refreshes: usize,
    stream: Option<TcpStream>,
}

impl Remote {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").expect("a loopback port");
        let base = format!("http://{}", listener.local_addr().expect("it is bound"));
        let remote = Self { base: base.clone(), state: Arc::default() };
        let shared = Arc::new(Self { base, state: remote.state.clone() });
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let shared = shared.clone();
                thread::spawn(move || while shared.serve(&stream).is_ok() {});
            }
        });
        remote
    }

    pub fn url(&self, path: &str) -> String {
        format!("{}{path}", self.base)
    }

    /// Refuses the access token from now on.
    pub fn expire(&self) {
        self.state().expired = true;
    }

    /// How many refreshes were tried.
    pub fn refreshes(&self) -> usize {
        self.state().refreshes
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("no thread panicked")
    }

    fn serve(&self, mut stream: &TcpStream) -> io::Result<()> {
        stream.set_nodelay(true)?;
        let request = http::read(&mut BufReader::new(stream))?;
        if (request.method.as_str(), request.path.as_str()) == ("GET", "/sse") {
            self.state().stream = Some(stream.try_clone()?);
            http::write_head(&mut stream, 200, "text/event-stream", &[])?;
            return http::write_chunk(&mut stream, b"event: endpoint\ndata: /messages?session=1\n\n");
        }
        let (status, header, body) = self.route(&request);
        let headers = Vec::from_iter(header.map(|(name, value)| (name.to_owned(), value)));
        http::write_head(&mut stream, status, "application/json", &headers)?;
        http::write_chunk(&mut stream, body.to_string().as_bytes())?;
        http::write_chunk(&mut stream, b"")
    }

    fn route(&self, request: &Incoming) -> (u16, Option<(&'static str, String)>, Value) {
        let (path, query) = request.path.split_once('?').unwrap_or((&request.path, ""));
        let (status, body) = match (request.method.as_str(), path) {
            (_, "/mcp") if !self.accepts(request) => {
                let challenge = format!("Bearer resource_metadata=\"{}\"", self.url("/resource"));
                return (401, Some(("www-authenticate", challenge)), json!({}));
            }
            (_, "/moved") => return (307, Some(("location", "/open".into())), json!({})),
            ("POST", "/mcp" | "/open") => answer(request).map_or((202, json!({})), |answer| (200, answer)),
            ("POST", "/messages") => {
                if let Some((answer, stream)) = answer(request).zip(self.state().stream.as_mut()) {
                    let _ =
                        http::write_chunk(stream, format!("event: message\ndata: {answer}\n\n").as_bytes());
                }
                (202, json!({}))
            }
            (_, "/resource") => {
                (200, json!({"resource": self.url("/mcp"), "authorization_servers": [self.base]}))
            }
            (_, "/.well-known/oauth-authorization-server") => (200, self.metadata()),
            (_, "/register") => (201, json!({"client_id": "client", "redirect_uris": []})),
            (_, "/authorize") => {
                let field =
                    |name| query.split('&').find_map(|pair| pair.strip_prefix(name)).unwrap_or_default();
                let back = field("redirect_uri=").replace("%3A", ":").replace("%2F", "/");
                return (
                    302,
                    Some(("location", format!("{back}?code=c&state={}", field("state=")))),
                    json!({}),
                );
            }
            (_, "/token") => self.token(&String::from_utf8_lossy(&request.body)),
            _ => (405, json!({})),
        };
        (status, None, body)
    }

    fn accepts(&self, request: &Incoming) -> bool {
        let state = self.state();
        !state.expired
            && request.headers.get("authorization") == Some(&format!("Bearer access-{}", state.generation))
    }

    fn metadata(&self) -> Value {
        json!({
            "issuer": self.base,
            "authorization_endpoint": self.url("/authorize"),
            "token_endpoint": self.url("/token"),
            "registration_endpoint": self.url("/register"),
            "response_types_supported": ["code"],
            "code_challenge_methods_supported": ["S256"],
        })
    }

    fn token(&self, form: &str) -> (u16, Value) {
        let is_refresh = form.contains("grant_type=refresh_token");
        if is_refresh {
            // Long enough for other clients to find the token expired too.
            thread::sleep(Duration::from_millis(300));
        }
        let mut state = self.state();
        state.refreshes += usize::from(is_refresh);
        if is_refresh && !form.contains(&format!("refresh-{}", state.generation)) {
            return (400, json!({"error": "invalid_grant"}));
        }
        (state.generation, state.expired) = (state.generation + 1, false);
        let [access, refresh] = ["access", "refresh"].map(|kind| format!("{kind}-{}", state.generation));
        (
            200,
            json!({"access_token": access, "refresh_token": refresh, "token_type": "Bearer", "expires_in": 3600}),
        )
    }
}

fn answer(request: &Incoming) -> Option<Value> {
    let mut answer = None;
    Script::default().answer(&serde_json::from_slice(&request.body).ok()?, &mut |message| {
        answer = Some(message);
        Value::Null
    });
    answer
}
