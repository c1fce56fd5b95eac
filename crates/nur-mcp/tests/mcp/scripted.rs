//! A server whose answers a test writes. The child process only relays its standard streams, through
//! two named pipes, to a thread of the test.

use std::{
    fs::File,
    io::{BufRead, BufReader, Write},
    path::{Path, PathBuf},
    sync::Arc,
    thread,
    time::Duration,
};

use nur_mcp::{Options, Server, ToolFilter, Transport, tool_name};
use nur_model::{Content, Tool, ToolContext};
use nur_process::{Command, Environment, Supervisor};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tempfile::TempDir;

/// A restarted child waits its turn, or its first request could reach the reader of the run before.
const RELAY: &str = "until mkdir busy 2>/dev/null; do sleep 0.02; done; cat < answers & exec cat > requests";

/// What the server does about a request.
pub(crate) enum Answer {
    Result(Value),
    /// What a server with one tool, `echo`, would do.
    Usual,
    /// Sends a notification, and then the result.
    Notify(&'static str, Value),
    /// Writes this line until the client stops reading, and reads nothing itself.
    Flood(&'static str),
    Silence,
    HangUp,
}

pub(crate) struct Scripted {
    pub(crate) options: Options,
    pub(crate) received: Arc<Mutex<Vec<Value>>>,
    pub(crate) directory: TempDir,
}

impl Scripted {
    /// `script` is given each request's method and parameters.
    pub(crate) fn new(mut script: impl FnMut(&str, &Value) -> Answer + Send + 'static) -> Self {
        let directory = tempfile::tempdir().unwrap();
        let path = PathBuf::from(directory.path());
        let made =
            std::process::Command::new("mkfifo").args(["requests", "answers"]).current_dir(&path).status();
        assert!(made.unwrap().success());
        let received = Arc::new(Mutex::new(Vec::new()));
        let options = options(&path, RELAY);
        let log = received.clone();
        thread::spawn(move || while serve(&path, &log, &mut script).is_some() {});
        Self { options, received, directory }
    }
}

pub(crate) fn options(directory: &Path, shell_line: &str) -> Options {
    let environment = Environment::from_iter([("PATH", "/usr/bin:/bin")]);
    let command = Command::new("sh", directory, &environment).args(["-c", shell_line]);
    Options {
        name: "demo".into(),
        transport: Transport::Stdio { supervisor: Supervisor::default(), command },
        roots: vec!["/project".into()],
        tools: ToolFilter::default(),
        startup_timeout: Duration::from_secs(60),
        tool_timeout: Duration::from_secs(60),
    }
}

/// Serves one run of the child. `None` once the test's directory is gone.
fn serve(
    path: &Path,
    log: &Mutex<Vec<Value>>,
    script: &mut impl FnMut(&str, &Value) -> Answer,
) -> Option<()> {
    let mut requests = BufReader::new(File::open(path.join("requests")).ok()?).lines().map_while(Result::ok);
    let mut answers = File::options().write(true).open(path.join("answers")).ok()?;
    for line in requests.by_ref() {
        let request: Value = line.parse().unwrap();
        log.lock().push(request.clone());
        let Some(method) = request["method"].as_str().filter(|_| request.get("id").is_some()) else {
            continue;
        };
        let mut reply = match script(method, &request["params"]) {
            Answer::Result(result) => json!({ "result": result }),
            Answer::Usual => usual(method, &request["params"]),
            Answer::Notify(method, result) => {
                writeln!(answers, "{}", json!({"jsonrpc": "2.0", "method": method})).ok();
                json!({ "result": result })
            }
            Answer::Flood(line) => {
                let lines = line.repeat(1000);
                while answers.write_all(lines.as_bytes()).is_ok() {}
                break;
            }
            Answer::Silence => continue,
            Answer::HangUp => break,
        };
        reply["jsonrpc"] = "2.0".into();
        reply["id"] = request["id"].clone();
        writeln!(answers, "{reply}").ok();
    }
    drop(answers);
    // The next run must not be served before this one's relay has ended.
    requests.count();
    std::fs::remove_dir(path.join("busy")).ok()
}

fn usual(method: &str, parameters: &Value) -> Value {
    match method {
        "initialize" => json!({ "result": handshake(json!({"tools": {}})) }),
        "tools/list" => json!({"result": {"tools": [tool("echo")]}}),
        "tools/call" => json!({ "result": text(&parameters["arguments"].to_string()) }),
        _ => json!({"error": {"code": -32601, "message": "no such method"}}),
    }
}

pub(crate) fn handshake(capabilities: Value) -> Value {
    let about = json!({"name": "scripted", "version": "1"});
    json!({"protocolVersion": "2025-06-18", "capabilities": capabilities, "serverInfo": about})
}

pub(crate) fn tool(name: &str) -> Value {
    json!({"name": name, "description": "A tool.", "inputSchema": {"type": "object"}})
}

pub(crate) fn text(text: &str) -> Value {
    json!({"content": [{"type": "text", "text": text}]})
}

pub(crate) async fn started(options: Options) -> Server {
    let server = Server::start(options, ());
    assert_eq!(server.settled().await.last_error, None);
    server
}

pub(crate) fn tool_names(server: &Server) -> Vec<String> {
    server.tools().iter().map(|tool| tool.name()).collect()
}

/// What the model is told of a call to the server's tool `name`.
pub(crate) async fn call(server: &Server, name: &str, arguments: Value) -> String {
    let tools = server.tools();
    run(tools.iter().find(|tool| tool.name() == tool_name("demo", name)).unwrap(), arguments).await
}

pub(crate) async fn run(tool: &impl Tool, arguments: Value) -> String {
    match tool.run(arguments, ToolContext::default()).await {
        Ok(output) => Content::join_text(&output.content),
        Err(error) => format!("error: {error}"),
    }
}
