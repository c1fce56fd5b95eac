//! An MCP server, as settings describe it.

use std::{collections::BTreeMap, path::PathBuf, time::Duration};

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::{
    Origin,
    schema::{Field, FromItem, Item, Record, Shape},
};

#[derive(Clone, Debug, PartialEq)]
pub struct McpServer {
    /// `None` for a server that is turned off.
    pub transport: Option<McpTransport>,
    /// Whether the first request waits for it.
    pub required: bool,
    pub startup_timeout: Duration,
    pub tool_timeout: Duration,
    pub origin: Origin,
}

#[derive(Clone, Debug, PartialEq)]
pub enum McpTransport {
    Stdio { command: String, args: Vec<String>, env: BTreeMap<String, String>, cwd: Option<PathBuf> },
    Http { url: String, headers: BTreeMap<String, String> },
}

const SECONDS: Shape = Shape::Number(0.001, 86_400.0);
const TYPES: Shape = Shape::Choice(&[&["stdio"], &["http", "streamable-http"], &["sse"]]);

impl McpServer {
    pub(crate) const SHAPE: Shape = Shape::Record(&Record {
        fields: &[
            Field::new("command", Shape::Template, "The program of a local server."),
            Field::new("args", Shape::List(&Shape::Template), "Its arguments."),
            Field::new("env", Shape::Map(&Shape::Template), "Variables to add to its environment."),
            Field::new("cwd", Shape::Path, "Its working directory."),
            Field::new("url", Shape::Url, "The address of a remote server."),
            Field::new("headers", Shape::Map(&Shape::Template), "Headers for each request to it."),
            Field::new("type", TYPES, "Not needed: the transport is found by trying.").or(&["transport"]),
            Field::new("enabled", Shape::Bool, "Unset, it is `true`."),
            Field::new("required", Shape::Bool, "Makes the first request wait for the server."),
            Field::new("startup_timeout_sec", SECONDS, "How long it may take to start. Unset, 10."),
            Field::new("tool_timeout_sec", SECONDS, "How long a call may take. Unset, 120."),
        ],
        guard: false,
        verify,
    });
}

fn verify(server: &mut Map<String, Value>) -> Result<(), String> {
    match (server.contains_key("command"), server.contains_key("url")) {
        (true, true) => Err("takes either `command` or `url`, not both".into()),
        (false, false) if server.get("enabled") != Some(&Value::Bool(false)) => {
            Err("needs either `command` or `url`".into())
        }
        _ => Ok(()),
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Written {
    command: Option<String>,
    args: Vec<String>,
    env: BTreeMap<String, String>,
    cwd: Option<PathBuf>,
    url: String,
    headers: BTreeMap<String, String>,
    enabled: Option<bool>,
    required: bool,
    startup_timeout_sec: Option<f64>,
    tool_timeout_sec: Option<f64>,
}

impl FromItem for McpServer {
    fn from_item(item: Item<'_>) -> serde_json::Result<Self> {
        let server = Written::deserialize(item.value)?;
        let transport = match server.command {
            Some(command) => {
                McpTransport::Stdio { command, args: server.args, env: server.env, cwd: server.cwd }
            }
            None => McpTransport::Http { url: server.url, headers: server.headers },
        };
        Ok(Self {
            transport: server.enabled.unwrap_or(true).then_some(transport),
            required: server.required,
            startup_timeout: Duration::from_secs_f64(server.startup_timeout_sec.unwrap_or(10.0)),
            tool_timeout: Duration::from_secs_f64(server.tool_timeout_sec.unwrap_or(120.0)),
            origin: item.origin.clone(),
        })
    }
}
