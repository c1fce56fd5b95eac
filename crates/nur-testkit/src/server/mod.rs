mod frames;
mod websocket;

use std::{
    collections::{BTreeMap, HashMap, HashSet, VecDeque},
    io::{self, BufReader, BufWriter, Write},
    net::{Shutdown, SocketAddr, TcpListener, TcpStream},
    sync::Arc,
    thread,
    time::Instant,
};

use flate2::read::GzDecoder;
use parking_lot::Mutex;
use serde_json::{Value, json};

pub use self::frames::Deflating;
use crate::{
    hosts::Host,
    http::{self, Incoming},
    process::wait_until,
    render::{Rendered, render, signature},
    reply::{Ending, Reply},
    request::{Request, Wire},
    strict,
};

type Script = Arc<dyn Fn(&Request) -> Reply + Send + Sync>;
type Route = Arc<dyn Fn(&BTreeMap<String, String>, &[u8]) -> Reply + Send + Sync>;

/// A scripted model on a loopback port. The path of a request picks its wire.
pub struct Server {
    address: SocketAddr,
    state: Shared,
}

type Shared = Arc<Mutex<State>>;

#[derive(Default)]
struct State {
    script: Option<Script>,
    routes: HashMap<String, Route>,
    requests: Vec<Request>,
    rejections: Vec<String>,
    signed: HashSet<String>,
    lenient: bool,
    host: Option<Host>,
    port: u16,
    connections: usize,
    takes_websockets: bool,
    deflating: Deflating,
    sockets: Vec<TcpStream>,
    /// How often it has forgotten its responses.
    losses: usize,
    stopped: bool,
}

impl Server {
    /// Until it is given a script, it answers `ok` to everything.
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").expect("a free loopback port");
        let server = Self { address: listener.local_addr().expect("a bound port"), state: Shared::default() };
        server.state.lock().port = server.port();
        server.serve("/v1/models", json!({ "data": [{ "id": "mock" }, { "id": "mock-large" }] }));
        let state = server.state.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten().take_while(|_| !state.lock().stopped) {
                state.lock().connections += 1;
                let state = state.clone();
                thread::spawn(move || converse(&stream, &state));
            }
        });
        server
    }

    /// The base URL, which ends in `/v1`.
    pub fn url(&self) -> String {
        format!("http://{}/v1", self.address)
    }

    pub fn port(&self) -> u16 {
        self.address.port()
    }

    /// Answers with these replies in order, and after them with an error. Replaces the last script.
    pub fn script(&self, replies: impl IntoIterator<Item = Reply>) {
        let replies = Mutex::new(VecDeque::from_iter(replies));
        self.respond(move |_| {
            let next = replies.lock().pop_front();
            next.unwrap_or_else(|| Reply::error(400, "the script has no more replies"))
        });
    }

    /// Answers with what the function returns. It may block without holding up other requests.
    pub fn respond(&self, script: impl Fn(&Request) -> Reply + Send + Sync + 'static) {
        self.state.lock().script = Some(Arc::new(script));
    }

    /// Serves a document at a path such as `/v1/models`.
    pub fn serve(&self, path: &str, document: Value) {
        self.route(path, move |_, _| Reply::json(200, document.clone()));
    }

    /// Answers at a path with the raw reply that the function makes of a request's headers and body.
    pub fn route(
        &self,
        path: &str,
        answer: impl Fn(&BTreeMap<String, String>, &[u8]) -> Reply + Send + Sync + 'static,
    ) {
        self.state.lock().routes.insert(path.into(), Arc::new(answer));
    }

    /// Stops checking requests, for a script that plays a server with other rules.
    pub fn lenient(&self) {
        self.state.lock().lenient = true;
    }

    /// Holds requests to one host's own rules too.
    pub fn play(&self, host: Host) {
        self.state.lock().host = Some(host);
    }

    /// Takes upgrades to the Responses API's WebSocket mode, which it otherwise refuses.
    pub fn take_websockets(&self) {
        self.state.lock().takes_websockets = true;
    }

    pub fn deflate(&self, deflating: Deflating) {
        self.state.lock().deflating = deflating;
    }

    /// Drops every WebSocket without a word.
    pub fn drop_websockets(&self) {
        for socket in &self.state.lock().sockets {
            drop(socket.shutdown(Shutdown::Both));
        }
    }

    /// Keeps its WebSockets, and forgets their responses.
    pub fn lose_responses(&self) {
        self.state.lock().losses += 1;
    }

    /// How many connections of any kind it has had.
    pub fn connections(&self) -> usize {
        self.state.lock().connections
    }

    pub fn requests(&self) -> Vec<Request> {
        self.state.lock().requests.clone()
    }

    #[track_caller]
    pub fn last_request(&self) -> Request {
        self.state.lock().requests.last().cloned().expect("no request has arrived")
    }

    /// Waits until this many requests have arrived in all.
    #[track_caller]
    pub fn wait_for_requests(&self, count: usize) -> Vec<Request> {
        wait_until(&format!("{count} requests"), || self.state.lock().requests.len() >= count);
        self.requests()
    }

    /// Why each refused request was refused. Those taken here do not fail the test.
    pub fn take_rejections(&self) -> Vec<String> {
        std::mem::take(&mut self.state.lock().rejections)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.state.lock().stopped = true;
        // Wakes the listener, so that it sees the flag.
        drop(TcpStream::connect(self.address));
        let rejections = self.take_rejections();
        assert!(thread::panicking() || rejections.is_empty(), "a vendor would refuse: {rejections:#?}");
    }
}

fn converse(stream: &TcpStream, state: &Shared) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let mut reader = BufReader::new(stream);
    loop {
        let incoming = http::read(&mut reader)?;
        let path = incoming.path.split('?').next().unwrap_or_default();
        let wire = match (incoming.method.as_str(), path.rsplit('/').next()) {
            ("POST", Some("responses")) => Wire::Responses,
            ("POST", Some("completions")) => Wire::Chat,
            ("POST", Some("messages")) => Wire::Messages,
            ("POST", Some(last)) if last.ends_with("awPredict") => Wire::Messages,
            ("GET", Some("responses")) if state.lock().takes_websockets => {
                return websocket::converse(stream, state, &incoming);
            }
            ("HEAD", _) => {
                http::write_head(&mut { stream }, 404, "text/plain", &[])?;
                continue;
            }
            _ => {
                let route = state.lock().routes.get(path).cloned();
                let reply =
                    route.map_or(Reply::raw(404, ""), |route| route(&incoming.headers, &incoming.body));
                send_raw(stream, &reply)?;
                continue;
            }
        };
        answer(stream, state, wire, incoming)?;
    }
}

fn answer(stream: &TcpStream, state: &Shared, wire: Wire, incoming: Incoming) -> io::Result<()> {
    let arrived = Instant::now();
    let raw = if incoming.headers.get("content-encoding").is_some_and(|encoding| encoding == "gzip") {
        io::read_to_string(GzDecoder::new(&incoming.body[..]))?
    } else {
        String::from_utf8(incoming.body).map_err(io::Error::other)?
    };
    let path = incoming.path.split('?').next().unwrap_or_default().into();
    let mut request =
        Request { wire, index: 0, headers: incoming.headers, path, raw: raw.into(), frame: None, arrived };
    let body = request.body();
    let mut reply = choose_reply(state, &mut request, &body);
    thread::sleep(reply.delay);
    if reply.raw.is_some() {
        return send_raw(stream, &reply);
    }
    let rendered = rendered(state, &request, &body, &mut reply);
    if body["stream"] != true {
        return send(stream, &reply, 200, "application/json", [rendered.whole.to_string()]);
    }
    let whole = reply.ending == Ending::Whole;
    let events = rendered.events.iter().chain(rendered.closing.iter().filter(|_| whole));
    let frames = events.map(|event| match event["type"].as_str() {
        Some(kind) => format!("event: {kind}\ndata: {event}\n\n"),
        None => format!("data: {event}\n\n"),
    });
    let done = (whole && wire == Wire::Chat).then(|| "data: [DONE]\n\n".to_owned());
    send(stream, &reply, 200, "text/event-stream", frames.chain(done))
}

/// Gives a scripted reply its ids, usage and signature.
fn rendered(state: &Shared, request: &Request, body: &Value, reply: &mut Reply) -> Rendered {
    let model = body["model"].as_str().map_or_else(|| request.model(), String::from);
    let id = format!("{}_{}", state.lock().port, request.index);
    state.lock().signed.insert(signature(request.wire, &model, &reply.reasoning));
    reply.usage.get_or_insert((request.raw.len() as u64 / 4, 10));
    for (number, call) in reply.calls.iter_mut().enumerate() {
        call.id = format!("call_{}_{number}", request.index);
    }
    render(request.wire, reply, &model, &id)
}

/// Records the request, and asks the script unless a vendor would refuse it.
fn choose_reply(state: &Shared, request: &mut Request, body: &Value) -> Reply {
    let mut state = state.lock();
    request.index = state.requests.len();
    state.requests.push(request.clone());
    let of_host = || state.host.map_or(Ok(()), |host| host.check(request, body));
    if !state.lenient
        && let Err(reason) = strict::check(request, body, &state.signed).and_then(|()| of_host())
    {
        state.rejections.push(format!("request {}: {reason}", request.index));
        return Reply::error(400, &reason);
    }
    let script = state.script.clone();
    drop(state);
    script.map_or_else(|| Reply::text("ok"), |script| script(request))
}

fn send_raw(stream: &TcpStream, reply: &Reply) -> io::Result<()> {
    let Some((status, body)) = &reply.raw else { return Ok(()) };
    let is_stream = *status == 200 && !body.starts_with(b"{");
    let content_type = if is_stream { "text/event-stream" } else { "application/json" };
    // One event to a chunk, as servers send them.
    let mut last = 0;
    let events = body.split_inclusive(|byte| [std::mem::replace(&mut last, *byte), *byte] == *b"\n\n");
    send(stream, reply, *status, content_type, events)
}

fn send(
    mut stream: &TcpStream,
    reply: &Reply,
    status: u16,
    content_type: &str,
    chunks: impl IntoIterator<Item: AsRef<[u8]>>,
) -> io::Result<()> {
    let mut out = BufWriter::new(stream);
    http::write_head(&mut out, status, content_type, &reply.headers)?;
    for chunk in chunks.into_iter().filter(|chunk| !chunk.as_ref().is_empty()) {
        http::write_chunk(&mut out, chunk.as_ref())?;
        if !reply.pace.is_zero() {
            out.flush()?;
            thread::sleep(reply.pace);
        }
    }
    if reply.ending == Ending::Stall {
        out.flush()?;
        return io::copy(&mut stream, &mut io::sink()).map(drop);
    }
    http::write_chunk(&mut out, b"")?;
    out.flush()
}
