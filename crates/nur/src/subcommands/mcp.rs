//! `nur mcp`.

use anyhow::Result;
use clap::Parser;
use nur_toolbox::mcp;
use serde_json::{Map, Value, json};

use super::config::{load, write};
use crate::{
    executor::block_on,
    exit::Misuse,
    flags::{Flags, Output},
    output::note,
    output::print,
};

#[derive(Debug, clap::Args)]
pub(crate) struct Mcp {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(Debug, clap::Subcommand)]
enum Action {
    /// Save a server: `add NAME URL`, or `add NAME -- PROGRAM ARGUMENT...`
    Add {
        name: String,
        #[command(flatten)]
        details: Details,
        /// The URL, or the program and its arguments
        #[arg(trailing_var_arg = true, required_unless_present = "url", conflicts_with = "url")]
        target: Vec<String>,
    },
    /// Start each server, and show how it does
    List,
    /// Take a server out of the settings
    Remove {
        name: String,
        /// Edit the project's .nur/config.toml in place of yours
        #[arg(long)]
        project: bool,
    },
    /// Log in to a remote server with OAuth
    Login { name: String },
    /// Forget the login to a remote server
    Logout { name: String },
}

#[derive(Debug, Parser)]
struct Details {
    /// The address of a remote server
    #[arg(long)]
    url: Option<String>,
    /// A variable for a local server; write '${NAME}' to keep a key out of the file
    #[arg(short, long, value_name = "NAME=VALUE")]
    env: Vec<String>,
    /// A header for a remote server
    #[arg(short = 'H', long, value_name = "NAME: VALUE")]
    header: Vec<String>,
    /// Write the project's .nur/config.toml in place of yours
    #[arg(long)]
    project: bool,
}

impl Mcp {
    pub(super) fn run(self, flags: &Flags) -> Result<()> {
        match self.action.unwrap_or(Action::List) {
            Action::Add { name, details, target } => add(flags, &name, details, &target),
            Action::List => list(flags),
            Action::Remove { name, project } => remove(flags, &name, project),
            Action::Login { name } => {
                let config = load(flags)?;
                print(&block_on(async { Ok(mcp::log_in(&config, &name, note).await?) })?)
            }
            Action::Logout { name } => {
                let config = load(flags)?;
                print(&block_on(async { Ok(mcp::log_out(&config, &name).await?) })?)
            }
        }
    }
}

fn add(flags: &Flags, name: &str, mut details: Details, target: &[String]) -> Result<()> {
    if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_')) {
        return Err(Misuse(format!(
            "a server's name takes letters, digits, `-` and `_`, and {name:?} has more"
        ))
        .into());
    }
    if let Some(url) = target.first().filter(|first| first.contains("://")) {
        // What follows a program is the program's, but what follows a URL is ours.
        let later = Details::try_parse_from(target).map_err(|error| Misuse(error.to_string()))?;
        (details.url, details.project) = (Some(url.clone()), details.project || later.project);
        details.header.extend(later.header);
        details.env.extend(later.env);
    }
    let mut server = match (&details.url, target) {
        (Some(url), _) if details.env.is_empty() => {
            json!({"url": url, "headers": pairs(&details.header, ':')?})
        }
        (None, [command, args @ ..]) if details.header.is_empty() => {
            json!({"command": command, "args": args, "env": pairs(&details.env, '=')?})
        }
        _ => return Err(Misuse("--env goes with a program, and --header with a URL".into()).into()),
    };
    if let Value::Object(fields) = &mut server {
        fields.retain(|_, value| *value != json!({}) && *value != json!([]));
    }
    write(flags, details.project, &key(name), Some(&server.to_string()))
}

fn pairs(written: &[String], separator: char) -> Result<Map<String, Value>, Misuse> {
    let pair = |text: &String| match text.split_once(separator) {
        Some((name, value)) => Ok((name.trim().into(), value.trim().into())),
        None => Err(Misuse(format!("write each variable or header as NAME{separator}VALUE"))),
    };
    written.iter().map(pair).collect()
}

fn remove(flags: &Flags, name: &str, project: bool) -> Result<()> {
    // A project's server that waits for consent may hide the user's namesake, or be hidden by it.
    let servers = || -> Result<_> {
        let seen = |trust| {
            Flags { trust, ..flags.clone() }
                .workspace()
                .map(|mut it| it.config.settings.mcp_servers.remove(name))
        };
        Ok([seen(true)?, seen(false)?])
    };
    let before = servers()?;
    let origin = before[0].as_ref().map(|server| &server.origin);
    let origin = origin.ok_or_else(|| Misuse(format!("there is no MCP server called {name}")))?;
    write(flags, project, &key(name), None)?;
    if servers()? == before {
        return Err(Misuse(format!("{name} is set in {origin}; remove it there")).into());
    }
    Ok(())
}

fn key(name: &str) -> String {
    if name.contains(['.', ' ']) { format!("mcp_servers.{name:?}") } else { format!("mcp_servers.{name}") }
}

fn list(flags: &Flags) -> Result<()> {
    let config = load(flags)?;
    let reports = block_on(async { Ok(mcp::reports(&config).await) })?;
    let width = reports.iter().map(|report| report.name.chars().count()).max().unwrap_or_default();
    let describe = |mcp::Report { name, target, state, tools, last_error, origin, .. }: &mcp::Report| {
        let error: String =
            last_error.iter().flat_map(|error| error.lines()).map(|line| format!("  {line}\n")).collect();
        format!("{name:width$}  {state:11}  {tools:3} tools  {target}  # {origin}\n{error}")
    };
    print(&match flags.output {
        Output::Text if reports.is_empty() => "No MCP server is in effect. `nur mcp add` adds one.".into(),
        Output::Text => reports.iter().map(describe).collect(),
        Output::Json | Output::Ndjson => serde_json::to_string(&reports)?,
    })
}
