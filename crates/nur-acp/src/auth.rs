//! How an editor is told to log in.

use agent_client_protocol::v1::schema::{
    AuthMethod, AuthMethodAgent, AuthMethodTerminal, ClientCapabilities,
};
use serde_json::{Map, json};

use crate::sessions::LoginCommand;

pub(crate) const METHOD_ID: &str = "login";
const LABEL: &str = "Log in to a provider";
/// How editors, and the registry's check, announced terminal logins before the schema had them.
const TERMINAL_EXTENSION: &str = "terminal-auth";

/// An editor that cannot run the login is told how the person can, and `authenticate` checks it.
pub(crate) fn method(
    can: &ClientCapabilities,
    LoginCommand { program, arguments }: LoginCommand,
) -> AuthMethod {
    let has_extension = can.meta.as_ref().and_then(|meta| meta.get(TERMINAL_EXTENSION)) == Some(&json!(true));
    let command = json!({"command": program.to_string_lossy(), "args": arguments, "label": LABEL});
    let meta = has_extension.then(|| Map::from_iter([(TERMINAL_EXTENSION.into(), command)]));
    if can.auth.terminal || has_extension {
        return AuthMethod::Terminal(AuthMethodTerminal::new(METHOD_ID, LABEL).args(arguments).meta(meta));
    }
    let name = program.file_name().unwrap_or_default().display();
    let advice = format!("Run `{name} {}` in a terminal first.", arguments.join(" "));
    AuthMethod::Agent(AuthMethodAgent::new(METHOD_ID, LABEL).description(advice))
}
