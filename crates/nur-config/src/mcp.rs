//! An MCP server, as settings describe it.

use std::{collections::BTreeMap, path::PathBuf, time::Duration};

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::{
    Origin,
    redact::{host_of, mask_words},
    schema::{Field, FromItem, Item, Record, Shape},
};

#[derive(Clone, Debug, PartialEq)]
pub struct McpServer {
    /// `None` for a server that is turned off.
    pub transport: Option<McpTransport>,
    /// Whether a prompt waits for it, and stops if it is down.
    pub required: bool,
    /// If set, the only tools of its that are offered.
    pub enabled_tools: Option<Vec<String>>,
    pub disabled_tools: Vec<String>,
    pub startup_timeout: Duration,
    pub tool_timeout: Duration,
    pub oauth: McpOAuth,
    pub origin: Origin,
}

#[derive(Clone, Debug, PartialEq)]
pub enum McpTransport {
    Stdio { command: String, args: Vec<String>, env: BTreeMap<String, String>, cwd: Option<PathBuf> },
    Http { url: String, headers: BTreeMap<String, String> },
}

/// How to log in to a remote server.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct McpOAuth {
    pub grant: McpGrant,
    pub client_id: Option<String>,
    pub client_secret: Option<String>,
    pub private_key_file: Option<PathBuf>,
    pub client_metadata_url: Option<String>,
    pub scopes: Vec<String>,
    pub callback_port: u16,
    pub idp_token_url: String,
    pub idp_client_id: String,
    pub id_token: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum McpGrant {
    #[default]
    Browser,
    ClientCredentials,
    IdentityProvider,
}

const GRANTS: Shape = Shape::Choice(&[&["browser"], &["client_credentials"], &["identity_provider"]]);
const OAUTH: Shape = Shape::Record(&Record {
    fields: &[
        Field::new("grant", GRANTS, "Who logs in. Unset, you do, in a browser."),
        Field::new("client_id", Shape::Template, "Of a client registered by hand.").or(&["clientId"]),
        Field::new("client_secret", Shape::Template, "Its secret.").or(&["clientSecret"]),
        Field::new("private_key_file", Shape::Path, "A PKCS #8 key to use in place of a secret."),
        Field::new("client_metadata_url", Shape::Url, "A document that describes the client."),
        Field::new("scopes", Shape::List(&Shape::Text), "Unset, those that the server asks for."),
        Field::new("callback_port", Shape::Integer(1, 65_535), "Unset, any free port.").or(&["callbackPort"]),
        Field::new("idp_token_url", Shape::Url, "The identity provider's token endpoint."),
        Field::new("idp_client_id", Shape::Template, "The client's id there."),
        Field::new("id_token", Shape::Template, "An ID token that it issued."),
    ],
    guard: false,
    verify: verify_oauth,
});
const SECONDS: Shape = Shape::Number(0.001, 86_400.0);
const TYPES: Shape = Shape::Choice(&[&["stdio", "local"], &["http", "streamable-http", "remote"], &["sse"]]);

impl McpServer {
    /// The program or the host, without the arguments or path, which may hold a key.
    pub fn target(&self) -> String {
        match &self.transport {
            Some(McpTransport::Stdio { command, .. }) => mask_words(command),
            Some(McpTransport::Http { url, .. }) => host_of(url),
            None => String::new(),
        }
    }

    pub(crate) const SHAPE: Shape = Shape::Record(&Record {
        fields: &[
            Field::new("command", Shape::Template, "The program of a local server."),
            Field::new("args", Shape::List(&Shape::Template), "Its arguments."),
            Field::new("env", Shape::Map(&Shape::Template), "Variables to add to its environment."),
            Field::new("cwd", Shape::Path, "Its working directory."),
            Field::new("url", Shape::Url, "The address of a remote server."),
            Field::new("headers", Shape::Map(&Shape::Template), "Headers for each request to it."),
            Field::new("oauth", OAUTH, "How to log in to it, if the defaults do not serve."),
            Field::new("type", TYPES, "Not needed: the transport is found by trying.").or(&["transport"]),
            Field::new("enabled", Shape::Bool, "Unset, it is `true`."),
            Field::new("required", Shape::Bool, "Makes a prompt wait for it, and stop if it is down."),
            Field::new("enabled_tools", Shape::List(&Shape::Text), "If set, the only tools of its to offer.")
                .or(&["includeTools"]),
            Field::new("disabled_tools", Shape::List(&Shape::Text), "Tools of its to leave out.")
                .or(&["disabledTools", "excludeTools"]),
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

fn verify_oauth(oauth: &mut Map<String, Value>) -> Result<(), String> {
    let needed: &[_] = match oauth.get("grant").and_then(Value::as_str) {
        Some("client_credentials") => &["client_id"],
        Some("identity_provider") => &["client_id", "idp_token_url", "idp_client_id", "id_token"],
        _ => &[],
    };
    let missing = needed.iter().find(|key| !oauth.contains_key(**key));
    missing.map_or(Ok(()), |key| Err(format!("needs `{key}` for that grant")))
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
    oauth: McpOAuth,
    enabled: Option<bool>,
    required: bool,
    enabled_tools: Option<Vec<String>>,
    disabled_tools: Vec<String>,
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
            enabled_tools: server.enabled_tools,
            disabled_tools: server.disabled_tools,
            startup_timeout: Duration::from_secs_f64(server.startup_timeout_sec.unwrap_or(10.0)),
            tool_timeout: Duration::from_secs_f64(server.tool_timeout_sec.unwrap_or(120.0)),
            oauth: server.oauth,
            origin: item.origin.clone(),
        })
    }
}
