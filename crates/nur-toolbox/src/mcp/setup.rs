//! From settings to a server, and what `nur mcp` does with one outside a session.

use futures_util::future::join_all;
use nur_agent::Halt;
use nur_config::{Config, McpGrant, McpOAuth, McpTransport};
use nur_mcp::{Error, Grant, Logins, OAuth, Options, Remote, Server, State, Status, ToolFilter, Transport};
use nur_process::{Command, Environment, Supervisor};
use nur_settings::filter_environment;
use serde::Serialize;

/// `None` for a server that is turned off.
pub(super) fn options(
    config: &Config,
    name: &str,
    supervisor: &Supervisor,
    environment: &Environment,
) -> Result<Option<Options>, Error> {
    let settings = &config.settings.mcp_servers[name];
    let root = config.workspace();
    let transport = match &settings.transport {
        None => return Ok(None),
        Some(McpTransport::Stdio { command, args, env, cwd }) => {
            let command =
                Command::new(command, cwd.as_deref().unwrap_or(root), &environment.clone().with(env));
            Transport::Stdio { supervisor: supervisor.clone(), command: command.args(args) }
        }
        Some(McpTransport::Http { url, headers }) => {
            Transport::Http(Remote::new(url, headers, oauth(settings.oauth.clone()), logins(config))?)
        }
    };
    Ok(Some(Options {
        name: name.into(),
        transport,
        roots: vec![root.into()],
        startup_timeout: settings.startup_timeout,
        tool_timeout: settings.tool_timeout,
        tools: ToolFilter { only: settings.enabled_tools.clone(), except: settings.disabled_tools.clone() },
    }))
}

fn oauth(written: McpOAuth) -> OAuth {
    let McpOAuth {
        client_id,
        client_secret,
        private_key_file,
        client_metadata_url,
        scopes,
        callback_port,
        ..
    } = written;
    let grant = match written.grant {
        McpGrant::Browser => Grant::Browser,
        McpGrant::ClientCredentials => Grant::ClientCredentials,
        McpGrant::IdentityProvider => Grant::IdentityProvider {
            token_url: written.idp_token_url,
            client_id: written.idp_client_id,
            id_token: written.id_token,
        },
    };
    OAuth { grant, client_id, client_secret, private_key_file, client_metadata_url, scopes, callback_port }
}

/// The sandbox hides this directory by its name.
fn logins(config: &Config) -> Logins {
    Logins::new(config.data_home.join("mcp-auth"))
}

/// How one server stands.
#[derive(Debug, Serialize)]
pub struct Report {
    pub name: String,
    /// The program or the host, without the arguments or path, which may hold a key.
    pub target: String,
    pub state: &'static str,
    pub tools: usize,
    pub prompts: usize,
    pub last_error: Option<String>,
    pub origin: String,
}

impl Report {
    pub fn new(config: &Config, name: &str, status: Option<Status>) -> Self {
        let settings = &config.settings.mcp_servers[name];
        let status = status.unwrap_or_else(|| down(None));
        let state = match status.state {
            _ if settings.transport.is_none() => "off",
            State::Starting => "starting",
            State::Ready => "ready",
            State::Down if status.last_error == Some(Error::NeedsLogin) => "needs login",
            State::Down => "failed",
        };
        Self {
            name: name.into(),
            target: settings.target(),
            state,
            tools: status.tool_count(),
            prompts: status.prompts.len(),
            last_error: status.last_error.map(|error| error.to_string()),
            origin: settings.origin.to_string(),
        }
    }
}

fn down(error: Option<Error>) -> Status {
    let mut status = Status::default();
    status.state = State::Down;
    status.last_error = error;
    status
}

/// Starts every server in effect, sees how it does, and stops it.
pub async fn reports(config: &Config) -> Vec<Report> {
    let supervisor = Supervisor::default();
    let environment = filter_environment(config, None).passed;
    let try_out = async |name: &String| {
        let status = match options(config, name, &supervisor, &environment) {
            Ok(Some(options)) => {
                let server = Server::start(options, ());
                let status = server.settled().await;
                server.stop().await;
                status
            }
            off_or_invalid => down(off_or_invalid.err()),
        };
        Report::new(config, name, Some(status))
    };
    let reports = join_all(config.settings.mcp_servers.keys().map(try_out)).await;
    supervisor.shutdown().await;
    reports
}

/// `tell` is given what the person must read while it waits.
pub async fn log_in(config: &Config, name: &str, tell: impl FnOnce(&str)) -> Result<String, Halt> {
    remote_url(config, name)?;
    let options =
        options(config, name, &Supervisor::default(), &Environment::default()).map_err(Halt::invalid)?;
    let server = Server::start(options.ok_or_else(|| unknown(name))?, ());
    let outcome = log_in_to(config, &server, tell).await;
    server.stop().await;
    outcome
}

/// For a server that is running.
pub async fn log_in_to(config: &Config, server: &Server, tell: impl FnOnce(&str)) -> Result<String, Halt> {
    let name = server.name();
    let visit = |address: &str| {
        tell(&format!("To log in to {name}, open this address if your browser does not:\n{address}"));
        nur_oauth::open_browser(config.env.get("BROWSER"), address);
    };
    let status = server.log_in(visit).await.map_err(|error| Halt::error(format!("{name}: {error}")))?;
    match status.last_error.filter(|_| status.state != State::Ready) {
        Some(error) => Err(Halt::error(format!("The login is saved, but {name} is still down: {error}"))),
        None => Ok(format!("Logged in to {name}.")),
    }
}

pub async fn log_out(config: &Config, name: &str) -> Result<String, Halt> {
    let was_saved = logins(config).forget(remote_url(config, name)?).await.map_err(Halt::error)?;
    Ok(if was_saved {
        format!("Logged out of {name}.")
    } else {
        format!("There is no saved login for {name}.")
    })
}

fn remote_url<'a>(config: &'a Config, name: &str) -> Result<&'a str, Halt> {
    match config.settings.mcp_servers.get(name).and_then(|server| server.transport.as_ref()) {
        Some(McpTransport::Http { url, .. }) => Ok(url),
        Some(_) => Err(Halt::invalid(format!(
            "{name} is a local program, so it has no login. Give it keys with `env`."
        ))),
        None => Err(unknown(name)),
    }
}

pub fn unknown(name: &str) -> Halt {
    Halt::invalid(format!("No MCP server called {name} is turned on. `nur mcp list` shows those that are."))
}
