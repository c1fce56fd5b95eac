//! The editor's end of `nur acp`, as bare JSON-RPC.

use std::{
    io::{BufRead, BufReader, Write},
    process::{Child, ChildStdin, Stdio},
    sync::mpsc::{self, Receiver},
    thread,
};

use serde_json::{Value, json};

use crate::{Context, process::PATIENCE};

/// Dropping it closes nur's input and waits for it to end.
pub struct Editor {
    /// The `update` of every `session/update` so far.
    pub updates: Vec<Value>,
    child: Child,
    input: Option<ChildStdin>,
    messages: Receiver<String>,
    requests: u64,
}

impl Context {
    /// Starts `nur acp` with these further arguments, and initializes it.
    pub fn editor(&self, args: &[&str], capabilities: Value) -> Editor {
        let mut command = self.command(&["acp"]);
        let mut child =
            command.args(args).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().expect("nur starts");
        let output = BufReader::new(child.stdout.take().expect("it is piped"));
        let (sender, messages) = mpsc::channel();
        thread::spawn(move || output.lines().map_while(Result::ok).try_for_each(|line| sender.send(line)));
        let mut editor =
            Editor { updates: Vec::new(), input: child.stdin.take(), child, messages, requests: 0 };
        editor.call("initialize", json!({"protocolVersion": 1, "clientCapabilities": capabilities}));
        editor
    }
}

impl Editor {
    /// Sends a request, and returns the next message that is not an update.
    #[track_caller]
    pub fn call(&mut self, method: &str, params: Value) -> Value {
        self.request(method, params);
        self.receive()
    }

    pub fn request(&mut self, method: &str, params: Value) {
        self.requests += 1;
        self.send(json!({"id": self.requests, "method": method, "params": params}));
    }

    /// Answers one of nur's requests, and returns the next message that is not an update.
    #[track_caller]
    pub fn answer(&mut self, request: &Value, result: Value) -> Value {
        self.send(json!({"id": request["id"], "result": result}));
        self.receive()
    }

    pub fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        self.input
            .as_ref()
            .expect("it is open")
            .write_all(format!("{message}\n").as_bytes())
            .expect("nur is reading");
    }

    #[track_caller]
    pub fn receive(&mut self) -> Value {
        loop {
            let line = self.messages.recv_timeout(PATIENCE).expect("a message from nur");
            let mut message: Value = serde_json::from_str(&line).expect("nur writes only JSON");
            match message["method"].as_str() {
                Some("session/update") => self.updates.push(message["params"]["update"].take()),
                Some("$/cancel_request") => {}
                _ => return message,
            }
        }
    }

    /// Opens a session in the project, and returns its id.
    #[track_caller]
    pub fn new_session(&mut self, test: &Context) -> Value {
        let response = self.call("session/new", json!({"cwd": test.project, "mcpServers": []}));
        assert!(response["result"]["sessionId"].is_string(), "{response}");
        response["result"]["sessionId"].clone()
    }

    #[track_caller]
    pub fn prompt(&mut self, session: &Value, text: &str) -> Value {
        self.call("session/prompt", json!({"sessionId": session, "prompt": [{"type": "text", "text": text}]}))
    }

    /// The updates of one kind, such as `tool_call`.
    pub fn updates_of(&self, kind: &str) -> Vec<&Value> {
        self.updates.iter().filter(|update| update["sessionUpdate"] == kind).collect()
    }

    /// All that the agent has said.
    pub fn said(&self) -> String {
        self.updates_of("agent_message_chunk")
            .iter()
            .filter_map(|chunk| chunk["content"]["text"].as_str())
            .collect()
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        self.input = None;
        while self.messages.recv_timeout(PATIENCE).is_ok() {}
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
