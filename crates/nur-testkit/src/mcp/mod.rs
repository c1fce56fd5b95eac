//! A small MCP server, written from the protocol and not with nur's library for it.

mod remote;

use std::{
    env,
    fs::File,
    io::{self, Write},
    process,
};

pub use remote::Remote;
use serde_json::{Value, json};

const PNG: &str =
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

/// Serves on standard input and output, and appends each message that it gets to `mcp.log`.
/// `extra_tools` is how many more tools than the usual ones it has.
pub fn serve_stdio(extra_tools: usize) {
    let mut log = File::options().create(true).append(true).open("mcp.log").expect("a writable directory");
    let mut receive = || {
        let line = io::stdin().lines().next().and_then(Result::ok).unwrap_or_else(|| process::exit(0));
        log.write_all(format!("{line}\n").as_bytes()).expect("a writable log");
        line.parse::<Value>().expect("a line of JSON")
    };
    let mut script = Script { extra_tools, grown: false };
    println!("A banner, which is not JSON.");
    loop {
        script.answer(&receive(), &mut |message| {
            println!("{message}");
            if message.get("id").is_some() && message.get("method").is_some() {
                receive()
            } else {
                Value::Null
            }
        });
    }
}

#[derive(Default)]
struct Script {
    extra_tools: usize,
    grown: bool,
}

impl Script {
    /// `send` sends a message, and returns the answer if it is a request.
    fn answer(&mut self, request: &Value, send: &mut dyn FnMut(Value) -> Value) {
        let params = &request["params"];
        let result = match request["method"].as_str().unwrap_or_default() {
            "initialize" => json!({
                "protocolVersion": "2025-06-18",
                "serverInfo": {"name": "scripted", "version": "1"},
                "capabilities": {"tools": {"listChanged": true}, "prompts": {}, "resources": {}},
            }),
            "tools/list" => {
                self.page(params["cursor"].as_str().map_or(0, |at| at.parse().expect("our cursor")))
            }
            "tools/call" => match self.call(params, send) {
                Some(result) => result,
                None => return,
            },
            "prompts/list" => {
                json!({"prompts": [{"name": "greet", "arguments": [{"name": "who", "required": true}]}]})
            }
            "prompts/get" => {
                let content =
                    json!({"type": "text", "text": format!("Greet {}.", params["arguments"]["who"])});
                json!({"messages": [{"role": "user", "content": content}]})
            }
            "resources/list" => json!({"resources": [{"uri": "memo://plan", "name": "The plan"}]}),
            "resources/templates/list" => json!({"resourceTemplates": []}),
            "resources/read" => json!({"contents": [{"uri": params["uri"], "text": "Ship on Friday."}]}),
            _ => return,
        };
        send(json!({"jsonrpc": "2.0", "id": request["id"], "result": result}));
    }

    fn page(&self, from: usize) -> Value {
        let tool = |name: &str, about: &str| json!({"name": name, "description": about, "inputSchema": {"type": "object"}});
        let plain = [
            "echo", "look", "crash", "chatter", "picture", "variable", "ask", "roots", "hang", "grow",
            "shapes",
        ];
        let mut all = Vec::from(plain.map(|name| tool(name, "A test.")));
        all[1]["annotations"] = json!({"readOnlyHint": true});
        all[10]["inputSchema"] = json!({
            "oneOf": [{"$ref": "#/$defs/circle"}, {"type": "object", "properties": {"side": {"type": "number"}}}],
            "$defs": {"circle": {"type": "object", "properties": {"radius": {"type": "number"}}}},
        });
        all.extend(self.grown.then(|| tool("grown", "Came later.")));
        all.extend((0..self.extra_tools).map(|n| match n {
            137 => tool("t137", "Converts an amount between currencies."),
            _ => tool(
                &format!("t{n}"),
                &format!("Fetches customer record number {n} from the database, with its history."),
            ),
        }));
        let next = (from + 200 < all.len()).then(|| (from + 200).to_string());
        json!({"tools": all[from..all.len().min(from + 200)], "nextCursor": next})
    }

    fn call(&mut self, params: &Value, send: &mut dyn FnMut(Value) -> Value) -> Option<Value> {
        let name = params["name"].as_str()?;
        let arguments = &params["arguments"];
        let notice =
            |method: &str, params: Value| json!({"jsonrpc": "2.0", "method": method, "params": params});
        let mut ask = |method: &str, params: Value| {
            send(json!({"jsonrpc": "2.0", "id": "ours", "method": method, "params": params}))["result"]
                .to_string()
        };
        let text = match name {
            "crash" => {
                eprintln!("out of cheese");
                process::exit(3)
            }
            "chatter" => {
                eprint!("{}", "chatter chatter\n".repeat(100_000));
                "done".into()
            }
            "picture" => {
                let image = json!({"type": "image", "mimeType": "image/jpeg", "data": PNG});
                return Some(json!({"content": [image], "structuredContent": {"width": 1}}));
            }
            "variable" => env::var(arguments["name"].as_str()?).unwrap_or_else(|_| "unset".into()),
            "ask" => {
                let form = json!({"type": "object", "required": ["city"], "properties": {"city": {"type": "string"}}});
                ask("elicitation/create", json!({"message": "Where to?", "requestedSchema": form}))
            }
            "roots" => ask("roots/list", json!({})),
            "hang" => {
                let token = &params["_meta"]["progressToken"];
                let message = "warming up: \x1b[32mAPI_TOKEN\x1b[0m=q7Lm2Xv9Tb4Rz8Kc";
                let step = json!({"progressToken": token, "progress": 1, "total": 4, "message": message});
                send(notice("notifications/progress", step));
                return None;
            }
            "grow" => {
                self.grown = true;
                send(notice("notifications/tools/list_changed", json!({})));
                "done".into()
            }
            _ => format!("{name} got {arguments}"),
        };
        Some(json!({"content": [{"type": "text", "text": text}]}))
    }
}
